"""Encrypted credentials, and the values that a user said are no secret."""

from datetime import datetime

from sqlalchemy import delete, insert, select, update

from toolkiln.store.database import Queries
from toolkiln.store.tables.access import credentials, harmless_values
from toolkiln.store.tables.columns import now

_SEALED = select(credentials.c.name, credentials.c.sealed)


class CredentialStore(Queries):
    def sealed(self) -> dict[str, str]:
        return dict(self._db.look_up(_SEALED))

    def updated(self) -> dict[str, datetime]:
        return {row.name: row.updated_at for row in self._db.rows(select(credentials).order_by("name"))}

    def put(self, name: str, sealed: str) -> None:
        self.delete(name)
        self._db.change(insert(credentials).values(name=name, sealed=sealed, updated_at=now()))

    def reseal(self, name: str, sealed: str) -> None:
        self._db.change(update(credentials).where(credentials.c.name == name).values(sealed=sealed))

    def delete(self, name: str) -> bool:
        return bool(self._db.change(delete(credentials).where(credentials.c.name == name)))

    def is_harmless(self, digest: str) -> bool:
        return bool(self._db.rows(select(harmless_values).where(harmless_values.c.digest == digest)))

    def mark_harmless(self, digest: str) -> None:
        if not self.is_harmless(digest):
            self._db.change(insert(harmless_values).values(digest=digest))
