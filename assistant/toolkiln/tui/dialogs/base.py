"""The frame that every dialog shares, and the plainest ones."""

from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.events import ScreenResume
from textual.screen import ModalScreen
from textual.visual import VisualType
from textual.widgets import Static

from toolkiln.tui.bars import KeyBar
from toolkiln.tui.plain import one_line, plain, prose

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Gives None if it is closed with Escape."""

    FIXED_ROWS = 5
    """The rows of the terminal that the parts which scroll must leave free."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", "Close", id="close", priority=True, tooltip="Close the dialog."),
    ]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as frame:
            frame.border_title = plain(one_line(self._heading))
            yield from self.body()
            yield KeyBar()

    def on_mount(self) -> None:
        self.on_resize()

    def on_screen_resume(self, event: ScreenResume) -> None:
        # Textual would style every widget again, though it has just mounted them.
        event.refresh_styles = False

    def on_resize(self) -> None:
        areas = self.query("VerticalScroll, OptionList")
        for area in areas:
            area.styles.max_height = max(3, (self.app.size.height - self.FIXED_ROWS) // len(areas))

    async def show(self) -> T | None:
        return await self.app.push_screen_wait(self)

    def close(self, result: T | None = None) -> None:
        # A second key may be queued behind the one that closed it.
        if self.app.screen is self:
            self.dismiss(result)

    def action_close(self) -> None:
        self.close()


class TextDialog(Dialog[T]):
    """Its text scrolls, and the key bar says so when there is more."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "scroll(-1)", show=False),
        Binding("down", "scroll(1)", "Scroll", id="scroll", key_display="↑↓", tooltip="Read the rest."),
        Binding("pageup", "scroll(-10)", show=False),
        Binding("pagedown", "scroll(10)", show=False),
    ]

    def __init__(self, title: str, content: VisualType) -> None:
        super().__init__(title)
        self._text = VerticalScroll(Static(prose(content) if isinstance(content, str) else content), can_focus=False)

    def body(self) -> ComposeResult:
        yield self._text

    def on_mount(self) -> None:
        self.watch(self._text, "show_vertical_scrollbar", self.refresh_bindings)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scroll" or self._text.show_vertical_scrollbar

    def action_scroll(self, lines: int) -> None:
        self._text.scroll_relative(y=lines, animate=False)


class Viewer(TextDialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,q", "close", show=False)]
