"""Less common signatures and results. These run the guest's code directly: the sandbox adds nothing to them."""

import json
import sys

import jsonschema
import pytest

from toolkiln_sandbox.guest import jobs
from toolkiln_sandbox.guest.failures import MODULE

ABOVE = """
import functools
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Literal, NotRequired, Optional, Unpack
from typing_extensions import TypedDict
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from toolkiln_sandbox.guest.stand_ins import ToolContext, tool
"""
SHAPES = {
    "model": "class Row(BaseModel):\n size: int = 1\n",
    "dataclass": "@dataclass\nclass Row:\n size: int = 1\n",
    "typed dict": "class Row(TypedDict, total=False):\n size: int\n",
}
OPTIONS = "class Options(TypedDict):\n a: int\n b: NotRequired[date]\ndef f(**options: Unpack[Options]): return options"
ARGS_SCHEMA = """
class Input(BaseModel):
    tags: list[str]
    cents: int = 5

    @field_validator("tags", mode="before")
    @classmethod
    def split(cls, text):
        return text.split(",")

    @field_validator("cents")
    @classmethod
    def scale(cls, amount):
        print("scaled")
        return amount * 100

@tool(args_schema=Input)
def f(tags, cents, context: ToolContext):
    return [tags, cents, context.get_state("n", 0)]
"""


def wrapped(wrapper, call, wraps="@functools.wraps(g)"):
    decorator = f"def d(g):\n {wraps}\n def w({wrapper}): return {call}\n return w\n"
    return decorator + "@d\ndef f(a: int, b: int = 2): return [a, b]"


@pytest.fixture(autouse=True)
def _no_module_left():
    yield
    del sys.modules[MODULE]


def perform(source, arguments=None):
    first = "from __future__ import annotations\n" if "TYPE_CHECKING" in source else ""
    job = {"code": first + ABOVE + source, "entry": "f", "arguments": arguments, "memory_mb": 0}
    return jobs.perform(json.loads(json.dumps(job)), jobs.Returned(""))


@pytest.mark.parametrize(
    ("source", "arguments", "result"),
    [
        ("def f(n: Annotated[int, Field(default=5)], xs: Annotated[list, Field(default_factory=list)]): return [n, xs]", {}, [5, []]),
        ("class M(BaseModel):\n model_config = ConfigDict(strict=True)\n d: date\n p: tuple[int, int]\ndef f(m: M): return m.d.day + m.p[1]", {"m": {"d": "2031-01-02", "p": [1, 2]}}, 4),
        ("class E(Enum):\n A = (1, (2, 3))\n B = Decimal('0.1')\ndef f(es: list[E]): return [e.name for e in es]", {"es": [[1, [2, 3]], "0.1"]}, ["A", "B"]),
        ("class E(Enum):\n A = 'a'\ndef f(e: Literal[E.A]): return e.name", {"e": "a"}, "A"),
        ("def f(n=3, rate=0, on=True, s='', x=None): return [n, rate, on, s, x]", {"n": "5", "rate": 0.5, "on": "false", "s": "7", "x": "7"}, [5, 0.5, False, "7", "7"]),
        ("def f(n: int = 3, s: str = 'a'): return [n, s]", {"n": None, "s": "null"}, [3, "null"]),
        (OPTIONS, {"a": "1"}, {"a": 1}),
        (OPTIONS + "  # TYPE_CHECKING", {"a": 1, "b": None}, {"a": 1}),
        ("if TYPE_CHECKING:\n import absent_stubs\n from uuid import UUID\ndef f(u: list[UUID]): return u[0].int", {"u": ["0" * 31 + "7"]}, 7),
        ("class M(BaseModel, extra='allow'):\n pass\ndef f(m: M): return m", {"m": {"x": 1}}, {"x": 1}),
        ("class M(BaseModel, extra='ignore'):\n pass\ndef f(m: M): return m", {"m": {"x": 1}}, {}),
        ("class M(BaseModel):\n from_: int = Field(alias='from')\ndef f(m: M): return m", {"m": {"from": 1}}, {"from": 1}),
        (wrapped("x, y", "g(x, y)"), {"a": "1"}, [1, 2]),
        (wrapped("x, y", "g(x, y)", wraps=""), {"a": "1"}, [1, 2]),
        (wrapped("first, *args, **kwargs", "g(first, *args, **kwargs)"), {"a": 1, "b": 3}, [1, 3]),
        (wrapped("*args, **kwargs", "g(args[0] + 1, **kwargs)"), {"a": 1}, [2, 2]),
        (wrapped("*args, **kwargs", "g(kwargs['a'] + 1)"), {"a": 1}, [2, 2]),
        (wrapped("**kwargs", "g(**kwargs)"), {"a": 1}, [1, 2]),
        (wrapped("b", "g(9, b)"), {"b": "1"}, [9, 1]),
        ("@functools.singledispatch\ndef f(v: int): return 'other'\n@f.register\ndef _(v: str): return 'text'", {"v": "1"}, "text"),
        (ARGS_SCHEMA, {"tags": "a,b", "cents": None}, [["a", "b"], 5, 0]),
    ],
)  # fmt: skip
def test_it_is_described_and_called(source, arguments, result, capsys, recwarn):
    jsonschema.Draft202012Validator.check_schema(perform(source)["value"])
    assert perform(source, arguments) == {"value": result}
    assert (capsys.readouterr().err, recwarn.list) == ("", [])


def test_an_args_schema_validates_once(capsys):
    assert perform(ARGS_SCHEMA, {"tags": "a", "cents": "2"}) == {"value": [["a"], 200, 0]}
    assert capsys.readouterr().out == "scaled\n"
    assert list(perform(ARGS_SCHEMA)["value"]["properties"]) == ["tags", "cents"]


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("def f(xs: list[int]): pass", {"xs": "1,000"}, "xs should be a valid list"),
        ("def f(xs: list[int]): pass", {"xs": "[1,000]"}, "xs should be a valid list"),
        ("def f(n: int): pass", {"n": "1e999"}, "n should be a"),
        ("def f(n=1): pass", {"n": "x"}, 'Bad arguments: n should be a valid number; got "x".'),
        ("def f(n=Field(1, ge=1)): pass", {"n": 0}, "n should be greater than or equal to 1"),
        (OPTIONS, {"c": 1}, "a is required"),
        (ARGS_SCHEMA, {"tags": "a", "cent": 1}, "cent is not a known key. Did you mean cents?"),
        (ARGS_SCHEMA, {"tags": "a", "cents": True}, "cents should be a number"),
        ("def f(): return {'n': {1: 'a', '1': 'b'}}", {}, "result['n'] is a dict with two keys that are both '1'"),
        ("def f(): raise ValueError('x' * 5000)", {}, "xxx [1,012 more characters]"),
    ],
)
def test_nothing_is_guessed_or_dropped(source, arguments, message):
    assert message in perform(source, arguments)["error"]


@pytest.mark.parametrize("shape", SHAPES)
def test_an_unknown_nested_key_is_an_error_and_the_schema_says_so(shape):
    source, arguments = SHAPES[shape] + "def f(rows: list[Row], one: Row = None): pass", {"rows": [{"sise": 2}]}
    assert "rows[0].sise is not a known key. Did you mean size?" in perform(source, arguments)["error"]
    schema = jsonschema.Draft202012Validator(perform(source)["value"])
    assert (schema.is_valid(arguments), schema.is_valid({"rows": [{"size": 2}]})) == (False, True)


@pytest.mark.parametrize("note", ["'How many.'", "Field(description='How many.')"])
def test_a_description_inside_an_optional_counts(note):
    schema = perform(f"def f(n: Optional[Annotated[int, {note}]] = None): pass")["value"]
    assert schema["properties"]["n"]["description"] == "How many."


def test_a_fault_deep_in_nested_unions_is_reported_once():
    source = "class A(BaseModel):\n x: 'A | B | int'\nclass B(BaseModel):\n x: 'A | B | int'\ndef f(v: A): pass"
    value = "no"
    for _ in range(10):
        value = {"x": value}
    assert perform(source, {"v": value})["error"].count(f"v{'.x' * 10} should be a valid integer") == 1
    for _ in range(3):
        value = {"x": value}
    assert "v fits none of its nested unions" in perform(source, {"v": value})["error"]
