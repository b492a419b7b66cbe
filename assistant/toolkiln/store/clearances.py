"""The digests that an admin has allowed to run with their grants."""

from sqlalchemy import bindparam, delete, insert, select, update

from toolkiln.store.database import Queries
from toolkiln.store.tables.access import clearances

# Built once, because every call with a grant looks it up.
_ONE = select(clearances.c.digest).where(clearances.c.digest == bindparam("digest"))


class ClearanceStore(Queries):
    def has(self, digest: str) -> bool:
        return bool(self._db.look_up(_ONE, digest=digest))

    def add(self, digest: str, admin: str) -> None:
        if not self.has(digest):
            self._db.change(insert(clearances).values(digest=digest, admin=admin))

    def move(self, old: str, new: str) -> None:
        if not self.has(new):
            self._db.change(update(clearances).filter_by(digest=old).values(digest=new))
        self.drop([old])

    def drop(self, digests: list[str]) -> None:
        self._db.change(delete(clearances).where(clearances.c.digest.in_(digests)))
