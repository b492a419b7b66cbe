"""Agents, what they can call, and a person's consent to one call."""

import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from toolkiln.domain.actors import Approving
from toolkiln.domain.base import Value, show_arguments
from toolkiln.domain.errors import Forbidden
from toolkiln.domain.offered_schemas import completed
from toolkiln.domain.tools import with_pins
from toolkiln_sandbox.policy import Course


class NamedInterpreter(Value):
    name: str
    description: str
    functions: tuple[str, ...]


class Agent(Value):
    name: str
    instructions: str
    model: str | None
    """None: the model in the settings."""
    paused: bool
    tools: tuple[str, ...]
    builtins: tuple[str, ...]
    remote_tools: tuple[str, ...]
    """Each as SERVER/TOOL."""
    interpreters: tuple[NamedInterpreter, ...] = ()
    pins: dict[str, int] = {}  # noqa: RUF012 - pydantic copies it
    """The tools that it calls at one version, whichever is live."""
    created_at: datetime

    def in_words(self) -> list[str]:
        """Its tools, with their pins and their functions."""
        scripts = {one.name: ", ".join(with_pins(one.functions, self.pins)) for one in self.interpreters}
        names = with_pins(dict.fromkeys(tools_of(self)), self.pins)
        return [f"{name} (with {scripts[name] or 'no functions'})" if name in scripts else name for name in names]


def tools_of(agent: Agent) -> list[str]:
    """Everything that it can call, wherever that comes from."""
    return [*agent.tools, *agent.builtins, *(one.name for one in agent.interpreters), *agent.remote_tools]


class Offer(Value):
    """A tool as an agent sees it, wherever it comes from."""

    name: str
    kind: Literal["custom", "builtin", "remote"]
    title: str
    category: str
    description: str
    input_schema: Annotated[dict[str, Any], AfterValidator(completed)]
    version: int | None = None
    approval: Approving = False
    uses_decimals: bool = Field(default=False, exclude=True)
    hints: dict[str, bool] = Field(default={}, exclude=True)
    """MCP's annotations, such as `read_only_hint`."""


class Consent(Value):
    """Exactly one call: these arguments, to this code."""

    tool: str
    input: dict[str, Any]
    digest: str
    shown: dict[str, Any] | None = None
    """The arguments that the tool will get: converted, and with every default."""
    needs_admin: bool = False
    course: Course | None = None
    earlier: tuple[dict[str, Any], ...] = ()
    """Calls that the code interpreter made before this one. When its code runs again, they are not repeated."""

    def covers(self, call: "Consent") -> bool:
        return (self.tool, self.digest, self.input) == (call.tool, call.digest, call.input)

    def question(self) -> str:
        call = f"{self.tool}({show_arguments(self.input if self.shown is None else self.shown, sys.maxsize)})"
        return f"Call {call}?" + " Only an admin may approve this." * self.needs_admin

    @property
    def lacking(self) -> str:
        return f"{self.tool} needs {'an admin' if self.needs_admin else 'a person'}'s approval"

    def not_run(self, why: str) -> str:
        return f"{why}\n{calls_made(self.earlier)}".strip()


def calls_made(calls: Sequence[dict[str, Any]]) -> str:
    """For a script that did not finish. Whoever writes the next one must not make these again."""
    made = [f"{call['tool']}({show_arguments(call['input'], 100)})" for call in calls if call.get("has_effect", True)]
    return f"The code had made these calls, which stand, so do not repeat them: {'; '.join(made)}" if made else ""


class NeedsConsent(Forbidden):
    """Whoever can ask a person does so, and calls again with `consent`. To anyone else this is a refusal."""

    def __init__(self, consent: Consent) -> None:
        self.consent = consent
        super().__init__(
            consent.not_run(
                f"{consent.lacking} before each call, and nobody can be asked here. "
                "Call it through a chat with an agent that has it."
            )
        )
