"""What the library held before a script's first turn: taken from a real home, and put into a fresh one."""

from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Tool
from toolkiln.replay.script import SavedConnection, SavedExample, SavedTool, Start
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
                SavedConnection(**one.model_dump(include=set(SavedConnection.model_fields)))
                for one in self._connections
                if one.name in words or used.intersection(one.tools)
            ],
            tools=[tool for name, tool in self._tools.items() if name in used],
            agents={name: tools for name, tools in agents.items() if tools or name in words},
        )


def restore(services: Services, start: Start) -> None:
    """No example is run: the script vouches for these tools, and a run could reach a real host."""
    authoring, proof = services.authoring, services.proof
    for connection in start.connections:
        services.connections.add(**connection.model_dump())
    for tool in start.tools:
        examples = [Case(**dict(saved), has_expect=True) for saved in tool.examples]
        if tool.published:
            proof.publish(proof.save_tested(authoring.prepare(tool.published), examples, passed=True, on_top_of=None))
        if tool.draft:
            proof.save_tested(authoring.prepare(tool.draft), examples, passed=tool.tested, on_top_of=None)
    for agent, tools in start.agents.items():
        services.agents.create(agent)
        for name in tools:
            services.agents.attach(agent, name)


def _saved(services: Services, tool: Tool) -> SavedTool:
    head = services.authoring.head(tool.name)
    return SavedTool(
        published=services.history.revision(tool.name, tool.live_version).source if tool.live_version else None,
        draft=tool.source if tool.status == "draft" else None,
        tested=head is not None and services.proof.is_ready(head),
        examples=[
            SavedExample(input=one.input, expect=one.expect, kind=one.kind)
            for one in services.proof.examples(tool.name)
        ],
    )
