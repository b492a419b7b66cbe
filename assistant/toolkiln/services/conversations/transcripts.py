"""Conversations: one turn at a time on all replicas, each closed by exactly one `done` event.

A turn holds a lease, which it renews while it runs. Whoever finds one that has lapsed closes that turn.
"""

import builtins
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from toolkiln.domain.base import storable
from toolkiln.domain.conversations import Conversation, Tokens, new_conversation
from toolkiln.domain.errors import Conflict, Forbidden, NotFound, ToolkilnError
from toolkiln.domain.events import Done, StoredEvent, UserMessage
from toolkiln.services.access.audit import check_page
from toolkiln.services.backend import Service
from toolkiln.services.calls.state import state_key
from toolkiln.services.conversations import liveness
from toolkiln.store.conversations import ConversationRow

LEASE_SECONDS = 30
_RECENT = 5

_DIED = (
    "toolkiln stopped during this turn. What it had reported is kept. "
    "A call or a request that was under way may have been made, so look at the audit log before you go on."
)


def check_id(id: str) -> None:
    if not isinstance(id, str):
        raise ToolkilnError(f"A conversation's id is text, and this one is of type {type(id).__name__}. Pass str(id).")
    if not re.fullmatch(r"\w[\w.:@-]{0,99}", id):
        raise ToolkilnError(f"{id[:40]!r} cannot name a conversation. Use up to 100 letters, digits, _ and -.")


class Conversations(Service):
    _lease: str | None = None
    """Set by `begin_turn`. Each turn has services of its own."""

    def create(self) -> str:
        """Start an empty conversation, and return its id."""
        self._store.conversations.add(id := new_conversation(), self._actor.name, self._actor.user)
        return id

    def get(self, id: str) -> Conversation:
        return _public(self._existing(id))

    def list(self, limit: int | None = None, offset: int = 0) -> builtins.list[Conversation]:
        """The actor's own, most recently used first. An admin sees everyone's."""
        check_page(limit, offset)
        owner = None if self._actor.has("admin") else self._actor
        return [_public(row) for row in self._store.conversations.newest(owner, limit, offset)]

    def last_interrupted(self) -> str | None:
        """Of the actor's last few conversations, the newest in which `/retry` has something to go on with."""
        recent = self._store.conversations.newest(self._actor, _RECENT, 0)
        return next((row.id for row in recent if row.interrupted and not _public(row).busy), None)

    def last_if_crashed(self) -> str | None:
        """The actor's newest conversation, if its process ended in mid-turn and nobody has looked at it since."""
        return next((row.id for row in self._store.conversations.newest(self._actor, 1, 0) if _is_abandoned(row)), None)

    def delete(self, id: str) -> Conversation:
        """With its transcript, its questions, its tool state and what its agent remembers. Returns it as it was."""
        with self._store.transaction():
            if (row := self._existing(id)).lease:
                raise Conflict(f"Conversation {id} is busy with a message. Cancel that, then delete it.")
            self._store.conversations.delete(row.id)
            self._store.state.drop(state_key(row.owner, row.user, row.id))
            self._audit("delete_conversation", agent=row.agent, detail={"id": row.id})
        self._store.database.erase_deleted()
        return _public(row)

    def since(self, id: str, seq: int = 0) -> builtins.list[StoredEvent]:
        return self.catch_up(id, seq)[0]

    def catch_up(self, id: str, seq: int) -> tuple[builtins.list[StoredEvent], bool]:
        """The events after `seq`, and whether a running turn will add more."""
        row = self._existing(id)
        # Only as far as the row goes: a turn that began since would be cut off with no `done`.
        events = self._store.conversations.events(id, max(seq, 0), row.last_seq) if seq < row.last_seq else []
        return events, row.lease is not None

    def transcript(self, id: str, turns: int) -> builtins.list[UserMessage | StoredEvent]:
        check_page(turns, 0)
        return self._store.conversations.transcript(id, turns) if self._own(id) else []

    def cancel(self, id: str) -> bool:
        """Ask the running turn to stop, on whichever replica it is. False if none is running."""
        row = self._own(id)
        return bool(row and row.lease and self._store.conversations.flag_cancelled(id, row.lease))

    def begin_turn(self, id: str, agent: str | None = None) -> ConversationRow:
        """Take the conversation, creating it if it is new. It stays with the `agent` of its first turn."""
        check_id(id)
        conversations = self._store.conversations
        with self._store.transaction():
            if conversations.get(id) is None:
                conversations.add(id, self._actor.name, self._actor.user)
            row = self._existing(id)
            if row.user != self._actor.user or (row.owner != self._actor.name and not self._actor.is_local):
                raise Forbidden(f"Conversation {id} belongs to someone else. You can read it, or start your own.")
            if row.lease:
                raise Conflict(f"Conversation {id} is busy with another message. Wait for it, or cancel it.")
            if row.agent != agent:
                if row.last_seq:
                    partner = f"the {row.agent} agent" if row.agent else "toolkiln, about tools"
                    raise Conflict(f"Conversation {id} is a chat with {partner}. Start another one.")
                conversations.update(id, agent=agent)
            self._lease = secrets.token_hex(8)
            conversations.lend(id, self._lease, liveness.this_process(), LEASE_SECONDS)
        return row

    def keep_turn(self, id: str) -> bool:
        """Renew the lease if that is due. False once the turn has been cancelled, or closed by another replica."""
        row = self._store.conversations.get(id)
        if not (row and row.lease and row.lease == self._lease):
            return False
        if (row.seconds_left or 0) < LEASE_SECONDS * 0.8:
            self._store.conversations.renew(id, row.lease, LEASE_SECONDS)
        return not row.cancelled

    @contextmanager
    def held(self, id: str) -> Iterator[None]:
        """A transaction that opens only while this turn still has the conversation."""
        with self._store.transaction():
            row = self._store.conversations.get(id)
            if not (row and row.lease and row.lease == self._lease):
                raise Conflict(
                    f"This turn was out of touch with the database for over {LEASE_SECONDS} s, so it was closed. "
                    "Send your message again."
                )
            yield

    def end_turn(self, id: str, done: Done, **remembered: Any) -> StoredEvent:
        """`remembered` may give the next turn a `focus`, an `interrupted` plan and `notes`."""
        with self.held(id):
            self._store.conversations.release(id, **remembered)
            if done.usage:
                self._store.conversations.count_tokens(id, done.usage)
            return self._store.conversations.add_event(id, done)

    def remember(self, id: str, **remembered: Any) -> None:
        """As `end_turn` does, in case this turn never gets there."""
        with self.held(id):
            self._store.conversations.update(id, **remembered)

    def hear(self, id: str, text: str) -> None:
        with self.held(id):
            self._store.conversations.add_message(id, text)

    def record(self, id: str, event: StoredEvent) -> StoredEvent:
        with self.held(id):
            return self._store.conversations.add_event(id, event)

    def _existing(self, id: str) -> ConversationRow:
        if row := self._own(id):
            return row
        raise NotFound(f"There is no conversation {id[:100]!r}. Check the id, or start a new one.")

    def _own(self, id: str) -> ConversationRow | None:
        row = self._store.conversations.get(storable(id))
        if row and not self._actor.owns(row.owner, row.user) and not self._actor.has("admin"):
            raise Forbidden(f"Conversation {id} belongs to someone else. Start your own.")
        return self._close_abandoned(id) if row and _is_abandoned(row) else row

    def _close_abandoned(self, id: str) -> ConversationRow | None:
        conversations = self._store.conversations
        with self._store.transaction():
            if (row := conversations.get(id)) and _is_abandoned(row):
                conversations.release(id)
                way_on = " /retry goes on from its last draft or step." if row.interrupted else ""
                conversations.add_event(id, Done(status="failed", error=_DIED + way_on))
            return conversations.get(id)


def _is_abandoned(row: ConversationRow) -> bool:
    return row.running_in is not None and ((row.seconds_left or 0) <= 0 or liveness.has_ended(row.running_in))


def _public(row: ConversationRow) -> Conversation:
    busy = row.lease is not None and not _is_abandoned(row)
    return Conversation(
        id=row.id,
        owner=row.owner,
        user=row.user,
        agent=row.agent,
        title=row.title or "",
        updated_at=row.updated_at,
        busy=busy,
        usage=None if row.input_tokens is None else Tokens(input=row.input_tokens, output=row.output_tokens or 0),
    )
