"""Where pydantic would guess at a value, a guard in its schema reads the value exactly or refuses it."""

import base64
import binascii
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from pydantic import EncodedBytes
from pydantic_core import PydanticCustomError, SchemaValidator, core_schema

from toolkiln_sandbox.numerals import Numeral

REFUSED = "would_be_a_guess"
"""The type of a guard's error."""
DATE_ADVICE = "Use ISO 8601, such as 2031-03-27 or 2031-03-27T14:30:00."
NOT_SCHEMAS = ("default", "metadata", "serialization")
"""A schema's keys under which nothing is validated."""

_NUMBER = re.compile(r"\s*[+-]?[\d.]+(e[+-]?\d+)?\s*", re.IGNORECASE)
_GROUPED = re.compile(r"\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*")
# 1:30 may be hours or minutes, and months and years have no fixed length.
_UNCLEAR_DURATION = re.compile(r"\s*[+-]?(\d+:\d+\s*$|P[^T]*[1-9]0*[YM])", re.IGNORECASE)
_EXACT_IN_A_FLOAT = 2**53


def validator(schema: Any) -> SchemaValidator:
    # Otherwise a model would be checked by the validator that its class holds, which has no guards.
    return SchemaValidator(_guarded(schema), _use_prebuilt=False)


def _guarded(schema: Any) -> Any:
    """A copy of a core schema, so the tool's own uses of its models stay as pydantic has them."""
    if type(schema) in (list, tuple):
        return type(schema)(map(_guarded, schema))
    if type(schema) is not dict:
        return schema
    if not isinstance(kind := schema.get("type"), str):
        return {key: _guarded(part) for key, part in schema.items()}
    if kind == "function-after" and isinstance(getattr(schema["function"]["function"], "__self__", 0), EncodedBytes):
        return schema
    copy: Any = {key: part if key in NOT_SCHEMAS else _guarded(part) for key, part in schema.items()}
    if kind == "union":
        # Text for `bytes | str` stays text. Once decoded, it would fit the first as exactly as the second.
        copy["choices"].sort(key=lambda choice: isinstance(choice, dict) and _is_for_bytes(choice))
    if kind == "dict" and schema.get("keys_schema", {}).get("type") not in (None, "str", "any"):
        return core_schema.no_info_wrap_validator_function(_every_key, copy, ref=copy.pop("ref", None))
    if kind == "model" and schema.get("custom_init"):
        through_init = partial(_through_init, schema["cls"])
        return core_schema.no_info_wrap_validator_function(through_init, copy, ref=copy.pop("ref", None))
    if guard := _GUARDS.get(kind):
        return core_schema.no_info_before_validator_function(guard, copy, ref=copy.pop("ref", None))
    return copy


def _refusal(wanted: str, advice: str = "") -> PydanticCustomError:
    return PydanticCustomError(REFUSED, "Input should be {wanted}", {"wanted": wanted, "advice": advice})


def _integer(value: Any) -> Any:
    if isinstance(value, bool):
        raise _refusal("a number")
    if isinstance(value, str) and _GROUPED.fullmatch(value):
        raise _refusal("a whole number with no point", "The point may be a thousands mark, so that is ambiguous.")
    if isinstance(value, float) and abs(value) >= _EXACT_IN_A_FLOAT:
        raise _refusal("a whole number with no point or exponent", "A float this large has lost its last digits.")
    return value


def _float(value: Any) -> Any:
    if isinstance(value, bool):
        raise _refusal("a number")
    if isinstance(value, str) and value not in ("Infinity", "-Infinity"):
        try:
            number = float(value)
        except ValueError:
            return value
        # NaN would pass every `if amount > limit`.
        if not math.isfinite(number):
            raise _refusal("a finite number")
    return value


def _decimal(value: Any) -> Any:
    return value.digits if isinstance(value, Numeral) else value


def _no_number(wanted: str, advice: str) -> Callable[[Any], Any]:
    """pydantic takes a number for seconds: "2024" is a day in 1970, and 1430 is 00:23:50."""

    def guard(value: Any) -> Any:
        if isinstance(value, int | float) or (isinstance(value, str) and _NUMBER.fullmatch(value)):
            raise _refusal(wanted, advice)
        return value

    return guard


def _duration(value: Any) -> Any:
    wanted, advice = "a duration", "That is ambiguous. Use ISO 8601 in days or less, such as PT90S, PT1H30M or P30D."
    if isinstance(value, str) and _UNCLEAR_DURATION.match(value):
        raise _refusal(wanted, advice)
    return _no_number(wanted, advice)(value)


def _bytes(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = "".join(value.splitlines()).encode()
    with suppress(binascii.Error):
        if base64.b64encode(decoded := base64.b64decode(text)) == text:
            return decoded
    raise _refusal("base64 text", 'Encode the bytes, as "aGk=" stands for "hi".')


def _is_for_bytes(schema: dict[str, Any]) -> bool:
    return schema["type"] == "function-before" and schema["function"]["function"] is _bytes


def _every_key(value: Any, validate: Callable[[Any], Any]) -> Any:
    converted = validate(value)
    if len(converted) < len(value):
        raise _refusal("an object whose keys all differ", 'Two of them mean the same, as "1" and "01" do.')
    return converted


def _through_init(model: Any, value: Any, validate: Callable[[Any], Any]) -> Any:
    """A model's own `__init__` hands the values to the validator that its class holds."""
    own, model.__pydantic_validator__ = model.__pydantic_validator__, _validator_of(model)
    try:
        return validate(value)
    finally:
        model.__pydantic_validator__ = own


@cache
def _validator_of(model: Any) -> SchemaValidator:
    return validator(model.__pydantic_core_schema__)


_GUARDS: dict[str, Callable[[Any], Any]] = {
    "int": _integer,
    "float": _float,
    "decimal": _decimal,
    "date": _no_number("a date", DATE_ADVICE),
    "datetime": _no_number("a date", DATE_ADVICE),
    "time": _no_number("a time of day", "A bare number is ambiguous. Write it like 14:30 or 14:30:15."),
    "timedelta": _duration,
    "bytes": _bytes,
}
