"""What folds away to one line: code, each look, and each attempt at a tool."""

from collections import Counter

from textual.containers import VerticalGroup
from textual.events import Click
from textual.widget import Widget
from textual.widgets import Static

from toolkiln.domain.base import count
from toolkiln.domain.events import Stage
from toolkiln.domain.runs import Run
from toolkiln.tui import runs
from toolkiln.tui.chat.blocks import Block
from toolkiln.tui.plain import is_diff, one_line, plain

_MOST_RUNS_OF_A_KIND = 20


class Fold(VerticalGroup):
    """`lead` is the text above that it belongs to."""

    def __init__(self, title: str, body: Block, *, is_open: bool = False, lead: Widget | None = None) -> None:
        self._heading, self._title, self.body = Static(classes="heading"), title, body
        super().__init__(self._heading, body)
        self.lead = lead or self
        self.set_open(is_open)

    @property
    def has_code(self) -> bool:
        return self.body.has_class("code") and bool(self.body.text) and not is_diff(self.body.text)

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        self.set_class(is_open, "-open")
        self.set_title(self._title)

    def set_title(self, title: str) -> None:
        self._title = title
        self._heading.update(plain(f"{'▾' if self.is_open else '▸'} {one_line(title)}"), layout=False)

    def on_click(self, event: Click) -> None:
        if event.widget is self._heading:
            self.set_open(not self.is_open)


class Look(Fold):
    """Open, it shows just what the author saw."""

    def __init__(self) -> None:
        super().__init__("", Block("", "reply"))

    def show(self, event: Stage) -> None:
        seen = event.seen or ""
        titles = {"started": "◐ Looking at {}", "passed": "✓ Looked at {}", "failed": "✗ {}: "}
        self.set_title(titles[event.state].format(event.target) + seen * (event.state == "failed"))
        self.set_class(event.state == "failed", "-failed")
        self.body.set_text("\n".join(filter(None, [event.source, seen])))


class Attempt(Fold):
    """A draft and its tests. A failure, or a result that nothing checked, stays in sight until the next draft."""

    def __init__(self) -> None:
        super().__init__("◐ Drafting", Block("", "code"))
        self._outcomes: Counter[str] = Counter()
        self._problem = ""
        self._tool: str | None = None
        self.has_result = False

    def write(self, piece: str) -> None:
        self.body.append(piece)
        *_, last_line = self.body.text.rstrip().rsplit("\n", 1)
        self.set_title(f"◐ Drafting: {last_line.strip()}")

    def takes(self, event: Stage) -> bool:
        """False if the event begins another attempt."""
        return event.state != "started" or (event.stage != "draft" and self._tool in (None, event.tool))

    def show(self, event: Stage) -> None:
        self._tool = event.tool
        self.has_result |= event.state != "started"
        if event.source:
            self.body.set_text(event.source)
        if event.findings:
            self._problem = f"refused: {event.findings[0]}"
            self._add(Block("\n".join(map(str, event.findings)), "failed", f"✗ {event.stage}"), in_sight=True)
        if event.run:
            self._count(event.run)
        has_failed = bool(self._problem) or event.state == "failed"
        mark = "✗" if has_failed else "◐" if event.state == "started" or self._outcomes["held"] else "✓"
        name = (event.tool or "Draft") + f", attempt {event.attempt}" * (event.attempt > 1)
        self.set_class(has_failed, "-failed")
        self.set_title(
            f"{mark} {name}: {self._problem or self._summary() or ('no code yet' if mark == '◐' else 'no code')}"
        )

    def _count(self, run: Run) -> None:
        outcome = "unchecked" if run.passed and not run.matched else runs.css_class(run)
        self._outcomes[outcome] += 1
        if outcome == "failed":
            self._problem = self._problem or run.in_words()
        if self._outcomes[outcome] <= _MOST_RUNS_OF_A_KIND:
            self._add(Block(runs.describe(run), runs.css_class(run), runs.verdict(run)), in_sight=outcome != "passed")

    def _summary(self) -> str:
        lines, passed = len(self.body.text.splitlines()), self._outcomes["passed"]
        parts = [lines and f"{count(lines, 'line')} of code", passed and f"{count(passed, 'test')} passed"]
        return ", ".join(part for part in parts if part) or "ran" * bool(self._outcomes)

    def _add(self, block: Block, *, in_sight: bool) -> None:
        # Later, since a history is shown before any of it is mounted.
        self.call_later(self.mount, block.set_class(in_sight, "-in-sight"))
