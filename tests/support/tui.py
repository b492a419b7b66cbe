"""Drives the terminal app by its keys, and reads its screen."""

import asyncio
import gc
import os
import re
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import pytest
from textual._context import visible_screen_stack
from textual.css.stylesheet import Stylesheet
from textual.events import Key, Paste
from textual.screen import Screen

from toolkiln.tui.app import KilnApp
from toolkiln.tui.dialogs import Dialog

_SNAPSHOTS = Path(__file__).parents[1] / "snapshots"
_NAMES = {"/": "slash", "?": "question_mark", " ": "space"}
_PARSED_CSS = {}


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        """With the page that shows behind a dialog."""
        behind = visible_screen_stack.set(self.app._background_screens)
        try:
            self.app.screen.refresh()
            return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())
        finally:
            visible_screen_stack.reset(behind)

    @property
    def typed(self):
        return self.app.chat.query_one("Composer").text

    def sees(self, *texts):
        """However the terminal's columns space them."""
        shown = " ".join(self.screen.split())
        assert not [text for text in texts if " ".join(text.split()) not in shown], self.screen

    async def waits_for(self, text):
        """While work is under way, when the app never settles."""
        async with asyncio.timeout(120):
            while text not in " ".join(self.screen.split()):
                assert self.app._exception is None
                await asyncio.sleep(0.02)
                self.app.screen._on_timer_update()

    def sees_snapshot(self, name):
        """UPDATE_SNAPSHOTS=1 rewrites the files."""
        screen = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "YYYY-MM-DD hh:mm", self.screen) + "\n"
        screen = re.sub(r"\d+ ms ─+", lambda time: "N ms ".ljust(len(time[0]), "─"), screen)
        screen = re.sub(r"p50 \d+ ms, p95 \d+ ms", "p50 N ms, p95 N ms", screen)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            (_SNAPSHOTS / name).write_text(screen, encoding="utf-8")
        assert screen == (_SNAPSHOTS / name).read_text(encoding="utf-8"), screen

    def hit(self, *keys):
        """As a fast typist's keys arrive: all queued before the first is handled."""
        for key in keys:
            self.app.post_message(Key(_NAMES.get(key, key), key if len(key) == 1 else None))

    async def type(self, *keys):
        self.hit(*keys)
        await self.settle()

    async def press(self, *keys):
        for key in keys:
            await self.type(key)

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.settle()

    async def send(self, text):
        self.app.post_message(Paste(text))
        await self.type("enter")

    async def settle(self):
        """Until nothing is queued, and every worker that is left waits on a dialog."""
        quiet = 0
        async with asyncio.timeout(120):
            while quiet < 3:
                await asyncio.sleep(0.01 if self._is_working() else 0.001)
                quiet = quiet + 1 if self._is_idle() else 0
                if quiet:
                    self.app.screen._on_timer_update()
        # Whatever cannot be drawn fails here, even if the test does not read this screen.
        self.app.screen._compositor.render_strips()

    def _is_working(self):
        dialogs = sum(isinstance(screen, Dialog) for screen in self.app.screen_stack)
        return sum(not worker.is_finished for worker in self.app.workers) > dialogs

    def _is_idle(self):
        app = self.app
        assert app._exception is None
        if self._is_working():
            return False
        nodes = [app, *(node for screen in app.screen_stack for node in screen.walk_children(with_self=True))]
        is_drawn = all(node.is_mounted for node in nodes[1:]) and not app._batch_count
        is_queued = any(node.message_queue_size or node._next_callbacks for node in nodes)
        return is_drawn and not is_queued


def _parse_once(stylesheet, *source, parse=Stylesheet._parse_rules, **options):
    key = (*source, *options.items(), *stylesheet._variables.items())
    if key not in _PARSED_CSS:
        _PARSED_CSS[key] = parse(stylesheet, *source, **options)
    return _PARSED_CSS[key]


def _skip_frame(screen):
    screen._dirty_widgets.clear()
    screen._compositor._dirty_regions.clear()


@contextmanager
def _without_waste():
    """Spares an app the frames that nobody reads, and the CSS that another has parsed."""
    usual = gc.get_threshold()
    # Drawing makes so many objects that, at the usual threshold, collecting them takes a quarter of the time.
    gc.set_threshold(50_000)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Stylesheet, "_parse_rules", _parse_once)
            patch.setattr(Screen, "_compositor_refresh", _skip_frame)
            # `User` lays the screen out whenever it looks.
            patch.setattr("textual.screen.UPDATE_PERIOD", 0.5)
            yield
    finally:
        gc.set_threshold(*usual)


@asynccontextmanager
async def using(shop, *keys, size=(80, 24), conversation=None):
    with _without_waste():
        async with KilnApp(shop, conversation).run_test(size=size, notifications=True) as pilot:
            user = User(pilot)
            await user.settle()
            await user.press(*keys)
            yield user
