"""What chat makes of the user's words: which tool they mean, and what it should give."""

import pytest

from tests.support.chat import Talk, asked, examples, said
from tests.support.tools import ADD, fenced, published, tool
from toolkiln import ToolkilnError
from toolkiln.chat.reading import naming
from toolkiln.model import sizes
from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay.player import ScriptedWorkshop


@pytest.fixture
def shop(home):
    with ScriptedWorkshop(home, ScriptedModel(), max_attempts=1) as shop:
        yield shop


@pytest.fixture
def say(shop):
    return Talk(shop)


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


@pytest.mark.parametrize("request_text", ["round(2.6) gives 3", "a tool called round. 2.6 gives 3"])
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


@pytest.mark.parametrize(
    ("proposed", "meant"),
    [("fahrenheit", "to_fahrenheit"), ("To Fahrenheit", "to_fahrenheit"), ("fx", "fx"), ("it", None)],
)
def test_which_tool_is_meant(proposed, meant):
    assert naming.tool_meant(proposed, ["to_fahrenheit"]) == meant


@pytest.mark.parametrize(
    ("name", "text", "is_named"),
    [
        ("track_parcel", "fix Track Parcel.", True),
        ("vat", "把vat删掉", True),
        ("vat", "fix vat_rate and private", False),
        ("track_parcel", "track the parcel", False),
    ],
)
def test_what_counts_as_naming(name, text, is_named):
    assert naming.is_in(name, text) is is_named


@pytest.mark.parametrize(
    ("message", "kind"), [("eins plus 2 ist 3", "input"), ("1 plus 2 ist 4", "input"), ("1 plus 2 ist 3", "publish")]
)
async def test_a_value_that_the_user_never_wrote_is_asked_about(say, message, kind):
    events = await say(f"Addiere: {message}", {"do": "new", "examples": ["a=1 b=2 gives 3"]}, draft=fenced(ADD))
    assert asked(events) == kind


async def test_a_reply_in_words_is_input_and_a_new_request_leaves_the_draft_untested(say, shop):
    await say("/new add two numbers", draft=fenced(ADD))
    assert asked(await say("zu 1 und 2 passt 3", {"do": "reply", "examples": ["a=1 b=2 gives 3"]})) == "publish"
    assert "What input should I test add with?" in say.told("understand")
    await say("/new a probe", draft=fenced(tool("return n", parameters="n: int")))
    events = await say("what do we have?", {"do": "list"})
    assert ("probe v1 is saved as an untested draft" in said(events), "- add (v1" in said(events)) == (True, True)
    assert examples(shop) == [(1, 2, "3")]


@pytest.mark.slow
async def test_a_large_library_and_a_long_conversation_stay_within_the_context(say, shop):
    draft = shop.services.authoring.prepare(ADD)
    with shop.backend.store.transaction():
        for number in range(1000):
            shop.backend.store.tools.add(draft.model_copy(update={"name": f"tool_{number}", "version": 1}), "local")
    for number in range(12):
        await say(f"remark {number}: " + "so and so " * 2000, {"do": "answer"}, answer="I see.")
    await say("show tool_3", {"do": "show", "tool": "tool_3"})
    told = say.told("understand")
    assert sizes.tokens(told) < shop.backend.settings.model_context // 2
    assert ("tool_3(a, b)" in told, "remark 11" in told, "remark 0" in told, "more)" in told) == (
        True,
        True,
        False,
        True,
    )


async def test_the_reading_and_the_answer_never_see_a_real_calls_values(say, shop):
    published(shop, tool("return 1 / len(name.split(' ', 1)[1:])", parameters="name: str"), {"name": "a b"})
    shop.agents.create("front", "Be kind.")
    shop.agents.attach("front", "probe")
    shop.tools.call("probe", {"name": "Zebedee"})
    assert "Zebedee" in said(await say("/why probe"))
    await say("who has probe?", {"do": "answer"}, answer="front")
    for purpose in ("understand", "answer"):
        assert ("Zebedee" in say.told(purpose), "front has probe" in say.told(purpose)) == (False, True)


async def test_a_message_of_endless_brackets_is_refused(say):
    for level in ("[", "[1, ", '{"a": ', "(1, 2,\n"):
        with pytest.raises(ToolkilnError, match="nests brackets"):
            await say("try " + level * 5000)
    for flat in ("\x1b[31merror: ", "[1, 2], "):
        assert (await say("what is " + flat * 100, {"do": "list"}))[-1].status == "ok"
