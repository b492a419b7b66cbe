"""Storing a draft: one that passed, one that was never tested, or the one that came closest."""

from typing import NoReturn

from toolkiln.chat.plan import Action
from toolkiln.chat.steps.reconciling import carried, cases_for
from toolkiln.chat.turn import Turn
from toolkiln.domain.base import count, show
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case, Example
from toolkiln.domain.tools import Revision


async def save(turn: Turn) -> str:
    plan, draft = turn.plan, await turn.current_draft()
    # An example that was added elsewhere during the test has not been passed. Publishing runs it.
    cases = [case for case in await cases_for(turn, draft) if case.fingerprint in turn.work.tested]
    revision = await _save(turn, draft, cases, passed=True)
    if (opinion := turn.work.opinion) and opinion.disputed:
        await turn.run(turn.services.proof.add_disputes, revision.name, opinion.disputed)
    notes = "".join(f"\nNote: {warning}" for warning in revision.warnings)
    await turn.tell(f"{revision.name} v{revision.version} {verdict(cases)} It is saved.{notes}")
    sequel = plan.take_sequel(revision.name)
    ordered = [action for action in sequel if action.do == "publish"] or [Action(do="publish", tool=revision.name)]
    # The work stays in hand, for the review.
    plan.actions[:1] = [ordered[0], *(action for action in sequel if action.do != "publish")]
    return "done"


async def keep_untested(turn: Turn) -> str:
    """The user gave no input, or no leave. The draft is theirs all the same."""
    work, draft = turn.work, await turn.current_draft()
    turn.notes.forget_results()
    if work.only_test or draft.digest == work.head_digest:
        return await turn.abandon(f"{draft.name} was not tested, and stays as it is.")
    revision = await turn.run(turn.services.authoring.save, draft, on_top_of=work.head_digest)
    _note(turn, name := revision.name)
    return await turn.abandon(
        f"{name} v{revision.version} is saved as an untested draft. Test it with /test {name} INPUT."
    )


async def give_up(turn: Turn) -> NoReturn:
    work = turn.work
    tried = count(work.attempt, "attempt")
    if failed := [f"- {sight.text[:300]}" for sight in work.looking.seen if not (sight.ok or sight.code)]:
        await turn.say("\n".join(["The model could not see all that it needed:", *failed]))
    if work.closest is None:
        await turn.say("\n".join(["The last draft's problems:", *(f"- {problem}" for problem in work.problems)]))
        raise ToolkilnError(
            f"No draft was usable in {tried}, so nothing was saved. Reword the request, or simplify it."
        )
    closest = await turn.run(
        turn.services.authoring.prepare, work.closest.source, work.language_of(work.closest.source)
    )
    # The last runs may have been another draft's.
    turn.notes.forget_results()
    cases = await cases_for(turn, closest)
    # An example that no call can match would block every later version.
    unfit = [case for case in cases if not isinstance(case, Example) and not closest.accepts(list(case.input))]
    revision = await _save(turn, closest, [case for case in cases if case not in unfit], passed=False)
    name = revision.name
    saved = await turn.run(turn.services.proof.examples, name)
    lines = [
        f"This draft came closest. It is saved as {name} v{revision.version}, and is not published.",
        *(f"- {problem}" for problem in work.closest.problems),
        *(f"Not kept, since {name} takes other arguments: {show(case.input)}" for case in unfit),
        f"If an example is what is wrong, correct it with /test {name} INPUT gives VALUE.",
        *(f"/drop {name} {example.id} drops {example.in_words()}" for example in saved),
        f"Otherwise say what to change: /edit {name} ...",
    ]
    await turn.say("\n".join(lines), source=revision.source)
    raise ToolkilnError(f"No draft passed your examples in {tried}.")


def verdict(cases: list[Case]) -> str:
    checked = sum(case.has_expect for case in cases)
    passed = f"passed {count(checked, 'test')}"
    if checked == len(cases):
        return f"{passed}."
    ran = f"ran on {count(len(cases) - checked, 'input')} with no expected result, so check what it returned."
    return f"{passed}, and {ran}" if checked else ran


async def _save(turn: Turn, draft: Revision, cases: list[Case], *, passed: bool) -> Revision:
    services, work = turn.services, turn.work
    save, carry = services.proof.save_tested, await carried(turn, draft)
    revision = await turn.run(save, draft, cases, passed=passed, on_top_of=work.head_digest, carry=carry)
    _note(turn, revision.name)
    return revision


def _note(turn: Turn, tool: str) -> None:
    turn.turn_to(tool)
    turn.notes.drafts[tool] = list(dict.fromkeys([*turn.notes.drafts.get(tool, []), *turn.work.assumed]))
    if not turn.work.head_digest:
        turn.notes.adopt(tool)
