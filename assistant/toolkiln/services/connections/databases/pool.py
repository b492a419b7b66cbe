"""Lends out links to databases. Only one that has read, succeeded and been reset is used again."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolkiln.services.connections.databases.attempt import Attempt
from toolkiln.services.connections.databases.rows import collected
from toolkiln.services.connections.databases.terms import (
    CONNECT_SECONDS,
    Link,
    QueryFailed,
    Target,
    TooLarge,
    Unusable,
)
from toolkiln.services.connections.databases.urls import address_of, file_of

AT_ONCE = 8
"""Statements on one database. Others wait, within their own time."""
KEPT = 8
"""Idle links, over all databases."""
LIFETIME = 60
"""Seconds for which a link is lent out, and so for which a change of role or password can go unnoticed."""


@dataclass(frozen=True)
class _Pooled:
    target: Target
    link: Link
    expires: float


class Databases:
    def __init__(self, ca_bundle: Path | None) -> None:
        self._ca_bundle = ca_bundle
        self._lock = threading.Lock()
        self._idle: list[_Pooled] = []
        self._places: dict[str, threading.Semaphore] = {}
        self._closing = threading.Event()

    def query(
        self, target: Target, sql: str, parameters: Mapping[str, Any], *, seconds: float, stop: threading.Event
    ) -> list[dict[str, Any]]:
        attempt = Attempt(seconds, stop, self._closing)

        def work() -> list[dict[str, Any]]:
            with self._place(target, attempt):
                lent = self._reading(target, attempt)
                attempt.seconds_left()
                with closing(lent.link.read(sql, parameters)) as stream:
                    try:
                        rows = collected(stream)
                    except TooLarge:
                        attempt.abort()
                        raise
                # MySQL's SLEEP and BENCHMARK answer as if nothing had happened when they are interrupted.
                attempt.seconds_left()
                lent.link.reset()
                if attempt.release():
                    self._keep(lent)
                return rows

        return attempt.run(work)

    def execute(
        self, target: Target, sql: str, parameters: Mapping[str, Any], *, seconds: float, stop: threading.Event
    ) -> int:
        attempt, committing = Attempt(seconds, stop, self._closing), threading.Event()

        def work() -> int:
            with self._place(target, attempt):
                link, _ = self._connect(target, attempt)
                link.begin(write=True, seconds=attempt.seconds_left())
                count = link.write(sql, parameters)
                committing.set()
                attempt.seconds_left()
                link.commit()
                return count

        try:
            return attempt.run(work)
        except (Unusable, QueryFailed) as error:
            if committing.is_set() and (attempt.was_ended or isinstance(error, Unusable)):
                error.args = (f"{error} The change may have been made, so check before repeating it.",)
            raise

    def check(self, target: Target) -> str:
        attempt = Attempt(2 * CONNECT_SECONDS, self._closing)
        return attempt.run(lambda: self._connect(target, attempt)[1])

    def close(self) -> None:
        """Also cancels the statements that are running."""
        self._closing.set()
        self._prune()

    @contextmanager
    def _place(self, target: Target, attempt: Attempt) -> Iterator[None]:
        with self._lock:
            places = self._places.setdefault(target.url, threading.Semaphore(AT_ONCE))
        while not places.acquire(timeout=min(attempt.seconds_left(), 0.1)):
            pass
        try:
            yield
        finally:
            attempt.drop()
            places.release()

    def _reading(self, target: Target, attempt: Attempt) -> _Pooled:
        while lent := self._take(target):
            attempt.hold(lent.link)
            try:
                lent.link.begin(write=False, seconds=attempt.seconds_left())
                return lent
            except (Unusable, QueryFailed):  # The server may have restarted since.
                attempt.drop()
                attempt.seconds_left()
        link, _ = self._connect(target, attempt)
        link.begin(write=False, seconds=attempt.seconds_left())
        return _Pooled(target, link, time.monotonic() + LIFETIME)

    def _connect(self, target: Target, attempt: Attempt) -> tuple[Link, str]:
        attempt.is_connecting = True
        link = _opened(target, self._ca_bundle, min(attempt.seconds_left(), CONNECT_SECONDS))
        attempt.hold(link)
        attempt.seconds_left()
        description = link.vet()
        attempt.is_connecting = False
        return link, description

    def _take(self, target: Target) -> _Pooled | None:
        self._prune()
        with self._lock:
            found = next((idle for idle in reversed(self._idle) if idle.target == target), None)
            if found:
                self._idle.remove(found)
            return found

    def _keep(self, idle: _Pooled) -> None:
        with self._lock:
            self._idle.append(idle)
        self._prune()

    def _prune(self) -> None:
        with self._lock:
            before, now = self._idle, time.monotonic()
            self._idle = kept = [] if self._closing.is_set() else [i for i in before if i.expires > now][-KEPT:]
            surplus = [idle for idle in before if idle not in kept]
        for idle in surplus:
            idle.link.close()


def _opened(target: Target, ca_bundle: Path | None, seconds: float) -> Link:
    if file := file_of(target.url):
        from toolkiln.services.connections.databases.sqlite import SqliteLink

        return SqliteLink(file, writable=target.writable, seconds_to_vet=seconds)
    address = address_of(target.url)
    if address.engine == "postgresql":
        with _driver("PostgreSQL", "postgres"):
            from toolkiln.services.connections.databases.postgresql import PostgresLink
        return PostgresLink(target, address, ca_bundle)
    with _driver("MySQL and MariaDB", "mysql"):
        from toolkiln.services.connections.databases.mysql import MysqlLink
    return MysqlLink(target, address, ca_bundle)


@contextmanager
def _driver(product: str, extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise Unusable(
            "driver",
            f"The driver for {product} is not installed. "
            f"Install toolkiln's `{extra}` extra: pip install '.[{extra}]' in its folder.",
        ) from None
