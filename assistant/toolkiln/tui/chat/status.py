"""One line: what is happening, which model serves, and which sandbox is in use."""

import time

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from toolkiln.domain.events import Delta, Event, Progress
from toolkiln.domain.text import printable
from toolkiln.workshop import Workshop

_BAR_CELLS = 10
_CHARACTERS_PER_TOKEN = 4


class StatusBar(Horizontal):
    def __init__(self, shop: Workshop) -> None:
        super().__init__()
        self._shop = shop
        self._agents_model: str | None = None
        self._activity = Static(id="activity", markup=False)
        self._sandbox = Static(id="sandbox", markup=False)
        self._busy_since: float | None = None
        self._progress: Progress | None = None
        self._tokens = 0

    def compose(self) -> ComposeResult:
        yield from (self._activity, self._sandbox)

    def on_mount(self) -> None:
        self._clock = self.set_interval(0.5, self.redraw, pause=True)
        self.redraw()

    def set_model(self, agents_own: str | None) -> None:
        self._agents_model = agents_own
        self.redraw()

    def set_busy(self, busy: bool) -> None:
        self._busy_since, self._progress = time.monotonic() if busy else None, None
        self._tokens = 0
        (self._clock.resume if busy else self._clock.pause)()
        self.redraw()

    def show(self, event: Event) -> None:
        is_first_piece = isinstance(event, Delta) and not self._tokens
        if isinstance(event, Delta):
            # Most servers send a token a piece; some send several.
            self._tokens += max(1, len(event.text) // _CHARACTERS_PER_TOKEN)
        progress = event if isinstance(event, Progress) else None
        if progress != self._progress or is_first_piece:
            self._progress = progress
            self.redraw()

    def redraw(self) -> None:
        self._activity.update(printable(self._words()), layout=False)
        if not self._busy_since:
            self._show_sandbox()

    def _show_sandbox(self) -> None:
        unconfined = self._shop.sandbox == "process"
        self._sandbox.update("process sandbox: grants not enforced" if unconfined else f"{self._shop.sandbox} sandbox")
        self._sandbox.set_class(unconfined, "unconfined")

    def _words(self) -> str:
        if self._busy_since is None:
            own = self._agents_model
            return f"{own}, this agent's own model" if own else f"{self._shop.model_name} · F8 changes it"
        seconds = f"{time.monotonic() - self._busy_since:.0f} s"
        if self._progress is None:
            return f"Working, {seconds}" + (f", ~{self._tokens:,} tokens" if self._tokens else "")
        if (fraction := self._progress.fraction) is None:
            return f"{self._progress.text}, {seconds}"
        return f"{'█' * round(fraction * _BAR_CELLS):░<{_BAR_CELLS}} {fraction:.0%} {self._progress.text}"
