"""Filling the gaps in a docstring, which needs no new draft."""

from typing import Any

from toolkiln.chat.turn import Turn
from toolkiln.domain.tools import Revision
from toolkiln.languages.python import docstrings, rewriting, snippets
from toolkiln.model import Request
from toolkiln_prompts import render
from toolkiln_sandbox.screen import screen as screen_source

_TEXT = {"type": "string", "minLength": 8, "maxLength": 200}


async def documented(turn: Turn, draft: Revision) -> Revision:
    names = draft.parameters
    prompt = render("document", source=draft.source, function=draft.entry, parameters=", ".join(names) or "none")
    schema = _object({"summary": _TEXT, "parameters": _object(dict.fromkeys(names, _TEXT)), "returns": _TEXT})
    match await turn.complete_json(
        Request("document", prompt, schema, max_tokens=120 + 50 * len(names), is_optional=True, fixed_messages=1)
    ):
        case {"summary": str(summary), "parameters": dict(parameters), "returns": str(returns)}:
            offered = {name: " ".join(str(parameters.get(name) or "").split()) for name in names}
            fresh = docstrings.Docs(" ".join(summary.split()), offered, " ".join(returns.split()))
        case _:
            return draft
    written = screen_source(draft.source, turn.settings.allowed_packages).entry.docstring
    docs = docstrings.mended(docstrings.parse(written, names), fresh)
    source = rewriting.with_docstring(draft.source, draft.entry, docs)
    return await turn.run(turn.services.authoring.prepare, source) if snippets.is_python(source) else draft


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
