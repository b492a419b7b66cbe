"""`shop.tools`: the library."""

import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from toolkiln.domain.activity import RecentCall, Usage
from toolkiln.domain.base import storable
from toolkiln.domain.decimals import as_written
from toolkiln.domain.diffs import Diff, Rollback
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case, Example, Nothing, Run
from toolkiln.domain.tools import Imported, Revision, Tool, Version
from toolkiln.domain.traffic import Network
from toolkiln.services.access.audit import check_page
from toolkiln.services.access.clearance import Clearance
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln.services.calls.activity import Activity
from toolkiln.services.calls.route import Calls, consent_to
from toolkiln.services.library import likeness
from toolkiln.services.library.api_importing import ApiImporting
from toolkiln.services.library.authoring import Authoring
from toolkiln.services.library.example_sets import ExampleSets
from toolkiln.services.library.examples import Examples
from toolkiln.services.library.exports import Exports
from toolkiln.services.library.folders.reading import ToolFolders
from toolkiln.services.library.history import History
from toolkiln.services.library.importing import Importing
from toolkiln.services.library.proof import Proof
from toolkiln.services.library.renaming import Renaming
from toolkiln.store.tools import ORDERS
from toolkiln_sandbox import limits
from toolkiln_sandbox.values import problem_with

_DIRECTIONS = {"asc": "name", "desc": "-name"}


class Tools(Service):
    def add(self, source: str | Path | Callable[..., Any], *, language: str | None = None) -> Tool:
        """Add a tool, or a new version of one. Unchanged source changes nothing. Raises `Refused`.

        A folder that `export` wrote brings its examples and their recordings too. With no `language`, a file's
        ending tells it, or else the syntax.
        """
        if isinstance(source, Path) and source.is_dir():
            return self.get(self._use(ToolFolders).add(source).name)
        authoring = self._use(Authoring)
        folders = [Path.cwd(), *([source.parent] if isinstance(source, Path) else [])]
        authoring.announce_packages(draft := authoring.take_in(source, folders, language))
        with self._store.transaction():
            return self.get(authoring.save(draft).name)

    def add_all(
        self,
        path: str | Path | None = None,
        only: Iterable[str] | None = None,
        packages: Iterable[str] = (),
        *,
        connection: str | None = None,
    ) -> Imported:
        """Add every tool in a file or a folder as a draft, or those named in `only`. Unchanged ones get no version.

        `packages` agrees to those that are not on the allowlist. With a `connection` in place of the path, the tools
        are written from its OpenAPI description.
        """
        chosen = None if only is None else _listed(only)
        if connection is not None and path is None:
            names, refused = self._use(ApiImporting).run(connection, chosen)
        elif path is not None and connection is None:
            names, refused = self._use(Importing).run(Path(path), chosen, _listed(packages))
        else:
            raise ToolkilnError("Give one thing to import from: a file, a folder or a connection.")
        return Imported(tools=tuple(map(self.get, names)), refused=refused)

    def get(self, name: str) -> Tool:
        """A caller sees only the live version, here and in `list`."""
        live = not self._actor.has("author")
        with self._store.transaction():
            tool = self._store.tools.get((self._live if live else self._head)(name).name, live=live)
        assert tool is not None
        return tool

    def list(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        order: str = "name",
        search: str | None = None,
        category: str | None = None,
    ) -> builtins.list[Tool]:
        """`order` is name, created or updated; a leading minus reverses it. Every `search` word must match."""
        check_page(limit, offset)
        order = _DIRECTIONS.get(order, order)
        if order.removeprefix("-") not in ORDERS:
            raise ToolkilnError(f"Cannot order by {order!r}. Use {', '.join(ORDERS)}; a leading - reverses it.")
        return self._store.tools.page(
            search=storable(search or "")[:200],
            category=category and storable(category),
            order=order.removeprefix("-"),
            descending=order.startswith("-"),
            limit=limit,
            offset=offset,
            live=not self._actor.has("author"),
        )

    def categories(self) -> dict[str, int]:
        """Each category, and how many tools it has."""
        return self._store.tools.categories(live=not self._actor.has("author"))

    def test(
        self,
        name: str,
        input: Mapping[str, Any] | None = None,
        expect: Any = Nothing.EXPECTED,
        *,
        expect_error: str | bool = False,
        expect_fields: Any = None,
        expect_runs: bool = False,
        send: bool | str = False,
        reply: Any = None,
        offline: bool = False,
        user: str | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> Run:
        """Run the newest version. An expectation is saved as an example. With none, the input's example is used.

        `expect` is the whole result, `expect_fields` some of its fields, and `expect_runs` any result.
        `expect_error` is True, or words or an exception type that the error must contain. `user` and `state` are
        what the tool's `ToolContext` starts with, and are part of the example.

        A network tool's reads are sent and recorded, and the test stops at a write, which `run.held` shows.
        `send` agrees to that request, and may be its id. `reply` answers it instead. `offline` replays.
        """
        head = self._head(name)
        input = as_written(input, head)
        case = Case.of(
            input,
            expect,
            expect_error=expect_error,
            expect_fields=expect_fields,
            expect_runs=expect_runs,
            user=self._actor.user or user,
            state=state,
        )
        # Left to itself, a saved example would replay.
        network = Network.of(send, reply, offline).model_copy(update={"offline": offline})
        return self._use(Proof).test(head, self._as_saved(head, case), network)

    def test_examples(self, name: str, examples: Path | str | bytes | None = None) -> builtins.list[Run]:
        """Test and save every example in a JSON, JSON Lines, CSV or xlsx file, or in text. By default, the saved ones.

        A bad row raises, and then none is saved. A mismatch is a run that has not `passed`.
        """
        sets = self._use(ExampleSets)
        return sets.test_saved(name) if examples is None else sets.test(name, examples)

    def confirm(
        self, name: str, run: Run, *, fields: Sequence[str] | None = None, only_that_it_runs: bool = False
    ) -> Run:
        """Keep a run as an example: its result, chosen `fields` of that, or its error. Returns it as a passed test."""
        return self._use(Examples).confirm(name, run, fields, only_that_it_runs)

    def call(self, name: str, input: Mapping[str, Any] | None = None, *, user: str | None = None) -> Run:
        """Run the live version, for that end user if one is named."""
        live = self._live(name)
        case = Case.of(as_written(input, live))
        self._use(Secrets).refuse_masks(case.input)
        # Whoever types the call at this machine is the person whom `approval` would ask.
        own = consent_to(live, case) if live.approval and self._actor.is_local else None
        return self._acting_for(user, Calls).run(live, case, "call", consent=own)

    def publish(self, name: str, *, digest: str | None = None) -> Tool:
        """Make the newest version live, after rerunning any example that it has not passed yet.

        `digest` names the version that the user was shown, so that a later edit is not published in its place.
        """
        proof = self._use(Proof)
        proof.publish(proven := proof.prove(name, digest))
        tool = self.get(name)
        return tool.model_copy(update={"warnings": (*tool.warnings, *proof.caveats(proven))})

    def examples(self, name: str) -> builtins.list[Example]:
        return self._store.examples.of(self._head(name).name)

    def drop_example(self, name: str, example_id: int) -> Example:
        return self._use(Examples).drop(name, example_id)

    def renames(self, name: str) -> dict[str, str]:
        """The parameters in saved examples that the newest version seems to have renamed, as old name to new."""
        return self._use(Examples).renames(self._head(name))

    def carry_examples(self, name: str, renames: Mapping[str, str] | None = None) -> builtins.list[Example]:
        """Apply `renames`, or the ones that were detected, to every example. Returns those that changed."""
        return self._use(Examples).carry_over(name, renames)

    def versions(self, name: str) -> builtins.list[Version]:
        """Newest first."""
        return self._use(History).versions(name)

    def diff(self, name: str, old: int | None = None, new: int | None = None) -> Diff:
        """Compare two versions, with no side effects. By default: the draft with the live one, or else the live one
        with the one that it replaced.
        """
        return self._use(History).diff(name, old, new)

    def rollback(self, name: str, version: int) -> Rollback:
        """Make a version that was once published live again, and the base of the next edit."""
        return self._use(History).rollback(name, version)

    def export(
        self,
        name: str,
        folder: Path | str,
        *,
        version: int | None = None,
        overwrite: bool = False,
        recordings: bool = False,
    ) -> builtins.list[Path]:
        """Write the newest version, its examples and a test that needs no toolkiln.

        With `recordings`, an admin also gets the servers' replies that the examples replay.
        """
        return self._use(Exports).write(name, Path(folder), version, overwrite, recordings)

    def failures(self, name: str, limit: int = 20) -> builtins.list[RecentCall]:
        """Recent calls that failed, newest first, with secrets removed."""
        return self._use(Activity).failures(name, limit)

    def usage(self, names: Iterable[str], days: int = 14) -> dict[str, Usage]:
        """Each tool's calls in the last `days`, and its last test. Unknown names are left out."""
        return self._use(Activity).usage(names, days)

    def stats(self, days: int = 14) -> dict[str, Usage]:
        """`usage` for every tool, by name."""
        return dict(sorted(self.usage(self._store.tools.names(), days).items()))

    def similar(self, words: str, limit: int = 3) -> builtins.list[Tool]:
        """Tools that may already do the job that `words` describe, likeliest first."""
        self._actor.require("author", "search drafts")
        beginnings = [stem[:4] for stem in likeness.job_in(storable(words))]
        texts = self._store.tools.mentioning(beginnings) if beginnings else {}
        scores = sorted((-likeness.score(words, name, text), name) for name, text in texts.items())
        return [tool for score, name in scores[:limit] if score and (tool := self._store.tools.get(name))]

    def rename(self, old: str, new: str) -> Tool:
        """Its versions, examples, recordings, recent calls and agents follow, and the live version stays live.

        Open questions about it are closed. `warnings` names the agents whose instructions use the old name.
        """
        self._actor.require("author", "rename tools")
        with self._store.transaction():
            warnings = self._use(Renaming).rename(self.get(old), new) if new != old else []
            tool = self.get(new)
        return tool.model_copy(update={"warnings": (*tool.warnings, *warnings)})

    def delete(self, name: str) -> Tool:
        """Delete every version and example. Returns the tool as it was, with the agents that lose it."""
        self._actor.require("author", "delete tools")
        with self._store.transaction():
            tool = self.get(name)
            self._audit("delete", self._head(name), detail={"agents": tool.agents})
            self._use(Clearance).forget(name)
            self._store.tools.delete(name)
        return tool

    def prune_packages(self) -> int:
        """Remove the cached environments that no tool in this home needs, and count them."""
        self._actor.require("admin", "prune packages")
        removed = self._backend.environments.prune(revision.packages for revision in self._store.tools.in_use())
        self._audit("prune", detail={"removed": removed})
        return removed

    def _as_saved(self, head: Revision, case: Case) -> Case:
        """The input's example, also under the names that it had before a parameter was renamed."""
        if case.has_expect or problem_with(case.input, limits.INPUT_BYTES):
            return case
        former = {now: was for was, now in self.renames(head.name).items()}
        saved = [one for like in (case, case.renamed(former)) for one in self._store.examples.of(head.name, like=like)]
        return saved[0].model_copy(update={"input": case.input}) if saved else case


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
