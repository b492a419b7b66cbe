"""Tools and agents, laid out for reading."""

from collections.abc import Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from toolkiln.domain.activity import Usage
from toolkiln.domain.agents import Agent
from toolkiln.domain.base import count, show
from toolkiln.domain.runs import Example
from toolkiln.domain.text import when
from toolkiln.domain.tools import Tool, with_pins
from toolkiln.tui import schemas
from toolkiln.tui.plain import ATTENTION, facts, rich

# No full block, which would run into the row above.
_BARS = "▁▂▃▄▅▆▇"
_MOST_LISTED = 100
_ASKS = {False: "", True: "; asks before each call", "admin": "; asks an admin before each call"}


def tool(tool: Tool, usage: Usage | None) -> RenderableType:
    grants, schema = tool.grants, tool.input_schema
    others = grants.model_copy(update={"credentials": (), "connections": ()}).in_words()
    inputs = [_input(name, schema) for name in schema["properties"]]
    return Group(
        Text.assemble(rich(tool.name, "bold"), rich(f"  {tool.state_in_words()}, in {tool.category}")),
        rich(f"{tool.summary}\n"),
        facts(
            [
                ("Inputs", Text("\n").join(inputs) if inputs else "none"),
                ("Last test", _last_test(usage)),
                ("Usage", _usage(usage) if usage else ""),
                ("Agents", tool.agents_in_words or "none"),
                ("Credentials", ", ".join(grants.credentials) or "none"),
                ("Connections", ", ".join(grants.connections)),
                ("Grants", "\n".join(others) or f"no {'other ' * bool(grants.connections)}network, no files"),
                ("Limits", f"{tool.timeout:g} s, {tool.memory_mb} MB" + _ASKS[tool.approval]),
                ("Packages", ", ".join(tool.packages)),
                ("To publish", rich("\n".join(f"the docstring needs {gap}" for gap in tool.missing_docs), ATTENTION)),
                ("Warnings", rich("\n".join(tool.warnings), ATTENTION)),
            ]
        ),
    )


def examples(examples: Sequence[Example]) -> RenderableType:
    if not examples:
        return rich("No examples yet.")
    rows = [(str(one.id), f"{show(one.input)} → {one.expectation}") for one in examples[:_MOST_LISTED]]
    return facts([*rows, ("…", _rest(examples))])


def agent(agent: Agent) -> RenderableType:
    return Group(
        Text.assemble(rich(agent.name, "bold"), "  paused\n" if agent.paused else "  active\n"),
        facts(
            [
                ("Model", agent.model or "the default"),
                (
                    "Tools",
                    f"{', '.join(with_pins(agent.tools[:_MOST_LISTED], agent.pins))} {_rest(agent.tools)}".strip()
                    or "none",
                ),
                ("Built-ins", ", ".join(agent.builtins) or "none"),
                ("Interpreters", "\n".join(f"{one.name}: {', '.join(one.functions)}" for one in agent.interpreters)),
                ("Remote tools", ", ".join(agent.remote_tools)),
                ("Instructions", agent.instructions or "none"),
            ]
        ),
    )


def sparkline(counts: Sequence[int]) -> str:
    """A day with no calls is a dot, so that it differs from a quiet one."""
    peak = max(counts, default=0)
    return "".join(_BARS[(number * len(_BARS) - 1) // peak] if number else "·" for number in counts)


def _input(name: str, schema: dict[str, Any]) -> Text:
    part = schema["properties"][name]
    default = f" = {show(part['default'], 40)}" if "default" in part else ""
    signature = f"{name}: {schemas.type_in_words(part, schema)}{default}"
    return Text.assemble(rich(signature), rich(f"  {part.get('description', '')}", "dim"))


def _last_test(usage: Usage | None) -> Text:
    if not (test := usage and usage.last_test):
        return rich("never")
    outcome = rich("✓ passed", "green") if test.passed else rich("✗ failed", "red")
    return Text.assemble(outcome, f" on v{test.version}, {when(test.at)}")


def _usage(usage: Usage) -> str:
    words = f"{count(usage.calls, 'call')} in {len(usage.per_day)} days"
    counts = f"{sparkline(usage.per_day)}  {words}, {usage.failures} failed" if usage.calls else words
    times = "" if usage.p50_ms is None else f"\np50 {usage.p50_ms:.0f} ms, p95 {usage.p95_ms:.0f} ms"
    return counts + times + (f"\nlast used {when(usage.last_used)}" if usage.last_used else "")


def _rest(items: Sequence[object]) -> str:
    return f"and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
