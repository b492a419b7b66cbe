"""A reply's text may hold thoughts, and calls that the server left as the model wrote them."""

import json
import re
from collections.abc import Container, Sequence
from typing import Any

from toolkiln.domain.dialogue import Said
from toolkiln.model.calling.calls import RawCall, as_text
from toolkiln.model.replies import without_thoughts
from toolkiln_sandbox import numerals

_MARKS = ("<tool_call>", "<|tool_call|>", "[TOOL_CALLS]", "<|python_tag|>", "<function=")
_MARK = re.compile("|".join(map(re.escape, _MARKS)))
_MARKED_CALL = re.compile(rf"(?:{_MARK.pattern})(?:(?<==)|\s*<function=|\s*(?=[\[{{]|[\w.-]+(?:\[ARGS\])?\{{))")
_CALL_ENDS = re.compile(r"</function>|</tool_call>|\Z")
_CLOSING = re.compile(rf"\A(?:[\s;]|(?!{_MARK.pattern})(?:<[/|][\w/|]+>|\[/\w+\]))*")
# Words that lead into what follows on their line, an abbreviation such as "e.g.", or an opening quote.
_MID_SENTENCE = re.compile(r"""(?:[^.!?\u3002\s][ \t]+|\.\w\. +|["'\u201c\u2018\u00ab(])\Z""")
# A result is JSON, so what it holds is escaped there.
_LAYOUT = re.compile(r"(?<=\\)[nrt]|[\\\s]")
_BARE_CALL = re.compile(r'(?:```\w*\s*)?(?=(?:\[\s*)?\{\s*")')
_NAMED = re.compile(r"\s*([\w.-]+)(?:>|\[ARGS\])?\s*")
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?((?:(?!<parameter=).)*?)\n?</parameter>", re.DOTALL)
_OPENING = 24
"""Characters that are enough to tell how a reply starts."""


class Narrator:
    """Passes on a reply's text as it comes, but for what may turn out to be thoughts or a call."""

    def __init__(self, *, starts_thinking: bool = False) -> None:
        self._pieces: list[str] = []
        self._held = ""
        self._state = "thinking" if starts_thinking else "opening"

    @property
    def heard(self) -> str:
        return "".join(self._pieces)

    def hear(self, piece: str) -> str:
        self._pieces.append(piece)
        if self._state == "silent":
            return ""
        self._held += piece
        if self._state != "speaking" and not self._is_past_opening():
            return ""
        if mark := _MARK.search(self._held):
            self._state = "silent"
            return self._held[: mark.start()].rstrip()
        tail = max(size for mark in _MARKS for size in range(len(mark)) if self._held.endswith(mark[:size]))
        free = self._held[: len(self._held) - tail].rstrip()
        self._held = self._held[len(free) :]
        return free

    def _is_past_opening(self) -> bool:
        if self._state == "thinking" or self._held.lstrip().startswith("<think>"):
            _, closed, rest = self._held.partition("</think>")
            self._state, self._held = ("opening", rest) if closed else ("thinking", self._held[-len("</think>") :])
            if not closed:
                return False
        self._held = self._held.lstrip()
        if self._held[:1] in "<[{`" and len(self._held) < _OPENING:
            return False
        self._state = "silent" if _BARE_CALL.match(self._held) else "speaking"
        return self._state == "speaking"


def split(reply: str, tools: Container[str], earlier: Sequence[Said] = ()) -> tuple[str, list[RawCall]]:
    """The words in a reply, and the calls that it makes. One that it quotes or repeats from a result is only words."""
    text = without_thoughts(reply).strip()
    results = _LAYOUT.sub("", "".join(said.text for said in earlier if said.role == "tool"))
    calls: list[RawCall] = []
    start = end = 0
    while mark := _MARKED_CALL.search(text, end):
        if mark.start() > end or not calls:
            start, calls = mark.start(), []
        found, length = _after_mark(text[mark.end() :])
        is_echo = _LAYOUT.sub("", text[mark.start() : mark.end() + length]) in results
        calls = [] if is_echo else calls + found
        end = len(text) - len(_CLOSING.sub("", text[mark.end() + length :]))
    words = text[:start]
    is_quoted = words.count("`") % 2 or words.count("~~~") % 2 or _MID_SENTENCE.search(words)
    # A model that makes a call stops, to wait for the result.
    if calls and end == len(text) and not is_quoted:
        return words.rstrip(), calls
    if opening := _BARE_CALL.match(text):
        calls, length = _in_json(written := text[opening.end() :].rstrip("` \n"))
        # With no mark, only a reply that is nothing else, and names real tools, is a call.
        is_own = length == len(written) and _LAYOUT.sub("", written) not in results
        if calls and is_own and all(call.name in tools for call in calls):
            return "", calls
    return text, []


def _after_mark(text: str) -> tuple[list[RawCall], int]:
    """The calls that `text` starts with, and how many characters they take."""
    start = named.end() if (named := _NAMED.match(text)) else 0
    calls, length = _in_json(text[start:])
    body = text[start : start + length] if length else _CALL_ENDS.split(text[start:], maxsplit=1)[0]
    end = start + len(body)
    if not named:
        return calls or [broken(body)], end
    closed = text.startswith("</function>", end)
    if closed and not length and (found := _PARAMETER.findall(body)):
        body = json.dumps(dict(found))
    return [RawCall(named[1], body if closed or body.strip() else "...")], end


def broken(text: str) -> RawCall:
    """What was meant as a call and cannot be read. Its arguments are never valid, so it cannot run."""
    name = re.search(r'"(?:name|tool)"\s*:\s*"([^"]*)"', text)
    return RawCall(name[1] if name else "", f"...{text[-150:]}")


def _in_json(text: str) -> tuple[list[RawCall], int]:
    try:
        value, end = json.JSONDecoder(strict=False, parse_float=numerals.number).raw_decode(text)
    except (ValueError, RecursionError):
        return [], 0
    calls = list(map(as_call, value if isinstance(value, list) else [value]))
    return [call for call in calls if call] if all(calls) else [], end


def as_call(value: Any) -> RawCall | None:
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("function"), dict):
        value = value["function"]
    name = value.get("name", value.get("tool"))
    if not isinstance(name, str) or value.keys() - {"name", "tool", "arguments", "parameters", "type", "id"}:
        return None
    return RawCall(name, as_text(value.get("arguments", value.get("parameters"))))
