"""Screening a draft, once its header and its docstring are whole."""

from toolkiln.chat.author import evidence
from toolkiln.chat.author.documenting import documented
from toolkiln.chat.plan import Work
from toolkiln.chat.turn import Turn
from toolkiln.domain.errors import Refused
from toolkiln.domain.tools import Revision
from toolkiln.services.looks.aiming import is_known_host
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen import header


async def screen(turn: Turn) -> str:
    work = turn.work
    if turn.unscreened is None:
        # The turn was interrupted here, and code that has not passed the screen is never stored.
        work.attempt -= 1
        return "refused"
    await turn.stage("screen", "started", work.name)
    try:
        authoring, earlier = turn.services.authoring, work.base or work.pasted
        texts = [written.value for given in work.given for written in given.values if isinstance(written.value, str)]
        source = await turn.run(
            authoring.with_header, turn.unscreened, earlier, texts, work.granted, approval=work.approval
        )
        if findings := _invented(turn, source):
            raise Refused(findings)
        draft = await turn.run(authoring.prepare, source)
        if draft.missing_docs or draft.warnings:
            draft = await documented(turn, draft)
        if findings := _unfit(draft, work) or await turn.run(_unknown_connections, turn, draft):
            raise Refused(findings)
    except Refused as refusal:
        work.problems = list(map(str, refusal.findings))
        await turn.stage("screen", "failed", work.name, findings=refusal.findings)
        return "refused"
    turn.draft, turn.unscreened = draft, None
    work.name, work.source = draft.name, draft.source
    await turn.stage("screen", "passed", draft.name, source=draft.source, findings=[])
    return "passed"


def _invented(turn: Turn, source: str) -> list[Finding]:
    """Hosts are checked before they are looked up, since an author that has seen data could put it in a name."""
    if not turn.work.looking.has_seen:
        return []
    options, known = header.read(source)[0].options, evidence.not_the_authors(turn.work)
    hosts = [host for host in options.hosts if not is_known_host(host, known)]
    # A capable author may have learnt from the docs that a key is needed.
    keys = [name for name in options.credentials if turn.model.is_small and name.lower() not in known]
    unknown = dict.fromkeys(hosts, "Use the given one, or look there first.")
    unknown |= dict.fromkeys(keys, "Do not read it from the environment.")
    return [Finding(1, f"Neither the request nor what was seen names {name}.", fix) for name, fix in unknown.items()]


def _unfit(draft: Revision, work: Work) -> list[Finding]:
    if work.head_digest is not None and draft.name != work.name:
        return [Finding(1, f"The tool is named {draft.name} here.", f"Keep the name {work.name}.")]
    if work.approval and not draft.approval:
        return [Finding(1, "A person must approve each call.", "Set `approval = true` in the header.")]
    if draft.missing_docs:
        return [Finding(1, f"The docstring needs {'; '.join(draft.missing_docs)}.", "Write it in Google style.")]
    if draft.source == work.base and work.head_digest and not work.pasted and not work.given:
        return [Finding(1, "The code is the same as before.", "Make the change that was asked for.")]
    return []


def _unknown_connections(turn: Turn, draft: Revision) -> list[Finding]:
    """In a model's own draft. The user's code may name one that is yet to be set up, and its test says so."""
    known = [one.name for one in turn.services.connections.list()] if draft.grants.connections else []
    theirs = turn.work.pasted or turn.work.base or ""
    advice = f"Use one of {', '.join(known)}, or a full URL." if known else "Use the full URL."
    unknown = [name for name in draft.grants.connections if name not in known and name not in theirs]
    return [Finding(1, f"There is no connection named {name}.", advice) for name in unknown]
