"""Chat through the real client, against a model server on loopback."""

import asyncio

import pytest

from tests.support.tools import ADD, collect, fenced, files_holding, published, tool
from toolkiln import ToolkilnError, Workshop

NEW = "/new add two numbers; 1 and 2 gives 3"


@pytest.fixture
def say(model_server, shop):
    async def say(text, *replies):
        model_server.will_say(*replies)
        events = await collect(shop.chat.send(text, conversation="c"))
        assert [event.type for event in events].count("done") == 1
        assert events[-1].type == "done"
        return events

    return say


async def test_events_are_numbered_streamed_and_kept(say, shop):
    events = await say(NEW, fenced(ADD))
    assert "".join(event.text for event in events if event.type == "delta") == fenced(ADD)
    stored = [event for event in events if event.type != "delta"]
    assert [event.seq for event in stored] == list(range(1, len(stored) + 1))
    assert {event.conversation for event in events} == {"c"}
    said, *kept = shop.chat.history("c")
    assert (said.text, kept) == (NEW, stored)


async def test_repair_is_shown_the_fault_and_refused_code_is_never_stored(say, model_server, home):
    unsafe = ADD.replace("a + b", "eval('telltale')")
    await say(NEW, fenced(unsafe), fenced(ADD.replace("a + b", "a - b")), fenced(ADD))
    second, third = (request["messages"][-1]["content"] for request in model_server.requests[1:])
    assert "eval runs text as code" in second
    assert "add(a=1, b=2) returned -1, but 3 was expected" in third
    assert files_holding(home, "telltale") == []


async def test_replies_with_no_code_use_up_the_attempts(say, shop, model_server):
    events = await say(NEW, *["I cannot help with that."] * 10)
    assert (events[-1].status, len(model_server.requests), shop.tools.list()) == ("failed", 6, [])


async def test_many_approvals_at_once_publish_once(say, shop):
    approval = (await say(NEW, fenced(ADD)))[-2].id
    answers = [collect(shop.chat.decide(approval, approve=True)) for _ in range(10)]
    await asyncio.gather(*answers, return_exceptions=True)
    assert len(shop.audit.list(action="publish")) == len(shop.audit.list(action="approval")) == 1
    with pytest.raises(ToolkilnError, match="closed already"):
        await collect(shop.chat.decide(approval, approve=True))


async def test_a_model_cannot_approve(say, shop):
    await say(NEW, fenced(ADD))
    events = await say("sounds fine I guess", {"actions": [{"do": "approve"}, {"do": "publish", "direct": True}]})
    assert (events[-2].kind, shop.tools.get("add").status) == ("publish", "draft")


async def test_a_delete_approval_lapses_when_the_tool_changes(say, shop):
    published(shop)
    await say("drop add", {"actions": [{"do": "delete", "tool": "add"}]})
    shop.tools.add(ADD + "# newer")
    assert "has changed" in (await say("yes"))[-1].error
    assert (shop.tools.get("add").version, shop.approvals.list()) == (2, [])


async def test_cancelling_a_stalled_model_ends_the_turn_and_retry_goes_on(say, shop, model_server):
    model_server.will_stall()
    async for event in shop.chat.send(NEW, conversation="c"):
        if event.type == "delta":
            with pytest.raises(ToolkilnError, match="busy"):
                await say("/list")
            assert shop.chat.cancel("c")
    assert event.status == "cancelled"
    assert (await say("/retry", fenced(ADD)))[-2].kind == "publish"


async def test_cancelling_kills_a_running_tool(model_server, shop, site):
    started = asyncio.Event()
    loop = asyncio.get_running_loop()
    site.routes["/"] = lambda request: (loop.call_soon_threadsafe(started.set), (200, ""))[1]
    body = f"urllib.request.urlopen({site.url!r})\nwhile True: pass"
    shop.tools.add(tool(body, above="import urllib.request", header=f'hosts = ["{site.host}"]\ntimeout = 200'))
    turn = asyncio.create_task(collect(shop.chat.send("/test probe", conversation="c")))
    await started.wait()
    shop.chat.cancel("c")
    assert (await turn)[-1].status == "cancelled"
    assert shop.audit.list()[0].detail["failure"] == "cancelled"


async def test_an_edit_asks_only_about_grants_that_are_new(say, shop, site):
    shop.credentials.set("OLD_TOKEN", "old-value")
    shop.tools.add(tool("return 1", header='credentials = ["OLD_TOKEN"]\ntimeout = 5'))
    wider = tool("return os.environ['NEW_TOKEN'] and 2", above="import os")
    question = (await say("/edit probe use the new token", fenced(wider)))[-2]
    assert (question.kind, "NEW_TOKEN" in question.text, "OLD_TOKEN" in question.text) == ("grant", True, False)
    assert shop.audit.list(action="test") == []
    assert (await say("yes"))[-2].kind == "credential"
    assert (await say("pasted-into-chat"))[-2].kind == "publish"
    edited = shop.tools.get("probe")
    assert (set(edited.grants.credentials), edited.timeout) == ({"OLD_TOKEN", "NEW_TOKEN"}, 5)
    assert files_holding(shop.backend.settings.home, "pasted-into-chat") == []


async def test_a_repair_that_wants_more_asks_again(say, shop, site):
    fetches = ADD.replace(
        "return a + b", f"import urllib.request\n    return urllib.request.urlopen('{site.url}/').status"
    )
    assert (await say(NEW, fenced(ADD.replace("+ b", "- b")), fenced(fetches)))[-2].kind == "grant"
    assert (await say("no"))[-1].status == "ok"
    assert (site.seen, shop.tools.list()) == ([], [])


async def test_turning_off_approval_is_asked_about(say, shop):
    shop.tools.add(tool("return 1", header="approval = true"))
    question = (await say("/edit probe stop asking", fenced(tool("return 1", header="approval = false"))))[-2]
    assert "without asking a person" in question.text


async def test_what_is_no_secret_goes_on_as_written(say, model_server):
    message = '/new rate a password. rate(password="abcdef12") gives 8'
    assert (await say(message))[-2].kind == "secret"
    assert model_server.requests == []
    events = await say("it is no secret", fenced(tool("return len(password)", parameters="password: str", name="rate")))
    assert events[-2].kind == "publish"
    assert "secret" not in [getattr(event, "kind", "") for event in await say('/test password="abcdef12"')]


async def test_a_stored_value_is_masked_before_the_model_or_the_store_sees_it(say, shop, model_server, home):
    shop.credentials.set("TOKEN", "plain-looking-words")
    await say("is plain-looking-words fine?", {"actions": [{"do": "answer"}]}, "Yes.")
    assert "is [TOKEN] fine?" in model_server.requests[-1]["messages"][-1]["content"]
    assert "plain-looking" not in repr(model_server.requests)
    assert files_holding(home, "plain-looking") == []


def test_an_old_kernel_gets_wasm_unless_the_kernel_sandbox_is_insisted_on(home, monkeypatch):
    monkeypatch.setattr("toolkiln_sandbox.guest.walls.landlock.abi", lambda: 0)
    with Workshop(home) as shop:
        assert shop.sandbox == "wasm"
    monkeypatch.setenv("TOOLKILN_SANDBOX", "kernel")
    with Workshop(home) as shop, pytest.raises(ToolkilnError, match=r"Nothing was run.*no Landlock.*=wasm"):
        shop.tools.add(ADD)


async def test_inherited_tracing_uploads_nothing(say, site, monkeypatch):
    from langchain_core.tracers.langchain import wait_for_all_tracers
    from langsmith.utils import get_env_var, tracing_is_enabled

    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", site.url)
    get_env_var.cache_clear()
    try:
        assert tracing_is_enabled()
        await say("/list")
        wait_for_all_tracers()
    finally:
        get_env_var.cache_clear()
    assert site.seen == []


@pytest.mark.parametrize(
    ("text", "message"),
    [("/pubish", "Did you mean /publish?"), ("/new", "/new WHAT"), ("/show", "Which tool?"), ("/edit no_such x", "no tool named")],
)  # fmt: skip
async def test_a_wrong_command_says_how_to_write_it(say, model_server, text, message):
    assert message in (await say(text))[-1].error
    assert model_server.requests == []


async def test_a_question_that_is_passed_over_says_so_and_retry_asks_it_again(say, shop):
    await say(NEW, fenced(ADD))
    assert "/retry asks it again" in (await say("/list"))[0].text
    assert shop.approvals.list() == []
    await say("/help")
    assert (await say("/retry"))[-2].kind == "publish"
    await say("Yes, publish it.")
    assert shop.tools.get("add").status == "published"
    assert "nothing to retry" in (await say("/retry"))[-1].error


async def test_cancelling_the_secret_question_releases_nothing(say, model_server, home):
    await say('/new rate a password. rate(password="abcdef12") gives 8')
    assert "was dropped" in (await say("cancel"))[0].text
    assert (model_server.requests, files_holding(home, "abcdef12")) == ([], [])


async def test_only_a_value_answers_the_credential_question(say, shop, model_server, home):
    await say("/new read the token", fenced(tool("return len(os.environ['MY_TOKEN'])", above="import os")))
    await say("allow")
    for text in ("help", "here you go plain-looking-words"):
        assert (await say(text))[-2].kind == "credential"
    assert (shop.credentials.list(), len(model_server.requests), files_holding(home, "plain-looking")) == ([], 1, [])
    assert (await say("plain-looking-words"))[-2].kind == "publish"
    answers = [row.outcome for row in shop.audit.list(action="approval") if row.detail["kind"] == "credential"]
    assert answers == ["approved", "cancelled", "cancelled"]


async def test_asking_to_be_asked_turns_approval_on(say, shop):
    await say(f"{NEW}. Ask me before each call", fenced(ADD))
    await say("/new give one. Don't ask me before each call", fenced(tool("return 1")))
    assert [tool.approval for tool in shop.tools.list()] == [True, False]


async def test_an_edit_may_rename_a_parameter(say):
    await say(NEW, fenced(ADD))
    renamed = ADD.replace("b:", "other:").replace("a + b", "a + other")
    assert (await say("/edit add b is unclear, rename it to other", fenced(renamed)))[-2].kind == "carry"
