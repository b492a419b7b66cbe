"""Other servers' tools are held to the same rules as toolkiln's own."""

import sys

import pytest

from tests.mcp import shopfront
from tests.support.agents import Talk, of
from tests.support.http import Served, body
from tests.support.servers import calls
from tests.support.tools import collect
from toolkiln import ToolkilnError, Workshop

pytestmark = pytest.mark.slow


@pytest.fixture
def talk(model_server, shop):
    shop.servers.add("web", command=[sys.executable, shopfront.__file__])
    return Talk(shop, model_server, [f"web/{name}" for name in ("visit", "wipe", "fetch")])


async def test_a_destructive_tool_asks_unless_an_admin_waives_that(talk, shop):
    with pytest.raises(ToolkilnError, match="approval"):
        shop.agents.call(talk.agent, "web/wipe", {"folder": "a"})
    assert shop.agents.call(talk.agent, "web/wipe", {"folder": 1}).failure == "arguments"
    [question] = of(await talk.say("go", calls(("web__wipe", {"folder": "a"}))), "pending")
    assert question.text == 'Call web/wipe(folder="a", recursive=true)?'
    talk.server.will_say("Done.")
    assert of(await collect(shop.chat.decide(question.id, True)), "call")[0].run.result == "wipe 1"
    shop.agents.attach(talk.agent, "web/wipe", waive_approval=True)
    assert shop.agents.call(talk.agent, "web/wipe", {"folder": "a"}).result == "wipe 2"
    assert shop.audit.list(action="attach")[0].detail == {"approval": "waived"}


def test_a_list_that_was_stored_without_hints_is_asked_for_them(talk, shop):
    stored = shop.backend.store.servers
    stored.replace_tools("web", [tool.model_copy(update={"is_destructive": None}) for tool in stored.tools("web")])
    with pytest.raises(ToolkilnError, match="approval"):
        shop.agents.call(talk.agent, "web/wipe", {"folder": "a"})
    assert shop.agents.call(talk.agent, "web/visit", {}).ok


def test_a_refresh_names_what_changed_and_takes_no_approval_away(talk, shop):
    stored, told = shop.backend.store.servers, []
    listed = stored.tools("web")
    stored.replace_tools(
        "web", [one.model_copy(update={"is_destructive": True}) for one in listed if one.name != "wipe"]
    )
    try:
        with Workshop(shop.backend.settings.home, progress=told.append) as own:
            assert {one.name: one for one in own.servers.tools("web", refresh=True)}["visit"].is_destructive
        assert "web has added wipe." in told
    finally:
        stored.replace_tools("web", listed)


def test_each_actor_has_a_session_of_their_own(talk, shop):
    def visit(client, **input):
        return body(client.post(f"/v1/agents/{talk.agent}/tools/web/visit/calls", json={"input": input}))["result"]

    with Served(shop) as served:
        visit(served.caller, page="my account")
        assert (visit(served.author), visit(served.caller)) == ("blank", "my account")
    shop.agents.call(talk.agent, "web/visit", {"page": "ann's"}, user="ann")
    assert [shop.agents.call(talk.agent, "web/visit", user=user).result for user in ("bob", "ann")] == [
        "blank",
        "ann's",
    ]


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("The whole document.", {"structured": {"pages": 3}, "content": "The whole document."}),
        ('{\n "pages": 3\n}', {"pages": 3}),
    ],
)
def test_text_is_kept_unless_it_copies_the_structured_content(talk, shop, text, result):
    assert shop.agents.call(talk.agent, "web/fetch", {"text": text}).result == result


def test_a_servers_hints_are_passed_on_and_none_is_made_up(shop, talk):
    hints = {one.name: one.hints for one in shop.agents.tools(talk.agent)}
    assert hints == {"web__wipe": {"destructive_hint": True}, "web__visit": {}, "web__fetch": {}}
