"""A tool's data files. Small ones go into its source, so its digest, diff, export and screening cover them."""

import ast
import glob
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from toolkiln.languages.python import uses
from toolkiln.languages.python.toolkits.parsed import Parsed, module_of
from toolkiln.languages.python.toolkits.paths import FROM_A_FILE, Paths, access_of
from toolkiln.masking import secrets
from toolkiln_sandbox import limits
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen.source import nodes_in

MOST_BYTES = 100 * limits.KB
_MOST_FILES = 100
_RELATIVE = re.compile(r"[\w.][\w ./*-]{0,200}\.\w{1,8}|[\w.][\w ./-]{0,200}/\*")
_NO_DATA = re.compile(r"\..*|.*\.(env|pyc?)")
_PRIVATE = re.compile(r"(?i)credential|secret|token|passw|private|service.?account|(?<![a-z])keys?\b|\.pem$|id_[re]")
_UNPACKING = '''\
def _unpacked(files, working_folder):
    """Lay the files that this tool was imported with in a new folder, and move in."""
    import os
    import pathlib
    import tempfile

    top = pathlib.Path(tempfile.mkdtemp())
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(text.encode())
    (top / working_folder).mkdir(parents=True, exist_ok=True)
    os.chdir(top / working_folder)
    return top
'''


class DataFiles:
    """Those that one tool names. They travel all together or not at all, since they share a folder."""

    def __init__(self, text: str, sources: Mapping[str, Path], beside: Path, root: Path) -> None:
        """`sources` has the path of each variable that stands for a `__file__`. `beside` is the tool's own folder."""
        self._code, self._root = Parsed(text), root
        used = self._code.names.globals_used(self._code.tree.body)
        self._sources = {name: path for name, path in sources.items() if name in used}
        patterns = sorted(set(Paths(self._code, self._sources).patterns()))
        opens = (about := uses.of(text)) and about.opens
        relative = [one for one in patterns if opens and _RELATIVE.fullmatch(one)]
        homes = [path.parent for path in self._sources.values()]
        found = {folder: self._matches(folder, relative) for folder in (beside, root, Path.cwd(), *homes)}
        self.working_folder = next((folder for folder, files in found.items() if files), beside)
        anchored = [one.removeprefix(FROM_A_FILE) for one in patterns if one.startswith(FROM_A_FILE)]
        # A folder that is joined with no name is handed on whole, as to a loader of templates.
        anchored += [f"{one}/**" for one in anchored if not any(other.startswith(f"{one}/") for other in anchored)]
        # A helper may join its own folder with a name that it is given.
        self._anchored = self._matches(root, anchored).union(*(found[home] for home in homes))
        self._relative = found[self.working_folder]
        self._files = sorted(self._anchored | self._relative)
        self.names = [os.path.relpath(path, beside) for path in self._files]
        if len(self._files) > _MOST_FILES:
            reason = f"It may read any of more than {_MOST_FILES} data files."
            raise Unacceptable(Finding(0, reason, "Give it their folder as a full path, and list that in `read`."))

    def embedded(self) -> str | None:
        """The tool with its files inside. None if it has none, or if they cannot travel."""
        if not self._files or not all(path.resolve().is_relative_to(self._root) for path in self._files):
            return None
        if sum(path.stat().st_size for path in self._files) > MOST_BYTES:
            return None
        texts = {path: _public_text(path, self._root) for path in self._files}
        if None in texts.values():
            return None
        folders = [self.working_folder, *(path.parent for path in (*self._files, *self._sources.values()))]
        top = Path(os.path.commonpath(folders))
        table = "".join(_entry(path.relative_to(top).as_posix(), text or "") for path, text in texts.items())
        if len(table.encode()) > MOST_BYTES:
            return None
        start = self.working_folder.relative_to(top).as_posix()
        lines = [_UNPACKING, "", f"_DATA_FOLDER = _unpacked({{\n{table}}}, {start!r})"]
        lines += [
            f"{name} = str(_DATA_FOLDER / {path.relative_to(top).as_posix()!r})" for name, path in self._sources.items()
        ]
        return self._below(lines)

    def granted(self) -> tuple[str, list[str]]:
        """The tool with its files left where they are, and what it must then be allowed to read."""
        relative = sorted(os.path.relpath(path, self.working_folder) for path in self._relative)
        text = self._below([f"{name} = {str(path)!r}" for name, path in self._sources.items()])
        return text, [*sorted(map(str, self._anchored)), *relative]

    def _below(self, lines: list[str]) -> str:
        if lines:
            first = next(node for node in self._code.tree.body if module_of(node) != "__future__")
            self._code.insert_above(first, "\n".join(lines) + "\n\n")
        return self._code.edited()

    def _matches(self, folder: Path, patterns: list[str]) -> set[Path]:
        found = (path for pattern in patterns for path in self._matching(os.path.normpath(folder / pattern), folder))
        return set(islice(found, 10 * _MOST_FILES))

    def _matching(self, pattern: str, start: Path) -> Iterator[Path]:
        folder = Path(pattern.rstrip("*/"))
        # "Any file at all beside the code" names none.
        if any(path.is_relative_to(folder) for path in (start, *self._sources.values())):
            return
        for path in map(Path, glob.iglob(pattern.replace("[", "[[]"), recursive=True)):  # noqa: PTH207 - it is absolute
            if path.is_file() and not _NO_DATA.fullmatch(path.name):
                yield path


def may_be_written(tree: ast.Module) -> bool:
    """Whether this code writes any file. A copy of one that changes would go stale, and lose what is put in it."""
    accesses = map(access_of, nodes_in(tree, ast.Call))
    return any(purpose == "writes" for _, purpose in filter(None, accesses))


def _public_text(path: Path, root: Path) -> str | None:
    """None for a file that cannot be screened or may hold a secret."""
    try:
        text = path.read_bytes().decode()
    except (OSError, UnicodeDecodeError):
        return None
    parts = (path.name, *path.resolve().relative_to(root).parts)
    is_private = any(_PRIVATE.search(part) or _NO_DATA.fullmatch(part) for part in parts) or secrets.find(text)
    return None if is_private or "\0" in text else text


def _entry(name: str, text: str) -> str:
    """A line of the file is a line of the source, so that a diff shows what changed."""
    lines = "".join(f"        {line!r}\n" for line in text.splitlines(keepends=True) or [""])
    return f"    {name!r}: (\n{lines}    ),\n"
