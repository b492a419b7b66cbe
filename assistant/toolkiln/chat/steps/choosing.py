"""The next action, and the safety net: a reading alone never picks what gets changed."""

import re

from toolkiln.chat import targets
from toolkiln.chat.plan import Action, Kind
from toolkiln.chat.reading import context, naming
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.services.calls.built_in import INTERPRETER

_ROUTES: dict[Kind, str] = {"new": "code", "edit": "code", "test": "code", "publish": "publish", "attach": "attach"}
# A rollback and a change to an example always ask, and no flag agrees to them.
_CHANGE_A_TOOL: tuple[Kind, ...] = ("edit", "test", "publish", "attach", "detach", "delete", "rename", "export")


async def choose(turn: Turn) -> str:
    plan = turn.plan
    if not plan.actions:
        if plan.undone:
            raise ToolkilnError(f"Not done: {'; '.join(part.rstrip('.') for part in plan.undone)}.")
        return "nothing left"
    if (answer := turn.answer_to("meant")) and not await turn.settle(answer):
        return await turn.abandon("Nothing was changed. Say it again with the name that you mean.")
    if not plan.action.direct:
        await _ask_unless_pointed_at(turn, plan.action)
    await turn.checkpoint()
    return _ROUTES.get(plan.action.do, "other")


async def _ask_unless_pointed_at(turn: Turn, action: Action) -> None:
    tool = agent = None
    if action.do in _CHANGE_A_TOOL or action.fix:
        tool = await targets.tool_in_hand(turn)
    if action.do in ("attach", "detach") or (action.do == "agents" and action.verb not in ("list", "show")):
        agent = await targets.agent_in_hand(turn)
    tool, agent = (None if tool in turn.notes.tools else tool), (None if agent in turn.notes.agents else agent)
    said = await turn.run(context.users_words, turn) if tool or agent else ""
    if tool and tool in await turn.run(turn.services.authoring.names) and not naming.is_in(tool, said):
        action.tool, summary = tool, (await turn.run(turn.services.tools.get, tool)).summary
        raise Paused("meant", f"Do you mean {tool} ({summary.rstrip('.')})? I would {action.in_words()}.", tool=tool)
    if tool == INTERPRETER and action.do == "attach" and not re.search(r"(?i)python|interpreter", said):
        raise Paused("meant", f"Do you mean {tool}, which runs any code? I would {action.in_words()}.", tool=tool)
    if agent and not (naming.is_in(agent, said) or naming.is_in(naming.without_agent(agent), said)):
        raise Paused("meant", f"Do you mean the {agent} agent? I would {action.in_words()}.", agent=agent)
    if action.is_doubtful:
        action.is_doubtful = False
        raise Paused("meant", f"Do you mean that I should {action.in_words()}?", tool=action.tool, agent=action.agent)
