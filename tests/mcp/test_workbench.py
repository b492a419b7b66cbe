"""A coding agent at the official client."""

import asyncio
import random
from contextlib import asynccontextmanager, nullcontext

import pytest
from click.testing import CliRunner
from mcp import Client, types
from mcp.shared.memory import create_client_server_memory_streams

from tests.support.packages import offer
from tests.support.tools import ADD, collect, published, tool
from toolkiln import ToolkilnError, Workshop
from toolkiln.cli import main
from toolkiln.mcp_server import workbench


@asynccontextmanager
async def connected(shop, mode="auto", answers=None):
    """With `answers` the client can ask its person, and keeps the questions in `asked`."""
    server, asked = workbench.build(shop), []

    async def person(_context, params):
        asked.append(params.message)
        answer = answers.pop(0)
        return (
            types.ElicitResult(action="cancel")
            if answer is None
            else types.ElicitResult(action="accept", content={"approve": answer})
        )

    async with create_client_server_memory_streams() as (ours, theirs), asyncio.TaskGroup() as tasks:
        tasks.create_task(server.run(*theirs, server.create_initialization_options()))
        options = {} if answers is None else {"elicitation_callback": person}
        async with Client(nullcontext(ours), mode=mode, read_timeout_seconds=60, **options) as client:

            async def call(tool, /, **arguments):
                return (await client.call_tool(tool, arguments)).content[0].text

            call.client, call.asked = client, asked
            yield call
        await ours[1].aclose()


def fetching(site, name="greeting", method="GET"):
    request = f"urllib.request.Request('{site.url}/', method='{method}')"
    return tool(
        f"return urllib.request.urlopen({request}, timeout=5).read().decode()",
        above="import urllib.request",
        name=name,
        header=f'hosts = ["{site.host}"]' * (name == "theirs"),
    )


async def approve(shop):
    [waiting] = shop.approvals.list()
    assert (await collect(shop.chat.decide(waiting.id, approve=True)))[-1].status == "ok"
    return waiting


async def test_from_a_look_to_an_agent_with_each_step_waiting_in_approvals(shop, site):
    async with connected(shop) as call:
        assert "[tool.toolkiln]" in call.client.instructions
        listed = {one.name: one.input_schema for one in (await call.client.list_tools()).tools}
        assert (len(listed), listed["test_tool"]["required"]) == (8, ["name"])
        for _ in range(2):
            assert "waiting for the user" in await call("look", target=site.url)
        assert (f"connect to {site.host}" in (await approve(shop)).text, site.seen) == (True, [])
        assert "hello" in await call("look", target=site.url)
        assert site.host in await call("add_tool", source=fetching(site))
        assert "waiting" in await call("test_tool", name="greeting", expect="hello")
        assert (await approve(shop)).kind == "review"
        assert (await call("test_tool", name="greeting", expect="hello")).startswith("Passed")
        assert "waiting" in await call("publish_tool", name="greeting")
        assert shop.tools.get("greeting").status == "draft"
        assert 'should give "hello"' in (await approve(shop)).text
        assert await call("publish_tool", name="greeting") == "greeting v1 is published."
        assert "waiting" in await call("attach_tool", agent="host", name="greeting")
        await approve(shop)
    assert shop.agents.call("host", "greeting").result == "hello"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_that_can_ask_puts_each_question_to_its_person(shop, mode):
    shop.agents.create("sums")
    async with connected(shop, mode, [False, None, True, True]) as call:
        await call("add_tool", source=ADD)
        assert "no passing test" in await call("publish_tool", name="add")
        await call("test_tool", name="add", input={"a": 1, "b": 2}, expect=3)
        assert "declined" in await call("publish_tool", name="add")
        assert "waiting" in await call("publish_tool", name="add")
        assert "is published" in await call("publish_tool", name="add")
        assert "Did you mean sums" in await call("attach_tool", agent="Sums", name="add")
        assert await call("attach_tool", agent="sums", name="add") == "The sums agent has add."
        assert "return a + b" in call.asked[0]
    assert (shop.agents.get("sums").tools, shop.approvals.list()) == (("add",), [])


async def test_it_can_correct_its_own_example_and_not_the_users(shop):
    shop.tools.add(ADD)
    shop.tools.test("add", {"a": 1, "b": 2}, 3)
    async with connected(shop) as call:
        for expect in (3, 4):
            said = await call("test_tool", name="add", input={"b": 2.0, "a": 1}, expect=expect)
        assert "Only the user can change example" in said
        for expect in (5, 4):
            await call("test_tool", name="add", input={"a": 2, "b": 2}, expect=expect)
        assert "Bad arguments: send" in await call("test_tool", name="add", send=True)
        assert sorted(one.expect for one in shop.tools.examples("add")) == [3, 4]
        # The user now chooses a value that the agent had once saved.
        shop.tools.test("add", {"a": 2, "b": 2}, 5)
        assert "Only the user" in await call("test_tool", name="add", input={"a": 2, "b": 2}, expect=4)


async def test_a_question_is_shown_line_by_line_and_a_no_from_the_command_line_reaches_the_agent(shop):
    shop.tools.add(ADD)
    shop.tools.test("add", {"a": 1, "b": 2}, 3)
    async with connected(shop) as call:
        assert "waiting" in await call("publish_tool", name="add")
        assert "\n  |     return a + b\n" in CliRunner().invoke(main, ["approvals", "list"]).output
        await collect(shop.chat.decide(shop.approvals.list()[0].id, approve=False))
        assert ("declined" in await call("publish_tool", name="add"), list(shop.approvals.list())) == (True, [])
        assert "waiting" in await call("publish_tool", name="add")


async def test_a_package_waits_for_a_person_and_a_failures_values_stay_hidden(index, shop):
    offer(index, "kiln-other", {"other.py": ""}, "Summary: Another one\n")
    published(shop)
    shop.tools.call("add", {"a": "ada@example.com", "b": 1})
    async with connected(shop) as call:
        source = tool("return 1", above="import other", header='dependencies = ["kiln-other"]')
        assert "waiting" in await call("add_tool", source=source)
        assert "Another one" in (await approve(shop)).text
        assert "use the package kiln-other" in await call("add_tool", source=source)
        failures = await call("failures")
    assert ("arguments" in failures, "ada@" in failures) == (True, False)


async def test_no_sequence_of_calls_publishes_or_reaches_a_host(shop, site, tmp_path):
    (private := tmp_path / "private.txt").write_text("kept from the model")
    published(shop, theirs := fetching(site, "theirs"), {})
    shop.connections.add("api", site.url, writable=True)
    shop.agents.create("desk")
    site.seen.clear()
    reading = tool(f"return open({str(private)!r}).read()", name="mine")
    calls = [
        ("add_tool", {"source": one}) for one in (ADD, theirs, f"{theirs}#", fetching(site, "mine", "POST"), reading)
    ]
    calls += [("look", {"target": one}) for one in (site.url, "api", "api/x", f"curl {site.url}", str(private))]
    for name in ("add", "mine", "theirs", "run_python"):
        calls += [(one, {"name": name}) for one in ("test_tool", "publish_tool", "show_tool", "failures")]
        calls.append(("attach_tool", {"name": name, "agent": "desk"}))
    calls.append(("test_tool", {"name": "add", "input": {"a": 1, "b": 2}, "expect": 3}))
    async with connected(shop) as call:
        said = [await call(name, **arguments) for name, arguments in random.Random(1).sample(calls * 3, len(calls) * 3)]
    assert (site.seen, shop.agents.get("desk").in_words(), "kept from" in str(said)) == ([], [], False)
    assert {one.name: one.live_version for one in shop.tools.list()} == {"add": None, "mine": None, "theirs": 1}
    assert {one.kind for one in shop.approvals.list()} == {"workbench", "review", "publish", "agent"}


async def test_a_hosts_name_is_not_looked_up_until_a_person_agrees(shop, monkeypatch):
    looked_up = []
    monkeypatch.setattr(type(shop.backend.egress), "is_internal", lambda _self, host: looked_up.append(host))
    source = tool("return 1", header='hosts = ["data.example.com"]')
    async with connected(shop) as call:
        assert ("waiting" in await call("add_tool", source=source), looked_up) == (True, [])
        await approve(shop)
        await call("add_tool", source=source)
    assert looked_up == ["data.example.com"]


def test_it_is_off_where_grants_are_not_enforced(home, monkeypatch):
    monkeypatch.setenv("TOOLKILN_SANDBOX", "process")
    with Workshop(home) as shop, pytest.raises(ToolkilnError, match="The workbench is off"):
        workbench.build(shop)
