"""The script format."""

from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from toolkiln.domain.agents import NamedInterpreter
from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.events import StoredEvent
from toolkiln.domain.runs import Kind
from toolkiln.model import Purpose

_ACTIONS = ("say", "approve", "add", "call", "restart")
_FIELDS = [field for event in get_args(get_args(StoredEvent)[0]) for field in event.model_fields.items()]
_EVENT_FIELDS = sorted({name for name, _ in _FIELDS})
_CHOICES = {
    wanted: [choice for name, field in _FIELDS if name == wanted for choice in get_args(field.annotation)]
    for wanted in ("type", "stage", "state", "kind", "status")
}

Replies = Annotated[list[JsonValue], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


def _names_event_fields(fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
    # Under `never`, a mistyped field would be a check that cannot fail.
    for name, value in fields.items():
        if name not in _EVENT_FIELDS:
            raise ValueError(f"no event has a field {name[:40]!r}; they have {', '.join(_EVENT_FIELDS)}")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise ValueError(f"{name} is one of {', '.join(_CHOICES[name])}")
    return fields


Pattern = Annotated[dict[str, JsonValue], AfterValidator(_names_event_fields)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class ToolCall(_Part):
    tool: str
    input: dict[str, JsonValue] = {}
    agent: str | None = None


class Write(_Part):
    """The reply to a write. A replay sends none."""

    request: str
    """The method, and the URL for the reader's sake."""
    status: int | None = Field(default=200, ge=100, le=999)
    """Null: no reply came."""
    headers: list[tuple[str, str]] = []
    body: JsonValue = ""


class Step(_Part):
    say: str | None = None
    to: str | None = None
    """The agent that `say` is for."""
    user: str | None = None
    """The end user that `say` to an agent, or `call`, is for."""
    approve: bool | None = None
    add: str | None = None
    """A tool's source, added from outside the conversation."""
    call: ToolCall | None = None
    """A real call to a published tool, from outside the conversation."""
    restart: Literal[True] | None = None
    model: dict[Purpose | Literal["rival"], Replies] = {}
    """Format 1 has `rival` replies, which no replay uses."""
    writes: list[Write] = []
    expect: list[Pattern] = []
    never: list[Pattern] = []

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(getattr(self, action) is not None for action in _ACTIONS) != 1:
            raise ValueError(f"a turn needs exactly one of {', '.join(_ACTIONS)}")
        if self.to is not None and self.say is None:
            raise ValueError("`to` goes with `say`")
        if self.user is not None and self.to is None and self.call is None:
            raise ValueError("`user` goes with `to` or `call`")
        return self


class SavedExample(_Part):
    input: dict[str, JsonValue]
    expect: JsonValue
    kind: Kind = "value"
    user: str | None = None
    state: dict[str, JsonValue] | None = None


class SavedTool(_Part):
    published: str | None = None
    file: str | None = None
    """In place of `published`: a path, from the script's folder."""
    live: str | None = None
    """In place of `published`: the name of a tool in the user's own library."""
    draft: str | None = None
    tested: bool = False
    """The draft has passed its tests."""
    examples: list[SavedExample] = []

    @model_validator(mode="after")
    def _has_source(self) -> Self:
        if not (self.published or self.file or self.live or self.draft):
            raise ValueError("a tool needs its source under published or draft, its file, or its name under live")
        if sum(map(bool, (self.published, self.file, self.live))) > 1:
            raise ValueError("a tool takes only one of published, file and live")
        return self


class SavedConnection(_Part, ConnectionOptions):
    pass


class SavedAgent(_Part):
    instructions: str = ""
    model: str | None = None
    tools: list[str] = []
    interpreters: list[NamedInterpreter] = []


class Start(_Part):
    connections: list[SavedConnection] = []
    tools: list[SavedTool] = []
    agents: dict[str, list[str] | Literal["live"] | SavedAgent] = {}
    """`live` stands for the agent of that name in the user's own library, with the tools that it calls."""


class Script(_Part):
    format: Literal[1] = 1
    max_attempts: int | None = Field(default=None, ge=1, le=20)
    look: bool = False
    """Whether the author looks. A script that expects a look need not say so."""
    hold_writes: bool = False
    """Whether a real call's writes are answered from `writes`, as a test's always are."""
    variables: dict[str, str] = {}
    credentials: dict[str, str] = {}
    bound: dict[str, list[str]] = {}
    """The hosts that a credential is bound to."""
    settings: dict[str, str] = {}
    """Credentials that are no secret."""
    start: Start = Start()
    turns: list[Step] = Field(min_length=1)

    @property
    def looks(self) -> bool:
        return self.look or any(one.get("stage") == "look" for turn in self.turns for one in turn.expect + turn.never)
