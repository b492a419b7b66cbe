"""Requests that must be carried out once, and what each was answered."""

from typing import NamedTuple

from sqlalchemy import delete, insert, select, update

from toolkiln.store.clock import EpochSeconds
from toolkiln.store.database import Queries
from toolkiln.store.tables.conversations import requests


class Claim(NamedTuple):
    digest: str
    holder: str
    is_held: bool
    sealed: str | None


class RequestStore(Queries):
    def get(self, key: str) -> Claim | None:
        query = select(requests.c.digest, requests.c.holder, requests.c.held_until > EpochSeconds(), requests.c.sealed)
        row = self._db.row(query.where(requests.c.key == key, requests.c.kept_until > EpochSeconds()))
        return Claim._make(row) if row else None

    def put(self, key: str, digest: str, holder: str, held: float, kept: float) -> None:
        """In place of any other under that key. The times are seconds from now."""
        self._db.change(delete(requests).where((requests.c.key == key) | (requests.c.kept_until <= EpochSeconds())))
        times = {"held_until": EpochSeconds() + held, "kept_until": EpochSeconds() + kept}
        self._db.change(insert(requests).values(key=key, digest=digest, holder=holder, **times))

    def renew(self, key: str, holder: str, held: float) -> None:
        this = update(requests).filter_by(key=key, holder=holder)
        self._db.change_out_of_turn(this.values(held_until=EpochSeconds() + held))

    def answer(self, key: str, holder: str, sealed: str) -> None:
        self._db.change(update(requests).filter_by(key=key, holder=holder).values(sealed=sealed))

    def drop(self, key: str, holder: str) -> None:
        self._db.change(delete(requests).filter_by(key=key, holder=holder))
