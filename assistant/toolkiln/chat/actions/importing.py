"""Bringing tools in."""

import re

from toolkiln.chat.turn import Turn
from toolkiln.disk import absolute
from toolkiln.domain.errors import Forbidden, ToolkilnError


async def import_tools(turn: Turn) -> None:
    if not turn.services.actor.is_local:
        raise Forbidden("Only the local user may import from this machine. Import on yours, and use `toolkiln push`.")
    action, tools = turn.plan.action, turn.services.tools
    given = (action.text if action.direct else action.value).strip("\"' ")
    # A reading alone never picks what is imported.
    if not action.direct and not (given and all(_is_in(word, action.text) for word in given.split())):
        raise ToolkilnError("Nothing was imported, since I could not tell from where. Say: /import PATH")
    connections = await turn.run(turn.services.connections.list)
    name, *only = given.split()
    if any(one.name == name and one.spec for one in connections):
        found = await turn.run(tools.add_all, None, only or None, connection=name)
    else:
        found = await turn.run(tools.add_all, absolute(given))
    if not found.tools:
        raise ToolkilnError(found.in_words())
    await turn.say(f"{found.in_words()}\nTry one with /test TOOL INPUT -> EXPECTED, and then /publish it.")


def _is_in(word: str, message: str) -> bool:
    """As a whole, so that a folder does not pass for a file inside it."""
    return bool(re.search(rf"(?<![\w./~-])(\./)?{re.escape(word)}/?(?![\w/-]|\.\w)", message, re.ASCII))
