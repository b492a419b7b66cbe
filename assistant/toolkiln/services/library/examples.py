"""Keeping, correcting, carrying over and dropping examples. Each change is audited."""

from collections.abc import Mapping, Sequence

from toolkiln.domain import signatures
from toolkiln.domain.errors import NotFound, ToolkilnError
from toolkiln.domain.runs import Case, Example, Run, without_lines
from toolkiln.domain.tools import Revision
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import NO_EXPECTED_ERROR
from toolkiln_sandbox.values import problem_with


class Examples(Service):
    def keep(self, revision: Revision, case: Case) -> tuple[Example, Example | None]:
        """The example, and the one that it replaced: a new expectation for a known input is a correction."""
        with self._store.transaction():
            known = next(iter(self._store.examples.of(revision.name, like=case)), None)
            if known and known.covers(case):
                # A weaker case comes back as it was tested, so that its pass is not taken for the example's.
                weaker = known.model_copy(update={"kind": case.kind, "expect": case.expect})
                return known if known.expects_the_same(case) else weaker, None
            if known:
                self._store.examples.drop(known)
                self._audit("drop_example", revision, detail={"id": known.id})
            example = self._store.examples.add(revision.name, case, self._actor.name)
            self._audit("add_example", revision, detail={"id": example.id} | ({"replaces": known.id} if known else {}))
        return example, known

    def to_run(self, revision: Revision) -> list[Example]:
        """Before it goes live: those that it has not passed, or all if it reads files, which may have changed."""
        return self._store.examples.of(revision.name, unproven_by=None if revision.grants.read else revision.digest)

    def contradicted_by(self, name: str, cases: Sequence[Case]) -> list[Example]:
        """The examples that keeping `cases` would replace."""
        given = {case.key: case for case in cases if case.has_expect}
        saved = self._store.examples.of(name)
        return [example for example in saved if not example.covers(given.get(example.key, example))]

    def confirm(self, name: str, run: Run, fields: Sequence[str] | None, only_that_it_runs: bool) -> Run:
        self._actor.require("author", "confirm examples")
        head = self._head(name)
        if run.tool != head.name:
            raise ToolkilnError(f"That is a run of {run.tool}, not of {name}. Run {name}, and confirm that.")
        if problem := problem_with(run.input, limits.INPUT_BYTES):
            raise ToolkilnError(f"That run's input {problem}. Confirm a run just as a test gave it.")
        case = _case_from(run, fields, only_that_it_runs)
        if run.is_slip:
            raise ToolkilnError(f"That run cannot be an example. It gave this {run.outcome}\n{NO_EXPECTED_ERROR}")
        if not case.is_met_by(run.result, run.failure, run.error, fits=head.accepts(list(run.input))):
            raise ToolkilnError(f"That run cannot be an example. {run.in_words()}")
        self._use(Secrets).refuse_in_example(case)
        # Not marked as passed: a run that is handed in proves nothing, so publishing reruns it.
        _, replaced = self.keep(head, case)
        return run.model_copy(
            update={"matched": True, "expect": case.expect, "expect_kind": case.kind, "replaced": replaced}
        )

    def drop(self, name: str, example_id: int) -> Example:
        self._actor.require("author", "drop examples")
        with self._store.transaction():
            head = self._head(name)
            example = next((saved for saved in self._store.examples.of(name) if saved.id == example_id), None)
            if example is None:
                raise NotFound(f"{name} has no example {example_id}. `toolkiln tools examples {name}` lists them.")
            self._store.examples.drop(example)
            self._audit("drop_example", head, detail={"id": example.id})
        return example

    def renames(self, revision: Revision) -> dict[str, str]:
        """The names in saved examples that `revision`, which may be a draft, seems to have renamed."""
        used = {name for example in self._store.examples.of(revision.name) for name in example.input}
        if not (stale := used - set(revision.parameters)):
            return {}
        found: dict[str, str] = {}
        for earlier in self._store.tools.history(revision.name):
            found = signatures.renames(earlier, revision) | found
        return {was: now for was, now in found.items() if was in stale}

    def carry_over(self, name: str, renames: Mapping[str, str] | None = None) -> list[Example]:
        """Rename parameters in every example, and return those that changed."""
        self._actor.require("author", "change examples")
        with self._store.transaction():
            head = self._head(name)
            renames = dict(renames or self.renames(head))
            self._check(head, renames)
            saved = self._store.examples.of(name)
            by_key = {example.key: example for example in saved}
            carried = [new for old in saved if (new := old.renamed(renames)).key != old.key]
            if not carried:
                raise ToolkilnError(f"No example of {name} uses {', '.join(renames)}, so nothing was changed.")
            for example in carried:
                twin = by_key.setdefault(example.key, example)
                if twin is example:
                    self._store.recordings.follow_example(name, example.id, example.key)
                    self._store.examples.set_input(example)
                elif twin.expects_the_same(example):
                    self._store.examples.drop(example)
                else:
                    raise ToolkilnError(
                        f"Nothing was changed: once renamed, {example.in_words()}, but {twin.in_words()}. "
                        f"Drop the wrong one with `toolkiln tools examples {name} --drop ID`."
                    )
            self._audit("carry_examples", head, detail={"renames": renames, "ids": [one.id for one in carried]})
        return [by_key[example.key] for example in carried]

    def _check(self, head: Revision, renames: dict[str, str]) -> None:
        if not renames:
            raise ToolkilnError(f"No renamed parameter was found in {head.name}. If there is one, name it as OLD=NEW.")
        targets = list(renames.values())
        if unknown := [name for name in targets if name not in head.parameters]:
            raise ToolkilnError(f"{head.name} has no parameter {unknown[0]!r}. It takes: {', '.join(head.parameters)}.")
        if len(set(targets)) < len(targets):
            raise ToolkilnError("Two parameters cannot take the same new name. Give each its own.")


def _case_from(run: Run, fields: Sequence[str] | None, only_that_it_runs: bool) -> Case:
    if only_that_it_runs:
        return run.as_case(expect_runs=True)
    if not run.ok:
        # The exception's type, so that rewording its message does not break the example.
        kind = without_lines(run.error or "").partition(":")[0].split("\n")[0]
        return run.as_case(expect_error=kind if run.failure == "exception" else True)
    if fields is None:
        return run.as_case(run.result)
    present = run.result if isinstance(run.result, dict) else {}
    if missing := [field for field in fields if field not in present]:
        raise ToolkilnError(f"The result has no field {missing[0]!r}. It has: {', '.join(present) or 'no fields'}.")
    return run.as_case(expect_fields={field: present[field] for field in fields})
