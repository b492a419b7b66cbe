"""A run's audit row. A run that can have an effect is on record before it starts, or does not start.

From then on, trouble with the database never reaches the caller, who would take it for leave to try again.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from toolkiln.domain.actors import Actor
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Run
from toolkiln.services.access.disclosure import Disclosure
from toolkiln.services.backend import Backend, Job, Service

Keep = Callable[[], None]

_RETRY_SECONDS, _RETRIES = 0.5, 1200


class Entry(Service):
    def __init__(self, backend: Backend, actor: Actor, job: Job, action: str, **columns: Any) -> None:
        super().__init__(backend, actor, job)
        self._action, self._columns = action, columns
        self._row: int | None = None

    def begin(self) -> None:
        """The outcome stays unknown if toolkiln dies before the run ends."""
        if self._row is None:
            row = self._audit_row(self._action, outcome="unknown", **self._columns)
            self._row = self._store.audit.add_durably(row)
            if self._action == "call":
                self._job.on_effect(self._columns["tool"])

    def end(self, run: Run, keep: Keep | None = None) -> None:
        """`keep` stores whatever else is kept of the run, in the same commit."""
        outcome = "ok" if run.passed else "mismatch" if run.ok else "held" if run.held else "failed"
        measured = {"duration_ms": run.duration_ms, "peak_memory_mb": run.peak_memory_mb, "hosts": run.hosts}
        self._close(outcome, self._use(Disclosure).audit_detail(run), keep, measured)

    def stop(self, outcome: str, keep: Keep | None = None, **detail: Any) -> None:
        """For a run that gave nothing: it was refused, or interrupted."""
        self._close(outcome, detail, keep, {})

    def _close(self, outcome: str, detail: dict[str, Any], keep: Keep | None, measured: dict[str, Any]) -> None:
        known = measured | {"outcome": outcome, "detail": self._columns.get("detail", {}) | detail}

        def write() -> None:
            with self._store.database.one_commit():
                if self._row is None:
                    self._audit(self._action, None, **self._columns | known)
                else:
                    self._store.audit.complete(self._row, known)
                if keep:
                    keep()

        try:
            write()
        except ToolkilnError:
            if self._row is None:
                raise
            threading.Thread(target=self._persevere, args=(write,), name="toolkiln-ledger", daemon=True).start()

    def _persevere(self, write: Callable[[], None]) -> None:
        for _ in range(_RETRIES):
            if self._backend.closed.wait(_RETRY_SECONDS):
                return
            with suppress(ToolkilnError):
                write()
                return
