"""Plays a script in a fresh home."""

import asyncio
import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from toolkiln import settings as configuration
from toolkiln.domain.base import digest_of
from toolkiln.domain.errors import ModelError, ToolkilnError
from toolkiln.domain.events import Call, Delta, Event
from toolkiln.model import Model
from toolkiln.model.scripted import ScriptedModel
from toolkiln.replay import files, matching, start
from toolkiln.replay.script import SavedAgent, Script, Step
from toolkiln.replay.writes import ScriptedWrites
from toolkiln.workshop import Workshop

_CONVERSATION = "replay"
_OF_THE_FLOW = ("max_attempts", "max_looks", "second_opinion")
_NO_READING = (
    "This turn has no `understand` reply, so its message was taken to describe a new tool. If it asks for something "
    "else, add its reading under `model`, such as `understand: {actions: [{do: rollback, tool: vat, numbers: [1]}]}`."
)


class Mismatch(ToolkilnError, AssertionError):
    """The events were not the expected ones. The message is a diff."""


class ScriptedWorkshop(Workshop):
    """Keeps the user's choice of sandbox and packages, and none of their data."""

    def __init__(self, home: Path, model: Model, max_attempts: int | None = None, *, look: bool = False) -> None:
        self._flow = {name: configuration.Settings.model_fields[name].default for name in _OF_THE_FLOW}
        self._flow |= {"look": look, "max_attempts": max_attempts or self._flow["max_attempts"]}
        super().__init__(home)
        self.model = model

    def _settings(self, home: Path | str | None) -> configuration.Settings:
        own = {"home": Path(home or "").resolve(), "database_url": None, "vault_key": None}
        return configuration.load().model_copy(update=own | self._flow)


def play(path: Path | str, variables: Mapping[str, object] | None = None, *, live: bool = False) -> list[Event]:
    """Run a script and return its events. Raises `Mismatch`. `variables` fill in its `${NAME}`s.

    With `live`, the real model answers in place of the script's replies, and no write is sent.
    """
    with tempfile.TemporaryDirectory(prefix="toolkiln-replay-") as home:
        return play_in(Path(home), Path(path), variables or {}, ScriptedModel(), live=live)


def play_in(
    home: Path, path: Path, variables: Mapping[str, object], model: ScriptedModel, *, live: bool = False
) -> list[Event]:
    played = files.read(path, variables)
    with ExitStack() as stack, ThreadPoolExecutor(1) as thread:
        own = stack.enter_context(Workshop()) if live or start.needs_the_library(played.start) else None
        if own:
            with _setting_up(path):
                played = start.from_the_library(played, own.services, with_secrets=live)
        models = own.models.get if own and live else lambda _name: model
        played = played.model_copy(update={"hold_writes": played.hold_writes or own is not None})
        # In a thread of its own, so that async tests can call it too.
        return thread.submit(asyncio.run, _play(played, path, home, model, models)).result()


@contextmanager
def _setting_up(path: Path) -> Iterator[None]:
    try:
        yield
    except ToolkilnError as error:
        raise Mismatch(f"{path}: its `start` could not be set up: {error}") from None


async def _play(
    played: Script, path: Path, home: Path, model: ScriptedModel, models: Callable[[str | None], Model]
) -> list[Event]:
    seen, writes = list[Event](), ScriptedWrites()
    shop = _open(home, played, models, writes)
    try:
        for name, value in played.credentials.items():
            shop.credentials.set(name, value, hosts=played.bound.get(name, ()))
        for name, value in played.settings.items():
            shop.credentials.set(name, value, plain=True)
        with _setting_up(path):
            start.restore(shop.services, played.start, path.parent)
        for number, step in enumerate(played.turns, 1):
            if step.restart:
                shop.close()
                shop = _open(home, played, models, writes)
            for purpose, replies in step.model.items():
                if purpose != "rival":
                    model.queue(purpose, map(_reply, replies))
            model.left_out.clear()
            writes.replies.extend(step.writes)
            try:
                events = await _take(step, shop)
            except ToolkilnError as error:
                raise Mismatch(f"{path}, turn {number} could not be played: {error}") from None
            if writes.unanswered:
                raise Mismatch(
                    f"{path}, turn {number} agrees to a write, and a replay sends none. Add its reply to that turn:\n"
                    f"  writes: [{{request: {json.dumps(writes.unanswered)}, status: 200, body: ...}}]"
                )
            fields: list[dict[str, Any]] = [event.model_dump(mode="json") for event in events]
            if diff := matching.differences(fields, step.expect, step.never):
                heading = f"{path}, turn {number} did not go as expected (- expected, + happened):"
                raise Mismatch("\n".join([heading, *diff, *[_NO_READING] * ("understand" in model.left_out)]))
            seen += events
    finally:
        shop.close()
    return seen


def _open(home: Path, played: Script, models: Callable[[str | None], Model], writes: ScriptedWrites) -> Workshop:
    shop = ScriptedWorkshop(home, models(None), played.max_attempts, look=played.looks)
    for agent in played.start.agents.values():
        if isinstance(agent, SavedAgent) and agent.model:
            shop.models.stand_in_for(agent.model, models(agent.model))
    shop.backend.stand_in = writes.answer
    shop.backend.around_real_writes = writes.answer_a_real_call if played.hold_writes else None
    return shop


def _reply(written: Any) -> str | ModelError:
    if isinstance(written, dict) and written.keys() == {"fails"}:
        return ModelError(str(written["fails"]))
    return written if isinstance(written, str) else json.dumps(written)


async def _take(step: Step, shop: Workshop) -> list[Event]:
    if step.add is not None:
        shop.tools.add(step.add)
    if call := step.call:
        route = partial(shop.agents.call, call.agent) if call.agent else shop.tools.call
        run = route(call.tool, call.input, user=step.user)
        return [Call(conversation=_CONVERSATION, tool=call.tool, input=call.input, run=run)]
    if step.say is not None and step.to is not None:
        conversation = f"{_CONVERSATION}-{step.to}" + (f"-{digest_of(step.user)[:8]}" if step.user else "")
        stream = shop.agents.chat(step.to, step.say, conversation, user=step.user)
    elif step.say is not None:
        # Unattended, or a connection's login would open a browser and wait for a person.
        stream = shop.chat.send(step.say, _CONVERSATION, unattended=True)
    elif step.approve is not None:
        if not (waiting := shop.approvals.list()):
            raise ToolkilnError("it answers a question, and none is waiting.")
        stream = shop.chat.decide(waiting[0].id, step.approve, unattended=True)
    else:
        return []
    return [event async for event in stream if not isinstance(event, Delta)]
