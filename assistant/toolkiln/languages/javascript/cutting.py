"""Cuts a tool out of its file with only what it uses. Agents, servers, demos and other tools fall away.

The result keeps the file's line numbers. `guest/deno/values/tool.js` says what it must offer.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from toolkiln.languages.javascript import dangers, entries, packages, scopes
from toolkiln.languages.javascript.entries import Entry
from toolkiln.languages.javascript.modules import DEFAULT, WHOLE, Module, Statement, loaded_by, source_of
from toolkiln.languages.javascript.syntax import FUNCTIONS, Node
from toolkiln_sandbox.findings import Finding


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Cut:
    def __init__(self, module: Module, entry: Entry, also_needs: Iterable[str]) -> None:
        self._module, self._entry = module, entry
        self._call = None if entry.form == "function" else entry.node["arguments"]
        self.findings: list[Finding] = []
        self.imports: set[str] = set()
        self.requirements: list[str] = []
        self.edits: list[Edit] = []
        self._users: dict[str, list[Statement]] = {}
        for statement in module.statements:
            for name in {use.text for use in statement.uses}:
                self._users.setdefault(name, []).append(statement)
        self._needed: set[str] = set()
        self._touched: set[str] = set()
        self._kept: set[Statement] = set()
        self._choose([*also_needs])
        for statement in module.statements:
            self._rewrite(statement)

    def code(self, tail: str) -> str:
        source, parts, at = self._module.tree.source, [], 0
        for start, end, text in sorted(self.edits):
            parts += [source[at:start].decode(), text, "\n" * source.count(b"\n", start, end)]
            at = end
        return "".join([*parts, source[at:].decode(), tail])

    def _choose(self, roots: list[str]) -> None:
        module, own = self._module, self._module.statement_of(self._entry.node)
        holders = {module.statement_of(one.node) for one in entries.defined_in(module)}
        sdk = {
            name for name, one in module.imports.items() if packages.is_sdk(one.module) and not _stand_in(one.member)
        }
        wiring = sdk.union(*(holder.declares for holder in holders))
        uses = self._uses_in_call(own) if self._call else []
        variable = "module" if own.commonjs_export else self._entry.variable
        self._keep([*roots, *(use.text for use in uses)] if self._call else [*roots, variable], None)
        uses += [use for statement in self._kept - holders for use in statement.uses]
        for use in (use for use in uses if use.text in wiring and use.text not in ("module", "exports")):
            origin = (
                f"comes from {module.imports[use.text].module}, which" if use.text in sdk else "wires tools up, and"
            )
            reason = f"The tool uses {use.text}. That {origin} is not there when the tool runs."
            self.findings.append(Finding(use.line, reason, "Do without it, or move what they share into a function."))
        self._kept -= holders if self._call else set()
        # What leads to the tool or to an SDK only sets the tool up or tries it out.
        dropped = holders | self._all_that_use(wiring | own.declares)
        for statement in module.statements:
            if statement not in dropped and self._changes_the_world(statement):
                self._kept.add(statement)
                self._needed |= {use.text for use in statement.uses}
        needed, self._needed = list(self._needed), set()
        self._keep(needed, dropped)
        self._kept -= holders if self._call else set()
        uses += [use for statement in self._kept for use in statement.uses]
        self.findings += dangers.find(use for use in uses if use.text not in module.declaring)

    def _uses_in_call(self, holder: Statement) -> list[Node]:
        assert self._call is not None
        uses, of_the_file = list(scopes.free(self._call)), set(scopes.free(holder.node))
        for use in (use for use in uses if use not in of_the_file):
            reason = f"The tool uses {use.text}, which belongs to the code around it."
            self.findings.append(Finding(use.line, reason, "Move that to the top level, or into the tool."))
        return [use for use in uses if use in of_the_file]

    def _keep(self, names: list[str], dropped: set[Statement] | None) -> None:
        """What declares these names. Given what is `dropped`, also the other statements that may change them."""
        while names:
            if (name := names.pop()) in self._needed or name not in self._module.declaring:
                continue
            self._needed.add(name)
            changers = [] if dropped is None else self._changers_of(name, dropped)
            for statement in (*self._module.declaring[name], *changers):
                self._kept.add(statement)
                names += [use.text for use in statement.uses]

    def _changers_of(self, name: str, dropped: set[Statement]) -> Iterator[Statement]:
        waiting = [name]
        while waiting:
            if (name := waiting.pop()) not in self._touched:
                self._touched.add(name)
                for user in (user for user in self._users.get(name, ()) if user not in dropped):
                    waiting += user.declares
                    yield from [user] * self._has_an_effect(user)

    def _all_that_use(self, names: set[str]) -> set[Statement]:
        found, waiting = set[Statement](), list(names)
        while waiting:
            for user in set(self._users.get(waiting.pop(), ())) - found:
                found.add(user)
                waiting += user.declares
        return found

    def _has_an_effect(self, statement: Statement) -> bool:
        if not statement.declares:
            condition = statement.node.get("condition")
            is_main = condition and any(sign in condition.text for sign in ("import.meta", "require.main", "argv"))
            return not is_main and statement.node.type != "export_statement"
        calls = (one["function"] for one in scopes.outside_functions(statement.node) if one.type == "call_expression")
        return any(self._module.value_of(callee).type in FUNCTIONS for callee in calls)

    def _changes_the_world(self, statement: Statement) -> bool:
        """As a bare import does, or an assignment to `process.env` or to a prototype."""
        if statement.node.type == "import_statement":
            return len(statement.node.children) == 1 and not packages.is_sdk(source_of(statement.node))
        inner = statement.node.children[0] if statement.node.type == "expression_statement" else statement.node
        target = inner["left"].dotted.partition(".")[0] if inner.type.endswith("assignment_expression") else ""
        argument = loaded_by(inner)
        is_bare_require = bool(argument and not packages.is_sdk(argument.key))
        return is_bare_require or bool(target and not statement.declares and target not in self._module.declaring)

    def _rewrite(self, statement: Statement) -> None:
        node, call = statement.node, self._call
        if call and node.start <= call.start < node.end:
            # Worked out late, since it may use what the file declares further down.
            self.edits += [
                Edit(node.start, call.start + 1, ";__define__(async () => ["),
                Edit(call.end - 1, node.end, "]);"),
            ]
            self._rewrite_inside(call)
        elif statement not in self._kept:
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
            if name in self._needed and packages.is_sdk(module):
                parts.append(f"const {name} = {_stand_in(member) or 'null'};")
            elif name in self._needed:
                picked = "" if member == WHOLE else f"[{json.dumps(member)}]"
                parts.append(f"const {name} = (await {self._importing(module)}){picked};")
        return ";" + " ".join(parts)

    def _rewrite_inside(self, top: Node) -> None:
        for node in top.walk():
            if node.type == "meta_property" and node.text.startswith("import"):
                self.edits.append(Edit(node.start, node.end, "__meta__"))
            elif argument := loaded_by(node):
                with self._refusing(node):
                    if argument.string is None:
                        raise packages.NotAllowed("The name of this import is worked out in the run.", "Write it out.")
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
        except packages.NotAllowed as refusal:
            self.findings.append(Finding(node.line, *refusal.args))


def _stand_in(member: str) -> str | None:
    return packages.STAND_INS.get(member)
