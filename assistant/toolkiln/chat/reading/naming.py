"""Names in the user's words. A name that fits no tool is kept, so that it fails instead of meaning another."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_FILLER = {"the", "my", "tool", "it", "this", "that"}


def is_in(name: str, text: str) -> bool:
    """Whether `text` spells out the whole name, in any letter case, and perhaps with spaces between its words."""
    parts = map(re.escape, filter(None, re.split(r"[\s_-]", name.lower())))
    # ASCII bounds, since some scripts put no space around a name.
    return bool(name) and bool(re.search(rf"(?<![a-z0-9_]){'[ _-]'.join(parts)}(?![a-z0-9_])", text.lower()))


def tool_meant(name: str | None, tools: list[str]) -> str | None:
    """The tool behind a model's spelling of its name. None for "it"."""
    if name in tools:
        return name
    if not (wanted := words(name or "") - _FILLER):
        return None
    alike = [tool for tool in tools if wanted == words(tool)] or [tool for tool in tools if wanted < words(tool)]
    return alike[0] if len(alike) == 1 else name


def without_agent(name: str) -> str:
    """People say "the sales agent" for both `sales` and `sales-agent`."""
    return re.sub(r"(?i)^the +|(?<=.)[ _-]agent$", "", name.strip())


def mistyped_tool(text: str, tools: list[str]) -> str | None:
    """The first word of a command's text, if it is nearly a tool's name."""
    first = re.match(r"[\w-]{4,64}(?=[:,]?(?:\s|$))", text)
    return first[0] if first and get_close_matches(first[0].lower(), tools, n=1, cutoff=0.85) else None


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def agent_like(name: str, known: Iterable[str]) -> str | None:
    return next((agent for agent in known if words(name) in (words(agent), words(without_agent(agent)))), None)
