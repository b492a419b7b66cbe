"""Numbers that a float would change become text where they must stay exact. Text survives every store and route."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Protocol

from toolkiln.domain.matching import outgrows_a_float
from toolkiln.domain.signatures import Schema, options
from toolkiln_sandbox import limits
from toolkiln_sandbox.numerals import Numeral

DECIMAL: Schema = {"type": "number", "format": "decimal"}


class _Tool(Protocol):
    """A revision, or an offer."""

    @property
    def input_schema(self) -> Schema: ...

    @property
    def uses_decimals(self) -> bool: ...


def as_written(input: Any, tool: _Tool) -> Any:
    """The input, with the digits as text wherever the tool takes a Decimal."""
    if not tool.uses_decimals:
        return input
    return _as_written(input, [tool.input_schema], tool.input_schema, limits.NESTING)


def as_expected(value: Any) -> Any:
    """An expected value, with text for each number that no float can hold."""
    if isinstance(value, dict):
        return {key: as_expected(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_expected, value))
    if isinstance(value, Numeral):
        return value.digits if outgrows_a_float(value.digits) else float(value)
    return value


def is_among(alternatives: list[Schema]) -> bool:
    """pydantic describes a Decimal as a number or else text. So it does `float | str`, hence `uses_decimals`."""
    return ("number", "string") in pairwise(one.get("type") for one in alternatives)


def _as_written(value: Any, schemas: list[Any], root: Schema, depth: int) -> Any:
    if not (depth and isinstance(value, Numeral | Mapping | list)):
        return value
    alternatives = [one for schema in schemas if isinstance(schema, dict) for one in options(schema, root)]
    if isinstance(value, Numeral):
        return value.digits if is_among(alternatives) else value
    if not alternatives:
        return value

    def inner(step: str | int, item: Any) -> Any:
        return _as_written(item, [_member(one, step) for one in alternatives], root, depth - 1)

    if isinstance(value, list):
        return [inner(position, item) for position, item in enumerate(value)]
    return {key: inner(str(key), item) for key, item in value.items()}


def _member(schema: Schema, step: str | int) -> Any:
    if isinstance(step, str):
        others = schema.get("additionalProperties") or next(iter(schema.get("patternProperties", {}).values()), None)
        return schema.get("properties", {}).get(step, others)
    leading = schema.get("prefixItems", ())
    return leading[step] if step < len(leading) else schema.get("items")
