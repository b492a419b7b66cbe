"""Tools and their immutable revisions."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from toolkiln.domain.actors import Approving
from toolkiln.domain.base import Value, digest_of
from toolkiln.domain.grants import Grants
from toolkiln_sandbox.findings import Finding

LanguageName = Literal["python", "javascript", "typescript"]
SUFFIXES: dict[LanguageName, tuple[str, ...]] = {
    "python": (".py",),
    "javascript": (".js", ".mjs", ".cjs"),
    "typescript": (".ts", ".mts", ".cts"),
}


class Revision(Value):
    """Code that passed the screen, with all that is needed to run it. A draft has no version yet."""

    name: str
    version: int | None = None
    language: LanguageName = "python"
    source: str
    code: str
    entry: str
    imports: tuple[str, ...]
    requirements: tuple[str, ...]
    packages: tuple[str, ...]
    grants: Grants
    timeout: float
    memory_mb: int
    approval: Approving
    title: str
    category: str
    description: str
    input_schema: dict[str, Any]
    missing_docs: tuple[str, ...]
    warnings: tuple[str, ...]

    @cached_property
    def digest(self) -> str:
        """Names exactly what would run. Tests and approvals hold for one digest."""
        grants = self.grants
        granted = [grants.hosts, grants.internal_hosts, grants.credentials, grants.read]
        return digest_of([self.source, self.packages, granted, self.timeout, self.memory_mb])

    @property
    def parameters(self) -> list[str]:
        return list(self.input_schema["properties"])

    @property
    def uses_decimals(self) -> bool:
        return "Decimal" in self.code or "condecimal" in self.code

    @property
    def sets_state(self) -> bool:
        return self.takes_context and any(name in self.code for name in ("set_state", "setState"))

    @property
    def takes_context(self) -> bool:
        return "toolkiln" in self.imports

    @property
    def uses_user(self) -> bool:
        return self.takes_context and bool(re.search(r"\.user\b|\{[^{}]*\buser\b[^{}]*\}\s*[=:]", self.code))

    def approval_lost_since(self, earlier: "Revision | None") -> str | None:
        """In the words of a grant."""
        if earlier and earlier.approval and self.approval not in (earlier.approval, "admin"):
            return f"run without asking {'an admin' if self.approval else 'a person'} before each call"
        return None

    def accepts(self, names: list[str]) -> bool:
        """Whether a call with these argument names fits the signature."""
        known = self.input_schema["additionalProperties"] or set(names) <= set(self.parameters)
        return bool(known) and set(self.input_schema["required"]) <= set(names)


class Tool(Value):
    """A tool as its newest revision describes it. Agents call `live_version`."""

    name: str
    version: int
    live_version: int | None
    status: Literal["draft", "published"]
    title: str
    category: str
    description: str
    input_schema: dict[str, Any]
    language: LanguageName
    source: str
    digest: str
    packages: tuple[str, ...]
    grants: Grants
    timeout: float
    memory_mb: int
    approval: Approving
    missing_docs: tuple[str, ...]
    warnings: tuple[str, ...]
    agents: tuple[str, ...]
    pins: dict[str, int] = {}  # noqa: RUF012 - pydantic copies it
    """The agents that stay on a version, whichever is live."""
    created_at: datetime
    updated_at: datetime

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @property
    def file_name(self) -> str:
        return self.name + SUFFIXES[self.language][0]

    @property
    def agents_in_words(self) -> str:
        return ", ".join(with_pins(self.agents, self.pins))

    def facts(self) -> list[str]:
        """What a person wants to know besides the code, a line each."""
        return [
            f"Language: {self.language}",
            f"Agents: {self.agents_in_words or 'none'}",
            f"May: {'; '.join(self.grants.in_words()) or 'touch nothing but its scratch folder'}",
            f"Limits: {self.timeout:g} s, {self.memory_mb} MB",
            *([f"Packages: {', '.join(self.packages)}"] if self.packages else []),
            *(f"Before publishing, the docstring needs {gap}" for gap in self.missing_docs),
            *(f"Warning: {warning}" for warning in self.warnings),
        ]

    def state_in_words(self) -> str:
        live = f", v{self.live_version} is live" if self.live_version and self.status == "draft" else ""
        return f"v{self.version}, {self.status}{live}"


def title_from(name: str) -> str:
    """For a tool whose header states none."""
    return re.sub(r"[_-]+", " ", name).strip().capitalize()


def with_pins(names: Iterable[str], pins: Mapping[str, int]) -> list[str]:
    return [f"{name} (pinned to v{pins[name]})" if name in pins else name for name in names]


class Version(Value):
    version: int
    digest: str
    source: str
    author: str
    created_at: datetime
    published_at: datetime | None
    """When it last went live. A tool can be rolled back to any version that has."""
    is_live: bool
    is_head: bool
    """Tests and edits start from this version."""

    @property
    def state(self) -> str:
        if self.is_live:
            return "live"
        return "draft" if self.is_head else "was live" if self.published_at else "never published"


def live_last(versions: Iterable[Version]) -> int | None:
    """The live one among them, or else the one that was published last."""
    published = [(one.is_live, one.published_at, one.version) for one in versions if one.published_at]
    return max(published)[-1] if published else None


class Credential(Value):
    name: str
    tools: tuple[str, ...]
    servers: tuple[str, ...]
    """The MCP servers that are given it."""
    updated_at: datetime
    plain: bool = False
    """It is a setting and no secret, so it is never masked."""
    value: str | None = None
    """Only a plain one's."""
    hosts: tuple[str, ...] = ()
    """With any, a tool gets a placeholder, which becomes the value only on its way to these."""
    connections: tuple[str, ...] = ()


class Imported(Value):
    tools: tuple[Tool, ...]
    refused: dict[str, list[Finding]]
    """Why each of the rest was left out, by its name, or by its file's if that could not be read."""

    def in_words(self) -> str:
        lines = []
        for tool in self.tools:
            lines.append(f"{tool.name} ({tool.state_in_words()})")
            lines += [f"- It may {grant}" for grant in tool.grants.in_words()]
            if tool.approval:
                lines.append("- It may run only with approval")
            if tool.missing_docs:
                lines.append(f"- Before publishing, the docstring needs {'; '.join(tool.missing_docs)}")
        for name, findings in self.refused.items():
            lines += [f"Left out: {name}", *(f"- {finding}" for finding in findings)]
        return "\n".join(lines)
