"""The question that is waiting. It ends the transcript and takes no focus, so it hides nothing and catches no key."""

from dataclasses import dataclass

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.message import Message
from textual.widgets import Button, Static

from toolkiln.domain.answers import NO_SECRET
from toolkiln.domain.records import Approval
from toolkiln.tui.dialogs.question import yes_and_no
from toolkiln.tui.models import SERVERS
from toolkiln.tui.plain import prose

_BUTTON_WORDS = {"y": True, "yes": True, "n": False, "no": False}
_VERDICTS = ("all correct", "1 is right", "1 should be ", "1 should fail")
_DROP = "drop it"
_HINTS = {
    "credential": "Enter, or a paste, opens a masked field",
    "secret": f'Type y or n, or "{NO_SECRET}". Tab offers answers',
    "download": "Type y or n, or a model server that you run. Tab offers answers",
    "detail": f'Type your answer, or "{_DROP}"',
    "send": "Type y or n, or the reply to test with",
}

Answer = bool | str
"""Yes, no, or the words on another button."""


class ApprovalBox(VerticalGroup):
    """`follows_results`: numbered results stand above it, and the user may judge those instead."""

    @dataclass
    class Answered(Message):
        answer: Answer

    def __init__(self, approval: Approval, *, follows_results: bool) -> None:
        super().__init__()
        self.approval, kind = approval, approval.kind
        self.credential: str | None = approval.subject["credential"] if kind == "credential" else None
        self._takes_verdicts = follows_results and kind == "publish"
        yes, no = yes_and_no("Enter it (enter)") if self.credential else yes_and_no()
        self._buttons: dict[Answer, Button] = {True: yes, False: no}
        self._words: dict[str, Answer] = dict(_BUTTON_WORDS)
        if kind == "detail":
            # "No" may well be the answer to an open question.
            self._buttons, self._words = {False: Button("Drop it", id="no", compact=True)}, {_DROP: False}
        for words in {"secret": [NO_SECRET], "download": list(SERVERS)}.get(kind, []):
            self._buttons[words] = Button(
                words[0].upper() + words[1:], id="no-secret" if kind == "secret" else None, compact=True
            )
            self._words[words.lower()] = words
        for button in self._buttons.values():
            button.can_focus = False
        self.border_title = "Question" if kind in ("detail", "meant") else kind.capitalize()

    @property
    def answers(self) -> tuple[str, ...]:
        return (*(words for words in self._words if len(words) > 1), *(_VERDICTS if self._takes_verdicts else ()))

    @property
    def hint(self) -> str:
        if self._takes_verdicts:
            return 'Type y or n, or judge a result: "1 is right". Tab offers answers'
        return _HINTS.get(self.approval.kind, "Type y or n, or something else")

    def button_meant(self, typed: str) -> Answer | None:
        """Other words go to the chat, since what they mean depends on the question."""
        return self._words.get(typed.strip().lower())

    def compose(self) -> ComposeResult:
        subject = self.approval.subject
        needs = subject.get("need") or f"{subject.get('tool', 'The tool')} needs the credential {self.credential}."
        yield Static(prose(needs if self.credential else self.approval.text))
        yield HorizontalGroup(*self._buttons.values())

    def on_mount(self) -> None:
        self.foresee("")

    def foresee(self, typed: str) -> None:
        """Mark the button that Enter would press."""
        meant = True if self.credential and not typed else self.button_meant(typed)
        for answer, button in self._buttons.items():
            button.set_class(answer == meant, "-chosen")

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.post_message(self.Answered(next(one for one, button in self._buttons.items() if button is event.button)))
