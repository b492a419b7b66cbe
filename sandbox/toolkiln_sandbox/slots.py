"""Shares the runs that may go on at once between those who ask for them."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from toolkiln_sandbox.outcome import Busy

_CANCEL_POLL_SECONDS = 0.05
_BULK_PATIENCE_SECONDS = 10


class Slots:
    """A free slot goes to whoever has the fewest. An owner with none may borrow one, up to twice the number in all."""

    def __init__(self, slots: int, queue: int) -> None:
        self._slots, self._queue = slots, queue
        self._lock = threading.Lock()
        self._running: Counter[str] = Counter()
        self._waiting: dict[threading.Event, str] = {}

    @contextmanager
    def taken(self, owner: str, cancel: threading.Event | None) -> Iterator[bool]:
        """False if it was cancelled first."""
        turn = threading.Event()
        with self._lock:
            self._waiting[turn] = owner
            self._hand_out()
            if not turn.is_set() and len(self._waiting) > self._queue:
                del self._waiting[turn]
                raise Busy("Too many runs are waiting. Try again soon, or raise TOOLKILN_MAX_QUEUED_RUNS.")
        try:
            while not (cancel and cancel.is_set()) and not turn.wait(_CANCEL_POLL_SECONDS):
                pass
            yield not (cancel and cancel.is_set())
        finally:
            with self._lock:
                if self._waiting.pop(turn, None) is None:
                    self._running -= Counter([owner])
                    self._hand_out()

    def _hand_out(self) -> None:
        while self._waiting:
            turn, owner = min(self._waiting.items(), key=lambda waiter: self._running[waiter[1]])
            if self._running.total() >= self._slots * (1 if self._running[owner] else 2):
                return
            del self._waiting[turn]
            self._running[owner] += 1
            turn.set()


class Bulk:
    """One run's turn to have a large message parsed, when it takes ten times its size.

    Threads share one interpreter, so taking turns at that makes the last of them no later.
    """

    _room = threading.Lock()

    def __init__(self) -> None:
        self._has_room = False

    def wait_for_room(self) -> None:
        """After a while it goes on without, since whoever has the room may be stuck."""
        self._has_room = self._has_room or self._room.acquire(timeout=_BULK_PATIENCE_SECONDS)

    def close(self) -> None:
        if self._has_room:
            self._has_room = False
            self._room.release()
