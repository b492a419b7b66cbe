"""How a tool has been used: its recent calls, and counts of them."""

from datetime import datetime
from typing import Any

from toolkiln.domain.base import Value, show, show_arguments
from toolkiln.domain.runs import Case, without_lines
from toolkiln.domain.text import when
from toolkiln.domain.tools import Revision
from toolkiln_sandbox.outcome import Failure


class RecentCall(Value):
    """A real call, with secrets removed."""

    id: int
    at: datetime
    tool: str
    version: int | None
    actor: str
    user: str | None = None
    agent: str | None
    conversation: str | None = None
    input: dict[str, Any]
    is_repeatable: bool
    """False if `input` is not what was sent, since it held a secret or was too large to keep."""
    ok: bool
    result: Any
    error: str | None
    failure: Failure | None
    """None with an `error` means that the tool never started, such as for a missing credential."""

    @property
    def cause(self) -> str:
        """The same for calls that failed alike, in whichever version."""
        return without_lines(self.error or "")[:300]

    def in_words(self) -> str:
        call = f"{self.tool}({show_arguments(self.input) or ('' if self.is_repeatable else '...')})"
        outcome = f"returned {show(self.result)}" if self.ok else f"failed: {self.error}"
        return f"{when(self.at)}, v{self.version}, {self.origin}: {call} {outcome}"

    @property
    def origin(self) -> str:
        where = f" in conversation {self.conversation}" * bool(self.conversation)
        return f"{self.agent or self.actor}{where}" + f" for {self.user}" * bool(self.user)

    def as_case(self, revision: Revision) -> Case:
        return Case.of(self.input, user=(self.user or self.actor) if revision.uses_user else None)


class LastTest(Value):
    at: datetime
    version: int
    passed: bool


class Usage(Value):
    calls: int
    failures: int
    per_day: tuple[int, ...]
    """Calls on each local day, oldest first. The last is today."""
    last_test: LastTest | None
    p50_ms: float | None = None
    p95_ms: float | None = None
    """Both are of its latest calls in those days."""
    last_used: datetime | None = None
    is_failing: bool = False
    """At least a quarter of its last twenty calls failed."""
