"""Labelled fields. The form stays open until what it submits has worked, so an error loses nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from toolkiln.tui.background import explained, start
from toolkiln.tui.dialogs.base import Dialog
from toolkiln.tui.fields import SecretField, TextField
from toolkiln.tui.plain import one_line, plain

T = TypeVar("T")

_WIDEST_LABEL = 24


def submit_key(description: str, tooltip: str) -> Binding:
    """With priority, so that keys which follow it at once go to the next field. One may be a secret."""
    return Binding("enter", "submit", description, id="done", key_display="enter", priority=True, tooltip=tooltip)


@dataclass(frozen=True)
class Entry:
    name: str
    label: str
    value: str = ""
    hint: str = ""
    required: bool = False
    secret: bool = False
    options: tuple[str, ...] = ()
    """Values that the arrow keys go through."""
    help: str = ""
    """Shown below the fields while this one has the focus. The hint goes as soon as something is typed."""
    applies: Callable[[dict[str, str]], bool] = lambda _typed: True
    """Given all that is typed. While it is false, the field is hidden and its text is not submitted."""


class Form(Dialog[T]):
    """`submit` runs in a thread, with each entry's text by name. The form gives what it returns.
    A form that overrides `submitted` needs none.

    Enter goes to the next field, and submits in the last. With `at_once`, it submits in any.
    """

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        submit_key("Go on", "The next field, or submit."),
        Binding("tab", "field(1)", "Next", id="next", priority=True, tooltip="Shift+Tab goes back."),
        Binding("shift+tab", "field(-1)", show=False, priority=True),
        Binding("up", "option(-1)", show=False, priority=True),
        Binding("down", "option(1)", "Values", id="values", key_display="↑↓", priority=True, tooltip="Pick one."),
    ]

    def __init__(
        self,
        title: str,
        entries: Sequence[Entry],
        submit: Callable[[dict[str, str]], T | None] = lambda _values: None,
        *,
        note: str = "",
        at_once: bool = False,
    ) -> None:
        super().__init__(title)
        self._submit, self._note, self._is_working = submit, note, False
        self._at_once = at_once
        self._fields = {
            entry: (SecretField if entry.secret else TextField)(entry.value, entry.hint) for entry in entries
        }
        self._help, self._outcome = Static(classes="help"), Static(classes="outcome")

    @property
    def values(self) -> dict[str, str]:
        typed = {entry.name: field.value for entry, field in self._fields.items()}
        return {entry.name: typed[entry.name] for entry in self._fields if entry.applies(typed)}

    def body(self) -> ComposeResult:
        width = min(max((len(entry.label) for entry in self._fields), default=0), _WIDEST_LABEL) + 2
        with VerticalScroll(can_focus=False):
            if self._note:
                yield Static(plain(self._note), classes="note")
            for entry, field in self._fields.items():
                label = Static(plain(one_line(entry.label)), classes="label")
                label.styles.width = width
                yield Horizontal(label, field, classes="entry")
            if any(entry.help for entry in self._fields):
                yield self._help
            yield self._outcome

    def on_mount(self) -> None:
        self._show_what_applies()
        self.set_focus(self._first_missing() or next(iter(self._fields.values()), None))

    @on(TextField.Changed)
    def _show_what_applies(self) -> None:
        applying = self.values
        for entry, row in zip(self._fields, self.query(".entry"), strict=True):
            row.display = entry.name in applying

    def on_descendant_focus(self) -> None:
        if entry := self._focused_entry():
            self._help.update(plain(entry.help and f"{entry.label}: {entry.help}"))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "field":
            return len(self._fields) > 1
        return action != "option" or bool(self._options())

    async def action_field(self, step: int) -> None:
        await self._catch_up()
        self._show_what_applies()
        # Textual's own focus chain learns of a field that has just appeared only after the next layout.
        applying = self.values
        shown = [field for entry, field in self._fields.items() if entry.name in applying]
        at = next((index for index, field in enumerate(shown) if field is self.focused), 0)
        self.set_focus(shown[(at + step) % len(shown)])

    def action_option(self, step: int) -> None:
        field, options = self.focused, self._options()
        assert isinstance(field, TextField)
        index = options.index(field.text) + step if field.text in options else min(step, 0)
        field.put(options[index % len(options)])

    async def action_submit(self) -> None:
        await self._catch_up()
        if not self._at_once and self.focused is not list(self._fields.values())[-1]:
            await self.action_field(1)
        elif missing := self._first_missing():
            self.set_focus(missing)
        else:
            self.attempt(self.submitted)

    async def submitted(self) -> None:
        self.close(await asyncio.to_thread(self._submit, self.values))

    def attempt(self, work: Callable[[], Awaitable[None]]) -> None:
        async def once() -> None:
            with explained(self.complain):
                await work()
            self._is_working = False
            self.refresh_bindings()

        if not self._is_working:
            self._is_working = True
            self.tell("Working…", "dim")
            start(self, once)

    def report(self, progress: str) -> None:
        """From any thread."""

        def show() -> None:
            if self._is_working:
                self.tell(progress, "dim")

        self.call_later(show)

    def complain(self, problem: str) -> None:
        self.tell(f"✗ {problem}", "$text-error")

    def tell(self, text: str, style: str = "") -> None:
        self._outcome.update(plain(text, style))
        self._outcome.display = bool(text)
        self.refresh_bindings()
        self.call_after_refresh(self._outcome.scroll_visible, animate=False)

    async def _catch_up(self) -> None:
        """A key with priority overtakes the characters that were typed before it."""
        caught_up = asyncio.Event()
        if self.focused and self.focused.call_later(caught_up.set):
            await caught_up.wait()

    def _first_missing(self) -> SecretField | TextField | None:
        return next((field for entry, field in self._fields.items() if entry.required and not field.value), None)

    def _focused_entry(self) -> Entry | None:
        return next((entry for entry, field in self._fields.items() if field is self.focused), None)

    def _options(self) -> tuple[str, ...]:
        return entry.options if (entry := self._focused_entry()) else ()
