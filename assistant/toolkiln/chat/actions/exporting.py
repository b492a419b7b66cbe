"""Taking a tool elsewhere."""

import re

from toolkiln.chat.targets import target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.disk import absolute
from toolkiln.domain.errors import Conflict, Forbidden
from toolkiln.domain.tools import Tool


async def export(turn: Turn) -> None:
    action, tool = turn.plan.action, await target(turn)
    if not turn.services.actor.is_local:
        raise Forbidden(f"Only the local user may write to this machine's disk. Use GET /v1/tools/{tool.name}/export.")
    answer = turn.answer_to("change")
    folder = absolute(answer.approval.subject["folder"] if answer else action.value or tool.name)
    if answer and not await turn.settle(answer):
        await turn.say(f"Nothing was written. To choose the folder: /export {tool.name} FOLDER")
        return
    # A bare word may be a service or a format, and an address is no folder either.
    is_their_path = re.match(r"(?!.*(?:://|@)|[\w-]+\.\w).*/", action.value) and action.value in action.text
    if action.value and not (answer or action.direct or is_their_path):
        raise Paused(
            "change",
            f"An export writes the code, its examples and a pytest file to a folder on this machine, and uploads "
            f"nothing. Write {tool.name} to {folder}? Otherwise say where: /export {tool.name} FOLDER",
            tool=tool.name,
            folder=str(folder),
            unsure=True,
        )
    try:
        files = await turn.run(turn.services.tools.export, tool.name, folder)
    except Conflict:
        raise Conflict(
            f"Nothing was written, since {folder} holds other files with those names. Choose another folder, "
            f"or run `toolkiln tools export {tool.name} FOLDER --overwrite`."
        ) from None
    names = ", ".join(file.name for file in files)
    wrote = f"Exported {tool.name} v{tool.version} to {folder}: {names}. `pytest` there needs no toolkiln."
    await turn.say("\n".join([wrote, *_pointers(tool, action.text)]))


def _pointers(tool: Tool, message: str) -> list[str]:
    agent = tool.agents[0] if tool.agents else "AGENT"
    ways = {
        r"mcp": f"For an MCP client, use the command `toolkiln mcp --agent {agent}`.",
        r"lang(?:graph|chain)": f'For LangGraph, `Workshop().agents.langchain_tools("{agent}")` gives the tools.',
    }
    lines = [line for words, line in ways.items() if re.search(rf"(?i)\b{words}\b", message)]
    if lines and not tool.agents:
        lines.append(f"That serves an agent's tools, so first say: give {tool.name} to the AGENT agent.")
    if tool.grants.systems:
        lines.append(f"It holds no server's reply. `toolkiln tools export {tool.name} DIR --recordings` adds those.")
    return lines
