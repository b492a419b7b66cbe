"""Does a statement's work in a thread, so that the caller is free to end it whatever the driver waits for."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from toolkiln.services.connections.databases.terms import (
    CANCEL_SECONDS,
    Link,
    QueryFailed,
    TooLarge,
    Unusable,
    sentence,
)

T = TypeVar("T")
_GLANCE = 0.01


class Attempt:
    def __init__(self, seconds: float, *stops: threading.Event) -> None:
        self._seconds, self._stops = seconds, stops
        self._deadline = time.monotonic() + seconds
        # Held while a link is aborted, so that it is never closed or lent out under that call.
        self._lock = threading.Lock()
        self._link: Link | None = None
        self._verdict: Exception | None = None
        self.is_connecting = False

    @property
    def was_ended(self) -> bool:
        return self._verdict is not None

    def run(self, work: Callable[[], T]) -> T:
        outcome: Future[T] = Future()
        threading.Thread(target=self._work, args=(work, outcome), name="toolkiln-sql", daemon=True).start()
        try:
            while not wait([outcome], _GLANCE).done and not self._judge():
                pass
        finally:
            if not outcome.done():
                self._give_up()
        if not self.is_connecting:
            wait([outcome], CANCEL_SECONDS)
        # A commit that got through is reported, even if it was late.
        if outcome.done() and not outcome.exception():
            return outcome.result()
        raise self._judge() or outcome.exception() or AssertionError

    def seconds_left(self) -> float:
        """Raises if the attempt is over, so it also guards each step."""
        if verdict := self._judge():
            raise verdict
        return max(self._deadline - time.monotonic(), 0.001)

    def hold(self, link: Link) -> None:
        with self._lock:
            self._link = link

    def release(self) -> Link | None:
        """The link, if it is fit for another statement."""
        with self._lock:
            if self._verdict:
                return None
            link, self._link = self._link, None
            return link

    def abort(self) -> None:
        with self._lock:
            if self._link:
                self._link.abort()

    def drop(self) -> None:
        with self._lock:
            link, self._link = self._link, None
        if link:
            link.close()

    def _work(self, work: Callable[[], T], outcome: Future[T]) -> None:
        try:
            try:
                result = work()
            finally:
                self.drop()
        except (ValueError, OverflowError, RecursionError) as error:
            advice = "Pass it as text, or cast the column to text."
            outcome.set_exception(QueryFailed(f"A value could not be converted: {sentence(error)} {advice}"))
        except BaseException as error:  # noqa: BLE001 (the caller raises it)
            outcome.set_exception(error)
        else:
            outcome.set_result(result)

    def _give_up(self) -> None:
        self._verdict = self._verdict or QueryFailed("The statement was cancelled.")
        self.abort()

    def _judge(self) -> Exception | None:
        """Why the attempt must end, if it must. The first reason stands."""
        with self._lock:
            self._verdict = self._verdict or self._reason()
            return self._verdict

    def _reason(self) -> Exception | None:
        if any(stop.is_set() for stop in self._stops):
            return QueryFailed("The statement was cancelled.")
        if time.monotonic() < self._deadline:
            return TooLarge() if self._link and self._link.is_flooded() else None
        if self.is_connecting:
            return Unusable("unreachable", f"The database did not answer within {self._seconds:.3g} s.")
        return QueryFailed(
            f"The statement did not finish within {self._seconds:.3g} s. "
            "Make it touch fewer rows, or give the tool more time."
        )
