"""A system that is set up once, and that tools then use by name."""

import re
from datetime import datetime
from typing import Literal, Self

from pydantic import computed_field

from toolkiln.domain.base import Value


class ConnectionOptions(Value):
    """All that can be said about a connection. Each name is also a flag of `connections add`."""

    name: str
    url: str
    credential: str | None = None
    auth: str | None = None
    """`bearer`, `basic`, `header:NAME`, `query:NAME` or `oauth`. None for an open API, and for a database."""
    user: str | None = None
    token_url: str | None = None
    client_id: str | None = None
    scope: str | None = None
    audience: str | None = None
    authorize_url: str | None = None
    spec: str | None = None
    test_url: str | None = None
    test_credential: str | None = None
    test_token_url: str | None = None
    test_client_id: str | None = None
    test_authorize_url: str | None = None
    writable: bool = False

    @property
    def is_api(self) -> bool:
        return self.url.startswith(("http://", "https://"))

    @property
    def credentials(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.credential, self.test_credential))))

    @property
    def is_test_side(self) -> bool:
        options = self._test_options()
        return bool(options) and all(getattr(self, name.removeprefix("test_")) == value for name, value in options)

    def for_tests(self) -> Self:
        """With each test option in place of its own. It keeps a `test_credential` only if that is a different one."""
        options = {name.removeprefix("test_"): value for name, value in self._test_options()}
        is_shared = self.test_credential == self.credential
        return self.model_copy(update=options | {"test_credential": None if is_shared else self.test_credential})

    def sides(self) -> list[Self]:
        """Where real calls go, and then where tests go, if that differs."""
        return [self, self.for_tests()] if self._test_options() else [self]

    def in_words(self) -> str:
        tests = f", tested on {self.test_url}" if self.test_url else ""
        return f"{self.url}{tests}, {'writable' if self.writable else 'read-only'}"

    def facts(self) -> list[tuple[str, str]]:
        """What is set, each under a label for people."""
        texts = {name: value for name, value in self if isinstance(value, str) and name != "name"}
        labelled = [
            (re.sub("(?i)url", "URL", name.replace("_", " ").capitalize()), text) for name, text in texts.items()
        ]
        return [*labelled, ("Access", "reads and writes" if self.writable else "read-only")]

    def _test_options(self) -> list[tuple[str, str]]:
        return [(name, value) for name, value in self if name.startswith("test_") and value]


class Connection(ConnectionOptions):
    updated_at: datetime | None = None
    tools: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()
    """The MCP servers that are signed in through it."""
    needs_login: bool = False

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kind(self) -> Literal["api", "database"]:
        return "api" if self.is_api else "database"

    @property
    def users(self) -> str:
        return ", ".join([*self.tools, *(f"the {name} server" for name in self.servers)])

    def has_options(self, options: ConnectionOptions) -> bool:
        return all(getattr(self, name) == value for name, value in options)

    def facts(self) -> list[tuple[str, str]]:
        login = [("Login", f"needed: run `toolkiln connections login {self.name}`")] * self.needs_login
        return [*super().facts(), *login, ("Used by", self.users or "nothing yet")]
