"""The few statements of every call, on SQLite's own driver, to spare each call SQLAlchemy's work per statement."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, cast

from sqlalchemy import Engine


class _Compiled(NamedTuple):
    text: str
    parameters: list[tuple[str, Any, Callable[[Any], Any] | None]]
    """Each one's name, its value if none is given, and what turns that into the driver's type."""


class Direct:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._compiled: dict[Any, _Compiled] = {}
        self._idle: list[sqlite3.Connection] = []

    def run(self, query: Any, values: Mapping[str, Any]) -> list[Any]:
        connection = self._take()
        try:
            return connection.execute(*self._bound(query, values)).fetchall()
        finally:
            self._idle.append(connection)

    def commit(self, changes: Iterable[tuple[Any, Mapping[str, Any]]]) -> None:
        """All or nothing."""
        connection = self._take()
        try:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                for statement, values in changes:
                    connection.execute(*self._bound(statement, values))
        finally:
            self._idle.append(connection)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> sqlite3.Connection:
        with suppress(IndexError):
            return self._idle.pop()
        # From the pool, so that it is set up as the others are.
        (pooled := self._engine.raw_connection()).detach()
        return cast(sqlite3.Connection, pooled.dbapi_connection)

    def _bound(self, statement: Any, values: Mapping[str, Any]) -> tuple[str, list[Any]]:
        if (compiled := self._compiled.get(key := (statement, *values))) is None:
            compiled = self._compiled[key] = self._compile(statement, list(values))
        given = ((values.get(name, usual), convert) for name, usual, convert in compiled.parameters)
        return compiled.text, [convert(value) if convert else value for value, convert in given]

    def _compile(self, statement: Any, names: list[str]) -> _Compiled:
        dialect = self._engine.dialect
        compiled = statement.compile(dialect=dialect, column_keys=names)
        binds = [(name, compiled.binds[name]) for name in compiled.positiontup]
        parameters = [(name, one.value, one.type.dialect_impl(dialect).bind_processor(dialect)) for name, one in binds]
        return _Compiled(compiled.string, parameters)
