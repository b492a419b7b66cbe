"""Many examples at once, from a file or its text. Either all are kept or none."""

from pathlib import Path

from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Run
from toolkiln.domain.tools import Revision
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln.services.calls.route import Calls
from toolkiln.services.library import example_files
from toolkiln.services.library.example_files import Row
from toolkiln.services.library.proof import Proof

Source = Path | str | bytes
_ENDINGS = (".csv", ".tsv", ".xlsx", ".json", ".jsonl")


class ExampleSets(Service):
    def read(self, revision: Revision, source: Source, *, verbatim: bool = False, label: str = "") -> list[Row]:
        label = label or _label(source)
        rows = example_files.read(_contents(source), revision, label, verbatim=verbatim)
        secrets = self._use(Secrets)
        for row in rows:
            try:
                if row.case.has_expect:
                    secrets.refuse_in_example(row.case)
            except ToolkilnError as error:
                raise example_files.refusal(label, row.where, str(error)) from None
        return rows

    def test(self, name: str, source: Source) -> list[Run]:
        self._actor.require("author", "test tools")
        head, calls = self._head(name), self._use(Calls)
        if not (rows := self.read(head, source)):
            raise example_files.refusal(_label(source), None, "it holds no examples.")
        tested = []
        saved = {example.key: example for example in self._store.examples.of(name)}
        for row in self._job.counted(f"Testing the examples of {name}", rows):
            # A row that is a saved example already replays that example's recording.
            known = saved.get(row.case.key)
            is_saved = known and row.case.has_expect and known.expects_the_same(row.case)
            run = calls.run(head, known if known and is_saved else row.case, "test")
            # Only the tool's own validators can tell that some values do not fit.
            if run.failure == "cancelled" or (run.failure == "arguments" and not run.passed):
                raise example_files.refusal(_label(source), row.where, run.error or "")
            tested.append((row.case, run))
        return self._use(Proof).keep_all(head, tested)

    def test_saved(self, name: str) -> list[Run]:
        head, calls = self._head(name), self._use(Calls)
        if not (saved := self._store.examples.of(name)):
            raise ToolkilnError(f"{name} has no examples yet. Test it with an input and the result that you expect.")
        tested = []
        for example in self._job.counted(f"Testing the examples of {name}", saved):
            if (run := calls.run(head, example, "test")).failure == "cancelled":
                raise ToolkilnError(run.error)
            tested.append((example, run))
        return self._use(Proof).keep_all(head, tested)


def _label(source: Source) -> str:
    return source.name if isinstance(source, Path) else "The examples"


def _contents(source: Source) -> str | bytes:
    if isinstance(source, str) and "\n" not in source and source.lower().endswith(_ENDINGS):
        raise ToolkilnError(f"{source[:100]!r} was taken as the examples' own text. Pass a file as a pathlib.Path.")
    if not isinstance(source, Path):
        return source
    try:
        with source.open("rb") as file:
            return file.read(example_files.LARGEST_FILE + 1)
    except OSError as error:
        raise ToolkilnError(
            f"Could not read {source}: {error.strerror}. Give a JSON, JSON Lines, CSV or xlsx file."
        ) from None
