"""The official client against our server."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, nullcontext
from itertools import count, cycle

import pytest
from click.testing import CliRunner
from mcp import Client, MCPError, types
from mcp.shared.memory import create_client_server_memory_streams
from starlette.applications import Starlette
from starlette.routing import Route

from tests.support.agents import REFUND, TALLY
from tests.support.asgi import served
from tests.support.tools import ADD, published, tool
from toolkiln import Workshop
from toolkiln.cli import main
from toolkiln.domain.actors import Actor
from toolkiln.mcp_server import McpApp, changes, progress, results
from toolkiln.mcp_server.stdio import serve_connection

ECHO = tool("print('noise')\nreturn chr(0xD800) if value == 'odd' else value", parameters="value", name="echo")
both_protocols = pytest.mark.parametrize("mode", ["auto", "legacy"])
_numbers = count()


@pytest.fixture(scope="module")
def shop(shared_shop):
    published(shared_shop)
    published(shared_shop, TALLY, {"amount": 1})
    published(shared_shop, REFUND, {"amount": 1})
    published(shared_shop, ECHO, {"value": 1})
    return shared_shop


@pytest.fixture
def agent(shop, monkeypatch):
    monkeypatch.setattr(changes, "POLL_SECONDS", 0.02)
    name = shop.agents.create(f"agent{next(_numbers)}", "Settle bills.").name
    for attached in ("add", "tally", "refund", "echo", "run_python"):
        shop.agents.attach(name, attached)
    return name


@pytest.fixture(scope="module")
def url(shop):
    """Two replicas, which take requests in turn."""
    replicas = McpApp(), McpApp()
    turns = cycle(replicas)

    class Endpoint:
        async def __call__(self, scope, receive, send):
            actor = Actor(name=scope["path_params"]["actor"], role="caller")
            await next(turns).handle(shop.desk_of(actor), scope["path_params"]["agent"], scope, receive, send)

    @asynccontextmanager
    async def lifespan(_app):
        async with replicas[0].lifespan(), replicas[1].lifespan():
            yield

    with served(Starlette(routes=[Route("/{actor}/{agent}", Endpoint())], lifespan=lifespan)) as url:
        yield url


@asynccontextmanager
async def connected(shop, agent, mode, **options):
    """What `toolkiln mcp` serves, with streams in memory in place of its pipes."""
    async with create_client_server_memory_streams() as (ours, theirs), asyncio.TaskGroup() as tasks:
        tasks.create_task(serve_connection(shop, agent, nullcontext(theirs)))
        async with Client(nullcontext(ours), mode=mode, read_timeout_seconds=60, **options) as client:
            yield client
        await ours[1].aclose()


def person(*answers):
    async def answer(_context, params):
        answer.asked.append(params.message)
        return answers[len(answer.asked) - 1]

    answer.asked = []
    return answer


YES = types.ElicitResult(action="accept", content={"approve": True})


async def text_of(client, name, **arguments):
    return (await client.call_tool(name, arguments)).content[0].text


@both_protocols
async def test_tools_come_with_schemas_and_give_structured_results(shop, agent, mode):
    async with connected(shop, agent, mode) as client:
        assert client.protocol_version.startswith("2026" if mode == "auto" else "2025")
        assert client.instructions == "Settle bills."
        listed = {found.name: found for found in (await client.list_tools()).tools}
        assert listed.keys() == {"add", "tally", "refund", "echo", "run_python"}
        assert (listed["add"].title, listed["add"].input_schema) == ("Add", shop.tools.get("add").input_schema)
        for value, structured in [({"k": None}, {"k": None}), (None, {"result": None}), ([1], {"result": [1]})]:
            result = await client.call_tool("echo", {"value": value})
            assert result.structured_content == structured
            assert [block.text for block in result.content] == [json.dumps(value), "Printed:\nnoise\n"]


async def test_only_a_tool_that_cannot_write_is_marked_as_reading(shop, agent, site):
    shop.connections.add("reads", site.url)
    shop.connections.add("writes", site.url, writable=True)
    headers = {"reader": 'connections = ["reads"]', "writer": 'connections = ["writes"]'}
    for name, header in (headers | {"direct": f'hosts = ["{site.url.removeprefix("http://")}"]'}).items():
        published(shop, tool("return 1", header=header, name=name), {})
        shop.agents.attach(agent, name)
    async with connected(shop, agent, "auto") as client:
        tools = (await client.list_tools()).tools
    assert {one.name for one in tools if one.annotations.read_only_hint} == {"add", "echo", "reader"}


async def test_a_schema_keeps_its_references_only_if_it_is_recursive(shop, agent):
    for name, field in (("flat", "int"), ("nested", "'Part | None'")):
        above = f"from pydantic import BaseModel\nclass Part(BaseModel):\n    'A part.'\n    of: {field} = None"
        published(shop, tool("return 1", parameters="part: Part", above=above, name=name), {"part": {}})
        shop.agents.attach(agent, name)
    async with connected(shop, agent, "auto") as client:
        schemas = {one.name: one.input_schema for one in (await client.list_tools()).tools}
    assert "$" not in json.dumps(schemas["flat"])
    assert schemas["flat"]["properties"]["part"]["properties"]["of"]["type"] == "integer"
    assert schemas["nested"] == shop.tools.get("nested").input_schema


@both_protocols
async def test_a_slow_call_gives_signs_of_life(shop, url, agent, mode, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS", 0.01)
    heard = asyncio.Event()

    async def hear(*_):
        heard.set()

    for way in (connected(shop, agent, mode), Client(f"{url}/ann/{agent}", mode=mode)):
        async with way as client:
            heard.clear()
            code = {"code": "import threading\nthreading.Event().wait()"}
            call = asyncio.create_task(client.call_tool("run_python", code, progress_callback=hear))
            await asyncio.wait_for(heard.wait(), 8)
            assert call.cancel()


@both_protocols
async def test_failures_are_tool_errors_and_an_unknown_name_is_a_protocol_error(shop, agent, mode):
    async with connected(shop, agent, mode) as client:
        failed = await client.call_tool("add", {"a": 1, "bb": 2})
        assert failed.is_error
        assert "bb" in failed.content[0].text
        with pytest.raises(MCPError, match=r"no tool named 'calculate'. It has: add"):
            await client.call_tool("calculate", {})
        shop.agents.pause(agent)
        assert "is paused" in await text_of(client, "add", a=1, b=2)
        shop.agents.resume(agent)
        assert await text_of(client, "add", a=1, b=2) == "3"


async def test_state_lasts_for_one_connection(shop, agent):
    for mode in ("auto", "legacy"):
        async with connected(shop, agent, mode) as client:
            assert [await text_of(client, "tally", amount=amount) for amount in (5, 3)] == ["5", "8"]


@both_protocols
async def test_the_client_hears_of_changes_from_another_workshop(shop, agent, mode):
    told = asyncio.Queue()
    name = f"changing_{mode}"
    published(shop, ADD.replace("add", name))
    async with connected(shop, agent, mode, message_handler=told.put) as client:
        listening = client.listen(tools_list_changed=True) if mode == "auto" else nullcontext()
        async with listening as subscription, asyncio.timeout(60):

            async def tools_after_notice():
                notice = await (anext(subscription) if subscription else told.get())
                assert "ListChanged" in type(notice).__name__
                return {found.name: found.description for found in (await client.list_tools()).tools}

            with Workshop(shop.backend.settings.home) as other:
                other.agents.attach(agent, name)
                assert name in await tools_after_notice()
                published(shop, ADD.replace("add", name).replace("Add two", "Sum two"))
                assert (await tools_after_notice())[name].startswith("Sum two")
                other.agents.detach(agent, name)
                assert name not in await tools_after_notice()


@both_protocols
async def test_cancelling_kills_the_run(shop, agent, mode, site):
    started, name = threading.Event(), f"stuck_{mode}"
    site.routes["/"] = lambda request: (started.set(), (200, "ok"))[1]
    body = f"if wait:\n    urllib.request.urlopen('{site.url}')\n    time.sleep(25)"
    above, header = "import time\nimport urllib.request", f'hosts = ["{site.host}"]'
    published(shop, tool(body, parameters="wait: bool", above=above, header=header, name=name), {"wait": False})
    shop.agents.attach(agent, name)
    async with connected(shop, agent, mode) as client:
        call = asyncio.create_task(client.call_tool(name, {"wait": True}))
        assert await asyncio.to_thread(started.wait, 60)
        call.cancel()
        await asyncio.wait([call])
        async with asyncio.timeout(20):
            while not (rows := shop.audit.list(tool=name, action="call", outcome="failed")):
                assert await text_of(client, "add", a=1, b=2) == "3"
    assert rows[0].detail["failure"] == "cancelled"


@both_protocols
async def test_a_person_is_asked_before_each_call_that_needs_approval(shop, agent, mode):
    noes = types.ElicitResult(action="decline"), types.ElicitResult(action="accept", content={"approve": False})
    asker = person(YES, *noes, YES, YES)
    async with connected(shop, agent, mode, elicitation_callback=asker) as client:
        assert await text_of(client, "refund", amount=5) == "refunded 5"
        for _ in noes:
            assert "declined" in await text_of(client, "refund", amount=5)
        code = "[tally(1), refund(6), refund(7), tally(1)]"
        assert json.loads(await text_of(client, "run_python", code=code)) == [1, "refunded 6", "refunded 7", 2]
    assert asker.asked == [f"Call refund(amount={amount})?" for amount in (5, 5, 5, 6, 7)]
    async with connected(shop, agent, mode) as client:
        assert "nobody can be asked" in await text_of(client, "refund", amount=5)
    assert len(shop.audit.list(agent=agent, tool="refund", action="call", outcome="ok")) == 3
    assert len(shop.audit.list(agent=agent, action="approval", outcome="declined")) == 2


async def test_an_approval_serves_only_the_call_that_was_asked_about_and_only_once(shop, url, agent):
    async def send(actor, amount, **answer):
        async with Client(f"{url}/{actor}/{agent}", elicitation_callback=person()) as client:
            return await client.session.call_tool("refund", {"amount": amount}, allow_input_required=True, **answer)

    state, yes = (await send("ann", 5)).request_state, {"approval": YES}
    for actor, amount, sent in [("ann", 500, state), ("bob", 5, state), ("ann", 5, "é" + state)]:
        refused = await send(actor, amount, request_state=sent, input_responses=yes)
        assert "for another call" in refused.content[0].text
    answers = await asyncio.gather(*(send("ann", 5, request_state=state, input_responses=yes) for _ in range(3)))
    *repeats, first = sorted(answer.content[0].text for answer in answers)
    assert first == "refunded 5"
    assert all("answered already" in text for text in repeats)

    state, no = (await send("ann", 5)).request_state, {"approval": types.ElicitResult(action="decline")}
    for answer, words in [(no, "declined"), (yes, "answered already")]:
        assert words in (await send("ann", 5, request_state=state, input_responses=answer)).content[0].text
    assert len(shop.audit.list(agent=agent, tool="refund", action="call", outcome="ok")) == 1


@both_protocols
async def test_any_replica_serves_any_request_over_http(shop, url, agent, mode):
    query = "?conversation=c1" if mode == "auto" else ""
    for actor in ("ann", "bob"):
        async with Client(f"{url}/{actor}/{agent}{query}", mode=mode) as client:
            assert len((await client.list_tools()).tools) == 5
            assert [await text_of(client, "tally", amount=amount) for amount in (5, 3)] == ["5", "8"]
            assert (await client.call_tool("echo", {"value": None})).structured_content == {"result": None}
            assert "nobody can be asked" in await text_of(client, "refund", amount=5)
    assert {row.actor for row in shop.audit.list(agent=agent, action="call")} == {"ann", "bob"}
    async with Client(f"{url}/ann/absent", mode=mode) as client:
        with pytest.raises(MCPError, match="no agent named 'absent'"):
            await client.list_tools()


async def test_a_subscription_over_http_hears_of_a_change(shop, url, agent):
    async with Client(f"{url}/ann/{agent}") as client, client.listen(tools_list_changed=True) as subscription:
        shop.agents.detach(agent, "add")
        await asyncio.wait_for(anext(subscription), 60)
        assert len((await client.list_tools()).tools) == 4


@pytest.mark.slow
def test_the_command_writes_only_protocol_to_stdout_and_ends_with_stdin(shop, agent):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with subprocess.Popen(
        [sys.executable, "-m", "toolkiln", "mcp", "--agent", agent],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TOOLKILN_HOME": str(shop.backend.settings.home)},
        text=True,
    ) as process:

        def send(method, params, **id):
            print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}), file=process.stdin)
            process.stdin.flush()
            return id and json.loads(process.stdout.readline())["result"]

        assert send("initialize", hello, id=1)["capabilities"]["tools"] == {"listChanged": True}
        send("notifications/initialized", {})
        print("not JSON", file=process.stdin)
        assert send("tools/call", {"name": "echo", "arguments": {"value": "odd"}}, id=2)["content"]
        result = send("tools/call", {"name": "echo", "arguments": {"value": "é\n"}}, id=3)
        assert result["structuredContent"] == {"result": "é\n"}
        assert process.communicate(timeout=60)[0] == ""
    assert process.returncode == 0


def test_the_command_names_a_missing_agent_on_stderr(shop):
    result = CliRunner(env={"TOOLKILN_HOME": str(shop.backend.settings.home)}).invoke(main, ["mcp", "--agent", "x"])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "no agent named 'x'" in result.stderr


CHART = tool(
    "figure, axes = plt.subplots()\naxes.bar(['a', 'b'], [1, 2])\nPath('t.csv').write_text('a,b')\n"
    "return {'chart': figure, 'dot': Image.new('CMYK', (1, 1)), 'table': Path('t.csv')}",
    above="from pathlib import Path\nimport matplotlib.pyplot as plt\nfrom PIL import Image",
    name="chart",
)


@pytest.mark.slow
async def test_a_chart_arrives_as_an_image_and_another_file_as_a_resource(shop, agent):
    shop.agents.attach(agent, published(shop, CHART, {}).name)
    async with connected(shop, agent, "auto") as client:
        said, chart, dot, table = (await client.call_tool("chart", {})).content
    assert json.loads(said.text) == {"chart": "figure.png", "dot": "image.png", "table": "t.csv"}
    assert [(one.type, one.mime_type, one.data[:8]) for one in (chart, dot)] == [("image", "image/png", "iVBORw0K")] * 2
    assert (table.resource.mime_type, table.resource.text) == ("text/csv", "a,b")


async def test_a_long_result_is_cut_and_only_its_caller_can_read_the_whole(agent, url):
    long = "é" * results.LONGEST_TEXT + "end"
    async with Client(f"{url}/ann/{agent}") as ann, Client(f"{url}/bob/{agent}") as bob:
        reply = await ann.call_tool("echo", {"value": long})
        said, link = reply.content[:2]
        assert ("end" in said.text, "[Cut: " in said.text, reply.structured_content) == (False, True, None)
        assert (await ann.read_resource(link.uri)).contents[0].text == long
        with pytest.raises(MCPError, match="no such resource"):
            await bob.read_resource(link.uri)
