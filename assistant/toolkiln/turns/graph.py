"""Runs a turn's steps on LangGraph, apart from any graph or tracing of the caller's."""

import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Generic, TypedDict, TypeVar

import langsmith
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import tracing_v2_callback_var
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from toolkiln import telemetry
from toolkiln.turns.turn import Paused

Step = TypeVar("Step", bound=Callable[..., Any])
T = TypeVar("T")


class _State(TypedDict):
    step: str


class _Context(TypedDict):
    turn: Any


class Graph(Generic[Step, T]):
    """`leads_to` has each step, and those that may follow it. `take` runs one and returns the next; None ends."""

    def __init__(
        self, leads_to: Mapping[Step, Iterable[Step | None]], take: Callable[[Step, T], Awaitable[Step | None]]
    ) -> None:
        self._take = take
        graph = StateGraph(_State, context_schema=_Context)
        graph.add_conditional_edges(START, _next, list(map(_name, leads_to)))
        for step, following in leads_to.items():
            graph.add_node(_name(step), self._node(step))
            graph.add_conditional_edges(_name(step), _next, list({*map(_name, following)} or {END}))
        self._graph = graph.compile(checkpointer=False)

    async def run(self, turn: T, first: str) -> None:
        with _on_its_own():
            # Each flow has its own limit, on attempts or on steps.
            await self._graph.ainvoke({"step": first}, {"recursion_limit": sys.maxsize}, context={"turn": turn})

    def _node(self, step: Step) -> Any:
        async def node(state: _State, runtime: Runtime[_Context]) -> _State:
            with telemetry.stage(_name(step), ends_with=Paused):
                return {"step": _name(await self._take(step, runtime.context["turn"]))}

        return node


@contextmanager
def _on_its_own() -> Iterator[None]:
    """A caller's config would bring its limits, checkpointer and callbacks, and its tracing would upload messages."""
    # LangChain raises on LANGCHAIN_TRACING unless a tracer is set, so it gets one that does nothing.
    idle: Any = BaseCallbackHandler()
    config, tracer = var_child_runnable_config.set(None), tracing_v2_callback_var.set(idle)
    try:
        with langsmith.tracing_context(enabled=False, parent=False):
            yield
    finally:
        tracing_v2_callback_var.reset(tracer)
        var_child_runnable_config.reset(config)


async def _next(state: _State) -> str:
    return state["step"]


def _name(step: Callable[..., Any] | None) -> str:
    return step.__name__ if step else END
