"""Later messages that change, interrupt or take back what an earlier one asked for."""

import pytest

from tests.support.chat import Talk, asked, examples, said
from tests.support.tools import ADD, fenced, published, tool

NEW_ADD = {"do": "new", "tool": "add", "examples": ["a=1 b=2 gives 3"]}
WHAT_RULE = "QUESTION: What is the rule?"
DOUBLE = tool("return n * 2", parameters="n: int", name="double")
HALVE = tool("return n // 2", parameters="n: int", name="halve")
NEW_DOUBLE = {"do": "new", "tool": "double", "request": "Double it.", "examples": ["n=1 gives 2"]}
NEW_HALVE = {"do": "new", "tool": "halve", "request": "Halve it.", "examples": ["n=2 gives 1"]}


@pytest.fixture
def shop(scripted):
    return scripted


@pytest.fixture
def say(shop):
    return Talk(shop, yes=True)


def live(shop):
    return {one.name: one.live_version for one in shop.tools.list()}


@pytest.mark.parametrize(("reply", "version"), [("The sum", 1), ("The sum. Don't publish it", None)])
async def test_a_later_hold_beats_an_earlier_wish_to_publish(say, shop, reply, version):
    await say("Make add, 1 and 2 gives 3, and publish it", NEW_ADD, {"do": "publish"}, draft=WHAT_RULE)
    await say(reply, {"do": "reply"}, draft=fenced(ADD))
    assert live(shop) == {"add": version}


async def test_a_hold_at_the_question_to_publish_beats_it_too(shop):
    say = Talk(shop)
    await say("Make add, 1 and 2 gives 3, and publish it", NEW_ADD, {"do": "publish"}, draft=fenced(ADD))
    swapped = fenced(ADD.replace("a + b", "b + a"))
    events = await say("Swap the terms, and let it wait", {"do": "edit", "draft": True}, draft=swapped)
    assert (asked(events), "stays a draft" in said(events)) == (None, True)


async def test_a_hold_that_the_reading_missed_covers_several_tools(say, shop):
    message = "Double (1 gives 2) and halve (2 gives 1). Do not publish"
    await say(message, NEW_DOUBLE, NEW_HALVE, draft=[fenced(DOUBLE), fenced(HALVE)])
    assert live(shop) == {"double": None, "halve": None}


@pytest.mark.parametrize("first", [WHAT_RULE, fenced(ADD)], ids=["detail", "input"])
async def test_a_reply_can_ask_for_approval(say, shop, first):
    await say("Make add", {"do": "new", "tool": "add"}, draft=first)
    reading = {"do": "reply", "examples": ["a=1 b=2 gives 3"], "approval": True}
    await say("The sum of 1 and 2 is 3. I must confirm each call", reading, draft=fenced(ADD))
    assert (live(shop), shop.tools.get("add").approval) == ({"add": 1}, True)


async def test_pasted_code_goes_to_its_own_tool_alone(say, shop):
    message = f"Write halve (2 gives 1), and add these (1 gives 2):\n{fenced(DOUBLE)}\n{fenced(ADD)}"
    events = await say(message, NEW_HALVE, NEW_DOUBLE, draft=fenced(HALVE))
    assert live(shop) == {"double": 1, "halve": 1}
    assert "Not done: add the pasted add" in events[-1].error


async def test_an_unrelated_message_leaves_the_whole_plan_for_retry(say, shop):
    await say("Double (1 gives 2) and halve (2 gives 1)", NEW_DOUBLE, NEW_HALVE, draft=WHAT_RULE)
    assert "Left for /retry: write double; write halve." in said(await say("what do I have?", {"do": "list"}))
    assert live(shop) == {}
    await say("/retry", draft=[fenced(DOUBLE), fenced(HALVE)])
    assert live(shop) == {"double": 1, "halve": 1}


async def test_a_mistyped_command_loses_no_draft(say, shop):
    await say("Make add", {"do": "new", "tool": "add"}, draft=fenced(ADD))
    assert (await say("/tset a=1 b=2"))[-1].status == "failed"
    assert asked(await say("/retry")) == "input"
    await say("a=1 b=2 gives 3")
    assert live(shop) == {"add": 1}
    assert "nothing to retry" in (await say("/retry"))[-1].error


async def test_a_question_that_lapses_names_what_waits_behind_it(shop):
    say = Talk(shop)
    await say("Make add for sales, 1 and 2 gives 3", NEW_ADD, {"do": "attach", "agent": "sales"}, draft=fenced(ADD))
    assert "After it comes: attach add to the sales agent." in said(await say("/agents"))


async def test_a_reply_to_nothing_is_asked_about(say):
    await say("delete it", {"do": "ask", "value": "Which?"})
    assert asked(await say("the blue one", {"do": "reply"})) == "detail"


async def test_the_same_values_in_other_places_are_another_example(say, shop):
    reading = NEW_ADD | {"examples": ["a=1 b=2 gives 3"]}
    await say("Make add, 1 and 2 gives 3", reading, draft=WHAT_RULE)
    await say("The sum; 2 and 1 gives 3", {"do": "reply", "examples": ["b=1 a=2 gives 3"]}, draft=fenced(ADD))
    assert len(examples(shop)) == 2


@pytest.mark.parametrize(("between", "is_told"), [([], True), (["cancel"], False)])
async def test_what_was_explained_and_taken_back_reaches_no_author(say, between, is_told):
    await say("The fee is nine percent", {"do": "listen"})
    for message in between:
        await say(message)
    await say("Make add, 1 and 2 gives 3", NEW_ADD, draft=fenced(ADD))
    assert ("nine percent" in say.told("draft")) == is_told


async def test_a_command_is_a_whole_request(say):
    await say("The fee is nine percent", {"do": "listen"})
    await say("/new add(a=1, b=2) gives 3", draft=fenced(ADD))
    assert "nine percent" not in say.told("draft")


@pytest.mark.parametrize(("answer", "is_told"), [("no", True), ("/list", False)])
async def test_a_message_that_was_dropped_for_its_secret_reaches_no_model(say, shop, answer, is_told):
    shop.model.queue("understand", ['{"actions": [{"do": "list"}]}'] * 2)
    assert asked(await say("The door code is plum. Use the token ghp_" + "aB3dE5" * 6)) == "secret"
    await say(answer)
    await say("what do I have?")
    assert ("plum" in say.told("understand")) == is_told


async def test_a_value_that_became_a_secret_is_masked_in_the_conversation(say, shop):
    await say("The door opens to plum-jam-sandwich", {"do": "listen"})
    shop.credentials.set("DOOR", "plum-jam-sandwich")
    await say("Make add, 1 and 2 gives 3", NEW_ADD, draft=fenced(ADD))
    for told in (say.told("understand"), say.told("draft")):
        assert ("plum-jam" in told, "[DOOR]" in told) == (False, True)


async def test_a_correction_of_a_real_call_asks_before_the_model_sees_its_input(say, shop):
    published(shop, tool("return 1000 // (n - 4711)", parameters="n: int"), {"n": 4712})
    shop.tools.call("probe", {"n": 4711})
    mended = fenced(tool("return 1000 // (n - 4711 or 1)", parameters="n: int"))
    events = await say("fix probe", {"do": "why", "tool": "probe", "fix": True}, answer="A zero.", repair=mended)
    assert "(the call that failed)" in said(events)
    events = await say("1 should be 0")
    assert (asked(events), "will be shown the input" in said(events)) == ("example", True)


@pytest.mark.parametrize("address", ["https://github.com/acme/x", "git@github.com:acme/x", "github.com/acme/x"])
async def test_an_address_is_no_folder_to_export_to(say, shop, address, tmp_path, monkeypatch):
    published(shop, ADD)
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert asked(await say(f"export add to {address}", {"do": "export", "tool": "add", "value": address})) == "change"
    assert not list((tmp_path / "here").iterdir())


async def test_asking_whether_an_agent_is_paused_does_not_pause_it(shop):
    shop.agents.create("bank")
    assert asked(await Talk(shop)("is bank paused?", {"do": "agents", "verb": "pause", "agent": "bank"})) == "change"
