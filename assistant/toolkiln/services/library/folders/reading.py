"""One tool's files, taken through the gate. Nothing is stored until `keep`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from toolkiln import languages
from toolkiln.domain.base import show
from toolkiln.domain.errors import Refused, ToolkilnError
from toolkiln.domain.folders import ONE_EXPORT, Files, Lock, Verdict
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Network
from toolkiln.services.backend import Service
from toolkiln.services.calls.route import Calls
from toolkiln.services.library import exports
from toolkiln.services.library.authoring import Authoring
from toolkiln.services.library.example_sets import ExampleSets
from toolkiln.services.library.examples import Examples
from toolkiln.services.library.exports.recordings import Entry, RecordingFiles, recordings_in

_UNRECORDED = "No recording answers its requests. Test it in the library, and pull with --recordings."


@dataclass(frozen=True)
class ToolFolder:
    file: str
    draft: Revision
    cases: list[Case]
    recordings: list[Entry]


class ToolFolders(Service):
    def read(self, item: str, files: Files, places: Sequence[Path]) -> ToolFolder:
        """`places` are where a relative path in `read` is looked for. An error names its file."""
        file = f"{item}/{exports.tool_file(item, [PurePosixPath(path).name for path in files])}"
        examples, recordings, packages = (
            str(PurePosixPath(file).with_suffix(ending))
            for ending in (exports.EXAMPLES, exports.RECORDINGS, exports.PACKAGES)
        )
        lock = _lock_in(packages, files[packages]) if packages in files else None
        try:
            language, name = languages.of_file(Path(file)), Path(file).stem
            draft = self._use(Authoring).prepare(files[file], language, places, name, lock=lock)
        except Refused as refusal:
            raise ToolkilnError("\n".join(f"{file}, {finding}" for finding in refusal.findings)) from None
        except ToolkilnError as error:
            raise ToolkilnError(f"{file}: {error}") from None
        if item not in (f"tools/{draft.name}", ONE_EXPORT):
            raise ToolkilnError(
                f"{file} holds the tool {draft.name}. Give its folder that name, or the tool the folder's."
            )
        sets = self._use(ExampleSets)
        rows = sets.read(draft, files[examples].encode(), verbatim=True, label=examples) if examples in files else []
        recorded = recordings_in(files[recordings].encode(), recordings) if recordings in files else []
        return ToolFolder(file, draft, [row.case for row in rows if row.case.has_expect], recorded)

    def verdicts(self, tool: ToolFolder, revision: Revision) -> list[Verdict]:
        """No request is sent: an example that uses the network replays its recording, or is not run."""
        return [self._verdict(tool.file, revision, case) for case in tool.cases]

    def keep(self, tool: ToolFolder, revision: Revision) -> list[str]:
        """The folder's examples become the tool's. Returns what that changed, in words."""
        examples, wanted = self._use(Examples), {case.key: case for case in tool.cases}
        saved, changes = {one.key: one for one in self._store.examples.of(revision.name)}, []
        for key, old in saved.items():
            if key not in wanted or not old.expects_the_same(wanted[key]):
                examples.drop(revision.name, old.id)
                instead = f"now gives {wanted[key].expectation}" if key in wanted else "is dropped"
                changes.append(f"{old.in_words()}, and {instead}")
        for key, case in wanted.items():
            examples.keep(revision, case)
            changes += [f"new example: {_named(case)} should give {case.expectation}"] * (key not in saved)
        self._use(RecordingFiles).keep(revision, tool.recordings, wanted)
        return changes

    def _verdict(self, file: str, revision: Revision, case: Case) -> Verdict:
        about = {"file": file, "name": _named(case)}
        try:
            run = self._use(Calls).run(revision, case, "test", network=Network(offline=True))
        except ToolkilnError as error:
            return Verdict(outcome="not run", text=str(error), **about)
        if run.failure == "cancelled":
            raise ToolkilnError(run.error)
        if run.failure == "unrecorded":
            return Verdict(outcome="not run", text=_UNRECORDED, **about)
        return (
            Verdict(outcome="passed", **about)
            if run.passed
            else Verdict(outcome="failed", text=run.in_words(), **about)
        )


def _named(case: Case) -> str:
    return show(case.input) + (f" with {show(case.setting)}" if case.setting else "")


def _lock_in(path: str, text: str) -> Lock:
    try:
        return Lock.model_validate_json(text)
    except ValidationError as error:
        raise ToolkilnError(
            f"{path} cannot be used: {error.errors()[0]['msg']}. Pull it again, or remove it."
        ) from None
