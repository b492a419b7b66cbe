"""Places to type."""

import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from textual.binding import Binding, BindingType
from textual.events import Key, Paste
from textual.message import Message
from textual.widgets import Input, TextArea
from textual.widgets.text_area import Edit, EditResult

from toolkiln.disk import absolute
from toolkiln.domain.text import printable
from toolkiln.tui.plain import plain


class TextField(TextArea):
    """Enter submits. A paste keeps its lines, and many terminals never deliver Shift+Enter, hence Ctrl+J."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", show=False),
        Binding("ctrl+j,shift+enter", "newline", show=False),
        # As in a shell, where Ctrl+Z suspends too.
        Binding("ctrl+underscore", "undo", show=False),
    ]

    @dataclass
    class Submitted(Message):
        text: str

    def __init__(self, text: str = "", hint: str = "", *, compact: bool = True) -> None:
        super().__init__(printable(text), placeholder=plain(hint), highlight_cursor_line=False, compact=compact)
        self.cursor_blink = False
        self.move_cursor(self.document.end)

    @property
    def value(self) -> str:
        return self.text

    def put(self, text: str) -> None:
        """Replace the whole text, in a way that can be undone."""
        self.replace(text, (0, 0), self.document.end, maintain_selection_offset=False)

    def focus(self, scroll_visible: bool = True) -> Self:
        # A paste asks for the focus, which would come late, and undo an Enter that has moved it on.
        return self if self.screen.focused is self else super().focus(scroll_visible)

    def edit(self, edit: Edit) -> EditResult:
        # A TextArea hands the escapes in its text straight to the terminal.
        edit.text = printable(_with_newlines(edit.text))
        return super().edit(edit)

    async def on_key(self, event: Key) -> None:
        # Textual runs bindings from the app's queue, out of step with the characters that are typed here.
        active = None if event.is_printable else self.screen.active_bindings.get(event.key)
        if active and active.node is self:
            event.stop().prevent_default()
            await self.run_action(active.binding.action)

    def action_submit(self) -> None:
        self.post_message(self.Submitted(self.text))

    def action_newline(self) -> None:
        self.insert("\n")


class SecretField(Input):
    def __init__(self, value: str = "", hint: str = "") -> None:
        super().__init__(value, placeholder=hint, password=True, compact=True, select_on_focus=False)

    def on_paste(self, event: Paste) -> None:
        # An Input keeps only the first line, and a private key has many.
        event.stop().prevent_default()
        self.replace(_with_newlines(event.text), *self.selection)


def typed_path(text: str) -> Path:
    """A terminal quotes or escapes a file that is dragged onto it."""
    path = text.strip()
    if path.startswith(("'", '"')) or "\\ " in path:
        with suppress(ValueError):
            (path,) = shlex.split(path)
    return absolute(path)


def _with_newlines(pasted: str) -> str:
    """Terminals paste a line's end as a carriage return."""
    return pasted.replace("\r\n", "\n").replace("\r", "\n")
