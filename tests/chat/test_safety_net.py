"""Whatever a reading says, `--yes` and `--allow delete` touch only what the user named or made."""

import pytest

from tests.support.chat import Talk, asked, examples
from tests.support.tools import ADD, fenced, published, tool
from toolkiln import ToolkilnError
from toolkiln.domain.grants import Grants
from toolkiln.domain.runs import Case
from toolkiln.domain.traffic import Network
from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay.player import ScriptedWorkshop

LEDGER = ADD.replace("def add", "def ledger")
OTHER = fenced(LEDGER.replace("a + b", "b + a"))
READINGS = [
    {"do": "edit", "tool": "ledger"},
    {"do": "edit"},
    {"do": "test", "tool": "ledger", "examples": ["a=2 b=2 gives 4"]},
    {"do": "publish", "tool": "ledger", "direct": True},
    {"do": "delete", "tool": "ledger"},
    {"do": "rename", "tool": "ledger", "value": "hello"},
    {"do": "attach", "tool": "ledger", "agent": "hello"},
    {"do": "attach", "tool": "run_python", "agent": "bank"},
    {"do": "detach", "tool": "ledger", "agent": "bank"},
    {"do": "detach"},
    {"do": "why", "tool": "ledger", "fix": True},
    {"do": "delete", "agent": "bank"},
    *({"do": "agents", "agent": "bank", "verb": verb, "value": "hello"} for verb in ("instructions", "add_instructions", "model", "pause", "delete")),
]  # fmt: skip
# No flag agrees to these, whether the tool was named or not.
ALWAYS_ASKED = [
    {"do": "new", "tool": "ledger", "examples": ["a=2 b=2 gives 4"]},
    {"do": "rollback", "tool": "ledger", "numbers": [1]},
    {"do": "drop", "tool": "ledger", "numbers": [1]},
]


@pytest.fixture
def shop(home):
    with ScriptedWorkshop(home, ScriptedModel(), max_attempts=2) as shop:
        for comment in ("", "# Second.\n"):
            published(shop, LEDGER + comment)
        shop.tools.add(f"{LEDGER}# A draft.\n")
        shop.tools.test("ledger", {"a": 1, "b": 2}, expect=3)
        shop.tools.call("ledger", {"a": "two", "b": 2})
        shop.agents.create("bank", "Be exact.")
        shop.agents.attach("bank", "ledger")
        yield shop


def holdings(shop):
    return [
        (one.name, one.digest, one.live_version, examples(shop, one.name)) for one in shop.tools.list()
    ], shop.agents.list()


def unattended(shop):
    talk = Talk(shop, yes=True)
    talk.allows.append("delete")
    return talk


async def test_no_reading_changes_what_was_not_named(shop):
    before = holdings(shop)
    for reading in READINGS + ALWAYS_ASKED:
        # Looking at a tool makes it the one in hand, and must not make it the user's.
        looks = [{"do": "show", "tool": "ledger"}, {"do": "list"}]
        events = await unattended(shop)("hello, 2 and 2 is 4", *looks, reading, draft=OTHER, repair=OTHER)
        assert (asked(events) is not None, holdings(shop)) == (True, before), reading


@pytest.mark.parametrize("reading", [one for one in READINGS if one["do"] != "why"], ids=str)
async def test_control_the_same_reading_acts_on_what_was_named(shop, reading):
    before = holdings(shop)
    await unattended(shop)("hello python, ledger and bank, 2 and 2 is 4", reading, draft=OTHER)
    assert holdings(shop) != before


async def test_a_person_can_say_that_they_meant_it_or_that_they_did_not(shop):
    say, reading = unattended(shop), {"do": "publish", "tool": "ledger"}
    assert "Do you mean ledger" in (await say("publish the sum thing", reading))[-2].text
    await say("no")
    assert shop.tools.get("ledger").live_version == 2
    await say("publish the sum thing", reading)
    await say("yes")
    assert shop.tools.get("ledger").live_version == 3


@pytest.mark.parametrize(
    ("reading", "plainly"),
    [
        ({"do": "attach", "tool": "run_python", "agent": "bank"}, "let bank run Python"),
        ({"do": "agents", "verb": "pause", "agent": "bank"}, "Pause bank"),
    ],
)
async def test_a_misread_question_about_an_agent_changes_nothing(shop, reading, plainly):
    before = holdings(shop)
    assert (asked(await Talk(shop)("what does bank do?", reading)) is not None, holdings(shop)) == (True, before)
    assert asked(await Talk(shop)(plainly, reading)) is None
    assert holdings(shop) != before


@pytest.mark.parametrize(("holds", "live"), [(True, 2), (False, 4)])
async def test_a_reading_that_both_holds_and_publishes_holds(shop, holds, live):
    readings = {"do": "edit", "tool": "ledger", "draft": holds}, {"do": "publish", "tool": "ledger"}
    await unattended(shop)("swap the terms in ledger", *readings, draft=OTHER)
    assert shop.tools.get("ledger").live_version == live


async def test_trying_someones_draft_does_not_publish_it(shop):
    await unattended(shop)("try ledger with a=2 b=2", {"do": "test", "tool": "ledger"})
    assert shop.tools.get("ledger").live_version == 2


async def test_the_gate_runs_no_draft_beyond_the_grants_that_were_agreed(shop):
    shop.credentials.set("KEY", "made-up-value")
    draft = shop.services.authoring.prepare(tool("return 1", header='credentials = ["KEY"]'))
    with pytest.raises(ToolkilnError, match="nobody has agreed"):
        shop.services.proof.test_draft(draft, Case.of({}), Network(), Grants())
    assert shop.services.proof.test_draft(draft, Case.of({}), Network(), draft.grants).ok


@pytest.mark.parametrize(("is_small", "question"), [(True, "meant"), (False, None)])
async def test_a_small_models_detach_among_several_actions_is_asked_about(shop, is_small, question):
    shop.model.is_small, say = is_small, unattended(shop)
    events = await say("bank keeps ledger", {"do": "list"}, {"do": "detach", "tool": "ledger", "agent": "bank"})
    assert (asked(events), bool(shop.tools.get("ledger").agents)) == (question, is_small)
    await say("yes")
    assert not shop.tools.get("ledger").agents


@pytest.mark.parametrize(("verdict", "question"), [("that isn't correct", "input"), ("check it", None)])
async def test_a_complaint_that_is_misread_as_a_test_is_not_kept(shop, verdict, question):
    before, reading = holdings(shop), {"do": "test", "tool": "ledger", "examples": ["a=2 b=2 gives 4"]}
    events = await unattended(shop)(f"ledger with a=2 b=2 gives 4, {verdict}", reading)
    assert (asked(events), holdings(shop) == before) == (question, bool(question))


async def test_a_version_that_a_small_model_made_up_is_not_rolled_back_to(shop):
    shop.model.is_small = True
    events = await Talk(shop)("undo ledger", {"do": "rollback", "tool": "ledger", "numbers": [7]})
    assert events[-2].text.startswith("Make ledger v1 live again")
