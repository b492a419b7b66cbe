"""Saved examples. None is changed or dropped without the user's word."""

from toolkiln.chat import commands, naming
from toolkiln.chat.steps.library import target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.base import count
from toolkiln.domain.errors import NotFound, ToolkilnError
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision


async def reconcile(turn: Turn) -> str:
    """Before a draft is tested: ask about the saved examples that it, or the request, would change."""
    work, examples, draft = turn.work, turn.services.examples, await turn.current_draft()
    if answer := turn.answer_to("carry"):
        renames = answer.approval.subject["renames"]
        if not await turn.settle(answer, lambda: work.only_test and examples.carry_over(draft.name, renames)):
            await turn.say("The examples stay as they are.")
            return "declined"
        work.carry = renames
    if answer := turn.answer_to("example"):
        if not await turn.settle(answer):
            await turn.say("The examples stay as they are.")
            return "declined"
        work.may_correct = True
    renames = await turn.run(examples.renames, draft)
    if not renames.items() <= work.carry.items() and _is_wanted(turn, renames):
        await _offer_to_carry(turn, draft.name, renames)
    if not (work.may_correct or turn.plan.action.direct):
        # Saved examples still have the old names.
        back = {now: was for was, now in (await carried(turn, draft)).items()}
        if changes := await changes_to(turn, draft.name, [one.bind(draft).renamed(back) for one in work.given]):
            raise Paused("example", f"{changes}\nChange that?", tool=draft.name)
    return "agreed"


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


async def list_examples(turn: Turn) -> None:
    tool = await target(turn)
    lines = [f"- {example.in_words()}" for example in await turn.run(turn.services.proof.examples, tool.name)]
    none = f"{tool.name} has no examples. Add one with /test {tool.name} INPUT gives VALUE."
    await turn.say("\n".join([f"Each version of {tool.name} must pass:", *lines]) if lines else none)


async def drop(turn: Turn) -> None:
    action, tools, tool = turn.plan.action, turn.services.tools, await target(turn)
    typed = action.text.strip() if action.direct else str(action.numbers[0])
    if not typed.isdecimal() or len(typed) > 18:
        raise commands.wrong_use("drop")
    example = next((one for one in await turn.run(tools.examples, tool.name) if one.id == int(typed)), None)
    if example is None:
        raise NotFound(f"{tool.name} has no example {typed}. /examples {tool.name} lists them.")
    if answer := turn.answer_to("example"):
        if not await turn.settle(answer, lambda: tools.drop_example(tool.name, example.id)):
            await turn.say("The example stays.")
            return
    elif action.direct:
        await turn.run(tools.drop_example, tool.name, example.id)
    else:
        raise Paused("example", f"Drop {tool.name}'s {example.in_words()}? Nothing will check it.", tool=tool.name)
    await turn.say(f"Dropped {example.in_words()}.")


async def carry(turn: Turn) -> None:
    tools, tool = turn.services.tools, await target(turn)
    if answer := turn.answer_to("carry"):
        renames = answer.approval.subject["renames"]
        if not await turn.settle(answer, lambda: tools.carry_examples(tool.name, renames)):
            await turn.say("The examples stay as they are.")
            return
    elif not (renames := await turn.run(tools.renames, tool.name)):
        raise ToolkilnError(f"No example of {tool.name} uses a parameter that was renamed, so nothing was changed.")
    elif turn.plan.action.direct:
        await turn.run(tools.carry_examples, tool.name, renames)
    else:
        await _offer_to_carry(turn, tool.name, renames)
    await turn.say(f"In the examples of {tool.name}, {_in_words(renames)}.")


def _is_wanted(turn: Turn, renames: dict[str, str]) -> bool:
    """An edit that renames a parameter unasked is a fault: it fails the examples, and is repaired."""
    work = turn.work
    said = naming.words(work.request)
    is_asked_for = any(naming.words(now) <= said for now in renames.values()) or "renam" in work.request.lower()
    return is_asked_for or bool(work.pasted) or not work.base


async def _offer_to_carry(turn: Turn, name: str, renames: dict[str, str]) -> None:
    saved = await turn.run(turn.services.proof.examples, name)
    affected = count(sum(bool(renames.keys() & example.input.keys()) for example in saved), "example")
    question = f"In {name}, {_in_words(renames)}. Carry its {affected} over? The expected results stay the same."
    raise Paused("carry", question, tool=name, renames=renames)


def _in_words(renames: dict[str, str]) -> str:
    return ", ".join(f"{was} is now {now}" for was, now in renames.items())
