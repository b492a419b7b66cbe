"""All that differs between SQLite and PostgreSQL."""

import select
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url

from toolkiln.domain.errors import ToolkilnError

PATIENCE = 30
"""Seconds to wait for a lock or a connection."""
CONNECTIONS = 10

_OLDEST_SQLITE = (3, 35)
"""The first with RETURNING."""
_BEYOND_ITS_OWN_TIMEOUTS = 10
_ONE_AT_A_TIME = int.from_bytes(b"toolkiln")
# Find a peer that went silent in half a minute. The URL can override each.
_LIBPQ = {
    "application_name": "toolkiln",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}


@dataclass(frozen=True)
class Kind:
    engine: Engine
    file: Path | None
    where: str
    """For messages, so never with a password."""
    begin: str
    """Opens a transaction, and waits until it is the only one."""
    advice: str


def for_location(location: str | Path) -> Kind:
    if isinstance(location, Path):
        return _sqlite(URL.create("sqlite", database=str(location)))
    try:
        url = make_url(location.strip())
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return _sqlite(url)
        # After a second @, a piece of the password would be taken for the host, and shown in errors.
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg") and location.count("@") <= 1:
            return _postgresql(url)
    except (exc.ArgumentError, exc.InvalidRequestError, ValueError):
        pass
    raise ToolkilnError(
        "TOOLKILN_DATABASE_URL cannot be used. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME or "
        "sqlite:///PATH. An @ in a name or password is written %40."
    )


def _engine(url: URL, **for_the_driver: Any) -> Engine:
    # With AUTOCOMMIT the driver sends no BEGIN or COMMIT of its own, so a lone statement is one round trip.
    return create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        pool_size=CONNECTIONS,
        max_overflow=0,
        pool_timeout=PATIENCE,
        pool_use_lifo=True,
        hide_parameters=True,
        connect_args=for_the_driver,
    )


def _sqlite(url: URL) -> Kind:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise ToolkilnError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and toolkiln needs 3.35 or later. Use a Python that "
            "brings its own, such as `uv python install` gives, or name a PostgreSQL in TOOLKILN_DATABASE_URL."
        )
    engine = _engine(url)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        # With WAL, NORMAL survives a killed process and spares each call's audit row an fsync.
        for pragma in (
            f"busy_timeout = {PATIENCE * 1000}",
            "foreign_keys = ON",
            "synchronous = NORMAL",
            "secure_delete = ON",
        ):
            connection.execute(f"PRAGMA {pragma}")

    advice = "Check the file, its permissions and the free disk space, then try again."
    # IMMEDIATE takes the write lock now: upgrading a reader fails at once if another process has written.
    return Kind(engine, Path(str(url.database)), str(url.database), "BEGIN IMMEDIATE", advice)


def _postgresql(url: URL) -> Kind:
    from sqlalchemy.dialects.postgresql.base import PGTypeCompiler

    class TextInByteOrder(PGTypeCompiler):
        """Names sort as they do in SQLite and Python, whatever the server's locale."""

        def visit_TEXT(self, *_: Any, **__: Any) -> str:
            return 'TEXT COLLATE "C"'

    url = url.set(drivername="postgresql+psycopg", query=_LIBPQ | dict(url.query))
    try:
        # Behind a pooler such as PgBouncer, a statement may reach a session in which it was never prepared.
        engine = _engine(url, prepare_threshold=None)
    except ImportError:
        raise ToolkilnError(
            "TOOLKILN_DATABASE_URL names PostgreSQL, and its driver is not installed. "
            "Install toolkiln's `postgres` extra: pip install '.[postgres]' in its folder."
        ) from None
    engine.dialect.type_compiler_instance = TextInByteOrder(engine.dialect)
    event.listen(engine, "checkout", _renew_if_dropped)
    event.listen(engine, "connect", _bound_every_wait, insert=True)
    begin = (
        "BEGIN ISOLATION LEVEL READ COMMITTED;"
        f"SET LOCAL lock_timeout = '{PATIENCE}s';"
        # A frozen replica must lose the lock before the others lose patience.
        f"SET LOCAL idle_in_transaction_session_timeout = '{PATIENCE - 10}s';"
        f"SELECT pg_advisory_xact_lock({_ONE_AT_A_TIME})"
    )
    where = URL.create("postgresql", host=url.host, port=url.port, database=url.database)
    return Kind(engine, None, str(where), begin, "Check that it is running, and TOOLKILN_DATABASE_URL, then try again.")


def _bound_every_wait(connection: Any, *_: Any) -> None:
    """A server that is frozen keeps its connections open, so neither its own timeouts nor TCP's would fire."""
    from psycopg import OperationalError

    def wait(steps: Any, *args: Any, **options: Any) -> Any:
        deadline = time.monotonic() + PATIENCE + _BEYOND_ITS_OWN_TIMEOUTS
        try:
            return type(connection).wait(connection, steps, *args, **options | {"timeout": deadline - time.monotonic()})
        except Exception:
            if time.monotonic() < deadline:
                raise
            connection.close()
            raise OperationalError("it gave no answer in time") from None

    connection.wait = wait


def _renew_if_dropped(connection: Any, *_: Any) -> None:
    """An idle connection has nothing to read unless it was closed. Unlike a ping, this costs no round trip."""
    readable = select.poll()
    readable.register(connection.fileno(), select.POLLIN)
    if readable.poll(0):
        raise exc.DisconnectionError
