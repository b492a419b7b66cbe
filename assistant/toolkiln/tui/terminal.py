"""Reads the terminal. Textual's own reader takes an escape in a paste for keys, and dies of a byte that is no UTF-8."""

import codecs
import os
import select
from collections.abc import Iterator

from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.events import Paste
from textual.message import Message

_POLL_SECONDS, _BYTES_PER_READ = 0.1, 4096
_MARK_LENGTH = len(BRACKETED_PASTE_END)


class Keyboard(XTermParser):
    """Takes bytes, and keeps all that stands between a paste's two marks from Textual's parser."""

    def __init__(self) -> None:
        super().__init__()
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._recent = ""
        self._pasted: list[str] | None = None

    def read(self, data: bytes) -> Iterator[Message]:
        for character in self._decoder.decode(data):
            self._recent = (self._recent + character)[-_MARK_LENGTH:]
            if self._pasted is None:
                yield from self.feed(character)
                self._pasted = [] if self._recent == BRACKETED_PASTE_START else None
            elif self._recent == BRACKETED_PASTE_END:
                text, self._pasted = "".join([*self._pasted, character]), None
                # The parser saw the paste begin, and gives an empty one when it ends.
                list(self.feed(BRACKETED_PASTE_END))
                yield Paste(text.removesuffix(BRACKETED_PASTE_END).replace("\0", ""))
            else:
                self._pasted.append(character)


class Terminal(LinuxDriver):
    def run_input_thread(self) -> None:
        keyboard = Keyboard()
        while not self.exit_event.is_set():
            is_ready = select.select([self.fileno], [], [], _POLL_SECONDS)[0]
            data = os.read(self.fileno, _BYTES_PER_READ) if is_ready else b""
            for message in (*keyboard.read(data), *keyboard.tick()):
                self.process_message(message)
