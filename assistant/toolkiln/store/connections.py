"""Connections, their OAuth tokens, and the lease that lets one caller at a time renew a token."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, or_, select, update

from toolkiln.domain.connections import Connection, ConnectionOptions
from toolkiln.store.clock import EpochSeconds
from toolkiln.store.database import Queries
from toolkiln.store.tables.columns import now
from toolkiln.store.tables.connections import connections
from toolkiln.store.tables.connections import oauth_tokens as tokens

_CONTENT = select(connections.c.content).where(connections.c.name == bindparam("name"))
_TOKEN = select(tokens.c.sealed, tokens.c.holder, tokens.c.failure).where(tokens.c.key == bindparam("key"))


class StoredToken(NamedTuple):
    sealed: str = ""
    holder: str | None = None
    failure: str | None = None
    """Why the last renewal failed, for those who waited for it."""


class ConnectionStore(Queries):
    def get(self, name: str) -> Connection | None:
        return next(
            (Connection.model_validate_json(content) for [content] in self._db.look_up(_CONTENT, name=name)), None
        )

    def all(self) -> list[Connection]:
        found = [
            Connection.model_validate_json(row.content).model_copy(update={"updated_at": row.updated_at})
            for row in self._db.rows(select(connections))
        ]
        return sorted(found, key=lambda connection: connection.name)

    def put(self, options: ConnectionOptions, token_keys: Collection[str]) -> None:
        """Of its tokens, only those under `token_keys` stay."""
        values = {"content": options.model_dump_json(), "updated_at": now()}
        if not self._db.change(update(connections).where(connections.c.name == options.name).values(values)):
            self._db.change(insert(connections).values(name=options.name, **values))
        self._db.change(delete(tokens).where(tokens.c.connection == options.name, tokens.c.key.not_in(token_keys)))

    def delete(self, name: str) -> None:
        self._db.change(delete(connections).where(connections.c.name == name))

    def token(self, key: str) -> StoredToken:
        return next((StoredToken(*row) for row in self._db.look_up(_TOKEN, key=key)), StoredToken())

    def take_token(self, connection: str, key: str, seen: str, holder: str, seconds: float) -> bool:
        """False while another holds the lease, or if the token is no longer the one that was `seen`."""
        is_free = or_(tokens.c.holder.is_(None), tokens.c.held_until < EpochSeconds())
        lease = {"holder": holder, "held_until": EpochSeconds() + seconds, "failure": None}
        with self._db.transaction():
            if not self._db.look_up(_TOKEN, key=key):
                self._db.change(insert(tokens).values(key=key, connection=connection, sealed=""))
            taking = update(tokens).where(tokens.c.key == key, tokens.c.sealed == seen, is_free)
            return bool(self._db.change(taking.values(lease)))

    def keep_token(self, key: str, sealed: str) -> None:
        """Whoever holds the lease by now, and through a power cut: the refresh token before it may be used up."""
        keeping = update(tokens).where(tokens.c.key == key).values(sealed=sealed, holder=None, failure=None)
        self._db.change_durably(keeping.returning(tokens.c.key), {})

    def give_up_token(self, key: str, holder: str, failure: str) -> None:
        held = update(tokens).where(tokens.c.key == key, tokens.c.holder == holder)
        self._db.change(held.values(holder=None, failure=failure))
