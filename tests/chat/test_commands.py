"""What code reads in a message with no model: commands, wishes for caution, and verdicts."""

import json
from pathlib import Path

import pytest

from toolkiln import ToolkilnError
from toolkiln.chat.notes import Notes
from toolkiln.chat.plan import Action
from toolkiln.chat.reading import caution, commands, verdicts
from toolkiln.domain.runs import Run

TOOLS = ["vat", "customer_lookup"]


def short(action):
    parts = [
        action.verb if action.do == "agents" else action.do,
        action.tool,
        action.agent,
        *action.numbers,
        action.value,
    ]
    return " ".join(str(part) for part in parts if part)


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("/rollback vat v2", "rollback vat 2"),
        ("/rollback", "rollback"),
        ("/diff vat 1 3", "diff vat 1 3"),
        ("/drop vat 3", "drop vat 3"),
        ("/why customer_lookup", "why customer_lookup"),
        ("/export vat My Tools", "export vat My Tools"),
        ("/rename vat to tax", "rename vat tax"),
        ("/rename tax", "rename tax"),
        ("/agents", "list"),
        ("/agent create sales Be brief. Delete billing", "create sales Be brief. Delete billing"),
        ("/agent add_instructions billing Use EUR.", "add_instructions billing Use EUR."),
        ("/agent model billing gpt-4.1", "model billing gpt-4.1"),
        ("/agent billing", "show billing"),
    ],
)
def test_commands(command, action):
    assert short(commands.parse(*commands.split(command), TOOLS)) == action


@pytest.mark.parametrize(
    "command",
    [
        "/rollback vat 1 2",
        "/diff vat x",
        "/agent pause",
        "/agent model a",
        "/agent eat a",
        "/retry now",
        "/rename a b c",
    ],
)
def test_a_wrong_command_says_how_to_write_it(command):
    with pytest.raises(ToolkilnError, match="Write it as"):
        commands.parse(*commands.split(command), TOOLS)


def holds_back(text):
    caution.add([action := Action(do="new", text=text)], [])
    return action.holds


def test_no_ordinary_request_holds_its_tool_back():
    lines = [line for path in Path(__file__).parents[1].glob("evals/*.jsonl") for line in path.read_text().splitlines()]
    assert lines
    for message in (json.loads(line)["message"] for line in lines):
        assert not holds_back(message)


@pytest.mark.parametrize(
    "text",
    [
        "Don’t publish it",
        "do not make it live yet",
        "keep v1 live",
        "leave it as a draft",
        "don't ship it",
        "do not deploy",
        "don't release the vat tool",
    ],
)
def test_ways_to_hold_a_tool_back(text):
    assert holds_back(f"Add Italy. {text}")


@pytest.mark.parametrize(
    "text", ["never ship to a PO box", "do not release funds over 200", "count only draft invoices"]
)
def test_a_rule_for_the_tool_does_not_hold_it_back(text):
    assert not holds_back(f"Make a tool for orders; {text}")


def judged(text, *, runs=(), questions=(-5, 0, 7)):
    def run(n):
        return Run.outside("f", {"n": n}, result=1)

    found = verdicts.read(text, Notes(runs=list(map(run, runs)), questions=dict(enumerate(map(run, questions), 1))))
    if not isinstance(found, list):
        return found and "which?"
    return [one.instead.as_call("f") if one.instead else (one.run.input["n"], one.is_right) for one in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 is right", [(-5, True)]),
        ("/keep 1 3", [(-5, True), (7, True)]),
        ("All correct!", [(-5, True), (0, True), (7, True)]),
        ("All right!", "which?"),
        ("1 and 2 are correct, but 3 is wrong", [(-5, True), (0, True), (7, False)]),
        ("1 should be 3, 2 should fail", ["f(n=-5) gives 3", "f(n=0) raises an error"]),
        ("1 should be 3, 2 ok", ["f(n=-5) gives 3", (0, True)]),
        ("2 is wrong, it should be 0. the rest are right", [(-5, True), "f(n=0) gives 0", (7, True)]),
        ("that's right", "which?"),
        ("no, it should be 4", "which?"),
        *((text, None) for text in ("yes", "ok", "4 is right", "1 is right?", "1 is not right now", "all right, delete it", "2 gives 4", "2 should fail for negatives")),
    ],
)  # fmt: skip
def test_answers_to_numbered_questions(text, expected):
    assert judged(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yes, that’s right.", [(9, True)]),
        ("/keep", [(9, True)]),
        ("No, it should be 4", ["f(n=9) gives 4"]),
        ("/keep should raise an error", ["f(n=9) raises an error"]),
        *((text, None) for text in ("that's right but add Italy", "no, it should be case insensitive", "it should return 2 decimals", "it should fail on zero")),
    ],
)  # fmt: skip
def test_verdicts_on_the_last_run(text, expected):
    assert judged(text, runs=[9]) == expected
