"""Screening a draft, and mending what needs no new draft: its header and its docstring."""

import re
from pathlib import Path
from typing import Any

from toolkiln.chat.plan import Work
from toolkiln.chat.turn import Turn
from toolkiln.domain.errors import Refused
from toolkiln.domain.tools import Revision
from toolkiln.languages.python import docstrings, needs, rewriting, snippets
from toolkiln.languages.python.headers import with_options
from toolkiln.model import Request
from toolkiln.services.access import paths
from toolkiln_prompts import render
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen import header
from toolkiln_sandbox.screen import screen as screen_source

_ASK_FIRST = re.compile(
    r"(?i)(?<!n't )(?<!not )(?<!never )\b"
    r"(?:(?:ask|check with) (?:me|us|a person|a human|for (?:my )?(?:approval|confirmation)) "
    r"(?:before (?:each|every|any|it runs|running)|each time|every time)"
    r"|(?:needs?|requires?) (?:my |human )?(?:approval|confirmation) (?:for|before) (?:each|every))"
)
_TEXT = {"type": "string", "minLength": 8, "maxLength": 200}


async def screen(turn: Turn) -> str:
    work = turn.work
    if turn.unscreened is None:
        # The turn was interrupted here, and code that has not passed the screen is never stored.
        work.attempt -= 1
        return "refused"
    await turn.stage("screen", "started", work.name)
    try:
        source = await turn.run(_with_header, turn.unscreened, work, turn.services.actor.has("admin"))
        draft = await turn.run(turn.services.authoring.prepare, source)
        if draft.missing_docs or draft.warnings:
            draft = await _documented(turn, draft)
        if findings := _unfit(draft, work):
            raise Refused(findings)
    except Refused as refusal:
        work.problems = list(map(str, refusal.findings))
        await turn.stage("screen", "failed", work.name, findings=refusal.findings)
        return "refused"
    turn.draft, turn.unscreened = draft, None
    work.name, work.source = draft.name, draft.source
    await turn.stage("screen", "passed", draft.name, source=draft.source, findings=[])
    return "passed"


def _with_header(source: str, work: Work, may_look: bool) -> str:
    """Declare what the draft needs, and keep what the header said before the edit."""
    if earlier := work.base or work.pasted:
        before = header.read(earlier)[0]
        kept = before.options.model_dump(exclude_unset=True, exclude={"entry", "name"})
        source = with_options(source, kept, before.dependencies)
    if _ASK_FIRST.search(work.request):
        source = with_options(source, {"approval": True})
    values = [written.value for given in work.given for written in given.values]
    texts = [value for value in values if isinstance(value, str)]
    return with_options(source, needs.of(source, texts, lambda text: _is_file(text, may_look)))


def _is_file(text: str, may_look: bool) -> bool:
    """Only an admin's answer depends on which files this machine holds."""
    return bool(paths.find(text, [Path.cwd()]) if may_look else Path(text).is_absolute() and Path(text).suffix)


def _unfit(draft: Revision, work: Work) -> list[Finding]:
    if work.head_digest is not None and draft.name != work.name:
        return [Finding(1, f"The tool is named {draft.name} here.", f"Keep the name {work.name}.")]
    if draft.missing_docs:
        return [Finding(1, f"The docstring needs {'; '.join(draft.missing_docs)}.", "Write it in Google style.")]
    if draft.source == work.base and work.head_digest and not work.pasted and not work.given:
        return [Finding(1, "The code is the same as before.", "Make the change that was asked for.")]
    return []


async def _documented(turn: Turn, draft: Revision) -> Revision:
    names = draft.parameters
    prompt = render("document", source=draft.source, function=draft.entry, parameters=", ".join(names) or "none")
    schema = _object({"summary": _TEXT, "parameters": _object(dict.fromkeys(names, _TEXT)), "returns": _TEXT})
    match await turn.complete_json(
        Request("document", prompt, schema, max_tokens=120 + 50 * len(names), is_optional=True)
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
