"""Results at the edges, for the user to judge. Nothing here waits for an answer."""

from toolkiln.chat.plan import Work
from toolkiln.chat.targets import target
from toolkiln.chat.turn import Turn
from toolkiln.domain.runs import Run
from toolkiln.domain.tools import Revision

_MOST_NASTY = 8


async def try_nasty_inputs(turn: Turn) -> None:
    tool = await target(turn)
    head = await turn.run(turn.services.history.revision, tool.name, tool.version)
    await ask_about_edges(turn, head, None, is_thorough=True)


async def ask_about_edges(turn: Turn, head: Revision, work: Work | None, *, is_thorough: bool) -> None:
    notes, proof = turn.notes, turn.services.proof
    own = [run for run in notes.runs if run.tool == head.name and run.passed]
    known = [run.as_case() for run in own if run.ok]
    disputed = await turn.run(proof.disputes, head)
    found = await turn.run(proof.try_edges, head, cases=known)
    asked = [(run, " (the call that failed)") for run in own if work and work.failure == run.as_case().key]
    asked += [(_unjudged(run), f" (a second opinion expects {run.expectation})") for run in disputed]
    asked += [(run, "") for run in found if all(run.input != other.input for other in disputed)]
    if is_thorough:
        seen, nasty = [run.input for run, _ in asked], await turn.run(proof.try_nasty, head, known, _MOST_NASTY)
        asked += [(run, "") for run in nasty if run.input not in seen]
    notes.questions = {number: run for number, (run, _) in enumerate(asked[:_MOST_NASTY], 1)}
    notes.failure = work.failure if work and not work.may_show_model else None
    if not asked:
        if is_thorough:
            await turn.say("I could try no nasty input: that takes an input to vary, and a run with no side effect.")
        return
    notes.runs = [run for run in own if run.matched is None or run.expect_kind == "runs"]
    lines = [f"{number}. {run.as_call} gives {run.outcome}{note}" for number, (run, note) in enumerate(asked, 1)]
    question, everything = ("Is this right?", "") if len(lines) == 1 else ("Are these right?", '"all correct", ')
    ways = (
        f'You need not answer. To keep an example, say {everything}"1 is right", "1 should be ..." or "1 should fail".'
    )
    await turn.say("\n".join([question, *lines[:_MOST_NASTY], ways]))


def _unjudged(run: Run) -> Run:
    """So that "1 is right" keeps what the tool gave."""
    return run.model_copy(update={"matched": None, "expect": None, "expect_kind": None})
