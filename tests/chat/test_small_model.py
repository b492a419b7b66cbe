"""How the embedded model is steered, with a server on loopback in its engine's place."""

import pytest

from tests.support.servers import Site, chunk, streamed
from tests.support.tools import ADD, collect, published, tool
from toolkiln.model import Key
from toolkiln.model.client import Client
from toolkiln.model.embedded import EmbeddedModel

NEW = "/new a tool called add. add(a=1, b=2) gives 3"
OPENING = "def add(a:"
WRONG = ADD.replace("a + b", "a - b")


def after(opening, source):
    """What the engine streams once its reply has been started with `opening`."""
    return f"{source.partition(opening)[2]}```"


def thinks(*thoughts):
    pieces = [chunk(reasoning_content=thought) for thought in thoughts]
    return streamed("".join([*pieces, chunk(finish="length"), "data: [DONE]\n\n"]))


@pytest.fixture
def say(model_server, shop, monkeypatch):
    model = EmbeddedModel(shop.services.backend.settings)
    model._client = Client(f"{model_server.url}/v1", Key("key"), 60)
    monkeypatch.setattr(model, "make_ready", lambda *_, **__: None)
    monkeypatch.setattr(shop, "model", model)

    async def say(text, *replies):
        model_server.will_say(*replies)
        return await collect(shop.chat.send(text, conversation="c"))

    return say


async def test_it_answers_at_once_and_thinks_only_after_a_failure(say, shop, model_server):
    code_in_thought = "\n```python\ndef add(a, b): pass\n```\n"
    thoughts = thinks(" sum them.", code_in_thought, "But wh")
    events = await say(NEW, after(OPENING, WRONG), thoughts, after(OPENING, ADD))
    assert (events[-2].kind, shop.tools.get("add").source.strip()) == ("publish", ADD.strip())
    first, thinking, second = model_server.requests
    assert [one["chat_template_kwargs"]["enable_thinking"] for one in (first, thinking, second)] == [False, True, True]
    assert second["messages"][-1] == {
        "role": "assistant",
        "reasoning_content": f"\nOkay, sum them.{code_in_thought}",
        "content": f"\n```python\n{OPENING}",
    }
    assert "# Okay, sum them.\n# ```python\n" in "".join(event.text for event in events if event.type == "delta")


async def test_fresh_attempts_take_turns_with_repairs(say, model_server):
    await say(NEW, after(OPENING, WRONG), *["One that cannot think just answers.", after(OPENING, WRONG)] * 5)
    is_told = ["returned -1" in request["messages"][-2]["content"] for request in model_server.requests[::2]]
    assert is_told == [False, False, True, False, True, False]


async def test_a_name_that_python_reserves_does_not_start_the_code(say, model_server):
    await say('/new a tool called route. Test it with {"from": "A"}')
    assert model_server.requests[0]["messages"][-1]["content"] == "\n```python\n"


async def test_it_gets_a_short_digest_and_code_tries_the_key_for_it(say, shop, site, model_server):
    shop.credentials.set("STOCK_KEY", "k-0123456789abcdef")
    rows = [{"sku": f"A{number}", **dict.fromkeys(map(str, range(300)), "filler")} for number in range(3)]
    site.routes["/stock"] = lambda seen: (
        (200, rows) if seen.headers["X-Stock-Key"] == "k-0123456789abcdef" else (401, "")
    )
    await say(f"/new count the items at {site.url}/stock, with STOCK_KEY in the X-Stock-Key header")
    [look] = [event for event in await say("yes") if getattr(event, "seen", None)]
    assert (look.state, "sku" in look.seen, len(look.seen) <= 1600) == ("passed", True, True)
    assert look.seen in model_server.requests[0]["messages"][1]["content"]
    assert "LOOK" not in str(model_server.requests)


async def test_a_draft_that_reads_one_page_of_several_is_written_again_or_said_to(say, site, model_server):
    site.routes["/runs"] = lambda seen: (200, {"runs": [1, 2], "next": "/runs?page=2"})
    body = f"return len(json.load(urllib.request.urlopen('{site.url}/runs'))['runs'])"
    once = tool(body, above="import json, urllib.request", name="runs") + "```"
    await say(f"/new count {site.url}/runs. runs() gives 2")
    events = await say("yes", "It thinks first after a look.", once, "Thinking.", once)
    assert "It reads only the first page" in model_server.requests[-1]["messages"][-2]["content"]
    assert "Assumed: One page holds all that is needed" in events[-2].text


async def test_a_stray_edit_and_a_garbled_test_leave_a_new_tools_request_whole(say, shop):
    actions = [
        {"do": "new", "tool": "add"},
        {"do": "edit", "tool": "add"},
        {"do": "test", "tool": "add", "examples": ["?? gives"]},
    ]
    events = await say("Write add; add(a=1, b=2) gives 3", {"actions": actions}, after(OPENING, ADD))
    assert (events[-2].kind, [one.input for one in shop.tools.examples("add")]) == ("publish", [{"a": 1, "b": 2}])


async def test_code_tries_no_key_where_it_could_be_another_hosts(say, shop, site):
    shop.credentials.set("STOCK_KEY", "k-0123456789abcdef")
    with Site() as blog:
        blog.routes["/"] = lambda seen: (403, "")
        await say(f"/new count the items at {site.url}/ with STOCK_KEY. Paging is explained at {blog.url}/")
        await say("yes")
        assert [seen.headers["Authorization"] for seen in blog.seen] == [None]


async def test_its_reading_of_a_failure_ends_with_its_first_paragraph(say, shop):
    published(shop)
    shop.tools.call("add", {"a": "one", "b": 2})
    events = await say("/why add", "It was given text.\n\nHere is a long rewrite")
    assert "The model's reading: It was given text." in [event.text for event in events if event.type == "message"]


async def test_it_reads_by_example_and_only_the_last_message_changes(say, shop, model_server):
    published(shop)
    await say("what is there?", {"actions": [{"do": "list"}]})
    await say("and now?", {"actions": [{"do": "list"}]})
    first, second = (request["messages"] for request in model_server.requests)
    assert (first[:-1] == second[:-1], first[-1]["content"]) == (True, "Tools:\nadd(a, b)\nMessage: what is there?")
    assert "user: what is there?" in second[-1]["content"]


@pytest.mark.parametrize(
    ("wish", "read", "tools", "error"),
    [
        ("Give it to the sales agent", {"agent": "sales"}, ("add",), None),
        ("Give it to the sales agent", {}, (), "Not done: give it to the sales agent. If you meant that, use /attach."),
        ("It is for sales figures", {}, (), None),
    ],
)
async def test_the_agent_for_a_new_tool_gets_it_or_is_named_as_left_out(say, shop, wish, read, tools, error):
    shop.agents.create("sales")
    reading = {"actions": [{"do": "new", "tool": "add", **read}]}
    await say(f"An adder; add(a=1, b=2) gives 3. {wish}", reading, after(OPENING, ADD), "```")
    events = await say("yes")
    assert (shop.tools.get("add").live_version, shop.agents.get("sales").tools, events[-1].error) == (1, tools, error)
