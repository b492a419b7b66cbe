"""A test or a call, laid out for reading, and saving its files."""

from pathlib import Path
from textwrap import dedent
from typing import Literal

from rich.table import Table
from textual.binding import Binding
from textual.widget import Widget

from toolkiln.domain.base import show
from toolkiln.domain.runs import Run
from toolkiln.services.calls.files import save_files
from toolkiln.tui.dialogs import Entry, Form
from toolkiln.tui.fields import typed_path
from toolkiln.tui.plain import facts

SAVE_FILES = Binding("ctrl+s", "save_files", "Save files", id="save_files", tooltip="Those that a tool returned.")


def describe(run: Run) -> Table:
    return facts(
        [
            ("input", show(run.input, 1000)),
            ("result", show(run.result, 2000)) if run.ok else ("error", "" if run.held else run.error or ""),
            ("files", "\n".join(file.in_words() for file in run.files)),
            ("masked", ", ".join(run.masked)),
            ("requests", "\n".join(f"{one.method} {one.url}: {one.status}, {one.how}" for one in run.requests[:10])),
            ("not sent", dedent(run.held.in_words()) if run.held else ""),
            ("expected", run.expectation),
            ("printed", run.output.strip()[:1000]),
            ("replaces", run.replaced.in_words() if run.replaced else ""),
        ]
    )


def verdict(run: Run) -> str:
    if run.held:
        return "◐ stopped before a write"
    words = "✗ test failed" if not run.passed else "✓ test passed" if run.matched else "✓ ran"
    return f"{words}, {run.duration_ms:.0f} ms" + ", with a supplied reply" * run.not_sent


def css_class(run: Run) -> Literal["passed", "held", "failed"]:
    return "held" if run.held else "passed" if run.passed else "failed"


async def save(screen: Widget, run: Run) -> None:
    def write(values: dict[str, str]) -> list[Path]:
        return save_files(run.files, typed_path(values["folder"]))

    note = f"{run.files_in_words}. No file that is there is replaced."
    if paths := await Form("Save files", [Entry("folder", "Folder", ".", required=True)], write, note=note).show():
        screen.notify(f"Saved {', '.join(path.name for path in paths)} in {paths[0].parent}.", timeout=10)
