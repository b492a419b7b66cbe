"""Approvals and audit rows."""

from datetime import datetime
from typing import Any, Literal

from toolkiln.domain.actors import Role
from toolkiln.domain.base import Value
from toolkiln.domain.grants import Grants

PendingKind = Literal[
    "publish",
    "agent",
    "delete",
    "replace",
    "input",
    "grant",
    "review",
    "credential",
    "secret",
    "rerun",
    "send",
    "download",
    "key",
    "sandbox",
    "call",
    "example",
    "carry",
    "rollback",
    "fix",
    "similar",
    "change",
    "detail",
    "meant",
    "connection",
    "workbench",
]


class Approval(Value):
    """A question that ended a turn. It can be answered once."""

    id: str
    conversation: str
    kind: PendingKind
    text: str
    subject: dict[str, Any]
    """Exactly what is being asked about, such as a tool's name and digest."""
    actor: str
    role: Role
    user: str | None = None
    created_at: datetime

    @property
    def in_full(self) -> str:
        """After the source that it asks about, if there is any."""
        return "\n".join(filter(None, [self.subject.get("source"), self.text]))

    @property
    def grants(self) -> Grants:
        """What a yes would allow."""
        return Grants.model_validate(self.subject.get("grants", {}))


class AuditEntry(Value):
    id: int
    at: datetime
    organisation: str
    actor: str
    role: str
    user: str | None = None
    action: str
    outcome: str
    tool: str | None
    version: int | None
    agent: str | None
    duration_ms: float | None
    peak_memory_mb: float | None
    hosts: tuple[str, ...]
    detail: dict[str, Any]
