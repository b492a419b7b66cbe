"""JSON whose numbers remember their digits, until it is known whether a float or a Decimal is wanted."""

import json
from decimal import Decimal, InvalidOperation
from typing import Any


class Numeral(float):
    """A number whose digits a float would change, such as 0.10. To code that does not ask, it is that float."""

    digits: str


def number(text: str) -> float:
    if repr(plain := float(text)) == text:
        return plain
    numeral = Numeral(plain)
    try:
        written = Decimal(text)
    except InvalidOperation:
        raise ValueError(f"the exponent of {text[:80]} is too large") from None
    numeral.digits = str(written) if "e" in text.lower() else format(written, "f")
    return numeral


class Decoder(json.JSONDecoder):
    def __init__(self, **options: Any) -> None:
        super().__init__(parse_float=number, object_pairs_hook=_without_repeats, **options)


def loads(text: str | bytes, **options: Any) -> Any:
    """As `json.loads`, but a repeated key is an error."""
    return json.loads(text, cls=Decoder, **options)


def dumps(value: Any) -> str:
    """As `json.dumps`, with each number as it was written."""
    if isinstance(value, dict):
        pairs = (f"{dumps(key if isinstance(key, str) else dumps(key))}: {dumps(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(dumps, value))}]"
    return value.digits if isinstance(value, Numeral) else json.dumps(value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"an object has the key {key[:80]!r} twice")
        found[key] = value
    return found
