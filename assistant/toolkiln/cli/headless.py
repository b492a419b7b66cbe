"""Drives a chat from arguments or stdin, and answers what `--yes` and `--allow` cover."""

import asyncio
import shlex
import signal
import sys
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import click
from packaging.utils import canonicalize_name

from toolkiln.cli.calling import keep_files
from toolkiln.cli.output import FAILED, WAITING, note, wants_json
from toolkiln.cli.printer import EventPrinter
from toolkiln.disk import absolute
from toolkiln.domain.answers import NO_SECRET
from toolkiln.domain.conversations import new_conversation
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import Call, Done, Event
from toolkiln.domain.records import Approval
from toolkiln.replay.recorder import Recorder
from toolkiln.turns.runner import LONGEST_MESSAGE
from toolkiln.workshop import Workshop
from toolkiln_sandbox.hosts import HostGrant


def is_covered_by_yes(approval: Approval) -> bool:
    """A change is `unsure` if it rests on a model's guess at more than the user's wish."""
    return approval.kind in ("download", "publish", "agent", "change") and not approval.subject.get("unsure")


def stdin_messages() -> Iterator[str]:
    held = ""
    while True:
        if sys.stdin.isatty():
            note("... " if held else "> ", newline=False)
        try:
            line = sys.stdin.readline(LONGEST_MESSAGE + 1).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise ToolkilnError(
                f"stdin is not {error.encoding} text. Save it in that encoding, and send it again."
            ) from None
        held += line
        if not line or held.count("```") % 2 == 0 or len(held) > LONGEST_MESSAGE:
            if held.strip():
                yield held
            held = ""
        if not line:
            return


class Headless:
    def __init__(
        self, shop: Workshop, yes: bool, allow: tuple[str, ...], record: Path | None = None, save: Path | None = None
    ) -> None:
        self._shop, self._yes, self._allow, self._save = shop, yes, allow, save
        self._recorder = Recorder(shop, record) if record else None
        self._printer = EventPrinter(as_json=wants_json())
        self._conversation = ""
        self._failed = False

    def converse(
        self, messages: Iterable[str], conversation: str | None, agent: str | None = None, user: str | None = None
    ) -> NoReturn:
        self._conversation = conversation or new_conversation()
        self._printer.can_retry = agent is None
        send = (
            partial(self._shop.agents.chat, agent, user=user)
            if agent
            else partial(self._shop.chat.send, unattended=self._yes)
        )
        if self._recorder and agent:
            self._recorder.talk_to(agent, user)
        for text in messages:
            if self._recorder:
                self._recorder.said(text.strip())
            if self._play(send(text, self._conversation)) == "cancelled" and not sys.stdin.isatty():
                break
        self._exit()

    def decide(self, approval_id: str, *, approve: bool) -> NoReturn:
        self._play(self._shop.chat.decide(approval_id, approve, unattended=self._yes))
        self._exit()

    def _play(self, events: AsyncGenerator[Event, None]) -> str:
        status = asyncio.run(self._show(events))
        while status == "waiting" and (waiting := self._waiting()) and self._is_covered(waiting):
            note("  yes (agreed on the command line)")
            if self._recorder:
                self._recorder.decided(approve=True)
            status = asyncio.run(self._show(self._shop.chat.decide(waiting.id, approve=True, unattended=self._yes)))
        self._failed |= status in ("failed", "cancelled")
        return status

    async def _show(self, events: AsyncGenerator[Event, None]) -> str:
        status = "cancelled"
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, lambda: self._shop.chat.cancel(self._conversation))
        async with aclosing(events):
            async for event in events:
                self._conversation = event.conversation
                self._printer.show(event)
                if isinstance(event, Call):
                    keep_files(event.run, self._save)
                if self._recorder:
                    self._recorder.saw(event)
                if isinstance(event, Done):
                    status = event.status
        return status

    def _waiting(self) -> Approval | None:
        return next((one for one in self._shop.approvals.list() if one.conversation == self._conversation), None)

    def _is_covered(self, approval: Approval) -> bool:
        if approval.kind == "grant":
            return not approval.subject["drops_approval"] and not self._missing_flags(approval)
        if approval.kind == "connection":
            subject = approval.subject
            is_named = f"connection={subject['connection']}" in self._allow and not subject["unsure"]
            has_parts = bool(approval.grants.hosts) and not self._missing_flags(approval)
            return not subject["replaces"] and (is_named or has_parts)
        return "delete" in self._allow if approval.kind == "delete" else self._yes and is_covered_by_yes(approval)

    def _missing_flags(self, approval: Approval) -> list[str]:
        grants = approval.grants
        needed = [f"host={host}" for host in grants.hosts] + [f"credential={name}" for name in grants.credentials]
        needed += [f"connection={name}" for name in grants.connections]
        needed += [f"read={real}" for real in grants.read.values()]
        needed += [f"read_post={place}" for place in grants.read_posts]
        needed += [f"package={name}" for name in grants.packages]
        return [flag for flag in needed if not any(_covers(given, flag) for given in self._allow)]

    def _exit(self) -> NoReturn:
        if waiting := self._waiting():
            self._say_how_to_answer(waiting)
        click.get_current_context().exit(WAITING if waiting else FAILED if self._failed else 0)

    def _say_how_to_answer(self, waiting: Approval) -> None:
        agent = self._shop.chat.get(self._conversation).agent
        saving = f" --save {shlex.quote(str(self._save))}" if agent and self._save else ""
        chat = f"toolkiln agents chat {agent}" if agent else "toolkiln chat"
        chat += f" --user {shlex.quote(waiting.user)}" if waiting.user else ""
        chat += f"{saving} --conversation {self._conversation}"
        approve = f"toolkiln approvals approve {waiting.id}{saving} (or decline)"
        if waiting.user and waiting.subject.get("needs_admin"):
            note(f"Waiting for an admin: {approve}")
        else:
            answer = {"input": "INPUT", "detail": "ANSWER"}.get(waiting.kind, "yes")
            note(f"Waiting for your answer. To go on: {chat} -m {answer}")
            if waiting.kind != "detail":
                note(f"Or: {approve}")
        if waiting.kind == "secret":
            note(f"If it is none: {chat} -m '{NO_SECRET}'")
        if not waiting.subject.get("replaces") and (flags := self._missing_flags(waiting)):
            note(f"To agree in advance: {' '.join(f'--allow {flag}' for flag in flags)}")


def _covers(given: str, needed: str) -> bool:
    (kind, allowed), (needed_kind, wanted) = given.partition("=")[::2], needed.partition("=")[::2]
    if kind == needed_kind == "read":
        return Path(wanted).is_relative_to(absolute(allowed))
    if kind == needed_kind == "package":
        return wanted in (allowed, canonicalize_name(allowed))
    if kind == needed_kind == "host":
        with suppress(ValueError):
            grant, host = HostGrant.parse(allowed), HostGrant.parse(wanted)
            return grant == host or (
                grant.port == host.port and grant.wildcard and grant.allows(host.name, host.port or 443)
            )
    return given == needed
