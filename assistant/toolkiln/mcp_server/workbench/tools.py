"""The workbench's tools. A method's signature is its schema, and its docstring is what the client's model reads."""

from inspect import getdoc
from typing import Annotated, Any

from mcp import types
from pydantic import Field, TypeAdapter, ValidationError

from toolkiln.chat.workbench import Workbench
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Nothing, Run
from toolkiln.mcp_server import results
from toolkiln.services import Services

NAMES = ("list_tools", "show_tool", "look", "add_tool", "test_tool", "publish_tool", "attach_tool", "failures")
_ONLY_READ = ("list_tools", "show_tool", "failures")


class _Tools:
    def __init__(self, bench: Workbench, own: Services) -> None:
        self._bench, self._own = bench, own

    def list_tools(self) -> dict[str, Any]:
        """List the library's tools, the agents and the connections."""
        own = self._own
        return {
            "tools": [
                {"name": one.name, "state": one.state_in_words(), "summary": one.summary} for one in own.tools.list()
            ],
            "agents": {one.name: one.in_words() for one in own.agents.list()},
            "connections": {one.name: one.in_words() for one in own.connections.list()},
        }

    def show_tool(self, name: str) -> dict[str, Any]:
        """Show a tool's newest source, its grants and the examples that every version must pass."""
        examples = [one.as_keywords() for one in self._own.tools.examples(name)]
        return self._own.tools.get(name).model_dump(mode="json") | {"examples": examples}

    def look(self, target: str, about: str = "") -> str:
        """Read a digest of a URL, a file, a folder or a connection. `about` says what you want to know."""
        return self._bench.look(self._own, target, about)

    def add_tool(self, source: str) -> dict[str, Any]:
        """Screen a tool's whole file, and keep it as a draft. A known name gets a new version; the live one stays."""
        tool = self._bench.add(self._own, source)
        shown = tool.model_dump(mode="json", include={"name", "version", "status", "input_schema"})
        return shown | {"facts": tool.facts()}

    def test_tool(
        self,
        name: str,
        input: Annotated[dict[str, Any], Field(default_factory=dict)],
        expect: Annotated[Any, Field(default_factory=lambda: Nothing.EXPECTED)],
        expect_error: str = "",
    ) -> Run:
        """Run the newest version in the sandbox. No write is sent.

        With `expect`, the right result, or `expect_error`, words of the right error, the case is kept as an example.
        Take those from the user, and never from what the tool gave.
        """
        return self._bench.test(self._own, name, input, expect=expect, expect_error=expect_error or False)

    def publish_tool(self, name: str) -> str:
        """Ask the user to make the newest version live. It must pass all of its examples."""
        return f"{name} v{self._bench.publish(self._own, name).version} is published."

    def attach_tool(self, agent: str, name: str) -> str:
        """Ask the user to give a published tool to an agent, which is created if there is none of that name."""
        self._bench.attach(self._own, agent, name)
        return f"The {agent} agent has {name}."

    def failures(self, name: str | None = None) -> dict[str, Any]:
        """Show recent real calls that failed, of one tool or of all. Their values are shown only as shapes."""
        tools = self._own.tools
        found = {one: tools.failures(one) for one in ([name] if name else self._own.authoring.names())}
        return {one: [call.model_dump(mode="json") for call in calls] for one, calls in found.items() if calls or name}


def listed(bench: Workbench) -> list[types.Tool]:
    methods = {name: getattr(_Tools(bench, bench.services), name) for name in NAMES}
    schemas = {name: TypeAdapter[Any](method).json_schema() for name, method in methods.items()}
    # Many clients show their model no instructions.
    schemas["add_tool"]["properties"]["source"]["description"] = bench.brief()
    return [
        types.Tool(
            name=name,
            description=getdoc(method),
            input_schema=schemas[name],
            annotations=types.ToolAnnotations(read_only_hint=name in _ONLY_READ),
        )
        for name, method in methods.items()
    ]


def call(bench: Workbench, own: Services, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    try:
        answer = TypeAdapter[Any](getattr(_Tools(bench, own), name)).validate_python(arguments)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}." for one in error.errors())
        raise ToolkilnError(f"Bad arguments: {' '.join(problems)}") from None
    if not isinstance(answer, Run):
        return results.of(Run.outside(name, {}, result=answer), own)
    said = "\n".join(filter(None, [f"{'Passed' if answer.passed else 'Failed'}: {answer.in_words()}", answer.output]))
    reply = results.of(Run.outside(name, {}, result=said, files=answer.files), own)
    return reply.model_copy(update={"is_error": not answer.passed})
