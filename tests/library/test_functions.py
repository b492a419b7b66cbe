"""Ordinary functions, as people write them."""

import pytest

from tests.support.tools import ADD, run, tool
from toolkiln import Refused

DECORATOR = """
import functools

def logged(function):
    {wraps}
    def wrapper({parameters}):
        return [function({parameters})]
    return wrapper
"""


@pytest.mark.parametrize("wraps", ["@functools.wraps(function)", ""])
@pytest.mark.parametrize("parameters", ["*args, **kwargs", "*args"])
def test_a_decorator_keeps_the_signature_and_still_runs(shared_shop, wraps, parameters):
    source = DECORATOR.format(wraps=wraps, parameters=parameters) + "\n@logged\n" + ADD
    assert shared_shop.tools.add(source).input_schema["required"] == ["a", "b"]
    assert run(shared_shop, source, a="1", b=2).result == [3]


@pytest.mark.parametrize(
    ("source", "arguments", "result"),
    [
        ("def f(a, /, b, *, c=3): return [a, b, c]", {"a": 1, "b": 2}, [1, 2, 3]),
        ("def f(a: int, *rest: int): return [a, rest]", {"a": 1, "rest": ["2", 3]}, [1, [2, 3]]),
        ("def f(**sizes: int): return sizes", {"x": "1"}, {"x": 1}),
        ("def f(_a: int, größe: int, self: int): return _a + größe + self", {"_a": 1, "größe": 2, "self": 3}, 6),
        ("import asyncio\nasync def f():\n await asyncio.sleep(0)\n return await asyncio.to_thread(abs, -1)", {}, 1),
        ("from functools import cache\n@cache\ndef f(n: int): return n and n + f(n - 1)", {"n": 4}, 10),
        ("from typing import Literal\ndef f(n: list[Literal[1, 2, 3]]): return n", {"n": ["3"]}, [3]),
        ("from enum import Enum\nclass E(Enum):\n A = 1\ndef f(e: E): return e.name", {"e": "1"}, "A"),
        ("def f(n: int | None, on: bool): return [n, on]", {"n": "null", "on": "False"}, [None, False]),
        ("def f(xs: set[str], p: tuple[int, str]): return [xs, p]", {"xs": "['b', 'a']", "p": [1, "x"]}, [["a", "b"], [1, "x"]]),
        ("def f(v: int | str): return v", {"v": "7"}, "7"),
        ("def f(v: list['Later']): return v[0].n\nimport pydantic\nclass Later(pydantic.BaseModel):\n n: int", {"v": [{"n": 1}]}, 1),
        ("from pydantic import Field\ndef f(n: int = Field(5, ge=1)): return n", {}, 5),
        ("_UNSET = object()\ndef f(n=_UNSET): return n is _UNSET", {}, True),
        ("from __future__ import annotations\ndef f(n: int) -> OnlyForTypeCheckers: return n", {"n": 1}, 1),
        ("from decimal import Decimal\ndef f(d: Decimal): return d * 100", {"d": 1.1}, "110.0"),
        ("from datetime import date\ndef f(): return {date(2031, 1, 2): b'hi', 3: {2, 'a'}}", {}, {"2031-01-02": "aGk=", "3": ["a", 2]}),
        ("import pandas as pd\ndef f(t: pd.DataFrame): return t.groupby('k').sum()", {"t": [{"k": "a", "v": 1}]}, [{"k": "a", "v": 1}]),
        ("import numpy as np\ndef f(a: np.ndarray): return [a / 2, np.datetime64('2031-01-02', 'ns')]", {"a": [1]}, [[0.5], "2031-01-02T00:00:00"]),
        ("from toolkiln import ToolContext\ndef f(c: ToolContext, n: int):\n c.set_state('n', n + c.get_state('n', 1))\n return c.get_state('n')", {"n": 1}, 2),
        ("def helper(): return 1\nTABLE = {'x': helper}\ndef f(): return TABLE['x']()\nprint(f())", {}, 1),
        ("def f(): return 1\ndef main():\n print(f())\nif __name__ == '__main__':\n raise SystemExit(main())", {}, 1),
    ],
)  # fmt: skip
def test_it_works(shared_shop, source, arguments, result):
    outcome = run(shared_shop, source, **arguments)
    assert (outcome.tool, outcome.error, outcome.result) == ("f", None, result)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ("count: int", {}, "count is required"),
        ("count: int", {"count": True}, "count should be a number; got true"),
        ("count: int", {"count": 1.5}, "count should be a valid integer"),
        ("count: int", {"count": None}, "count should be a valid integer; got null"),
        ("when: datetime", {"when": "2024"}, "when should be a date"),
        ("when: datetime", {"when": "1 May"}, "ISO 8601"),
        ("stars: Annotated[int, Field(le=5)]", {"stars": 6}, "stars should be less than or equal to 5; got 6"),
        ("rows: list[Row]", {"rows": [{"n": 1}, {"n": "x"}]}, "rows[1].n should be a valid integer"),
        ("rows: list[Row]", {"rows": [{}]}, "rows[0].n is required"),
    ],
)
def test_a_bad_argument_is_named_with_what_was_wanted(shared_shop, parameters, arguments, message):
    above = "from datetime import datetime\nfrom typing import Annotated\nfrom pydantic import BaseModel, Field\n"
    source = f"{above}class Row(BaseModel):\n n: int\ndef f({parameters}):\n print('ran')"
    outcome = run(shared_shop, source, **arguments)
    assert (outcome.failure, outcome.output) == ("arguments", "")
    assert message in outcome.error


def test_printing_never_corrupts_the_result(shared_shop):
    body = """print('{"value": 2}')\nsys.stderr.write("err")\nos.write(1, b"\\xff raw")\nreturn 1"""
    outcome = run(shared_shop, tool(body, above="import os, sys"))
    assert (outcome.result, outcome.output) == (1, '{"value": 2}\nerr\ufffd raw')


def test_an_exception_shows_the_tools_own_lines_only(shared_shop):
    source = "import json\ndef _parse(text):\n    return json.loads(text)\ndef f():\n    return _parse('{')\n"
    summary, *lines = run(shared_shop, source).error.split("\n")
    assert summary.startswith("json.decoder.JSONDecodeError")
    assert lines == ["  line 5, in f: return _parse('{')", "  line 3, in _parse: return json.loads(text)"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return {'a': [object()]}", "result['a'][0] is of the type object"),
        ("return (n for n in [1])", "generator"),
        ("loop = []\nloop.append(loop)\nreturn loop", "nested past the limit"),
        ("return 10 ** 5000", "4,000 digits"),
        ("exit(3)", "must not exit"),
        ("import os\nos._exit(3)", "exited with code 3"),
        ("return probe()", "RecursionError"),
    ],
)
def test_an_unusable_ending_is_explained(shared_shop, body, message):
    assert message in run(shared_shop, tool(body)).error


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("X = 1 / 0\ndef f(): pass", 1, "ZeroDivisionError"),
        ("X = open('data.csv').read()\ndef f(): pass", 1, "Move this into the function"),
        ("class Plain: pass\ndef f(thing: Plain): pass", 2, "thing has the type Plain"),
        ("from typing import Callable\ndef f(then: Callable): pass", 2, "then has the type"),
        ("def f(thing: 'Missing'): pass", 1, "Missing"),
    ],
)
def test_a_tool_that_cannot_load_is_refused_at_its_line(shared_shop, source, line, message):
    with pytest.raises(Refused, match=message) as refusal:
        shared_shop.tools.add(source)
    assert refusal.value.findings[0].line == line


LANGCHAIN = '''
from langchain_core.tools import tool
from pydantic import BaseModel, Field, field_validator

class Search(BaseModel):
    query: str = Field(description="Words to look for.")
    most: int = Field(3, le=10, description="How many to return.")

    @field_validator("query")
    @classmethod
    def lower(cls, query):
        return query.lower()

def helper(): pass

@tool("web-search", args_schema=Search, return_direct=True)
def search(query, most):
    """Search the web for pages."""
    return [query, most]
'''


def test_a_langchain_tool_brings_its_name_and_schema(shared_shop):
    added = shared_shop.tools.add(LANGCHAIN)
    assert (added.name, added.missing_docs, added.packages) == ("web-search", (), ())
    assert added.input_schema["properties"]["most"] == {
        "type": "integer", "default": 3, "maximum": 10, "description": "How many to return.",
    }  # fmt: skip
    assert run(shared_shop, LANGCHAIN, query="KILN").result == ["kiln", 3]
    assert "most should be less than" in run(shared_shop, LANGCHAIN, query="x", most=11).error


TABLE = "pd.DataFrame({'k': ['a', 'a', 'b'], 'y': [1, 2, 1], 'v': [1, 2, 4]})"
TABULAR = {
    "t[t.v > 1][['v']]": [{"v": 2}, {"v": 4}],
    "t.groupby('k').agg({'v': ['min', 'max']})": [{"k": "a", "v_min": 1, "v_max": 2}, {"k": "b", "v_min": 4, "v_max": 4}],
    "t.groupby('k').agg(k=('v', 'sum'))": [{"k.1": "a", "k": 3}, {"k.1": "b", "k": 4}],
    "t.groupby(['k', 'y']).v.sum().head(1)": [{"k": "a", "y": 1, "v": 1}],
    "t.set_index(['k', 'y'], drop=False).tail(1)": [{"k": "b", "y": 1, "v": 4}],
    "t[['v']].describe().head(1)": [{"index": "count", "v": 3}],
    "t.pivot(index='k', columns='y', values='v')": [{"k": "a", "1": 1, "2": 2}, {"k": "b", "1": 4, "2": None}],
    "pd.concat([t.v, t.v * 2], axis=1).head(1)": [{"v": 1, "v.1": 2}],
    "t.v": [1, 2, 4],
    "t.groupby('y').v.sum()": {"1": 5, "2": 2},
    "pd.Series([5, 5, 7]).value_counts()": {"5": 2, "7": 1},
    "t.set_index('k').v.head(2)": [{"k": "a", "v": 1}, {"k": "a", "v": 2}],
    "[np.float32(0.1), np.array([0.1, np.nan], 'f4'), pd.Series([0.1, None], dtype='Float32')]": [0.1, [0.1, None], [0.1, None]],
    "pd.DataFrame({'x': [0.1]}, dtype='f4')": [{"x": 0.1}],
    "[given.v.sum(), absent]": [3, None],
}  # fmt: skip


def test_tables_keep_their_labels_and_values(shared_shop):
    source = (
        "import numpy as np, pandas as pd\n"
        f"def f(given: pd.DataFrame | None, absent: pd.DataFrame | None):\n t = {TABLE}\n return [{', '.join(TABULAR)}]"
    )
    outcome = run(shared_shop, source, given=[{"v": 3}], absent=None)
    assert outcome.error is None
    assert dict(zip(TABULAR, outcome.result, strict=True)) == TABULAR


def test_files_are_copied_inside_the_scratch_folder(shared_shop):
    body = """
    os.chdir(tempfile.mkdtemp())
    os.mkdir("a")
    pathlib.Path("a/x").write_text("hi")
    shutil.copy("a/x", "a/y")
    shutil.copy2("a/y", "a/z")
    shutil.move(shutil.copytree("a", "b"), "c")
    return sorted(path.name + path.read_text() for path in pathlib.Path("c").iterdir())
    """
    outcome = run(shared_shop, tool(body, above="import os, pathlib, shutil, tempfile"))
    assert (outcome.error, outcome.result) == (None, ["xhi", "yhi", "zhi"])


def test_a_credential_may_be_parsed_as_the_file_loads(shared_shop):
    source = tool("return PORT", above="import os\nPORT = int(os.environ['PORT'])", header='credentials = ["PORT"]')
    assert shared_shop.tools.add(source).name == "probe"


def test_a_docstring_that_only_says_what_is_returned_has_a_summary(shared_shop):
    added = shared_shop.tools.add('def f():\n """Returns: the time in UTC."""')
    assert (added.description, added.missing_docs, added.warnings) == ("Returns the time in UTC.", (), ())
