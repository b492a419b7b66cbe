"""Bringing tools in."""

from toolkiln.chat.turn import Turn
from toolkiln.disk import absolute
from toolkiln.domain.errors import Forbidden, ToolkilnError


async def import_tools(turn: Turn) -> None:
    if not turn.services.actor.is_local:
        raise Forbidden("Only the local user may import from this machine. Import on yours, and use `toolkiln push`.")
    given, tools = turn.plan.action.text.strip("\"'"), turn.services.tools
    connections = await turn.run(turn.services.connections.list)
    name, *only = given.split()
    if any(one.name == name and one.spec for one in connections):
        found = await turn.run(tools.add_all, None, only or None, connection=name)
    else:
        found = await turn.run(tools.add_all, absolute(given))
    if not found.tools:
        raise ToolkilnError(found.in_words())
    await turn.say(f"{found.in_words()}\nTry one with /test TOOL INPUT -> EXPECTED, and then /publish it.")
