"""The folder on disk that `pull`, `check` and `push` work on, and its record of what it last agreed on."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from toolkiln.disk import replace_files
from toolkiln.domain.errors import Conflict, ToolkilnError
from toolkiln.domain.folders import (
    GONE,
    OF_ANOTHER,
    ONE_EXPORT,
    PATH,
    SEEN,
    Agreed,
    Files,
    Pulled,
    Seen,
    connections_of_others,
    fingerprint,
    items_in,
)
from toolkiln.domain.tools import SUFFIXES
from toolkiln.services.library.folders.reading import text_of_file

_LINE = TypeAdapter(tuple[str, str, Seen])
"""A library's id, an item, and what they agreed on."""
_OF_A_TOOL = (*(ending for endings in SUFFIXES.values() for ending in endings), ".json")


class WorkingCopy:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_an_export = any(folder.glob("*.examples.json")) and not (folder / "tools").is_dir()

    def files(self) -> dict[str, str]:
        if self._is_an_export:
            found = {f"{ONE_EXPORT}/{path.name}": path for path in self._folder.iterdir()}
        else:
            paths = [
                path for pattern in ("tools/*/*", "agents/*", "connections/*") for path in self._folder.glob(pattern)
            ]
            found = {path.relative_to(self._folder).as_posix(): path for path in paths}
            self._refuse_strays(found)
        endings = (*_OF_A_TOOL, ".toml")
        return {
            name: text_of_file(path)
            for name, path in found.items()
            if _is_wanted(path, endings) and PATH.fullmatch(name)
        }

    def required_files(self) -> dict[str, str]:
        if not (files := self.files()):
            raise ToolkilnError(
                f"{self._folder} holds no tool, agent or connection. `toolkiln pull DIR` makes such a folder."
            )
        return files

    def seen(self) -> Agreed:
        path, agreed = self._folder / SEEN, Agreed()
        lines = text_of_file(path).splitlines() if path.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    library, item, seen = _LINE.validate_json(line)
                    agreed.setdefault(library, {})[item] = seen
            except ValidationError:
                advice = "If git left a conflict there, keep either side. Otherwise delete that line."
                raise ToolkilnError(f"{path}, line {number} cannot be read. {advice}") from None
        return agreed

    def remember(self, seen: Agreed) -> None:
        if not self._is_an_export:
            self._write({SEEN: _as_text(seen)})

    def take(self, pulled: Pulled, *, overwrite: bool) -> tuple[list[str], list[str]]:
        """Returns the files that changed, and notes on what was left."""
        if self._is_an_export:
            raise ToolkilnError(f"{self._folder} is the export of one tool. Pull into another folder.")
        local, theirs, agreed = items_in(self.files()), items_in(pulled.files), self.seen()
        seen = {item: one for item, one in agreed.get(pulled.library, {}).items() if item in theirs or item in local}
        edited = {item for item, own in local.items() if item not in seen or seen[item].folder != fingerprint(own)}
        edited = {item for item in edited & theirs.keys() if fingerprint(local[item]) != fingerprint(theirs[item])}
        kept = set() if overwrite else edited
        foreign = kept & connections_of_others(local, agreed, pulled.library)
        unseen = {item for item in kept if item not in seen or seen[item].library != fingerprint(theirs[item])}
        if both := sorted(unseen - foreign):
            raise Conflict(
                f"Nothing was pulled, since these differ here and in the library: {', '.join(both)}. "
                "Commit your edits, pull with --overwrite, and merge the two."
            )
        taken = {item: own for item, own in theirs.items() if item not in kept}
        seen |= {item: Seen(folder=fingerprint(own), library=fingerprint(own)) for item, own in taken.items()}
        for item in (item for item in taken if item.startswith("connections/")):
            # An edit of this file is no longer one of what another library agreed on.
            for others in agreed.values():
                if item in others and others[item].folder != seen[item].folder:
                    del others[item]
        texts = {path: text for own in taken.values() for path, text in own.items()}
        changed = self._write(texts | {SEEN: _as_text(agreed | {pulled.library: seen})})
        for item in taken.keys() & local.keys():
            # Such as its source in another language. A file of the user's own is no part of what was agreed.
            for path in local[item].keys() - taken[item].keys():
                if path.endswith(".packages.json") or _has_a_successor(path, taken[item]):
                    (self._folder / path).unlink()
                    changed.append(path)
        notes = [f"{item} has edits that are not pushed, so it stays." for item in sorted(kept - foreign)]
        notes += [f"{item} {OF_ANOTHER}" for item in sorted(foreign)]
        for item in sorted(local.keys() - theirs.keys()):
            notes.append(f"{item} {GONE}" if item in seen else f"{item} is not in the library yet.")
        return changed, notes

    def _write(self, texts: Mapping[str, str]) -> list[str]:
        contents = {self._folder / name: text.encode(errors="backslashreplace") for name, text in texts.items()}
        changed = {path: data for path, data in contents.items() if not (path.is_file() and path.read_bytes() == data)}
        for path in changed:
            path.parent.mkdir(parents=True, exist_ok=True)
        replace_files(changed, private=[path for path in changed if path.name.endswith(".recordings.json")])
        return [path.relative_to(self._folder).as_posix() for path in changed]

    def _refuse_strays(self, found: Mapping[str, Path]) -> None:
        """A check that passed over them would say nothing of them."""
        strays = [path for path in self._folder.glob("tools/*") if _is_wanted(path, _OF_A_TOOL)]
        endings = (*_OF_A_TOOL, ".toml", ".yaml", ".yml")
        strays += [path for name, path in found.items() if _is_wanted(path, endings) and not PATH.fullmatch(name)]
        if strays:
            raise ToolkilnError(
                f"{strays[0]} is not where it would be read. A tool's files go in tools/NAME/, "
                "an agent in agents/NAME.toml, and a connection in connections/NAME.toml."
            )


def _has_a_successor(path: str, pulled: Files) -> bool:
    return not path.endswith((".json", ".toml")) and any(Path(path).stem == Path(other).stem for other in pulled)


def _is_wanted(path: Path, endings: tuple[str, ...]) -> bool:
    return path.name.endswith(endings) and not path.name.startswith(".") and path.is_file()


def _as_text(agreed: Agreed) -> str:
    """An item a line, so that two branches seldom clash in it."""
    entries = ((library, item, agreed[library][item]) for library in sorted(agreed) for item in sorted(agreed[library]))
    return "".join(f"{_LINE.dump_json(entry).decode()}\n" for entry in entries)
