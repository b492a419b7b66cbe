"""One value as a person types it: JSON, Python, quoted text, or a number with its commas and unit."""

import math
import re
from contextlib import suppress
from typing import Any

from toolkiln.chat.reading.examples.given import Written
from toolkiln.languages.python import literals
from toolkiln_sandbox import limits, numerals
from toolkiln_sandbox.values import problem_with

QUOTED = re.compile(r"(?<!\\)(?:\"(?:[^\"\\]|\\.)*+\"|'(?:[^'\\\n]|\\.)*+')|“[^“”]*”|‘[^‘’]*’")  # noqa: RUF001
_BRACKET_OR_STRING = re.compile(rf"[\[\](){{}}]|{QUOTED.pattern}")
_WORD = re.compile(r"(?:(?!->|=>)[^\s,;`→])+(?:,\d[^\s,;`]*)*(?: °[CF]?)?")
_NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d{0,400})?(?:\.\d+)?(?:[eE][+-]?\d+)?")
_MEASURE = re.compile(
    r"[$€£]?([+-]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?)(?: ?°[CF]?|[CF$€£%]|kg|g|lbs?|[kcm]?m|mi|ml|m?s|h)?"
)


def value_at(text: str, at: int) -> tuple[Written, int] | None:
    if quoted := QUOTED.match(text, at):
        with suppress(ValueError):
            return Written(value=_literal(quoted[0])), quoted.end()
        return Written(value=quoted[0][1:-1]), quoted.end()
    if text[at : at + 1] in ("[", "{", "("):
        with suppress(ValueError):
            if end := _closing(text, at):
                return Written(value=_literal(text[at:end])), end
        return None
    if (word := _WORD.match(text, at)) and (spelled := word[0].rstrip(".!?:)")):
        return unquoted(spelled), at + len(spelled)
    return None


def unquoted(word: str) -> Written:
    value = _plain(word)
    if isinstance(value, str) and (measure := _MEASURE.fullmatch(word)):
        number = _plain(measure[1].replace(",", ""))
        if not isinstance(number, str):
            # 1,234 is a little over one in much of the world, and 50% may be 0.5.
            is_unsure = word.endswith("%") or re.fullmatch(r"[+-]?\d+,(?!000)\d+", measure[1])
            doubt = f"{word} can be read in more than one way." if is_unsure else None
            return Written(value=number, text=word, is_dressed=True, doubt=doubt)
    return Written(value=value, text=word)


def arguments_at(text: str, at: int) -> tuple[list[Written], dict[str, Written], int] | None:
    """The bracketed arguments of a call, if all are literals."""
    if end := _closing(text, at):
        with suppress(ValueError):
            arguments = [
                (name, Written(value=value, text=typed)) for name, value, typed in literals.arguments(text[at:end])
            ]
            return [one for name, one in arguments if not name], {name: one for name, one in arguments if name}, end
    return None


def _plain(word: str) -> Any:
    if word.lower() in literals.CONSTANTS:
        return literals.CONSTANTS[word.lower()]
    if _NUMBER.fullmatch(word):
        with suppress(ValueError):
            return int(word)
        with suppress(ValueError):
            if math.isfinite(number := numerals.number(word)):
                return number
    return word


def _closing(text: str, at: int) -> int | None:
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text, at):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth == 0:
            return token.end()
        if depth > limits.NESTING:
            break
    return None


def _literal(source: str) -> Any:
    """JSON, or the same in Python's spelling. Raises ValueError for anything else."""
    try:
        value = numerals.loads(source)
    except ValueError:
        return literals.value(source)
    if problem_with(value, limits.INPUT_BYTES):
        raise ValueError(source)
    return value
