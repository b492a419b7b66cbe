"""After a failed attempt: try again, ask whether the examples are what is wrong, or give up."""

from toolkiln.chat.steps.opinion import go_back
from toolkiln.chat.steps.saving import give_up
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.base import count


async def repair(turn: Turn) -> str:
    work = turn.work
    if go_back(turn) or await _examples_are_outdated(turn):
        return "test again"
    if work.attempt >= turn.settings.max_attempts:
        await give_up(turn)
    if answer := turn.answer_to("rerun"):
        if not await turn.settle(answer):
            await give_up(turn)
        work.contacted = []
        work.may_show_model |= answer.approval.subject.get("shows_model", False)
    if work.contacted:
        raise Paused(
            "rerun",
            f"The draft failed after it had connected to {', '.join(work.contacted)}. "
            "Another attempt would repeat what it read there, and ask before a write."
            f"{turn.model_will_see('the failure, which may quote the replies')} Try again?",
            shows_model=True,
            tool=work.name,
            hosts=work.contacted,
        )
    return "again"


async def _examples_are_outdated(turn: Turn) -> bool:
    work = turn.work
    if answer := turn.answer_to("example"):
        outdated, work.outdated, work.may_be_outdated = work.outdated, {}, False
        if await turn.settle(answer):
            work.given, work.may_correct = [*work.given, *outdated.values()], True
        else:
            work.brief += "\n\nThe user says that the saved examples stand as they are."
        return answer.approved
    if work.may_be_outdated and work.outdated:
        listing = "".join(f"- {one}\n" for one in work.outdated)
        question = f"This goes against {count(len(work.outdated), 'saved example')}:\n{listing}Is that right?"
        raise Paused("example", question, tool=work.name)
    return False
