"""Writes a script from a real conversation."""

import os
import re
import zlib
from asyncio import CancelledError
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from pathlib import Path
from threading import Event as Cancel
from typing import Any

from toolkiln.agents.choosing import SEARCH
from toolkiln.chat.reading import answers, commands
from toolkiln.disk import replace_files
from toolkiln.domain.dialogue import Said
from toolkiln.domain.errors import ModelError, ToolkilnError
from toolkiln.domain.events import Call, Delta, Done, Event, Pending, Stage
from toolkiln.domain.records import PendingKind
from toolkiln.domain.traffic import ShownRequest
from toolkiln.model import CutOff, Dialogue, Model, Report, Request
from toolkiln.replay.files import as_yaml
from toolkiln.replay.start import Snapshot, faked
from toolkiln.replay.writes import as_written
from toolkiln.workshop import Workshop
from toolkiln_sandbox.traffic import Response

# A replay never meets these questions: it needs no download or key, and its secrets are masked and faked.
_SET_UP = ("download", "key", "sandbox", "secret", "credential")
_EXPECTED = {"stage", "state", "tool", "attempt", "agent", "target"}


class Recorder:
    """Stands between a workshop and its model. The file is rewritten after each turn."""

    def __init__(self, shop: Workshop, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise ToolkilnError(f"{path} is not an ordinary file, and a script is rewritten each turn. Choose another.")
        self._shop, self._path = shop, Path(os.path.realpath(path))
        self._real: Model = shop.model
        self.name, self.is_small = self._real.name, self._real.is_small
        self._turns: list[dict[str, Any]] = []
        self._waiting: PendingKind | None = None
        self._before = Snapshot(shop.services)
        self._words: set[str] = set()
        self._to: dict[str, str] = {}
        self._save()
        shop.model = self
        shop.backend.on_write = lambda exchange: self._turns[-1].setdefault("writes", []).append(as_written(exchange))

    def talk_to(self, agent: str, user: str | None) -> None:
        """The script names the agent and holds no copy of it, so that it fails when the real one changes."""
        models, its_own = self._shop.models, self._shop.agents.get(agent).model
        if (real := models.get(its_own)) is not self:
            self._real, self.name, self.is_small = real, real.name, real.is_small
            models.stand_in_for(its_own, self)
        self._to = {"to": agent} | ({"user": user} if user else {})
        self._shop.backend.around_real_writes = self._note_write

    def said(self, text: str) -> None:
        answer = answers.answer(text, self._waiting) if self._waiting else None
        if self._waiting == "secret" and answers.is_no_secret(text):
            self._turns.append({"say": text, "model": {}, "expect": []})
        # `approve` answers as an admin, and an end user is none.
        elif answer is not None and ("user" not in self._to or self._waiting in _SET_UP):
            self.decided(answer)
        # Whatever is typed at the question for a credential may hold its value.
        elif self._waiting != "credential" or commands.split(text):
            self._note_names(text)
            self._turns.append({"say": text, **self._to, "model": {}, "expect": []})

    def decided(self, approve: bool) -> None:
        if self._waiting not in _SET_UP or not self._turns:
            self._turns.append({"approve": approve, "model": {}, "expect": []})

    def saw(self, event: Event) -> None:
        expect = self._turns[-1]["expect"]
        if not isinstance(event, Delta):
            self._note_names(*event.model_dump(include={"tool", "agent", "text", "error"}, exclude_none=True).values())
        if isinstance(event, Stage) and event.state != "started":
            fields = event.model_dump(include=_EXPECTED, exclude_none=True)
            run = event.run and event.run.model_dump(include={"input", "ok", "matched", "result"})
            expect.append(fields | ({"run": run} if run else {}))
        elif isinstance(event, Call) and event.tool != SEARCH.name:
            expect.append({"type": "call", "tool": event.tool, "input": event.input})
        elif isinstance(event, Pending):
            self._waiting = event.kind
            if event.kind not in _SET_UP:
                expect.append({"type": "pending", "kind": event.kind})
        elif isinstance(event, Done):
            if event.status != "waiting":
                self._waiting = None
                # Nobody cancels a replay. There the model fails instead, which /retry goes on from as well.
                expect.append({"type": "done", "status": "ok" if event.status == "ok" else "failed"})
            self._save()

    async def stream(self, request: Request) -> AsyncGenerator[str, None]:
        replies = self._turns[-1]["model"].setdefault(request.purpose, [])
        replies.append("")
        try:
            async with aclosing(self._real.stream(request)) as pieces:
                async for piece in pieces:
                    replies[-1] += piece
                    yield piece
        except (ModelError, CancelledError) as error:
            # The flow takes a small model's cut-off reply for an unusable one, and goes on.
            is_unusable = self.is_small and isinstance(error, CutOff)
            replies[-1] = "" if is_unusable else {"fails": "The model call did not finish."}
            raise

    async def converse(self, dialogue: Dialogue) -> AsyncGenerator[str | Said, None]:
        async with aclosing(self._real.converse(dialogue)) as pieces:
            async for piece in pieces:
                if isinstance(piece, Said):
                    calls = [{"tool": call.tool, "arguments": call.input} for call in piece.calls]
                    replies = self._shop.services.secrets.scrub_value(calls or [{"tool": "none", "answer": piece.text}])
                    self._turns[-1]["model"].setdefault("agent", []).extend(replies)
                yield piece

    def _note_write(self, request: ShownRequest, send: Callable[[], Response]) -> Response:
        response = send()
        kind = [("Content-Type", value) for name, value in response.headers if name.lower() == "content-type"]
        written = {"request": request.line, "status": response.status, "headers": list(map(list, kind))}
        written["body"] = response.body.decode(errors="replace")
        self._turns[-1].setdefault("writes", []).append(self._shop.services.secrets.scrub_value(written))
        return response

    def status(self) -> str:
        return self._real.status()

    def make_ready(self, report: Report, cancel: Cancel, *, may_download: bool) -> None:
        self._real.make_ready(report, cancel, may_download=may_download)

    def close(self) -> None:
        self._real.close()

    def _note_names(self, *texts: str) -> None:
        self._words.update(word.rstrip(".") for text in texts for word in re.findall(r"[\w.-]+", text))

    def _save(self) -> None:
        services = self._shop.services
        turns = [{key: value for key, value in turn.items() if value != {}} for turn in self._turns]
        for turn in turns:
            if "say" in turn:
                turn["say"] = services.secrets.mask(turn["say"])[0]
        start = self._before.named_by(self._words).model_dump(exclude_defaults=True)
        start = {"agents": {self._to["to"]: "live"}} if self._to else start
        # Chat names a new connection's credentials itself, so no turn need hold those names.
        implied = [one.credentials for one in services.connections.list() if one.name in self._words]
        used = [item for item in self._shop.credentials.list() if item.name in repr([start, turns, implied])]
        credentials = {item.name: faked(item.name) for item in used if item.value is None}
        settings = {item.name: item.value for item in used if item.value is not None}
        content = {
            "format": 1,
            "max_attempts": services.backend.settings.max_attempts,
            "look": services.backend.settings.look,
            **({"credentials": credentials} if credentials else {}),
            **({"settings": settings} if settings else {}),
            **({"start": start} if start else {}),
            "turns": turns,
        }
        try:
            replace_files({self._path: _stamped(f"# Replies recorded from {self.name}.\n{as_yaml(content)}".encode())})
        except OSError as error:
            raise ToolkilnError(f"Could not write {self._path}: {error.strerror}. Choose another file.") from None


def refuse_to_replace(path: Path) -> None:
    """Unless the file is just as a recording left it."""
    if path.is_file() and (script := path.read_bytes()) and _stamped(script.partition(b"\n")[2]) != script:
        raise ToolkilnError(
            f"{path} has been edited, or is no recording, so it was left as it is. "
            "Choose another file, or add --overwrite."
        )


def _stamped(script: bytes) -> bytes:
    return f"# Checksum, which shows whether this file has been edited: {zlib.crc32(script):08x}\n".encode() + script
