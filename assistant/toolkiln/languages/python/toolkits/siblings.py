"""Copies in what a file imports from the files beside it."""

import ast
from pathlib import Path

from toolkiln.languages.python.toolkits.parsed import Parsed
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import excerpt, source
from toolkiln_sandbox.screen.names import bound_by

_MOST_FILES = 50


class Siblings:
    """One for each file that is imported. An import that cannot be copied in stays, and `problems` says why."""

    def __init__(self, file: Path, root: Path) -> None:
        self._file, self._root = file.resolve(), root.resolve()
        self.borrowed: set[Path] = set()
        self.problems: dict[str, str] = {}
        self._copies = 0

    def joined(self, text: str, trail: tuple[Path, ...] = ()) -> str:
        trail = trail or (self._file,)
        file = Parsed(text)
        taken = _definitions(file.tree)
        for node in ast.walk(file.tree):
            # The tool will lie nowhere, so this says where its data does.
            if isinstance(node, ast.Name) and node.id == "__file__":
                file.replace(node, repr(str(trail[-1])))
        for node in file.tree.body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                try:
                    self._copy_in(file, node, taken, trail)
                except (Unacceptable, OSError, LookupError) as problem:
                    self.problems[ast.unparse(node)] = str(problem)
        return file.edited()

    def _copy_in(
        self, file: Parsed, node: ast.Import | ast.ImportFrom, taken: dict[str, set[str]], trail: tuple[Path, ...]
    ) -> None:
        stem = [*filter(None, [getattr(node, "module", None)])]
        whole = self._place([*stem, node.names[0].name], node, trail[-1]) if len(node.names) == 1 else None
        if not (place := whole or (self._place(stem, node, trail[-1]) if isinstance(node, ast.ImportFrom) else None)):
            if getattr(node, "level", 0):
                raise LookupError("that file is not in the folder that is being imported")
            return
        self.borrowed.add(place)
        self._copies += 1
        if place in trail or self._copies > _MOST_FILES:
            raise LookupError(f"{place.name} is imported in a circle, or among more than {_MOST_FILES} files")
        uses = _uses_of(file, node.names[0].asname or node.names[0].name) if whole else []
        wanted = sorted({use.attr for use in uses}) if whole else [alias.name for alias in node.names]
        if "*" in wanted:
            raise LookupError("it does not say which names it takes")
        text = excerpt.of_names(self.joined(source.read(place), (*trail, place)), wanted)
        theirs, own = _definitions(ast.parse(text)), {_meaning(node, name) for name in bound_by(node)}
        clashes = {name for name in theirs if taken.get(name, set()) - own not in (set(), theirs[name])}
        if clashes := clashes | (file.bound_anywhere().intersection(wanted) if whole else set()):
            raise LookupError(f"both files define {', '.join(sorted(clashes))}")
        taken |= theirs
        for use in uses:
            file.replace(use, use.attr)
        renames = [f"{alias.asname} = {alias.name}" for alias in node.names if alias.asname and not whole]
        file.replace(node, "\n".join([text, *renames]))

    def _place(self, parts: list[str], node: ast.Import | ast.ImportFrom, beside: Path) -> Path | None:
        level, path = getattr(node, "level", 0), Path(*".".join(parts).split("."))
        # A package may be imported by its own name, from inside.
        for folder in beside.parents[level - 1 : level] if level else (beside.parent, self._root, self._root.parent):
            for place in (Path(f"{folder / path}.py"), folder / path / "__init__.py"):
                if place.is_file() and place.resolve().is_relative_to(self._root) and place.resolve() != beside:
                    return place.resolve()
        return None


def _uses_of(file: Parsed, module: str) -> list[ast.Attribute]:
    mentions = [node for node in ast.walk(file.tree) if isinstance(node, ast.Name) and node.id == module]
    uses = [file.names.parents[node] for node in mentions if file.names.is_module_level(node)]
    if "." in module or not all(isinstance(use, ast.Attribute) and isinstance(use.ctx, ast.Load) for use in uses):
        raise LookupError("it is used as a whole module")
    return [use for use in uses if isinstance(use, ast.Attribute)]


def _definitions(tree: ast.Module) -> dict[str, set[str]]:
    """The statements that bind each module-level name. Two files may share a name only if those are the same."""
    found: dict[str, set[str]] = {}
    for statement in tree.body:
        for node in excerpt.run_at_once(statement):
            for name in bound_by(node):
                found.setdefault(name, set()).add(_meaning(node, name) or ast.unparse(statement))
    return found


def _meaning(node: ast.AST, name: str) -> str | None:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return None
    [*_, alias] = (one for one in node.names if name == (one.asname or one.name.partition(".")[0]))
    if isinstance(node, ast.Import):
        return f"import {ast.unparse(alias) if alias.asname else name}"
    return ast.unparse(ast.ImportFrom(node.module, [alias], node.level))
