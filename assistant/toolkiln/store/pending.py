"""Questions that wait for an answer, each with the rest of its plan."""

from datetime import timedelta
from typing import Any

from sqlalchemy import delete, insert, select, update

from toolkiln.domain.records import Approval
from toolkiln.store.database import Queries
from toolkiln.store.tables.columns import now
from toolkiln.store.tables.conversations import answered_outside, pending

OPEN = "open"

# Well past the hour within which such a question can be answered, whatever a replica's clock says.
_ANSWER_REMEMBERED = timedelta(days=1)


class PendingStore(Queries):
    def add(self, approval: Approval, plan: dict[str, Any]) -> None:
        self._db.change(insert(pending).values(**approval.model_dump(), plan=plan, state=OPEN))

    def open(
        self, *, actor: str | None = None, conversation: str | None = None, kind: str | None = None
    ) -> list[Approval]:
        query = select(pending).where(pending.c.state == OPEN).order_by(pending.c.created_at)
        if actor:
            query = query.where(pending.c.actor == actor)
        if conversation:
            query = query.where(pending.c.conversation == conversation)
        if kind:
            query = query.where(pending.c.kind == kind)
        return [Approval.model_validate(row._asdict()) for row in self._db.rows(query)]

    def has(self, conversation: str, kind: str, state: str) -> bool:
        query = select(pending.c.id).filter_by(conversation=conversation, kind=kind, state=state)
        return bool(self._db.rows(query.limit(1)))

    def get(self, id: str) -> tuple[Approval, str, dict[str, Any] | None] | None:
        """The approval, its state and its plan."""
        row = self._db.row(select(pending).where(pending.c.id == id))
        return (Approval.model_validate(row._asdict()), row.state, row.plan) if row else None

    def claim(self, id: str, state: str) -> bool:
        """True for exactly one caller."""
        still_open = update(pending).where(pending.c.id == id, pending.c.state == OPEN)
        return bool(self._db.change(still_open.values(state=state, plan=None)))

    def claim_outside(self, id: str) -> bool:
        """True for exactly one caller, for a question that an MCP client holds and so has no row."""
        with self._db.transaction():
            self._db.change(delete(answered_outside).where(answered_outside.c.at < now() - _ANSWER_REMEMBERED))
            if self._db.rows(select(answered_outside.c.id).where(answered_outside.c.id == id)):
                return False
            self._db.change(insert(answered_outside).values(id=id))
        return True
