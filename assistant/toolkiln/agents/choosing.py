"""An agent with more tools than its model can read is offered the likeliest, and searches for the rest."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, zip_longest

from toolkiln.agents.turn import AgentTurn
from toolkiln.domain.agents import Offer
from toolkiln.domain.dialogue import Said, ToolCall
from toolkiln.domain.runs import Run
from toolkiln.model.sizes import tokens
from toolkiln_prompts import render

# OpenAI refuses more.
_MOST_SHOWN_WHOLE = 128
_MOST_CHOSEN, _MOST_FOUND, _MOST_WORDS, _MESSAGES_READ = 24, 8, 60, 12

SEARCH = Offer(
    name="search_tools",
    kind="builtin",
    title="Search tools",
    category="tools",
    description="Find more of your tools. Those that it finds can be called straight afterwards.",
    input_schema={
        "type": "object",
        "properties": {"query": {"type": "string", "description": "A tool's name, or English words for what it does."}},
        "required": ["query"],
    },
)


def size(tools: Sequence[Offer]) -> int:
    return tokens(str([(tool.name, tool.description, tool.input_schema) for tool in tools]))


def offered(tools: Sequence[Offer], messages: Sequence[Said], context: int) -> tuple[list[Offer], str]:
    """The tools for the next reply, and what to tell the model of the others."""
    if len(tools) <= _MOST_SHOWN_WHOLE and size(tools) <= context // 2:
        return list(tools), ""
    by_name, chosen, room = {tool.name: tool for tool in tools}, set[str](), context // 4
    for name in dict.fromkeys(_likeliest(tools, messages)):
        if name in by_name and len(chosen) < _MOST_CHOSEN and (not chosen or size([by_name[name]]) <= room):
            chosen.add(name)
            room -= size([by_name[name]])
    # All of them, so that the prompt keeps its start whichever are chosen.
    names = ", ".join(by_name)
    listed = f"They are: {names}." if tokens(names) <= context // 6 else ""
    search = [] if SEARCH.name in by_name else [SEARCH]
    note = render("many_tools", count=str(len(tools)), listed=listed)[0].text.strip()
    return [*(tool for tool in tools if tool.name in chosen), *search], note


def answer(turn: AgentTurn, call: ToolCall) -> Run | None:
    """None if the agent has a tool of its own by that name."""
    tools = {tool.name: tool for tool in turn.services.toolbox.offers(turn.agent)}
    if SEARCH.name in tools:
        return None
    [names] = _ranked(list(tools.values()), [str(call.input.get("query", ""))])
    found = {name: tools[name].description.partition("\n")[0][:200] for name in names[:_MOST_FOUND]}
    return Run.outside(SEARCH.name, call.input, result=found or "No tool matches. Try other words.")


def _likeliest(tools: Sequence[Offer], messages: Sequence[Said]) -> Iterator[str]:
    """From the newest message back: what was called, what was searched for, and what the user's words match."""
    asked: list[str] = []
    called: list[str] = []
    for said in reversed(messages[-_MESSAGES_READ:]):
        called += [call.tool for call in said.calls]
        asked += [str(call.input.get("query", "")) for call in said.calls if call.tool == SEARCH.name]
        asked += [said.text] * (said.role == "user")
    rankings = _ranked(tools, asked)
    newest = rankings[0][:_MOST_FOUND] if rankings else []
    return filter(None, chain(newest, called, chain.from_iterable(zip_longest(*rankings))))


def _ranked(tools: Sequence[Offer], queries: Sequence[str]) -> list[list[str]]:
    """For each query, by BM25 over stems. A tool that is asked for by its name comes first."""
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE tools USING fts5(name, about, tokenize = 'porter unicode61')")
        about = ((tool.name, f"{tool.title} {tool.category} {tool.description} {_parameters(tool)}") for tool in tools)
        index.executemany("INSERT INTO tools VALUES (?, ?)", about)
        search = f"SELECT name FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 3, 1) LIMIT {_MOST_CHOSEN}"
        names, rankings = {tool.name for tool in tools}, []
        for query in queries:
            words = list(dict.fromkeys(re.findall(r"[^\W_]+", query.casefold())))[:_MOST_WORDS]
            found = index.execute(search, [" OR ".join(f'"{word}"' for word in words)]) if words else ()
            exact = [word for word in re.findall(r"[\w-]+", query) if word in names]
            rankings.append(list(dict.fromkeys([*exact, *(name for (name,) in found)])))
        return rankings


def _parameters(tool: Offer) -> str:
    return " ".join(tool.input_schema.get("properties", {}))
