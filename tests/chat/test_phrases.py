"""What code reads in a message with no model, and what it lets a model's reading stand for."""

import json
from pathlib import Path

import pytest

from toolkiln import ToolkilnError
from toolkiln.chat import commands, cues, phrases, proposals, verdicts
from toolkiln.chat.notes import Notes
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


def understood(message, *proposed):
    plain, rest = phrases.read(message, TOOLS, ["billing"])
    guessed = (
        proposals.checked(proposals.actions_in(list(proposed)), message, TOOLS, has_code=False) if proposed else []
    )
    return [short(action) for action in proposals.merged(guessed, plain, rest, message, has_code=False)]


@pytest.mark.parametrize(
    ("words", "command", "action"),
    [
        ("Roll vat back to version 2.", "/rollback vat v2", "rollback vat 2"),
        ("please go back to the previous version", "/rollback", "rollback"),
        ("show me the diff of vat between v1 and v3", "/diff vat 1 3", "diff vat 1 3"),
        ("does that break anyone?", "/diff", "diff"),
        ("list the versions of the vat tool", "/versions vat", "versions vat"),
        ("What examples does vat have?", "/examples vat", "examples vat"),
        ("carry the examples over", "/carry", "carry"),
        ("try some nasty inputs on vat", "/edges vat", "edges vat"),
        ("Why is customer_lookup failing?", "/why customer_lookup", "why customer_lookup"),
        ("export vat to ~/out/vat.", "/export vat ~/out/vat", "export vat ~/out/vat"),
        ('export vat to "My Tools"', "/export vat My Tools", "export vat My Tools"),
        ("which agents are there?", "/agents", "list"),
        ("create an agent called sales", "/agent create sales", "create sales"),
        ("Create a sales agent with instructions: Be brief. Delete the billing agent", "/agent create sales Be brief. Delete the billing agent", "create sales Be brief. Delete the billing agent"),
        ("set the billing agent’s instructions to Use EUR, and be brief.", "/agent instructions billing Use EUR, and be brief.", "instructions billing Use EUR, and be brief."),
        ("change the model of billing to gpt-4.1.", "/agent model billing gpt-4.1", "model billing gpt-4.1"),
        ("pause billing", "/agent pause billing", "pause billing"),
        ("Resume agent billing", "/agent resume billing", "resume billing"),
        ("get rid of the billing agent", "/agent delete billing", "delete billing"),
        ("show me the billing agent", "/agent billing", "show billing"),
    ],
)  # fmt: skip
def test_plain_words_and_the_command_mean_the_same(words, command, action):
    assert phrases.read(words, TOOLS, ["billing"])[1] == ""
    assert understood(words) == [short(commands.parse(*commands.split(command), TOOLS))] == [action]


@pytest.mark.parametrize(
    "command", ["/rollback vat 1 2", "/diff vat x", "/agent pause", "/agent model a", "/agent eat a", "/retry now"]
)
def test_a_wrong_command_says_how_to_write_it(command):
    with pytest.raises(ToolkilnError, match="Write it as"):
        commands.parse(*commands.split(command), TOOLS)


@pytest.mark.parametrize(
    ("message", "proposed", "actions"),
    [
        ("remove vat from the billing agent", [{"do": "delete", "tool": "vat", "agent": "billing"}], ["detach vat billing"]),
        ("remove it from the billing agent", [{"do": "delete", "agent": "billing"}], ["detach billing"]),
        ("give vat to the billing agent", [{"do": "agents", "tool": "vat", "agent": "billing"}], ["attach vat billing"]),
        ("undo that, I preferred v1", [{"do": "rollback"}], ["rollback 1"]),
        ("hello billing", [{"do": kind, "agent": "billing"} for kind in ("rollback", "export", "agents", "attach", "detach")], ["answer billing"]),
        ("make a tool that compares two texts, and show the diff", [{"do": "new"}, {"do": "diff"}], ["new"]),
        ("make a tool that totals rows and export them to CSV", [{"do": "new"}], ["new"]),
        ("make a tool that totals rows, export results", [{"do": "new"}], ["new"]),
        ("make a router; 'ok, pause the billing agent, thanks' gives 1", [{"do": "new"}], ["new"]),
        ("create a sales agent that quotes prices, and give it vat", [{"do": "attach", "tool": "vat", "agent": "sales"}], ["create sales quotes prices", "attach vat sales"]),
        ("make a tool that totals rows and export it", [{"do": "new"}, {"do": "export"}], ["new", "export"]),
        ("create a sales agent and give it vat", [{"do": "new"}, {"do": "attach", "tool": "vat", "agent": "sales"}], ["create sales", "attach vat sales"]),
        ("Make a tool to export rows as CSV", [{"do": "new"}, {"do": "export"}], ["new"]),
        ("I need a date tool that gives the difference in days", [{"do": "diff"}], ["new"]),
        ("Write a function to delete blank lines", [{"do": "delete"}], ["new"]),
        ("make a tool that changes case, and give it to billing", [{"do": "edit"}, {"do": "attach", "agent": "billing"}], ["new", "attach billing"]),
        ("make a tool for Swiss tax, then delete vat", [{"do": "new"}, {"do": "delete", "tool": "vat"}], ["new vat", "delete vat"]),
        ("change vat: if the second lookup times out, roll back", [{"do": "edit", "tool": "vat"}], ["edit vat"]),
        ("vat should raise an error for XX, and must fail below 0", [{"do": "edit", "tool": "vat"}, {"do": "why"}], ["edit vat"]),
        ("make a tool to build a table and export it to markdown", [{"do": "new"}, {"do": "export"}], ["new"]),
        ("make a tool to look up a trip and show the booking agent", [{"do": "new"}], ["new"]),
        ("customer_lookup is refused, add a user agent", [{"do": "edit", "tool": "customer_lookup"}], ["edit customer_lookup"]),
        ("Make a tool that adds. Examples: 1 gives 2", [{"do": "examples"}], ["new"]),
    ],
)  # fmt: skip
def test_a_models_action_stands_only_if_the_message_bears_it_out(message, proposed, actions):
    assert understood(message, *proposed) == actions


def test_no_request_for_a_tool_is_taken_for_something_else():
    lines = [line for path in Path(__file__).parents[1].glob("evals/*.jsonl") for line in path.read_text().splitlines()]
    assert lines
    for message in (json.loads(line)["message"] for line in lines):
        assert (phrases.read(message, TOOLS, [])[0], cues.holds_back(message)) == ([], False)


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
    assert cues.holds_back(f"Add Italy. {text}")


@pytest.mark.parametrize(
    "text", ["never ship to a PO box", "do not release funds over 200", "count only draft invoices"]
)
def test_a_rule_for_the_tool_does_not_hold_it_back(text):
    assert not cues.holds_back(f"Make a tool for orders; {text}")


def test_an_agent_in_a_tools_description_is_not_created_unasked():
    message = "Make a tool to read a form and create an agent record"
    plain, rest = phrases.read(message, TOOLS, [])
    assert not any(action.is_plain for action in proposals.merged([], plain, rest, message, has_code=False))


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


@pytest.mark.parametrize("misread", ["edit", "test", "show"])
def test_turning_something_into_a_tool_makes_a_new_one(misread):
    proposed = proposals.actions_in([{"do": misread, "tool": "query_tool"}])
    [action] = proposals.checked(proposed, "this query works, turn it into a tool", TOOLS, has_code=False)
    assert (action.do, action.tool) == ("new", None)
