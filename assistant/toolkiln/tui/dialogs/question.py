"""Yes or no."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button

from toolkiln.tui.dialogs.base import TextDialog


def yes_and_no(yes: str = "Yes (y, enter)") -> tuple[Button, Button]:
    return Button(yes, id="yes", compact=True), Button("No (n, enter)", id="no", compact=True)


class Question(TextDialog[bool]):
    """Y and N only choose a button, and Enter presses it, so that no stray key agrees to anything."""

    AUTO_FOCUS = "#no"
    FIXED_ROWS = 7
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,Y", "choose('yes')", show=False, priority=True),
        Binding("n,N", "choose('no')", show=False, priority=True),
        Binding("left", "app.focus_previous", show=False, priority=True),
        Binding("right", "app.focus_next", "Choose", id="choose", key_display="←→", priority=True, tooltip="A button."),
    ]

    def body(self) -> ComposeResult:
        yield from super().body()
        yield Horizontal(*yes_and_no())

    def action_choose(self, button: str) -> None:
        for found in self.query(f"#{button}"):
            self.set_focus(found)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.close(event.button.id == "yes")
