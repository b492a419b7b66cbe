"""Brings in all the tools of a file or a folder. Each goes through the gate as any other source does."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from toolkiln import languages
from toolkiln.domain.errors import NotFound, Refused, ToolkilnError, Unavailable
from toolkiln.domain.grants import Grants
from toolkiln.languages.headers import with_options
from toolkiln.languages.language import Language
from toolkiln.languages.pieces import Piece, Toolkit
from toolkiln.services.backend import Service
from toolkiln.services.library import sources
from toolkiln.services.library.authoring import Authoring
from toolkiln_sandbox.findings import Finding, Unacceptable

_MOST_FILES = 500
_NOT_THE_USERS = re.compile(r"\..*|__pycache__|node_modules|site-packages|venv|dist|build|tests?")
_NO_TOOLS = re.compile(r"^(\.|test_|conftest\.|setup\.py)|_test\.|\.(test|spec|d|config)\.")

LeftOut = dict[str, list[Finding]]


class Importing(Service):
    def run(self, path: Path, only: list[str] | None) -> tuple[list[str], LeftOut]:
        """The names of the tools that are now in the library, and why the others are not."""
        self._actor.require("admin", "import from this machine's files")
        found, refused = self._found(path)
        if only is not None:
            names = {piece.name for _, piece in found}
            for name in (name for name in only if name not in names):
                raise NotFound.among(
                    f"tool in {path}", name, names, f"It has: {', '.join(sorted(names)[:30]) or 'none'}."
                )
            found, refused = [(file, piece) for file, piece in found if piece.name in only], {}
        if not (found or refused):
            raise ToolkilnError(f"{path} holds no tool. Give Python, JavaScript or TypeScript with a function in it.")
        by_name: dict[str, list[tuple[Path, Piece]]] = {}
        for file, piece in found:
            by_name.setdefault(piece.name, []).append((file, piece))
        added = []
        for name, [(file, piece), *namesakes] in sorted(by_name.items()):
            asks = {"approval": True} if any(other.options.get("approval") for _, other in namesakes) else {}
            # A file that only hands another's tool to an agent gives the same code again.
            if rivals := [other.name for other, rival in namesakes if _lines(rival) != _lines(piece)]:
                reason = f"Different tools in {file.name} and {rivals[0]} have this name."
                refused[name] = [Finding(1, reason, "Rename one, or import only one file.")]
            elif findings := self._add(file, replace(piece, options=asks | piece.options)):
                refused[name] = findings
            else:
                added.append(name)
        return added, refused

    def _found(self, path: Path) -> tuple[list[tuple[Path, Piece]], LeftOut]:
        root = path if path.is_dir() else path.parent
        if len(files := list(islice(_files_in(path), _MOST_FILES + 1))) > _MOST_FILES:
            raise ToolkilnError(f"{path} holds more than {_MOST_FILES} source files. Give the folder of the tools.")
        kits, refused = dict[Path, Toolkit](), LeftOut()
        for file in files:
            try:
                kits[file] = self._toolkit(file, root)
            except (Unacceptable, Refused) as problem:
                refused[str(file.relative_to(root))] = problem.findings
            except RecursionError:
                refused[str(file.relative_to(root))] = [
                    Finding(1, "It is nested too deeply.", "Break that into steps.")
                ]
        # A public function of a module that another imports is a helper.
        helpers = {file for kit in kits.values() if kit.pieces for file in kit.borrowed}
        pieces = [(file, piece) for file, kit in kits.items() for piece in kit.pieces]
        return [(file, piece) for file, piece in pieces if piece.is_marked or file.resolve() not in helpers], refused

    def _toolkit(self, file: Path, root: Path) -> Toolkit:
        text, language = sources.text_of(file, ()), _language_of(file)
        # A file that was written for toolkiln is one tool, and needs no cutting.
        if (header := language.header(text)[0]).options.model_fields_set:
            with suppress(Unacceptable):
                entry = language.screen(text, self._backend.settings, file).entry
                return Toolkit([Piece(entry.name, entry.function, text)])
        kit = language.toolkit(text, file, root)
        shared = header.options.model_dump(exclude_unset=True, exclude={"entry", "name", "title"})
        pieces = [replace(piece, options=piece.options | shared) for piece in kit.pieces]
        return replace(kit, pieces=pieces)

    def _add(self, file: Path, piece: Piece) -> list[Finding]:
        authoring, language, source = self._use(Authoring), _language_of(file), piece.source
        written = sources.text_of(file, ())
        try:
            if piece.findings:
                raise Refused(piece.findings)
            if piece.options:
                source = with_options(language, source, piece.options, piece.pins)
                source = authoring.with_header(source, language, None, [], Grants())
            authoring.save(authoring.prepare(source, language, [file.parent, Path.cwd()], None, file))
        except Refused as refusal:
            return [_located(finding, source, file, written, piece) for finding in refusal.findings]
        except Unavailable:
            raise
        except ToolkilnError as error:
            return [_located(Finding(0, str(error), ""), source, file, written, piece)]
        return []


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, inside, names in os.walk(path):
        inside[:] = sorted(name for name in inside if not _NOT_THE_USERS.fullmatch(name))
        files = (Path(folder, name) for name in sorted(names) if not _NO_TOOLS.search(name))
        yield from (file for file in files if languages.of_file(file) and file.is_file())


def _language_of(file: Path) -> Language:
    if not (language := languages.of_file(file)):
        raise ToolkilnError(f"{file} is not Python, JavaScript or TypeScript. Give such a file, or a folder.")
    return language


def _lines(piece: Piece) -> set[str]:
    return set(filter(None, piece.source.split("\n")))


def _located(finding: Finding, source: str, file: Path, written: str, piece: Piece) -> Finding:
    """With the line of the user's own file that has the same text, or else the tool's first."""
    lines = [line.strip() for line in written.split("\n")]
    text = "".join(source.split("\n")[finding.line - 1 : finding.line]).strip()
    start = next((at for at, line in enumerate(lines) if re.search(rf"\b{re.escape(piece.function)} ?[(\"']", line)), 0)
    same = [at for at, line in enumerate(lines) if text and line == text]
    at = next((at for at in same if at >= start), same[-1] if same else start)
    return Finding(at + 1, f"In {file.name}: {finding.reason}", finding.fix)
