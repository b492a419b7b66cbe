import os
import subprocess
import sys

import pytest

from tests.support.tools import ADD, tool
from toolkiln import ToolkilnError

ORDER = '''\
from __future__ import annotations

from datetime import date, timedelta
from decimal import Decimal

from pydantic import BaseModel, Field
from toolkiln import ToolContext


class Line(BaseModel):
    price: Decimal


async def calendar(lines: list[Line], day: date, context: ToolContext, days: int = Field(7, gt=0)) -> dict:
    """Total an order."""
    if not lines:
        raise ValueError("no lines")
    context.set_state("seen", True)
    return {"total": sum(line.price for line in lines), "due": day + timedelta(days), "tags": {"b", "a"}}
'''
ALIASED = """\
from pydantic import BaseModel, Field

class Person(BaseModel):
    full_name: str = Field(alias="fullName")

def person(given: Person) -> Person:
    return given
"""
ONE = {"lines": [{"price": 0.1}, {"price": "0.20"}], "day": "2031-03-27"}
WITHOUT_TOOLKILN = (
    "import sys, pytest; sys.modules.update(toolkiln=None, toolkiln_sandbox=None, langchain_core=None); "
    "sys.exit(pytest.main(['-q', '-rfs', '--tb=line', '--assert=plain', '-p', 'no:cacheprovider']))"
)


def with_examples(shop):
    shop.tools.add(ORDER)
    runs = [
        shop.tools.test("calendar", ONE, expect={"total": 0.3, "due": "2031-04-03", "tags": ["a", "b"]}),
        shop.tools.test("calendar", ONE | {"days": "1"}, expect_fields={"due": "2031-03-28"}),
        shop.tools.test("calendar", ONE | {"days": None}, expect_runs=True),
        shop.tools.test("calendar", ONE | {"lines": []}, expect_error="no lines"),
        shop.tools.test("calendar", ONE | {"days": 0}, expect_error="greater than 0"),
    ]
    assert all(run.passed for run in runs)
    return [example.as_keywords() for example in shop.tools.examples("calendar")]


def test_the_exported_tests_need_no_toolkiln_and_can_fail(shop, site, tmp_path):
    with_examples(shop)
    shop.tools.add("from langchain_core.tools import tool\n\n@tool\n" + ADD)
    shop.tools.test("add", {"a": 1, "b": 2}, expect=3)
    shop.tools.test("add", {"a": 2, "b": 2}, expect=5)
    shop.tools.add(tool("return 1", header=f'hosts = ["{site.host}"]'))
    shop.tools.test("probe", expect=1)
    shop.tools.add(ALIASED)
    assert shop.tools.test("person", {"given": {"fullName": "Ann"}}, expect={"fullName": "Ann"}).passed
    for name in ("calendar", "add", "probe", "person"):
        shop.tools.export(name, tmp_path)
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = subprocess.run(
        [sys.executable, "-c", WITHOUT_TOOLKILN], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert "1 failed, 11 passed, 1 skipped" in ran.stdout, ran.stdout + ran.stderr
    assert "4 is not 5" in ran.stdout
    assert f"It connects to {site.host}" in ran.stdout


def test_adding_the_folder_brings_it_all_back(shop, tmp_path):
    examples = with_examples(shop)
    shop.tools.export("calendar", tmp_path)
    shop.tools.delete("calendar")
    assert shop.tools.add(tmp_path).source == ORDER
    assert [example.as_keywords() for example in shop.tools.examples("calendar")] == examples

    shop.tools.test("calendar", ONE, expect=1)
    shop.tools.add(ORDER + "# edited\n")
    with pytest.raises(ToolkilnError, match="contradicts the saved example"):
        shop.tools.add(tmp_path)
    assert shop.tools.get("calendar").version == 2


def test_an_export_replaces_no_file_unless_told_to(shop, tmp_path):
    shop.tools.add(ADD)
    (tmp_path / "test_add.py").write_text("mine")
    with pytest.raises(ToolkilnError, match=r"would replace .*test_add\.py"):
        shop.tools.export("add", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    written = shop.tools.export("add", tmp_path, overwrite=True)
    assert shop.tools.export("add", tmp_path) == written
    assert [path.name for path in written] == ["add.py", "add.examples.json", "test_add.py"]
