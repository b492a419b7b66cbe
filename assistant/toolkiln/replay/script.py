"""The script format, and reading and writing it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from toolkiln.domain.agents import NamedInterpreter
from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import StoredEvent
from toolkiln.domain.runs import Kind
from toolkiln.model import Purpose

_LARGEST_BYTES = 4 * 1024 * 1024
_ACTIONS = ("say", "approve", "add", "call", "restart")
_LOOK_ALIKES = {
    r"\ufeff?```": "is a Markdown fence; remove it",
    r" *\t": "is indented with a tab; use spaces",
    r"[ -]*(\w+:)?\xa0": "has a no-break space; type an ordinary one",
}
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


class _Loader(yaml.SafeLoader):
    """Reads `yes`, `no`, `2024-01-31` and `01:02:05` as the text that a person means by them."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012 - PyYAML's own way to choose resolvers

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        # An alias can blow a small file up to gigabytes.
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not supported", problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        # A message is text as typed, even if it is 1.10 or true.
        if isinstance(node, yaml.ScalarNode) and node.value and getattr(index, "value", None) == "say":
            node.tag = self.DEFAULT_SCALAR_TAG
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML keeps the last of two equal keys, which would drop a turn or its checks without a word.
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        # YAML takes these for line breaks, and keeps them only as escapes.
        style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)

for _tag, _pattern in {
    "bool": r"(?i:true|false)",
    "null": r"~|null|",
    "int": r"-?(0|[1-9]\d{0,400})",
    "float": r"-?\d+\.\d+([eE][+-]?\d+)?",
}.items():
    # The dumper has them too, so that it quotes any text that would be read back as something else.
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)


def read(path: Path, variables: Mapping[str, object]) -> Script:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ToolkilnError(f"{path} is past the limit of {_LARGEST_BYTES // 2**20} MB for a script. Split it.")
        if (content := yaml.load(path.read_bytes(), _Loader)) is None:
            raise yaml.YAMLError("it is empty")
        values = Script.model_validate(content).variables | {name: str(value) for name, value in variables.items()}
        return Script.model_validate(_substituted(content, values))
    except OSError as error:
        raise ToolkilnError(f"Could not read {path}: {error.strerror}. Give the path of a replay script.") from None
    except (yaml.YAMLError, RecursionError) as error:
        problem = " ".join(str(error).replace('in "<byte string>", ', "at ").split())[:300]
        problem = _look_alike(error) or problem
    except ValidationError as error:
        first = error.errors()[0]
        where = " ".join(str(step + 1) if isinstance(step, int) else step for step in first["loc"][:6])
        problem = f"{where or 'the top level'}: {first['msg'].removeprefix('Value error, ')}"
    raise ToolkilnError(f"{path} is not a replay script ({problem}). See docs/replays.md.")


def as_yaml(content: Any) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110, default_flow_style=None)


def _look_alike(error: Exception) -> str | None:
    """Name what copying or an editor put in, which PyYAML's own message leaves the reader to spot."""
    mark = getattr(error, "problem_mark", None)
    if mark is None or not mark.buffer:
        return None
    lines = mark.buffer.splitlines()
    # The parser may stumble only on the line after.
    for number in range(max(mark.line - 1, 0), min(mark.line + 1, len(lines))):
        for pattern, cause in _LOOK_ALIKES.items():
            if re.match(pattern, lines[number]):
                return f"line {number + 1} {cause}"
    return None


def _substituted(content: Any, values: dict[str, str]) -> Any:
    if isinstance(content, dict):
        return {key: _substituted(item, values) for key, item in content.items()}
    if isinstance(content, list):
        return [_substituted(item, values) for item in content]
    if isinstance(content, str):
        return re.sub(r"\$\{(\w+)\}", lambda found: values.get(found[1], found[0]), content)
    return content
