"""Pointing out a tool that already does the job."""

from toolkiln.chat.plan import Action
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.tools import Tool
from toolkiln.languages.python.snippets import pasted_code


async def look_around(turn: Turn) -> str:
    """Before a new tool is drafted. It stops nothing."""
    words = pasted_code(turn.plan.action.text)[1]
    if not turn.plan.has_searched and (found := await turn.run(turn.services.tools.similar, words)):
        await turn.say(f"This may do the job already:\n{_listing(found)}\nI am drafting the new one all the same.")
    return "looked"


async def find(turn: Turn) -> None:
    """The user asked, so a new tool waits for their word."""
    plan = turn.plan
    new = next((action for action in plan.actions if action.do == "new"), None)
    plan.has_searched = True
    if answer := turn.answer_to("similar"):
        if not await turn.settle(answer):
            turn.turn_to(name := answer.approval.subject["tool"])
            instead = [Action(do="edges", tool=name)] * plan.is_thorough
            plan.actions = [one for action in plan.actions for one in (instead if action is new else [action])]
            await turn.say(f"Going on with {name}.")
        return
    found = await turn.run(turn.services.tools.similar, plan.action.value or plan.action.text)
    if not found:
        await turn.say("No tool in the library looks like that.")
    elif new:
        question = f"This may do the job already:\n{_listing(found)}\nMake a new one anyway? No uses {found[0].name}."
        raise Paused("similar", question, tool=found[0].name)
    else:
        turn.turn_to(found[0].name)
        await turn.say(f"This may do the job:\n{_listing(found)}")


def _listing(tools: list[Tool]) -> str:
    return "\n".join(f"- {tool.name} ({tool.state_in_words()}): {tool.summary}" for tool in tools)
