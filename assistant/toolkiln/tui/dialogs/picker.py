"""Choose one from a list, narrowed by typing."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from toolkiln.tui.background import start
from toolkiln.tui.dialogs.base import Dialog
from toolkiln.tui.fields import TextField
from toolkiln.tui.plain import one_line

T = TypeVar("T")

_MOST_SHOWN = 100
_WIDEST_LABEL = 48


@dataclass(frozen=True)
class Choice(Generic[T]):
    value: T
    label: str
    note: str = ""


def matching(choices: Sequence[Choice[T]], words: str) -> list[Choice[T]]:
    """Those that have every word, and first those that have them in the label."""
    wanted = words.casefold().split()
    found = [one for one in choices if all(word in f"{one.label} {one.note}".casefold() for word in wanted)]
    return sorted(found, key=lambda one: not all(word in one.label.casefold() for word in wanted))


class Picker(Dialog[T]):
    """`choices` may be a search, which is run in a thread with what has been typed."""

    FIXED_ROWS = 9
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move('cursor_up')", show=False, priority=True),
        Binding("down", "move('cursor_down')", "Move", id="move", key_display="↑↓", priority=True, tooltip="Mark."),
        Binding("pageup", "move('page_up')", show=False, priority=True),
        Binding("pagedown", "move('page_down')", show=False, priority=True),
    ]

    def __init__(self, title: str, choices: Sequence[Choice[T]] | Callable[[str], Sequence[Choice[T]]]) -> None:
        super().__init__(title)
        self._search = choices if callable(choices) else lambda words: matching(choices, words)
        self._words, self._list = TextField(hint="Type to narrow the list; Enter chooses"), OptionList(compact=True)
        self._list.can_focus = False
        self._found: Sequence[Choice[T]] = []
        self._found_for: str | None = None

    def body(self) -> ComposeResult:
        yield from (self._words, self._list)

    def on_mount(self) -> None:
        self._typed()

    @on(TextField.Changed)
    def _typed(self) -> None:
        start(self, self._narrow, replacing="search")

    async def action_move(self, action: str) -> None:
        await self._list.run_action(action)

    @on(TextField.Submitted)
    def _enter(self) -> None:
        start(self, self._pick)

    @on(OptionList.OptionSelected)
    async def _pick(self) -> None:
        # Enter may come before the list has caught up with the typing.
        await self._narrow()
        if self._found and self._list.highlighted is not None:
            self.close(self._found[self._list.highlighted].value)

    async def _narrow(self) -> None:
        if (words := self._words.text) == self._found_for:
            return
        found = await asyncio.to_thread(self._search, words)
        self._found, self._found_for = found[:_MOST_SHOWN], words
        width = min(max((len(one.label) for one in self._found), default=0), _WIDEST_LABEL)
        lines = [
            Option(Content.assemble(one_line(one.label).ljust(width), "  ", (one_line(one.note), "dim")))
            for one in self._found
        ]
        if not found or len(found) > _MOST_SHOWN:
            lines.append(Option("Type to find the rest." if found else "Nothing found.", disabled=True))
        self._list.set_options(lines)
        self._list.highlighted = 0 if found else None
