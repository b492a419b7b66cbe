"""Where the user types: with earlier messages on the arrow keys, and completion on Tab."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.events import Paste
from textual.message import Message
from textual.widgets import Static

from toolkiln.tui.chat.completion import MOST_SHOWN, Completion, Vocabulary
from toolkiln.tui.fields import TextField
from toolkiln.tui.plain import plain

_LABEL_CELLS = 34


class Composer(TextField):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Send", id="send", key_display="enter", show=False, tooltip="Send the message."),
        Binding(
            "tab",
            "complete",
            "Complete",
            id="complete",
            tooltip="Finish a command, or offer what to say.",
        ),
        Binding(
            "ctrl+j,shift+enter", "newline", "New line", id="newline", key_display="^j", tooltip="Start another line."
        ),
        Binding("up", "step(-1)", "Earlier message", id="earlier", show=False, tooltip="Bring back what you sent."),
        Binding("down", "step(1)", show=False),
    ]

    @dataclass
    class SecretOffered(Message):
        text: str

    def __init__(self) -> None:
        self.menu = Static(id="completions")
        self.vocabulary = Vocabulary()
        self._offers: Sequence[str] = ()
        self._awaits_secret = False
        self._sent: list[str] = []
        self._steps_back = 0
        self._unsent = ""
        self._marked = 0
        super().__init__(compact=False)

    def invite(self, hint: str, offers: Sequence[str] = (), *, awaits_secret: bool = False) -> None:
        """Tab goes through the `offers`. While a secret is awaited, a paste is kept off the screen."""
        self.placeholder, self._offers, self._awaits_secret = plain(hint), offers, awaits_secret
        self.refresh_bindings()

    def remember(self, stored: Iterable[str]) -> None:
        """Takes messages only as the store holds them, where their secrets are masked."""
        self._sent = list(dict.fromkeys(reversed([*self._sent, *stored])))[::-1]
        self._steps_back = 0

    def give_back(self, text: str) -> None:
        """Restore a message that was refused, ahead of anything typed since."""
        self.insert(f"{text}\n" if self.text else text, (0, 0))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "complete" or bool(self._completions() or self._has_offers())

    def on_paste(self, event: Paste) -> None:
        if self._awaits_secret and not self.text:
            event.stop().prevent_default()
            self.post_message(self.SecretOffered(event.text))

    def action_submit(self) -> None:
        is_unfinished = " " not in self.text and self.text[1:].lower() not in self.vocabulary.usage
        if self._completions() and (is_unfinished or self._marked):
            self.action_complete()
        elif self.text.strip():
            super().action_submit()
            self._steps_back = 0
            self.put("")
        elif self._awaits_secret:
            self.post_message(self.SecretOffered(""))

    def action_complete(self) -> None:
        if completions := self._completions():
            self.put(completions[self._marked % len(completions)].text)
        else:
            offers = self._offers
            self.put(offers[(offers.index(self.text) + 1) % len(offers) if self.text else 0])

    def action_step(self, direction: int) -> None:
        """Through the completions, else the lines of the message, else earlier messages."""
        navigator, here = self.navigator, self.cursor_location
        if completions := self._completions():
            self._marked = (self._marked + direction) % len(completions)
            self._show_menu()
        elif not (navigator.is_first_wrapped_line if direction < 0 else navigator.is_last_wrapped_line)(here):
            (self.action_cursor_up if direction < 0 else self.action_cursor_down)()
        elif 0 <= (steps := self._steps_back - direction) <= len(self._sent):
            self._unsent = self._unsent if self._steps_back else self.text
            self._steps_back = steps
            self.put(self._sent[-steps] if steps else self._unsent)

    def update_suggestion(self) -> None:
        """Textual calls this after each edit, in step with the keys."""
        self._marked = 0
        if self.is_mounted:
            self._show_menu()

    def _has_offers(self) -> bool:
        return bool(self._offers) and self.text in ("", *self._offers)

    def _completions(self) -> list[Completion]:
        # The arrows go on through earlier messages, even past one that could be completed.
        is_recalled = self._steps_back and self.text == self._sent[-self._steps_back]
        return [] if is_recalled else self.vocabulary.complete(self.text)

    def _show_menu(self) -> None:
        completions, first = self._completions(), max(0, self._marked - MOST_SHOWN + 1)
        lines = [
            Content.assemble(
                plain(
                    f" {one.label:{_LABEL_CELLS if one.note else 1}} ", "bold reverse" if index == self._marked else ""
                ),
                plain(f" {one.note}", "dim"),
            )
            for index, one in enumerate(completions[first : first + MOST_SHOWN], first)
        ]
        if len(completions) > MOST_SHOWN:
            lines.append(plain(f" ↑↓ {self._marked + 1} of {len(completions)}", "dim"))
        if usage := self.vocabulary.usage_of(self.text):
            lines.append(plain(f" {usage}", "dim"))
        if lines or self.menu.display or self._offers:
            self.menu.update(Content("\n").join(lines), layout=bool(lines))
            self.menu.display = bool(lines)
            self.refresh_bindings()
