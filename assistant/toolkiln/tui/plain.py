"""Turns text from users, tools and models into something to draw. None of it is ever parsed as markup."""

import os
import re
from collections.abc import Iterable

from rich.table import Table
from rich.text import Text
from textual.content import Content, Span

from toolkiln.domain.text import printable
from toolkiln.tui.wrapping import Indented

# For Rich, which knows no theme. Unlike yellow, it reads on light and dark alike. As a grey it would be faint.
ATTENTION = "bold" if os.environ.get("NO_COLOR") else "bold dark_orange3"

_LONGEST = 20_000
_FENCED = re.compile(r"^```([\w+-]*)[ \t]*\n(.*?)^```[ \t]*$", re.DOTALL | re.MULTILINE)
_DIFF = re.compile(r"^--- .*\n\+\+\+ .*\n@@.*(?:\n[ +@\\-].*)*", re.MULTILINE)
_DIFF_STYLES = {"+": "$text-success", "-": "$text-error", "@": "dim"}


def plain(text: str, style: str = "") -> Content:
    return Content.styled(shown(text), style)


def code(source: str, language: str | None = None) -> Content:
    if is_diff(source):
        return _with_diffs_coloured(plain(source.strip("\n")))
    # Pygments takes a while to load, and the first frame has no code.
    from textual.highlight import highlight

    from toolkiln import languages

    coloured = highlight(shown(source).strip("\n"), language=language or languages.by_its_looks(source).name)
    return Indented(coloured.plain, list(coloured.spans))


def is_diff(source: str) -> bool:
    return bool(_DIFF.match(source))


def prose(text: str) -> Content:
    """Text as it was written, with colour on any diff or fenced code in it."""
    content = plain(text)
    for fenced in _FENCED.finditer(content.plain):
        if (coloured := code(fenced[2], fenced[1])).plain == fenced[2].rstrip("\n"):
            at = fenced.start(2)
            content = content.add_spans([Span(at + start, at + end, style) for start, end, style in coloured.spans])
    return _with_diffs_coloured(content)


def _with_diffs_coloured(content: Content) -> Content:
    for diff in _DIFF.finditer(content.plain):
        for line in re.finditer(r"^[+@-].*", diff[0], re.MULTILINE):
            content = content.stylize(_DIFF_STYLES[line[0][0]], diff.start() + line.start(), diff.start() + line.end())
    return Indented(content.plain, list(content.spans))


def fenced_code(text: str) -> list[str]:
    return [fenced[2] for fenced in _FENCED.finditer(text)]


def rich(text: str, style: str = "") -> Text:
    """For tables, which take Rich's text."""
    return Text(shown(text), style)


def one_line(text: str) -> str:
    return printable(re.sub(r"[\r\n\t]+", " ", text[:500]))


def facts(rows: Iterable[tuple[str, str | Text]]) -> Table:
    """Labels on the left, and values that wrap beside them. Empty values are left out."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", overflow="fold", max_width=36)
    table.add_column(overflow="fold")
    for label, value in rows:
        if value:
            table.add_row(rich(label), rich(value) if isinstance(value, str) else value)
    return table


def shown(text: str) -> str:
    """What every other function here draws: printable, and of bounded length."""
    cut = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}\n[the rest is not shown]"
    return printable(cut).expandtabs(4)
