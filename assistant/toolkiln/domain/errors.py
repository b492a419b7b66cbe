"""Every error that toolkiln raises on purpose. Each message says what happened and what to do next.

ToolkilnError
├── Refused       the code did not pass the screen
├── NotFound      no tool, agent, approval or credential has that name
├── Forbidden     the actor's role does not allow it
├── CheckFailed   a connection did not pass its check
├── Conflict      the thing changed, or is taken
├── Unavailable   the request is fine, but the database failed or the server is stopping
│   └── Busy      a queue is full
└── ModelError    the model could not be reached or gave no usable reply
"""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from toolkiln_sandbox.findings import Finding

_SENTENCES = re.compile(r"(?<=\.) (?=[A-Z])")
_INVITES_RETRY = re.compile(r"(?i)\b(again|retry|This change)\b")


class ToolkilnError(Exception):
    """A request that toolkiln could not carry out."""


class Refused(ToolkilnError):
    """Code that may not become a tool. `findings` gives each line, reason and way out."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.findings = list(findings)
        super().__init__("\n".join(["The code was refused.", *(f"- {finding}" for finding in findings)]))


class NotFound(ToolkilnError):
    @classmethod
    def among(cls, kind: str, name: str, known: Iterable[str], advice: str) -> "NotFound":
        nearest = get_close_matches(name[:100], list(known), n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else advice
        return cls(f"There is no {kind} named {name[:100]!r}. {hint}")


class Forbidden(ToolkilnError):
    pass


class CheckFailed(ToolkilnError):
    """`refused` names the credentials that a server turned down."""

    def __init__(self, message: str, refused: list[str]) -> None:
        super().__init__(message)
        self.refused = refused


class Conflict(ToolkilnError):
    pass


class Unavailable(ToolkilnError):
    pass


class Busy(Unavailable):
    pass


class ModelError(ToolkilnError):
    pass


def without_retry(message: str) -> str:
    """What happened, without the advice to try again, for a failure that came after something was done for good."""
    cause, *rest = _SENTENCES.split(message)
    return " ".join([cause, *(sentence for sentence in rest if not _INVITES_RETRY.search(sentence))])


def explanation(error: Exception) -> str:
    """For a user, who gets no traceback. A bug's goes to the log."""
    if isinstance(error, ToolkilnError):
        return str(error)
    # Not at the top, since every command loads this module.
    import logging

    logging.getLogger("toolkiln").debug("A bug", exc_info=error)
    return f"toolkiln hit a bug of its own ({error!r}). Please report it."
