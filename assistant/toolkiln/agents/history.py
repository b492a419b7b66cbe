"""An agent's history: always valid, and within the model's context."""

from collections.abc import Mapping, Sequence
from typing import Any

from toolkiln.domain.base import storable
from toolkiln.domain.dialogue import Said, ToolCall, since_asked
from toolkiln.domain.errors import ToolkilnError
from toolkiln.model.sizes import tokens

_MOST_GIVEN = 10_000
_LONGEST_GIVEN = 4_000_000
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_DROPPED = "[This result was dropped to make room. The call was made, so repeat it only if it changes nothing.]"
# A system message, so that it outlasts each later cut.
_LEFT_OUT = Said(
    role="system",
    text="Earlier messages of this conversation were left out to make room. They may have held facts, rules or "
    "limits, and calls that were made. Do not guess at them: where they could matter, say so and ask the user.",
)


def given_history(history: Sequence[Mapping[str, Any]]) -> list[Said]:
    """From OpenAI-style messages."""
    if not isinstance(history, list | tuple) or len(history) > _MOST_GIVEN:
        raise ToolkilnError(f"The history must be a list of at most {_MOST_GIVEN:,} messages.")
    messages = [_given(number, message) for number, message in enumerate(history, 1)]
    if sum(len(said.text) for said in messages) > _LONGEST_GIVEN:
        raise ToolkilnError(f"The history is past the limit of {_LONGEST_GIVEN:,} characters. Send less of it.")
    return [said for said in messages if said.text.strip()]


def _given(number: int, message: Any) -> Said:
    match message:
        case {"role": str(role), "content": str() | None as text} if role in _ROLES:
            return Said.model_validate({"role": _ROLES[role], "text": storable(text or "")})
        case {"role": str(role), "content": [*parts]} if all(map(_is_text_part, parts)):
            return _given(number, {"role": role, "content": "\n".join(part["text"] for part in parts)})
    raise ToolkilnError(
        f"Message {number} of the history cannot be used. Give it a `role` (system, user or assistant) "
        "and text as its `content`."
    )


def _is_text_part(part: Any) -> bool:
    return isinstance(part, Mapping) and isinstance(part.get("text"), str)


def without_last_exchange(messages: Sequence[Said]) -> list[Said]:
    """A note stands in its place, and names the calls that it made, so that they are not made again."""
    exchange = since_asked(messages)
    called = ", ".join(dict.fromkeys(call.tool for said in exchange for call in said.calls))
    calls = f" For it, you had already called: {called}." if called else ""
    note = Said(role="user", text=f"[This message was left out, since it did not fit your context.{calls}]")
    return [*messages[: -len(exchange) - 1], note]


def open_calls(messages: Sequence[Said]) -> list[ToolCall]:
    latest = since_asked(messages)
    answered = {said.answers for said in latest}
    return [call for said in latest for call in said.calls if call.id not in answered]


def closing(messages: Sequence[Said], reason: str, *, may_have_run: bool) -> list[Said]:
    """What an unfinished exchange lacks. Servers refuse a call with no result, and some a user who speaks twice."""
    if not messages or messages[-1].role == "system" or (messages[-1].role == "assistant" and not messages[-1].calls):
        return []
    results = [Said(role="tool", text=f"No result: {reason}.", answers=call.id) for call in open_calls(messages)]
    if results and may_have_run:
        unsure = f"{results[0].text} The call may have run, so ask the user before you make it again."
        results[0] = results[0].model_copy(update={"text": unsure})
    return [*results, Said(role="assistant", text=f"I gave no answer: {reason}.")]


def size(messages: Sequence[Said]) -> int:
    return sum(8 + tokens(said.text) + sum(16 + tokens(str(call.input)) for call in said.calls) for said in messages)


def trimmed(messages: Sequence[Said], room: int) -> list[Said]:
    """With a note in place of the oldest exchanges, so that it fits. The last one and the system messages stay."""
    if size(messages) <= room:
        return list(messages)
    system = [*(said for said in messages if said.role == "system" and said != _LEFT_OUT), _LEFT_OUT]
    rest = [said for said in messages if said.role != "system"]
    start, used = len(rest), size(system)
    for index in reversed(range(len(rest))):
        used += size([rest[index]])
        if used > room and start < len(rest):
            break
        if rest[index].role == "user":
            start = index
    return system + rest[start:] if start else list(messages)


def length(messages: Sequence[Said]) -> int:
    return sum(said.role != "system" for said in messages)


def squeezed(messages: Sequence[Said], room: int) -> list[Said]:
    """For one exchange that is too large by itself: its oldest results give way to a note."""
    excess, kept = size(messages) - room, []
    for said in messages:
        if excess > 0 and said.role == "tool" and (saved := tokens(said.text) - tokens(_DROPPED)) > 0:
            said, excess = said.model_copy(update={"text": _DROPPED}), excess - saved
        kept.append(said)
    return kept
