"""`shop.chat`: messages and decisions go in, events come out. `graph.py` holds the flow."""

import asyncio
import builtins
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from toolkiln.agents.runner import resumed
from toolkiln.chat.runner import ChatRunner
from toolkiln.chat.turn import Answer, Turn
from toolkiln.domain.actors import Actor
from toolkiln.domain.conversations import Conversation, new_conversation
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import Event, StoredEvent, UserMessage
from toolkiln.model import Models
from toolkiln.services import Services
from toolkiln.turns.following import follow
from toolkiln.turns.runner import asker, checked_message
from toolkiln.turns.running import RunningTurns
from toolkiln_sandbox import limits

__all__ = ["Chat"]

# An opening bracket, and any items before the next. The "[" of a log's colour codes never follows a comma or a colon.
_LEVEL = r"[\[{(](?:[^\[\]{}(),:]*+[,:])*+\s*+"
_TOO_DEEP = re.compile(rf"(?:{_LEVEL}){{{limits.NESTING + 1}}}")


class Chat:
    """Each turn ends with one `done` event. A turn that cannot start raises `ToolkilnError` instead."""

    def __init__(self, services: Services, models: Models, running: RunningTurns) -> None:
        self._services, self._models, self._running = services, models, running

    async def send(
        self, text: str, conversation: str | None = None, *, unattended: bool = False
    ) -> AsyncGenerator[Event, None]:
        """Say something. With no `conversation`, a new one starts; each event names it.

        `unattended` says that nobody is there to log in to a connection.
        """
        actor = self._services.actor
        actor.require("author", "chat about tools")
        if _TOO_DEEP.search(text := checked_message(text)):
            raise ToolkilnError(f"The message nests brackets more than {limits.NESTING} deep. Send a simpler value.")
        runner = ChatRunner(self._turn(actor, conversation or new_conversation(), unattended), text)
        async with aclosing(self._running.stream(runner)) as events:
            async for event in events:
                yield event

    async def decide(self, approval_id: str, approve: bool, *, unattended: bool = False) -> AsyncGenerator[Event, None]:
        """Answer a pending question, and carry on with whatever it held up."""
        approval, plan = await asyncio.to_thread(self._services.questions.get, approval_id)
        if approve:
            await asyncio.to_thread(self._services.questions.check_yes, approval)
        answer = Answer(approval, approve, self._services.actor)
        with_agent = await resumed(answer, plan, self._services, self._models)
        runner = with_agent or ChatRunner(
            self._turn(asker(approval, answer.by), approval.conversation, unattended), answer
        )
        async with aclosing(self._running.stream(runner)) as events:
            async for event in events:
                yield event

    def cancel(self, conversation: str) -> bool:
        """Stop the running turn, from any thread or replica. It ends with `cancelled`. False if none is running."""
        flagged = self._services.conversations.cancel(conversation)
        return self._running.cancel(conversation) or flagged

    def follow(self, conversation: str, after: int = 0) -> AsyncGenerator[StoredEvent, None]:
        """The stored events whose `seq` is above `after`, until no replica is running a turn there."""
        return follow(self._services.conversations, conversation, after)

    def create(self) -> str:
        """Start an empty conversation, and return its id."""
        return self._services.conversations.create()

    def get(self, conversation: str) -> Conversation:
        return self._services.conversations.get(conversation)

    def list(self, limit: int | None = None, offset: int = 0) -> builtins.list[Conversation]:
        """Your conversations, most recently used first. An admin sees everyone's."""
        return self._services.conversations.list(limit, offset)

    def delete(self, conversation: str) -> Conversation:
        """Erase a conversation: its transcript, questions and tool state, and what its agent remembers of it."""
        return self._services.conversations.delete(conversation)

    def since(self, conversation: str, seq: int = 0) -> builtins.list[StoredEvent]:
        """The events stored so far whose `seq` is above this one."""
        return self._services.conversations.since(conversation, seq)

    def history(self, conversation: str, turns: int = 20) -> builtins.list[UserMessage | StoredEvent]:
        """The user's last messages, each followed by its stored events."""
        return self._services.conversations.transcript(conversation, turns)

    def _turn(self, actor: Actor, conversation: str, unattended: bool) -> Turn:
        return Turn(self._services.backend, actor, self._models.default, conversation, unattended)
