"""Looks: runs that read what a tool is about to be written for, and bring back a digest of it."""

import os
import re
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from toolkiln.domain.base import show, storable
from toolkiln.domain.errors import Forbidden, ToolkilnError
from toolkiln.domain.grants import Grants
from toolkiln.domain.looks import Sight, Target
from toolkiln.domain.runs import Case, Run, without_lines
from toolkiln.domain.tools import Revision
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln.services.calls import built_in
from toolkiln.services.calls.interpreter import Interpreter
from toolkiln.services.calls.route import Calls
from toolkiln.services.connections.registry import Connections
from toolkiln.services.looks.aiming import Aiming
from toolkiln_sandbox import sources

ROOM = 6000

_NAME = "(look)"
_SECONDS, _MEMORY_MB = 30, 768
_LONGEST_ABOUT = 4000


class Looks(Service):
    def at(self, target: str | os.PathLike[str], about: str | None = None) -> str:
        """The digest of a URL, a file, a folder or a connection. To ask is the caller's own consent."""
        aimed = self._use(Aiming).at(os.fspath(target))
        sight = self.take(aimed, aimed.grants, about or "")
        if not sight.ok:
            raise ToolkilnError(sight.text)
        return sight.text

    def take(self, target: Target, agreed: Grants, about: str, room: int = ROOM) -> Sight:
        """Raises if the look may not be taken. One that finds nothing readable gives a sight that says why."""
        self._actor.require("admin", "look at files and systems")
        if missing := target.grants.beyond(agreed):
            raise Forbidden(f"Nothing was looked at: nobody has agreed to {'; '.join(missing.in_words())}.")
        secrets = self._use(Secrets)
        label = secrets.scrub_sample(target.label)
        arguments = target.model_dump(include={"kind", "where", "headers"})
        arguments |= {"about": storable(about[:_LONGEST_ABOUT]), "room": room}
        run = self._run(target, label, self._program(target), {} if target.kind == "script" else arguments)
        text = _of_script(run, room) if target.kind == "script" else run.result if run.ok else _failure(run, label)
        return Sight(target=label, text=storable(secrets.scrub_sample(text)), ok=run.ok)

    def operations_of(self, connection: str, only: list[str] | None, most: int) -> dict[str, Any]:
        """Those in its OpenAPI description, which is read as any look reads."""
        target = self._use(Aiming).at(connection)
        arguments = target.model_dump(include={"kind", "where"}) | {"only": only, "most": most}
        if not (run := self._run(target, target.label, _reader("operations", "operations"), arguments)).ok:
            raise ToolkilnError(_failure(run, f"the description of {target.label}"))
        return dict(run.result)

    def needs_a_connection(self, target: Target) -> bool:
        """To read a SQLite file in WAL mode is to write beside it, which no tool can."""
        # The readers are imported late, since every command imports the services.
        from toolkiln_sandbox.sources import digests

        return target.kind == "path" and digests.is_wal(target.where)

    def connection_for(self, target: Target, agreed: Grants) -> str | None:
        """Finds or adds a read-only one, if the target needs it."""
        if target.grants.beyond(agreed) or not self.needs_a_connection(target):
            return None
        url, known = f"sqlite:///{quote(target.where)}", self._store.connections.all()
        if same := [one.name for one in known if one.url == url and not (one.writable or one.test_url)]:
            return same[0]
        stem = "db_" + re.sub(r"[^a-z0-9]+", "_", Path(target.where).stem.lower())[:30]
        names = (f"{stem}_{number}".removesuffix("_1").strip("_") for number in count(1))
        name = next(name for name in names if all(one.name.lower() != name for one in known))
        return self._use(Connections).add(name, url).name

    def _run(self, target: Target, label: str, program: Revision, arguments: dict[str, Any]) -> Run:
        grants = target.grants | target.besides
        own = {"name": _NAME, "title": label, "grants": grants, "timeout": _SECONDS, "memory_mb": _MEMORY_MB}
        run = self._use(Calls).run(Revision.model_validate(program.model_dump() | own), Case.of(arguments), "look")
        if run.failure == "cancelled":
            raise ToolkilnError(run.error)
        return run

    def _program(self, target: Target) -> Revision:
        if target.kind == "script":
            self._use(Interpreter).check_allowed()
            return self._use(Interpreter).screened(target.where)
        return _reader("looking", "look")


def _reader(module: str, function: str) -> Revision:
    code = f"from {sources.__name__}.{module} import {function}\n"
    own = {"source": code, "code": code, "entry": function, "imports": (sources.__name__, "urllib.request")}
    return built_in.revision(built_in.INTERPRETER).model_copy(update=own)


def _of_script(run: Run, room: int) -> str:
    """An error comes first, so that it is not what gets cut."""
    from toolkiln_sandbox.sources.hiding import hidden

    result = "" if run.result is None else run.result if isinstance(run.result, str) else show(run.result, room)
    text = hidden("\n".join(filter(None, [run.error, run.output.rstrip(), result]))) or "It printed nothing."
    return text if len(text) <= room else f"{text[:room]}…\n(The rest is left out. Print less.)"


def _failure(run: Run, label: str) -> str:
    kind, _, reason = (error := without_lines(run.error or "")).partition(": ")
    if kind.endswith(sources.Unreadable.__name__):
        return reason
    # A look has no header in which to raise a limit.
    if run.failure == "limit" and "[tool.toolkiln]" in error:
        return f"Could not read {label}: a look may take {_SECONDS} s and {_MEMORY_MB} MB. Give a part of it."
    return f"Could not read {label}: {error.replace('The tool', 'the look', 1)}"
