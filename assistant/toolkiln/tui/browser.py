"""A list and the details of its marked row: side by side if the terminal is wide, else one above the other."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical, VerticalScroll
from textual.visual import VisualType
from textual.widgets import DataTable, Static

from toolkiln.tui.background import start
from toolkiln.tui.page import Page
from toolkiln.tui.plain import plain
from toolkiln.tui.table import Cell, FittedTable
from toolkiln.workshop import Workshop

T = TypeVar("T")

PAGE_SIZE = 50
_NEAR_THE_END = 5


def on_marked(flow: Callable[[Any, Any], Awaitable[object]]) -> Callable[["Browser[Any]"], None]:
    """Makes an action of a flow that takes the page and its marked row."""

    def action(page: Browser[Any]) -> None:
        if page.marked is not None:
            page.act(flow, page, page.marked)

    return action


class Browser(Page, Generic[T]):
    """Rows are read a page at a time, as the user nears the end, so a long list opens as fast as a short one."""

    AUTO_FOCUS = "DataTable"
    COLUMNS: ClassVar[tuple[str, ...]]
    EXTRA_COLUMNS: ClassVar[tuple[str, ...]] = ()
    """Shown only where they fit."""
    WITHOUT_A_ROW: ClassVar[set[str]] = set()
    """The actions that need no marked row."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "escape", "back", "Back", id="back", show=False, tooltip="Stop, return to the list, or go to the chat."
        ),
        Binding("ctrl+r", "reload", "Refresh", id="refresh", show=False, tooltip="Read the list again."),
    ]

    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop)
        self.table = FittedTable(self.COLUMNS, self.EXTRA_COLUMNS)
        self._empty, self._detail = Static(id="empty"), Static()
        self._below = Static(id="below")
        self._reader = VerticalScroll(self._detail, self._below)
        self._items: dict[str, T] = {}
        self._has_more = False
        self._reading = asyncio.Lock()

    def fetch(self, limit: int, offset: int) -> Sequence[T]:
        """Runs in a thread."""
        raise NotImplementedError

    def describe(self, item: T) -> VisualType:
        """Runs in a thread."""
        raise NotImplementedError

    def describe_further(self, item: T) -> VisualType:
        """What a wide terminal has room for below that. Runs in a thread."""
        return ""

    def key(self, item: T) -> str:
        raise NotImplementedError

    def cells(self, item: T) -> Sequence[Cell]:
        raise NotImplementedError

    def when_empty(self) -> str:
        raise NotImplementedError

    def above_list(self) -> ComposeResult:
        yield from ()

    def above_detail(self) -> ComposeResult:
        yield from ()

    @property
    def marked(self) -> T | None:
        return list(self._items.values())[self.table.cursor_row] if self._items else None

    def body(self) -> ComposeResult:
        with Container(id="panes"):
            yield Vertical(*self.above_list(), self.table, self._empty, id="list")
            yield Vertical(*self.above_detail(), self._reader, id="detail")

    def on_mount(self) -> None:
        self.watch(self.table, "scroll_y", self._read_ahead, init=False)

    def on_resize(self) -> None:
        if self._items:
            self.call_after_refresh(self.show_marked)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._items) or action in {"back", "reload", *self.WITHOUT_A_ROW}

    async def action_back(self) -> None:
        if self.job:
            self.job.cancel.set()
        elif self.focused is self.table:
            await self.run_action("app.go('chat')")
        else:
            self.set_focus(self.table)

    def action_reload(self) -> None:
        start(self, self.reload, replacing="reload")

    def start_over(self) -> None:
        """After the search or a filter has changed."""
        start(self, partial(self.reload, from_the_top=True), replacing="reload")

    async def reload(self, *, from_the_top: bool = False) -> None:
        async with self._reading:
            limit = PAGE_SIZE if from_the_top else max(PAGE_SIZE, len(self._items))
            items = await asyncio.to_thread(self.fetch, limit, 0)
            marked, row = (None, 0) if from_the_top else (self.marked, self.table.cursor_row)
            self._items, self._has_more = {self.key(item): item for item in items}, len(items) >= limit
            if marked is not None and self.key(marked) in self._items:
                row = list(self._items).index(self.key(marked))
            self.table.show(map(self.cells, self._items.values()), row)
        self._empty.update(plain(self.when_empty()))
        self.set_class(not items, "-empty")
        self.show_marked()

    async def mark(self, key: str) -> bool:
        """Go to a row that has just been made. False if it is not among those that are listed."""
        await self.reload()
        if key in self._items:
            self.table.move_cursor(row=list(self._items).index(key))
        return key in self._items

    @on(DataTable.RowHighlighted)
    def show_marked(self) -> None:
        start(self, self._describe_marked, replacing="detail")
        self._read_ahead()
        self.refresh_bindings()

    @on(DataTable.RowSelected)
    def _open_marked(self) -> None:
        self.set_focus(self._reader)

    def on_descendant_focus(self) -> None:
        self.set_class(is_reading := self.focused is self._reader, "-reading")
        self.query_one("#detail").border_title = (
            "Escape goes back to the list" if is_reading else "Enter opens the details"
        )

    async def _describe_marked(self) -> None:
        item = self.marked
        self._detail.update("" if item is None else await asyncio.to_thread(self.describe, item))
        self._reader.scroll_home(animate=False)
        has_room = self.has_class("-wide")
        self._below.update(await asyncio.to_thread(self.describe_further, item) if item and has_room else "")

    def _read_ahead(self) -> None:
        last_seen = max(self.table.cursor_row, self.table.scroll_y and self.table.scroll_y + self.table.size.height)
        if self._has_more and last_seen >= len(self._items) - _NEAR_THE_END and not self._reading.locked():
            start(self, self._read_more, replacing="more")

    async def _read_more(self) -> None:
        async with self._reading:
            items = await asyncio.to_thread(self.fetch, PAGE_SIZE, len(self._items))
            self._has_more = len(items) >= PAGE_SIZE
            # Rows that were added meanwhile push others into the next page.
            unseen = {self.key(item): item for item in items if self.key(item) not in self._items}
            self._items |= unseen
            self.table.extend(map(self.cells, unseen.values()))
