"""The replies to a test's writes: put into a script as it is recorded, and given in the server's place as it plays."""

import json
from collections import deque
from collections.abc import Callable
from typing import Any

from toolkiln.domain.traffic import Exchange, ShownRequest
from toolkiln.replay.script import Write
from toolkiln_sandbox.traffic import Response, Withheld

_ABOUT_ONE_DELIVERY = {"date", "server", "content-length"}


def as_written(exchange: Exchange) -> dict[str, Any]:
    return {
        "request": exchange.request.line,
        "status": exchange.status,
        "headers": [list(header) for header in exchange.headers if header[0].lower() not in _ABOUT_ONE_DELIVERY],
        "body": exchange.body.encode("latin-1").decode(errors="surrogateescape"),
    }


class ScriptedWrites:
    def __init__(self) -> None:
        self.replies: deque[Write] = deque()
        self.unanswered: str | None = None

    def answer_a_real_call(self, request: ShownRequest, _send: Callable[[], Response]) -> Response:
        return self.answer(request)

    def answer(self, request: ShownRequest) -> Response:
        if not (self.replies and self.replies[0].request.partition(" ")[0].upper() == request.method):
            self.unanswered = request.line
            raise Withheld("unrecorded", f"The script has no reply to {request.line}.")
        write = self.replies.popleft()
        if write.status is None:
            raise OSError("the server gave no reply")
        body = write.body if isinstance(write.body, str) else json.dumps(write.body)
        return Response(write.status, "", tuple(write.headers), body.encode(errors="surrogateescape"))
