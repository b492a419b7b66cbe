"""Examples given in plain words, read by the model and checked against the message."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from toolkiln.chat import leftovers
from toolkiln.chat.given import Given, from_json
from toolkiln.chat.turn import Turn
from toolkiln.domain.tools import Revision
from toolkiln.model import Request
from toolkiln_prompts import render
from toolkiln_sandbox import limits
from toolkiln_sandbox.values import problem_with

_CUE = re.compile(
    r"(?i)\b(test|try|example|e\.g|instance|expect|gives?|yields?|should|must|get for|comes? to|becomes?)\b|->|=>|→"
)
_A_VALUE = re.compile(r"\d|[\"“]|\s'|(?i:\b(with|on|should give|(?!that|which|it|and|tool)\w+ gives)\b)|->|=>|→")
_EXPECTS = re.compile(r"(?i)\b(should|must|expect\w*|gives|result|answer)\b|->|=>|→")
_UNCOMPARABLE = re.compile(r"(?i)\b(gives?|be) (an error|about|approx|roughly)")
_FAILS = re.compile(r"(?i)\b(?:should|must|to|gives?) (?:be |give )?(?:an? )?(?:raise|throw|fail|\w{0,30}error)")
_NUMBERS = re.compile(r"(?<![\d.])-?\d+(?:\.\d+)?")
_MOST_EXAMPLES = 8


def may_hold_examples(text: str) -> bool:
    return bool(_CUE.search(text) and _A_VALUE.search(text))


async def extract(turn: Turn, text: str, tool: Revision) -> tuple[list[Given], list[Given]]:
    """The examples that `text` bears out in full, and those that are only the model's reading of it."""
    schemas = tool.input_schema["properties"]
    signature = ", ".join(f"{name}: {part.get('type', 'any')}" for name, part in schemas.items())
    prompt = render("examples", signature=f"{tool.name}({signature})", message=text)
    reply = await turn.complete_json(Request("examples", prompt, _schema(tool), max_tokens=300, is_optional=True))
    cases = reply.get("examples") if isinstance(reply, dict) else None
    if not isinstance(cases, list) or problem_with(cases, limits.INPUT_BYTES):
        return [], []
    cases = [case for case in cases if isinstance(case, dict) and isinstance(case.get("input"), dict)]
    cases = [case for index, case in enumerate(cases[:_MOST_EXAMPLES]) if case not in cases[:index]]
    for case in cases:
        # Models write null for "no result given", and a real null is spelled out.
        if case.get("expect") is None and not re.search(r"(?i)\b(null|none)\b", text):
            case.pop("expect", None)
        if _FAILS.search(text) and _FAILS.search(f"should {case.get('expect')}"):
            case["expect_error"] = True
    found = [from_json(case) for case in cases]
    return (found, []) if await turn.run(_is_faithful, cases, text) else ([], found)


def _is_faithful(cases: list[dict[str, Any]], text: str) -> bool:
    """Nothing was made up, and no result that the text spells out was left out."""
    results = [case["expect"] for case in cases if "expect" in case]
    if len(results) < leftovers.count_promises(text) or (len(results) < len(cases) and _EXPECTS.search(text)):
        return False
    return not (_UNCOMPARABLE.search(text) or _FAILS.search(text)) and all(_is_in(case, text) for case in cases)


def _schema(tool: Revision) -> dict[str, Any]:
    # Types alone: a grammar made from formats and patterns would force the model to change a value.
    kinds = {
        name: {key: part[key] for key in part.keys() & {"type"}}
        for name, part in tool.input_schema["properties"].items()
    }
    arguments = {"type": "object", "properties": kinds, "required": tool.input_schema["required"]}
    case = {"type": "object", "properties": {"input": arguments, "expect": {}}, "required": ["input"]}
    examples = {"type": "array", "items": case, "maxItems": _MOST_EXAMPLES}
    return {"type": "object", "properties": {"examples": examples}, "required": ["examples"]}


def _is_in(case: dict[str, Any], text: str) -> bool:
    numbers = Counter(float(number) for number in _NUMBERS.findall(text))
    values = [*case["input"].values(), *([case["expect"]] if "expect" in case else [])]
    for value in _leaves(values):
        if isinstance(value, str):
            is_there = bool(value) and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text) is not None
        elif value is None or isinstance(value, bool):
            is_there = str(value).lower() in text.lower().replace("null", "none")
        else:
            # Each number in the message stands for one value.
            numbers[value] -= 1
            is_there = numbers[value] >= 0
        if not is_there:
            return False
    return True


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        if not value:
            yield "[]" if isinstance(value, list) else "{}"
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value
