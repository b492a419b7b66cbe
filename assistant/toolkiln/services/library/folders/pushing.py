"""Makes the library agree with a folder, in one transaction or not at all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.errors import Conflict, ToolkilnError, Unavailable
from toolkiln.domain.folders import (
    GONE,
    OF_ANOTHER,
    Agreed,
    Files,
    Plan,
    Seen,
    Verdict,
    connections_of_others,
    fingerprint,
    items_in,
)
from toolkiln.domain.grants import Grants
from toolkiln.domain.tools import Revision
from toolkiln.services.access.clearance import Clearance
from toolkiln.services.agents import Agents
from toolkiln.services.backend import Service
from toolkiln.services.calls import built_in
from toolkiln.services.connections.registry import Connections
from toolkiln.services.library.authoring import Authoring
from toolkiln.services.library.folders import settings
from toolkiln.services.library.folders.pulling import Pull
from toolkiln.services.library.folders.reading import ToolFolder, ToolFolders
from toolkiln.services.library.folders.settings import AgentFile, ConnectionFile
from toolkiln.services.library.proof import Proof

_CHANGED = (
    "has changed in the library and not in the folder, so it stays. Pull it. "
    "To undo that change, then restore its files from git and push."
)


class _DryRun(Exception):
    pass


class _Tested(NamedTuple):
    tool: ToolFolder
    verdicts: list[Verdict]
    new_packages: dict[str, str]
    """Each with what its index says of it."""


class Push(Service):
    """One for each push."""

    def run(self, files: Files, agreed: Agreed, folder: Path | None, *, publish: bool, dry_run: bool) -> Plan:
        """`folder` is where the files lie, if that is on this machine."""
        self._actor.require("author", "push a folder")
        self._changes, self._notes, self._unfinished = list[str](), list[str](), set[str]()
        self._new_connections = set[str]()
        items, before = items_in(files), self._use(Pull).fingerprints()
        seen = agreed.get(library := self._store.tools.library_id(), {})
        for item in sorted(connections_of_others(items, agreed, library) & before.keys()):
            if before[item] != fingerprint(items[item]):
                self._notes.append(f"{item} {OF_ANOTHER}")
                del items[item]
        for item in [item for item in items if item in seen and seen[item].library != before.get(item)]:
            if seen[item].folder == fingerprint(items[item]):
                self._notes.append(f"{item} {_CHANGED if item in before else GONE}")
                del items[item]
        tools = self._tested({item: own for item, own in items.items() if item.startswith("tools/")}, folder)
        with suppress(_DryRun), self._store.transaction():
            if (now := self._use(Pull).fingerprints()) != before:
                raise Conflict("The library changed during the push. Nothing was pushed. Push again.")
            self._apply(items, tools, publish=publish)
            after = self._use(Pull).fingerprints()
            _refuse_to_overwrite(now, after, seen)
            if dry_run:
                raise _DryRun
        seen = seen | {
            item: Seen(folder=fingerprint(own), library=after[item])
            for item, own in items.items()
            if item in after and item not in self._unfinished
        }
        seen |= {item: Seen(folder="", library=after[item]) for item in self._unfinished}
        return Plan(changes=tuple(self._changes), notes=tuple(self._notes), seen=agreed | {library: seen})

    def _tested(self, items: Mapping[str, Files], folder: Path | None) -> list[_Tested]:
        folders, tested, problems = self._use(ToolFolders), [], []
        for item, own in items.items():
            try:
                tool = folders.read(item, own, folder)
                new_packages = self._use(Authoring).announce_packages(tool.draft, tool.lock)
            except Unavailable:
                raise
            except ToolkilnError as error:
                problems.append(str(error))
                continue
            head = self._store.tools.head(tool.draft.name)
            verdicts = folders.verdicts(tool, head if head and head.digest == tool.draft.digest else tool.draft)
            problems += [f"{one.file}: {one.text}" for one in verdicts if one.outcome == "failed"]
            tested.append(_Tested(tool, verdicts, new_packages))
        if problems:
            raise ToolkilnError("\n".join(["Nothing was pushed.", *problems]))
        return tested

    def _apply(self, items: Mapping[str, Files], tools: list[_Tested], *, publish: bool) -> None:
        def each(kind: str) -> Iterator[tuple[str, str, str]]:
            for item, own in items.items():
                if item.startswith(kind):
                    yield item.removeprefix(kind), *next(iter(own.items()))

        for name, path, text in each("connections/"):
            wanted = settings.read(path, text, ConnectionFile, name=name)
            with _naming(path):
                self._connection(wanted)
        for tested in tools:
            with _naming(tested.tool.file):
                self._tool(tested, publish=publish)
        for name, path, text in each("agents/"):
            described = settings.read(path, text, AgentFile)
            with _naming(path):
                self._agent_like(name, described)

    def _connection(self, wanted: ConnectionOptions) -> None:
        old = self._store.connections.get(wanted.name)
        if not (old and old.has_options(wanted)):
            connections = self._use(Connections)
            if not (old and old.has_options(connections.checked(**wanted.model_dump()))):
                added = connections.add(**wanted.model_dump())
                self._new_connections.add(wanted.name)
                self._changes.append(f"connection {wanted.name}: {'now' if old else 'new,'} {added.in_words()}")

    def _tool(self, tested: _Tested, *, publish: bool) -> None:
        tool, verdicts, new_packages = tested
        authoring, name = self._use(Authoring), tool.draft.name
        new = tool.draft.grants.beyond(authoring.granted(name)) | Grants(packages=tuple(new_packages))
        head, granted = self._store.tools.head(name), new.in_words(new_packages)
        revision = authoring.save(tool.draft)
        changes = [] if head and head.version == revision.version else [f"v{revision.version} is added"]
        changes += [f"it asks to {grant}" for grant in granted] + self._use(ToolFolders).keep(tool, revision)
        unrun = [one for one in verdicts if one.outcome == "not run"]
        if verdicts and not unrun:
            self._use(Proof).save_tested(revision, tool.cases, passed=True, on_top_of=None)
        live = self._store.tools.live(name)
        if not (live and live.version == revision.version):
            # The examples ran before this push had stored anything.
            has_more_now = (tool.recordings and not head) or self._new_connections & set(revision.grants.connections)
            if why := self._why_a_draft(revision, unrun, publish=publish, has_more_now=bool(has_more_now)):
                self._notes.append(f"{name} v{revision.version} stays a draft. {why}")
            else:
                self._use(Proof).publish(revision)
                changes.append(f"v{revision.version} is published")
                self._notes += self._use(Proof).caveats(revision)
        self._changes += [f"tool {name}: {change}" for change in changes]

    def _why_a_draft(
        self, revision: Revision, unrun: list[Verdict], *, publish: bool, has_more_now: bool
    ) -> str | None:
        if self._use(Clearance).needs_review(revision):
            return "It waits for an admin's review. Push again after that."
        if unrun and has_more_now:
            return "Its connections or recordings have only just arrived. Push again to run its examples."
        if unrun:
            return f"Its example {unrun[0].name} was not run: {unrun[0].text}"
        if revision.missing_docs:
            return f"Its docstring needs {'; '.join(revision.missing_docs)}."
        if not self._use(Proof).is_ready(revision):
            return "It has no passing example."
        return None if publish else "Add --publish to make it live."

    def _agent_like(self, name: str, wanted: AgentFile) -> None:
        agents, changes = self._use(Agents), []
        if not self._store.agents.get(name):
            agents.create(name)
            changes.append("it is created")
        now = AgentFile.of(agents.get(name))
        texts = {"instructions": wanted.instructions, "model": wanted.model}
        if edited := {key: text for key, text in texts.items() if text != getattr(now, key)}:
            agents.update(name, **edited)
            changes.append(f"new {' and '.join(edited)}")
        has, keeps = ({*one.tools, *(interpreter.name for interpreter in one.interpreters)} for one in (now, wanted))
        for tool in sorted(has - keeps):
            agents.detach(name, tool)
            changes.append(f"{tool} is detached")
        for tool in wanted.tools:
            is_new = tool not in has or now.pins.get(tool) != wanted.pins.get(tool)
            if is_new and self._can_have(name, [tool]):
                agents.attach(name, tool, version=wanted.pins.get(tool))
                changes.append(f"{tool} is attached" + (f" at v{wanted.pins[tool]}" if tool in wanted.pins else ""))
        for one in wanted.interpreters:
            is_new = one.model_copy(update={"functions": tuple(sorted(one.functions))}) not in now.interpreters
            if is_new and self._can_have(name, one.functions):
                agents.attach(name, built_in.INTERPRETER, **dict(one))
                changes.append(f"the interpreter {one.name} has {', '.join(one.functions) or 'no functions'}")
        self._changes += [f"agent {name}: {change}" for change in changes]

    def _can_have(self, agent: str, tools: Sequence[str]) -> bool:
        if drafts := [tool for tool in tools if self._store.tools.head(tool) and not self._store.tools.live(tool)]:
            self._notes.append(f"The {agent} agent gets {', '.join(drafts)} from a push after that is published.")
            self._unfinished.add(f"agents/{agent}")
        return not drafts


def _refuse_to_overwrite(before: Mapping[str, str], after: Mapping[str, str], seen: Mapping[str, Seen]) -> None:
    changed = [item for item in after if before.get(item) != after[item]]
    if stale := [item for item in changed if before.get(item) != (seen[item].library if item in seen else None)]:
        raise Conflict(
            f"Nothing was pushed, since the library has changes that this folder has not pulled: {', '.join(stale)}. "
            "Commit your edits, pull with --overwrite, and merge the two."
        )


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except ToolkilnError as error:
        error.args = (f"Nothing was pushed. {path}: {error}",)
        raise
