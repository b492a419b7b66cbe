"""The conversation, one widget for each block."""

import re
from collections.abc import Sequence

from textual.containers import VerticalScroll
from textual.visual import VisualType
from textual.widget import Widget

from toolkiln.domain.base import count
from toolkiln.domain.events import Call, Delta, Done, Event, Message, Notice, Pending, Stage, UserMessage
from toolkiln.domain.records import Approval
from toolkiln.domain.runs import Run
from toolkiln.tui import runs
from toolkiln.tui.chat.approval import ApprovalBox
from toolkiln.tui.chat.blocks import Block, Kind
from toolkiln.tui.chat.folds import Attempt, Fold, Look
from toolkiln.tui.plain import is_diff

_NUMBERED_RESULT = re.compile(r"^1\. .* gives ", re.MULTILINE)


class Transcript(VerticalScroll, can_focus=False):
    def __init__(self) -> None:
        super().__init__()
        self.is_with_agent = False
        self._forget()

    def _forget(self) -> None:
        self.waiting: ApprovalBox | None = None
        self.runs_with_files: list[Run] = []
        self._attempt: Attempt | None = None
        self._looking: Look | None = None
        self._reply: Block | None = None
        self._question: Block | None = None
        self._last_words = ""
        self._messages: list[Block] = []
        self._opened: list[Fold] = []
        """What this turn has shown open. If the turn asks a question, these fold away when the request ends."""
        self._asked_with: list[Fold] = []
        self._evidence: Widget | None = None
        """The first thing to read before answering the last turn's question."""

    @property
    def turns(self) -> int:
        return len(self._messages)

    def start_over(self, entries: Sequence[Event | UserMessage]) -> None:
        self.remove_children()
        self.anchor(False)
        self.scroll_home(animate=False, immediate=True)
        self._forget()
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

    def toggle(self, *, everything: bool) -> None:
        """Open or fold the newest code, or everything."""
        folds = list(self.query(Fold))
        folds = folds if everything else [fold for fold in folds if fold.has_code][-1:] or folds[-1:]
        opens = not all(fold.is_open for fold in folds)
        for fold in folds:
            fold.set_open(opens)
        self.anchor(not opens or everything)
        if opens and not everything:
            self.call_after_refresh(folds[0].scroll_visible, animate=False, top=True)

    def user(self, text: str, *, is_message: bool = True) -> Block:
        """An answer that was given with a button is no message."""
        self.anchor()
        self._last_words = ""
        block = self.add(text, "user" if is_message else "answer")
        if is_message:
            self._messages.append(block)
            self._attempt = None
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
        if isinstance(entry, Stage | Call) and entry.run and entry.run.files:
            self.runs_with_files.append(entry.run)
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
                if entry.kind == "review" and self._attempt:
                    self._attempt.set_open(True)
                    self._opened.append(self._attempt)
            case Done():
                self._end_turn(entry)

    def _end_turn(self, done: Done) -> None:
        self._evidence = next((fold.lead for fold in self._opened), None)
        if done.status == "waiting":
            self._asked_with += self._opened
        else:
            for fold in self._asked_with:
                fold.set_open(False)
            self._attempt, self._asked_with = None, []
        self._reply, self._opened = None, []
        if done.status in ("failed", "cancelled"):
            self.error(done.error or "Cancelled.")

    def _put(self, approval: Approval) -> ApprovalBox:
        if self._question and self._question.text == approval.text:
            self._question.display = False
        self.waiting = ApprovalBox(approval, follows_results=bool(_NUMBERED_RESULT.search(self._last_words)))
        self.mount(self.waiting)
        return self.waiting

    def _show_from_its_start(self, box: ApprovalBox) -> None:
        """Nobody should agree having seen only the end. A short question stays in sight while the rest scrolls."""
        is_short = box.outer_size.height <= self.size.height // 2
        first = self._evidence if self._evidence and is_short else box
        if box.virtual_region.bottom - first.virtual_region.y > self.size.height > 0:
            box.border_title = f"{box.border_title}: Page Down shows the rest"
            box.set_class(is_short, "-pinned")
            self.release_anchor()
            self.scroll_to(y=first.virtual_region.y, animate=False, immediate=True)

    def _open_reply(self) -> Block:
        self._reply = self._reply or self.add("", "markdown" if self.is_with_agent else "reply")
        return self._reply

    def _open_attempt(self) -> Attempt:
        if not self._attempt:
            self._attempt = Attempt()
            self.mount(self._attempt)
        return self._attempt

    def _stream(self, delta: Delta) -> None:
        if delta.stage:
            self._open_attempt().write(delta.text)
        else:
            self._open_reply().append(delta.text)

    def _message(self, message: Message) -> None:
        words, source = self._open_reply(), message.source
        self._reply, self._last_words = None, message.text
        if not self.is_with_agent and (results := _NUMBERED_RESULT.search(message.text)):
            *before, question = message.text[: results.start()].rstrip().split("\n")
            words.set_text("\n".join(before))
            self._fold(Fold(question, Block(message.text[results.start() :], "reply"), is_open=True))
        else:
            words.set_text(message.text)
        if source:
            title = "The change" if is_diff(source) else f"{count(len(source.splitlines()), 'line')} of code"
            is_repeated = self._attempt is not None and self._attempt.has_code and not is_diff(source)
            self._fold(Fold(title, Block(source, "code"), is_open=not is_repeated, lead=words))

    def _fold(self, fold: Fold) -> None:
        self.mount(fold)
        if fold.is_open:
            self._opened.append(fold)

    def _call(self, call: Call) -> None:
        run, self._reply = call.run, None
        title = f"{'✓' if run.ok else '✗'} {call.tool}, {run.duration_ms:.0f} ms"
        self.add(runs.describe(run), "passed" if run.ok else "failed", title)

    def _look(self, event: Stage) -> None:
        if self._attempt and not self._attempt.has_result:
            # What it streamed was only the wish to look.
            self._attempt.remove()
            self._attempt = None
        if not self._looking:
            self.mount(look := Look())
            self._looking = look
        self._looking.show(event)
        if event.state != "started":
            self._looking = None

    def _stage(self, event: Stage) -> None:
        if event.stage in ("publish", "attach"):
            return
        if event.stage == "look":
            self._look(event)
            return
        if self._attempt and not self._attempt.takes(event):
            self._attempt.set_class(event.stage == "draft" and self._attempt.has_class("-failed"), "-replaced")
            self._attempt = None
        attempt = self._open_attempt()
        # After a question, what it shows next belongs below the answer.
        if attempt is not self.children[-1]:
            self.move_child(attempt, after=self.children[-1])
        attempt.show(event)
