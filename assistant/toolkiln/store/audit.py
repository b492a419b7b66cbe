"""The audit log. A row is never removed, and changes only once: when the run that it announced has ended."""

from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, insert, select, update

from toolkiln.domain.records import AuditEntry
from toolkiln.store.database import Queries
from toolkiln.store.tables.access import audit
from toolkiln.store.tables.columns import now

_INSERT = insert(audit)
_INSERT_FOR_ID = _INSERT.returning(audit.c.id)
_COMPLETE = update(audit).where(audit.c.id == bindparam("row"))


class AuditStore(Queries):
    def add(self, row: dict[str, Any]) -> None:
        self._db.note(_INSERT, row | {"at": now()})

    def add_durably(self, row: dict[str, Any]) -> int:
        return int(self._db.change_durably(_INSERT_FOR_ID, row)[0].id)

    def complete(self, id: int, columns: dict[str, Any]) -> None:
        self._db.note(_COMPLETE, columns | {"row": id})

    def newest(
        self, equal: dict[str, str | None], since: datetime | None, limit: int | None, offset: int
    ) -> list[AuditEntry]:
        query = select(audit).where(*(audit.c[name] == value for name, value in equal.items() if value))
        if since:
            query = query.where(audit.c.at >= since)
        rows = self._db.rows(query.order_by(audit.c.id.desc()).limit(limit).offset(offset))
        return [AuditEntry(**row._asdict()) for row in rows]
