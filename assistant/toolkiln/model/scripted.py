"""Canned replies, for tests and replays only."""

from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Iterable
from threading import Event

from toolkiln.domain.dialogue import Said
from toolkiln.domain.errors import ModelError
from toolkiln.model import Dialogue, Purpose, Report, Request


class ScriptedModel:
    name = "scripted replies (not a real model)"
    is_small = False

    def __init__(self) -> None:
        self._queues: defaultdict[Purpose, deque[str | ModelError]] = defaultdict(deque)
        self.requests: list[Request] = []
        self.left_out: list[Purpose] = []

    def queue(self, purpose: Purpose, replies: Iterable[str | ModelError]) -> None:
        self._queues[purpose].extend(replies)

    def status(self) -> str:
        return self.name

    def make_ready(self, report: Report, cancel: Event, *, may_download: bool) -> None:
        pass

    async def stream(self, request: Request) -> AsyncGenerator[str, None]:
        self.requests.append(request)
        if self._queues[request.purpose]:
            if isinstance(reply := self._queues[request.purpose].popleft(), ModelError):
                raise reply
            for line in reply.splitlines(keepends=True):
                yield line
        elif not request.is_optional:
            raise ModelError(f"The script has no `{request.purpose}` reply left. Add one under `model`.")
        else:
            self.left_out.append(request.purpose)

    def converse(self, dialogue: Dialogue) -> AsyncGenerator[str | Said, None]:
        from toolkiln.model.calling import by_schema

        return by_schema.converse(self, dialogue)

    def close(self) -> None:
        pass
