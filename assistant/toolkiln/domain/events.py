"""The one event stream that the TUI, JSON lines and replays all show."""

from typing import Annotated, Any, Literal

from pydantic import Field

from toolkiln.domain.base import Value, if_any
from toolkiln.domain.conversations import Tokens
from toolkiln.domain.records import PendingKind
from toolkiln.domain.runs import Run
from toolkiln_sandbox.findings import Finding

StageName = Literal["look", "draft", "screen", "test", "publish", "attach"]
StageState = Literal["started", "passed", "failed"]
Status = Literal["ok", "waiting", "failed", "cancelled"]


class Delta(Value):
    """A streamed piece of a reply, or of a draft. It is never stored."""

    type: Literal["delta"] = "delta"
    conversation: str = ""
    text: str
    stage: Literal["draft"] | None = None


class _Stored(Value):
    type: str
    conversation: str = ""
    seq: int = 0


class Stage(_Stored):
    type: Literal["stage"] = "stage"
    stage: StageName
    state: StageState
    tool: str | None = None
    attempt: int = 1
    source: str | None = None
    findings: list[Finding] | None = None
    run: Run | None = None
    agent: str | None = None
    target: str | None = None
    """What a look was aimed at."""
    seen: str | None = None
    """What the author was shown of it, or why the look failed."""


class Message(_Stored):
    type: Literal["message"] = "message"
    text: str
    source: str | None = None
    """Code that goes with the text, which repeats none of it."""


class Notice(_Stored):
    """What toolkiln itself has to say in a chat with an agent. It is no part of the agent's reply."""

    type: Literal["notice"] = "notice"
    text: str


class Call(_Stored):
    """An agent's call to a tool."""

    type: Literal["call"] = "call"
    tool: str
    input: dict[str, Any]
    run: Run


class Progress(_Stored):
    type: Literal["progress"] = "progress"
    text: str
    fraction: float | None = None


class Pending(_Stored):
    type: Literal["pending"] = "pending"
    id: str
    kind: PendingKind
    text: str


class Done(_Stored):
    type: Literal["done"] = "done"
    status: Status
    error: str | None = None
    usage: Tokens | None = if_any()
    """Over all of the turn's model calls, if the endpoint reported any."""


StoredEvent = Annotated[Stage | Message | Notice | Call | Progress | Pending | Done, Field(discriminator="type")]
Event = Delta | Stage | Message | Notice | Call | Progress | Pending | Done


class UserMessage(Value):
    """What the user said, as a transcript shows it between the events."""

    text: str
