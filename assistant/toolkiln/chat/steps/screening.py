"""Screening a draft, once its header and its docstring are whole."""

from dataclasses import replace

from toolkiln.chat.author import evidence
from toolkiln.chat.author.documenting import documented
from toolkiln.chat.plan import Work
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import Refused
from toolkiln.domain.grants import Grants
from toolkiln.domain.text import bulleted
from toolkiln.domain.tools import Revision
from toolkiln.languages.language import Language
from toolkiln.services.looks.aiming import is_known_host
from toolkiln_sandbox.findings import Finding


async def screen(turn: Turn) -> str:
    work = turn.work
    if work.uninstalled and (answer := turn.answer_to("grant")):
        if not await turn.settle(answer):
            return await turn.abandon("Stopped. Nothing was installed, run or saved.")
        work.granted |= answer.approval.grants
    turn.unscreened, work.uninstalled = turn.unscreened or work.uninstalled, None
    if turn.unscreened is None:
        # The turn was interrupted here, and code that has not passed the screen is never stored.
        work.attempt -= 1
        return "refused"
    await turn.stage("screen", "started", work.name)
    source = turn.unscreened
    try:
        authoring, language = turn.services.authoring, work.language_of(turn.unscreened)
        earlier = work.base or work.pasted
        texts = [written.value for given in work.given for written in given.values if isinstance(written.value, str)]
        source = await turn.run(
            authoring.with_header, turn.unscreened, language, earlier, texts, work.granted, approval=work.approval
        )
        if findings := _in_another_language(work, language) or _invented(turn, source, language):
            raise Refused(findings)
        await _ask_about_packages(turn, source, language)
        draft = await turn.run(authoring.prepare, source, language)
        if draft.missing_docs or draft.warnings:
            draft = await documented(turn, draft)
        if findings := _unfit(draft, work) or await turn.run(_unknown_connections, turn, draft):
            raise Refused(findings)
    except Refused as refusal:
        findings = _as_written(refusal.findings, source, turn.unscreened)
        work.problems = list(map(str, findings))
        await turn.stage("screen", "failed", work.name, findings=findings)
        return "refused"
    turn.draft, turn.unscreened = draft, None
    work.name, work.source = draft.name, draft.source
    await turn.stage("screen", "passed", draft.name, source=draft.source, findings=[])
    return "passed"


async def _ask_about_packages(turn: Turn, source: str, language: Language) -> None:
    """Before the other grants, since a draft cannot be described until its packages are installed."""
    if new := await turn.run(turn.services.authoring.packages_to_grant, source, language, turn.work.granted):
        turn.work.uninstalled = source
        await turn.stage("screen", "passed", turn.work.name, source=source, findings=[])
        grants = Grants(packages=tuple(new))
        listing = bulleted(grants.in_words(new))
        raise Paused(
            "grant",
            f"This draft needs your leave to:\n{listing}Check the name, since anyone can publish a package. "
            "It runs in the sandbox, and can do all that the tool may. Install it?",
            tool=turn.work.name,
            grants=grants.model_dump(mode="json"),
            drops_approval=False,
        )


def _as_written(findings: list[Finding], screened: str, written: str) -> list[Finding]:
    """Neither the user nor the model has seen the lines that were added to the header."""
    added = screened.count("\n") - written.count("\n")
    return [replace(one, line=max(one.line - added, 1)) for one in findings]


def _in_another_language(work: Work, language: Language) -> list[Finding]:
    if work.language and language.runtime != work.written_in.runtime:
        return [Finding(1, f"This is {language.title}.", f"Write it in {work.written_in.title}.")]
    return []


def _invented(turn: Turn, source: str, language: Language) -> list[Finding]:
    """Hosts are checked before they are looked up, since an author that has seen data could put it in a name."""
    if not turn.work.looking.has_seen:
        return []
    options, known = language.header(source)[0].options, evidence.not_the_authors(turn.work)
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
        return [Finding(1, f"The docstring needs {'; '.join(draft.missing_docs)}.", "Add that.")]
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
