"""Which of a file's statements a tool needs: what it uses, and what may change that while the file loads."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import get_args

from toolkiln.languages.javascript import dangers, effects, entries, packages, scopes
from toolkiln.languages.javascript.effects import Effect
from toolkiln.languages.javascript.entries import Entry
from toolkiln.languages.javascript.modules import Module, Statement, loaded_by, source_of
from toolkiln.languages.javascript.syntax import FUNCTIONS, Node
from toolkiln_sandbox.findings import Finding

_WORLD = "<globals>"
_CLASSES = {"class_declaration", "abstract_class_declaration"}


class Keeping:
    def __init__(self, module: Module, entry: Entry, also_needs: Iterable[str]) -> None:
        self._module, self._entry, self._own = module, entry, module.statement_of(entry.node)
        self.names: set[str] = set()
        self.statements: set[Statement] = set()
        self.findings: list[Finding] = []
        calls = [one.node for one in entries.defined_in(module)]
        self._holders = set(map(module.statement_of, calls))
        self._users: dict[str, set[Statement]] = defaultdict(set)
        self._callers: dict[str, set[Statement]] = defaultdict(set)
        """The users that run while the file loads, if anything runs them."""
        self._changers: dict[tuple[str, Effect], set[Statement]] = defaultdict(set)
        self._note_uses({use for call in calls for use in scopes.free(call["arguments"])})
        self._sdk = {name for name, one in module.imports.items() if packages.is_never_there(one)}
        self._wiring = self._sdk.union(*(holder.declares for holder in self._holders)) - {"module", "exports"}
        # What leads to the tool or to an SDK only wires the tool up or tries it out.
        self._dropped = self._holders | self._all_that_use(self._wiring | self._own.declares)
        self._demos = self._all_that_use({one.variable for one in entries.exported_from(module)})
        self._followed: set[tuple[Statement, Effect]] = set()
        is_a_function = entry.form == "function"
        uses = [] if is_a_function else self._uses_in_call()
        own = ["module" if self._own.commonjs_export else entry.variable] if is_a_function else []
        self.statements |= set(filter(_is_a_bare_import, module.statements))
        self._keep([_WORLD, *also_needs, *own, *(use.text for use in uses)])
        self._check([*uses, *(use for statement in self.statements for use in statement.uses)])

    def _note_uses(self, in_definitions: set[Node]) -> None:
        for statement in self._module.statements:
            for use in (use for use in statement.uses if use not in in_definitions):
                is_for_later = effects.is_for_later(use)
                effect = None if is_for_later else effects.of(use, self._module)
                if use.text not in self._module.declaring:
                    self._changers[_WORLD, "certain"] |= {statement} if effect == "certain" else set()
                elif effect:
                    self._changers[self._holder_of(use.text), effect].add(statement)
                if not is_for_later:
                    self._callers[use.text].add(statement)
                # To set a property of the tool's function is not to try the tool out.
                if effect != "certain" or use.text not in self._own.declares:
                    self._users[use.text].add(statement)

    def _uses_in_call(self) -> list[Node]:
        uses, of_the_file = list(scopes.free(self._entry.node["arguments"])), set(scopes.free(self._own.node))
        for use in (use for use in uses if use not in of_the_file):
            reason = f"The tool uses {use.text}, which belongs to the code around it."
            self.findings.append(Finding(use.line, reason, "Move that to the top level, or into the tool."))
        return [use for use in uses if use in of_the_file]

    def _keep(self, waiting: list[str]) -> None:
        while waiting:
            if (name := waiting.pop()) in self.names or name in self._wiring:
                continue
            self.names.add(name)
            for statement in {*self._module.declaring.get(name, ()), *self._setting_up(name)}:
                if statement not in self._holders or self._entry.form == "function":
                    self.statements.add(statement)
                    waiting += [*statement.declares - statement.imports.keys(), *(use.text for use in statement.uses)]

    def _holder_of(self, name: str) -> str:
        """All that a package exports may share its settings."""
        imported = self._module.imports.get(name)
        return f"<{packages.package_of(imported.module)}>" if imported else name

    def _setting_up(self, name: str) -> Iterator[Statement]:
        for effect in get_args(Effect):
            for statement in self._leading_to(self._holder_of(name), effect):
                if statement not in self._dropped:
                    is_a_demo = effect != "certain" and statement in self._demos
                    if not (is_a_demo or _is_for_a_script(statement)):
                        yield statement
                elif effect != "possible" and name != _WORLD:
                    self._refuse_to_drop(statement, name)

    def _refuse_to_drop(self, statement: Statement, name: str) -> None:
        # Nobody who imports a function runs the file as a script, but a server is one.
        if not (self._entry.form == "function" and _is_for_a_script(statement)):
            reason = f"This seems to change {name}, which the tool uses, but it also wires a tool up or tries one out."
            fix = "Only the tool is kept, so move that change to a statement of its own at the top level."
            self.findings.append(Finding(statement.node.line, reason, fix))

    def _leading_to(self, name: str, effect: Effect) -> Iterator[Statement]:
        """The statements that have that effect when the file loads, by themselves or through its functions."""
        waiting = list(self._changers[name, effect])
        while waiting:
            statement = waiting.pop()
            is_the_tool = statement is self._own and self._entry.form == "function"
            if (statement, effect) in self._followed or is_the_tool:
                continue
            self._followed.add((statement, effect))
            if self._only_defines(statement):
                waiting += [user for declared in statement.declares for user in self._callers[declared]]
            else:
                yield statement

    def _only_defines(self, statement: Statement) -> bool:
        node, values = statement.node.inner("declaration"), self._module.values
        if node.type in _CLASSES:
            return not any(member.type == "class_static_block" for member in node["body"].children)
        if node.type in (*FUNCTIONS, "export_statement") or statement.commonjs_export:
            return True
        return bool(statement.declares) and all(values.get(name, node).type in FUNCTIONS for name in statement.declares)

    def _all_that_use(self, names: set[str]) -> set[Statement]:
        found, waiting = set[Statement](), list(names)
        while waiting:
            for user in self._users[waiting.pop()] - found:
                found.add(user)
                waiting += user.declares
        return found

    def _check(self, uses: list[Node]) -> None:
        for use in (use for use in uses if use.text in self._wiring):
            imported = self._module.imports.get(use.text)
            origin = f"comes from {imported.module}, which" if imported else "wires tools up, and"
            reason = f"The tool uses {use.text}. That {origin} is not there when the tool runs."
            self.findings.append(Finding(use.line, reason, "Do without it, or move what they share into a function."))
        self.findings += dangers.find(use for use in uses if use.text not in self._module.declaring)


def _is_a_bare_import(statement: Statement) -> bool:
    node = statement.node
    if node.type == "import_statement":
        return len(node.children) == 1 and not packages.is_sdk(source_of(node))
    argument = loaded_by(node.children[0]) if node.type == "expression_statement" else None
    return bool(argument and not packages.is_sdk(argument.key))


def _is_for_a_script(statement: Statement) -> bool:
    condition = None if statement.node.get("alternative") else statement.node.get("condition")
    return bool(condition and re.search(r"import\.meta\.(main|url|filename)|require\.main|\bargv\b", condition.text))
