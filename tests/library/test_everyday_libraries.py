"""Values, errors and hidden dependencies of libraries that tools often use."""

import pytest

from tests.support.tools import run, tool

pytestmark = pytest.mark.slow

ROW = "db = sqlite3.connect(':memory:')\ndb.row_factory = sqlite3.Row\nreturn db.execute({!r}).fetchall()"
FAILS = "async def fetch():\n    raise LookupError('no such order')\n"
IN_A_GROUP = "async def both():\n    async with asyncio.TaskGroup() as group:\n        group.create_task(fetch())\n"


def test_a_drivers_values_are_plain_json_and_no_column_is_lost(shop):
    assert run(shop, tool(ROW.format("select 1 as a, x'ff' as b"), above="import sqlite3")).result == [
        {"a": 1, "b": "/w=="}
    ]
    assert "2 columns named 'a'" in run(shop, tool(ROW.format("select 1 as a, 2 as a"), above="import sqlite3")).error
    assert run(shop, tool("return memoryview(b'a-b-')[::2]")).result == "YWI="


@pytest.mark.parametrize(
    ("body", "above", "wrapper"),
    [
        (f"{IN_A_GROUP}asyncio.run(both())", f"import asyncio\n{FAILS}", "ExceptionGroup"),
        (
            "asyncio.run(fetch())",
            f"import asyncio, tenacity\n@tenacity.retry(stop=tenacity.stop_after_attempt(2))\n{FAILS}",
            "RetryError",
        ),
    ],
)
def test_an_error_inside_a_wrapper_leads_with_its_cause_and_line(shop, body, above, wrapper):
    error = run(shop, tool(body, above=above)).error
    assert error.startswith("LookupError: no such order\n")
    assert (wrapper in error, error.endswith("in fetch: raise LookupError('no such order')")) == (True, True)


@pytest.mark.parametrize(
    ("algorithm", "header", "can_sign"),
    [("'RS256'", "", True), ("'RS' + '256'", 'dependencies = ["PyJWT[crypto]>=2"]', True), ("'RS' + '256'", "", False)],
)
def test_pyjwt_gets_its_extra_when_a_tool_needs_it(shop, algorithm, header, can_sign):
    body = f"return bool(jwt.get_algorithm_by_name({algorithm}))"
    assert run(shop, tool(body, above="import jwt", header=header)).ok == can_sign
