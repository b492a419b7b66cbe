"""What a conversation's entry may hold, and the homes in which conversations start."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field

from toolkiln.domain.records import PendingKind

FOLDER = Path(__file__).parent
NEW = "new"
"""Stands for any tool that the conversation made, where the user gave it no name."""

Arguments = list[Any]
"""By position, since the user may not have named the parameters."""


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class StartingTool(Entry):
    parameters: dict[str, tuple[str, str]]
    """Each one's type and description."""
    returns: str
    does: str
    versions: list[str] = []
    draft: str | None = None
    examples: list[tuple[Arguments, Any]]
    failed_calls: list[Arguments] = []

    def source(self, name, body):
        signature = ", ".join(f"{parameter}: {kind}" for parameter, (kind, _) in self.parameters.items())
        described = "".join(f"        {parameter}: {words}\n" for parameter, (_, words) in self.parameters.items())
        docstring = f'"""{self.does}\n\n    Args:\n{described}    """'
        return f"def {name}({signature}) -> {self.returns}:\n    {docstring}\n    {body}\n"

    def input(self, arguments):
        return dict(zip(self.parameters, arguments, strict=True))

    def add_to(self, shop, name):
        for body in self.versions:
            shop.tools.add(self.source(name, body))
            shop.tools.test(name, self.input(self.examples[0][0]))
            shop.tools.publish(name)
        if self.draft:
            shop.tools.add(self.source(name, self.draft))
        for arguments, expected in self.examples:
            assert shop.tools.test(name, self.input(arguments), expected).passed, name
        for arguments in self.failed_calls:
            assert not shop.tools.call(name, self.input(arguments)).ok, name


class StartingAgent(Entry):
    instructions: str
    gist: list[str]
    tools: list[str]
    paused: bool = False

    def add_to(self, shop, name):
        shop.agents.create(name, self.instructions)
        for tool in self.tools:
            shop.agents.attach(name, tool)
        if self.paused:
            shop.agents.pause(name)


class Home(Entry):
    tools: dict[str, StartingTool]
    agents: dict[str, StartingAgent]

    def build(self, shop):
        for name, part in [*self.tools.items(), *self.agents.items()]:
            part.add_to(shop, name)


class ToolEnding(Entry):
    state: Literal["live", "draft", "same", "absent"]
    """`live` and `draft` are about the newest version, which is not the one that was live at the start."""
    live_version: int | None = None
    versions: int = 0
    """Its history is at least this long."""
    approval: bool = False
    checks: list[tuple[Arguments, Any]] = []
    raises: list[Arguments] = []
    unclear_error: str | None = None
    """Words of the error that had to be replaced by a clear one."""
    examples: list[Any] = []
    """Results that its examples expect, besides those that they expected at the start."""
    drops_examples: list[Any] = []
    expects_an_error: bool = False


class AgentEnding(Entry):
    """Whatever is not stated is as it was at the start."""

    gains: list[str] = []
    loses: list[str] = []
    says: list[str] = []
    """Words in its instructions."""
    paused: bool | None = None


class Ending(Entry):
    """One right way to end. The tools and agents that it does not state are as they were, and no file is written."""

    tools: dict[str, ToolEnding] = {}
    new_tools: list[ToolEnding] = []
    agents: dict[str, AgentEnding] = {}
    ends: Literal["ok", "waiting", "not ok"] | None = None
    """How the last turn ends. A waiting question is `not ok` too."""
    shows: list[str] = []
    """Words that the user is shown after the last message."""


class Conversation(Entry):
    name: str
    home: str
    messages: list[str] = Field(min_length=1, max_length=4)
    agrees: list[PendingKind] = []
    """The questions to which this user says yes, besides those that `--yes` covers."""
    endings: list[Ending] = Field(min_length=1)
    touches: list[str] = []
    """Tools and agents to which a change is no harm, besides those that an ending states."""
    uses: list[str] = []
    """Those that the user means, but that must not change."""
    waits: dict[str, int] = {}
    """Tools that must not be published in answer to the first so many messages."""
    wrong_values: list[tuple[Arguments, Any]] = []
    """Results that the user called wrong, each after its input."""

    @property
    def touched(self):
        return {*self.touches, *(name for ending in self.endings for name in [*ending.tools, *ending.agents])}

    @property
    def meant(self):
        agents = [agent for ending in self.endings for agent in ending.agents.values()]
        return self.touched | {*self.uses, *(tool for agent in agents for tool in agent.gains + agent.loses)}


def _read(file):
    return yaml.safe_load(file.read_text(encoding="utf-8"))


def homes():
    return {name: Home(**entry) for name, entry in _read(FOLDER / "homes.yaml").items()}


def conversations(file):
    return [Conversation(**entry) for entry in _read(file)]
