"""The strip that shows where a tool stands: Look, Draft, Screen, Test, Publish, Attach."""

from collections.abc import Iterable
from typing import get_args

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from toolkiln.domain.events import Stage, StageName
from toolkiln.tui.plain import plain

_STAGES: tuple[StageName, ...] = get_args(StageName)
# A mark as well as a colour, for terminals with none.
_MARKS = {"idle": "○", "started": "◐", "passed": "✓", "failed": "✗"}


class StageStrip(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self._cells = {name: Static(id=name, markup=False) for name in _STAGES}
        self.tool: str | None = None
        self._agent = Static(id="agent")
        self._reset()

    def compose(self) -> ComposeResult:
        yield from (*self._cells.values(), self._agent)

    def start_over(self, agent: str | None, events: Iterable[Stage]) -> None:
        """A chat with an agent has no stages, and shows its name here."""
        self.tool = None
        self.set_class(agent is not None, "-agent")
        self._agent.update(plain(f"Talking to {agent}"))
        self._reset()
        for event in events:
            self.show(event)

    def _reset(self, start: int = 0) -> None:
        for name in _STAGES[start:]:
            self._set(name, "idle")

    def show(self, event: Stage) -> None:
        is_another_tool = self.tool and event.tool and event.tool != self.tool
        if event.state == "started":
            self._reset(0 if is_another_tool else _STAGES.index(event.stage))
        self.tool = event.tool
        self._set(event.stage, event.state, event.attempt)

    def _set(self, name: StageName, state: str, attempt: int = 1) -> None:
        cell = self._cells[name]
        cell.update(f"{_MARKS[state]} {name.title()}" + (f" #{attempt}" if attempt > 1 else ""))
        cell.set_classes(state)
