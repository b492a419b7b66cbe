"""Cuts a tool out of its file with only what it uses. Agents, servers, demos and other tools fall away.

The result keeps the file's line numbers. `guest/deno/values/tool.js` says what it must offer.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from toolkiln.languages.javascript import packages
from toolkiln.languages.javascript.entries import Entry
from toolkiln.languages.javascript.keeping import Keeping
from toolkiln.languages.javascript.modules import DEFAULT, WHOLE, Module, Statement, loaded_by, source_of
from toolkiln.languages.javascript.syntax import Node
from toolkiln_sandbox.findings import NotAllowed

_QUOTED = 200


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Cut:
    def __init__(self, module: Module, entry: Entry, also_needs: Iterable[str]) -> None:
        self._module = module
        self._call = None if entry.form == "function" else entry.node["arguments"]
        self._kept = Keeping(module, entry, also_needs)
        self.statements, self.findings = self._kept.statements, self._kept.findings
        self.imports: set[str] = set()
        self.requirements: list[str] = []
        self.edits: list[Edit] = []
        for statement in module.statements:
            self._rewrite(statement)

    def code(self, tail: str) -> str:
        source, parts, at = self._module.tree.source, [], 0
        for start, end, text in sorted(self.edits):
            parts += [source[at:start].decode(), text, "\n" * source.count(b"\n", start, end)]
            at = end
        return "".join([*parts, source[at:].decode(), tail])

    def lines_as_written(self, code: str) -> dict[str, str]:
        """For an error to quote: each line that has been rewritten, and what the file has there."""
        pairs = zip(code.split("\n"), self._module.tree.source.decode().split("\n"), strict=False)
        return {new.strip()[:_QUOTED]: old.strip()[:_QUOTED] for new, old in pairs if new != old and new.strip(" ;")}

    def _rewrite(self, statement: Statement) -> None:
        node, call = statement.node, self._call
        if call and node.start <= call.start < node.end:
            # Worked out late, since it may use what the file declares further down.
            self.edits += [
                Edit(node.start, call.start + 1, ";__define__(async () => ["),
                Edit(call.end - 1, node.end, "]);"),
            ]
            self._rewrite_inside(call)
        elif statement not in self.statements:
            self.edits.append(Edit(node.start, node.end, ";"))
        elif node.type == "import_statement" or any(packages.is_sdk(one.module) for one in statement.imports.values()):
            with self._refusing(node):
                self.edits.append(Edit(node.start, node.end, self._as_awaited(statement)))
        else:
            if DEFAULT in statement.declares:
                self.edits += [
                    Edit(node.start, node["value"].start, f"const {DEFAULT} = "),
                    Edit(node.end, node.end, ";"),
                ]
            elif declaration := node.get("declaration"):
                self.edits.append(Edit(node.start, declaration.start, ";"))
            self._rewrite_inside(node)

    def _as_awaited(self, statement: Statement) -> str:
        """Unlike an import statement, this finds the members of a CommonJS package, and passes over types."""
        parts = [] if statement.imports else [f"await {self._importing(source_of(statement.node))};"]
        for name, (module, member) in statement.imports.items():
            if name in self._kept.names and packages.is_sdk(module):
                parts.append(f"const {name} = {packages.STAND_INS[member]};")
            elif name in self._kept.names:
                whole = f"await {self._importing(module)}"
                picked = (
                    whole if member == WHOLE else f"__member__({whole}, {json.dumps(member)}, {json.dumps(module)})"
                )
                parts.append(f"const {name} = {picked};")
        return ";" + " ".join(parts)

    def _rewrite_inside(self, top: Node) -> None:
        for node in top.walk():
            if node.type == "meta_property" and node.text.startswith("import"):
                self.edits.append(Edit(node.start, node.end, "__meta__"))
            elif argument := loaded_by(node):
                with self._refusing(node):
                    if argument.string is None:
                        raise NotAllowed("The name of this import is worked out in the run.", "Write it out.")
                    if node["function"].text == "import":
                        self.edits.append(Edit(node.start, node.end, self._importing(argument.string)))
                    else:
                        self.imports.add(f"require:{self._checked(argument.string)}")

    def _importing(self, specifier: str) -> str:
        self.imports.add(name := self._checked(specifier))
        return f"__import__({json.dumps(name)})"

    def _checked(self, specifier: str) -> str:
        name, requirement = packages.checked(specifier)
        self.requirements += filter(None, [requirement])
        return name

    @contextmanager
    def _refusing(self, node: Node) -> Iterator[None]:
        try:
            yield
        except NotAllowed as refusal:
            self.findings.append(refusal.at(node.line))
