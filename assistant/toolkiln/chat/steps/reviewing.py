"""What the user sees before the publish question: what an edit changes, and results that are worth a look.

Nothing here waits for an answer, so a headless run is never held up.
"""

from contextlib import suppress

from toolkiln.chat import cues, sampling
from toolkiln.chat.plan import Work
from toolkiln.chat.steps.history import show_diff
from toolkiln.chat.steps.library import target
from toolkiln.chat.turn import Turn
from toolkiln.domain.errors import Refused
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import Revision, Tool
from toolkiln.services import Services
from toolkiln.services.calls.trials import NotTried
from toolkiln.services.library import edge_inputs

_MOST_NASTY = 8


async def review(turn: Turn) -> str:
    plan, notes, services, tool = turn.plan, turn.notes, turn.services, await target(turn)
    head = await turn.run(services.history.revision, tool.name, tool.version)
    is_ordered = plan.action.direct or (cues.bear_out("publish", plan.action.text) and not plan.holds)
    if is_ordered and tool.name in notes.held:
        notes.held.remove(tool.name)
    if not plan.action.direct and (plan.work or (tool.status == "draft" and notes.reviewed != head.digest)):
        if tool.live_version and tool.status == "draft":
            await show_diff(turn, await turn.run(services.history.diff, tool.name))
        if plan.work is not None or await turn.run(services.proof.is_ready, head):
            await _ask_about_edges(turn, head, plan.work, is_thorough=plan.is_thorough)
        notes.reviewed = head.digest
    plan.work = None
    if tool.name in notes.held and tool.status == "draft":
        await _hold(turn, tool)
        return "held"
    return "shown"


async def try_nasty_inputs(turn: Turn) -> None:
    tool = await target(turn)
    head = await turn.run(turn.services.history.revision, tool.name, tool.version)
    await _ask_about_edges(turn, head, None, is_thorough=True)


async def _hold(turn: Turn, tool: Tool) -> None:
    plan = turn.plan
    stays = f", and v{tool.live_version} stays live" if tool.live_version else ""
    attachments = [] if tool.live_version else [one for one in plan.actions if one.do == "attach"]
    plan.actions = [one for one in plan.actions if one not in attachments]
    later = "".join(f", then /attach {tool.name} to {one.agent}" for one in attachments)
    ready = f"When you are ready: /publish {tool.name}{later}"
    await turn.say(f"As you asked, {tool.name} v{tool.version} stays a draft{stays}. {ready}")


async def _ask_about_edges(turn: Turn, head: Revision, work: Work | None, *, is_thorough: bool) -> None:
    notes, services = turn.notes, turn.services
    own = [run for run in notes.runs if run.tool == head.name and run.ok]
    known = [Case.of(run.input) for run in own]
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
    if not (work and head.parameters and not head.grants and (source := await sampling.rival(turn, work))):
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
