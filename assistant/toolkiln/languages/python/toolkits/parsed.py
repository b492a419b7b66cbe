"""A file's text with its tree, and changes to it that leave every other character alone."""

import ast
import re
from itertools import accumulate

from toolkiln.languages.python.toolkits import frameworks
from toolkiln_sandbox.screen import source
from toolkiln_sandbox.screen.names import Names, bound_by, run_at_once
from toolkiln_sandbox.screen.source import Import

Located = ast.expr | ast.stmt


def module_of(node: ast.AST) -> str:
    """What an import names, with the dots of a relative one."""
    if isinstance(node, ast.ImportFrom):
        return "." * node.level + (node.module or "")
    return node.names[0].name if isinstance(node, ast.Import) else ""


def with_names(node: Import, names: list[ast.alias]) -> str:
    start = f"from {module_of(node)} " if isinstance(node, ast.ImportFrom) else ""
    return f"{start}import {', '.join(map(ast.unparse, names))}"


class Parsed:
    def __init__(self, text: str) -> None:
        self.text, self.tree = text, source.parse(text)
        self.names = Names(self.tree)
        # A node's column counts bytes.
        self._data = text.encode()
        self._starts = [0, *accumulate(len(line) + 1 for line in self._data.split(b"\n"))]
        self._edits: list[tuple[int, int, bytes]] = []

    def of_framework(self, node: ast.AST) -> str | None:
        """The dotted name, if `node` is one of a framework's."""
        return next((one for one in self.names.meanings(node) if frameworks.matches(one, frameworks.MODULES)), None)

    def framework_names_in(self, node: ast.AST | None) -> list[str]:
        return [name for inner in (ast.walk(node) if node else ()) if (name := self.of_framework(inner))]

    def bound_anywhere(self) -> set[str]:
        return {name for node in ast.walk(self.tree) for name in bound_by(node)}

    def top_names(self) -> set[str]:
        return {name for statement in self.tree.body for node in run_at_once(statement) for name in bound_by(node)}

    def segment(self, node: Located) -> str:
        return self._data[slice(*self._span(node))].decode()

    def whole(self, statement: ast.stmt) -> str:
        """With its decorators, and any comment at its end."""
        start, end = self._starts[source.first_line(statement) - 1], self._starts[statement.end_lineno or 0]
        return self._data[start : end - 1].decode()

    def insert_above(self, statement: ast.stmt, text: str) -> None:
        start = self._starts[source.first_line(statement) - 1]
        self._edits.append((start, start, text.encode()))

    def rename(self, definition: source.Function | ast.ClassDef, name: str) -> None:
        old = definition.name.encode()
        if found := re.compile(rb"(?:def|class)\s+(%b)" % old).search(self._data, self._span(definition)[0]):
            self._edits.append((*found.span(1), name.encode()))

    def replace(self, node: Located, text: str) -> None:
        """The later lines of a statement's `text` are indented as the first."""
        indented = text.replace("\n", "\n" + " " * node.col_offset) if isinstance(node, ast.stmt) else text
        self._edits.append((*self._span(node), indented.encode()))

    def remove_lines(self, node: Located) -> None:
        self._edits.append((self._starts[node.lineno - 1], self._starts[node.end_lineno or 0], b""))

    def edited(self) -> str:
        """An edit inside another is passed over. An insertion comes before a replacement at the same place."""
        parts, done = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: (edit[0], edit[0] != edit[1], -edit[1])):
            if start >= done:
                parts += [self._data[done:start], text]
                done = end
        return b"".join([*parts, self._data[done:]]).decode()

    def _span(self, node: Located) -> tuple[int, int]:
        end = self._starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end
