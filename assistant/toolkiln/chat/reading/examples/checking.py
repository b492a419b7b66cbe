"""An example that a model wrote counts as the user's only if each of its values stands in their words."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from toolkiln.chat.reading.examples import literals
from toolkiln.chat.reading.examples.given import Given
from toolkiln.chat.reading.examples.spelling import unquoted
from toolkiln.domain.answers import yes_or_no

NOT_THEIRS = "I could not match these values to your words."

_NUMBER = re.compile(r"(?<![\d.])-?\d+(?:\.\d+)?")
_WITH_A_COMMA = re.compile(r"(?<![\d.,])-?\d{1,30}(?:[.,]\d{3}){0,9},\d{1,30}(?:\.\d{1,30})?(?![\d,])")


def read(lines: list[str], said: str, original: str = "") -> list[Given]:
    """Each line is one example, in a documented form. Garbled copies give way to as many that `original` has."""
    found = [literals.find(line, only_input=True) or [Given(doubt=f'I could not read "{line}".')] for line in lines]
    copies = [_checked(given, said) for examples in found for given in examples]
    typed = literals.find(original) if any(one.doubt or one.unread for one in copies) else []
    return typed if sum(one.has_outcome for one in typed) >= len(lines) else copies


def find(text: str, said: str) -> list[Given]:
    return [_checked(given, said) for given in literals.find(text)]


def is_in(given: Given, said: str) -> bool:
    numbers = Counter(_numbers(said))
    for value in (leaf for written in (*given.values, given.expect) if written for leaf in _leaves(written.value)):
        if isinstance(value, str):
            is_there = re.search(rf"(?<!\w){re.escape(value)}(?!\w)", said) if value else '""' in said or "''" in said
        elif value is None or isinstance(value, bool):
            words = set(re.findall(r"\w\w+", said.lower().replace("null", "none")))
            is_there = str(value).lower() in words or (value is not None and value in map(yes_or_no, words))
        else:
            # Each number in the message stands for one value.
            numbers[value] -= 1
            is_there = numbers[value] >= 0
        if not is_there:
            return False
    return True


def _checked(given: Given, said: str) -> Given:
    given.doubt = given.doubt or (None if is_in(given, said) else NOT_THEIRS)
    return given


def _numbers(text: str) -> Iterator[float]:
    yield from (unquoted(re.sub(r"^(-?)0+(?=\d)", r"\1", number)).value for number in _NUMBER.findall(text))
    for number in _WITH_A_COMMA.findall(text):
        # The comma may set off thousands or decimals, and the model has the sentence to tell which.
        for spelling in (number.replace(",", ""), number.replace(".", "").replace(",", ".")):
            with suppress(ValueError):
                yield float(spelling)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        if not value:
            yield "[]" if isinstance(value, list) else "{}"
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value
