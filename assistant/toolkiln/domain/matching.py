"""When a result counts as the expected one. It imports only the standard library, so that exports can carry it."""

import re
from decimal import Decimal
from typing import Any

_TOLERANCE = Decimal("1e-9")
_HALF_A_CENT = Decimal("0.005")
# Floats this large are more than a cent apart, so all that can be forgiven is a few steps between them.
_PAST_CENTS, _FLOAT_NOISE = 10**15, Decimal("1e-15")
_PAST_MONEY = 10**21
_DECIMAL_TEXT = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


def matches(actual: Any, expected: Any, *, only_its_fields: bool = False) -> bool:
    """With `only_its_fields`, an object at any depth may have more fields than the expected one."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        fits = expected.keys() <= actual.keys() if only_its_fields else expected.keys() == actual.keys()
        return fits and all(matches(actual[key], expected[key], only_its_fields=only_its_fields) for key in expected)
    if isinstance(actual, list) and isinstance(expected, list | tuple):
        return len(actual) == len(expected) and all(
            matches(*pair, only_its_fields=only_its_fields) for pair in zip(actual, expected, strict=True)
        )
    # Two integers have no rounding error to forgive, and two texts are compared as text.
    if type(actual) is type(expected) and not isinstance(actual, float):
        return bool(actual == expected)
    # A Decimal comes back as text, so a result may spell its number. Expected text asks for text.
    if not ((_is_number(actual) or _is_decimal_text(actual)) and (_is_number(expected) or outgrows_a_float(expected))):
        return False
    left, right = Decimal(str(actual)), Decimal(str(expected))
    size, gap = max(abs(left), abs(right)), abs(left - right)
    if size < _PAST_CENTS or not (isinstance(actual, float) or isinstance(expected, float)):
        return gap <= _TOLERANCE * size and gap < _HALF_A_CENT
    return gap <= (_FLOAT_NOISE if size < _PAST_MONEY else _TOLERANCE) * size


def outgrows_a_float(text: Any) -> bool:
    """Whether it spells a fraction with more digits than a float holds. An example keeps such a number as text."""
    return _is_decimal_text(text) and "." in text and Decimal(str(float(text))) != Decimal(text)


def mentions(message: str, words: str | None) -> bool:
    return " ".join((words or "").casefold().split()) in " ".join(message.casefold().split())


def _is_decimal_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= 4000 and _DECIMAL_TEXT.fullmatch(value) is not None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
