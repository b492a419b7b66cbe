"""A home that a release filled opens whole, and what is in it still works."""

import pytest

from tests.promises.surroundings import HARMLESS, served
from tests.promises.views import everything, losses, plain
from tests.support.servers import calls
from tests.support.tools import collect


def test_all_that_the_release_showed_is_still_there(old, stored):
    assert list(losses(stored.facts["shown"], everything(old))) == []


@pytest.mark.parametrize(
    ("damage", "noticed"),
    [
        ("DELETE FROM recent_calls WHERE tool = 'vat' AND NOT ok;", "/tools/vat/failures had 1 items, and has 0"),
        ("UPDATE tools SET live_version = 3 WHERE name = 'greet';", "/tools/greet/tool/live_version was 2, and is 3"),
    ],
    ids=["lost", "changed"],
)
def test_control_a_damaged_row_is_noticed(damaged, stored, damage, noticed):
    assert noticed in losses(stored.facts["shown"], everything(damaged(damage)))


def test_each_published_tool_gives_what_it_gave(old, stored):
    made = stored.facts["calls"]
    assert {call["tool"] for call in made} == {tool.name for tool in old.tools.list() if tool.live_version}
    runs = [plain(old.tools.call(call["tool"], call["input"])) for call in made]
    assert list(losses([call["gives"] for call in made], runs)) == []


def test_examples_pass_from_their_recordings(old, services):
    for name in ("vat", "price", "customer", "pay", "wire"):
        assert {run.passed for run in old.tools.test_examples(name)} == {True}, name
    assert old.tools.test("wire", {"amount": 1}, offline=True).not_sent
    assert services.seen == []


def test_a_held_write_is_sent_once(old, stored, services):
    runs = [old.tools.test("pay", {"ref": "held"}, send=stored.facts["held"]) for _ in range(2)]
    assert [run.ok for run in runs] == [True, False]
    assert services.payments == [{"ref": "held"}]


def test_a_diff_still_has_the_recent_calls(old):
    recent = [one for one in old.tools.diff("greet", 1, 2).comparisons if one.example is None]
    assert [(one.old.result, one.new.result) for one in recent] == [("Hello, Zoë ☃!", "Grüß dich, Zoë ☃!")]


def test_numbers_go_on_from_where_they_were(old, stored):
    known = [example["id"] for tool in stored.facts["shown"]["tools"].values() for example in tool["examples"]]
    assert old.tools.add(old.tools.get("greet").source.replace("dich", "euch")).version == 4
    old.tools.test("double", {"number": 1}, 2)
    assert old.tools.examples("double")[-1].id > max(known)


def test_the_config_file_still_counts(old):
    old.agents.create("new")
    assert old.audit.list(limit=1)[0].organisation == "made-up"


def test_tokens_keep_their_roles_and_their_state(old, stored, home):
    tokens = stored.facts["tokens"]
    with served(home) as request:
        assert {
            holder: [request(token, path).status_code for path in ("/tools", "/audit", "/tokens")]
            for holder, token in tokens.items()
        } == {"revoked": [401] * 3, "caller": [200, 403, 403], "author": [200, 200, 403], "admin": [200] * 3}
        call = {"input": {"amount": 1}, "conversation": "counting"}
        assert request(tokens["caller"], "/agents/billing/tools/tally/calls", call).json()["result"] == 31
        assert [one["conversation"] for one in request(tokens["caller"], "/approvals").json()] == ["call-by-a-caller"]
        assert request(tokens["author"], "/tools/unreviewed/tests", {"input": {}}).status_code == 403


def test_built_ins_and_remote_tools_still_answer(old):
    assert old.agents.call("billing", "calculate", {"expression": "6 * 7"}).result == 42
    assert old.agents.call("billing", "wiki/page", {"title": "Tea"}).result == {"page": {"title": "Tea"}}


async def test_an_agent_remembers_its_conversation_and_its_state(old, services):
    services.will_say(calls(("tally", {"amount": 2})))
    events = await collect(old.agents.chat("billing", "And 2 more", conversation="memory"))
    assert [event.run.result for event in events if event.type == "call"] == [7]
    instructions, *earlier, _ = services.requests[0]["messages"]
    assert "Answer in one sentence." in instructions["content"]
    assert [message["content"] or "" for message in earlier] == ["Count 5 herons", "", "5", "That makes five."]


@pytest.mark.parametrize(("text", "status"), [(HARMLESS, "ok"), (f"{HARMLESS}2", "waiting")], ids=["known", "control"])
async def test_a_value_that_is_no_secret_is_not_asked_about_again(old, text, status):
    assert (await collect(old.chat.send(f"/list {text}")))[-1].status == status
