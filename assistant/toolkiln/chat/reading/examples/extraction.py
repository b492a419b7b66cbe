"""Examples given in plain words, read by the model and checked against the message."""

import re
from typing import Any

from toolkiln.chat.reading.examples import checking, leftovers
from toolkiln.chat.reading.examples.given import Given, from_json
from toolkiln.chat.turn import Turn
from toolkiln.domain.tools import Revision
from toolkiln.model import Request
from toolkiln.model.replies import object_of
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
_MOST_EXAMPLES = 8


def may_hold_examples(text: str) -> bool:
    return bool(_CUE.search(text) and _A_VALUE.search(text))


async def extract(turn: Turn, text: str, tool: Revision) -> tuple[list[Given], list[Given]]:
    """The examples that `text` bears out in full, and those that are only the model's reading of it."""
    schemas = tool.input_schema["properties"]
    signature = ", ".join(f"{name}: {part.get('type', 'any')}" for name, part in schemas.items())
    prompt = render("examples", signature=f"{tool.name}({signature})", message=text)
    reply = await turn.complete_json(
        Request("examples", prompt, _schema(tool), max_tokens=300, is_optional=True, fixed_messages=1)
    )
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
    return not (_UNCOMPARABLE.search(text) or _FAILS.search(text)) and all(
        checking.is_in(from_json(case), text) for case in cases
    )


def _schema(tool: Revision) -> dict[str, Any]:
    # Types alone: a grammar made from formats and patterns would force the model to change a value.
    schemas = tool.input_schema["properties"]
    kinds = {name: {key: part[key] for key in part.keys() & {"type"}} for name, part in schemas.items()}
    case = object_of({"input": object_of(kinds, tool.input_schema["required"]), "expect": {}}, ["input"])
    return object_of({"examples": {"type": "array", "items": case, "maxItems": _MOST_EXAMPLES}})
