"""The tabs of a tool's details. Each blocks."""

from collections.abc import Callable

from rich.console import Group
from rich.text import Text
from textual.visual import VisualType

from toolkiln.domain.activity import RecentCall, Usage
from toolkiln.domain.base import show
from toolkiln.domain.tools import Tool
from toolkiln.tui import descriptions
from toolkiln.tui.plain import code, facts, rich, when
from toolkiln.workshop import Workshop

_MOST_VERSIONS = 100


def _examples(shop: Workshop, tool: Tool, _usage: Usage | None) -> VisualType:
    keys = rich("\nt tests and keeps a run, i imports a file, and u drops one.", "italic")
    return Group(descriptions.examples(shop.tools.examples(tool.name)), keys)


def _history(shop: Workshop, tool: Tool, _usage: Usage | None) -> VisualType:
    versions = facts(
        (f"v{one.version}", f"{one.state:17}{when(one.created_at)}  {one.author}")
        for one in shop.tools.versions(tool.name)[:_MOST_VERSIONS]
    )
    return Group(versions, rich("\nd compares two versions, and r rolls back to one.", "italic"))


def _failures(shop: Workshop, tool: Tool, _usage: Usage | None) -> VisualType:
    calls = shop.tools.failures(tool.name)
    if not calls:
        return rich("No recent call has failed.")
    return Group(*map(_failure, calls), rich(f"In the chat, /why {tool.name} explains these.", "italic"))


def _failure(call: RecentCall) -> Text:
    return Text.assemble(
        rich(f"{when(call.at)}  v{call.version}  {call.agent or call.actor}\n", "bold"),
        rich(f"{show(call.input, 1000)}\n" if call.input or call.is_repeatable else "Its input was not kept.\n"),
        rich(f"{call.error}\n", "red"),
    )


VIEWS: dict[str, Callable[[Workshop, Tool, Usage | None], VisualType]] = {
    "Overview": lambda _shop, tool, usage: descriptions.tool(tool, usage),
    "Code": lambda _shop, tool, _usage: code(tool.source),
    "Examples": _examples,
    "History": _history,
    "Failures": _failures,
}
