"""Runs one turn from start to `done`, whatever happens in between."""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, ClassVar, Generic, TypeVar

from toolkiln import telemetry
from toolkiln.domain.actors import Actor
from toolkiln.domain.base import storable
from toolkiln.domain.conversations import Tokens
from toolkiln.domain.errors import Conflict, ModelError, ToolkilnError, Unavailable, explanation, without_retry
from toolkiln.domain.events import Done, Event
from toolkiln.domain.records import Approval
from toolkiln.model import NeedsDownload, counting
from toolkiln.services import Services
from toolkiln.services.conversations.transcripts import LEASE_SECONDS
from toolkiln.turns.heartbeat import Heartbeat
from toolkiln.turns.turn import Answer, Paused, Turn
from toolkiln_sandbox import limits

T = TypeVar("T", bound=Turn)

LONGEST_MESSAGE = limits.SOURCE_BYTES
_RETRY_SECONDS = 0.25

# Told when a turn has its conversation, and how to cancel it. The first event may be a long model call away.
on_begin: ContextVar[Callable[[Callable[[], None]], None] | None] = ContextVar("on_begin", default=None)


def checked_message(text: str) -> str:
    if len(text) > LONGEST_MESSAGE:
        raise ToolkilnError(f"The message is past the limit of {LONGEST_MESSAGE:,} characters. Send less.")
    if not text.strip():
        raise ToolkilnError("The message is empty. Say what you need.")
    return storable(text).strip()


def asker(approval: Approval, answering: Actor) -> Actor:
    """Who the paused work goes on as. An admin who answers for someone lends them no rights."""
    is_own = answering.owns(approval.actor, approval.user)
    return answering if is_own else Actor(name=approval.actor, role=approval.role, user=approval.user)


def cancel_once(task: asyncio.Task[Any]) -> None:
    """From any thread. A second cancellation would interrupt the turn's own closing."""
    task.get_loop().call_soon_threadsafe(lambda: task.cancelling() or task.cancel())


class Runner(ABC, Generic[T]):
    after_model_error: ClassVar[str] = ""

    def __init__(self, turn: T, agent: str | None = None) -> None:
        self.turn = turn
        self._agent = agent
        self._answered: Approval | None = None
        self._used: Tokens | None = None
        self._heartbeat: Heartbeat | None = None

    @abstractmethod
    async def _act(self) -> None:
        """Do the turn's work. May raise `Paused`."""

    @abstractmethod
    def _plan(self) -> dict[str, Any]:
        """What a pause stores, so that the answer can go on from there."""

    def _recall(self, focus: str | None, interrupted: dict[str, Any] | None, notes: dict[str, Any] | None) -> None:
        """Hear what the last turn left."""

    def _wind_up(self, done: Done, *, resumable: bool) -> dict[str, Any]:
        """Record any last events, and return what to leave for the next turn."""
        return {}

    def _tidy(self) -> None:
        """Once the conversation is free again."""

    async def play(self) -> None:
        counting.set(self._count)
        name = self._agent or "toolkiln"
        about: telemetry.Attributes = {"gen_ai.agent.name": name, "gen_ai.conversation.id": self.turn.conversation}
        with telemetry.operation("invoke_agent", name, about) as span:
            ending = await self._play()
            span.note(telemetry.of_tokens(self._used))
            if isinstance(ending, Done) and ending.status != "ok":
                span.fail(ending.status)

    def _count(self, used: Tokens) -> None:
        self._used = used + self._used

    async def _play(self) -> Done | Paused:
        turn, task = self.turn, asyncio.current_task()
        assert task is not None
        ending: Done | Paused = Done(status="cancelled")
        resumable = True
        try:
            await turn.run(self._begin, task)
            if tell := on_begin.get():
                tell(lambda: cancel_once(task))
            await self._act()
            ending, resumable = Done(status="ok"), False
        except Paused as question:
            ending, resumable = question, False
        except NeedsDownload as need:
            ending, resumable = Paused("download", str(need)), False
        except ModelError as error:
            ending = Done(status="failed", error=f"{error} {self.after_model_error}".strip())
        except ToolkilnError as error:
            if not self._heartbeat:
                raise
            ending, resumable = Done(status="failed", error=str(error)), False
        except Exception as error:
            if not self._heartbeat:
                raise
            ending = _failure(error)
        finally:
            turn.job.cancel.set()
            if self._heartbeat:
                await turn.run(self._close, ending, resumable)
        return ending

    async def _take_answer(self, answer: Answer) -> bool:
        """Hand an answer to the step that asked. False if nothing is left to do."""
        turn, theirs = self.turn, Services(self.turn.services.backend, answer.by)
        if answer.approved:
            await turn.run(theirs.questions.check_yes, answer.approval)
        self._answered = answer.approval
        match answer.approval.kind:
            case "download":
                turn.may_download = await turn.settle(answer)
                if not answer.approved:
                    await turn.say(
                        "Nothing was downloaded. To use another model, set OPENAI_BASE_URL or OPENAI_API_KEY."
                    )
                return answer.approved
            case "key":
                await turn.settle(answer, lambda: theirs.preferences.send_key_to(answer.approval.subject["entry"]))
                # Anyone else's no holds for their conversation alone.
                if not answer.approved and answer.by.has("admin"):
                    await turn.run(theirs.preferences.withhold_key_from, answer.approval.subject["endpoint"])
                return True
            case "workbench":
                is_agreed = await turn.settle(answer)
                await turn.say("Allowed. The coding agent can ask again." if is_agreed else "Nothing was allowed.")
                return False
            case "review":
                await turn.settle(answer, lambda: theirs.clearance.approve(answer.approval))
                await turn.say(_verdict_on_review(answer))
                return answer.approved and answer.approval.subject["in_chat"]
        turn.answer = answer
        return True

    async def _hear(self, text: str) -> None:
        await self.turn.run(self.turn.services.conversations.hear, self.turn.conversation, text)

    def _begin(self, task: asyncio.Task[Any]) -> None:
        """Take the conversation. Raises if it is busy, and then there is no turn."""
        conversations, id = self.turn.services.conversations, self.turn.conversation
        conversation = conversations.begin_turn(id, self._agent)
        self._heartbeat = Heartbeat(lambda: conversations.keep_turn(id), lambda: cancel_once(task))
        self._heartbeat.start()
        self._recall(conversation.focus, conversation.interrupted, conversation.notes)

    def _close(self, ending: Done | Paused, resumable: bool) -> None:
        assert self._heartbeat is not None
        self._heartbeat.end()
        try:
            closing = self._record_ending(
                self._after_effects(ending) if isinstance(ending, Done) else ending, resumable
            )
        except Exception as error:  # noqa: BLE001 - the turn still needs its `done`
            closing = [self._give_up(self._after_effects(_failure(error)))]
        with suppress(ToolkilnError):
            self._tidy()
        for event in closing:
            self.turn.publish(event)

    def _after_effects(self, done: Done) -> Done:
        if not (done.error and self.turn.effects):
            return done
        called = ", ".join(dict.fromkeys(self.turn.effects))
        error = (
            f"{without_retry(done.error)} This turn had called {called}, and the same message would call that twice."
        )
        return done.model_copy(update={"error": error})

    def _record_ending(self, ending: Done | Paused, resumable: bool) -> list[Event]:
        turn, services = self.turn, self.turn.services
        done = ending if isinstance(ending, Done) else Done(status="waiting")
        done = done.model_copy(update={"usage": self._used})
        remembered = self._wind_up(done, resumable=resumable)
        # One transaction, so that whoever sees a question finds the conversation free to answer it.
        with services.conversations.held(turn.conversation):
            if self._answered and done.status == "failed":
                services.questions.expire(self._answered)
            asked = [turn.record_question(ending, self._plan())] if isinstance(ending, Paused) else []
            return [*asked, services.conversations.end_turn(turn.conversation, done, **remembered)]

    def _give_up(self, failure: Done) -> Event:
        try:
            return self.turn.services.conversations.end_turn(self.turn.conversation, failure)
        except ToolkilnError:
            threading.Thread(target=self._free_when_possible, args=[failure], daemon=True).start()
            return failure.model_copy(update={"conversation": self.turn.conversation})

    def _free_when_possible(self, failure: Done) -> None:
        """Nothing renews the lease now, so it lapses by itself. But the database may be back long before that."""
        for _ in range(int(LEASE_SECONDS / _RETRY_SECONDS)):
            if self.turn.services.backend.closed.wait(_RETRY_SECONDS):
                return
            with suppress(Unavailable), suppress(Conflict):
                self.turn.services.conversations.end_turn(self.turn.conversation, failure)
                return


def _verdict_on_review(answer: Answer) -> str:
    tool, version = answer.approval.subject["tool"], answer.approval.subject["version"]
    named = f"{tool} v{version}" if version else f"this draft of {tool}"
    if answer.approved:
        return f"{answer.by.name} approved {named}."
    return f"{answer.by.name} declined {named}, so it {'cannot be used' if version else 'was not run or saved'}."


def _failure(error: Exception) -> Done:
    return Done(status="failed", error=storable(explanation(error)))
