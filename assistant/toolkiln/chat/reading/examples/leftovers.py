"""Checks the words between the examples that were read, so that none is dropped without a question."""

import re

from toolkiln.chat.reading.examples.given import Given
from toolkiln.chat.reading.examples.outcomes import ARROW, NEXT_REQUEST, REACH, RESULT, VERB

_VALUE = r"(?:(?<![\w.])-?\d++(?![ -](?:decimal|digit|place|dp))|(?<!\w)[\"'“‘\[{]|\b(?:true|false|null|none)\b)"  # noqa: RUF001
_A_VALUE = re.compile(_VALUE, re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?](?:\s|$)|\n")
_NEXT_REQUEST = re.compile(rf"(?i)\b(?!please|test){NEXT_REQUEST}")
_PROMISES = re.compile(rf"(?i)\b(?:{VERB}|should\b|must\b|{RESULT})|{ARROW}")
_AN_EXAMPLE = re.compile(
    rf"(?i)(?:\b(?:gives|yields|becomes|expect\w*|(?:should|must) (?:give|yield|become|equal))\b|{ARROW})"
    rf"[^,;]{{0,20}}?{_VALUE}|{_VALUE}.{{0,40}}?\b(?:should|must) (?:be|return)\b.{{0,20}}?{_VALUE}"
)
_ANOTHER = re.compile(
    rf"(?i)\b(?:try|test|example|e\.g)\b.{{0,40}}?{_VALUE}|\b{VERB}[ :]{{1,3}}{_VALUE}|\w\([^)]{{0,40}}?{_VALUE}"
)


def count_promises(text: str) -> int:
    """How many results the text spells out, at the least."""
    return len(_AN_EXAMPLE.findall(text))


def before(words: str) -> str | None:
    """What looks like an example among the words that lead up to the first one."""
    return _first(words, _AN_EXAMPLE)


def after(words: str, given: Given) -> str | None:
    """What looks like more of `given`, or like another example, among the words that follow it."""
    rest, *later = _SENTENCE_END.split(words, maxsplit=1)
    rest, others = _NEXT_REQUEST.split(rest, maxsplit=1)[0], "".join(later)
    if _A_VALUE.search(rest) or _PROMISES.search(rest):
        return _shown(rest)
    is_open = not given.has_outcome
    following = _NEXT_REQUEST.split(_SENTENCE_END.split(others.lstrip(), maxsplit=1)[0], maxsplit=1)[0]
    if is_open and (_PROMISES.search(following) or _A_VALUE.search(following)):
        return _shown(following)
    return _first(words, _AN_EXAMPLE) or _first(others, _ANOTHER)


def _first(words: str, pattern: re.Pattern[str]) -> str | None:
    return next((_shown(sentence) for sentence in _SENTENCE_END.split(words) if pattern.search(sentence)), None)


def _shown(words: str) -> str:
    return words.strip(" ,;:`")[:REACH]
