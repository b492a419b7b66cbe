"""One turn's context: the services, the model, and the way out to the user."""

import asyncio
import re
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, TypeVar

from toolkiln.domain.actors import Actor
from toolkiln.domain.base import storable
from toolkiln.domain.events import Delta, Event, Message, Pending, Progress, StoredEvent
from toolkiln.domain.records import Approval, PendingKind
from toolkiln.model import CutOff, Model, NeedsPairing, Request
from toolkiln.model.replies import json_in, without_thoughts
from toolkiln.services import Services
from toolkiln.services.backend import Backend, Job
from toolkiln.services.conversations.approvals import Questions
from toolkiln.turns.threads import to_its_end

P = ParamSpec("P")
T = TypeVar("T")

_PROGRESS_STEPS = 50


class Paused(Exception):
    """Ends the turn with a question. The answer runs the same step again, which finds it with `answer_to`."""

    def __init__(self, kind: PendingKind, text: str, **subject: Any) -> None:
        self.kind, self.text, self.subject = kind, text, subject


@dataclass(frozen=True)
class Answer:
    approval: Approval
    approved: bool
    by: Actor
    said: str = ""
    """The words, if it was typed."""


class Turn:
    def __init__(
        self, backend: Backend, actor: Actor, model: Model, conversation: str, request: str | None = None
    ) -> None:
        self.effects: list[str] = []
        """The tools that this turn has called, of those whose calls cannot be taken back."""
        self.job = Job(
            report=lambda text: self.report(text, None),
            on_effect=self.effects.append,
            conversation=conversation,
            request=request,
        )
        self.services = Services(backend, actor, self.job)
        self.settings = backend.settings
        self.model = model
        self.conversation = conversation
        self.events: asyncio.Queue[Event | None] = asyncio.Queue()
        self.answer: Answer | None = None
        self.can_ask = True
        self.may_download = False
        self._loop = asyncio.get_running_loop()
        self._last_progress: tuple[str, int] | None = None

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a service in a thread. Cancelling waits for it, so that nothing happens after `done`."""
        return await to_its_end(asyncio.to_thread(work, *args, **kwargs), self.job)

    def publish(self, event: Event) -> None:
        """Hand an event to the listener, from any thread."""
        self._loop.call_soon_threadsafe(self.events.put_nowait, event)

    def record(self, event: StoredEvent) -> StoredEvent:
        self.publish(stored := self.services.conversations.record(self.conversation, event))
        return stored

    def report(self, text: str, fraction: float | None) -> None:
        step = (text, int((fraction or 0) * _PROGRESS_STEPS))
        if step != self._last_progress:
            self._last_progress = step
            self.record(Progress(text=text, fraction=fraction and round(fraction, 2)))

    async def say(self, text: str, source: str | None = None) -> None:
        await self.run(self.record, Message(text=storable(text), source=source))

    def record_question(self, question: Paused, plan: dict[str, Any]) -> StoredEvent:
        approval = self.services.questions.ask(self.conversation, question.kind, question.text, question.subject, plan)
        pending = Pending(id=approval.id, kind=approval.kind, text=approval.text)
        return self.services.conversations.record(self.conversation, pending)

    def answer_to(self, kind: PendingKind | None = None) -> Answer | None:
        """A step that asks only one question needs no `kind`."""
        if self.answer is None or kind not in (None, self.answer.approval.kind):
            return None
        answer, self.answer = self.answer, None
        return answer

    async def settle(self, answer: Answer, change: Callable[[], object] = lambda: None) -> bool:
        """Use up the approval, making `change` in the same transaction if the answer was yes."""
        questions = Questions(self.services.backend, answer.by)
        if answer.approved:
            await self.run(questions.settle, answer.approval, "approved", change)
        else:
            await self.run(questions.settle, answer.approval, "declined")
        return answer.approved

    async def is_declined(self, kind: PendingKind) -> bool:
        """Use up a no to this kind of question. A yes is left, to be settled together with its change."""
        answer = self.answer_to(kind) if self.answer and not self.answer.approved else None
        return answer is not None and not await self.settle(answer)

    async def ready_model(self) -> None:
        try:
            await self.run(self.model.make_ready, self.report, self.job.cancel, may_download=self.may_download)
        except NeedsPairing as need:
            pairing = need.pairing
            if self.can_ask and not await self.run(self.services.questions.was_declined, self.conversation, "key"):
                raise Paused("key", pairing.question, endpoint=pairing.endpoint, entry=pairing.entry) from None

    async def complete(self, request: Request, listen: Callable[[str], bool] = lambda _piece: False) -> str:
        """The model's whole reply. `listen` hears each piece, and returns True when it has enough."""
        await self.ready_model()
        pieces = []
        async with aclosing(self.model.stream(await self.run(self._without_secrets, request))) as stream:
            async for piece in stream:
                pieces.append(storable(piece))
                if listen(pieces[-1]):
                    break
        return "".join(pieces)

    def _without_secrets(self, request: Request) -> Request:
        """A value may have been stored as a secret since it was first said."""
        mask, fixed = self.services.secrets.mask_known, request.fixed_messages
        masked = [one.model_copy(update={"content": mask(one.text)}) for one in request.messages[fixed:]]
        return replace(request, messages=[*request.messages[:fixed], *masked])

    async def complete_json(self, request: Request) -> Any:
        """The JSON in the reply, or None if it holds none."""
        try:
            return json_in(await self.complete(request))
        except CutOff:
            if self.model.is_small:
                return None
            raise

    async def complete_prose(self, request: Request, *, is_streamed: bool) -> str:
        """An answer for a person. A small model runs on after its first paragraph, for half a minute."""
        pieces: list[str] = []

        def hear(piece: str) -> bool:
            pieces.append(piece)
            if is_streamed:
                self.stream_out(piece)
            return self.model.is_small and bool(re.search(r"[^:\s]\n\n", "".join(pieces)))

        try:
            await self.complete(request, hear)
        except CutOff:
            if not self.model.is_small:
                raise
            hear(" [cut off]")
        return without_thoughts("".join(pieces)).strip()

    def stream_out(self, piece: str, *, draft: bool = False) -> None:
        self.publish(Delta(conversation=self.conversation, text=piece, stage="draft" if draft else None))
