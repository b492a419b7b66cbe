"""Cuts each tool out of a file that was written for an agent framework, or for none."""

import ast
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from keyword import iskeyword
from pathlib import Path
from typing import Any

from toolkiln.languages.pieces import Piece, Toolkit, tool_name
from toolkiln.languages.python import docstrings, rewriting
from toolkiln.languages.python.toolkits import data, entries, finding, frameworks, losses
from toolkiln.languages.python.toolkits.finding import Found
from toolkiln.languages.python.toolkits.parsed import Parsed, module_of
from toolkiln.languages.python.toolkits.siblings import Siblings
from toolkiln.languages.python.toolkits.stripping import stripped
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen import excerpt, header
from toolkiln_sandbox.screen.drivers import is_main_block
from toolkiln_sandbox.screen.imports import package_of
from toolkiln_sandbox.screen.names import bound_by
from toolkiln_sandbox.screen.source import (
    Function,
    Import,
    first_line,
    function_named,
    functions_in,
    nodes_in,
    parameter_names,
    parse,
    tree_of,
)

_NEVER_NEEDED = (*frameworks.MODULES, *frameworks.DISTRIBUTIONS)
_KNOWN_OPTIONS = {
    *frameworks.NAME_OPTIONS,
    *frameworks.DESCRIPTION_OPTIONS,
    *frameworks.SCHEMA_OPTIONS,
    *frameworks.APPROVAL_OPTIONS,
    *frameworks.HARMLESS_OPTIONS,
    "inputs",
}


def cut(text: str, path: Path, root: Path) -> Toolkit:
    """`root` is the folder that its imports may come from."""
    siblings = Siblings(path, root)
    file = Parsed(siblings.joined(text))
    cutter = _Cutter(file, path.resolve(), root.resolve(), siblings, header.read(text)[0])
    written = Parsed(text)
    own = {_qualified(written, node) for node in functions_in(written.tree)}
    # A function that it imports is its tool only if a framework is told so.
    found = [one for one in finding.tools_in(file) if one.is_marked or _qualified(file, one.function) in own]
    others = [Piece(name, name, file.text, findings=[problem]) for name, problem in finding.unreadable_in(file)]
    return Toolkit([*(cutter.piece(one, found) for one in found), *others], frozenset(siblings.borrowed))


def _qualified(file: Parsed, function: Function) -> tuple[str, ...]:
    return (function.name, *(getattr(one, "name", "") for one in file.names.around(function)))


class _Cutter:
    def __init__(self, file: Parsed, path: Path, root: Path, siblings: Siblings, stated: header.Header) -> None:
        self._pins = [pin for pin in stated.dependencies if not _is_a_framework(pin)]
        # Whoever lists a file in `read` wants it as it is on the day.
        self._may_embed = not stated.options.read and not data.may_be_written(file.tree)
        self._file, self._path, self._root, self._siblings = file, path, root, siblings
        self._plain = Parsed(stripped(file.text, path))
        # Stripping moves lines, but keeps the order of those functions that the file had.
        had = {_qualified(file, node) for node in functions_in(file.tree)}
        kept = (node for node in functions_in(self._plain.tree) if _qualified(self._plain, node) in had)
        self._moved = dict(zip(functions_in(file.tree), kept, strict=False))

    def piece(self, found: Found, tools: list[Found]) -> Piece:
        function = found.function
        name = self._path.stem if function.name == "main" else function.name
        try:
            name = tool_name(self._stated(found, frameworks.NAME_OPTIONS) or "") or tool_name(name)
            entry, source = self._source(found, name)
            losses.refuse_any(self._file, tools, found, Parsed(source))
            files = data.DataFiles(source, self._siblings.files, self._path.parent, self._root)
        except Unacceptable as problem:
            return Piece(name, function.name, self._file.text, findings=problem.findings, is_marked=found.is_marked)
        options: dict[str, Any] = {"entry": entry}
        carried = []
        if self._may_embed and (embedded := files.embedded()):
            source, carried = embedded, files.names
        else:
            source, options["read"] = files.granted()
        if name != entry:
            options["name"] = name
        if losses.asks_first(self._file, found, name):
            options["approval"] = True
        return Piece(
            name,
            function.name,
            source,
            options,
            self._pins,
            is_marked=found.is_marked,
            working_folder=files.working_folder,
            carried=carried,
            framework_uses=list(_framework_uses(source, function))[:1],
        )

    def _source(self, found: Found, name: str) -> tuple[str, str]:
        """The name of the function to call, and the code."""
        function = found.function
        if unknown := sorted(found.options.keys() - _KNOWN_OPTIONS):
            reason = f"Its option `{unknown[0]}` would be lost."
            raise Unacceptable(Finding(first_line(function), reason, "Do that in the function, and remove the option."))
        inputs = self._stated(found, ("inputs",), dict) or {}
        inputs = {key: about for key, about in inputs.items() if isinstance(about, dict)}
        entry, text = self._free_name(name, function), self._with_function(function)
        if front := entries.in_front_of(self._file, found, entry, inputs, self._path):
            text = f"{text}\n\n{front}"
        else:
            entry = function.name
        text = excerpt.of_names(text, [entry])
        self._refuse_broken_siblings(text, function)
        description = self._stated(found, frameworks.DESCRIPTION_OPTIONS)
        if description or front:
            text = _documented(text, entry, function, description, inputs)
        return entry, text

    def _free_name(self, name: str, function: Function) -> str:
        entry = re.sub(r"\W|^(?=\d)", "_", name)
        # Python respells some letters in a name, and refuses others.
        entry = entry if entry.isidentifier() and unicodedata.is_normalized("NFKC", entry) else function.name
        is_taken = entry == function.name or entry in self._plain.top_names() or iskeyword(entry)
        return f"{entry}_tool" if is_taken else entry

    def _with_function(self, function: Function) -> str:
        """The stripped file. A function that lies inside another is repeated at its end."""
        plain, moved = self._plain, self._moved[function]
        if any(isinstance(one, ast.If) and not is_main_block(one) for one in plain.names.around(moved)):
            reason = "It is defined only under a condition."
            raise Unacceptable(Finding(function.lineno, reason, "Move it to the top level of the file."))
        if isinstance(plain.names.parents[moved], ast.Module | ast.ClassDef):
            return plain.text
        needed = _with_its_neighbours(plain, moved, function.lineno)
        lines = plain.text.split("\n")
        parts = [
            excerpt.dedented(node, lines) if isinstance(node, Function) else ast.unparse(node)
            for node in sorted(needed, key=lambda node: node.lineno)
        ]
        return "\n\n".join([plain.text, *parts]) + "\n"

    def _stated(self, found: Found, names: tuple[str, ...], kind: type = str) -> Any:
        if (node := found.option(names)) is None:
            return None
        [value, *others] = self._file.names.values_of(node) or [node]
        with suppress(ValueError, TypeError):
            if isinstance(stated := ast.literal_eval(value), kind | None) and not others:
                return stated
        # Code may build a description, and the docstring will then do.
        if names is frameworks.DESCRIPTION_OPTIONS:
            return None
        raise Unacceptable(Finding(node.lineno, f"Its `{names[0]}` is worked out as the file runs.", "Write it out."))

    def _refuse_broken_siblings(self, text: str, function: Function) -> None:
        for node in _imports_in(text):
            if problem := self._siblings.problems.get(module_of(node)):
                reason = f"`{ast.unparse(node)}` cannot be copied in: {problem}."
                raise Unacceptable(Finding(function.lineno, reason, "Mend that, and import again."))


def _framework_uses(text: str, function: Function) -> Iterator[Finding]:
    for node in _imports_in(text):
        statement = ast.unparse(node)
        if frameworks.matches(f"{module_of(node)}.", frameworks.MODULES) and "as _tool" not in statement:
            reason = f"Its work needs `{statement}`, and no framework runs here unless you grant its package."
            yield Finding(function.lineno, reason, "Do that part in plain code, or add --allow package=PACKAGE.")


def _imports_in(text: str) -> Iterator[Import]:
    return (node for node in ast.walk(parse(text)) if isinstance(node, Import))


def _documented(text: str, entry: str, function: Function, description: str | None, inputs: dict[str, Any]) -> str:
    """`entry` gets the docstring of `function`, and what its framework was told."""
    written = docstrings.parse(ast.get_docstring(function) or "", parameter_names(function))
    stated = {key: str(one["description"]) for key, one in inputs.items() if "description" in one}
    offered = parameter_names(function_named(tree_of(text), entry))
    parameters = {key: words for key, words in (written.parameters | stated).items() if key in offered}
    docs = replace(written, description=(description or written.description).strip(), parameters=parameters)
    return rewriting.with_docstring(text, entry, docs) if docs.description or parameters else text


def _with_its_neighbours(file: Parsed, function: Function, line: int) -> list[Function | Import]:
    """The functions and imports that it uses from the function around it hold no values, so they can come too."""
    needed: list[Function | Import] = [function]
    if (outer := file.names.function_around(function)) is None:
        return needed
    neighbours = (node for node in outer.body if isinstance(node, Function | Import))
    movable = {name: node for node in neighbours for name in set(bound_by(node)) - file.top_names()}
    for statement in needed:
        captured = _captured(file, statement)
        if values := sorted(captured - movable.keys()):
            reason = f"It uses {', '.join(values)} from {outer.name}, which encloses it."
            raise Unacceptable(Finding(line, reason, "Move that to the top of the file."))
        needed += {movable[name] for name in captured}.difference(needed)
    return needed


def _captured(file: Parsed, statement: ast.stmt) -> set[str]:
    """The names that it takes from the functions around it."""
    local = {node.id for node in nodes_in(statement, ast.Name) if not file.names.is_module_level(node)}
    own = {name for node in ast.walk(statement) for name in bound_by(node)}
    shared = {name for node in nodes_in(statement, ast.Nonlocal) for name in node.names}
    return (local - own) | shared


def _is_a_framework(pin: str) -> bool:
    return frameworks.matches(package_of(pin).replace("-", "_") + ".", _NEVER_NEEDED)
