"""State and tools are not lost in silence."""

import os
import pty
import subprocess
import sys

import httpx2
import pytest
from langchain_core.tools import ToolException
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.agents import TALLY
from tests.support.http import Served, body
from tests.support.servers import obliging
from tests.support.tools import published, tool


@pytest.fixture
def counting(model_server, shop):
    model_server.otherwise = obliging
    shop.agents.create("till")
    shop.agents.attach("till", published(shop, TALLY, {"amount": 1}).name)
    return shop


async def test_state_over_mcp_needs_a_conversation(counting):
    async def tally(query):
        headers = {"Authorization": f"Bearer {served.caller.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(f"{served.url}/mcp/till{query}", http_client=http)) as client,
        ):
            return (await client.call_tool("tally", {"amount": 2})).content[0].text

    with Served(counting) as served:
        assert "?conversation=" in await tally("")
        assert [await tally(f"?conversation={id}") for id in "aab"] == ["2", "4", "2"]


def test_state_on_the_openai_route_needs_a_conversation(counting):
    def say(client, **headers):
        request = {"model": "till", "messages": [{"role": "user", "content": "add"}]}
        return body(client.post("/v1/chat/completions", json=request, headers=headers))["choices"][0]["message"][
            "content"
        ]

    with Served(counting) as served:
        assert "Toolkiln-Conversation" in say(served.caller)
        answers = [
            say(client, **{"Toolkiln-Conversation": "a"}) for client in (served.caller, served.caller, served.author)
        ]
    assert answers == [f"The answer is {total}." for total in (2, 4, 2)]


def test_state_in_langchain_needs_a_thread(counting):
    [tally] = counting.agents.langchain_tools("till")
    with pytest.raises(ToolException, match="thread_id"):
        tally.invoke({"amount": 2})
    assert [tally.invoke({"amount": 2}, {"configurable": {"thread_id": "a"}}) for _ in range(2)] == [2, 4]


def test_state_never_holds_a_mask_in_place_of_its_value(shop):
    shop.credentials.set("KEY", "made-up-key-4711")
    source = tool(
        "context.set_state('key', os.environ['KEY'])",
        parameters="context: ToolContext",
        above="import os\nfrom toolkiln import ToolContext",
        header='credentials = ["KEY"]',
    )
    assert "State cannot hold a secret" in shop.tools.test(shop.tools.add(source).name, {}).error


def on_a_terminal(typed, *arguments):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    try:
        command = [sys.executable, "-m", "toolkiln", *arguments]
        return subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60, check=False)
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.slow
def test_deleting_a_tool_that_an_agent_uses_asks_first(counting):
    declined = on_a_terminal("\n", "tools", "delete", "tally")
    assert (declined.returncode, [tool.name for tool in counting.tools.list()]) == (1, ["tally"])
    assert "till" in declined.stderr
    assert on_a_terminal("y\n", "tools", "delete", "tally").returncode == 0
    assert counting.tools.list() == []
