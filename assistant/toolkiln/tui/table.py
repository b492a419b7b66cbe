"""A table whose columns share its width by what they hold. Textual's own would scroll sideways instead."""

from collections.abc import Iterable, Sequence

from rich.text import Text
from textual.widgets import DataTable

from toolkiln.tui.plain import one_line

Cell = str | tuple[str, str]
"""Text, or text and its style."""

_PADDING, _SCROLLBAR = 2, 1


def fitted(wanted: Sequence[int], room: int, needed: int) -> list[int]:
    """Columns past the first `needed` are left out before any is cut, and the widest is cut first."""
    widths = list(wanted)
    while len(widths) > needed and sum(widths) + _PADDING * len(widths) > room:
        widths.pop()
    room = max(room - _PADDING * len(widths), len(widths))
    while sum(widths) > room:
        widths[widths.index(max(widths))] -= 1
    spare = (room - sum(widths)) // len(widths)
    return [width + spare for width in widths]


class FittedTable(DataTable[Text]):
    def __init__(self, headings: Sequence[str], extra_headings: Sequence[str]) -> None:
        super().__init__(cursor_type="row", cursor_foreground_priority="css")
        self._headings, self._needed = [*headings, *extra_headings], len(headings)
        self._listed: list[list[Text]] = []
        self._fitted_to = 0

    def show(self, rows: Iterable[Sequence[Cell]], cursor: int) -> None:
        self._listed = [list(map(_text, row)) for row in rows]
        self._lay_out(cursor)

    def extend(self, rows: Iterable[Sequence[Cell]]) -> None:
        """The columns stay as they are, since the user is reading them."""
        added = [list(map(_text, row)) for row in rows]
        self._listed += added
        self.add_rows(row[: len(self.columns)] for row in added)

    def on_resize(self) -> None:
        if self.size.width not in (0, self._fitted_to):
            self._lay_out(self.cursor_row)

    def _lay_out(self, cursor: int) -> None:
        self._fitted_to = self.size.width or self._fitted_to or self.app.size.width
        columns = zip(map(Text, self._headings), *self._listed, strict=True)
        wanted = [max(cell.cell_len for cell in column) for column in columns]
        self.clear(columns=True)
        for heading, width in zip(
            self._headings, fitted(wanted, self._fitted_to - _SCROLLBAR, self._needed), strict=False
        ):
            self.add_column(heading, width=width)
        self.add_rows(row[: len(self.columns)] for row in self._listed)
        self.move_cursor(row=cursor)


def _text(cell: Cell) -> Text:
    text, style = (cell, "") if isinstance(cell, str) else cell
    return Text(one_line(text), style, no_wrap=True, overflow="ellipsis")
