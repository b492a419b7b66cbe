"""Which parts of a source bear on a request, judged by the words that they share."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_ADDRESS = re.compile(r"https?://\S+")
_ENDING = re.compile(r"(?<=...)(ies|ing|ed|es|(?<!s)s|e|y)$")
_FILLER = """a about all an and any api are as at be by can do does each for from give given has have how i if in is it
its make many me my of on one or our return returns should that the their them then there this to tool use using want
we what when which who with write you your"""


def words(text: str) -> set[str]:
    """Stems, with camelCase and snake_case taken apart."""
    return set(map(_stem, _WORD.findall(text))) - {""}


def asked(about: str) -> set[str]:
    return words(_ADDRESS.sub(" ", about))


def weights(wanted: set[str], parts: Sequence[set[str]]) -> dict[str, float]:
    """A word that few parts have says more about them."""
    counts = Counter(word for part in parts for word in part & wanted)
    return {word: math.log(1 + len(parts) / count) for word, count in counts.items()}


def scores(about: str, texts: Sequence[str]) -> list[float]:
    parts = [words(text) for text in texts]
    weight = weights(asked(about), parts)
    return [math.fsum(weight[word] for word in weight.keys() & part) for part in parts]


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = word.casefold()
    return "" if word in _FILLER.split() else _ENDING.sub("", word)
