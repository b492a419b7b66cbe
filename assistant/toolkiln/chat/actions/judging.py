"""The user's verdicts on results: a right one becomes an example, and a wrong one starts a repair."""

from toolkiln.chat.plan import Work
from toolkiln.chat.reading import commands, verdicts
from toolkiln.chat.reading.verdicts import Unclear, Verdict
from toolkiln.chat.steps.reconciling import changes_to
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import Revision


async def judge(turn: Turn) -> None:
    notes, answer = turn.notes, turn.answer_to("example")
    if answer and not await turn.settle(answer):
        await turn.say("The examples stay as they are.")
        return
    found = verdicts.read(turn.plan.action.text, notes)
    if isinstance(found, Unclear):
        await turn.say(found.advice)
        return
    if not found:
        none = "There is no result to keep yet. Run one with /test."
        raise commands.wrong_use("keep") if notes.runs or notes.questions else ToolkilnError(none)
    tool = await turn.run(turn.services.tools.get, found[0].run.tool)
    head = await turn.run(turn.services.history.revision, tool.name, tool.version)
    turn.turn_to(tool.name)
    if not answer:
        await _ask_if_it_changes_anything(turn, head, found)
    for verdict in found:
        await _take(turn, verdict)
    if not (corrections := [verdict.instead for verdict in found if verdict.instead]):
        return
    turn.draft = None
    turn.plan.work = Work.on(head, "Make it pass these examples too.", corrections)
    turn.work.may_correct = True


async def _ask_if_it_changes_anything(turn: Turn, head: Revision, found: list[Verdict]) -> None:
    corrections = [verdict.instead for verdict in found if verdict.instead]
    lines = [f"{one.doubt} My reading: {one.as_call(head.name)}" for one in corrections if one.doubt]
    if any(one.bind(head).key == turn.notes.failure for one in corrections):
        lines.append(turn.model_will_see("the input of that real call").strip())
    if not turn.plan.action.direct:
        right = [verdict.run for verdict in found if verdict.is_right and not _is_settled(verdict)]
        cases = [run.as_case(run.result) if run.ok else run.as_case(expect_error=True) for run in right]
        cases += [one.bind(head) for one in corrections]
        lines.append(await changes_to(turn, head.name, cases))
    if lines := list(filter(None, lines)):
        raise Paused("example", "\n".join([*lines, "Is that what you want?"]), tool=head.name)


async def _take(turn: Turn, verdict: Verdict) -> None:
    run, notes = verdict.run, turn.notes
    if not (verdict.is_right or verdict.instead):
        number = next(number for number, asked in notes.questions.items() if asked == run)
        await turn.say(f'What should {run.as_call} give? Say "{number} should be ..." or "{number} should fail".')
        return
    if verdict.is_right and _is_settled(verdict):
        await turn.say(f"That is an example already: {run.as_call} should give {run.expectation}.")
    elif verdict.is_right:
        kept = await turn.run(turn.services.tools.confirm, run.tool, run)
        await turn.say(f"Kept as an example: {run.as_call} should give {kept.expectation}.")
    notes.runs = [other for other in notes.runs if other.input != run.input]
    notes.questions = {number: other for number, other in notes.questions.items() if other.input != run.input}


def _is_settled(verdict: Verdict) -> bool:
    return bool(verdict.run.matched) and verdict.run.expect_kind != "runs"
