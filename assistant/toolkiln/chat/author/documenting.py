"""Filling the gaps in a docstring, which needs no new draft."""

from toolkiln.chat.turn import Turn
from toolkiln.domain.tools import Revision
from toolkiln.languages.docs import Docs
from toolkiln.model import Request
from toolkiln.model.replies import object_of
from toolkiln_prompts import render

_TEXT = {"type": "string", "minLength": 8, "maxLength": 200}


async def documented(turn: Turn, draft: Revision) -> Revision:
    names = draft.parameters
    prompt = render(
        "document",
        source=draft.source,
        fence=draft.language,
        function=draft.entry,
        parameters=", ".join(names) or "none",
    )
    schema = object_of({"summary": _TEXT, "parameters": object_of(dict.fromkeys(names, _TEXT)), "returns": _TEXT})
    match await turn.complete_json(
        Request("document", prompt, schema, max_tokens=120 + 50 * len(names), is_optional=True, fixed_messages=1)
    ):
        case {"summary": str(summary), "parameters": dict(parameters), "returns": str(returns)}:
            offered = {name: " ".join(str(parameters.get(name) or "").split()) for name in names}
            fresh = Docs(" ".join(summary.split()), offered, " ".join(returns.split()))
        case _:
            return draft
    return await turn.run(turn.services.authoring.with_docs, draft, fresh)
