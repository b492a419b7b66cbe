"""SQLite, through a child process: one call of a function can neither be interrupted nor kept small in this one."""

import marshal
import sqlite3
import subprocess
import sys
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from toolkiln.services.connections.databases import terms
from toolkiln.services.connections.databases.rows import as_json
from toolkiln.services.connections.databases.statements import Dialect, bound

DIALECT = Dialect(
    quoted=r"""' [^']*+ '? | " [^"]*+ "? | ` [^`]*+ `? | \[ [^\]]*+ \]?""",
    line_comment=r"-- [^\n]*+",
    reading_words=("SELECT", "WITH", "VALUES", "PRAGMA", "EXPLAIN"),
    in_nothing="IN ()",
    not_in_nothing="NOT IN ()",
)

_CHILD = Path(__file__).with_name("sqlite_child.py")
_FILE_FAULTS = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR}


class SqliteLink:
    def __init__(self, file: str, *, writable: bool, seconds_to_vet: float) -> None:
        self._file, self._writable, self._seconds_to_vet = Path(file), writable, seconds_to_vet
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-I", "-S", _CHILD, str(terms.MAX_BYTES)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            raise terms.Unusable("unreachable", f"Could not start SQLite: {terms.sentence(error)}") from None
        assert self._child.stdin
        assert self._child.stdout
        self._requests, self._replies = self._child.stdin, self._child.stdout

    def vet(self) -> str:
        # Only one who may write can roll back the journal that a full disk or a killed writer has left.
        self._ask("begin", self._uri(write=self._writable), False, self._seconds_to_vet)
        try:
            _, (version, _) = self.read("SELECT sqlite_version(), count(*) FROM sqlite_master", {})
        except terms.QueryFailed as error:
            raise terms.Unusable("unreachable", f"Could not read {self._file}. {error}") from None
        self.reset()
        return f"SQLite {version}"

    def begin(self, *, write: bool, seconds: float) -> None:
        self._ask("begin", self._uri(write=write), write, seconds)

    def read(self, sql: str, parameters: Mapping[str, Any]) -> Generator[Sequence[Any], None, None]:
        yield self._ask("read", *_bound(sql, parameters, write=False))
        yield from iter(self._reply, None)

    def reset(self) -> None:
        self._ask("reset")

    def write(self, sql: str, parameters: Mapping[str, Any]) -> int:
        return int(self._ask("write", *_bound(sql, parameters, write=True)))

    def commit(self) -> None:
        self._ask("commit")

    def is_flooded(self) -> bool:
        return False  # The child sends no row that is over the limit.

    def abort(self) -> None:
        # First a chance to roll back, since a reader cannot clear up the journal of a writer that was killed.
        self._child.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(terms.CANCEL_SECONDS)
        self._child.kill()

    def close(self) -> None:
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()
        try:
            self._child.wait(terms.CANCEL_SECONDS)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()

    def _uri(self, *, write: bool) -> str:
        """Neither mode creates a file that has gone."""
        return f"{self._file.as_uri()}?mode={'rw' if write else 'ro'}"

    def _ask(self, *request: Any) -> Any:
        message = marshal.dumps(request)
        with suppress(OSError):  # If the child has gone, the missing reply says so.
            self._requests.write(message)
            self._requests.flush()
        return self._reply()

    def _reply(self) -> Any:
        try:
            code, value = marshal.load(self._replies)
        except EOFError:
            raise terms.lost("SQLite's process ended") from None
        if code == sqlite3.SQLITE_OK:
            return value
        if code in _FILE_FAULTS:
            raise terms.Unusable("unreachable", f"Could not use {self._file}: {terms.sentence(value)}")
        if code == sqlite3.SQLITE_TOOBIG:
            raise terms.TooLarge
        if code == sqlite3.SQLITE_NOMEM:
            raise terms.QueryFailed("The statement needs too much memory. Make it sort or hold less data.")
        if code == sqlite3.SQLITE_AUTH:
            value = "a tool cannot use other files, transactions, or a PRAGMA that changes anything"
        raise terms.refusal(value)


def _bound(sql: str, parameters: Mapping[str, Any], *, write: bool) -> tuple[str, list[Any]]:
    values: list[Any] = []

    def place(_name: str, value: Any, _tested: bool) -> str:
        values.append(_stored(value))
        return "?"

    return bound(sql, parameters, DIALECT, place, write=write), values


def _stored(value: Any) -> Any:
    if isinstance(value, Decimal):
        # As text, it would be greater than every number in a comparison with a sum.
        return int(value) if value.is_finite() and abs(value) < 2**63 and value == int(value) else float(value)
    if isinstance(value, date | time):
        return str(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    return as_json(value) if isinstance(value, list | dict) else value
