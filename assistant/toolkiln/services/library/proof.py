"""Examples, tests, and the gate that they form before publishing."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from toolkiln.domain.errors import Conflict, Forbidden, ToolkilnError
from toolkiln.domain.grants import Grants
from toolkiln.domain.runs import Case, Example, Run
from toolkiln.domain.signatures import renames_in_words
from toolkiln.domain.tools import Revision, live_last
from toolkiln.domain.traffic import Network
from toolkiln.services.access.clearance import Clearance
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln.services.calls.recordings import Recordings, after_writes_of, command_to_test
from toolkiln.services.calls.route import Calls
from toolkiln.services.calls.trials import NotTried, Trials
from toolkiln.services.library import edges
from toolkiln.services.library.authoring import Authoring
from toolkiln.services.library.examples import Examples

_MOST_DISPUTES = 16


class Proof(Service):
    def test(self, revision: Revision, case: Case, network: Network | None = None) -> Run:
        """Run one case on a stored revision, and keep what that showed."""
        if case.has_expect:
            self._use(Secrets).refuse_in_example(case)
        run = self._use(Calls).run(revision, case, "test", network=network)
        if run.failure in ("held", "unrecorded"):
            return run
        # A mistyped argument is no example: it would block every later version.
        if run.failure == "cancelled" or (run.failure == "arguments" and not (run.passed and run.input == case.input)):
            return run
        with after_writes_of(run):
            replaced = self._record(revision, [case], ran_ok=run.ok, passed=run.passed)
        return run.model_copy(update={"replaced": replaced[0]}) if replaced else run

    def test_draft(self, draft: Revision, case: Case, network: Network, agreed: Grants) -> Run:
        """Run one case on a draft that is not stored, within the grants that have been agreed to."""
        if missing := self._use(Authoring).still_to_grant(draft, agreed):
            raise Forbidden(f"{draft.name} was not run: nobody has agreed that it may {'; '.join(missing.in_words())}.")
        return self._use(Calls).run(draft, case, "test", network=network)

    def save_tested(
        self,
        draft: Revision,
        cases: Sequence[Case],
        *,
        passed: bool,
        on_top_of: str | None,
        carry: Mapping[str, str] | None = None,
    ) -> Revision:
        """Store a draft that was tested before it had a version, with its examples and their verdict.

        `carry` holds the renames that the user agreed to, and that the saved examples among `cases` were run with.
        """
        with self._store.transaction():
            revision = self._use(Authoring).save(draft, on_top_of=on_top_of)
            if carry:
                self._use(Examples).carry_over(revision.name, carry)
            # Errors alone, however expected, do not show that the tool can run.
            ran_ok = passed and {case.kind for case in cases} != {"error"}
            self._record(revision, cases, ran_ok=ran_ok, passed=passed)
        return revision

    def keep_all(self, revision: Revision, tested: Sequence[tuple[Case, Run]]) -> list[Run]:
        """Keep what several runs showed, in one step. Each comes back with the example that it replaced."""
        runs = []
        with self._store.transaction():
            for case, run in tested:
                replaced = self._record(revision, [case], ran_ok=run.ok, passed=run.passed)
                runs.append(run.model_copy(update={"replaced": replaced[0]}) if replaced else run)
            self._store.tools.note_test(revision, all(run.passed for run in runs))
        return runs

    def try_edges(self, revision: Revision, *, cases: Sequence[Case] = (), most: int = 3) -> list[Run]:
        """Run edge inputs with no side effects, and return the few whose results matter most. Nothing is saved.

        They vary the first of `cases`, or of the saved examples.
        """
        return edges.worth_asking(self._use(Trials), revision, self._known(revision, cases), most)

    def try_nasty(self, revision: Revision, cases: Sequence[Case], most: int) -> list[Run]:
        """Like `try_edges`, with inputs that are meant to break the tool, and with every result."""
        return edges.nasty_runs(self._use(Trials), revision, self._known(revision, cases), most)

    def try_unconfirmed(self, revision: Revision, cases: Sequence[Case]) -> list[tuple[Case, Run]]:
        """Run cases that no person has confirmed, but for those whose input an example settles. Nothing is saved."""
        settled = {example.key for example in self.examples(revision.name)} if cases else set()
        trials, tried = self._use(Trials), []
        for case in cases:
            with suppress(NotTried):
                if case.key not in settled and revision.accepts(list(case.input)):
                    tried.append((case, trials.run(revision, case)))
        # An input of the wrong type says nothing about the tool.
        return [(case, run) for case, run in tried if run.passed or run.failure != "arguments"]

    def add_disputes(self, name: str, cases: Sequence[Case]) -> None:
        """They stay with the tool, through edits, until it is published."""
        with self._store.transaction():
            merged = {case.key: case for case in (*self._store.tools.disputes(name), *cases)}
            self._store.tools.set_disputes(name, list(merged.values())[-_MOST_DISPUTES:])

    def disputes(self, head: Revision) -> list[Run]:
        """Where `head` differs from a second opinion, and no example has settled it."""
        return [run for _, run in self.try_unconfirmed(head, self._store.tools.disputes(head.name)) if not run.passed]

    def _known(self, revision: Revision, cases: Sequence[Case]) -> list[Case]:
        renames = self._use(Examples).renames(revision)
        return [*cases, *(example.renamed(renames) for example in self.examples(revision.name))]

    def is_ready(self, head: Revision) -> bool:
        """Whether publishing would change something, and go through with no more runs."""
        live = self._store.tools.live(head.name)
        return (live is None or live.version != head.version) and not head.missing_docs and self._is_proven(head)

    def examples(self, name: str) -> list[Example]:
        return self._store.examples.of(name)

    def prove(self, name: str, digest: str | None = None) -> Revision:
        """The head, once it has passed every example. Raises with what keeps it from being published."""
        self._actor.require("author", "publish tools")
        head = self._unchanged_head(name, digest)
        self._use(Clearance).require_for_publishing(head)
        if head.missing_docs:
            raise ToolkilnError(
                f"{name} cannot be published: its docstring needs {'; '.join(head.missing_docs)}. "
                "Agents choose and call a tool by that text, so add it and test again."
            )
        unproven = self._use(Examples).to_run(head)
        for example in self._job.counted(f"Testing the examples of {name}", unproven):
            if not (run := self.test(head, example)).passed:
                raise ToolkilnError(
                    f"{name} v{head.version} cannot be published: it fails example {example.id}. {run.in_words()}\n"
                    + self._way_out(head, example, run)
                )
        if not self._store.tools.ran_ok(head):
            raise ToolkilnError(
                f"{name} v{head.version} cannot be published: this version has no passing test. Test it first."
            )
        return head

    def publish(self, proven: Revision) -> None:
        with self._store.transaction():
            head = self._unchanged_head(proven.name, proven.digest)
            self._use(Clearance).require_for_publishing(head)
            if not self._is_proven(head):
                raise Conflict(f"The tests of {head.name} changed while it was being published. Publish it again.")
            live = self._store.tools.live(head.name)
            if live is None or live.version != head.version:
                self._store.tools.make_live(head)
                unsent = head.grants.systems and self._use(Recordings).unsent(head.name)
                self._audit("publish", head, detail={"digest": head.digest} | ({"not_sent": True} if unsent else {}))

    def caveats(self, revision: Revision) -> list[str]:
        tool = self._store.tools.get(revision.name)
        behind = [
            f"The {agent} agent stays on v{pinned}. To move it, run `toolkiln agents attach {agent} {revision.name}`."
            for agent, pinned in (tool.pins if tool else {}).items()
            if pinned != revision.version
        ]
        recorded = self._use(Recordings).caveats(revision) if revision.grants.systems else ()
        return [*self._approval_lost(revision), *recorded, *behind]

    def _approval_lost(self, revision: Revision) -> list[str]:
        """Since the version that was live last, whether or not this one has taken its place yet."""
        others = (one for one in self._store.tools.versions(revision.name) if one.version != revision.version)
        if not (version := live_last(others)):
            return []
        lost = revision.approval_lost_since(self._store.tools.revision(revision.name, version))
        return [f"Unlike v{version}, it may {lost}."] if lost else []

    def _is_proven(self, head: Revision) -> bool:
        return self._store.tools.ran_ok(head) and not self._store.examples.of(head.name, unproven_by=head.digest)

    def _way_out(self, head: Revision, example: Example, run: Run) -> str:
        command = f"toolkiln tools examples {head.name}"
        if (renames := self._use(Examples).renames(head)).keys() & example.input.keys():
            renamed = renames_in_words(renames)
            return f"It seems that {renamed}. If so, `{command} --carry-over` renames that in every example."
        live = f"If the newest live test of this input failed only by chance, run `{command_to_test(run)}`. "
        return live * any(asked.how == "replayed" for asked in run.requests) + (
            "Fix the tool. If the example is wrong, test the same input with the right value, "
            f"or run `{command} --drop {example.id}`."
        )

    def _record(self, revision: Revision, cases: Sequence[Case], *, ran_ok: bool, passed: bool) -> list[Example]:
        """Returns the examples that were replaced."""
        replaced = []
        with self._store.transaction():
            self._head(revision.name)
            self._store.tools.note_test(revision, passed)
            if ran_ok:
                self._store.tools.mark_ran_ok(revision)
            for case in cases:
                if case.has_expect:
                    example, old = (
                        (case, None) if isinstance(case, Example) else self._use(Examples).keep(revision, case)
                    )
                    self._store.examples.set_passed(example, revision.digest if passed else None)
                    replaced += [old] if old else []
        return replaced

    def _unchanged_head(self, name: str, digest: str | None) -> Revision:
        head = self._head(name)
        if digest not in (None, head.digest):
            raise Conflict(
                f"{name} was changed in the meantime, and is now v{head.version}. Nothing was published. "
                "Look at the new version, then publish that."
            )
        return head
