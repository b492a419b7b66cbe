"""What a model is told of the library and the conversation, within a share of its context."""

from dataclasses import dataclass

from toolkiln.chat.reading import naming
from toolkiln.chat.turn import Turn
from toolkiln.domain.agents import Agent, tools_of
from toolkiln.domain.base import digest_of
from toolkiln.domain.events import Done, Message, Pending, StoredEvent, UserMessage
from toolkiln.domain.records import PendingKind
from toolkiln.domain.tools import Tool
from toolkiln.model import context_tokens, sizes

TURNS = 50
# Any other question may quote a real call, a file or a server.
_QUOTABLE: tuple[PendingKind, ...] = (
    "publish",
    "agent",
    "delete",
    "change",
    "meant",
    "detail",
    "input",
    "similar",
    "connection",
)


@dataclass(frozen=True)
class _Room:
    tools: int
    agents: int
    tokens: int
    """For each of the library, the agents, the conversation and the message."""


def describe(turn: Turn, message: str) -> str:
    """Everything that changes from one message to the next, with the message last."""
    room = _room(turn)
    transcript = turn.services.conversations.transcript(turn.conversation, TURNS)
    # A yes to the model's download may have come since.
    heard = [index for index, entry in enumerate(transcript) if entry == UserMessage(text=turn.plan.message)] or [-1]
    lines = [_clipped(line, room.tokens // 2) for entry in transcript[: heard[-1]] if (line := _line(turn, entry))]
    earlier = _fitting(lines[::-1], room.tokens)[::-1]
    recently = "\n".join(earlier)
    parts = {
        "Tools": _tools(turn, message, recently, room),
        "Agents": _agents(turn, message, recently, room),
        "Connections": _connections(turn, room),
        "Earlier": earlier,
    }
    sections = ["\n".join([f"{title}:", *entries]) for title, entries in parts.items() if entries]
    last = [f"Last tool: {turn.focus}"] if turn.focus else []
    question = ["That question is still open."] if turn.plan.question else []
    return "\n".join([*sections, *last, *question, f"Message: {_clipped(message, room.tokens * 2)}"])


def users_words(turn: Turn) -> str:
    """All that a name or a value may stand in."""
    transcript = turn.services.conversations.transcript(turn.conversation, TURNS)
    said = [entry.text for entry in transcript if isinstance(entry, UserMessage)]
    return "\n".join(dict.fromkeys([*turn.notes.explained, *said, turn.plan.message]))


def _room(turn: Turn) -> _Room:
    # The embedded model reads a few words a second.
    return _Room(10, 6, 300) if turn.model.is_small else _Room(60, 30, context_tokens(turn.model, turn.settings) // 7)


def _line(turn: Turn, entry: UserMessage | StoredEvent) -> str | None:
    match entry:
        case UserMessage() if digest_of(entry.text) not in turn.notes.dropped:
            return f"user: {entry.text}"
        case Message() if entry.seq in turn.notes.recalled:
            return f"toolkiln: {entry.text}"
        case Pending():
            return f"toolkiln: {entry.text if entry.kind in _QUOTABLE else f'(asks the {entry.kind} question)'}"
        case Done(status="failed"):
            return "toolkiln: (that failed)"
    return None


def _tools(turn: Turn, message: str, earlier: str, room: _Room) -> list[str]:
    names = turn.services.authoring.names()
    alike = [tool.name for tool in turn.services.tools.similar(message)]
    chosen = _likeliest(names, message, earlier, [*turn.notes.tools, *alike, turn.focus or ""])[: room.tools]
    lines = _fitting([_tool(turn, turn.services.tools.get(name)) for name in chosen], room.tokens)
    return lines + [f"(and {len(names) - len(lines)} more)"] * (len(names) > len(lines))


def _tool(turn: Turn, tool: Tool) -> str:
    signature = f"{tool.name}({', '.join(tool.input_schema['properties'])})"
    if turn.model.is_small:
        return signature
    state = tool.state_in_words()
    state += "; held back" if tool.name in turn.notes.held else ""
    state += "; approval" if tool.approval else ""
    return _clipped(f"{signature} [{state}]: {tool.summary}", 100)


def _agents(turn: Turn, message: str, earlier: str, room: _Room) -> list[str]:
    agents = {agent.name: agent for agent in turn.services.agents.list()}
    chosen = _likeliest(list(agents), message, earlier, turn.notes.agents)[: room.agents]
    lines = _fitting([_agent(turn, agents[name], room.tokens // 4) for name in chosen], room.tokens)
    return lines + [f"(and {len(agents) - len(lines)} more)"] * (len(agents) > len(lines))


def _agent(turn: Turn, agent: Agent, tokens: int) -> str:
    has = f"{agent.name}{' (paused)' * agent.paused} has {_clipped(', '.join(tools_of(agent)), tokens) or 'no tools'}"
    if turn.model.is_small or not agent.instructions:
        return has
    is_shown = sizes.tokens(agent.instructions) <= tokens * 2
    return f"{has}. Instructions: {agent.instructions if is_shown else '(too long to show, so only add to them)'}"


def _connections(turn: Turn, room: _Room) -> list[str]:
    found = [] if turn.model.is_small else turn.services.connections.list()
    return _fitting([f"{one.name}: {one.in_words()}" for one in found], room.tokens // 2)


def _likeliest(names: list[str], message: str, earlier: str, in_hand: list[str]) -> list[str]:
    now, before = naming.words(message), naming.words(earlier)

    def likelihood(name: str) -> tuple[bool, bool, bool, int]:
        own = naming.words(naming.without_agent(name))
        return own <= now, name in in_hand, own <= before, len(own & now)

    return sorted(names, key=likelihood, reverse=True)


def _fitting(lines: list[str], tokens: int) -> list[str]:
    for count, line in enumerate(lines):
        if (tokens := tokens - sizes.tokens(line)) < 0:
            return lines[:count]
    return lines


def _clipped(text: str, tokens: int) -> str:
    if (size := sizes.tokens(text)) <= tokens:
        return text
    half = len(text) * tokens // size // 2
    return f"{text[:half]} [...] {text[len(text) - half :]}"
