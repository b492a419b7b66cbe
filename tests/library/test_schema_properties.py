"""For generated signatures, the schema is valid, and what satisfies it arrives with the right types."""

import json
import keyword

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema

pytestmark = pytest.mark.slow

PRELUDE = """
import dataclasses, datetime, enum
from typing import Annotated, Literal, NotRequired, Optional, TypedDict
from pydantic import BaseModel, Field

class Colour(enum.Enum):
    RED = "red"
    TWO = 2

@dataclasses.dataclass
class Point:
    x: int
    y: float = 0.5

class Booking(TypedDict):
    adults: int
    note: NotRequired[str]

class Parcel(BaseModel):
    at: Point
    sent: datetime.date | None = None
"""

# An annotation, and a Python expression that is true when `{0}` has that type.
LEAVES = st.sampled_from(
    [
        *((name, f"type({{0}}) is {name}") for name in ("int", "float", "str", "bool", "datetime.date", "Colour")),
        ("Literal['a', 1]", "{0} in ('a', 1)"),
        ("Annotated[int, Field(ge=0, le=9)]", "type({0}) is int and 0 <= {0} <= 9"),
        ("Point", "type({0}) is Point and type({0}.x) is int"),
        ("Booking", "type({0}['adults']) is int"),
        ("Parcel", "type({0}) is Parcel and type({0}.at) is Point"),
        ("set[int]", "type({0}) is set"),
    ]
)


def containers(inner):
    def each(check, items):
        return f"all(map(lambda item: {check.format('item')}, {items}))"

    return st.one_of(
        inner.map(lambda t: (f"list[{t[0]}]", f"type({{0}}) is list and {each(t[1], '{0}')}")),
        inner.map(lambda t: (f"dict[str, {t[0]}]", each(t[1], "{0}.values()"))),
        inner.map(lambda t: (f"Optional[{t[0]}]", f"({{0}} is None or {t[1]})")),
        inner.map(lambda t: (f"tuple[{t[0]}, str]", f"type({{0}}) is tuple and {t[1].format('{0}[0]')}")),
        inner.map(lambda t: (f"list[{t[0]}] | str", f"(type({{0}}) is str or {each(t[1], '{0}')})")),
    )


NAMES = st.sampled_from(["self", "model_config", "_hidden", "größe", "schema", "title", "kwargs"]) | st.from_regex(
    r"p_[a-z]{1,5}", fullmatch=True
)
SIGNATURES = st.dictionaries(
    NAMES.filter(lambda name: not keyword.iskeyword(name)),
    st.recursive(LEAVES, containers, max_leaves=3),
    min_size=1,
    max_size=3,
)


@settings(max_examples=30)
@given(parameters=SIGNATURES, postponed=st.booleans(), is_async=st.booleans(), data=st.data())
def test_values_that_satisfy_the_schema_arrive_as_their_types(shared_shop, parameters, postponed, is_async, data):
    signature = ", ".join(f"{name}: {annotation}" for name, (annotation, _) in parameters.items())
    checks = ", ".join(f"bool({check.format(name)})" for name, (_, check) in parameters.items())
    future = "from __future__ import annotations\n" * postponed
    source = f"{future}{PRELUDE}\n{'async ' * is_async}def generated({signature}):\n    return [{checks}]\n"

    schema = shared_shop.tools.add(source).input_schema
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["required"] == list(parameters)

    # The generator reads draft 7, which spells a tuple differently.
    arguments = data.draw(from_schema(json.loads(json.dumps(schema).replace('"prefixItems"', '"items"'))))
    jsonschema.Draft202012Validator(schema).validate(arguments)
    run = shared_shop.tools.test("generated", arguments)
    assert (run.error, run.result) == (None, [True] * len(parameters))
