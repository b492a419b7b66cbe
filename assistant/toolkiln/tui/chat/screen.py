"""The chat page: its keys, and which conversation is open."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message

from toolkiln.domain.conversations import new_conversation
from toolkiln.tui.background import start
from toolkiln.tui.chat import flows
from toolkiln.tui.chat.folds import Fold
from toolkiln.tui.chat.pane import ChatPane
from toolkiln.tui.chat.session import Session
from toolkiln.tui.dialogs import Picker
from toolkiln.tui.page import Page
from toolkiln.tui.runs import SAVE_FILES
from toolkiln.workshop import Workshop


@dataclass
class TalkTo(Message):
    agent: str


class ChatPage(Page):
    NAME = "chat"
    AUTO_FOCUS = "Composer"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel", id="cancel", tooltip="Stop the model or the tool that is running."),
        SAVE_FILES,
        Binding("ctrl+o", "unfold(False)", "Code", id="code", tooltip="Open the newest code, or fold it away."),
        Binding("ctrl+l", "unfold(True)", "Open all", id="all", show=False, tooltip="Every attempt, or none."),
        Binding("ctrl+n", "new", "New chat", id="new", tooltip="Start another conversation."),
        Binding("ctrl+r", "past", "Past chats", id="past", tooltip="Go on with an earlier conversation."),
        Binding("ctrl+t", "partner", "Talk to", id="partner", tooltip="Switch between toolkiln and your agents."),
        Binding("ctrl+g", "copy", "Copy", id="copy", tooltip="Copy code, or an agent's reply."),
        Binding("pageup", "page(-1)", "Scroll up", id="up", show=False, priority=True, tooltip="Earlier messages."),
        Binding("pagedown", "page(1)", "Scroll down", id="down", show=False, priority=True, tooltip="Later ones."),
    ]

    def __init__(self, shop: Workshop, conversation: str | None) -> None:
        super().__init__(shop)
        self.pane = ChatPane(Session(shop, conversation or new_conversation()))
        self._asked_for = conversation
        self._last_with: dict[str | None, Session] = {}

    def body(self) -> ComposeResult:
        yield self.pane

    def on_mount(self) -> None:
        self.act(self._open_first)

    async def reload(self) -> None:
        await self.pane.reload()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "unfold":
            return bool(self.pane.transcript.query(Fold))
        if action == "save_files":
            return bool(self.pane.transcript.runs_with_files)
        return action != "cancel" or self.pane.is_busy

    def action_cancel(self) -> None:
        start(self, partial(asyncio.to_thread, self.shop.chat.cancel, self.pane.session.id))

    def action_unfold(self, everything: bool) -> None:
        self.pane.transcript.toggle(everything=everything)

    def action_new(self) -> None:
        self._leave_for(self._open, Session(self.shop, new_conversation(), self.pane.session.agent))

    def action_past(self) -> None:
        self._leave_for(self._open_past)

    def action_partner(self) -> None:
        self._leave_for(self._open_partner)

    def action_copy(self) -> None:
        self.act(flows.copy, self, self.pane.transcript.copyable())

    def action_save_files(self) -> None:
        self.act(flows.save_files, self, self.pane.transcript.runs_with_files)

    def action_page(self, direction: int) -> None:
        transcript = self.pane.transcript
        if direction < 0 and transcript.scroll_y <= 0 and not self.pane.is_busy:
            self.act(self.pane.show_earlier)
        transcript.scroll_relative(y=direction * (transcript.size.height - 2), animate=False)

    def talk_to(self, agent: str | None) -> None:
        self._leave_for(self._open, self._session_with(agent))

    def _leave_for(self, flow: Callable[..., Awaitable[None]], *arguments: object) -> None:
        if self.pane.is_free_for("Another chat"):
            self.act(flow, *arguments)

    def _session_with(self, agent: str | None) -> Session:
        return self._last_with.get(agent) or Session(self.shop, new_conversation(), agent)

    async def _open_first(self) -> None:
        await self._open(await asyncio.to_thread(Session.first, self.shop, self._asked_for))
        self.pane.composer.remember(await asyncio.to_thread(self.pane.session.recent_messages))

    async def _open_past(self) -> None:
        if session := await Picker("Past chats", await asyncio.to_thread(self.pane.session.others)).show():
            await self._open(session)

    async def _open_partner(self) -> None:
        if (agent := await flows.choose_partner(self)) is not None:
            await self._open(self._session_with(agent or None))

    async def _open(self, session: Session) -> None:
        await self.pane.open(session)
        self._last_with[self.pane.session.agent] = self.pane.session
