"""A tool file, however it was saved; a live function; and input past the limits."""

import math
import runpy
from pathlib import Path

import pytest
from langchain_core.tools import tool as langchain_tool

from tests.support.tools import ADD, run, tool, with_header
from toolkiln import Refused, ToolkilnError
from toolkiln_sandbox import limits
from toolkiln_sandbox.screen.allowlist import PACKAGES

CLEAN = with_header("timeout = 5", tool('return f"""grüß\n{name}"""', parameters="name: str", name="greet"))
SAME_PROGRAM = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "blank lines at the end": (CLEAN + "\n \n").encode(),
}
SAME_TOOL = {
    "tabs": CLEAN.replace("    ", "\t").replace("\t{name}", "    {name}").encode(),
    "cookie": f"# -*- coding: cp1252 -*-\n{CLEAN}".encode("cp1252"),
    "shebang": f"#!/usr/bin/env python3\n{CLEAN}".encode(),
    "spaces after the header's lines": CLEAN.replace("script\n", "script  \n").replace("///\n", "/// \n").encode(),
    "main block": f"{CLEAN}\nif __name__ == '__main__':\n    import subprocess\n    raise SystemExit(1)\n".encode(),
}


@pytest.mark.parametrize("form", [*SAME_PROGRAM, *SAME_TOOL])
def test_a_file_saved_another_way_is_the_same_tool(shared_shop, tmp_path, form):
    clean = shared_shop.tools.add(CLEAN)
    (path := tmp_path / "greet.py").write_bytes((SAME_PROGRAM | SAME_TOOL)[form])
    again = shared_shop.tools.add(path)
    assert (again.input_schema, again.description, again.timeout) == (clean.input_schema, clean.description, 5)
    assert (again.version == clean.version) == (form in SAME_PROGRAM)
    assert shared_shop.tools.test("greet", {"name": "Ada"}).result == "grüß\n    Ada"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_an_encoding_that_python_cannot_read_is_named(shared_shop, tmp_path, encoding):
    (path := tmp_path / "greet.py").write_bytes(CLEAN.encode(encoding))
    with pytest.raises(Refused, match="Save it as UTF-8"):
        shared_shop.tools.add(path)


def test_a_missing_file_is_named(shared_shop):
    with pytest.raises(ToolkilnError, match=r"Could not read nowhere\.py"):
        shared_shop.tools.add(Path("nowhere.py"))
    with pytest.raises(ToolkilnError, match=r"a file's name.*pathlib\.Path"):
        shared_shop.tools.add("nowhere.py")


COVERAGE = 12


def _litres(area):
    return area / COVERAGE


def paint_tins(area: float) -> int:
    return math.ceil(_litres(area))


def test_a_function_brings_what_it_uses_from_its_file(shared_shop):
    assert run(shared_shop, paint_tins, area=50).result == 5
    assert "pytest" not in shared_shop.tools.get("paint_tins").source


SCRIPT = '''
import asyncio, decimal, os
try:
    from math import cbrt
except ImportError:
    cbrt = None
os.environ["UNRELATED"] = os.sep
RATES = {"a": 1}
RATES["b"] = 2
RATES.update(c=3)
for key in "de":
    RATES[key] = 4
def register(function):
    RATES[function.__name__] = function()
@register
def f(): return 5
def fill(table): table["g"] = 6
fill(RATES)
async def unrelated(): pass
asyncio.run(unrelated())
def outer():
    def total(scale: "decimal.Decimal"):
        text = """x
        y"""
        return [sum(RATES.values()) * scale, cbrt(8), text, os.sep, asyncio.__name__]
    return total
'''


def test_a_function_behaves_as_it_does_in_its_file(shared_shop, tmp_path, monkeypatch):
    monkeypatch.setenv("UNRELATED", "")
    (path := tmp_path / "script.py").write_text(SCRIPT)
    total = runpy.run_path(str(path))["outer"]()
    assert run(shared_shop, total, scale=1).result == ["25", 2, "x\n        y", "/", "asyncio"]
    assert "unrelated" not in shared_shop.tools.get("total").source.lower()


@pytest.mark.parametrize("source", [Path("a\0"), lambda: 1, len, Path, None])
def test_what_is_no_source_is_refused_in_words(shared_shop, source):
    with pytest.raises(ToolkilnError, match=r"tool.s file|Pass text"):
        shared_shop.tools.add(source)


def test_a_nested_langchain_tool_comes_in(shared_shop):
    @langchain_tool("halve_it")
    def halve(number: float) -> float:
        """Halve a number."""
        return number / 2

    outcome = run(shared_shop, halve, number=3)
    assert (outcome.tool, outcome.result) == ("halve_it", 1.5)


def test_a_closure_is_refused_with_the_name_that_it_captures(shared_shop):
    rate = 2

    def scale(number: int):
        return number * rate

    with pytest.raises(ToolkilnError, match="uses rate from an enclosing function"):
        shared_shop.tools.add(scale)


def nested(levels):
    value = []
    for _ in range(levels - 1):
        value = [value]
    return value


def test_source_past_the_limit_is_refused(shared_shop, tmp_path):
    assert shared_shop.tools.add(ADD + "#" * (limits.SOURCE_BYTES - 1000)).name == "add"
    (path := tmp_path / "huge.py").write_text(ADD + "#" * limits.SOURCE_BYTES * 10)
    for source in (path, path.read_text()):
        with pytest.raises(Refused, match="size limit of 256 KB"):
            shared_shop.tools.add(source)


@pytest.mark.parametrize(
    "expression", ["(" * 2000 + "1" + ")" * 2000, "1" + " + 1" * 50_000, "-" * 50_000 + "1"], ids=len
)
def test_source_nested_past_what_python_reads_is_refused(shared_shop, expression):
    with pytest.raises(Refused, match="nested"):
        shared_shop.tools.add(f"def f():\n    return {expression}")


def test_input_past_a_limit_never_reaches_the_tool(shared_shop):
    source = tool("print('ran')\nreturn len(value)", parameters="value")
    assert run(shared_shop, source, value="x" * (limits.INPUT_BYTES - 100)).ok
    assert run(shared_shop, source, value=nested(limits.NESTING - 1)).ok
    for value, message in (("x" * limits.INPUT_BYTES * 10, "8 MB"), (nested(limits.NESTING * 10), "64 levels")):
        outcome = run(shared_shop, source, value=value)
        assert (outcome.failure, outcome.output, outcome.input) == ("arguments", "", {})
        assert message in outcome.error


def test_a_result_past_a_limit_names_it(shared_shop):
    source = tool("return 'x' * size", parameters="size: int")
    assert run(shared_shop, source, size=limits.RESULT_BYTES - 100).ok
    assert "size limit of 8 MB" in run(shared_shop, source, size=limits.RESULT_BYTES * 10).error


def test_the_manuals_example_works_and_its_list_of_packages_is_the_allowlist(shared_shop):
    manual = (Path(__file__).parents[2] / "docs/tools.md").read_text("utf-8")
    assert run(shared_shop, manual.split("```python\n")[1].split("```")[0], start="2031-03-01").result == "2031-03-31"
    assert ", ".join(sorted(PACKAGES.values())) in " ".join(manual.split())
