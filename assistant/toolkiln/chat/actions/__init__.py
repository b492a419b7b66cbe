"""All that chat does besides writing, publishing and attaching: one handler for each action."""

from collections.abc import Awaitable, Callable

from toolkiln.chat.actions import (
    agents,
    connecting,
    diagnosing,
    edges,
    examples,
    exporting,
    finding,
    history,
    importing,
    judging,
    library,
    talking,
)
from toolkiln.chat.plan import Kind
from toolkiln.chat.turn import Turn

HANDLERS: dict[Kind, Callable[[Turn], Awaitable[None]]] = {
    "list": library.list_tools,
    "show": library.show,
    "rename": library.rename,
    "detach": library.detach,
    "delete": library.delete,
    "find": finding.find,
    "examples": examples.list_examples,
    "drop": examples.drop,
    "carry": examples.carry,
    "edges": edges.try_nasty_inputs,
    "keep": judging.judge,
    "why": diagnosing.diagnose,
    "diff": history.diff,
    "versions": history.versions,
    "rollback": history.rollback,
    "export": exporting.export,
    "import": importing.import_tools,
    "agents": agents.manage_agents,
    "connect": connecting.connect,
    "connections": connecting.list_connections,
    "help": talking.show_help,
    "answer": talking.answer,
    "listen": talking.listen,
    "reply": talking.ask,
    "ask": talking.ask,
    "cannot": talking.leave_undone,
}


async def act(turn: Turn) -> str:
    """A handler that finds a tool at fault leaves the work of mending it in the plan."""
    await HANDLERS[turn.plan.action.do](turn)
    return "mend" if turn.plan.work else turn.plan.finish()
