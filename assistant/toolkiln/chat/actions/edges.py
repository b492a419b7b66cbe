"""Results at the edges, for the user to judge. Nothing here waits for an answer."""

from toolkiln.chat.author import asking
from toolkiln.chat.plan import Work
from toolkiln.chat.targets import target
from toolkiln.chat.turn import Turn
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision

_MOST_NASTY = 8


async def try_nasty_inputs(turn: Turn) -> None:
    tool = await target(turn)
    head = await turn.run(turn.services.history.revision, tool.name, tool.version)
    await ask_about_edges(turn, head, None, is_thorough=True)


async def ask_about_edges(turn: Turn, head: Revision, work: Work | None, *, is_thorough: bool) -> None:
    notes, proof = turn.notes, turn.services.proof
    own = [run for run in notes.runs if run.tool == head.name and run.passed]
    known = [Case.of(run.input) for run in own if run.ok]
    found = await turn.run(proof.try_edges, head, await _rival(turn, head, work), cases=known)
    asked = [(run, " (the call that failed)") for run in own if work and work.failure == Case.of(run.input).key]
    asked += [(one.run, f" (another draft gives {one.other.outcome})" if one.other else "") for one in found]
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


async def _rival(turn: Turn, head: Revision, work: Work | None) -> Revision | None:
    """A second draft that passes the examples too. Inputs on which the two disagree make the best questions."""
    if not (work and head.parameters and not head.grants and (source := await asking.rival(turn, work))):
        return None
    return await turn.run(turn.services.proof.rival_of, head, source)
