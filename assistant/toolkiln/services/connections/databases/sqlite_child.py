"""The process that runs SQLite statements for `sqlite.py`. It imports nothing of toolkiln, to start quickly."""

import marshal
import os
import signal
import sqlite3
import sys
import time

MAX_MEMORY = 256_000_000
_DESCRIBING = {
    *("table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo"),
    *("foreign_key_list", "foreign_key_check", "integrity_check", "quick_check"),
}
# With an argument, these would set the value. Full-text tables ask for some of them by themselves.
_SHOWING = {"data_version", "page_size", "page_count", "schema_version", "user_version", "encoding", "journal_mode"}
_FORBIDDEN = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT}


class Statement:
    """Has a connection of its own, so that nothing carries over to the next."""

    def __init__(self, uri: str, write: bool, seconds: float, max_bytes: int) -> None:
        deadline, self._max_bytes = time.monotonic() + seconds, max_bytes
        # Ends this process if toolkiln has died while SQLite cannot be interrupted.
        signal.alarm(int(seconds) + 10)
        # The wait for a lock ends first, so that the tool hears of the lock and not of a slow statement.
        self.connection = connection = sqlite3.connect(uri, uri=True, timeout=seconds * 0.7, isolation_level=None)
        connection.execute(f"PRAGMA hard_heap_limit = {MAX_MEMORY}")
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("BEGIN IMMEDIATE" if write else "PRAGMA query_only = ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, max_bytes)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.set_authorizer(_authorize)
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)

    def read(self, sql: str, values: list[object]) -> None:
        cursor = self.connection.execute(sql, values)
        _send([column[0] for column in cursor.description or ()])
        for row in cursor:
            if sum(len(value) for value in row if isinstance(value, str | bytes)) > self._max_bytes:
                return _send("", sqlite3.SQLITE_TOOBIG)
            _send(row, flush=False)
        return _send(None)

    def write(self, sql: str, values: list[object]) -> None:
        for _ in self.connection.execute(sql, values):
            pass
        # The cursor's own count misses a statement that starts with WITH.
        _send(self.connection.execute("SELECT changes()").fetchone()[0])

    def commit(self) -> None:
        self.connection.set_authorizer(None)
        self.connection.execute("COMMIT")
        _send(None)

    def reset(self) -> None:
        self.connection.close()
        signal.alarm(0)
        _send(None)


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Writes are left to the read-only mode, because json_each and R-trees prepare some that they never run."""
    if action == sqlite3.SQLITE_PRAGMA:
        name = str(first).lower()
        is_allowed = name in _DESCRIBING or (name in _SHOWING and second is None)
    elif action == sqlite3.SQLITE_FUNCTION:
        is_allowed = second not in ("load_extension", "fts3_tokenizer")
    else:
        is_allowed = action not in _FORBIDDEN
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _send(value: object, code: int = sqlite3.SQLITE_OK, *, flush: bool = True) -> None:
    sys.stdout.buffer.write(marshal.dumps((code, value)))  # type: ignore[arg-type]
    if flush:
        sys.stdout.buffer.flush()


def _serve(max_bytes: int) -> None:
    """Returns after the first failure, as the link is closed then."""
    # Raised inside the progress handler, this interrupts the statement.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    statement = None
    try:
        while True:
            step, *arguments = marshal.load(sys.stdin.buffer)
            if step == "begin":
                uri, write, seconds = arguments
                statement = Statement(uri, write, seconds, max_bytes)
                _send(None)
            else:
                getattr(statement, step)(*arguments)
    except MemoryError:
        _send("", sqlite3.SQLITE_NOMEM)
    except (sqlite3.Error, ValueError, OverflowError) as error:
        _send(str(error)[:1000], getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF)
    except EOFError:
        pass
    finally:
        if statement:
            statement.connection.close()


if __name__ == "__main__":
    try:
        _serve(int(sys.argv[1]))
    finally:
        os._exit(0)  # A plain exit would wait to flush rows that nobody reads any more.
