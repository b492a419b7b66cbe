"""Cuts each tool out of a file that was written for an agent framework, or for none."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from keyword import iskeyword
from pathlib import Path
from typing import Any

from toolkiln.languages.pieces import Piece, Toolkit
from toolkiln.languages.python import docstrings, rewriting, uses
from toolkiln.languages.python.toolkits import entries, finding, frameworks, losses
from toolkiln.languages.python.toolkits.finding import Found
from toolkiln.languages.python.toolkits.parsed import Parsed
from toolkiln.languages.python.toolkits.siblings import Siblings
from toolkiln.languages.python.toolkits.stripping import stripped
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen import excerpt, header
from toolkiln_sandbox.screen.drivers import is_main_block
from toolkiln_sandbox.screen.names import bound_by
from toolkiln_sandbox.screen.source import Function, first_line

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
    cutter = _Cutter(file, path, siblings, header.read(text)[0].dependencies)
    written = Parsed(text)
    own = {_qualified(written, node) for node in _functions(written)}
    # A function that it imports is its tool only if a framework is told so.
    found = [one for one in finding.tools_in(file) if one.is_marked or _qualified(file, one.function) in own]
    reason, fix = "It is made from something that is no function of this file.", "Write it with `def`."
    others = [
        Piece(name, name, file.text, findings=[Finding(line, reason, fix)])
        for name, line in finding.unreadable_in(file)
    ]
    return Toolkit([*(cutter.piece(one, found) for one in found), *others], frozenset(siblings.borrowed))


def _qualified(file: Parsed, function: Function) -> tuple[str, ...]:
    return (function.name, *(getattr(one, "name", "") for one in file.around(function)))


class _Cutter:
    def __init__(self, file: Parsed, path: Path, siblings: Siblings, pins: Iterable[str]) -> None:
        self._pins = [pin for pin in pins if not frameworks.matches(f"{_module_of(pin)}.", _NEVER_NEEDED)]
        self._file, self._path, self._siblings = file, path, siblings
        self._plain = Parsed(stripped(file.text))
        # Stripping moves lines, but keeps the order of those functions that the file had.
        had = {_qualified(file, node) for node in ast.walk(file.tree) if isinstance(node, Function)}
        kept = (node for node in _functions(self._plain) if _qualified(self._plain, node) in had)
        self._moved = dict(zip(_functions(file), kept, strict=False))

    def piece(self, found: Found, tools: list[Found]) -> Piece:
        function = found.function
        name = self._path.stem if function.name == "main" else function.name
        try:
            name = self._stated(found, frameworks.NAME_OPTIONS) or name
            name = name if header.TOOL_NAME.fullmatch(name) else re.sub(r"[^\w-]+", "_", name.lower()).strip("_-")[:64]
            source, options = self._source(found, name)
            losses.refuse_values_set_elsewhere(self._file, tools, found, Parsed(source))
        except Unacceptable as problem:
            return Piece(name, function.name, self._file.text, findings=problem.findings, is_marked=found.is_marked)
        return Piece(name, function.name, source, options, self._pins, is_marked=found.is_marked)

    def _source(self, found: Found, name: str) -> tuple[str, dict[str, Any]]:
        file, function, inputs = self._file, found.function, self._stated(found, ("inputs",), dict) or {}
        inputs = {key: about for key, about in inputs.items() if isinstance(about, dict)}
        if unknown := sorted(found.options.keys() - _KNOWN_OPTIONS):
            reason = f"Its option `{unknown[0]}` would be lost."
            raise Unacceptable(Finding(first_line(function), reason, "Do that in the function, and remove the option."))
        entry = re.sub(r"\W|^(?=\d)", "_", name)
        entry += "_tool" * (entry in self._plain.top_names() | {function.name} or iskeyword(entry))
        text = self._with_function(function)
        if front := entries.in_front_of(file, found, entry, inputs):
            text = f"{text}\n\n{front}"
        else:
            entry = function.name
        text = excerpt.of_names(text, [entry])
        self._refuse_what_stayed(text, function)
        parameters = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
        docs = docstrings.parse(ast.get_docstring(function) or "", parameters)
        described = {key: str(one["description"]) for key, one in inputs.items() if "description" in one}
        if (description := self._stated(found, frameworks.DESCRIPTION_OPTIONS)) or front:
            own = {
                key: words
                for key, words in (docs.parameters | described).items()
                if f"{key}={key}" in (front or f"{key}={key}")
            }
            docs = replace(docs, description=(description or docs.description).strip(), parameters=own)
            text = rewriting.with_docstring(text, entry, docs) if docs.description or own else text
        options = {"entry": entry, "read": list(self._data_files(text))} | ({"name": name} if name != entry else {})
        return text, options | ({"approval": True} if losses.asks_first(file, found, name) else {})

    def _with_function(self, function: Function) -> str:
        """The stripped file. A function that lies inside another is repeated at its end."""
        plain, moved = self._plain, self._moved[function]
        outer = [one for one in plain.around(moved) if isinstance(one, Function)]
        conditions = [one for one in plain.around(moved) if isinstance(one, ast.If) and not is_main_block(one)]
        if conditions:
            reason = "It is defined only under a condition."
            raise Unacceptable(Finding(function.lineno, reason, "Move it to the top level of the file."))
        if isinstance(plain.names.parents[moved], ast.Module | ast.ClassDef):
            return plain.text
        used = {
            node for node in ast.walk(moved) if isinstance(node, ast.Name) and not plain.names.is_module_level(node)
        }
        own = {name for node in ast.walk(moved) for name in bound_by(node)}
        if outer and (captured := sorted({node.id for node in used} - own)):
            reason = f"It uses {', '.join(captured)} from {outer[0].name}, which encloses it."
            raise Unacceptable(Finding(function.lineno, reason, "Move that to the top of the file."))
        return f"{plain.text}\n\n{excerpt.dedented(moved, plain.text.split(chr(10)))}\n"

    def _stated(self, found: Found, names: tuple[str, ...], kind: type = str) -> Any:
        if (node := found.option(names)) is None:
            return None
        [value, *others] = self._file.names.values_of(node) or [node]
        try:
            if isinstance(stated := ast.literal_eval(value), kind | None) and not others:
                return stated
        except (ValueError, TypeError):
            pass
        # Code may build a description, and the docstring will then do.
        if names is frameworks.DESCRIPTION_OPTIONS:
            return None
        raise Unacceptable(Finding(node.lineno, f"Its `{names[0]}` is worked out as the file runs.", "Write it out."))

    def _refuse_what_stayed(self, text: str, function: Function) -> None:
        for node in ast.walk(ast.parse(text)):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            statement, module = ast.unparse(node), getattr(node, "module", None) or node.names[0].name
            if problem := self._siblings.problems.get(statement):
                reason, fix = f"`{statement}` cannot be copied in: {problem}.", "Mend that, and import again."
            elif frameworks.matches(f"{module}.", frameworks.MODULES) and "as _tool" not in statement:
                reason, fix = (
                    f"Its work needs `{statement}`, and no framework runs here.",
                    "Do that part in plain code.",
                )
            else:
                continue
            raise Unacceptable(Finding(function.lineno, reason, fix))

    def _data_files(self, text: str) -> Iterator[str]:
        """Those that it names beside its own file, or a sibling's."""
        texts = [one for _, one in uses.strings_in(ast.parse(text))]
        for file in sorted({self._path.resolve(), *self._siblings.borrowed}):
            names = [one for one in texts if re.fullmatch(r"\w[\w /-]{0,200}\.\w{1,8}", one)] * (str(file) in texts)
            yield from (str(file.parent / name) for name in names if (file.parent / name).is_file())


def _module_of(pin: str) -> str:
    return re.split(r"[^\w-]", pin.strip().lower())[0].replace("-", "_")


def _functions(file: Parsed) -> list[Function]:
    return sorted((node for node in ast.walk(file.tree) if isinstance(node, Function)), key=lambda node: node.lineno)
