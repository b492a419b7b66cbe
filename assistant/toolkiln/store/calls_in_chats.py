"""Takes the arguments and results of old calls out of agents' conversations. That a call was made stays."""

from collections.abc import Callable
from datetime import datetime
from functools import cache

from pydantic import TypeAdapter
from sqlalchemy import Table, exists, or_, select, update

from toolkiln.domain.dialogue import Said, ToolCall
from toolkiln.domain.events import Call, Pending
from toolkiln.domain.runs import Run
from toolkiln.store.database import Queries
from toolkiln.store.pending import OPEN
from toolkiln.store.tables.agents import agent_messages
from toolkiln.store.tables.conversations import conversations, events, pending

_NOT_KEPT = "[This call's values are not kept.]"
_WAITING = exists().where(pending.c.conversation == conversations.c.id, pending.c.state == OPEN)
# A turn that is running or waiting still needs its calls.
_IN_USE = select(conversations.c.id).where(or_(conversations.c.lease.is_not(None), _WAITING))


class CallsInChats(Queries):
    def forget(self, before: datetime) -> bool:
        """Returns whether there was anything to forget. If there is not, it takes no write lock."""
        if not self._db.rows(select(events.c.seq).where(events.c.called_at < before).limit(1)):
            return False
        with self._db.transaction():
            answered = (pending.c.kind == "call", pending.c.state != OPEN, pending.c.created_at < before)
            self._db.change(update(pending).where(*answered, pending.c.text != "").values(text="", subject={}))
            return bool(self._blank(events, before, _blank_event) + self._blank(agent_messages, before, _blank_message))

    def _blank(self, table: Table, before: datetime, blank: Callable[[str], str]) -> int:
        keys = list(table.primary_key)
        due = self._db.rows(select(*keys).where(table.c.called_at < before, table.c.conversation.not_in(_IN_USE)))
        for row in due:
            this = [key == value for key, value in zip(keys, row, strict=True)]
            [content] = self._db.column(select(table.c.content).where(*this))
            self._db.change(update(table).where(*this).values(content=blank(content), called_at=None))
        return len(due)


@cache
def _events() -> TypeAdapter[Call | Pending]:
    return TypeAdapter(Call | Pending)


def _blank_event(content: str) -> str:
    event = _events().validate_json(content)
    if isinstance(event, Pending):
        return event.model_copy(update={"text": _NOT_KEPT}).model_dump_json()
    outcome = {"result" if event.run.ok else "error": _NOT_KEPT}
    run = Run.outside(event.tool, {}, **event.run.model_dump(include={"version", "failure", "duration_ms"}), **outcome)
    return event.model_copy(update={"input": {}, "run": run}).model_dump_json()


def _blank_message(content: str) -> str:
    said = Said.load(content)
    if said.answers:
        return said.model_copy(update={"text": _NOT_KEPT}).dump()
    # A server's own fields may repeat the arguments.
    calls = tuple(ToolCall(id=call.id, tool=call.tool, input={}) for call in said.calls)
    return Said(role=said.role, text=said.text, calls=calls).dump()
