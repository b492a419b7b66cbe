"""A reply's text may hold thoughts, and calls that the server left as the model wrote them."""

import json
import re
from collections.abc import Container
from typing import Any

from toolkiln.model.calling.calls import RawCall, as_text
from toolkiln.model.replies import without_thoughts
from toolkiln_sandbox import numerals

_MARKS = ("<tool_call>", "<|tool_call|>", "[TOOL_CALLS]", "<|python_tag|>", "<function=")
_MARK = re.compile("|".join(map(re.escape, _MARKS)))
_MARKED_CALL = re.compile(rf"(?:{_MARK.pattern})(?:(?<==)|(?=\s*(?:[\[{{]|<function=|[\w.-]+(?:\[ARGS\])?\{{)))")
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


def split(reply: str, tools: Container[str]) -> tuple[str, list[RawCall]]:
    """The words in a reply, and the calls that are written in it."""
    text = without_thoughts(reply).strip()
    first = _MARKED_CALL.search(text)
    # After an odd number of backticks it is quoted, not made.
    if first and text.count("`", 0, first.start()) % 2 == 0:
        parts = [part for part in _MARK.split(text[first.start() :]) if part.strip()]
        return text[: first.start()].rstrip(), [call for part in parts for call in _after_mark(part.strip())]
    if opening := _BARE_CALL.match(text):
        calls, rest = _in_json(text[opening.end() :])
        # With no mark, only a reply that is nothing else, and names real tools, is a call.
        if calls and not rest.strip("` \n") and all(call.name in tools for call in calls):
            return "", calls
    return text, []


def _after_mark(part: str) -> list[RawCall]:
    if not (named := _NAMED.match(part)):
        return _in_json(part)[0] or [broken(part)]
    body, closed, _ = part[named.end() :].partition("</function>")
    if closed and (found := _PARAMETER.findall(body)):
        return [RawCall(named[1], json.dumps(dict(found)))]
    return [RawCall(named[1], body if closed or body.strip() else "...")]


def broken(text: str) -> RawCall:
    """What was meant as a call and cannot be read. Its arguments are never valid, so it cannot run."""
    name = re.search(r'"(?:name|tool)"\s*:\s*"([^"]*)"', text)
    return RawCall(name[1] if name else "", f"...{text[-150:]}")


def _in_json(text: str) -> tuple[list[RawCall], str]:
    try:
        value, end = json.JSONDecoder(strict=False, parse_float=numerals.number).raw_decode(text)
    except (ValueError, RecursionError):
        return [], text
    calls = list(map(as_call, value if isinstance(value, list) else [value]))
    return [call for call in calls if call] if all(calls) else [], text[end:]


def as_call(value: Any) -> RawCall | None:
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("function"), dict):
        value = value["function"]
    name = value.get("name", value.get("tool"))
    if not isinstance(name, str) or value.keys() - {"name", "tool", "arguments", "parameters", "type", "id"}:
        return None
    return RawCall(name, as_text(value.get("arguments", value.get("parameters"))))
