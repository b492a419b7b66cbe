"""One conversation: sends what is typed, shows the events that come back, and puts the questions."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from toolkiln.domain.events import Done, Event, Stage
from toolkiln.tui import models
from toolkiln.tui.background import explained, start
from toolkiln.tui.chat import side, welcome
from toolkiln.tui.chat.approval import Answer, ApprovalBox
from toolkiln.tui.chat.blocks import Block
from toolkiln.tui.chat.composer import Composer
from toolkiln.tui.chat.session import Session
from toolkiln.tui.chat.stages import StageStrip
from toolkiln.tui.chat.status import StatusBar
from toolkiln.tui.chat.transcript import Transcript
from toolkiln.tui.dialogs.credential import credential_form
from toolkiln.tui.page import Page

_TURNS_PER_PAGE = 10


class ChatPane(Horizontal):
    def __init__(self, session: Session) -> None:
        super().__init__(id="panes")
        self.session, self._shop = session, session.shop
        self.is_busy = self._is_taking_credential = False
        self.transcript, self.composer = Transcript(), Composer()
        self._strip, self._status, self._side = StageStrip(), StatusBar(session.shop), Static()

    def compose(self) -> ComposeResult:
        yield Vertical(self._strip, self.transcript, self.composer.menu, self._status, self.composer)
        yield VerticalScroll(self._side, id="side", can_focus=False)

    async def reload(self) -> None:
        self._status.set_model(await asyncio.to_thread(self.session.agents_model))
        for note in self.transcript.query(".note").results(Block):
            note.update(self._welcome())
        self.composer.vocabulary = await asyncio.to_thread(self.session.vocabulary)
        self.composer.update_suggestion()
        self._side.update(await asyncio.to_thread(side.describe, self._shop, self.session.agent, self._strip.tool))

    async def open(self, session: Session) -> None:
        history = await asyncio.to_thread(session.history, _TURNS_PER_PAGE)
        if self.is_busy:
            # A message was sent in the meantime, and its conversation stays.
            return
        self.session = session
        self._strip.start_over(session.agent, [entry for entry in history if isinstance(entry, Stage)])
        self.transcript.is_with_agent = session.agent is not None
        self.transcript.start_over(history)
        if not history:
            self.transcript.add(self._welcome(), "note")
        self._invite()
        self.refresh_bindings()
        await self._find_question()

    def _welcome(self) -> Content:
        agent = self.session.agent
        return welcome.to_agent(agent) if agent else welcome.to_toolkiln(self._shop.model_name)

    def _invite(self, *, wants_input: bool = False) -> None:
        """Say in the empty composer what it is for now."""
        if box := self.transcript.waiting:
            self.composer.invite(box.hint, box.answers, awaits_secret=box.credential is not None)
        elif wants_input:
            self.composer.invite("Type the input, and the result if you know it")
        elif agent := self.session.agent:
            self.composer.invite(f"Ask {agent}")
        else:
            requests = () if self.transcript.turns else welcome.REQUESTS
            self.composer.invite("Describe a tool, or type / for commands", requests)

    async def show_earlier(self) -> None:
        history = await asyncio.to_thread(self.session.history, self.transcript.turns + _TURNS_PER_PAGE)
        if not self.is_busy:
            self.transcript.extend_back(history)

    def is_free_for(self, what: str) -> bool:
        """Says why not, if it is not."""
        if self.is_busy:
            self.notify(f"{what} has to wait: the chat is still working. Escape in the chat cancels that.")
        return not self.is_busy

    async def go_on_with_new_model(self) -> None:
        """A request that waits for a download needs that download no more."""
        box = self.transcript.waiting
        agents_own = await asyncio.to_thread(self.session.agents_model)
        if not box or box.approval.kind != "download" or agents_own or self.is_busy:
            return
        if not models.is_embedded(self._shop.model_name):
            self._start(self._shop.chat.decide(box.approval.id, True), f"Use {self._shop.model_name}")
        # A yes would download a model that the question never named.
        elif request := await asyncio.to_thread(self.session.stored_message, is_over=False):
            self._send(request)

    @on(Composer.Submitted)
    def _submitted(self, message: Composer.Submitted) -> None:
        box = self.transcript.waiting
        if not self.is_free_for("Your message"):
            self.composer.give_back(message.text)
        elif box and (answer := box.button_meant(message.text)) is not None:
            self._answer(answer)
        else:
            self._send(message.text)

    def _send(self, text: str) -> None:
        session = self.session
        if session.agent:
            self._start(self._shop.agents.chat(session.agent, text, session.id), text, is_typed=True)
        else:
            self._start(self._shop.chat.send(text, session.id), text, is_typed=True)

    @on(Composer.Changed)
    def _typed(self) -> None:
        if box := self.transcript.waiting:
            box.foresee(self.composer.text)

    @on(Composer.SecretOffered)
    def _offered(self, message: Composer.SecretOffered) -> None:
        self._answer(True, message.text)

    @on(ApprovalBox.Answered)
    def _clicked(self, message: ApprovalBox.Answered) -> None:
        self._answer(message.answer)

    def _answer(self, answer: Answer, pasted: str = "") -> None:
        if not (box := self.transcript.waiting):
            return
        if answer in models.SERVERS and isinstance(page := self.screen, Page):
            page.act(models.choose, page, answer)
        elif isinstance(answer, str):
            self._send(answer)
        elif answer and box.credential:
            start(self, partial(self._take_credential, box, pasted))
        else:
            said = "yes" if answer else "dropped" if box.approval.kind == "detail" else "no"
            self._start(self._shop.chat.decide(box.approval.id, answer), said)

    async def _take_credential(self, box: ApprovalBox, pasted: str) -> None:
        # A paste and the Enter after it may both arrive before the form is open.
        if self._is_taking_credential:
            return
        self._is_taking_credential = True
        need = box.approval.subject.get("need", "")
        stored = await credential_form(self._shop, box.credential or "", pasted, need=need).show()
        self._is_taking_credential = False
        if stored:
            self._start(self._shop.chat.decide(box.approval.id, True), f"[{stored.name}]")

    def _start(self, events: AsyncGenerator[Event, None], said: str, *, is_typed: bool = False) -> None:
        self.transcript.ask(None)
        self.transcript.remove_children(".note")
        echo = self.transcript.user(said, is_message=is_typed)
        self._invite()
        self._set_busy(True)
        start(self, partial(self._follow, events, echo, is_typed))

    async def _follow(self, events: AsyncGenerator[Event, None], echo: Block, is_typed: bool) -> None:
        is_unstored = is_typed
        with explained(self.transcript.error):
            async with aclosing(events):
                async for event in events:
                    if is_typed:
                        is_typed, is_unstored = False, not await self._show_as_stored(echo, event)
                    self._status.show(event)
                    self.transcript.show(event)
                    if isinstance(event, Stage):
                        self._strip.show(event)
        if is_unstored:
            self.transcript.take_back(echo)
            self.composer.give_back(echo.text)
        self._set_busy(False)
        await self._find_question()
        await self.reload()

    async def _show_as_stored(self, echo: Block, first: Event) -> bool:
        stored = await asyncio.to_thread(self.session.stored_message, is_over=isinstance(first, Done))
        if stored is not None:
            echo.set_text(stored)
            self.composer.remember([stored])
        return stored is not None

    async def _find_question(self) -> None:
        session = self.session
        waiting = await asyncio.to_thread(session.question)
        if self.is_busy or self.session is not session:
            return
        wants_input = waiting is not None and waiting.kind == "input"
        self.transcript.ask(None if wants_input else waiting)
        self._invite(wants_input=wants_input)
        if waiting and self.app.current_mode != "chat":
            self.notify("A question is waiting in the chat (F2).")

    def _set_busy(self, busy: bool) -> None:
        self.is_busy = busy
        self._status.set_busy(busy)
        self.refresh_bindings()
