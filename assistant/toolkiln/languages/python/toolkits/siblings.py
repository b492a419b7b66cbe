"""Copies in what a file imports from the other files of its project."""

import ast
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from toolkiln.languages.python.toolkits import renaming
from toolkiln.languages.python.toolkits.parsed import Parsed, module_of, with_names
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import excerpt, source
from toolkiln_sandbox.screen.drivers import is_main_block
from toolkiln_sandbox.screen.source import Import

_MOST_FILES = 100


@dataclass
class _Borrower:
    file: Parsed
    trail: tuple[Path, ...]
    """Its own path, after those of the files that led to it."""
    taken: renaming.Definitions
    copied: set[str] = field(default_factory=set)


class Siblings:
    """One for each file that is imported. An import that cannot be copied in stays, and `problems` says why."""

    def __init__(self, file: Path, root: Path) -> None:
        self._file, self._root = file.resolve(), root.resolve()
        self._texts: dict[Path, str] = {}
        self._postpones_annotations = False
        self.borrowed: set[Path] = set()
        self.problems: dict[str, str] = {}
        """By the module that the import names."""
        self.files: dict[str, Path] = {}
        """By the variable that has taken the place of its `__file__`."""

    def joined(self, text: str) -> str:
        joined = self._joined(text, (self._file,))
        if self._postpones_annotations and not re.search(r"(?m)^from __future__ ", joined):
            return f"from __future__ import annotations\n{joined}"
        return joined

    def _joined(self, text: str, trail: tuple[Path, ...]) -> str:
        file = Parsed(text)
        borrower = _Borrower(file, trail, renaming.definitions(file.tree))
        for name in source.nodes_in(file.tree, ast.Name):
            if name.id == "__file__":
                file.replace(name, self._variable_for(trail[-1]))
        for statement in (one for one in file.tree.body if not is_main_block(one)):
            for node in (one for one in ast.walk(statement) if isinstance(one, Import)):
                if module_of(node) == "__future__" and len(trail) > 1:
                    self._postpones_annotations = True
                    file.replace(node, "")
                    continue
                try:
                    self._copy_in(borrower, node, statement)
                except (Unacceptable, OSError, LookupError) as problem:
                    self.problems[module_of(node)] = str(problem)
        return file.edited()

    def _variable_for(self, place: Path) -> str:
        name = "_PATH_OF_" + re.sub(r"\W", "_", place.stem).upper()
        while self.files.setdefault(name, place) != place:
            name += "_"
        return name

    def _copy_in(self, borrower: _Borrower, node: Import, statement: ast.stmt) -> None:
        """The copies go above `statement`, which is at the top level and is or holds the import."""
        package = f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
        level = getattr(node, "level", 0)
        others = []
        for alias in node.names:
            place = self._place(package + alias.name, level, borrower.trail[-1])
            if not (place and self._copy_module(borrower, place, alias, statement)):
                others.append(alias)
        place = self._place(package, level, borrower.trail[-1]) if package and others else None
        if place and (aliases := self._copy_names(borrower, place, others, statement)) is not None:
            lines = aliases
        elif others and level:
            raise LookupError("the project that is being imported has no such file, or that file has no such name")
        elif others == node.names:
            return
        else:
            lines = [with_names(node, others)] if others else []
        borrower.file.replace(node, "; ".join(lines) or "pass")

    def _copy_module(self, borrower: _Borrower, place: Path, alias: ast.alias, statement: ast.stmt) -> bool:
        uses = _uses_of(borrower.file, alias.asname or alias.name)
        wanted = {use.attr for use in uses}
        # `rates.tax` becomes `tax`, which no local variable may hide.
        names = self._copy(borrower, place, wanted, statement, also_taken=borrower.file.bound_anywhere() & wanted)
        if names is None:
            return False
        for use in uses:
            borrower.file.replace(use, names[use.attr])
        return True

    def _copy_names(
        self, borrower: _Borrower, place: Path, aliases: list[ast.alias], statement: ast.stmt
    ) -> list[str] | None:
        """The assignments that then take the import's place."""
        wanted = {alias.asname or alias.name: alias.name for alias in aliases}
        if "*" in wanted:
            offered = Parsed(self._text_of(place, borrower.trail)).top_names()
            used = source.names_used(borrower.file.tree.body) & offered
            wanted = {name: name for name in sorted(used) if not name.startswith("_")}
        for name in wanted:
            borrower.taken[name] = {one for one in borrower.taken.get(name, ()) if not renaming.is_an_import(one)}
        if (names := self._copy(borrower, place, set(wanted.values()), statement, also_taken=set())) is None:
            return None
        return [f"{here} = {names[there]}" for here, there in wanted.items() if here != names[there]]

    def _copy(
        self, borrower: _Borrower, place: Path, wanted: set[str], statement: ast.stmt, also_taken: set[str]
    ) -> dict[str, str] | None:
        """What each of `wanted` is called here. None if the file lacks one, and so only shares a package's name."""
        text = self._text_of(place, borrower.trail)
        if not wanted <= Parsed(text).top_names():
            return None
        theirs, renames = renaming.apart(excerpt.of_names(text, sorted(wanted)), place.stem, borrower.taken, also_taken)
        borrower.taken |= renaming.definitions(theirs.tree)
        # By line, or statements that share one would each bring all of it, and run twice.
        statements = {source.first_line(one): theirs.whole(one) for one in theirs.tree.body}.values()
        borrower.file.insert_above(statement, "".join(f"{one}\n\n" for one in statements if one not in borrower.copied))
        borrower.copied.update(statements)
        return {name: renames.get(name, name) for name in wanted}

    def _text_of(self, place: Path, trail: tuple[Path, ...]) -> str:
        self.borrowed.add(place)
        if place not in self._texts:
            if place in trail or len(self.borrowed) > _MOST_FILES:
                raise LookupError(f"{place.name} is imported in a circle, or among more than {_MOST_FILES} files")
            self._texts[place] = self._joined(source.read(place), (*trail, place))
        return self._texts[place]

    def _place(self, module: str, level: int, beside: Path) -> Path | None:
        parts = [part for part in module.split(".") if part]
        if level:
            folders = list(beside.parents[level - 1 : level])
        elif parts[0] in sys.stdlib_module_names:
            return None
        else:
            # A package may be imported by its own name, from inside.
            folders = [one for one in beside.parents if one.is_relative_to(self._root.parent)] + [self._root / "src"]
        # Windmill names a workspace's folders under `f`.
        in_windmill = [self._root.joinpath(*parts[1:])] if module.startswith("f.") and not level else []
        for path in (*(folder.joinpath(*parts) for folder in folders), *in_windmill):
            for place in (path / "__init__.py", Path(f"{path}.py")):
                if place.is_file() and place.resolve().is_relative_to(self._root) and place.resolve() != beside:
                    return place.resolve()
        return None


def _uses_of(file: Parsed, module: str) -> list[ast.Attribute]:
    named = (node for node in ast.walk(file.tree) if isinstance(node, ast.Name | ast.Attribute))
    uses = [file.names.parents[node] for node in named if file.names.meanings(node) and ast.unparse(node) == module]
    members = [use for use in uses if isinstance(use, ast.Attribute) and isinstance(use.ctx, ast.Load)]
    if len(members) < len(uses):
        raise LookupError(f"{module} is used as a whole module")
    return members
