"""The list of agents, and the keys that act on one."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from rich.console import Group
from textual.binding import Binding, BindingType
from textual.visual import VisualType

from toolkiln.domain.agents import Agent, tools_of
from toolkiln.domain.text import when
from toolkiln.tui import descriptions
from toolkiln.tui.agents import flows, servers
from toolkiln.tui.browser import Browser, on_marked
from toolkiln.tui.chat.screen import TalkTo
from toolkiln.tui.plain import ATTENTION, facts, rich
from toolkiln.tui.table import Cell

_RECENT_CALLS = 15


class AgentsPage(Browser[Agent]):
    NAME = "agents"
    COLUMNS = ("Agent", "State", "Model", "Tools")
    WITHOUT_A_ROW: ClassVar = {"new", "servers"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "talk", "Talk", id="talk", tooltip="Chat with it, and see each call that it makes."),
        Binding("a", "tools", "Tools", id="attach", tooltip="Attach or detach a tool, a built-in or a remote tool."),
        Binding("n", "new", "New", id="new", tooltip="Create an agent."),
        Binding("e", "edit", "Edit", id="edit", tooltip="Change its instructions or its model."),
        Binding("p", "pause(True)", "Pause", id="pause", tooltip="Refuse its chats and calls, on every route."),
        Binding("p", "pause(False)", "Resume", id="resume", tooltip="Let a paused agent work again."),
        Binding("s", "servers", "Servers", id="servers", tooltip="Add, refresh or remove an MCP server."),
        Binding("x", "delete", "Delete", id="delete", tooltip="Delete it. Its tools stay in the library."),
    ]

    def fetch(self, limit: int, offset: int) -> list[Agent]:
        return self.shop.agents.list()[offset : offset + limit]

    def describe(self, item: Agent) -> VisualType:
        return descriptions.agent(item)

    def describe_further(self, item: Agent) -> VisualType:
        calls = self.shop.audit.list(agent=item.name, action="call", limit=_RECENT_CALLS)
        listed = facts((when(one.at), f"{one.outcome:10}  {one.tool}") for one in calls)
        return Group(rich("Recent calls", "bold underline"), listed if calls else rich("None yet."))

    def key(self, item: Agent) -> str:
        return item.name

    def cells(self, item: Agent) -> Sequence[Cell]:
        state = ("paused", ATTENTION) if item.paused else "active"
        return [item.name, state, item.model or "the default", ", ".join(tools_of(item))]

    def when_empty(self) -> str:
        return "No agents yet. Press n to create one, then give it tools and talk to it."

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "pause" and self.marked:
            return parameters[0] != self.marked.paused
        return super().check_action(action, parameters)

    action_tools = on_marked(flows.change_tools)
    action_edit = on_marked(flows.edit)
    action_delete = on_marked(flows.delete)

    def action_talk(self) -> None:
        if self.marked:
            self.post_message(TalkTo(self.marked.name))

    def action_new(self) -> None:
        self.act(self._create)

    def action_pause(self, pause: bool) -> None:
        if self.marked:
            self.act(asyncio.to_thread, self.shop.agents.pause if pause else self.shop.agents.resume, self.marked.name)

    def action_servers(self) -> None:
        self.act(servers.manage, self)

    async def _create(self) -> None:
        if name := await flows.create(self):
            await self.mark(name)
