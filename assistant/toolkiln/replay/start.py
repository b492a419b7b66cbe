"""What the library held before a script's first turn: taken from a real home, and put into a fresh one."""

from collections.abc import Collection, Iterable
from pathlib import Path

from toolkiln.domain.agents import Agent
from toolkiln.domain.connections import Connection
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision, Tool
from toolkiln.replay.script import SavedAgent, SavedConnection, SavedExample, SavedTool, Script, Start
from toolkiln.services import Services


class Snapshot:
    def __init__(self, services: Services) -> None:
        self._tools = {tool.name: _saved(services, tool) for tool in services.tools.list(order="updated")}
        self._agents = {agent.name: agent.tools for agent in services.agents.list()}
        self._connections = services.connections.list()

    def named_by(self, words: set[str]) -> Start:
        """Only what a conversation spoke of, so that a script gives away no more of the library than that."""
        used = words & self._tools.keys()
        agents = {name: [tool for tool in tools if tool in used] for name, tools in self._agents.items()}
        return Start(
            connections=[
                _saved_connection(one) for one in self._connections if one.name in words or used.intersection(one.tools)
            ],
            tools=[tool for name, tool in self._tools.items() if name in used],
            agents={name: tools for name, tools in agents.items() if tools or name in words},
        )


def faked(credential: str) -> str:
    return f"fake-{credential.lower()}"


def needs_the_library(start: Start) -> bool:
    return any(tool.live for tool in start.tools) or "live" in start.agents.values()


def from_the_library(script: Script, library: Services, *, with_secrets: bool) -> Script:
    """With each `live` filled in, and what those tools need. A secret is faked, unless real reads are wanted."""
    start = script.start
    agents = {name: library.agents.get(name) for name, saved in start.agents.items() if saved == "live"}
    revisions = {tool.live: _live(library, tool.live) for tool in start.tools if tool.live}
    for agent in agents.values():
        for name in (*agent.tools, *(name for one in agent.interpreters for name in one.functions)):
            if revisions.setdefault(name, called := _live(library, name, agent.pins.get(name))) != called:
                raise ToolkilnError(f"it needs two versions of {name}, since an agent is pinned. Split the script.")
    connections = _connections(library, revisions.values(), {one.name for one in start.connections})
    names = {name for one in connections for name in one.credentials}
    names.update(name for one in revisions.values() for name in one.grants.credentials)
    stored = [one for one in library.credentials.list() if one.name in names - {*script.credentials, *script.settings}]
    secret = tuple(one.name for one in stored if not one.plain)
    values = library.backend.vault.values(secret) if with_secrets else {name: faked(name) for name in secret}
    tools = [SavedTool(published=revision.source) for revision in revisions.values()]
    tools += [tool.model_copy(update={"live": None}) for tool in start.tools if tool.draft or not tool.live]
    filled = Start(
        connections=[*start.connections, *connections],
        tools=tools,
        agents=start.agents | {name: _saved_agent(agent) for name, agent in agents.items()},
    )
    settings = {one.name: one.value for one in stored if one.value is not None} | script.settings
    bound = {one.name: list(one.hosts) for one in stored if one.hosts} | script.bound
    secrets = {"credentials": values | script.credentials, "bound": bound, "settings": settings}
    return script.model_copy(update={"start": filled, **secrets})


def restore(services: Services, start: Start, folder: Path) -> None:
    """No example is run: the script vouches for these tools, and a run could reach a real host."""
    authoring, proof = services.authoring, services.proof
    for connection in start.connections:
        services.connections.add(**connection.model_dump())
    for tool in start.tools:
        examples = [Case(**dict(saved), has_expect=True) for saved in tool.examples]
        if tool.file:
            file = folder / tool.file
            draft = authoring.take_in(file, [Path.cwd(), file.parent], None)
            proof.publish(proof.save_tested(draft, examples, passed=True, on_top_of=None))
        if tool.published:
            proof.publish(proof.save_tested(authoring.prepare(tool.published), examples, passed=True, on_top_of=None))
        if tool.draft:
            proof.save_tested(authoring.prepare(tool.draft), examples, passed=tool.tested, on_top_of=None)
    for name, saved in start.agents.items():
        agent = saved if isinstance(saved, SavedAgent) else SavedAgent(tools=list(saved))
        services.agents.create(name, agent.instructions, model=agent.model)
        for attached in agent.tools:
            services.agents.attach(name, attached)
        for one in agent.interpreters:
            services.agents.attach(name, "run_python", **dict(one))


def _live(library: Services, name: str, pinned: int | None = None) -> Revision:
    if not (version := pinned or library.tools.get(name).live_version):
        raise ToolkilnError(f"{name} has not been published. Publish it, or name its `file`.")
    return library.history.revision(name, version)


def _connections(library: Services, revisions: Iterable[Revision], given: Collection[str]) -> list[SavedConnection]:
    wanted = {name for revision in revisions for name in revision.grants.connections if name not in given}
    return [_saved_connection(one) for one in library.connections.list() if one.name in wanted]


def _saved_connection(connection: Connection) -> SavedConnection:
    return SavedConnection(**connection.model_dump(include=set(SavedConnection.model_fields)))


def _saved_agent(agent: Agent) -> SavedAgent:
    """Less its MCP servers' tools, whose writes a replay could not hold."""
    tools = [*agent.builtins, *agent.tools]
    return SavedAgent(
        instructions=agent.instructions, model=agent.model, tools=tools, interpreters=list(agent.interpreters)
    )


def _saved(services: Services, tool: Tool) -> SavedTool:
    head = services.authoring.head(tool.name)
    return SavedTool(
        published=services.history.revision(tool.name, tool.live_version).source if tool.live_version else None,
        draft=tool.source if tool.status == "draft" else None,
        tested=head is not None and services.proof.is_ready(head),
        examples=[
            SavedExample(input=one.input, expect=one.expect, kind=one.kind, **one.setting)
            for one in services.proof.examples(tool.name)
        ],
    )
