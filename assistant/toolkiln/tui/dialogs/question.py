"""Yes or no."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Static

from toolkiln.tui.dialogs.base import Dialog
from toolkiln.tui.plain import prose


def yes_and_no(yes: str = "Yes (y, enter)") -> tuple[Button, Button]:
    return Button(yes, id="yes", compact=True), Button("No (n, enter)", id="no", compact=True)


class Question(Dialog[bool]):
    """Y and N only choose a button, and Enter presses it, so that no stray key agrees to anything."""

    AUTO_FOCUS = "#no"
    FIXED_ROWS = 6
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,Y", "choose('yes')", show=False, priority=True),
        Binding("n,N", "choose('no')", show=False, priority=True),
        Binding("left", "app.focus_previous", show=False, priority=True),
        Binding("right", "app.focus_next", "Choose", id="choose", key_display="←→", priority=True, tooltip="A button."),
        Binding("up", "scroll(-1)", show=False),
        Binding("down", "scroll(1)", "Scroll", id="scroll", key_display="↑↓", tooltip="Read the rest."),
        Binding("pageup", "scroll(-10)", show=False),
        Binding("pagedown", "scroll(10)", show=False),
    ]

    def __init__(self, title: str, text: str) -> None:
        super().__init__(title)
        self._text = VerticalScroll(Static(prose(text)), can_focus=False)

    def body(self) -> ComposeResult:
        yield self._text
        yield Horizontal(*yes_and_no())

    def on_mount(self) -> None:
        self.watch(self._text, "show_vertical_scrollbar", self.refresh_bindings)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scroll" or self._text.show_vertical_scrollbar

    def action_choose(self, button: str) -> None:
        for found in self.query(f"#{button}"):
            self.set_focus(found)

    def action_scroll(self, lines: int) -> None:
        self._text.scroll_relative(y=lines, animate=False)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.close(event.button.id == "yes")
