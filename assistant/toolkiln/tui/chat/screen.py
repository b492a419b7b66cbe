"""Sends what is typed, shows the events that come back, and puts the questions."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from toolkiln.domain.conversations import new_conversation
from toolkiln.domain.events import Done, Event, Stage
from toolkiln.tui.background import explained, start
from toolkiln.tui.chat import flows, side, welcome
from toolkiln.tui.chat.approval import ApprovalBox, button_meant
from toolkiln.tui.chat.blocks import Block
from toolkiln.tui.chat.composer import Composer
from toolkiln.tui.chat.session import Session
from toolkiln.tui.chat.stages import StageStrip
from toolkiln.tui.chat.status import StatusBar
from toolkiln.tui.chat.transcript import Transcript
from toolkiln.tui.dialogs import Picker
from toolkiln.tui.dialogs.credential import credential_form
from toolkiln.tui.page import Page
from toolkiln.workshop import Workshop

_TURNS_PER_PAGE = 10


@dataclass
class TalkTo(Message):
    agent: str


class ChatPage(Page):
    NAME = "chat"
    AUTO_FOCUS = "Composer"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel", id="cancel", tooltip="Stop the model or the tool that is running."),
        Binding("ctrl+n", "new", "New chat", id="new", tooltip="Start another conversation."),
        Binding("ctrl+r", "past", "Past chats", id="past", tooltip="Go on with an earlier conversation."),
        Binding("ctrl+t", "partner", "Talk to", id="partner", tooltip="Switch between toolkiln and your agents."),
        Binding("ctrl+g", "copy", "Copy", id="copy", tooltip="Put code, or an agent's reply, on the clipboard."),
        Binding("pageup", "page(-1)", "Scroll up", id="up", show=False, priority=True, tooltip="Earlier messages."),
        Binding("pagedown", "page(1)", "Scroll down", id="down", show=False, priority=True, tooltip="Later ones."),
    ]

    def __init__(self, shop: Workshop, conversation: str | None) -> None:
        super().__init__(shop)
        self.session = Session(shop, conversation or new_conversation())
        self.is_busy = False
        self._asked_for = conversation
        self._last_with: dict[str | None, Session] = {}
        self._strip, self._transcript = StageStrip(), Transcript()
        self._status, self._composer, self._side = StatusBar(shop), Composer(), Static()

    def body(self) -> ComposeResult:
        with Horizontal(id="panes"):
            yield Vertical(self._strip, self._transcript, self._composer.menu, self._status, self._composer)
            yield VerticalScroll(self._side, id="side", can_focus=False)

    def on_mount(self) -> None:
        self.act(self._open_first)

    async def reload(self) -> None:
        self._status.set_model(await asyncio.to_thread(self.session.agents_model))
        for note in self._transcript.query(".note").results(Block):
            note.update(self._welcome())
        self._composer.vocabulary = await asyncio.to_thread(self.session.vocabulary)
        self._composer.update_suggestion()
        self._side.update(await asyncio.to_thread(side.describe, self.shop, self.session.agent, self._strip.tool))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("new", "past", "partner"):
            return not self.is_busy
        return action != "cancel" or self.is_busy

    def action_cancel(self) -> None:
        start(self, partial(asyncio.to_thread, self.shop.chat.cancel, self.session.id))

    def action_new(self) -> None:
        self.act(self._open, Session(self.shop, new_conversation(), self.session.agent))

    def action_past(self) -> None:
        self.act(self._open_past)

    def action_partner(self) -> None:
        self.act(self._open_partner)

    def action_copy(self) -> None:
        self.act(flows.copy, self, self._transcript.copyable())

    def action_page(self, direction: int) -> None:
        if direction < 0 and not self._transcript.scroll_y and not self.is_busy:
            self.act(self._show_earlier)
        self._transcript.scroll_relative(y=direction * (self._transcript.size.height - 2), animate=False)

    def talk_to(self, agent: str | None) -> None:
        if self.is_busy:
            self.notify("This chat is still working. Press Escape to cancel.")
        else:
            self.act(self._open, self._session_with(agent))

    def _session_with(self, agent: str | None) -> Session:
        return self._last_with.get(agent) or Session(self.shop, new_conversation(), agent)

    async def _open_first(self) -> None:
        await self._open(await asyncio.to_thread(Session.first, self.shop, self._asked_for))
        self._composer.remember(await asyncio.to_thread(self.session.recent_messages))

    async def _open_past(self) -> None:
        if session := await Picker("Past chats", await asyncio.to_thread(self.session.others)).show():
            await self._open(session)

    async def _open_partner(self) -> None:
        if (agent := await flows.choose_partner(self)) is not None:
            await self._open(self._session_with(agent or None))

    async def _open(self, session: Session) -> None:
        history = await asyncio.to_thread(session.history, _TURNS_PER_PAGE)
        if self.is_busy:
            # A message was sent in the meantime, and its conversation stays.
            return
        self.session = self._last_with[session.agent] = session
        self._strip.start_over(session.agent, [entry for entry in history if isinstance(entry, Stage)])
        self._transcript.is_with_agent = session.agent is not None
        self._transcript.start_over(history)
        if not history:
            self._transcript.add(self._welcome(), "note")
        self._invite()
        await self._find_question()

    def _welcome(self) -> Content:
        agent = self.session.agent
        return welcome.to_agent(agent) if agent else welcome.to_toolkiln(self.shop.model_name)

    def _invite(self) -> None:
        """Say in the empty composer what it is for now."""
        if box := self._transcript.waiting:
            self._composer.invite(box.hint, box.answers, awaits_secret=box.credential is not None)
        elif agent := self.session.agent:
            self._composer.invite(f"Ask {agent}")
        else:
            requests = () if self._transcript.turns else welcome.REQUESTS
            self._composer.invite("Describe a tool, or type / for commands", requests)

    async def _show_earlier(self) -> None:
        history = await asyncio.to_thread(self.session.history, self._transcript.turns + _TURNS_PER_PAGE)
        if not self.is_busy:
            self._transcript.extend_back(history)

    @on(Composer.Submitted)
    def _send(self, message: Composer.Submitted) -> None:
        session, text = self.session, message.text
        if self.is_busy:
            self.notify("Still working. Press Escape to cancel.")
            self._composer.give_back(text)
        elif self._transcript.waiting and (approve := button_meant(text)) is not None:
            self._answer(approve)
        elif session.agent:
            self._start(self.shop.agents.chat(session.agent, text, session.id), text, is_typed=True)
        else:
            self._start(self.shop.chat.send(text, session.id), text, is_typed=True)

    @on(Composer.Changed)
    def _typed(self) -> None:
        if box := self._transcript.waiting:
            box.foresee(self._composer.text)

    @on(Composer.SecretOffered)
    def _offered(self, message: Composer.SecretOffered) -> None:
        self._answer(True, message.text)

    @on(ApprovalBox.Answered)
    def _clicked(self, message: ApprovalBox.Answered) -> None:
        self._answer(message.approve)

    def _answer(self, approve: bool, pasted: str = "") -> None:
        box = self._transcript.waiting
        if box and approve and box.credential:
            self.act(self._take_credential, box, pasted)
        elif box:
            self._start(self.shop.chat.decide(box.approval.id, approve), "yes" if approve else "no")

    async def _take_credential(self, box: ApprovalBox, pasted: str) -> None:
        if stored := await credential_form(self.shop, box.credential or "", pasted).show():
            self._start(self.shop.chat.decide(box.approval.id, True), f"[{stored.name}]")

    def _start(self, events: AsyncGenerator[Event, None], said: str, *, is_typed: bool = False) -> None:
        self._transcript.ask(None)
        echo = self._transcript.user(said, is_message=is_typed)
        self._invite()
        self._set_busy(True)
        start(self, partial(self._follow, events, echo, is_typed))

    async def _follow(self, events: AsyncGenerator[Event, None], echo: Block, is_typed: bool) -> None:
        is_unstored = is_typed
        with explained(self._transcript.error):
            async with aclosing(events):
                async for event in events:
                    if is_typed:
                        is_typed, is_unstored = False, not await self._show_as_stored(echo, event)
                    self._status.show(event)
                    self._transcript.show(event)
                    if isinstance(event, Stage):
                        self._strip.show(event)
        if is_unstored:
            self._transcript.take_back(echo)
            self._composer.give_back(echo.text)
        self._set_busy(False)
        await self._find_question()
        await self.reload()

    async def _show_as_stored(self, echo: Block, first: Event) -> bool:
        stored = await asyncio.to_thread(self.session.stored_message, is_over=isinstance(first, Done))
        if stored is not None:
            echo.set_text(stored)
            self._composer.remember([stored])
        return stored is not None

    async def _find_question(self) -> None:
        session = self.session
        waiting = await asyncio.to_thread(session.question)
        if self.is_busy or self.session is not session:
            return
        self._transcript.ask(waiting)
        self._invite()
        if waiting and self.app.current_mode != self.NAME:
            self.notify("A question is waiting in the chat (F2).")

    def _set_busy(self, busy: bool) -> None:
        self.is_busy = busy
        self._status.set_busy(busy)
        self.refresh_bindings()
