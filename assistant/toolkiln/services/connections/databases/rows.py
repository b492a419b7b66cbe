"""Turns a driver's rows into plain values, within the limits."""

import json
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from toolkiln.services.connections.databases.terms import MAX_BYTES, MAX_ROWS, QueryFailed, TooLarge


def collected(stream: Iterator[Sequence[Any]]) -> list[dict[str, Any]]:
    names = next(stream, ())
    rows: list[dict[str, Any]] = []
    size = 0
    for values in stream:
        if len(rows) == MAX_ROWS:
            raise TooLarge(f"{MAX_ROWS:,} rows")
        rows.append(_named(names, values))
        size += _size(rows[-1])
        if size > MAX_BYTES:
            raise TooLarge
    return rows


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_json_text)


def _json_text(value: Any) -> str:
    if isinstance(value, date | time | Decimal):
        return str(value) if isinstance(value, Decimal) else value.isoformat()
    raise ValueError(f"JSON cannot hold a {type(value).__name__}")


def _named(names: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in zip(names, map(_plain, values), strict=True):
        if row.setdefault(name, value) is not value and row[name] != value:
            raise QueryFailed(
                f"The result has several columns named {name!r}, with different values. "
                "List the columns, and give each a name of its own with AS."
            )
    return row


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, int | float | str | bytes | Decimal | date | time | timedelta):
        return value
    if isinstance(value, memoryview | bytearray):
        return bytes(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Sequence | Set):
        return [_plain(item) for item in value]
    return str(value)


def _size(value: Any) -> int:
    if isinstance(value, dict):
        return 2 + sum(_size(key) + _size(item) for key, item in value.items())
    if isinstance(value, list):
        return 2 + sum(map(_size, value))
    if isinstance(value, bytes):
        return len(value) + 1
    return len(str(value).encode(errors="replace")) + 1
