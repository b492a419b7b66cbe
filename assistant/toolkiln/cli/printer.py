"""Chat events as text or as JSON lines."""

import sys
import textwrap

from toolkiln.cli.output import note, say
from toolkiln.domain.events import Call, Delta, Done, Event, Message, Notice, Pending, Progress, Stage


class EventPrinter:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self.can_retry = False
        self._streamed = ""
        self._progress = ""

    def show(self, event: Event) -> None:
        if self._as_json:
            say(event.model_dump_json())
            if isinstance(event, Done) and event.error:
                note(f"Error: {event.error}")
            return
        if isinstance(event, Progress):
            self._show_progress(event)
            return
        self._end_progress()
        if isinstance(event, Delta):
            if event.stage is None and sys.stdout.isatty():
                self._streamed += event.text
                say(event.text, newline=False)
            return
        streamed, self._streamed = self._streamed, ""
        if streamed:
            say("")
        self._show_whole(event, streamed)

    def _show_whole(self, event: Event, streamed: str) -> None:
        match event:
            case Stage():
                _show_stage(event)
            case Call():
                say(f"{event.run.in_words()} [{event.run.duration_ms:,.0f} ms]")
                if event.run.output:
                    note(textwrap.indent(event.run.output.rstrip("\n"), "    "))
            # What was streamed may turn out to have been a model's thoughts.
            case Message() if streamed.strip() != event.text.strip():
                say(f"{event.source}\n{event.text}" if event.source else event.text)
            case Notice():
                note(event.text)
            case Pending():
                say(event.text)
            case Done(status="failed"):
                note(f"Error: {event.error}")
            case Done(status="cancelled"):
                note("Cancelled. /retry goes on from here." if self.can_retry else "Cancelled.")

    def _show_progress(self, event: Progress) -> None:
        if event.text != self._progress:
            self._end_progress()
            self._progress = event.text
            note(event.text, newline=False)
        if event.fraction:
            percent = round(event.fraction * 100)
            note(f" {percent}%" if percent % 10 == 0 else ".", newline=False)

    def _end_progress(self) -> None:
        if self._progress:
            self._progress = ""
            note("")


def _show_stage(event: Stage) -> None:
    if event.state == "started" and event.stage != "draft":
        return
    if event.stage == "look":
        note(f"[look] {event.state}: {event.target}")
        if event.state == "failed":
            note(textwrap.indent(event.seen or "", "    "))
        return
    attempt = f" (attempt {event.attempt})" if event.attempt > 1 else ""
    note(f"[{event.stage}] {event.state}{attempt}")
    if event.source:
        note(textwrap.indent(event.source, "    "), newline=False)
    for finding in event.findings or []:
        note(f"    {finding}")
    if event.run:
        say(event.run.in_words())
