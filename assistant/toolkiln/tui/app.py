"""Wires the pages together."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

from textual import on
from textual.app import App
from textual.binding import Binding, BindingType

from toolkiln.domain.text import printable
from toolkiln.tui import commands, models
from toolkiln.tui.chat.screen import ChatPage, TalkTo
from toolkiln.tui.page import PAGES, Page
from toolkiln.tui.terminal import Terminal
from toolkiln.workshop import Workshop

# Imported on the first visit, to keep them out of the first frame.
_LATER = {
    "tools": ("library.screen", "LibraryPage"),
    "agents": ("agents.screen", "AgentsPage"),
    "credentials": ("credentials", "CredentialsPage"),
    "audit": ("audit", "AuditPage"),
    "connections": ("connections.screen", "ConnectionsPage"),
}


class KilnApp(App[None]):
    TITLE = "toolkiln"
    CSS_PATH = "app.tcss"
    DEFAULT_MODE = "chat"
    # Textual's own palette reads its entries as markup.
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+p", "palette", "Commands", id="palette", priority=True, tooltip="Find any command by name."),
        Binding("f1,question_mark", "help", "Help", id="help", show=False, tooltip="The keys and slash commands."),
        *(
            Binding(key, f"go('{name}')", name.title(), id=name, show=False, priority=True, tooltip=purpose)
            for name, (key, purpose) in PAGES.items()
        ),
        Binding("f8", "model", "Model", id="model", show=False, tooltip="Choose the model and its endpoint."),
        Binding("f9", "theme", "Theme", id="theme", show=False, tooltip="Choose light or dark colours."),
        Binding("ctrl+z", "suspend_process", "Suspend", id="suspend", show=False, priority=True, tooltip="Until `fg`."),
        Binding("ctrl+q", "quit", "Quit", id="quit", show=False, priority=True, tooltip="A waiting question is kept."),
    ]

    def __init__(self, shop: Workshop, conversation: str | None = None) -> None:
        super().__init__(driver_class=Terminal)
        self._shop = shop
        self.chat = ChatPage(shop, conversation)
        self.animation_level = "none"
        if (theme := shop.backend.settings.theme) in self.available_themes:
            self.theme = theme
        self.add_mode("chat", lambda: self.chat)
        for name, (module, page) in _LATER.items():
            self.add_mode(name, partial(self._page, module, page))

    def on_mount(self) -> None:
        # After Ctrl+Z the terminal is blank, and Textual draws only what changes.
        self.app_resume_signal.subscribe(self, lambda _app: self.refresh(layout=True))

    def notify(self, message: str, **options: Any) -> None:
        options["markup"] = False
        super().notify(printable(message), **options)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("palette", "go") or isinstance(self.screen, Page)

    async def action_go(self, page: str) -> None:
        await self.switch_mode(page)

    def action_palette(self) -> None:
        self._act(commands.palette)

    def action_help(self) -> None:
        self._act(commands.show_help)

    def action_model(self) -> None:
        if self.chat.pane.is_free_for("Another model"):
            self._act(models.choose)

    async def action_go_on(self) -> None:
        await self.chat.pane.go_on_with_new_model()

    def action_theme(self) -> None:
        self._act(commands.choose_theme)

    def action_help_quit(self) -> None:
        if self.chat.pane.is_busy:
            self.chat.action_cancel()
        else:
            self.notify("Ctrl+Q quits.")

    @on(TalkTo)
    async def _talk_to(self, message: TalkTo) -> None:
        await self.switch_mode("chat")
        self.chat.talk_to(message.agent)

    def _act(self, flow: Callable[[Page], Awaitable[None]]) -> None:
        if isinstance(page := self.screen, Page):
            page.act(flow, page)

    def _page(self, module: str, name: str) -> Page:
        page: Page = getattr(import_module(f"toolkiln.tui.{module}"), name)(self._shop)
        return page
