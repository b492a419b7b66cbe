"""The question that is waiting. It ends the transcript and takes no focus, so it hides nothing and catches no key."""

from dataclasses import dataclass

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.message import Message
from textual.widgets import Button, Static

from toolkiln.domain.answers import NO_SECRET
from toolkiln.domain.records import Approval
from toolkiln.tui.dialogs.question import yes_and_no
from toolkiln.tui.plain import prose

_BUTTON_WORDS = {"y": True, "yes": True, "n": False, "no": False}
_VERDICTS = ("all correct", "1 is right", "1 should be ", "1 should fail")


def button_meant(typed: str) -> bool | None:
    """Other words go to the chat, since what they mean depends on the question."""
    return _BUTTON_WORDS.get(typed.strip().lower())


class ApprovalBox(VerticalGroup):
    """`follows_results`: numbered results stand above it, and the user may judge those instead."""

    @dataclass
    class Answered(Message):
        approve: bool

    class CalledNoSecret(Message):
        """The third answer to the question about a secret."""

    def __init__(self, approval: Approval, *, follows_results: bool) -> None:
        super().__init__()
        self.approval = approval
        self.credential: str | None = approval.subject["credential"] if approval.kind == "credential" else None
        self._takes_verdicts = follows_results and approval.kind == "publish"
        self._yes, self._no = yes_and_no("Enter it (enter)") if self.credential else yes_and_no()
        self._buttons = [self._yes, self._no]
        if approval.kind == "secret":
            self._buttons.append(Button(NO_SECRET.capitalize(), id="no-secret", compact=True))
        for button in self._buttons:
            button.can_focus = False
        self.border_title = approval.kind.capitalize()

    @property
    def answers(self) -> tuple[str, ...]:
        if self.approval.kind == "secret":
            return ("yes", "no", NO_SECRET)
        return ("yes", "no", *(_VERDICTS if self._takes_verdicts else ()))

    @property
    def hint(self) -> str:
        if self.credential:
            return "Enter, or a paste, opens a masked field"
        if self.approval.kind == "secret":
            return f'Type y or n, or "{NO_SECRET}". Tab offers answers'
        if self._takes_verdicts:
            return 'Type y or n, or judge a result: "1 is right". Tab offers answers'
        return "Type y or n, or " + ("the reply to test with" if self.approval.kind == "send" else "something else")

    def compose(self) -> ComposeResult:
        needs = f"{self.approval.subject.get('tool', 'The tool')} needs the credential {self.credential}."
        yield Static(prose(needs if self.credential else self.approval.text))
        yield HorizontalGroup(*self._buttons)

    def on_mount(self) -> None:
        self.foresee("")

    def foresee(self, typed: str) -> None:
        """Mark the button that Enter would press."""
        meant = True if self.credential and not typed else button_meant(typed)
        self._yes.set_class(meant is True, "-chosen")
        self._no.set_class(meant is False, "-chosen")

    def on_button_pressed(self, event: Button.Pressed) -> None:
        is_third = event.button not in (self._yes, self._no)
        self.post_message(self.CalledNoSecret() if is_third else self.Answered(event.button is self._yes))
