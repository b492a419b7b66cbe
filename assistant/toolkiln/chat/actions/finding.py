"""Pointing out a tool that already does the job."""

from toolkiln.chat.plan import Action
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.tools import Tool


async def point_out_similar(turn: Turn, request: str) -> None:
    """Before a new tool is drafted. It stops nothing."""
    if not turn.plan.has_searched and (found := await turn.run(turn.services.tools.similar, request)):
        await turn.say(f"This may do the job already:\n{_listing(found)}\nI am drafting the new one all the same.")


async def find(turn: Turn) -> None:
    """The user asked, so a new tool waits for their word."""
    plan = turn.plan
    new = next((action for action in plan.actions if action.do == "new"), None)
    plan.has_searched = True
    if answer := turn.answer_to("similar"):
        if not await turn.settle(answer):
            turn.turn_to(name := answer.approval.subject["tool"])
            instead = [Action(do="edges", tool=name)] * plan.is_thorough
            for action in plan.actions:
                action.tool = name if new and action is not new and action.tool == new.tool else action.tool
            plan.actions = [one for action in plan.actions for one in (instead if action is new else [action])]
            await turn.tell(f"Going on with {name}.")
        return
    found = await turn.run(turn.services.tools.similar, plan.action.value or plan.action.text)
    if not found:
        await turn.tell("No tool in the library looks like that.")
    elif new:
        question = f"This may do the job already:\n{_listing(found)}\nMake a new one anyway? No uses {found[0].name}."
        raise Paused("similar", question, tool=found[0].name)
    else:
        turn.turn_to(found[0].name)
        await turn.tell(f"This may do the job:\n{_listing(found)}")


def _listing(tools: list[Tool]) -> str:
    return "\n".join(f"- {tool.name} ({tool.state_in_words()}): {tool.summary}" for tool in tools)
