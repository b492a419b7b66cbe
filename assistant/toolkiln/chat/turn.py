"""A turn about tools: its plan, its draft and its stages."""

from collections.abc import Callable
from typing import Any

from toolkiln.chat.notes import Notes
from toolkiln.chat.plan import Plan, Work, in_words
from toolkiln.domain.actors import Actor
from toolkiln.domain.base import storable
from toolkiln.domain.events import Message, Stage, StageName, StageState
from toolkiln.domain.tools import Revision
from toolkiln.model import Model
from toolkiln.services.backend import Backend
from toolkiln.turns import turn
from toolkiln.turns.turn import Answer, Paused

__all__ = ["Answer", "Paused", "Turn"]

_RECALLED = 100


class Turn(turn.Turn):
    def __init__(self, backend: Backend, actor: Actor, model: Model, conversation: str, is_unattended: bool) -> None:
        super().__init__(backend, actor, model, conversation)
        self.is_unattended = is_unattended
        self.plan = Plan()
        self.interrupted: Plan | None = None
        """What /retry goes on with."""
        self.notes = Notes()
        self.focus: str | None = None
        self.lapsed: str | None = None
        """What to say about a question that this turn's message passed over."""
        # Kept out of the plan, so that refused code is never stored.
        self.unscreened: str | None = None
        self.draft: Revision | None = None
        self._open_stage: Stage | None = None

    @property
    def work(self) -> Work:
        assert self.plan.work is not None
        return self.plan.work

    @property
    def may_look(self) -> bool:
        """Only an admin can give the leave that a look needs."""
        return self.settings.look and self.services.actor.has("admin") and not self.work.looking.is_declined

    async def current_draft(self) -> Revision:
        """After a pause only the source is at hand, so it is screened and described again."""
        if self.draft is None:
            work, authoring, source = self.work, self.services.authoring, self.work.source or ""
            stored = await self.run(authoring.head, work.name or "") if work.only_test else None
            self.draft = stored or await self.run(authoring.prepare, source, work.language_of(source))
        return self.draft

    def turn_to(self, tool: str) -> None:
        """Make `tool` the one being worked on. A wish not to publish it outlasts this turn."""
        self.focus = tool
        if self.plan.action.holds and tool not in self.notes.held:
            self.notes.held.append(tool)

    async def tell(self, text: str, source: str | None = None) -> None:
        """Say something that a model may be shown later. It must quote no real call, file or server."""
        message = await self.run(self.record, Message(text=storable(text), source=source))
        self.notes.recalled = [*self.notes.recalled[-_RECALLED:], message.seq]

    async def change_if_agreed(self, change: Callable[[], object], question: Paused) -> bool:
        """A command is the user's own consent. Anything that a model read asks `question` first."""
        if answer := self.answer_to():
            return await self.settle(answer, change)
        if not self.plan.action.direct:
            raise question
        await self.run(change)
        return True

    async def abandon(self, text: str) -> str:
        """After the user's no: strike off the action in hand and those that rest on it, and name them."""
        sequel = self.plan.take_sequel((self.plan.work and self.plan.work.name) or self.plan.action.tool)
        left = f" Not done: {in_words(sequel)}." if sequel else ""
        await self.tell(text + left)
        return self.plan.finish()

    def remembered(self, interrupted: Plan | None) -> dict[str, Any]:
        notes = self.notes.model_dump(mode="json")
        return {"focus": self.focus, "interrupted": interrupted and interrupted.stored(), "notes": notes}

    async def checkpoint(self) -> None:
        """So that /retry goes on from here if toolkiln is killed. Nothing that follows has an effect unasked."""
        await self.run(self.services.conversations.remember, self.conversation, **self.remembered(self.plan))

    def model_will_see(self, what: str) -> str:
        """For a question. The embedded model runs on this machine, so nothing leaves it."""
        return "" if self.model.is_small else f" The model ({self.model.name}) will be shown {what}."

    async def stage(self, stage: StageName, state: StageState, tool: str | None, **found: Any) -> None:
        attempt = max(self.plan.work.attempt, 1) if self.plan.work else 1
        event = Stage(stage=stage, state=state, tool=tool, attempt=attempt, **found)
        self._open_stage = event if state == "started" else None
        await self.run(self.record, event)

    def fail_open_stage(self) -> None:
        if self._open_stage:
            self.record(self._open_stage.model_copy(update={"state": "failed"}))
