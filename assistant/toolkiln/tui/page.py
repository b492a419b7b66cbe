"""A whole screen: the tabs above, the keys below, and one action at a time."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.events import ScreenResume
from textual.screen import Screen
from textual.widgets import Static

from toolkiln.desk import Desk
from toolkiln.domain.base import count
from toolkiln.services.backend import Job
from toolkiln.tui.background import explained, start
from toolkiln.tui.bars import KeyBar, TabBar
from toolkiln.tui.dialogs import Form, Viewer
from toolkiln.tui.plain import one_line, plain
from toolkiln.workshop import Workshop

T = TypeVar("T")

_SECONDS_PER_REDRAW = 0.2

PAGES = {
    "chat": ("f2", "Make a tool, or talk to an agent."),
    "tools": ("f3", "Test, edit, publish and roll back your tools."),
    "agents": ("f4", "Your agents, their tools, and MCP servers."),
    "credentials": ("f5", "The secrets that tools can be granted."),
    "audit": ("f6", "Who did what, and when."),
    "connections": ("f7", "The APIs and databases that tools use."),
}


@contextmanager
def stoppable(shop: Workshop, job: Job) -> Iterator[Desk]:
    """A desk to call in threads. Whatever it still runs is killed when the block is left."""
    try:
        yield shop.desk_of(shop.services.actor, job)
    finally:
        job.cancel.set()


class Page(Screen[None]):
    NAME: ClassVar[str]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]  # noqa: RUF012

    def __init__(self, shop: Workshop) -> None:
        super().__init__()
        self.shop = shop
        self.job: Job | None = None
        self.is_acting = False
        self._doing, self._keys = Static(id="doing"), KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def reload(self) -> None:
        """Read again whatever an action, or another screen, may have changed."""

    def compose(self) -> ComposeResult:
        tabs = [(f"{key.upper()} {name.title()}", f"app.go('{name}')") for name, (key, _) in PAGES.items()]
        yield TabBar(
            [("F1 Help", "app.help"), *tabs, ("^q Quit", "app.quit")], list(PAGES).index(self.NAME) + 1, id="pages"
        )
        yield from self.body()
        yield from (self._doing, self._keys)

    def on_screen_suspend(self) -> None:
        # It would show through a dialog, where its keys do not apply.
        self._keys.visible = False

    def on_screen_resume(self, event: ScreenResume) -> None:
        # Only a new theme calls for new styles, and Textual sees to that by itself.
        event.refresh_styles = False
        self._keys.visible = True
        if not self.is_acting:
            start(self, self.reload, replacing="reload")

    def act(self, flow: Callable[..., Awaitable[object]], *arguments: object) -> None:
        """Run a flow of dialogs and service calls, unless one is under way."""

        async def acting() -> None:
            problems: list[str] = []
            with explained(problems.append):
                await flow(*arguments)
            if problems:
                await Viewer("That did not work", problems[0]).show()
            self.is_acting = False
            start(self, self.reload, replacing="reload")

        if not self.is_acting:
            self.is_acting = True
            start(self, acting)
        elif self.job:
            self.notify("That has to wait: this page is still working. Escape stops it.")

    def copy(self, source: str) -> None:
        self.app.copy_to_clipboard(source)
        self.notify(f"Copied {count(len(source.splitlines()), 'line')}.")

    def desk_for_forms(self) -> AbstractContextManager[Desk]:
        """Its progress shows in the form that is open, and its work stops when the block is left."""

        def report(progress: str) -> None:
            if isinstance(form := self.app.screen, Form):
                form.report(progress)

        return stoppable(self.shop, Job(report))

    async def slowly(self, doing: str, work: Callable[[Desk], T]) -> T:
        """Call services that may run a tool or install its packages. Escape stops them."""
        began = time.monotonic()

        def report(text: str) -> None:
            # Only kept, since thousands may come in a second.
            nonlocal doing
            doing = text

        def redraw() -> None:
            words = f"{one_line(doing)}, {time.monotonic() - began:.0f} s. Escape stops it."
            self._doing.update(plain(words), layout=False)

        self.job, self._doing.display = Job(report), True
        redraw()
        clock = self.set_interval(_SECONDS_PER_REDRAW, redraw)
        try:
            with stoppable(self.shop, self.job) as desk:
                return await asyncio.to_thread(work, desk)
        finally:
            clock.stop()
            self.job, self._doing.display = None, False
