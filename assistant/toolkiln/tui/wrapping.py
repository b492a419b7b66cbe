"""Wraps a long line under its own indent, so that code, diffs and lists keep their shape."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rich.cells import chop_cells
from textual.content import Content
from textual.css.styles import RulesMap
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions

_MARGIN = re.compile(r"[+-]? *(\d+\. )?")
_AFTER_A_SPACE, _AFTER_A_WORD = re.compile(r".*\S +"), re.compile(r".*\w\W")


def rows(line: str, width: int) -> Iterator[tuple[int, int, int]]:
    """The indent of each row that the line takes, and where in the line the row starts and ends."""
    margin = _MARGIN.match(line)
    hang = min(margin.end() if margin else 0, width // 2)
    start, end = 0, hang
    while True:
        rest = line[end : end + 2 * width]
        fitting = next(filter(None, chop_cells(rest, max(1, width - hang))), "")
        fitting += " " * rest.startswith(f"{fitting} ")
        gap = fitting != rest and (_AFTER_A_SPACE.match(fitting) or _AFTER_A_WORD.match(fitting))
        end += gap.end() if gap else len(fitting)
        yield hang if start else 0, start, end
        if not line[end:].strip():
            return
        start = end


class Indented(Content):
    """Still a `Content`, so that the mouse selects the text as it was written."""

    def get_height(self, rules: RulesMap, width: int) -> int:
        return sum(1 for line in self.plain.split("\n") for _ in rows(line, width))

    def render_strips(self, width: int, height: int | None, style: Style, options: RenderOptions) -> list[Strip]:
        strips, unselected = [], replace(options, selection=None)
        for y, whole in enumerate(self.split(allow_blank=True) if width else ()):
            line = whole
            if options.selection and options.selection_style and (span := options.selection.get_span(y)):
                line = whole.stylize(options.selection_style, span[0], None if span[1] < 0 else span[1])
            for indent, start, end in rows(line.plain, width):
                (drawn,) = Content.render_strips(line[start:end], width, 1, style, unselected)
                strips.append(Strip.join([Strip.blank(indent, style.rich_style), drawn.apply_offsets(start, y)]))
        return strips[:height]
