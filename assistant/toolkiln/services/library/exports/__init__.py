"""A tool as a folder: its file, its examples, their recordings and a test."""

import json
from collections.abc import Collection
from pathlib import Path

from toolkiln import languages
from toolkiln.disk import replace_files
from toolkiln.domain.errors import Conflict, ToolkilnError
from toolkiln.domain.tools import Revision
from toolkiln.services.backend import Service
from toolkiln.services.library import sources
from toolkiln.services.library.examples import Examples
from toolkiln.services.library.exports.recordings import RecordingFiles
from toolkiln.services.library.history import History

EXAMPLES, RECORDINGS, PACKAGES = ".examples.json", ".recordings.json", ".packages.json"


class Exports(Service):
    def files(self, name: str, version: int | None = None, recordings: bool = False) -> dict[str, str]:
        """Each file's text, by its name."""
        revision, texts = self._texts(name, version, recordings)
        self._audit("export", revision, detail={"files": list(texts)})
        return texts

    def write(self, name: str, folder: Path, version: int | None, overwrite: bool, recordings: bool) -> list[Path]:
        revision, texts = self._texts(name, version, recordings)
        contents = {folder / file: text.encode(errors="backslashreplace") for file, text in texts.items()}
        try:
            changed = [path for path, data in contents.items() if not (path.is_file() and path.read_bytes() == data)]
            if not overwrite and (taken := [str(path) for path in changed if path.exists() or path.is_symlink()]):
                raise Conflict(
                    f"Nothing was written, since that would replace {', '.join(taken)}. "
                    "Choose another folder, or add --overwrite."
                )
            folder.mkdir(parents=True, exist_ok=True)
            # A link is replaced, and its target left alone.
            private = [path for path in contents if path.name.endswith(RECORDINGS)]
            replace_files({path: contents[path] for path in [*changed, *private]}, private=private)
        except OSError as error:
            raise ToolkilnError(f"Could not write to {folder}: {error.strerror}. Choose another folder.") from None
        self._audit("export", revision, detail={"files": list(texts)})
        return list(contents)

    def _texts(self, name: str, version: int | None, recordings: bool) -> tuple[Revision, dict[str, str]]:
        self._actor.require("author", "export tools")
        if recordings:
            # A recording holds a server's whole reply. An author may see only what reviewed code returns of it.
            self._actor.require("admin", "export recordings")
        revision = self._head(name) if version is None else self._use(History).revision(name, version)
        return revision, self.own_files(revision, recordings, with_test=True)

    def own_files(self, revision: Revision, recordings: bool, *, with_test: bool) -> dict[str, str]:
        name, language = revision.name, languages.named(revision.language)
        (stem, tests), renames = language.exported(revision), self._use(Examples).renames(revision)
        examples = [example.renamed(renames).as_keywords() for example in self._store.examples.of(name)]
        texts = {
            stem + language.suffixes[0]: revision.source,
            f"{stem}{EXAMPLES}": _json_list([json.dumps(example, ensure_ascii=False) for example in examples]),
            **(tests if with_test else {}),
        }
        if revision.packages and not with_test:
            locked = {"for": revision.requirements, "packages": revision.packages}
            texts[f"{stem}{PACKAGES}"] = json.dumps(locked, indent=2) + "\n"
        if recordings and revision.grants.systems:
            recorded = self._use(RecordingFiles).lines(name, renames)
            texts[f"{stem}{RECORDINGS}"] = _json_list(recorded)
        return texts


def _json_list(items: list[str]) -> str:
    """One item a line, so that the file reads and diffs well."""
    return "[\n  " + ",\n  ".join(items) + "\n]\n" if items else "[]\n"


def tool_file(folder: str, names: Collection[str]) -> str:
    programs = [path for path in map(Path, names) if languages.of_file(path)]
    exported = [path for path in programs if path.with_suffix(EXAMPLES).name in names]
    found = exported or [path for path in programs if not sources.NO_TOOL.search(path.name)]
    if len(found) != 1:
        held = f"several tools ({', '.join(sorted(path.name for path in found)[:10])})" if found else "no tool"
        raise ToolkilnError(
            f"{folder} holds {held}. Give a folder with one, or add a file and then its examples with `tools test`."
        )
    return found[0].name
