"""Encrypted credentials, the values that a user said are no secret, and the masks of secrets that were not kept."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Literal

from sqlalchemy import Text, cast, delete, insert, select, update

from toolkiln.store.database import Queries
from toolkiln.store.tables.access import credentials, harmless_values, kept_bindings, masks
from toolkiln.store.tables.columns import now
from toolkiln.store.tables.connections import oauth_tokens
from toolkiln.store.tables.conversations import pending
from toolkiln.store.tables.recordings import holds, recordings

_SEALED = select(credentials.c.name, credentials.c.sealed)
_ROWS = select(credentials.c.name, credentials.c.sealed, credentials.c.plain)
_HOSTS = select(credentials.c.name, credentials.c.hosts)
# Every Fernet token starts so, and is found by that wherever a plan or a recording keeps it.
_TOKEN = "gAAAAA"

Binder = Literal["user", "chat", "connection"]


class CredentialStore(Queries):
    def sealed(self) -> dict[str, str]:
        return dict(self._db.look_up(_SEALED))

    def rows(self) -> Sequence[tuple[str, str, bool]]:
        """Each name, its sealed value, and whether it is plain."""
        return self._db.look_up(_ROWS)

    def secret_names(self) -> set[str]:
        return {name for name, _, plain in self.rows() if not plain}

    def listed(self) -> list[tuple[str, bool, datetime]]:
        return [(row.name, row.plain, row.updated_at) for row in self._db.rows(select(credentials).order_by("name"))]

    def bound(self) -> dict[str, tuple[str, ...]]:
        """The hosts of each credential that has any."""
        return {name: tuple(hosts.split()) for name, hosts in self._db.look_up(_HOSTS) if hosts}

    def put(self, name: str, sealed: str, *, plain: bool) -> None:
        """It keeps its hosts, and a secret gets back any that were kept for its name."""
        values = {"sealed": sealed, "plain": plain, "updated_at": now()}
        if not self._db.change(update(credentials).where(credentials.c.name == name).values(values)):
            of_its_name = kept_bindings.c.name == name
            kept = None if plain else self._db.row(select(kept_bindings).where(of_its_name))
            self._db.change(insert(credentials).values(values | (kept._asdict() if kept else {"name": name})))
            self._db.change(delete(kept_bindings).where(of_its_name))

    def keep_binding(self, name: str) -> None:
        """Before it is deleted."""
        own = select(credentials.c.name, credentials.c.hosts, credentials.c.bound_by).filter_by(name=name)
        self._db.change(insert(kept_bindings).from_select(["name", "hosts", "bound_by"], own))

    def bind(self, name: str, hosts: Sequence[str], by: Binder) -> None:
        self._db.change(
            update(credentials).where(credentials.c.name == name).values(hosts=" ".join(hosts), bound_by=by)
        )

    def bound_by(self, name: str) -> Binder | None:
        """Who last chose its hosts, or chose that it has none."""
        return next(iter(self._db.column(select(credentials.c.bound_by).where(credentials.c.name == name))), None)

    def reseal(self, anew: Callable[[str], str]) -> None:
        for column in (
            credentials.c.sealed,
            oauth_tokens.c.sealed,
            holds.c.sealed,
            recordings.c.content,
            pending.c.plan,
        ):
            [key] = column.table.primary_key
            for id in self._db.column(select(key).where(cast(column, Text).contains(_TOKEN))):
                [value] = self._db.column(select(column).where(key == id))
                text = re.sub(rf"{_TOKEN}[\w=-]+", lambda token: anew(token[0]), json.dumps(value))
                self._db.change(update(column.table).where(key == id).values({column: json.loads(text)}))

    def delete(self, name: str) -> bool:
        return bool(self._db.change(delete(credentials).where(credentials.c.name == name)))

    def is_harmless(self, digest: str) -> bool:
        return bool(self._db.rows(select(harmless_values).where(harmless_values.c.digest == digest)))

    def mark_harmless(self, digest: str) -> None:
        if not self.is_harmless(digest):
            self._db.change(insert(harmless_values).values(digest=digest))

    def masks(self) -> set[str]:
        return set(self._db.column(select(masks.c.name)))

    def add_masks(self, names: Collection[str]) -> None:
        if names and not self.masks().issuperset(names):
            with self._db.transaction():
                for name in set(names) - self.masks():
                    self._db.change(insert(masks).values(name=name))
