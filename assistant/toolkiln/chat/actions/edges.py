"""Results at the edges, for the user to judge. Nothing here waits for an answer."""

from contextlib import suppress

from toolkiln.chat.author import asking
from toolkiln.chat.plan import Work
from toolkiln.chat.targets import target
from toolkiln.chat.turn import Turn
from toolkiln.domain.errors import Refused
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import Revision
from toolkiln.services import Services
from toolkiln.services.calls.trials import NotTried
from toolkiln.services.library import edge_inputs

_MOST_NASTY = 8


async def try_nasty_inputs(turn: Turn) -> None:
    tool = await target(turn)
    head = await turn.run(turn.services.history.revision, tool.name, tool.version)
    await ask_about_edges(turn, head, None, is_thorough=True)


async def ask_about_edges(turn: Turn, head: Revision, work: Work | None, *, is_thorough: bool) -> None:
    notes, services = turn.notes, turn.services
    own = [run for run in notes.runs if run.tool == head.name and run.passed]
    known = [Case.of(run.input) for run in own if run.ok]
    found = await turn.run(services.proof.try_edges, head, await _rival(turn, head, work), cases=known)
    asked = [(run, " (the call that failed)") for run in own if work and work.failure == Case.of(run.input).key]
    asked += [(one.run, f" (another draft gives {one.other.outcome})" if one.other else "") for one in found]
    if is_thorough:
        seen = [run.input for run, _ in asked]
        asked += [(run, "") for run in await turn.run(_nasty_runs, services, head, known) if run.input not in seen]
    notes.questions = {number: run for number, (run, _) in enumerate(asked[:_MOST_NASTY], 1)}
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

    def tried() -> Revision | None:
        rival, trials = turn.services.authoring.prepare(source), turn.services.trials()
        is_plain = rival.name == head.name and not rival.grants
        examples = turn.services.proof.examples(head.name)
        return rival if is_plain and all(trials.run(rival, example).passed for example in examples) else None

    with suppress(Refused, NotTried):
        return await turn.run(tried)
    return None


def _nasty_runs(services: Services, head: Revision, known: list[Case]) -> list[Run]:
    known = [*known, *services.proof.examples(head.name)]
    good = next((case for case in known if case.kind != "error" and head.accepts(list(case.input))), None)
    if good is None:
        return []
    settled, trials, runs = {case.key for case in known}, services.trials(), []
    for case in [case for case in edge_inputs.nasty(head, good.input) if case.key not in settled][:_MOST_NASTY]:
        with suppress(NotTried):
            runs.append(trials.run(head, case))
    return runs
