"""Turn what a tool returned into plain JSON values."""

import base64
import dataclasses
import json
import math
import sys
from collections import Counter, deque
from collections.abc import ItemsView, KeysView, Mapping, Set, ValuesView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, BaseModel

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest.failures import Rejected
from toolkiln_sandbox.guest.values import tables
from toolkiln_sandbox.guest.values.files import Returned
from toolkiln_sandbox.values import is_broken_text

_AS_TEXT = (UUID, PurePath, AnyUrl, IPv4Address, IPv6Address, IPv4Network, IPv6Network)
# Python refuses to print or parse an integer of more than 4,300 digits.
_LARGEST_INTEGER = 10**4000

_returned: Returned | None = None
"""While a tool's own result is being encoded. State and arguments can hold no file."""


class _NotJson(Exception):
    def __init__(self, what: str, advice: str) -> None:
        self.what, self.advice = what, advice
        self.path: list[Any] = []


def encode_with_files(result: Any, returned: Returned) -> Any:
    """A picture or an open file becomes its name in `returned`."""
    global _returned
    _returned = returned
    try:
        return encode(result)
    finally:
        _returned = None


def encode(result: Any) -> Any:
    try:
        return _encode(result, limits.NESTING)
    except _NotJson as error:
        where = "".join(f"[{step!r}]" for step in error.path[::-1][:6])
        raise Rejected("result", f"result{where} is {error.what}. {error.advice}") from None


def _encode(value: Any, depth: int) -> Any:
    kind = type(value)
    if value is None or kind is bool:
        return value
    if kind is str:
        if not value.isascii() and is_broken_text(value):
            raise _NotJson("text that is not valid Unicode", 'Mend it, as with .encode(errors="replace").decode().')
        return value
    if kind is float:
        return value if math.isfinite(value) else _non_finite(value)
    if kind is int:
        if abs(value) >= _LARGEST_INTEGER:
            raise _NotJson("an integer past the limit of 4,000 digits", "Return a shorter form of it.")
        return value
    if kind is not list and kind is not dict:
        return _encode(_simplify(value, depth), depth)
    if depth == 0:
        raise _NotJson(f"nested past the limit of {limits.NESTING} levels", "Does it contain itself?")
    step = None
    try:
        if kind is list:
            return [_encode(value[step := index], depth - 1) for index in range(len(value))]
        plain = {_key(step := key, depth): _encode(item, depth - 1) for key, item in value.items()}
    except _NotJson as error:
        error.path.append(step)
        raise
    if len(plain) < len(value):
        [(twice, _)] = Counter(_key(key, depth) for key in value).most_common(1)
        raise _NotJson(f"a dict with two keys that are both {twice[:80]!r} in JSON", "Use keys of one type.")
    return plain


def _key(key: Any, depth: int) -> str:
    plain = _encode(key, depth - 1)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _simplify(value: Any, depth: int) -> Any:
    """One step towards a plain value."""
    if isinstance(value, Enum):
        return value.value
    for simplify in (tables.from_pandas, tables.from_numpy, _from_scalar):
        if (simpler := simplify(value)) is not NotImplemented:
            return simpler
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # Importing sqlite3 would cost every tool its time.
    if isinstance(value, getattr(sys.modules.get("sqlite3"), "Row", ())):
        return _from_row(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple | deque | range | KeysView | ValuesView | ItemsView):
        return list(value)
    if isinstance(value, Set):
        return _sorted(value, depth)
    if _returned and (file := _returned.take_object(value)) is not NotImplemented:
        return file
    name = type(value).__name__
    advice = {"coroutine": "Is an `await` missing?", "generator": "Wrap it in list()."}
    fallback = "Return numbers, text, lists, dicts, dates, a dataclass or a pydantic model."
    raise _NotJson(f"of the type {name}, which JSON cannot carry", advice.get(name, fallback))


def _from_row(row: Any) -> dict[str, Any]:
    [(name, times)] = Counter(row.keys()).most_common(1)
    if times > 1:
        raise _NotJson(f"a row with {times} columns named {name[:80]!r}", "Give each its own name with AS.")
    return dict(row)


def _from_scalar(value: Any) -> Any:
    if isinstance(value, Decimal):
        return format(value, "f") if value.is_finite() else None if value.is_nan() else _non_finite(float(value))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return _duration(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(bytes(value)).decode()
    if isinstance(value, _AS_TEXT):
        return str(value)
    if isinstance(value, str):
        return "".join(value)
    return next((plain(value) for plain in (int, float) if isinstance(value, plain)), NotImplemented)


def _non_finite(number: float) -> str | None:
    """NaN is how numpy and pandas say that a value is missing."""
    return None if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def _duration(span: timedelta) -> str:
    """ISO 8601 in days or less. pydantic would write 365 days as a year, which has no fixed length."""
    sign, span = "-" if span < timedelta() else "", abs(span)
    seconds = f"{span.seconds % 60}.{span.microseconds:06}".rstrip("0").rstrip(".")
    amounts = {"H": str(span.seconds // 3600), "M": str(span.seconds // 60 % 60), "S": seconds}
    clock = "".join(amount + unit for unit, amount in amounts.items() if amount != "0")
    return f"{sign}P{f'{span.days}D' if span.days else ''}{clock and f'T{clock}'}" if span else "PT0S"


def _sorted(values: Set[Any], depth: int) -> list[Any]:
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=lambda value: json.dumps(_encode(value, depth - 1)))
