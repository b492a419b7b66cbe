"""An agent's conversation as its model sees it, whichever protocol carries it."""

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Literal, Self

from pydantic import Field

from toolkiln.domain.base import Value


class ToolCall(Value):
    id: str
    tool: str
    input: dict[str, Any]
    problem: str | None = None
    """Why it cannot be run, in words for the model."""
    extra: dict[str, Any] = Field(default_factory=dict)


class Said(Value):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    answers: str | None = None
    """The id of the call that a tool's message is the result of."""
    extra: dict[str, Any] = Field(default_factory=dict)
    """A server's own fields, which it wants sent back. So does a call's `extra`."""
    origin: str | None = None
    """The server and model that wrote it. No other is sent its extra fields."""

    def dump(self) -> str:
        # As ASCII, since a server's fields may hold what a database refuses.
        return json.dumps(self.model_dump(exclude_defaults=True))

    @classmethod
    def load(cls, stored: str) -> Self:
        return cls.model_validate(json.loads(stored))


def since_asked(messages: Sequence[Said]) -> list[Said]:
    """What followed the user's last message."""
    return list(takewhile(lambda said: said.role != "user", reversed(messages)))[::-1]
