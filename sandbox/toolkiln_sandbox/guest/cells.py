"""A database's values as JSON, and back, so that a tool gets the types that a driver would give it."""

import base64
import math
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

_READERS: dict[str, Callable[[Any], Any]] = {
    "$decimal": Decimal,
    "$float": float,
    "$datetime": datetime.fromisoformat,
    "$date": date.fromisoformat,
    "$time": time.fromisoformat,
    "$seconds": lambda seconds: timedelta(seconds=seconds),
    "$bytes": base64.b64decode,
    "$object": lambda items: {key: unpacked(item) for key, item in items.items()},
}


def packed(value: Any) -> Any:
    """Raises TypeError for what no database takes."""
    match value:
        case Enum():
            return packed(value.value)
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case None | int() | float() | str():
            return value
        case Decimal():
            return {"$decimal": str(value)}
        case datetime() | date() | time():
            kind = "datetime" if isinstance(value, datetime) else "date" if isinstance(value, date) else "time"
            return {f"${kind}": value.isoformat()}
        case timedelta():
            return {"$seconds": value.total_seconds()}
        case bytes() | bytearray() | memoryview():
            return {"$bytes": base64.b64encode(value).decode()}
        case UUID():
            return str(value)
        case list() | tuple() | set() | frozenset():
            return list(map(packed, value))
        case dict():
            return {"$object": {str(key): packed(item) for key, item in value.items()}}
    raise TypeError(f"A query cannot take a {type(value).__name__}. Convert it to text, a number or a date first.")


def unpacked(value: Any) -> Any:
    if isinstance(value, dict):
        [(kind, content)] = value.items()
        return _READERS[kind](content)
    return list(map(unpacked, value)) if isinstance(value, list) else value
