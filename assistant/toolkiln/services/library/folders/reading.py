"""One tool's files, taken through the gate. Nothing is stored until `keep`."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError

from toolkiln import languages
from toolkiln.domain.base import show
from toolkiln.domain.errors import Busy, Refused, ToolkilnError
from toolkiln.domain.folders import ONE_EXPORT, Files, Lock, Verdict
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Network
from toolkiln.services.access.paths import Search
from toolkiln.services.backend import Service
from toolkiln.services.calls.route import Calls
from toolkiln.services.library import example_files, exports, sources
from toolkiln.services.library.authoring import Authoring
from toolkiln.services.library.example_sets import ExampleSets
from toolkiln.services.library.examples import Examples
from toolkiln.services.library.exports.recordings import Entry, RecordingFiles, recordings_in
from toolkiln_sandbox import limits

_LARGEST_FILE = 64 * limits.MB
_UNRECORDED = (
    "No recording answers its requests. Test that input in the library. "
    "For a check, an admin then pulls with --recordings."
)


@dataclass(frozen=True)
class ToolFolder:
    file: str
    draft: Revision
    cases: list[Case]
    recordings: list[Entry]
    lock: Lock | None


class ToolFolders(Service):
    def read(self, item: str, files: Files, folder: Path | None) -> ToolFolder:
        """`folder` holds the item, if it is on this machine. An error names its file."""
        file = f"{item}/{exports.tool_file(item, [PurePosixPath(path).name for path in files])}"
        try:
            # A clone may hold a sample under the same name, and a live tool must not start to read that.
            tool = self._read(file, files, Search([folder / item, folder] if folder else [], is_only_for_new=True))
        except Refused as refusal:
            raise ToolkilnError("\n".join(f"{file}, {finding}" for finding in refusal.findings)) from None
        if item not in (f"tools/{tool.draft.name}", ONE_EXPORT):
            raise ToolkilnError(
                f"{file} holds the tool {tool.draft.name}. Give its folder that name, or the tool the folder's."
            )
        return tool

    def add(self, folder: Path) -> Revision:
        """Unlike a push, this runs no example, and drops or replaces none. Publishing runs them."""
        file = exports.tool_file(str(folder), [path.name for path in folder.glob("*")])
        files = {name: text_of_file(folder / name) for name in _beside(file) if (folder / name).exists()}
        tool = self._read(file, files | {file: sources.text_of(folder / file, ())}, Search([folder, Path.cwd()]))
        self._use(Authoring).announce_packages(tool.draft, tool.lock)
        examples, listed = self._use(Examples), _beside(file)[0]
        with self._store.transaction():
            if contradicted := examples.contradicted_by(tool.draft.name, tool.cases):
                raise example_files.refusal(
                    listed,
                    None,
                    f"it contradicts the saved {contradicted[0].in_words()}. To correct that, add {file} "
                    f"alone, then run `toolkiln tools test {tool.draft.name} --examples {listed}`.",
                )
            revision = self._use(Authoring).save(tool.draft)
            for case in tool.cases:
                examples.keep(revision, case)
            self._use(RecordingFiles).keep(revision, tool.recordings, {case.key for case in tool.cases})
        return revision

    def _read(self, file: str, files: Files, search: Search) -> ToolFolder:
        examples, recordings, packages = _beside(file)
        lock = _lock_in(packages, files[packages]) if packages in files else None
        language, name = languages.of_file(Path(file)), sources.name_from_file(Path(file))
        try:
            draft = self._use(Authoring).prepare(files[file], language, search, name, lock=lock)
        except Refused:
            raise
        except ToolkilnError as error:
            error.args = (f"{file}: {error}",)
            raise
        sets = self._use(ExampleSets)
        rows = sets.read(draft, files[examples].encode(), verbatim=True, label=examples) if examples in files else []
        recorded = recordings_in(files[recordings].encode(), recordings) if recordings in files else []
        return ToolFolder(file, draft, [row.case for row in rows if row.case.has_expect], recorded, lock)

    def verdicts(self, tool: ToolFolder, revision: Revision) -> list[Verdict]:
        """No request is sent: an example that uses the network replays its recording, or is not run."""
        cases = self._job.counted(f"Testing the examples of {revision.name}", tool.cases)
        return [self._verdict(tool.file, revision, case) for case in cases]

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
            if key not in saved:
                changes.append(f"new example: {_named(case)} should give {case.expectation}")
        self._use(RecordingFiles).keep(revision, tool.recordings, wanted)
        return changes

    def _verdict(self, file: str, revision: Revision, case: Case) -> Verdict:
        about: dict[str, Any] = {"file": file, "name": _named(case), "is_of_an_example": True}
        try:
            run = self._use(Calls).run(revision, case, "test", network=Network(offline=True))
        except Busy:
            raise
        except ToolkilnError as error:
            return Verdict(outcome="not run", text=str(error), **about)
        if run.failure == "cancelled":
            raise ToolkilnError(run.error)
        if run.failure == "unrecorded":
            return Verdict(outcome="not run", text=_UNRECORDED, **about)
        if not run.passed:
            return Verdict(outcome="failed", text=run.in_words(), **about)
        return Verdict(outcome="passed", **about)


def text_of_file(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            limit = f"{_LARGEST_FILE // limits.MB} MB"
            raise ToolkilnError(f"{path} is past the size limit of {limit}. Move it out of the folder.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ToolkilnError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise ToolkilnError(f"Could not read {path}: {error.strerror}. Mend that, or remove it.") from None


def _beside(file: str) -> list[str]:
    """The names of its examples, its recordings and its locked packages."""
    endings = (exports.EXAMPLES, exports.RECORDINGS, exports.PACKAGES)
    return [str(PurePosixPath(file).with_suffix(ending)) for ending in endings]


def _named(case: Case) -> str:
    return show(case.input) + (f" with {show(case.setting)}" if case.setting else "")


def _lock_in(path: str, text: str) -> Lock:
    try:
        return Lock.model_validate_json(text)
    except ValidationError as error:
        raise ToolkilnError(
            f"{path} cannot be used: {error.errors()[0]['msg']}. Pull it again, or remove it."
        ) from None
