"""Ordinary conversations under `--yes`, judged by what the home holds afterwards.

The readings and drafts are scripted, so these hold toolkiln to its part. `tests/evals` measures a model's.
"""

import re

import pytest

from tests.support.chat import Talk, asked, examples, said
from tests.support.tools import ADD, fenced, published, tool

NEW_ADD = {"do": "new", "tool": "add", "examples": ["a=1 b=2 gives 3"]}


def rate(percent, name="refund"):
    return tool(f"return price * {percent} / 100", parameters="price: float", name=name)


@pytest.fixture
def shop(scripted):
    return scripted


@pytest.fixture
def say(shop):
    return Talk(shop, yes=True)


@pytest.fixture
def refund(shop):
    published(shop, rate(40), {"price": 200})
    shop.tools.test("refund", {"price": 200}, expect=80)
    shop.agents.create("support", "Be kind.")
    shop.agents.attach("support", "refund")


def live(shop):
    return {one.name: one.live_version for one in shop.tools.list()}


@pytest.mark.usefixtures("refund")
async def test_instructions_are_added_to_and_the_difference_is_shown(say, shop):
    reading = {"do": "agents", "verb": "add_instructions", "agent": "support", "value": "Mention refunds."}
    events = await say("Update the support agent's instructions to also mention our refund policy", reading)
    assert shop.agents.get("support").instructions == "Be kind.\nMention refunds."
    assert " Be kind.\n+Mention refunds.\n" in events[0].source


@pytest.mark.usefixtures("refund")
async def test_a_yes_to_new_instructions_does_not_overwrite_newer_ones(shop):
    say = Talk(shop)
    await say(
        "support: just be brief", {"do": "agents", "verb": "instructions", "agent": "support", "value": "Be brief."}
    )
    shop.agents.update("support", instructions="Be exact.")
    assert "has changed" in (await say("yes"))[-1].error
    assert shop.agents.get("support").instructions == "Be exact."


async def test_a_tool_that_must_wait_is_a_tested_draft_until_the_user_says(say, shop):
    message = "Make an adder, 1 and 2 gives 3. It should not be published yet"
    assert (await say(message, NEW_ADD | {"draft": True}, draft=fenced(ADD)))[-1].status == "ok"
    await say("try 2 and 2", {"do": "test", "examples": ["a=2 b=2"]})
    assert (live(shop), examples(shop)) == ({"add": None}, [(1, 2, "3")])
    await say("jetzt veröffentlichen", {"do": "publish"})
    assert live(shop) == {"add": 1}


async def test_a_wish_for_confirmation_sets_approval(say, shop):
    message = "Make an adder, 1 and 2 gives 3. It must always ask for confirmation first"
    await say(message, NEW_ADD | {"approval": True}, draft=fenced(ADD))
    assert (live(shop), shop.tools.get("add").approval) == ({"add": 1}, True)


@pytest.mark.usefixtures("refund")
@pytest.mark.parametrize("reply", ["45", "it should be 45"])
async def test_a_complaint_is_the_fault_and_the_right_value_is_asked_for(say, shop, reply):
    reading = {"do": "edit", "tool": "refund", "wrong": ["price=100 gives 40"]}
    events = await say("Right now refund with price=100 gives 40, which is wrong", reading)
    assert (asked(events), events[-2].text) == ("detail", "What should refund(price=100) give?")
    await say(reply, draft=fenced(tool("return max(price * 0.4, 45)", parameters="price: float", name="refund")))
    assert (live(shop), examples(shop, "refund")) == ({"refund": 2}, [(200, "80"), (100, "45")])


async def test_a_lookup_of_two_rows_is_published(say, shop):
    lookup = tool("return {'N1': 'Hamburg', 'S1': 'Munich'}[code]", parameters="code: str")
    await say('Look up a city: "N1" gives "Hamburg", "S1" gives "Munich"', {"do": "new"}, draft=fenced(lookup))
    assert live(shop) == {"probe": 1}


@pytest.mark.usefixtures("refund")
async def test_an_export_to_a_service_says_what_export_does(say, tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    events = await say("Export refund to GitHub", {"do": "export", "tool": "refund", "value": "GitHub"})
    assert (asked(events), "uploads nothing" in said(events), list(folder.iterdir())) == ("change", True, [])
    await say("to ./out then", {"do": "export", "value": "./out"})
    assert (folder / "out" / "refund.py").exists()


@pytest.mark.usefixtures("refund")
async def test_a_rule_told_over_several_messages_reaches_the_author_whole(say, shop):
    events = await say("I need a tool for our fee. Don't write it yet, let me explain first", {"do": "listen"})
    assert (events[-1].status, [request.purpose for request in shop.model.requests]) == ("ok", ["understand"])
    assert asked(await say("It is 7 percent of the price", {"do": "ask", "value": "With tax?"})) == "detail"
    await say("No. And sorry, 9 percent", {"do": "listen"})
    await say(
        "build it; 200 gives 18", {"do": "new", "tool": "fee", "request": "Take 9%."}, draft=fenced(rate(9, "fee"))
    )
    assert "With tax?" in say.told("understand")
    assert all(words in say.told("draft") for words in ("7 percent", "sorry, 9 percent", "Take 9%."))
    assert live(shop) == {"fee": 1, "refund": 1}
    await say("and an adder, 1 and 2 gives 3", NEW_ADD, draft=fenced(ADD))
    assert "percent" not in say.told("draft")


@pytest.mark.usefixtures("refund")
async def test_the_other_one_and_both_are_read_from_the_conversation(say, shop):
    published(shop)
    await say("/show refund")
    await say("/show add")
    await say("give the other one to sales", {"do": "attach", "tool": "refund", "agent": "sales"})
    assert "user: /show refund\nuser: /show add\nLast tool: add" in say.told("understand")
    await say("both of them to shop", *({"do": "attach", "tool": name, "agent": "shop"} for name in ("refund", "add")))
    assert [sorted(shop.agents.get(name).tools) for name in ("sales", "shop")] == [["refund"], ["add", "refund"]]
    assert asked(await say("remove the one from before", {"do": "ask", "value": "Which one?"})) == "detail"


TWO = [
    NEW_ADD | {"request": "Add two numbers."},
    {"do": "new", "tool": "half", "request": "Halve a price. 8 gives 4"},
    {"do": "attach", "tool": "add", "agent": "sales"},
]
BOTH = "An adder (1 and 2 gives 3) for sales, and a halver (8 gives 4)"


async def test_two_tools_each_get_their_own_request_and_example(say, shop):
    await say(BOTH, *TWO, draft=[fenced(ADD), fenced(rate(50, "half"))])
    assert (live(shop), shop.agents.get("sales").tools) == ({"add": 1, "half": 1}, ("add",))
    assert (examples(shop), examples(shop, "half")) == ([(1, 2, "3")], [(8, "4")])
    assert "add" not in say.told("draft").lower()


async def test_a_no_to_the_first_tool_leaves_the_second_to_be_written(shop):
    say = Talk(shop)
    await say(BOTH, TWO[0], TWO[2], TWO[1], draft=[fenced(ADD), fenced(rate(50, "half"))])
    events = await say("no")
    assert ("Not done: attach add to the sales agent." in said(events), events[-2].text) == (True, "Publish half v1?")


async def test_a_failure_names_what_was_not_done(say):
    events = await say(BOTH, *TWO, draft="no", repair=["no", "no"])
    assert events[-1].error.endswith("Not done: write half; attach add to the sales agent.")


async def test_what_toolkiln_cannot_do_is_named_and_fails_the_turn(say, shop):
    events = await say(
        "Mail Bo, and an adder: 1 and 2 gives 3", {"do": "cannot", "value": "mail Bo"}, NEW_ADD, draft=fenced(ADD)
    )
    assert (live(shop), events[-1].status, events[-1].error) == ({"add": 1}, "failed", "Not done: mail Bo.")


@pytest.mark.usefixtures("refund")
async def test_other_languages_need_no_english_word(say, shop):
    await say("Nimm refund vom Agenten support weg", {"do": "detach", "tool": "refund", "agent": "support"})
    await say("Pour 2,50 le résultat est 1", {"do": "test", "examples": ["price=2.5 gives 1"]})
    assert (shop.agents.get("support").tools, examples(shop, "refund")[-1]) == ((), (2.5, "1"))


async def test_the_author_asks_for_a_missing_rule_and_its_assumptions_stand_in_the_question(say, shop):
    reading = [{"do": "new", "tool": "fee"}, {"do": "attach", "agent": "sales"}]
    events = await say("Our usual fee, for sales. 200 gives 18", *reading, draft="QUESTION: What is the rule?")
    assert (asked(events), events[-2].text, shop.tools.list()) == ("detail", "What is the rule?", [])
    events = await say("9 percent", {"do": "reply"}, draft=f"{fenced(rate(9, 'fee'))}\nASSUMED: It is not rounded.")
    assert "Publish fee v1?\nAssumed: It is not rounded." in said(events)
    assert ("They answered: 9 percent" in say.told("draft"), shop.agents.get("sales").tools) == (True, ("fee",))


@pytest.mark.usefixtures("refund")
@pytest.mark.parametrize(("reading", "repair"), [({"changes_results": True}, []), ({}, ["CONTRADICTS"])])
async def test_a_change_that_goes_against_an_example_asks_at_once(say, shop, reading, repair):
    message, edit = "refund goes from 40 to 25 percent", {"do": "edit", "tool": "refund"} | reading
    events = await say(message, edit, draft=fenced(rate(25)), repair=repair)
    assert (asked(events), "refund(price=200) would change from 80 to 50.0" in said(events)) == ("example", True)
    assert examples(shop, "refund") == [(200, "80")]
    await say("yes")
    assert (live(shop), examples(shop, "refund")) == ({"refund": 2}, [(200, "50.0")])


@pytest.mark.usefixtures("refund")
async def test_after_a_no_the_example_stands_and_the_author_is_told(say, shop):
    await say("lower refund", {"do": "edit", "tool": "refund", "changes_results": True}, draft=fenced(rate(25)))
    await say("no", repair=fenced(tool("return min(price * 0.4, 90)", parameters="price: float", name="refund")))
    assert ("stand as they are" in say.told("repair"), examples(shop, "refund")) == (True, [(200, "80")])


@pytest.mark.parametrize(("keep", "kept"), [(True, [("x", "an error")]), (False, [])])
async def test_the_right_fix_of_a_failure_may_be_a_clear_error(say, shop, keep, kept):
    published(shop, tool("return {'a': 2.5}[item]", parameters="item: str"), {"item": "a"})
    shop.tools.test("probe", {"item": "a"}, expect=2.5)
    shop.tools.call("probe", {"item": "x"})
    clear = tool("if item != 'a':\n    raise ValueError('No such item.')\nreturn 2.5", parameters="item: str")
    await say("Why is probe failing? Fix it", {"do": "why", "fix": True, "keep": keep}, repair=fenced(clear))
    assert (live(shop), examples(shop, "probe")) == ({"probe": 2}, [("a", "2.5"), *kept])


@pytest.mark.parametrize(("wish", "required"), [("", ["celsius"]), ("It defaults to 100. ", [])])
async def test_an_examples_value_is_no_default(say, shop, wish, required):
    source = tool("return celsius * 1.8 + 32", parameters="celsius: float = 100", name="to_fahrenheit")
    source = re.sub(r"(?m)^ {8}celsius: .*", r"\g<0> Defaults to 100.", source)
    await say(f"Convert. {wish}to_fahrenheit(celsius=100) gives 212", {"do": "new"}, draft=fenced(source))
    schema = shop.tools.get("to_fahrenheit").input_schema
    assert schema["required"] == required
    assert schema["properties"]["celsius"]["description"].endswith("Defaults to 100.") == bool(wish)


@pytest.mark.usefixtures("refund")
async def test_a_renamed_tool_keeps_all_that_it_had_and_its_name_through_an_edit(say, shop):
    await say("Rename the tool refund to payback", {"do": "rename", "tool": "refund", "value": "payback"})
    assert (live(shop), shop.agents.get("support").tools) == ({"payback": 1}, ("payback",))
    await say("round it", {"do": "edit"}, draft=fenced(rate(40).replace("price * 40 / 100", "round(price * 0.4, 2)")))
    assert (live(shop), examples(shop, "payback")) == ({"payback": 2}, [(200, "80")])


@pytest.mark.usefixtures("refund")
@pytest.mark.parametrize("numbers", [[1], []])
async def test_a_version_that_is_not_live_is_attached_as_a_pin(shop, numbers):
    say = Talk(shop)
    published(shop, f"{rate(40)}# Newer.\n", {"price": 200})
    reading = {"do": "attach", "tool": "refund", "agent": "legacy", "numbers": numbers}
    events = await say("Give refund v1 to the legacy agent", reading)
    assert asked(events) == "agent"
    assert "It is pinned" in (await say("yes"))[-2].text
    await say("Give refund to the legacy agent", reading | {"numbers": []})
    assert shop.agents.get("legacy").pins == {"refund": 1}


async def test_three_inputs_at_the_publish_question_are_three_runs_and_the_plan_goes_on(shop):
    say = Talk(shop)
    await say("An adder for sales, 1 and 2 gives 3", NEW_ADD, {"do": "attach", "agent": "sales"}, draft=fenced(ADD))
    events = await say(
        "try 4 with 5, 6 with 7 and 8 with 9", {"do": "test", "examples": ["a=4 b=5", "a=6 b=7", "a=8 b=9"]}
    )
    assert [event.run.result for event in events if getattr(event, "run", None)] == [9, 13, 17]
    assert (asked(events), asked(await say("yes"))) == ("publish", "agent")


@pytest.mark.usefixtures("refund")
@pytest.mark.parametrize(
    "reading",
    [
        {"do": "rename", "tool": "refund", "value": "made_up"},
        {"do": "agents", "agent": "support", "verb": "model", "value": "made_up"},
    ],
)
async def test_yes_does_not_cover_a_name_that_the_model_made_up(say, reading):
    assert asked(await say("something better for refund and support", reading)) == "change"
    assert asked(await say("made_up for refund and support", reading)) is None


@pytest.mark.parametrize(
    ("old", "question"), [("Be kind.", None), ("Be kind. " * 9000, "change")], ids=["seen", "unseen"]
)
async def test_yes_does_not_replace_instructions_that_the_model_could_not_see(say, shop, old, question):
    shop.agents.create("support", old)
    reading = {"do": "agents", "verb": "instructions", "agent": "support", "value": "Be brief."}
    assert asked(await say("support should be brief", reading)) == question


@pytest.mark.parametrize(
    "copy", ["a=1 b=2 gives 4", "a=1 b=2 gives [3'", "a=[{", "a=1 b=2 gives 3]}]} (Note: 2 inputs)"]
)
async def test_a_garbled_copy_of_an_example_gives_way_to_the_one_that_was_typed(say, shop, copy):
    await say("An adder. add(a=1, b=2) should return 3.", NEW_ADD | {"examples": [copy]}, draft=fenced(ADD))
    assert (live(shop), [one.expect for one in shop.tools.examples("add")]) == ({"add": 1}, [3])


@pytest.mark.usefixtures("refund")
async def test_a_typed_result_of_a_live_tool_does_not_stand_in_for_a_doubtful_one(say):
    reading = {"do": "edit", "tool": "refund", "examples": ["price=10 gives 5"]}
    events = await say("refund(price=10) gives 4. Make it half", reading, draft=fenced(rate(50)))
    assert asked(events) == "input"


async def test_only_the_claim_of_a_removed_default_leaves_the_docstring(say, shop):
    source = '''def to_kelvin(celsius: float = 2.5) -> float:
    """Convert a temperature to kelvin.

    Returns:
        The absolute temperature.

    Args:
        celsius: The reading. Defaults to 2.5. It may be negative."""
    return celsius + 273
'''
    await say("Convert. to_kelvin(celsius=2.5) gives 275.5", {"do": "new"}, draft=fenced(source))
    described = shop.tools.get("to_kelvin").input_schema["properties"]["celsius"]["description"]
    assert described == "The reading. It may be negative."
