"""A conversation, as a list of them shows it."""

import secrets
from datetime import datetime

from toolkiln.domain.base import Value


class Tokens(Value):
    """As the model's endpoint counted them."""

    input: int
    output: int

    def __add__(self, other: "Tokens | None") -> "Tokens":
        return Tokens(input=self.input + other.input, output=self.output + other.output) if other else self

    def in_words(self) -> str:
        return f"{self.input:,} tokens in, {self.output:,} out"


class Conversation(Value):
    id: str
    owner: str
    user: str | None = None
    agent: str | None
    """Who it is with. None: toolkiln's own chat about tools."""
    title: str
    """The start of the first message."""
    updated_at: datetime
    busy: bool
    """A turn is running, here or on another replica."""
    usage: Tokens | None = None


def new_conversation() -> str:
    return secrets.token_hex(6)
