"""A reply that the user supplies in place of the server's."""

import json
import re
from http import HTTPStatus
from typing import Any

from toolkiln.domain.errors import ToolkilnError
from toolkiln_sandbox import limits
from toolkiln_sandbox.traffic import Response
from toolkiln_sandbox.values import problem_with

_STATUS = re.compile(r"([2-5]\d\d)(?:\s+|$)")
_TYPED = re.compile(
    r"(?is)(?:(?:no[,. ]+)?(?:reply|respond|answer|use)(?: with)?:?\s+)?(?:`++(?:json|xml)?\s*)?"
    r"((?:[2-5]\d\d\s++[a-z ]{0,30})?[{\[<](?:.*[^`])?|[2-5]\d\d)`*|reply:\s*(.+)"
)
EXAMPLE = '{"id": 1} or, with a status, 402 {"error": "declined"}'


def typed_in(message: str) -> str | None:
    """The reply in a chat message, if that is what the message is. Plain text needs "reply:" before it."""
    found = _TYPED.fullmatch(message.strip())
    return (found[1] or found[2]) if found else None


def supplied(reply: Any) -> Response:
    """From a JSON value, or from text: an optional status, then the body."""
    if problem := problem_with(reply, limits.RESULT_BYTES):
        raise ToolkilnError(f"The reply {problem}. Give it as JSON, like {EXAMPLE}.")
    text = reply.removeprefix("\ufeff").strip() if isinstance(reply, str) else json.dumps(reply)
    given = _STATUS.match(text)
    status = int(given[1]) if given else 200
    reason = next((known.phrase for known in HTTPStatus if known == status), "")
    body = re.sub(rf"(?i)^{re.escape(reason)}(?:\s+(?=[{{\[<])|$)", "", text[given.end() :]) if given else text
    return Response(status, reason, (("Content-Type", _media_type(body)),), body.encode(errors="replace"))


def _media_type(body: str) -> str:
    try:
        json.loads(body)
    except (ValueError, RecursionError) as error:
        if body.startswith(("{", "[")):
            raise ToolkilnError(f"The reply is not valid JSON ({error}). Write it like {EXAMPLE}.") from None
        return "application/xml" if body.startswith("<") else "text/plain; charset=utf-8"
    return "application/json"
