"""What chat makes of the user's words: which tool they mean, and what it should give."""

import pytest

from tests.support.tools import ADD, collect, fenced, tool
from toolkiln.chat import naming
from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay.player import ScriptedWorkshop


@pytest.fixture
def shop(home):
    with ScriptedWorkshop(home, ScriptedModel(), max_attempts=1) as shop:
        yield shop


@pytest.fixture
def say(shop):
    async def say(text, **replies):
        for purpose, reply in replies.items():
            shop.model.queue(purpose, [reply])
        return await collect(shop.chat.send(text, conversation="c"))

    return say


def said(events):
    return "\n".join(event.text for event in events if event.type == "message")


async def test_the_plain_request_needs_no_question_before_publishing(say):
    events = await say(
        "Make a tool that converts Celsius to Fahrenheit; 100 should give 212. "
        "Publish it and give it to the weather agent",
        understand='{"actions": [{"do": "new"}, {"do": "publish"}, {"do": "attach", "agent": "weather"}]}',
        draft=fenced(tool("return c * 1.8 + 32", parameters="c: float")),
    )
    assert (events[-2].kind, "passed 1 test." in said(events)) == ("publish", True)


async def test_an_unsure_reading_is_shown_and_can_be_corrected(say, shop):
    question = (await say("/new is it prime? 7 is prime", draft=fenced(tool("return n == 7", parameters="n: int"))))[-2]
    assert (question.kind, 'probe(7) gives "prime"' in question.text) == ("input", True)
    assert (await say("7 gives true"))[-2].kind == "publish"
    assert [example.expect for example in shop.services.proof.examples("probe")] == [True]


async def test_a_reply_that_starts_like_a_request_is_still_input_and_only_ran(say):
    await say("/new count items", draft=fenced(tool("return len(list)", parameters="list: list")))
    verdict = said(await say("list=[1,2,3]"))
    assert ("ran on 1 input" in verdict, "passed" in verdict) == (True, False)


async def test_an_expected_error_is_checked(say):
    events = await say("/new add; 1 and 2 gives 3 but 0 and 0 should raise an error", draft=fenced(ADD))
    assert "add(a=0, b=0) returned 0, but an error was expected" in said(events)


@pytest.mark.parametrize("request_text", ["round(2.6) gives 3", "call it round. 2.6 gives 3"])
async def test_a_name_never_hides_a_builtin_that_the_code_uses(say, request_text):
    events = await say(
        f"/new nearest whole; {request_text}", draft=fenced(tool("return round(x)", parameters="x: float"))
    )
    assert "probe v1 passed 1 test" in said(events)


async def test_giving_up_keeps_only_examples_that_fit_and_names_their_ids(say, shop):
    events = await say("/new add. a=1 b=2 gives 4; x=1 gives 1", draft=fenced(ADD))
    [example] = shop.services.proof.examples("add")
    assert example.input == {"a": 1, "b": 2}
    assert f"/drop add {example.id} " in said(events)


async def test_an_unknown_name_never_means_the_only_tool(say, shop):
    shop.tools.add(ADD)
    events = await say("delete the currency tool", understand='{"actions": [{"do": "delete", "tool": "add"}]}')
    assert "no tool named" in events[-1].error


async def test_a_show_with_no_tool_to_show_is_answered(say):
    events = await say("hello, what can you do?", understand='{"actions": [{"do": "show"}]}', answer="I make tools.")
    assert said(events) == "I make tools."


@pytest.mark.parametrize(
    ("proposed", "message", "meant"),
    [
        ("currency_converter", "delete the currency converter", "currency_converter"),
        ("fx_rates", "get rid of the exchange thing", "fx_rates"),
        (None, "delete wether", "wether"),
        ("to_fahrenheit", "delete the currency tool", "currency"),
        ("fahrenheit", "delete the fahrenheit tool", "to_fahrenheit"),
        ("area", "delete it", None),
        (None, "publish the tool", None),
    ],
)
def test_which_tool_is_meant(proposed, message, meant):
    assert naming.tool_meant(proposed, message, ["to_fahrenheit"]) == meant
