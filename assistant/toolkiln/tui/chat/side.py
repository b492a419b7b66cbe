"""What a wide terminal shows beside the chat: the tool that is being made, or the agent that is being talked to."""

from contextlib import suppress

from rich.console import Group
from textual.visual import VisualType

from toolkiln.domain.agents import Agent, tools_of
from toolkiln.domain.base import count
from toolkiln.domain.errors import NotFound
from toolkiln.tui import descriptions
from toolkiln.tui.plain import facts, rich
from toolkiln.workshop import Workshop

_MOST_LISTED = 12


def describe(shop: Workshop, agent: str | None, tool: str | None) -> VisualType:
    """Blocks."""
    with suppress(NotFound):
        if agent:
            return descriptions.agent(shop.agents.get(agent))
        if tool:
            found, examples = shop.tools.get(tool), shop.tools.examples(tool)
            overview = descriptions.tool(found, shop.tools.usage([tool]).get(tool))
            return Group(overview, rich("\nExamples", "bold underline"), descriptions.examples(examples))
    recent = shop.tools.list(order="-updated", limit=_MOST_LISTED)
    agents = shop.agents.list()[:_MOST_LISTED]
    return Group(
        rich("Recent tools", "bold underline"),
        facts((one.name, one.state_in_words()) for one in recent) if recent else rich("None yet."),
        rich("\nAgents", "bold underline"),
        facts((one.name, _state(one)) for one in agents) if agents else rich("None yet."),
    )


def _state(agent: Agent) -> str:
    return count(len(tools_of(agent)), "tool") + ", paused" * agent.paused
