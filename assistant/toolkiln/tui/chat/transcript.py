"""The conversation, one widget for each block."""

import re
from collections.abc import Sequence

from textual.containers import VerticalScroll
from textual.visual import VisualType

from toolkiln.domain.events import Call, Delta, Done, Event, Message, Notice, Pending, Stage, UserMessage
from toolkiln.domain.records import Approval
from toolkiln.tui import runs
from toolkiln.tui.chat.approval import ApprovalBox
from toolkiln.tui.chat.blocks import Block, Kind

_NUMBERED_RESULT = re.compile(r"^1\. .* gives ", re.MULTILINE)


class Transcript(VerticalScroll, can_focus=False):
    def __init__(self) -> None:
        super().__init__()
        self._draft: Block | None = None
        self._reply: Block | None = None
        self.is_with_agent = False
        self.waiting: ApprovalBox | None = None
        self._question: Block | None = None
        self._last_words = ""
        self._messages: list[Block] = []

    @property
    def turns(self) -> int:
        return len(self._messages)

    def start_over(self, entries: Sequence[Event | UserMessage]) -> None:
        self.remove_children()
        self.anchor(False)
        self.scroll_home(animate=False, immediate=True)
        self._draft = self._reply = self._question = self.waiting = None
        self._messages, self._last_words = [], ""
        for entry in entries:
            self.show(entry)

    def extend_back(self, entries: Sequence[Event | UserMessage]) -> None:
        """Show a longer history, with the message that was first at the bottom of the view."""
        shown = self.turns
        if 0 < shown < sum(isinstance(entry, UserMessage) for entry in entries):
            waiting = self.waiting
            self.start_over(entries)
            if waiting:
                self._put(waiting.approval)
            self.anchor(False)
            self.call_after_refresh(self._messages[-shown].scroll_visible, animate=False)

    def copyable(self) -> list[str]:
        """Newest first."""
        return list(dict.fromkeys(one for block in reversed(self.query(Block)) for one in reversed(block.copyable)))

    def user(self, text: str, *, is_message: bool = True) -> Block:
        """An answer that was given with a button is no message."""
        self.anchor()
        self._last_words = ""
        block = self.add(text, "user")
        if is_message:
            self._messages.append(block)
        return block

    def take_back(self, message: Block) -> None:
        self._messages.remove(message)
        message.remove()

    def error(self, text: str) -> None:
        self.add(text, "error")

    def add(self, content: VisualType, kind: Kind, title: str = "") -> Block:
        self.mount(block := Block(content, kind, title))
        return block

    def ask(self, approval: Approval | None) -> None:
        """Put the question that is waiting, in the place of its record. With None, the record comes back."""
        if self.waiting:
            self.waiting.remove()
        self.waiting = None
        if self._question:
            self._question.display = True
        if approval:
            self.anchor()
            self.call_after_refresh(self._show_from_its_start, self._put(approval))

    def show(self, entry: Event | UserMessage) -> None:
        match entry:
            case UserMessage():
                self.user(entry.text)
            case Delta():
                self._stream(entry)
            case Stage():
                self._stage(entry)
            case Message():
                self._message(entry)
            case Notice():
                self.add(entry.text, "question")
            case Call():
                self._call(entry)
            case Pending():
                self._question = self.add(entry.text, "question")
            case Done():
                self._draft = self._reply = None
                if entry.status in ("failed", "cancelled"):
                    self.error(entry.error or "Cancelled.")

    def _put(self, approval: Approval) -> ApprovalBox:
        if self._question and self._question.text == approval.text:
            self._question.display = False
        self.waiting = ApprovalBox(approval, follows_results=bool(_NUMBERED_RESULT.search(self._last_words)))
        self.mount(self.waiting)
        return self.waiting

    def _show_from_its_start(self, box: ApprovalBox) -> None:
        """Nobody should agree to a long question having seen only its end."""
        if box.outer_size.height > self.size.height > 0:
            box.border_title = f"{box.border_title}: Page Down shows the rest"
            self.release_anchor()
            box.scroll_visible(animate=False, top=True, immediate=True)

    def _open_reply(self) -> Block:
        self._reply = self._reply or self.add("", "markdown" if self.is_with_agent else "reply")
        return self._reply

    def _stream(self, delta: Delta) -> None:
        if delta.stage:
            block = self._draft = self._draft or self.add("", "code", "drafting")
        else:
            block = self._open_reply()
        block.append(delta.text)

    def _message(self, message: Message) -> None:
        if message.source:
            self.add(message.source, "code")
        self._open_reply().set_text(message.text)
        self._reply, self._last_words = None, message.text

    def _call(self, call: Call) -> None:
        run, self._reply = call.run, None
        title = f"{'✓' if run.ok else '✗'} {call.tool}, {run.duration_ms:.0f} ms"
        self.add(runs.describe(run), "passed" if run.ok else "failed", title)

    def _stage(self, event: Stage) -> None:
        title = f"{event.tool or 'draft'}, attempt {event.attempt}"
        if event.stage == "draft" and event.state == "started":
            self._draft = None
        if event.source:
            self._draft = self._draft or self.add("", "code")
            self._draft.set_text(event.source)
            self._draft.set_title(title)
        if event.findings:
            if self._draft:
                self._draft.set_title(f"{title}: refused")
            self.add("\n".join(map(str, event.findings)), "failed", f"✗ {event.stage}")
        if event.run:
            self.add(runs.describe(event.run), runs.css_class(event.run), runs.verdict(event.run))
