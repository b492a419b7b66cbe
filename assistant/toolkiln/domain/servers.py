"""MCP servers that agents can call, and their tools."""

import re
from collections.abc import Container
from datetime import datetime
from typing import Any

from pydantic import Field

from toolkiln.domain.base import Value, digest_of

# With no double or final underscore, so that SERVER__TOOL can be read in only one way.
SERVER_NAME = re.compile(r"(?=.{1,32}$)[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*")

_LONGEST_NAME, _SUFFIX = 64, 8


class Server(Value):
    name: str
    url: str | None
    command: tuple[str, ...]
    folder: str | None
    """Where the command runs."""
    credentials: tuple[str, ...]
    inline: tuple[str, ...] = ()
    """The credentials that stand in its URL or command as `[NAME]`."""
    connection: str | None = None
    """The connection that signs its requests, in place of a bearer token."""
    header: str | None
    """The header that carries each credential, with commas between. One that has none goes as a bearer token."""
    timeout: float
    created_at: datetime

    @property
    def headers(self) -> dict[str, str]:
        """By the credential that each carries."""
        return dict(zip(self.credentials, self.header.split(",") if self.header else (), strict=False))


class RemoteTool(Value):
    server: str
    name: str
    title: str
    description: str
    input_schema: dict[str, Any]
    is_destructive: bool | None = None
    """Its server says so, and so each call needs approval. None: the server has not been asked."""
    hints: dict[str, bool] = Field(default={})

    @property
    def path(self) -> str:
        return f"{self.server}/{self.name}"

    def name_for_models(self, taken: Container[str] = ()) -> str:
        """SERVER__TOOL. One that model APIs would refuse, or that is taken, is made to fit and gains a suffix."""
        name = f"{self.server}__{self.name}"
        fitting = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        while name in taken or len(name) > _LONGEST_NAME or not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            name = f"{fitting[: _LONGEST_NAME - _SUFFIX - 1]}_{digest_of(name)[:_SUFFIX]}"
        return name
