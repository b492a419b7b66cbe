import asyncio
import json
import threading
from itertools import count

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from tests.support.agents import REFUND, TALLY
from tests.support.tools import ADD, published, tool

AWKWARD = ["config", "callbacks", "run_manager", "self", "runtime", "args", "kwargs", "tool_call_id", "model_config"]
_numbers = count()


@pytest.fixture(scope="module")
def shop(shared_shop):
    published(shared_shop)
    published(shared_shop, TALLY, {"amount": 1})
    published(shared_shop, REFUND, {"amount": 1})
    published(shared_shop, tool("return value", parameters="value", name="echo"), {"value": 1})
    awkward = tool(f"return [{', '.join(AWKWARD)}]", parameters=", ".join(f"{n}: str" for n in AWKWARD), name="awkward")
    published(shared_shop, awkward, dict.fromkeys(AWKWARD, ""))
    return shared_shop


@pytest.fixture
def agent(shop):
    name = shop.agents.create(f"agent{next(_numbers)}").name
    for attached in ("add", "tally", "refund", "echo", "awkward", "run_python"):
        shop.agents.attach(name, attached)
    return name


def tools_of(shop, agent, conversation=None):
    return {found.name: found for found in shop.agents.langchain_tools(agent, conversation)}


@pytest.fixture(params=["sync", "async"])
def through_node(request, shop, agent):
    """Hands calls to a ToolNode, as a model would, and gives its messages."""

    def send(*calls, thread=None, conversation=None):
        node = ToolNode(shop.agents.langchain_tools(agent, conversation))
        graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
        asked = [{"name": name, "args": args, "id": str(at)} for at, (name, args) in enumerate(calls)]
        given = {"messages": [AIMessage("", tool_calls=asked)]}, {"configurable": {"thread_id": thread}}
        state = graph.invoke(*given) if request.param == "sync" else asyncio.run(graph.ainvoke(*given))
        return state["messages"][1:]

    return send


async def test_tools_describe_themselves_and_give_values(shop, agent):
    tools = tools_of(shop, agent)
    assert isinstance(tools["add"], StructuredTool)
    described = convert_to_openai_tool(tools["add"])["function"]
    assert described["description"].startswith("Add two whole numbers.")
    assert described["parameters"]["properties"]["a"] == {"type": "integer", "description": "The first number."}
    assert tools["add"].invoke({"a": 1, "b": 2}) == await tools["add"].ainvoke({"a": "1", "b": 2}) == 3
    assert tools["run_python"].invoke({"code": "print(add(1, 2))"}) == {"result": None, "printed": "3\n"}
    assert {row.detail["sandbox"] for row in shop.audit.list(agent=agent, action="call")} == {shop.sandbox}
    with pytest.raises(ToolException, match="Bad arguments"):
        tools["add"].invoke({"a": 1})
    with pytest.raises(ToolException, match="nobody can be asked"):
        await tools["refund"].ainvoke({"amount": 1})


def test_a_tool_node_turns_results_and_failures_into_messages(shop, agent, through_node):
    good, bad, unapproved = through_node(("add", {"a": 1, "b": 2}), ("add", {"a": "x"}), ("refund", {"amount": 1}))
    assert (good.content, good.status, good.tool_call_id) == ("3", "success", "0")
    assert (bad.status, bad.tool_call_id, unapproved.status) == ("error", "1", "error")
    assert "Bad arguments" in bad.content
    shop.agents.pause(agent)
    assert "is paused" in through_node(("add", {"a": 1, "b": 2}))[0].content


def test_a_result_is_text_even_if_it_looks_like_message_blocks(through_node):
    values = [[], ["a", "b"], [{"type": "image_url", "image_url": {"url": "data:,"}}], None]
    messages = through_node(*(("echo", {"value": value}) for value in values))
    assert [json.loads(message.content) for message in messages] == values


def test_any_parameter_name_reaches_the_tool(through_node):
    [message] = through_node(("awkward", {name: name for name in AWKWARD}))
    assert json.loads(message.content) == AWKWARD


def test_state_follows_the_conversation_or_else_the_thread(through_node):
    def tally(amount, **where):
        return int(through_node(("tally", {"amount": amount}), **where)[0].content)

    assert [tally(5, thread=1), tally(3, thread=1), tally(3, thread=2)] == [5, 8, 3]
    assert [tally(5, thread=1, conversation="c"), tally(3, thread=2, conversation="c")] == [5, 8]
    assert "no conversation is named" in through_node(("tally", {"amount": 5}))[0].content


def test_a_new_version_serves_from_the_next_call(shop, agent):
    source = ADD.replace("add", "combine")
    shop.agents.attach(agent, published(shop, source).name)
    combine = tools_of(shop, agent)["combine"]
    shop.tools.add(source.replace("a + b", "a * b"))
    assert combine.invoke({"a": 2, "b": 3}) == 5
    published(shop, source.replace("a + b", "a * b"))
    assert combine.invoke({"a": 2, "b": 3}) == 6


async def test_cancelling_kills_the_run(shop, agent, site):
    started = threading.Event()
    site.routes["/"] = lambda request: (started.set(), (200, "ok"))[1]
    body = f"if wait:\n    urllib.request.urlopen('{site.url}')\n    time.sleep(25)"
    above, header = "import time\nimport urllib.request", f'hosts = ["{site.host}"]'
    published(shop, tool(body, parameters="wait: bool", above=above, header=header), {"wait": False})
    shop.agents.attach(agent, "probe")
    call = asyncio.create_task(tools_of(shop, agent)["probe"].ainvoke({"wait": True}))
    assert await asyncio.to_thread(started.wait, 60)
    call.cancel()
    await asyncio.wait([call])
    assert shop.audit.list(agent=agent, action="call")[0].detail["failure"] == "cancelled"
