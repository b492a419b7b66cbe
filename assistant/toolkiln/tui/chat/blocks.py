"""One piece of the conversation. Its `kind` is its CSS class, and says how its text is drawn."""

from typing import Literal

from textual.visual import VisualType
from textual.widgets import Static

from toolkiln.tui.plain import code, fenced_code, one_line, plain, prose

Kind = Literal["note", "user", "answer", "reply", "markdown", "question", "error", "code", "passed", "held", "failed"]

_FENCE = "```"
_SECONDS_PER_REDRAW, _CHARACTERS_PER_REDRAW = 0.08, 1500


class Block(Static):
    def __init__(self, content: VisualType, kind: Kind, title: str = "") -> None:
        super().__init__(classes=kind)
        self.text = ""
        self._kind, self._is_behind = kind, False
        if isinstance(content, str):
            self.set_text(content)
        else:
            self.update(content)
        self.border_title = plain(one_line(title)) if title else None

    @property
    def copyable(self) -> list[str]:
        """Its code. The mouse cannot select Markdown, so an agent's whole reply counts too."""
        if self._kind == "code":
            return [self._source] * bool(self.text)
        return [self.text] * (self._kind == "markdown") + fenced_code(self.text)

    @property
    def _source(self) -> str:
        return "\n".join(line for line in self.text.split("\n") if not line.startswith(_FENCE))

    def set_text(self, text: str) -> None:
        self.text = text
        self._redraw()

    def append(self, piece: str) -> None:
        """Drawing the whole text again for each token would cost more than the model does."""
        self.text += piece
        if not self._is_behind:
            self._is_behind = True
            self.app.set_timer(_SECONDS_PER_REDRAW * max(1, len(self.text) / _CHARACTERS_PER_REDRAW), self._redraw)

    def _redraw(self) -> None:
        self._is_behind = False
        self.set_class(not self.text, "-empty")
        if self._kind == "markdown":
            # Its parser takes a while to load, and the first frame has no reply.
            from toolkiln.tui.chat.markdown import Reply

            self.update(Reply(self.text))
        else:
            self.update(code(self._source) if self._kind == "code" else prose(self.text))
