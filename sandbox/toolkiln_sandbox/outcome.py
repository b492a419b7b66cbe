"""How a run ended. A tool's failure is a value; only the sandbox's own failure raises."""

from dataclasses import dataclass, field
from typing import Any, Literal

Failure = Literal[
    "arguments", "load", "exception", "result", "limit", "crash", "cancelled", "held", "unrecorded", "connection"
]  # fmt: skip
CANCELLED = "The run was cancelled."
NO_EXPECTED_ERROR = (
    "That is no expected error, since the tool did not raise it on purpose: it is a slip in the code, or a missing "
    "grant. Mend that. To refuse an input, check it and raise an error such as ValueError."
)


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    failure: Failure | None = None
    error: str | None = None
    line: int | None = None
    output: str = ""
    seconds: float = 0
    peak_memory_mb: float | None = None
    contacted: tuple[str, ...] = ()
    blocked: tuple[str, ...] = ()
    stripped: tuple[str, ...] = ()
    """The names of the secrets that were taken out of the replies that it got."""
    state: dict[str, Any] | None = None
    """What `ToolContext` held at the end, if the run succeeded and it held anything."""
    files: dict[str, bytes] = field(default_factory=dict)
    """Those that the result names."""
    is_slip: bool = False
    """The exception is a mistake in the code, such as a misspelt name, and so never an expected error."""


class RunFailed(Exception):
    """Ends a run from deep inside the sandbox, and becomes its outcome. The message is complete as it is."""

    def __init__(self, failure: Failure, message: str) -> None:
        super().__init__(message)
        self.failure = failure


class SandboxError(Exception):
    """The run did not start."""


class CannotConfine(SandboxError):
    """This kernel cannot confine a process, so nothing was run."""


class Busy(SandboxError):
    """Every slot and every place in the queue is taken."""
