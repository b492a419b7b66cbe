"""An argument or a result is carried exactly, or refused."""

import base64

import pytest

from tests.support.tools import published, run, tool
from toolkiln import ToolkilnError

ABOVE = """
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Literal
from pydantic import Base64Bytes, BaseModel, Field

class Slot(BaseModel):
    start: time = Field(time(9), alias="from")
    amount: float = 0
    data: bytes = Field(b"", max_length=2)

class Own(BaseModel):
    amount: float = float("inf")

    def __init__(self, **fields):
        super().__init__(**fields)

@dataclass
class Wait:
    span: timedelta
"""


def given(shop, annotation, value):
    return run(shop, tool("return repr(x)", parameters=f"x: {annotation}", above=ABOVE), x=value)


def returned(shop, expression):
    return run(shop, tool(f"return {expression}", above=ABOVE))


@pytest.mark.parametrize(
    ("result", "expect", "passes"),
    [
        ("12345678.91", 12345678.90, False),
        ("9876543210987.66", 9876543210987.65, False),
        ("Decimal('12345678.91')", 12345678.90, False),
        ("Decimal('123456789012345678.01')", 123456789012345678, False),
        ("3_000_000_000_000_100.0", 3_000_000_000_000_000, False),
        ("0.1 + 0.2", 0.3, True),
        ("sum([1234567890.12] * 1000) / 1000", 1234567890.12, True),
        ("Decimal('0.10')", 0.1, True),
        ("2 / 3 * 1e24", 6.666666667e23, True),
    ],
)
def test_a_cent_is_never_within_tolerance(shop, result, expect, passes):
    shop.tools.add(tool(f"return {result}", above=ABOVE))
    assert shop.tools.test("probe", expect=expect).matched is passes


@pytest.fixture(scope="module")
def calculate(shared_shop):
    shared_shop.agents.create("maths", "Count.")
    shared_shop.agents.attach("maths", "calculate")
    return lambda expression: shared_shop.agents.call("maths", "calculate", {"expression": expression})


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("100.10 - 100", 0.1),
        ("1234567890123456 / 1", 1234567890123456),
        ("(2^70 + 2) / 2", 2**69 + 1),
        ("1234567890123456.78 + 0.01", "1234567890123456.79"),
        ("10^16 / 3", "3333333333333333.3333"),
        ("0.3 // 0.1 + 0.3 % 0.1", 3),
        ("round(2.665, 2) + round(0.5)", 3.67),
        ("sqrt(12345678987654321^2)", 12345678987654321),
        ("7 % 4 + 7%4 + 7 % -4 + 7 % (2 + 2)", 8),
        ("1 / 3", 0.333333333333333),
        ("sqrt(2)^2 + factorial(6 / 2) + gcd(12,180)", 20),
        ("round(1.000001^1000000, 3)", 2.718),
    ],
)
def test_calculate_is_exact(calculate, expression, value):
    assert calculate(expression).result == value


@pytest.mark.parametrize("expression", ["200 * 15% + 10", "200 * 15 % - 10", "200*15%-10", "15% 200", "max(1,500, 2)"])
def test_calculate_refuses_what_has_two_readings(calculate, expression):
    assert ("percentage" if "%" in expression else "thousands") in (calculate(expression).error or "")


@pytest.mark.parametrize(
    ("annotation", "value", "words"),
    [
        ("float", "NaN", "x should be a finite number"),
        ("float", "1e999", "finite"),
        ("list[float]", "[1, NaN]", "x should be a valid list"),
        ("Slot", {"amount": "nan"}, "x.amount should be a finite number"),
        ("Own", {"amount": "NaN"}, "x.amount should be a finite number"),
        ("time", 1430, "14:30"),
        ("time | None", "1430", "14:30"),
        ("Slot", {"from": 1430}, "x.from should be a time of day"),
        ("set[date]", [0], "ISO 8601"),
        ("dict[datetime,int]", {"2024": 1}, "ISO 8601"),
        ("timedelta", 30, "PT90S"),
        ("timedelta", "01:30", "ambiguous"),
        ("Wait", {"span": "P1M"}, "ambiguous"),
        ("int", "1.000", "thousands mark"),
        ("list[int]", ["-25.000"], "x[0] should be a whole number"),
        ("int", 9007199254740993.0, "lost its last digits"),
        ("dict[int,str]", {"1": "a", "01": "b"}, "keys all differ"),
        ("bytes", "plain text", "base64"),
        ("int = 10", "None", "valid integer"),
        ("Literal['none','express'] | None", "None", "'express'"),
        ("str", "id\ud800", "not valid Unicode"),
    ],
)
def test_an_argument_is_never_guessed_at(shared_shop, annotation, value, words):
    refused = given(shared_shop, annotation, value)
    assert (refused.failure, refused.result) == ("arguments", None)
    assert words in refused.error


@pytest.mark.parametrize(
    ("annotation", "value", "arrives"),
    [
        ("float", "1.000", "1.0"),
        ("float", "-Infinity", "-inf"),
        ("list[Own]", [{"amount": "2"}, {}], "[Own(amount=2.0), Own(amount=inf)]"),
        ("int", "5.0", "5"),
        ("int | str", "1.000", "'1.000'"),
        ("int | bool", True, "True"),
        ("time", "14:30", "datetime.time(14, 30)"),
        ("timedelta", "P1DT1M", "datetime.timedelta(days=1, seconds=60)"),
        ("int = 10", None, "10"),
        ("bytes | str", "aGk=", "'aGk='"),
        ("Base64Bytes", "aGk=", "b'hi'"),
        ("list[Decimal]", "[0.10]", "[Decimal('0.10')]"),
        ("list[Slot]", [{"data": "/wA="}], r"[Slot(start=datetime.time(9, 0), amount=0, data=b'\xff\x00')]"),
    ],
)
def test_what_is_plain_arrives(shared_shop, annotation, value, arrives):
    assert given(shared_shop, annotation, value).result == arrives


def test_bytes_go_from_one_tool_to_the_next(shop):
    published(shop, tool("return bytes(range(256))", name="make"), {})
    published(shop, tool("return list(data)", parameters="data: bytes", name="take"), {"data": ""})
    made = shop.tools.call("make").result
    assert base64.b64decode(made) == bytes(range(256))
    assert shop.tools.call("take", {"data": made}).result == list(range(256))
    assert shop.tools.get("take").input_schema["properties"]["data"]["contentEncoding"] == "base64"


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("[float('inf'), -float('inf'), float('nan')]", ["Infinity", "-Infinity", None]),
        ("[Decimal('inf'), Decimal('-inf'), Decimal('nan')]", ["Infinity", "-Infinity", None]),
        ("[timedelta(400), timedelta(0), timedelta(seconds=-3630.5)]", ["P400D", "PT0S", "-PT1H30.5S"]),
    ],
)
def test_a_result_keeps_its_meaning(shared_shop, expression, result):
    assert returned(shared_shop, expression).result == result


def test_broken_text_is_not_returned_as_other_text(shared_shop):
    assert "result['id'] is text that is not valid Unicode" in (
        returned(shared_shop, "{'id': chr(0xD800)}").error or ""
    )


def test_a_series_keeps_the_numbers_that_label_it(shared_shop):
    body = """
    table = pd.DataFrame({"n": [1, 5, 9]})
    return [pd.Series({2030: 5, 2031: 7}), pd.DataFrame({"n": [1]}, index=[-1]), table.n[table.n > 1], table[1:2]]
    """
    assert run(shared_shop, tool(body, above="import pandas as pd")).result == [
        {"2030": 5, "2031": 7},
        [{"index": -1, "n": 1}],
        [5, 9],
        [{"n": 5}],
    ]


@pytest.mark.parametrize(
    ("annotation", "cell", "arrives"),
    [
        ("Decimal", "1.123456789012345678", "Decimal('1.123456789012345678')"),
        ("Decimal", "0.10", "Decimal('0.10')"),
        ("Decimal | None", '"1.234,50 €"', "Decimal('1234.50')"),
        ("Decimal | None", "n/a", "None"),
        ("list[Decimal]", "[5.00]", "[Decimal('5.00')]"),
        ("str | None", "Null", "'Null'"),
        ("str | None", "null", "None"),
        ("Literal['NA','EU'] | None", "NA", "'NA'"),
        ("int | str", "01234", "'01234'"),
        ("int | str", "+4930123", "'+4930123'"),
        ("int | str", "1234", "1234"),
        ("bool | str", "NO", "'NO'"),
        ("float", "1.250", "1.25"),
        ("float", "Infinity", "inf"),
    ],
)
def test_a_cell_is_read_as_written(shop, annotation, cell, arrives):
    shop.tools.add(tool("return repr(x)", parameters=f"x: {annotation}", above=ABOVE))
    assert [tested.result for tested in shop.tools.test_examples("probe", f"x,expect_runs\n{cell},true\n")] == [arrives]
    assert [tested.result for tested in shop.tools.test_examples("probe")] == [arrives]


@pytest.mark.parametrize(("annotation", "cell"), [("int", "1.000"), ("float", "1.000 €"), ("Decimal", "€1.000")])
def test_a_point_that_may_mark_thousands_needs_another_cell_to_settle_it(shop, annotation, cell):
    shop.tools.add(tool("return int(x)", parameters=f"x: {annotation}", above=ABOVE))
    with pytest.raises(ToolkilnError, match=r"line 2, column x: .* can mean 1000 or 1.000"):
        shop.tools.test_examples("probe", f"x,expect_runs\n{cell},true\n")
    settled = shop.tools.test_examples("probe", f"x,expect_runs\n{cell},true\n2.000.000,true\n")
    assert [tested.result for tested in settled] == [1000, 2_000_000]
