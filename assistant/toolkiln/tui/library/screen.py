"""The list of tools, with a search, and the keys that act on one."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.visual import VisualType
from textual.widgets import Static

from toolkiln.domain.activity import Usage
from toolkiln.domain.base import count
from toolkiln.domain.tools import Tool
from toolkiln.tui.bars import TabBar
from toolkiln.tui.browser import Browser
from toolkiln.tui.descriptions import sparkline
from toolkiln.tui.dialogs import Choice, Picker
from toolkiln.tui.fields import TextField
from toolkiln.tui.library import editing, examples, flows, testing
from toolkiln.tui.library.views import FURTHER, VIEWS
from toolkiln.tui.plain import ATTENTION, plain
from toolkiln.tui.table import Cell
from toolkiln.workshop import Workshop

Row = tuple[Tool, Usage | None]

_EVERY_CATEGORY = "all categories"
_FLOWS = {
    "test": testing.test,
    "publish": flows.publish,
    "attach": flows.attach,
    "diff": flows.diff,
    "rollback": flows.rollback,
    "export": flows.export,
    "copy": flows.copy,
    "import": examples.import_file,
    "drop": examples.drop,
    "delete": flows.delete,
}


class LibraryPage(Browser[Row]):
    NAME = "tools"
    COLUMNS = ("Tool", "Status", "Category", "Test", "Calls, 14 days")
    EXTRA_COLUMNS = ("Agents",)
    WITHOUT_A_ROW: ClassVar = {"search", "category", "new", "import_tools", "leave_search"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "flow('test')", "Test", id="test", tooltip="Run it on input from a form."),
        Binding("e", "edit", "Edit", id="edit", tooltip="Change its code in $EDITOR."),
        Binding("p", "flow('publish')", "Publish", id="publish", tooltip="Make the draft live."),
        Binding("a", "flow('attach')", "Attach", id="attach", tooltip="Attach it to an agent, or detach it."),
        Binding("d", "flow('diff')", "Diff", id="diff", tooltip="Compare two versions: code, inputs and results."),
        Binding("r", "flow('rollback')", "Roll back", id="rollback", tooltip="Make an earlier version live again."),
        Binding("n", "new", "New", id="new", tooltip="Write a tool in $EDITOR, in Python or TypeScript."),
        Binding("f", "import_tools", "Import", id="import_tools", tooltip="Add the tools of a file or a folder."),
        Binding(
            "o", "flow('export')", "Export", id="export", tooltip="Write its file, examples and tests to a folder."
        ),
        Binding("y", "flow('copy')", "Copy code", id="copy", tooltip="Put its code on the clipboard."),
        Binding("i", "flow('import')", "Import examples", id="import", tooltip="Test and keep those in a file."),
        Binding("u", "flow('drop')", "Drop example", id="drop", tooltip="Later versions need not pass it."),
        Binding("m", "rename", "Rename", id="rename", tooltip="Give it another name."),
        Binding("x", "flow('delete')", "Delete", id="delete", tooltip="Delete it, with its versions and examples."),
        Binding("slash", "search", "Search", id="search", show=False, priority=True, tooltip="Find tools by any word."),
        Binding("c", "category", "Category", id="category", show=False, tooltip="List one category only."),
        Binding("left", "step(-1)", show=False, priority=True),
        Binding(
            "right", "step(1)", "Next tab", id="tab", show=False, priority=True, tooltip="Code, examples, history."
        ),
        Binding("down", "leave_search", show=False, priority=True),
    ]

    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop)
        self._search, self._category = TextField(hint="/ searches"), ""
        self._scope = Static(f"c: {_EVERY_CATEGORY}", id="scope")
        tabs = [(name, f"screen.view({index})") for index, name in enumerate(VIEWS)]
        self._tabs = TabBar([*tabs, ("←→", "screen.step(1)")], 0, id="views")

    @property
    def _view(self) -> str:
        return list(VIEWS)[self._tabs.current]

    def above_list(self) -> ComposeResult:
        yield Horizontal(self._search, self._scope, id="filters")

    def above_detail(self) -> ComposeResult:
        yield self._tabs

    def fetch(self, limit: int, offset: int) -> list[Row]:
        tools = self.shop.tools.list(search=self._search.text, category=self._category, limit=limit, offset=offset)
        usage = self.shop.tools.usage(tool.name for tool in tools)
        return [(tool, usage.get(tool.name)) for tool in tools]

    def describe(self, item: Row) -> VisualType:
        return VIEWS[self._view](self.shop, *item)

    def describe_further(self, item: Row) -> VisualType:
        return further(self.shop, item[0]) if (further := FURTHER.get(self._view)) else ""

    def key(self, item: Row) -> str:
        return item[0].name

    def cells(self, item: Row) -> Sequence[Cell]:
        tool, usage = item
        test = usage.last_test if usage and usage.last_test and usage.last_test.version == tool.version else None
        live = f", v{tool.live_version} live" if tool.live_version else ""
        return [
            tool.name,
            f"v{tool.version} published" if tool.status == "published" else (f"v{tool.version} draft{live}", ATTENTION),
            tool.category,
            "" if test is None else ("✓", "green") if test.passed else ("✗", "red"),
            ""
            if not (usage and usage.calls)
            else ("✗ failing", "red")
            if usage.is_failing
            else (sparkline(usage.per_day), "cyan"),
            tool.agents_in_words,
        ]

    def when_empty(self) -> str:
        if self._search.text or self._category:
            return "No tool matches. Change the search (/) or the category (c)."
        return "No tools yet.\nDescribe one in the chat (F2). Or press n to write one, or f to import yours."

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_searching, row = self.focused is self._search, self.marked
        if action == "leave_search" or (is_searching and action == "step"):
            return is_searching and action == "leave_search"
        if row and parameters == ("publish",):
            return row[0].status == "draft"
        return super().check_action(action, parameters)

    def action_flow(self, name: str) -> None:
        if row := self.marked:
            self.act(_FLOWS[name], self, row[0])

    def action_new(self) -> None:
        self.act(self._save, partial(editing.write_new, self))

    def action_import_tools(self) -> None:
        self.act(self._save, partial(flows.import_tools, self))

    def action_edit(self) -> None:
        if row := self.marked:
            self.act(self._save, partial(editing.edit, self, row[0]))

    def action_rename(self) -> None:
        if row := self.marked:
            self.act(self._save, partial(flows.rename, self, row[0]))

    def action_search(self) -> None:
        self.set_focus(self._search)

    @on(TextField.Submitted)
    def action_leave_search(self) -> None:
        self.set_focus(self.table)

    def action_category(self) -> None:
        self.act(self._choose_category)

    def action_step(self, step: int) -> None:
        self.action_view(self._tabs.current + step)

    def action_view(self, index: int) -> None:
        self._tabs.select(index % len(VIEWS))
        self.show_marked()

    def on_text_area_changed(self) -> None:
        self.start_over()

    async def _choose_category(self) -> None:
        counts = await asyncio.to_thread(self.shop.tools.categories)
        choices = [Choice(name, name, count(number, "tool")) for name, number in counts.items()]
        everything = Choice("", _EVERY_CATEGORY, count(sum(counts.values()), "tool"))
        if (chosen := await Picker("Category", [everything, *choices]).show()) is not None:
            self._set_category(chosen)
            await self.reload(from_the_top=True)

    def _set_category(self, category: str) -> None:
        self._category = category
        self._scope.update(plain(f"c: {category or _EVERY_CATEGORY}"))

    async def _save(self, flow: Callable[[], Awaitable[Tool | None]]) -> None:
        """The keys that follow must act on what was saved, so the list goes to it."""
        if (saved := await flow()) and not await self.mark(saved.name):
            self._set_category("")
            with self._search.prevent(TextField.Changed):
                self._search.put(saved.name)
            await self.mark(saved.name)
