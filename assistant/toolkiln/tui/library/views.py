"""The tabs of a tool's details. Each blocks."""

from collections.abc import Callable
from itertools import pairwise

from rich.console import Group
from rich.text import Text
from textual.visual import VisualType

from toolkiln.domain import diffs
from toolkiln.domain.activity import RecentCall, Usage
from toolkiln.domain.base import show
from toolkiln.domain.text import when
from toolkiln.domain.tools import Tool
from toolkiln.tui import descriptions
from toolkiln.tui.plain import code, facts, prose, rich
from toolkiln.workshop import Workshop

_MOST_VERSIONS, _MOST_CHANGES = 100, 5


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
        rich(f"{when(call.at)}  v{call.version}  {call.origin}\n", "bold"),
        rich(f"{show(call.input, 1000)}\n" if call.input or call.is_repeatable else "Its input was not kept.\n"),
        ("✗ ", "red"),
        rich(f"{call.error}\n"),
    )


VIEWS: dict[str, Callable[[Workshop, Tool, Usage | None], VisualType]] = {
    "Overview": lambda _shop, tool, usage: descriptions.tool(tool, usage),
    "Code": lambda _shop, tool, _usage: code(tool.source),
    "Examples": _examples,
    "History": _history,
    "Failures": _failures,
}


def _code_changes(shop: Workshop, tool: Tool) -> VisualType:
    """From the source alone: a full comparison runs both versions."""
    numbers = [one.version for one in shop.tools.versions(tool.name)[: _MOST_CHANGES + 1]]
    revisions = [shop.services.history.revision(tool.name, number) for number in numbers]
    return prose("\n\n".join(diffs.of_code(old, new) for new, old in pairwise(revisions)))


# What a wide terminal has room for below a tab.
FURTHER: dict[str, Callable[[Workshop, Tool], VisualType]] = {
    "Overview": lambda _shop, tool: code(tool.source),
    "History": _code_changes,
}
