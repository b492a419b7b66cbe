"""`shop.audit`: who changed or ran what."""

import builtins
from datetime import UTC, datetime

from toolkiln.domain.base import storable
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.records import AuditEntry
from toolkiln.services.access.disclosure import Disclosure
from toolkiln.services.backend import Service


def check_page(limit: int | None, offset: int) -> None:
    if not all(0 <= number < 2**31 for number in (limit or 0, offset)):
        raise ToolkilnError("`limit` and `offset` must be from 0 to 2,147,483,647.")


class Audit(Service):
    def list(
        self,
        *,
        tool: str | None = None,
        agent: str | None = None,
        actor: str | None = None,
        user: str | None = None,
        action: str | None = None,
        outcome: str | None = None,
        since: datetime | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> builtins.list[AuditEntry]:
        """Newest first. A `since` with no zone is local time."""
        self._actor.require("author", "read the audit log")
        check_page(limit, offset)
        equal = {"tool": tool, "agent": agent, "actor": actor, "user": user, "action": action, "outcome": outcome}
        equal = {column: value and storable(value) for column, value in equal.items()}
        try:
            since = since and since.astimezone(UTC)
        except (OverflowError, ValueError):
            raise ToolkilnError(f"`since` is out of range: {since}. Give a nearer date, or leave it out.") from None
        found = self._store.audit.newest(equal, since, limit, offset)
        return list(map(self._use(Disclosure).audit_entry, found))
