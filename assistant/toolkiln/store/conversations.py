"""Conversations, with the user's messages and the numbered events."""

from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import bindparam, delete, func, insert, select, update

from toolkiln.domain.actors import Actor
from toolkiln.domain.conversations import Tokens
from toolkiln.domain.events import Call, Pending, StoredEvent, UserMessage
from toolkiln.store.clock import EpochSeconds
from toolkiln.store.database import Queries
from toolkiln.store.tables.columns import now
from toolkiln.store.tables.conversations import conversations, events, messages

_TITLE_LENGTH = 100


@dataclass(frozen=True)
class ConversationRow:
    id: str
    owner: str
    user: str | None
    input_tokens: int | None
    output_tokens: int | None
    agent: str | None
    title: str | None
    updated_at: datetime
    last_seq: int
    focus: str | None
    """The tool that "it" means."""
    interrupted: dict[str, Any] | None
    """The plan of a turn that failed or was cancelled, for /retry."""
    notes: dict[str, Any] | None
    """What a later message may refer to, such as the last run."""
    lease: str | None
    """Names the running turn. Only the turn that holds it may write."""
    running_in: str | None
    cancelled: bool
    seconds_left: float | None


_COLUMNS = {**conversations.c, "seconds_left": (conversations.c.lease_until - EpochSeconds()).label("seconds_left")}
_ALL = select(*(_COLUMNS[field.name] for field in fields(ConversationRow)))
# Built once, because every running turn and every listener polls it.
_ONE = _ALL.where(conversations.c.id == bindparam("id"))


class ConversationStore(Queries):
    def get(self, id: str) -> ConversationRow | None:
        row = self._db.row(_ONE, {"id": id})
        return ConversationRow(**row._asdict()) if row else None

    def newest(self, owner: Actor | None, limit: int | None, offset: int) -> list[ConversationRow]:
        query = _ALL.where(conversations.c.owner == owner.name, conversations.c.user == owner.user) if owner else _ALL
        query = query.order_by(conversations.c.updated_at.desc(), conversations.c.id).limit(limit).offset(offset)
        return [ConversationRow(**row._asdict()) for row in self._db.rows(query)]

    def add(self, id: str, owner: str, user: str | None = None) -> None:
        self._db.change(insert(conversations).values(id=id, owner=owner, user=user))

    def count_tokens(self, id: str, used: Tokens) -> None:
        read, written = (func.coalesce(conversations.c[name], 0) for name in ("input_tokens", "output_tokens"))
        self.update(id, input_tokens=read + used.input, output_tokens=written + used.output)

    def update(self, id: str, **values: Any) -> None:
        self._db.change(update(conversations).where(conversations.c.id == id).values(updated_at=now(), **values))

    def delete(self, id: str) -> None:
        self._db.change(delete(conversations).where(conversations.c.id == id))

    def lend(self, id: str, lease: str, process: str, seconds: float) -> None:
        self.update(id, lease=lease, running_in=process, lease_until=EpochSeconds() + seconds, cancelled=False)

    def renew(self, id: str, lease: str, seconds: float) -> None:
        self._change_leased(id, lease, lease_until=EpochSeconds() + seconds)

    def flag_cancelled(self, id: str, lease: str) -> bool:
        return self._change_leased(id, lease, cancelled=True)

    def release(self, id: str, **remembered: Any) -> None:
        self.update(id, lease=None, running_in=None, lease_until=None, **remembered)

    def add_message(self, id: str, text: str) -> None:
        last_seq = select(conversations.c.last_seq).where(conversations.c.id == id).scalar_subquery()
        self._db.change(insert(messages).values(conversation=id, after_seq=last_seq, text=text))
        self.update(id, title=func.coalesce(conversations.c.title, " ".join(text.split())[:_TITLE_LENGTH]))

    def add_event(self, id: str, event: StoredEvent) -> StoredEvent:
        advance = update(conversations).where(conversations.c.id == id).values(last_seq=conversations.c.last_seq + 1)
        with self._db.transaction():
            [seq] = self._db.column(advance.returning(conversations.c.last_seq))
            event = event.model_copy(update={"conversation": id, "seq": seq})
            row = {"conversation": id, "seq": seq, "type": event.type, "content": event.model_dump_json()}
            holds_a_call = isinstance(event, Call) or (isinstance(event, Pending) and event.kind == "call")
            self._db.change(insert(events).values(row | {"called_at": now() if holds_a_call else None}))
        return event

    def events(self, id: str, after: int, up_to: int) -> list[StoredEvent]:
        query = select(events.c.content).where(events.c.conversation == id, events.c.seq.between(after + 1, up_to))
        return list(map(_events().validate_json, self._db.column(query.order_by(events.c.seq))))

    def transcript(self, id: str, turns: int) -> list[UserMessage | StoredEvent]:
        """The last `turns` messages, each followed by its events."""
        latest = select(messages).where(messages.c.conversation == id).order_by(messages.c.id.desc()).limit(turns)
        said = self._db.rows(latest)[::-1]
        if not said:
            return []
        since = select(events).where(events.c.conversation == id, events.c.seq > said[0].after_seq)
        entries: list[tuple[float, UserMessage | StoredEvent]] = [
            *((row.after_seq + 0.5, UserMessage(text=row.text)) for row in said),
            *((row.seq, _events().validate_json(row.content)) for row in self._db.rows(since)),
        ]
        return [entry for _, entry in sorted(entries, key=lambda pair: pair[0])]

    def _change_leased(self, id: str, lease: str, **values: Any) -> bool:
        leased = update(conversations).where(conversations.c.id == id, conversations.c.lease == lease)
        return bool(self._db.change_out_of_turn(leased.values(values)))


@cache
def _events() -> TypeAdapter[StoredEvent]:
    return TypeAdapter(StoredEvent)
