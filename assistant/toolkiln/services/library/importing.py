"""Brings in all the tools of a file or a folder. Each goes through the gate as any other source does."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from pathlib import Path

from toolkiln import languages
from toolkiln.domain.errors import NotFound, Refused, ToolkilnError, Unavailable
from toolkiln.domain.grants import Grants
from toolkiln.languages import needs
from toolkiln.languages.headers import with_options
from toolkiln.languages.language import Language
from toolkiln.languages.pieces import Piece, Toolkit
from toolkiln.services.access import paths
from toolkiln.services.backend import Service
from toolkiln.services.library import sources
from toolkiln.services.library.packages import NamedPackages
from toolkiln.services.library.reimporting import Reimporting
from toolkiln_sandbox.findings import Finding, Unacceptable

_MOST_FILES = 500
_NOT_THE_USERS = re.compile(r"\..*|__pycache__|node_modules|site-packages|venv|dist|build|tests?")
_OF_A_PROJECT = (".git", "pyproject.toml")

LeftOut = dict[str, list[Finding]]


@dataclass(frozen=True)
class _File:
    path: Path
    text: str
    language: Language


class Importing(Service):
    def run(self, path: Path, only: list[str] | None, packages: list[str]) -> tuple[list[str], LeftOut]:
        """The names of the tools that are now in the library, and why the others are not."""
        self._actor.require("admin", "import from this machine's files")
        found, refused = self._found(path)
        if only is not None:
            names = {piece.name for _, piece in found}
            if unknown := [name for name in only if name not in names]:
                advice = f"It has: {', '.join(sorted(names)[:30]) or 'none'}."
                raise NotFound.among(f"tool in {path}", unknown[0], names, advice)
            found, refused = [(file, piece) for file, piece in found if piece.name in only], {}
        if not (found or refused):
            raise ToolkilnError(f"{path} holds no tool. Give Python, JavaScript or TypeScript with a function in it.")
        by_name: dict[str, list[tuple[_File, Piece]]] = {}
        for file, piece in found:
            by_name.setdefault(piece.name, []).append((file, piece))
        added = []
        for name, [(file, piece), *namesakes] in sorted(by_name.items()):
            # A file that only hands another's tool to an agent gives the same code again, and may add an approval.
            asks = [other.options["approval"] for _, other in namesakes if other.options.get("approval")]
            asking = reduce(Piece.with_options, ({"approval": one} for one in asks), piece)
            if rivals := [other.path.name for other, rival in namesakes if _lines(rival) != _lines(piece)]:
                reason = f"Different tools in {file.path.name} and {rivals[0]} have this name."
                refused[name] = [Finding(1, reason, "Rename one, or import only one file.")]
            elif findings := self._add(file, asking, packages):
                refused[name] = findings
            else:
                added.append(name)
                if piece.carried:
                    self._job.report(f"The source of {name} holds a copy of {', '.join(piece.carried)}.")
        return added, refused

    def _found(self, path: Path) -> tuple[list[tuple[_File, Piece]], LeftOut]:
        folder = path if path.is_dir() else path.parent
        if len(places := list(islice(_files_in(path), _MOST_FILES + 1))) > _MOST_FILES:
            raise ToolkilnError(f"{path} holds more than {_MOST_FILES} source files. Give the folder of the tools.")
        root, kits, refused = _project_around(folder), dict[_File, Toolkit](), LeftOut()
        for place in places:
            label = str(place.relative_to(folder))
            try:
                file = _File(place, sources.text_of(place, ()), _language_of(place))
                kits[file] = self._toolkit(file, root)
            except (Unacceptable, Refused) as problem:
                refused[label] = problem.findings
            except RecursionError:
                refused[label] = [Finding(1, "It is nested too deeply.", "Break that into steps.")]
        # A public function of a module that another imports is a helper.
        helpers = {place for kit in kits.values() if kit.pieces for place in kit.borrowed}
        return [
            (file, piece)
            for file, kit in kits.items()
            for piece in kit.pieces
            if piece.is_marked or file.path.resolve() not in helpers
        ], refused

    def _toolkit(self, file: _File, root: Path) -> Toolkit:
        header, mistakes = file.language.header(file.text)
        # Each tool gets a new header, so one with a mistake would be lost in silence, with its `approval`.
        if mistakes and (re.search(r"(?i)tool\.\w*kiln", file.text) or "approval" in "".join(header.lines)):
            raise Refused(mistakes)
        kit = file.language.toolkit(file.text, file.path, root)
        # A file that was written for toolkiln is one tool, and needs no cutting.
        if header.options.model_fields_set:
            with suppress(Unacceptable):
                entry = file.language.screen(file.text, self._backend.settings, file.path).entry
                if header.options.approval or not any(piece.options.get("approval") for piece in kit.pieces):
                    return Toolkit([Piece(entry.name, entry.function, file.text)])
        shared = header.options.model_dump(exclude_unset=True, exclude={"entry", "name", "title"})
        return replace(kit, pieces=[piece.with_options(shared) for piece in kit.pieces])

    def _add(self, file: _File, piece: Piece, packages: list[str]) -> list[Finding]:
        source = piece.source
        folders = [*filter(None, [piece.working_folder]), file.path.parent, Path.cwd()]
        try:
            if piece.findings:
                raise Refused(piece.findings)
            if piece.options:
                source = self._with_header(file.language, piece)
            source = self._use(NamedPackages).given_to(
                piece.name, source, file.language, packages, takes_all=bool(piece.framework_uses)
            )
            self._use(Reimporting).save(piece.name, source, file.language, file.path.name, folders, file.path)
        except Refused as refusal:
            if piece.framework_uses and not packages:
                return [_located(finding, file.text, file, piece) for finding in piece.framework_uses]
            return [_located(finding, source, file, piece) for finding in refusal.findings]
        except Unavailable:
            raise
        except ToolkilnError as error:
            return [_located(Finding(0, str(error), ""), source, file, piece)]
        return []

    def _with_header(self, language: Language, piece: Piece) -> str:
        def is_still_to_grant(text: str) -> bool:
            is_settled = piece.working_folder and (not text.startswith(("/", "~")) or text.endswith(".py"))
            # Code that names /home or ~/.ssh/config as likely keeps away from them, and nobody is asked here.
            if is_settled or not Path(text).suffix or re.search(r"(^|/)\.\w", text):
                return False
            place = paths.find(text, [Path.cwd()])
            return place is not None and Path(place.real).is_file()

        source = with_options(language, piece.source, piece.options, piece.pins)
        connections = {one.name: one.is_api for one in self._store.connections.all()}
        return with_options(language, source, needs.of(language, source, [], is_still_to_grant, connections, Grants()))


def _project_around(folder: Path) -> Path:
    """What its files may import from: the repository, or else the outermost package."""
    folder = folder.resolve()
    for place in (folder, *folder.parents):
        if Path.home().is_relative_to(place):
            break
        if any((place / name).exists() for name in _OF_A_PROJECT):
            return place
    while (folder.parent / "__init__.py").exists() and folder != folder.parent:
        folder = folder.parent
    return folder


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, inside, names in os.walk(path):
        inside[:] = sorted(name for name in inside if not _NOT_THE_USERS.fullmatch(name))
        files = (Path(folder, name) for name in sorted(names) if not sources.NO_TOOL.search(name))
        yield from (file for file in files if languages.of_file(file) and file.is_file())


def _language_of(file: Path) -> Language:
    if not (language := languages.of_file(file)):
        raise ToolkilnError(f"{file} is not Python, JavaScript or TypeScript. Give such a file, or a folder.")
    return language


def _lines(piece: Piece) -> set[str]:
    return set(filter(None, piece.source.split("\n")))


def _located(finding: Finding, source: str, file: _File, piece: Piece) -> Finding:
    """With the line of the user's own file that has the same text, or else the tool's first."""
    lines = [line.strip() for line in file.text.split("\n")]
    text = "".join(source.split("\n")[finding.line - 1 : finding.line]).strip()
    start = next((at for at, line in enumerate(lines) if re.search(rf"\b{re.escape(piece.function)} ?[(\"']", line)), 0)
    same = [at for at, line in enumerate(lines) if text and line == text]
    at = next((at for at in same if at >= start), same[-1] if same else start)
    return Finding(at + 1, f"In {file.path.name}: {finding.reason}", finding.fix)
