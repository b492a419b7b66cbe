"""New examples beside saved ones. None is changed without the user's word."""

from toolkiln.chat.reading import naming
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.base import count
from toolkiln.domain.runs import Case
from toolkiln.domain.signatures import renames_in_words
from toolkiln.domain.tools import Revision


async def reconcile(turn: Turn) -> bool:
    """Before a draft is tested: ask about the saved examples that it, or the request, would change."""
    work, examples, draft = turn.work, turn.services.examples, await turn.current_draft()
    if answer := turn.answer_to("carry"):
        renames = answer.approval.subject["renames"]
        if not await turn.settle(answer, lambda: work.only_test and examples.carry_over(draft.name, renames)):
            return False
        work.carry = renames
    if answer := turn.answer_to("example"):
        if not await turn.settle(answer):
            return False
        work.may_correct = True
    renames = await turn.run(examples.renames, draft)
    if not renames.items() <= work.carry.items() and _is_wanted(turn, renames):
        raise await carry_question(turn, draft.name, renames)
    if not (work.may_correct or turn.plan.action.direct):
        # Saved examples still have the old names.
        back = {now: was for was, now in (await carried(turn, draft)).items()}
        if changes := await changes_to(turn, draft.name, [one.bind(draft).renamed(back) for one in work.given]):
            raise Paused("example", f"{changes}\nChange that?", tool=draft.name)
    return True


async def carried(turn: Turn, draft: Revision) -> dict[str, str]:
    """The agreed renames that this draft makes. A repair may have gone back on one."""
    renames = await turn.run(turn.services.examples.renames, draft) if turn.work.carry else {}
    return dict(renames.items() & turn.work.carry.items())


async def changes_to(turn: Turn, name: str, cases: list[Case]) -> str:
    """The saved examples that `cases` go against, in words. To pin down "any result" goes against nothing."""
    wanted = {case.key: case for case in cases if case.has_expect}
    return "\n".join(
        f"This changes {example.in_words()}. It would give {wanted[example.key].expectation} instead."
        for example in await turn.run(turn.services.examples.contradicted_by, name, cases)
        if example.kind != "runs" or wanted[example.key].kind == "error"
    )


def _is_wanted(turn: Turn, renames: dict[str, str]) -> bool:
    """An edit that renames a parameter unasked is a fault: it fails the examples, and is repaired."""
    work = turn.work
    request = f"{work.request} {work.brief}"
    said = naming.words(request)
    is_asked_for = any(naming.words(now) <= said for now in renames.values()) or "renam" in request.lower()
    return is_asked_for or bool(work.pasted) or not work.base


async def carry_question(turn: Turn, name: str, renames: dict[str, str]) -> Paused:
    saved = await turn.run(turn.services.proof.examples, name)
    affected = count(sum(bool(renames.keys() & example.input.keys()) for example in saved), "example")
    question = f"In {name}, {renames_in_words(renames)}. Carry its {affected} over? The expected results stay the same."
    return Paused("carry", question, tool=name, renames=renames)


async def cases_for(turn: Turn, draft: Revision) -> list[Case]:
    """The user's new examples, then the saved ones that they do not correct."""
    work = turn.work
    renames = await carried(turn, draft)
    given = [one.bind(draft).renamed(renames) for one in work.given]
    saved = [example.renamed(renames) for example in await turn.run(turn.services.proof.examples, draft.name)]
    if given and work.only_test:
        known = {example.key: example for example in saved}
        return [case if case.has_expect else known.get(case.key, case) for case in given]
    corrected = {case.key for case in given if case.has_expect}
    return [*given, *(example for example in saved if example.key not in corrected)]
