"""A path that the local user types for a `File` parameter stands for that file."""

import re
from functools import partial
from typing import Any

from toolkiln.chat.turn import Turn
from toolkiln.disk import absolute
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import UserMessage
from toolkiln.domain.files import with_files
from toolkiln.domain.tools import Revision
from toolkiln.services.access import paths
from toolkiln.services.calls.files import file_argument

_TURNS_SEARCHED = 20


def read_typed_paths(turn: Turn, tool: Revision) -> None:
    """Into the examples in hand. Raises if one cannot be read."""
    schemas = tool.input_schema["properties"]
    for given in turn.work.given:
        for name, written in [*zip(schemas, given.positional, strict=False), *given.named.items()]:
            if (value := with_files(written.value, schemas.get(name, {}), partial(_read, turn))) != written.value:
                written.value, written.text = value, None


def _read(turn: Turn, given: Any) -> Any:
    if not (isinstance(given, str) and given and _is_typed_here(turn, given)):
        return given
    if problem := paths.objection(str(path := absolute(given)), turn.services.backend):
        raise ToolkilnError(f"That file cannot be sent: {problem}.")
    return file_argument(path)


def _is_typed_here(turn: Turn, path: str) -> bool:
    """A model may have chosen it, and the local user may be answering in the conversation of a token's holder."""
    actor, conversations = turn.services.actor, turn.services.conversations
    if not (actor.is_local and conversations.get(turn.conversation).owner == actor.name):
        return False
    whole = re.compile(rf"(?<![\w./~-]){re.escape(path)}(?![\w/-]|\.\w)")
    said = conversations.transcript(turn.conversation, _TURNS_SEARCHED)
    return any(isinstance(one, UserMessage) and whole.search(one.text) for one in said)
