"""A test or a call, laid out for reading."""

from textwrap import dedent
from typing import Literal

from rich.table import Table

from toolkiln.domain.base import show
from toolkiln.domain.runs import Run
from toolkiln.tui.plain import facts


def describe(run: Run) -> Table:
    return facts(
        [
            ("input", show(run.input, 1000)),
            ("result", show(run.result, 2000)) if run.ok else ("error", "" if run.held else run.error or ""),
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
