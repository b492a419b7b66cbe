"""Puts a release's stored data back into a home, as that release left it."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support import databases

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/facts.json"))

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d")


class Stored:
    """Every time in the rows and the facts is moved on alike, since holds and recent calls expire."""

    def __init__(self, folder):
        self.folder = folder
        facts = (folder / "facts.json").read_text(encoding="utf-8")
        age = datetime.now(UTC) - datetime.fromisoformat(json.loads(facts)["filled_at"])
        self._age = timedelta(seconds=int(age.total_seconds()))
        self.facts = json.loads(self._moved_on(facts))
        self._dump = self._moved_on((folder / "sqlite.sql").read_text(encoding="utf-8"))

    def restore(self, home, damage=""):
        """Gives the database's URL, if it is not in the home. `damage` is SQLite's SQL to run on the rows first."""
        home.mkdir(mode=0o700)
        for name in ("vault.key", "config.toml"):
            shutil.copy(self.folder / name, home)
        (home / "vault.key").chmod(0o600)
        with closing(sqlite3.connect(":memory:" if databases.SERVER else home / "toolkiln.db")) as rows:
            rows.execute("PRAGMA journal_mode = WAL")
            rows.executescript(self._dump + damage)
            return self._on_postgresql(rows) if databases.SERVER else ""

    def _on_postgresql(self, rows):
        import psycopg

        with psycopg.connect(url := databases.new_database()) as database:
            database.execute((self.folder / "postgresql.sql").read_text())
            # The tables come in no order, so their foreign keys must wait.
            database.execute("SET session_replication_role = replica; SET TIME ZONE 'UTC'")
            for (table,) in database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall():
                found = rows.execute(f"SELECT * FROM {table}")
                columns = ", ".join(f'"{column[0]}"' for column in found.description)
                with database.cursor().copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                    for row in found:
                        copy.write_row(row)
            for (counter,) in database.execute("SELECT sequencename FROM pg_sequences").fetchall():
                database.execute(f"SELECT setval('{counter}', max(id)) FROM {counter.removesuffix('_id_seq')}")
        return url

    def _moved_on(self, text):
        return _MOMENT.sub(lambda found: (datetime.fromisoformat(found[0]) + self._age).isoformat(found[1]), text)
