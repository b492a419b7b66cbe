"""Bearer tokens for the server."""

from datetime import datetime

from pydantic import Field

from toolkiln.domain.actors import Role
from toolkiln.domain.base import Value


class Token(Value):
    name: str
    actor: str
    """Who it acts as, in conversations and the audit log: its name, numbered if anyone has had that name before."""
    role: Role
    for_users: bool = False
    """It may name the end user that a request is for."""
    created_by: str
    created_at: datetime
    revoked_at: datetime | None = None


class NewToken(Token):
    token: str = Field(repr=False)
    """Shown this once. Only its hash is stored."""
