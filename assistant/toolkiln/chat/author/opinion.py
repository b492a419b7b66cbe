"""Asking a fresh reader what the tool should give. It gets the request and the signature, and never the code."""

from typing import Any

from toolkiln import languages
from toolkiln.chat.author import asking
from toolkiln.chat.plan import Opinion
from toolkiln.chat.reading.examples.given import from_json
from toolkiln.chat.turn import Turn
from toolkiln.domain.errors import ModelError
from toolkiln.domain.tools import Revision
from toolkiln.model import Request
from toolkiln.model.replies import json_in, object_of
from toolkiln_prompts import render
from toolkiln_sandbox import limits
from toolkiln_sandbox.values import problem_with

_MOST_CASES = 8
_MOST_EXAMPLES = 5


async def ask(turn: Turn, draft: Revision) -> Opinion:
    """Raises `ModelError` if there is none to be had."""
    prompt = render(
        "opinion",
        request=await turn.run(_request, turn, draft),
        signature=languages.named(draft.language).signature(draft),
    )
    schema = _schema(draft) if turn.model.is_small else None
    request = Request("opinion", prompt, schema, max_tokens=500, is_optional=True, fixed_messages=1)
    if not (reply := await turn.complete(request)):
        return Opinion()
    match json_in(reply):
        case {"cases": list(items)} | list(items):
            usable = [item for item in items[:_MOST_CASES] if _is_usable(item, draft)]
            if usable or not items:
                cases = [from_json(item).bind(draft) for item in usable]
                return Opinion(cases=cases, rules=[" ".join(str(one.get("rule", "")).split())[:200] for one in usable])
    raise ModelError("Its reply could not be read.")


def _request(turn: Turn, draft: Revision) -> str:
    work = turn.work
    head = turn.services.authoring.head(draft.name) if work.base else None
    saved = turn.services.proof.examples(draft.name)[:_MOST_EXAMPLES] if head and not work.may_be_outdated else []
    before = f"So far, the function does this: {head.description}\nIt is to change as follows. " if head else ""
    return before + work.text + asking.examples(work) + "".join(f"\n{one.in_words()}" for one in saved)


def _is_usable(item: Any, draft: Revision) -> bool:
    if not (isinstance(item, dict) and isinstance(item.get("input"), dict)) or problem_with(item, limits.SOURCE_BYTES):
        return False
    return draft.accepts(list(item["input"])) and ("expect" in item or item.get("expect_error") is True)


def _schema(draft: Revision) -> dict[str, Any]:
    text = {"type": "string", "maxLength": 240}
    input = object_of({name: {} for name in draft.parameters})
    case = object_of({"rule": text, "input": input, "working": text, "expect": {}})
    return object_of({"cases": {"type": "array", "items": case, "maxItems": 3}})
