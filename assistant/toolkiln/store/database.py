"""Connections, transactions and migrations."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Executable, Row, event, exc, inspect, text

from toolkiln.domain.base import storable
from toolkiln.domain.errors import Busy, Conflict, ToolkilnError, Unavailable
from toolkiln.store import engines
from toolkiln.store.direct import Direct

HEAD = "0012"
MIGRATIONS = Path(__file__).parent / "migrations"

# Alembic keeps the migration that it is running in a module's globals.
_ALEMBIC = threading.Lock()


class Database:
    """Statements inside `transaction()` share it, however deeply nested. Any other commits by itself.

    One transaction runs at a time, across all threads and replicas, so what it reads holds until it ends.
    """

    def __init__(self, location: str | Path) -> None:
        self._kind = engines.for_location(location)
        self.engine, self.file = self._kind.engine, self._kind.file
        # The dialect's event. One on the engine would make every statement a third dearer.
        event.listen(self.engine, "do_execute", _execute_with_storable_text)
        self._current = threading.local()
        # Threads queue here. In the database they would each tie up a connection, and SQLite would have them sleep.
        self._writer = threading.Lock()
        self._direct = Direct(self.engine)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        if current := self._in_progress():
            yield current
            return
        with self._writing(), self._connection() as connection:
            connection.exec_driver_sql(self._kind.begin)
            self._current.connection = connection
            try:
                yield connection
                connection.commit()
            finally:
                self._current.connection = None

    def rows(self, statement: Executable, values: Mapping[str, Any] | None = None) -> Sequence[Row[Any]]:
        with self.transaction() if statement.is_dml else self._connection() as connection:
            return connection.execute(statement, values).all()

    def row(self, statement: Executable, values: Mapping[str, Any] | None = None) -> Row[Any] | None:
        return next(iter(self.rows(statement, values)), None)

    def column(self, statement: Executable) -> list[Any]:
        return [row[0] for row in self.rows(statement)]

    def look_up(self, query: Executable, **values: str) -> Sequence[Any]:
        """For the reads that every call makes. `query` is built once, and gives only text."""
        if not self.file or self._in_progress():
            return self.rows(query, values)
        with self._explained():
            return self._direct.run(query, _cleaned(values))

    def change(self, statement: Executable, values: Mapping[str, Any] | None = None) -> int:
        """Returns how many rows it touched."""
        with self.transaction() as connection:
            return connection.execute(statement, values).rowcount

    def change_out_of_turn(self, statement: Executable, values: Mapping[str, Any] | None = None) -> int:
        """For a write that no transaction's decision rests on. On PostgreSQL it is one round trip, with no lock."""
        must_queue = self.file and not self._in_progress()
        with self._writing() if must_queue else nullcontext(), self._connection() as connection:
            return connection.execute(statement, values).rowcount

    def change_durably(self, statement: Executable, values: Mapping[str, Any]) -> Sequence[Row[Any]]:
        """Like `change_out_of_turn`, but it also survives a power cut. On PostgreSQL every commit does."""
        assert not self._in_progress()
        with self._writing() if self.file else nullcontext(), self._connection() as connection:
            if not self.file:
                return connection.execute(statement, values).all()
            connection.exec_driver_sql("PRAGMA synchronous = FULL")
            try:
                return connection.execute(statement, values).all()
            finally:
                connection.exec_driver_sql("PRAGMA synchronous = NORMAL")

    def note(self, statement: Executable, values: Mapping[str, Any]) -> None:
        """`change_out_of_turn` for the rows that every call adds. `statement` is built once."""
        if (noted := getattr(self._current, "noted", None)) is None:
            self.change_out_of_turn(statement, values)
        else:
            noted.append((statement, _cleaned(values)))

    @contextmanager
    def one_commit(self) -> Iterator[None]:
        """On SQLite, what the block notes is written together at its end. PostgreSQL would need a lock for that."""
        if not self.file or self._in_progress():
            yield
            return
        noted = self._current.noted = list[tuple[Executable, Mapping[str, Any]]]()
        try:
            yield
        finally:
            self._current.noted = None
        with self._writing(), self._explained():
            self._direct.commit(noted)

    def migrate(self, lock_file: Path) -> None:
        if self._version() == HEAD:
            return
        # Alembic takes longer to import than most commands take to run.
        from alembic import command, config, util
        from filelock import FileLock

        # The transaction keeps replicas apart. The file lock is for the switch to WAL, which cannot be inside one.
        with FileLock(lock_file):
            if self.file:
                self.rows(text("PRAGMA journal_mode = WAL"))
            with _ALEMBIC, self.transaction() as connection:
                options = config.Config(attributes={"connection": connection})
                options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                try:
                    command.upgrade(options, "head")
                except util.CommandError:
                    raise ToolkilnError(
                        f"The database at {self._kind.where} was written by a newer toolkiln (format "
                        f"{self._version()}; this one reads up to {HEAD}). Nothing was changed. Upgrade toolkiln."
                    ) from None

    def erase_deleted(self, *, rebuild: bool = False) -> None:
        """SQLite's log still has the old pages. `rebuild` also clears any that were freed without `secure_delete`."""
        if self.file:
            if rebuild:
                self.change_out_of_turn(text("VACUUM"))
            self.rows(text("PRAGMA wal_checkpoint(TRUNCATE)"))

    def check(self) -> None:
        """Raises unless it is whole, and can be written."""
        if self.file and (found := self.column(text("PRAGMA quick_check(1)"))) != ["ok"]:
            damage = " ".join(str(found[0]).split())[:200]
            raise Unavailable(f"The database at {self._kind.where} is damaged ({damage}). Restore it from a backup.")
        self.change(text("UPDATE alembic_version SET version_num = version_num"))

    def close(self) -> None:
        self._direct.close()
        self.engine.dispose()

    def _in_progress(self) -> Connection | None:
        """This thread's transaction."""
        return getattr(self._current, "connection", None)

    def _version(self) -> str | None:
        with self._connection() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=engines.PATIENCE):
            raise self._too_busy()
        try:
            yield
        finally:
            self._writer.release()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        if current := self._in_progress():
            yield current
            return
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exc.IntegrityError:
            raise Conflict("Something else changed this at the same time. Try again.") from None
        except (exc.DataError, OverflowError):
            raise ToolkilnError("A number is out of the range that the database can hold. Check it.") from None
        except exc.TimeoutError:
            raise self._too_busy() from None
        except (exc.DBAPIError, sqlite3.Error) as error:
            # A connection may break after the commit and before its answer.
            fate = "may not have been" if getattr(error, "connection_invalidated", False) else "was not"
            reason = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            raise Unavailable(
                f"The database at {self._kind.where} failed: {reason}. This change {fate} made. {self._kind.advice}"
            ) from None

    def _too_busy(self) -> Busy:
        return Busy(f"The database at {self._kind.where} stayed busy for {engines.PATIENCE} s. Try again.")


class Queries:
    def __init__(self, database: Database) -> None:
        self._db = database


def _execute_with_storable_text(cursor: Any, statement: str, parameters: Any, _context: Any) -> bool:
    cursor.execute(statement, _cleaned(parameters))
    return True


def _cleaned(value: Any) -> Any:
    """PostgreSQL refuses NUL and SQLite keeps it. Both get the same text."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {name: _cleaned(item) for name, item in value.items()}
    return type(value)(map(_cleaned, value)) if isinstance(value, list | tuple) else value
