"""Each conversation that a release left open goes on to the right end.

An end is judged by all that has changed in the home, and by what was sent. No step, plan or wording is named, so the
flow is free to change.
"""

import hashlib
from dataclasses import dataclass

import pytest

from tests.promises.surroundings import FOLDER, NEGATE, TYPED_SECRET
from tests.support.tools import collect, tool
from toolkiln import ToolkilnError

pytestmark = pytest.mark.slow

GONE = None
TRIPLING = tool("return number * 3", parameters="number: int", name="double")
SHARING = tool("return total // people if people else 0", parameters="total: int, people: int", name="share")


def live(version):
    return {"newest": version, "live": version}


def draft(version, live=None):
    return {"newest": version, "live": live}


def gives(expect, **input):
    return input, expect


def front(*tools, instructions="Be kind."):
    return {"agent front": (instructions, list(tools))}


@dataclass
class Ends:
    """What changes after a yes, and after a no. `draft` is what the model writes if it is asked for code."""

    yes: dict
    no: dict
    draft: str = NEGATE


NEGATES = {"negate": live(1), "examples of negate": [gives(-4, number=4)]}
UNTESTED = {"negate": draft(1)}
TRIPLES = {"double": live(2), "examples of double": [gives(12, number=4)]}
PAUSES = {
    "secret": Ends(NEGATES | {"credential API_KEY": True}, NEGATES),
    "similar": Ends(NEGATES, {}),
    "sandbox": Ends(NEGATES | {"sandbox": "process"}, {}),
    "replace": Ends({"double": live(2), "examples of double": [gives(8, number=4), gives(10, number=5)]}, {}),
    "review-in-chat": Ends(NEGATES, {}),
    "review-of-a-saved-tool": Ends({}, {}),
    "grant": Ends(NEGATES, {}),
    "grant-and-do-not-publish": Ends(
        NEGATES | {"negate": draft(1), "status": "failed"} | front("double"), front("double")
    ),
    "credential": Ends({"asks": "credential"}, UNTESTED),
    "input": Ends({"asks": "input"}, UNTESTED),
    "input-suggested": Ends({"negate": live(1), "examples of negate": [gives(-12, number=12)]}, UNTESTED),
    "carry-in-an-edit": Ends(
        {"double": live(2), "examples of double": [gives(8, amount=4)]}, {"double": draft(2, live=1)}
    ),
    "example-in-an-edit": Ends(TRIPLES, {"double": draft(2, live=1)}),
    "send": Ends(
        {
            "sent": [{"ref": "asked"}],
            "examples of pay": [gives({"ref": "asked"}, ref="asked"), gives({"ref": "first"}, ref="first")],
        },
        {},
    ),
    "send-the-second": Ends(
        {
            "sent": [{"tip": "two"}],
            "tip": live(1),
            "examples of tip": [gives({"tip": "one"}, ref="one"), gives({"tip": "two"}, ref="two")],
        },
        {"tip": draft(1)},
    ),
    "rerun": Ends(NEGATES, NEGATES | {"negate": draft(1), "status": "failed"}),
    "publish": Ends({"triple": live(1)} | front("double", "greet", "triple"), {}),
    "agent-to-attach-to": Ends({"agent sales": ("", ["vat"])}, {}),
    "agent-to-create": Ends({"agent sales": ("", [])}, {}),
    "delete-a-tool": Ends({"double": GONE, "examples of double": GONE} | front("greet"), {}),
    "delete-an-agent": Ends({"agent front": GONE}, {}),
    "change-an-agent": Ends(front("double", "greet", instructions="Be brief."), {}),
    "change-by-exporting": Ends({"file double/double.py": True}, {}),
    "example-to-drop": Ends({"examples of double": GONE}, {}),
    "example-to-correct": Ends(TRIPLES, {}, TRIPLING),
    "carry": Ends({"examples of square": [gives(9, length=3)]}, {}),
    "rollback": Ends({"greet": live(1)}, {}),
    "fix": Ends({"share": live(2)}, {}, SHARING),
    "call": Ends({"sent": [{"amount": 5}, {"ref": "next"}]}, {"sent": [{"ref": "next"}]}),
    "call-by-a-caller": Ends({"sent": [{"amount": 9}]}, {}),
    "call-in-run-python": Ends({"sent": [{"amount": len("earlier")}]}, {}),
    # The home has an endpoint by the time these are answered, so nothing is downloaded.
    "download-to-understand": Ends(NEGATES, {}),
    "download-to-draft": Ends(NEGATES, {}),
    "download-to-document": Ends(NEGATES, {}),
    "download-to-read-input": Ends({"asks": "input"}, {}),
    "download-to-answer": Ends({}, {}),
    "download-for-an-agent": Ends({}, {}),
}
# The mock writes the right code whatever it is asked, so these must be seen to reach it after a yes.
WORDS_FOR_THE_MODEL = {
    "secret": "negates a number",
    "similar": "make a tool for it",
    "sandbox": "negates a number",
    "rerun": "negates a number",
    "fix": "ZeroDivisionError",
    "call-in-run-python": "Pay, then wire",
    "download-to-understand": "Negating numbers would help us",
    "download-to-draft": "negates a number",
    "download-to-read-input": "a dozen turns into two dozen",
    "download-to-answer": "What is a sandbox",
    "download-for-an-agent": "Good morning",
}


def holdings(shop):
    held = {"sandbox": shop.sandbox}
    for one in shop.tools.list():
        held[one.name] = draft(one.version, one.live_version)
        examples = [(example.input, example.expect) for example in shop.tools.examples(one.name)]
        held[f"examples of {one.name}"] = sorted(examples, key=repr) or GONE
    held |= {f"agent {agent.name}": (agent.instructions, sorted(agent.tools)) for agent in shop.agents.list()}
    held |= {f"credential {credential.name}": True for credential in shop.credentials.list()}
    return held | {f"file {path.relative_to(FOLDER)}": True for path in FOLDER.glob("*/double.py")}


def question_in(shop, conversation):
    return next((one for one in shop.approvals.list() if one.conversation == conversation), None)


async def changes(shop, services, conversation, turn):
    """Plays the turn, and agrees to publish whenever that is offered afterwards."""
    before = holdings(shop)
    *_, done = await collect(turn)
    while (question := question_in(shop, conversation)) and question.kind == "publish":
        *_, done = await collect(shop.chat.decide(question.id, approve=True))
    after = holdings(shop) | {
        "sent": services.payments or None,
        "asks": question and question.kind,
        "status": None if done.status in ("ok", "waiting") else done.status,
    }
    print(done)  # Shown with a failure.
    return {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}


async def answered(shop, stored, services, name, approve):
    conversation = stored.facts["conversations"].get(name, name)
    services.draft = PAUSES[name].draft
    question = question_in(shop, conversation)
    changed = await changes(shop, services, conversation, shop.chat.decide(question.id, approve))
    assert question.id not in [one.id for one in shop.approvals.list()]
    return changed


def test_every_open_question_has_its_ends_here(stored):
    conversations = {stored.facts["conversations"].get(name, name) for name in PAUSES}
    assert {approval["conversation"] for approval in stored.facts["shown"]["approvals"]} == conversations


@pytest.mark.parametrize("name", PAUSES)
async def test_yes(old, stored, services, name):
    assert await answered(old, stored, services, name, True) == PAUSES[name].yes
    assert WORDS_FOR_THE_MODEL.get(name, "") in services.told_to_the_model


@pytest.mark.parametrize("name", PAUSES)
async def test_no(old, stored, services, name):
    assert await answered(old, stored, services, name, False) == PAUSES[name].no


@pytest.mark.parametrize(
    ("conversation", "message", "changed"),
    [
        ("grant", "yes", NEGATES),
        ("input", "4 gives -4", NEGATES),
        ("credential", "made-up-new-7730-rty", NEGATES | {"credential NEW_TOKEN": True}),
        ("send", '{"accepted": {"ref": "asked"}}', {"examples of pay": PAUSES["send"].yes["examples of pay"]}),
        ("model-failed", "/retry", NEGATES),
        ("question-lapsed", "/retry", {"asks": "delete"}),
        ("unchecked-result", "/keep", {"examples of double": [gives(8, number=4), gives(100, number=50)]}),
        ("numbered-results", "/keep 1", {"examples of double": [gives(-8, number=-4), gives(8, number=4)]}),
        ("held-back", "/test", {}),
        ("held-back", "/publish", {"sketch": live(1)}),
    ],
)
async def test_a_message_goes_on_from_what_was_stored(old, services, conversation, message, changed):
    assert await changes(old, services, conversation, old.chat.send(message, conversation)) == changed


async def test_the_secret_that_waited_is_the_one_that_is_stored(old):
    await collect(old.chat.decide(question_in(old, "secret").id, approve=True))
    hashing = "return hashlib.sha256(os.environ['API_KEY'].encode()).hexdigest()"
    probe = old.tools.add(tool(hashing, above="import hashlib, os", header='credentials = ["API_KEY"]'))
    assert old.tools.test(probe.name).result == hashlib.sha256(TYPED_SECRET.encode()).hexdigest()


async def test_a_saved_tool_runs_only_after_a_yes_to_its_review(old, stored, services):
    with pytest.raises(ToolkilnError, match="review"):
        old.tools.test("unreviewed")
    await answered(old, stored, services, "review-of-a-saved-tool", True)
    assert old.tools.test("unreviewed").ok


@pytest.mark.parametrize(
    ("name", "known", "unknown"),
    [
        ("grant", '"step": "consent"', '"step": "unheard_of"'),
        ("grant-and-do-not-publish", '"holds":', '"unheard_of":'),
        ("publish", '"agent":', '"unheard_of":'),
        ("send-the-second", '"finished":', '"unheard_of":'),
        ("call-in-run-python", '"earlier":', '"unheard_of":'),
    ],
)
async def test_control_a_plan_that_is_misread_is_noticed(damaged, stored, services, name, known, unknown):
    try:
        shop = damaged(f"UPDATE pending SET plan = replace(plan, '{known}', '{unknown}');")
        changed = await answered(shop, stored, services, name, True)
    except ToolkilnError as refusal:
        changed = refusal
    assert changed != PAUSES[name].yes
