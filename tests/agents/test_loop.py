import asyncio
import json

import pytest
from click.testing import CliRunner
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph

from tests.support.agents import Talk, of, streamed_text
from tests.support.servers import calls, chunk, streamed
from tests.support.tools import collect, files_holding, published, tool
from toolkiln import ToolkilnError, Workshop
from toolkiln.cli import main
from toolkiln.domain.actors import Actor
from toolkiln.domain.errors import Conflict
from toolkiln.model import NeedsDownload
from toolkiln.model.scripted import ScriptedModel

ADD = ("add", {"a": 1, "b": 2})
REFUND = ("refund", {"amount": 5})


def tally(amount):
    return calls(("tally", {"amount": amount}))


async def test_calls_are_made_in_order_and_the_answer_streams(talk):
    events = await talk.say("go", calls(ADD, ("repeat", {"times": 2}), text="Let me see."), "It is 3.\nAnd xx.")
    kinds = [event.type for event in events]
    assert kinds == ["delta", "message", "call", "call", "delta", "delta", "message", "done"]
    assert [(call.tool, call.input, call.run.result) for call in of(events, "call")] == [
        (*ADD, 3),
        ("repeat", {"times": 2}, "xx"),
    ]
    assert streamed_text(events) == "Let me see.It is 3.\nAnd xx."
    assert (talk.told, talk.ran) == (["3", '"xx"'], ["add", "repeat"])
    assert talk.sent[0]["content"].endswith("Be brief.")
    assert talk.shop.chat.history(talk.conversation)[1:] == [event for event in events if event.type != "delta"]


async def test_a_tally_lasts_across_turns_and_a_restart_in_one_conversation(talk):
    assert of(await talk.say("add 5", tally(5), "5"), "call")[0].run.result == 5
    with Workshop() as restarted:
        assert of(await talk.say("add 3", tally(3), "8", shop=restarted), "call")[0].run.result == 8
    assert talk.told == ["5", "8"]
    await talk.say("add 3", tally(3), "3", conversation=None)
    assert talk.told == ["3"]


async def test_whatever_goes_wrong_with_a_call_goes_back_to_the_model(stage):
    talk = Talk(*stage, tools=("add", "repeat"))
    wrong = calls(("add", {"a": "one"}), ("tally", {"amount": 1}), ("publish", {}), ("repeat", {"times": 0}))
    events = await talk.say("go", wrong, "Sorry.")
    assert [call.run.ok for call in of(events, "call")] == [False] * 4
    for told, hint in zip(
        talk.told, ("b is required", "It has: add, repeat", "no tool named", "ZeroDivision"), strict=True
    ):
        assert hint in told
    assert events[-1].status == "ok"
    assert "tally" not in talk.ran


async def test_the_step_limit_ends_the_turn_and_the_next_one_starts_afresh(talk, monkeypatch):
    monkeypatch.setenv("TOOLKILN_MAX_AGENT_STEPS", "2")
    with Workshop() as shop:
        events = await talk.say("go", calls(("nothing", {})), calls(("nothing", {})), shop=shop)
        assert "stopped after 2 steps" in events[-1].error
        assert (await talk.say("go on", "Done.", shop=shop))[-1].status == "ok"


async def test_a_large_result_is_cut_for_the_model_alone(talk):
    [call] = of(await talk.say("go", calls(("repeat", {"times": 100_000})), "Long."), "call")
    assert len(call.run.result) >= 99_999
    assert len(talk.told[0]) < 17_000
    assert "Cut: these are the first 16,384 of" in talk.told[0]


async def test_a_long_history_stays_within_the_context(stage, monkeypatch):
    talk = Talk(*stage, tools=("add",))
    monkeypatch.setenv("TOOLKILN_MODEL_CONTEXT", "2048")
    with Workshop() as shop:
        for number in range(6):
            events = await talk.say(f"question {number} " + "word " * 200, calls(("nothing", {})), "No.", shop=shop)
            assert events[-1].status == "ok"
        assert max(len(json.dumps(request)) for request in talk.server.requests) < 2048 * 3
        assert "question 0" not in str(talk.sent)
        assert "question 5" in str(talk.sent)
        assert "does not fit" in (await talk.say("word " * 3000, shop=shop))[-1].error
        await talk.say("hello", "Hello.", shop=shop)
        assert "question 5" in str(talk.sent), "a refused message costs no memory"
    assert len([entry for entry in talk.shop.chat.history(talk.conversation) if not hasattr(entry, "type")]) == 8


async def test_a_server_with_a_smaller_context_than_the_setting_is_sent_less(talk):
    too_long = (400, {"error": {"message": "This model's maximum context length is 4096 tokens, with functions."}})
    await talk.say("first", "One.")
    assert (await talk.say("second", too_long, "Two."))[-1].status == "ok"
    assert [message["content"] for message in talk.sent[1:]] == ["second"]
    assert "TOOLKILN_MODEL_CONTEXT" in (await talk.say("third", too_long, too_long))[-1].error


async def test_cancelling_a_call_leaves_none_unanswered(talk):
    async for event in talk.start("go", calls(ADD, ("nap", {"seconds": 25}), ADD)):
        if event.type == "call" and event.tool == "add":
            assert talk.shop.chat.cancel(talk.conversation)
    assert event.status == "cancelled"
    await talk.goes_on()
    assert talk.told[0] == "3"
    assert "cancelled" in talk.told[2]
    assert talk.ran.count("add") == 1


async def test_cancelling_a_reply_keeps_what_was_said(talk):
    def stalled():
        yield chunk("Once upon")
        talk.server.closing.wait()

    async for event in talk.start("a story", streamed(stalled())):
        if event.type == "delta":
            talk.shop.chat.cancel(talk.conversation)
    *_, said, done = talk.shop.chat.history(talk.conversation)
    assert (said.text, done.status) == ("Once upon", "cancelled")
    await talk.goes_on()


async def test_twenty_answers_after_a_restart_make_the_call_once(talk):
    events = await talk.say("refund", calls(ADD, REFUND, ("repeat", {})))
    question = events[-2]
    assert (question.kind, question.text, events[-1].status) == ("call", "Call refund(amount=5)?", "waiting")
    assert talk.ran == ["add"]
    talk.server.will_say("Refunded.")
    with Workshop() as restarted:
        answers = [collect(restarted.chat.decide(question.id, approve=True)) for _ in range(20)]
        outcomes = await asyncio.gather(*answers, return_exceptions=True)
    assert all(isinstance(outcome, list | Conflict) for outcome in outcomes)
    assert sum(isinstance(outcome, list) and outcome[-1].status == "ok" for outcome in outcomes) == 1
    assert (talk.ran, talk.told) == (["add", "refund", "repeat"], ["3", '"refunded 5"', '"x"'])
    await talk.goes_on()


async def test_a_typed_yes_covers_one_call_and_no_tells_the_model(talk):
    await talk.say("refund twice", calls(REFUND, REFUND))
    assert (await talk.say("Yes, please!"))[-1].status == "waiting"
    assert (await talk.say("no", "Only one, then."))[-1].status == "ok"
    assert talk.ran == ["refund"]
    assert "declined" in talk.told[1]
    assert [message["content"] for message in talk.sent if message["role"] == "user"] == ["refund twice"]


async def test_another_message_lapses_the_question(talk):
    question = (await talk.say("refund", calls(REFUND, ADD)))[-2]
    await talk.goes_on()
    assert ["without approving" in told for told in talk.told] == [True, True]
    with pytest.raises(Conflict, match="closed already"):
        await collect(talk.shop.chat.decide(question.id, approve=True))
    assert talk.ran == []


async def test_a_yes_does_not_cover_a_version_published_since(stage):
    def version(number):
        published(stage[0], tool(f"return {number}", header="approval = true", name="wire"), {})

    version(1)
    talk = Talk(*stage, tools=("wire",))
    await talk.say("go", calls(("wire", {})))
    version(2)
    assert ((await talk.say("yes"))[-1].status, talk.ran) == ("waiting", [])
    await talk.say("yes", "Done.")
    assert talk.told == ["2"]


class Undownloaded(ScriptedModel):
    def make_ready(self, report, cancel, *, may_download):
        if not may_download:
            raise NeedsDownload("Download it?")


async def test_a_download_asks_first_where_someone_can_be_asked(talk, monkeypatch):
    monkeypatch.setattr(talk.shop.models, "default", model := Undownloaded())
    assert "nobody can be asked" in (await talk.say("hello", can_ask=False))[-1].error
    assert (await talk.say("hello"))[-2].kind == "download"
    assert "Nothing was downloaded" in (await talk.say("no"))[-2].text
    await talk.say("hello again")
    model.queue("agent", ['{"answer": "Hello."}'])
    assert (await talk.say("yes"))[-2].text == "Hello."
    assert model.requests[0].messages[-1].text == "hello again"


async def test_a_nested_call_asks_too(stage):
    talk = Talk(*stage, tools=("tally", "refund", "run_python"))
    code = "print(tally(2))\nrefund(7)"
    assert (await talk.say("go", calls(("run_python", {"code": code}))))[-2].text == "Call refund(amount=7)?"
    await talk.say("yes", "Done.")
    assert talk.told == ['"refunded 7"\nIt printed:\n2\n']
    assert (talk.ran.count("tally"), talk.ran.count("refund")) == (1, 1)


async def test_a_caller_may_bring_its_own_history_and_be_unable_to_answer(talk):
    desk = talk.shop.desk_of(Actor(name="app", role="caller"))
    history = [
        {"role": "system", "content": "Speak French."},
        {"role": "user", "content": [{"type": "text", "text": "hello"}]},
        {"role": "assistant", "content": "Bonjour."},
    ]
    events = await talk.say("refund", calls(REFUND), "Non.", shop=desk, history=history, can_ask=False)
    assert (events[-1].status, talk.ran, desk.approvals.list()) == ("ok", [], [])
    assert talk.sent[0]["content"].endswith("Be brief.\n\nSpeak French.")
    assert [message["content"] for message in talk.sent[1:4]] == ["hello", "Bonjour.", "refund"]
    assert "nobody can be asked" in talk.told[0]
    for wrong in ([{"role": "tool", "content": "3"}], [{"role": ["user"], "content": []}], ["hello"], "hello"):
        with pytest.raises(ToolkilnError, match="history"):
            await talk.say("hi", history=wrong)


async def test_a_conversation_stays_with_one_partner(stage, talk):
    other = Talk(*stage, tools=())
    await talk.say("hello", "Hello.")
    await collect(talk.shop.chat.send("/list", "about-tools"))
    for stream, partner in (
        (other.start("hi", conversation=talk.conversation), talk.agent),
        (talk.shop.chat.send("/list", talk.conversation), talk.agent),
        (talk.start("hi", conversation="about-tools"), "toolkiln"),
    ):
        with pytest.raises(Conflict, match=f"is a chat with (the )?{partner}"):
            await collect(stream)


async def test_secrets_reach_neither_the_model_nor_the_store(talk):
    stored, typed = "vault-value-93kd82", "ghp_" + "a1B2c3D4e5" * 4
    talk.shop.credentials.set("CRM_TOKEN", stored)
    history = [{"role": "user", "content": f"mine is {typed}"}, {"role": "assistant", "content": "Noted."}]
    events = await talk.say(f"harmless-marker {stored} and {typed}", "I cannot.", history=history)
    assert "seems to hold a secret" in of(events, "progress")[0].text
    assert "[CRM_TOKEN]" in talk.sent[-1]["content"]
    home = talk.shop.backend.settings.home
    assert files_holding(home, "harmless-marker")
    for secret in (stored, typed):
        assert secret not in str(talk.server.requests)
        assert files_holding(home, secret) == []


async def test_a_paused_agent_refuses_and_a_deleted_ones_question_closes(talk):
    question = (await talk.say("refund", calls(REFUND)))[-2]
    talk.shop.agents.pause(talk.agent)
    for stream in (talk.start("yes"), talk.shop.chat.decide(question.id, approve=True)):
        with pytest.raises(Conflict, match="is paused"):
            await collect(stream)
    assert len(talk.shop.audit.list(agent=talk.agent, action="chat", outcome="refused")) == 2
    assert question.id in [approval.id for approval in talk.shop.approvals.list()]
    talk.shop.agents.delete(talk.agent)
    with pytest.raises(ToolkilnError, match="no agent named"):
        await collect(talk.shop.chat.decide(question.id, approve=True))
    assert question.id not in [approval.id for approval in talk.shop.approvals.list()]
    assert talk.ran == []


def test_the_command_line(talk):
    def agents(*arguments, code=0, input=None):
        result = CliRunner().invoke(main, ["agents", *arguments], input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    assert json.loads(agents("create", "cli", "--model", "own", "--json").stdout)["model"] == "own"
    assert "Calculator" in agents("builtins").stdout
    agents("attach", "cli", "refund")
    agents("update", "cli", code=2)
    agents("update", "cli", "--instructions", "Be kind.")
    talk.server.will_say(calls(REFUND), "Done.\x1b[2J")
    waiting = agents("chat", "cli", "-m", "refund", "--yes", "--conversation", "k", code=3)
    assert "toolkiln agents chat cli --conversation k -m yes" in waiting.stderr
    call, answer = agents("chat", "cli", "--conversation", "k", input="yes\n").stdout.splitlines()
    assert call.startswith('refund(amount=5) returned "refunded 5" [')
    assert call.endswith(" ms]")
    assert answer == "Done.\\u001b[2J"
    assert (talk.server.requests[-1]["model"], talk.sent[0]["content"][-8:]) == ("own", "Be kind.")
    assert agents("call", talk.agent, "add", "--input", '{"a": 1, "b": 2}').stdout == "3\n"
    agents("pause", "cli")
    assert "is paused" in agents("chat", "cli", "-m", "hi", code=1).stderr
    assert "cli (paused)" in agents("show", "cli").stdout
    assert json.loads(agents("resume", "cli", "--json").stdout)["paused"] is False
    agents("delete", "cli")
    assert "no agent named" in agents("chat", "cli", code=1).stderr


async def test_a_turn_inside_a_users_graph_keeps_its_own_step_limit(talk):
    async def ask(_state):
        return (await talk.say("Add.", calls(*[("add", {"a": 1, "b": 2})] * 3), "3 each."))[-1].status

    graph = StateGraph(str).add_node(ask).set_entry_point("ask").compile(checkpointer=InMemorySaver())
    assert await graph.ainvoke("", {"recursion_limit": 3, "configurable": {"thread_id": "t"}}) == "ok"


async def test_a_conversation_id_that_is_not_text_is_an_error_and_not_a_silent_turn(talk):
    with pytest.raises(ToolkilnError, match="str"):
        await talk.say("Hello.", conversation=7)
