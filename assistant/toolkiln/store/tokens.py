"""Tokens, by their hashes. A revoked one keeps its row, so that its actor's name stays taken."""

from sqlalchemy import bindparam, insert, select, update

from toolkiln.domain.actors import Actor
from toolkiln.domain.tokens import Token
from toolkiln.store.database import Queries
from toolkiln.store.tables.access import audit, tokens
from toolkiln.store.tables.columns import now
from toolkiln.store.tables.conversations import conversations

# Built once, because every request looks one up.
_HOLDER = select(tokens.c.actor, tokens.c.role, tokens.c.for_users).where(
    tokens.c.digest == bindparam("digest"), tokens.c.revoked_at.is_(None)
)


class TokenStore(Queries):
    def holder(self, digest: str) -> Actor | None:
        found = self._db.look_up(_HOLDER, digest=digest)
        return next((Actor(name=name, role=role, may_name_users=for_users) for name, role, for_users in found), None)

    def all(self) -> list[Token]:
        rows = self._db.rows(select(tokens).order_by(tokens.c.created_at, tokens.c.actor))
        return [Token.model_validate(row._asdict()) for row in rows]

    def get(self, actor: str) -> Token | None:
        row = self._db.row(select(tokens).where(tokens.c.actor == actor))
        return Token.model_validate(row._asdict()) if row else None

    def is_known(self, actor: str) -> bool:
        """Whether anyone has had this name, with a token or without."""
        columns = (tokens.c.actor, conversations.c.owner, audit.c.actor)
        return any(self._db.rows(select(column).where(column == actor).limit(1)) for column in columns)

    def add(self, token: Token, digest: str) -> None:
        self._db.change(insert(tokens).values(**token.model_dump(), digest=digest))

    def revoke(self, token: Token) -> Token:
        revoked = token.model_copy(update={"revoked_at": now()})
        self._db.change(update(tokens).where(tokens.c.actor == token.actor).values(revoked_at=revoked.revoked_at))
        return revoked
