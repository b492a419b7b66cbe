"""`toolkiln pull`, `check` and `push`."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import click

from toolkiln.cli.output import FAILED, Command, note, open_shop, result
from toolkiln.domain.errors import ToolkilnError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from toolkiln.domain.folders import Verdict

Reply = TypeVar("Reply", bound="BaseModel")

_PATIENCE_SECONDS = 900
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_existing = click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
_server = click.option("--server", metavar="URL", help="A `toolkiln serve`, with its token in TOOLKILN_TOKEN.")


@click.command(cls=Command)
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--recordings", is_flag=True, help="Also write the servers' recorded replies.")
@click.option("--overwrite", is_flag=True, help="Replace edits that have not been pushed.")
@_server
def pull(folder: Path, recordings: bool, overwrite: bool, server: str | None) -> None:
    """Write the library's tools, agents and connections as files."""
    from toolkiln.cli.working_copy import WorkingCopy
    from toolkiln.domain.folders import Pulled

    if server:
        pulled = _ask(server, "GET", Pulled, params={"recordings": recordings})
    else:
        pulled = open_shop().services.pull().run(recordings=recordings)
    changed, notes = WorkingCopy(folder).take(pulled, overwrite=overwrite)
    for text in notes:
        note(f"Note: {text}")
    result({"files": changed}, "\n".join(changed) or "Nothing has changed.")


@click.command(cls=Command)
@_existing
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write the results as JUnit XML.")
def check(folder: Path, junit: Path | None) -> None:
    """Screen and test a folder's tools.

    It needs no home, model or credential, and sends no request.
    """
    from toolkiln.cli.working_copy import WorkingCopy
    from toolkiln.model.scripted import ScriptedModel
    from toolkiln.replay.player import ScriptedWorkshop

    files = WorkingCopy(folder).required_files()
    with (
        tempfile.TemporaryDirectory(prefix="toolkiln-check-") as home,
        ScriptedWorkshop(Path(home), ScriptedModel()) as shop,
    ):
        verdicts = list(shop.services.check().run(files, folder))
    if junit:
        junit.write_bytes(_as_junit(verdicts))
    lines = [f"{one.outcome.upper()} {one.file}: {one.name}\n{one.text}" for one in verdicts if one.outcome != "passed"]
    examples = _tally(one for one in verdicts if one.is_of_an_example)
    others = _tally(one for one in verdicts if not one.is_of_an_example)
    result(verdicts, "\n".join([*lines, f"Examples: {examples}. Other checks: {others}."]))
    click.get_current_context().exit(FAILED if any(one.outcome == "failed" for one in verdicts) else 0)


def _tally(verdicts: "Iterable[Verdict]") -> str:
    counts = Counter(one.outcome for one in verdicts)
    return ", ".join(f"{number} {outcome}" for outcome, number in counts.items()) or "none"


@click.command(cls=Command)
@_existing
@click.option("--publish", is_flag=True, help="Also make each tool live that passes its examples.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@_server
def push(folder: Path, publish: bool, dry_run: bool, server: str | None) -> None:
    """Make the library agree with a folder: wholly, or not at all."""
    from pydantic_core import to_jsonable_python

    from toolkiln.cli.working_copy import WorkingCopy
    from toolkiln.domain.folders import Plan

    copy = WorkingCopy(folder)
    files, seen = copy.required_files(), copy.seen()
    if server:
        body = {"files": files, "seen": to_jsonable_python(seen), "publish": publish, "dry_run": dry_run}
        plan = _ask(server, "POST", Plan, json=body)
    else:
        pushing = open_shop(runs_tools=True).services.push()
        plan = pushing.run(files, seen, folder, publish=publish, dry_run=dry_run)
    if not dry_run:
        copy.remember(plan.seen)
    result(plan, plan.in_words() + "\nThis was a dry run, so nothing was changed." * dry_run)


def _ask(server: str, method: str, form: type[Reply], **content: Any) -> Reply:
    import httpx2

    from toolkiln import settings
    from toolkiln_sandbox.network import authorities
    from toolkiln_sandbox.providers.remote import is_loopback

    if not (token := os.environ.get("TOOLKILN_TOKEN", "").strip()):
        raise ToolkilnError("A server needs TOOLKILN_TOKEN. An admin makes one with `toolkiln tokens create`.")
    try:
        address = urlsplit(server)
        if address.scheme != "https" and not (address.scheme == "http" and is_loopback(address.hostname or "")):
            raise ToolkilnError(
                "Give the server as https://HOST, since the token must not cross a network in the clear."
            )
        reply = httpx2.request(
            method,
            f"{server.rstrip('/').removesuffix('/v1')}/v1/folder",
            headers={"Authorization": f"Bearer {token}"},
            verify=authorities.trusted(settings.load().ca_bundle),
            timeout=httpx2.Timeout(_PATIENCE_SECONDS, connect=10),
            trust_env=address.scheme == "https",
            **content,
        )
        if reply.is_error:
            raise ToolkilnError(str(reply.json()["error"]["message"]))
        return form.model_validate_json(reply.content)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        advice = "Check the address, and that it is running. A push is safe to repeat."
        raise ToolkilnError(f"The server gave no answer ({type(error).__name__}). {advice}") from None
    except (ValueError, KeyError, TypeError):
        raise ToolkilnError(
            "That is no toolkiln server's address, or TOOLKILN_TOKEN is no token. Check both."
        ) from None


def _as_junit(verdicts: "list[Verdict]") -> bytes:
    from xml.etree.ElementTree import Element, SubElement, tostring

    counts = Counter(one.outcome for one in verdicts)
    totals = {"tests": len(verdicts), "failures": counts["failed"], "skipped": counts["not run"]}
    suite = Element("testsuite", {"name": "toolkiln check"} | {name: str(number) for name, number in totals.items()})
    for one in verdicts:
        file, name, text = (_NOT_IN_XML.sub("?", part) for part in (one.file, one.name, one.text))
        case = SubElement(suite, "testcase", classname=file, name=name)
        if one.outcome != "passed":
            SubElement(case, "failure" if one.outcome == "failed" else "skipped", message=text)
    return bytes(tostring(suite, encoding="utf-8", xml_declaration=True))
