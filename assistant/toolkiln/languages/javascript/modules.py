"""A file's top level: what each statement declares, uses and imports."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from toolkiln.languages.javascript import scopes
from toolkiln.languages.javascript.syntax import FUNCTIONS, VARIABLES, Node

WHOLE = "*"
DEFAULT = "__default__"
"""What a default export with no name is called."""
_PRIMITIVES = {"string", "template_string", "number", "unary_expression", "true", "false"}


class Imported(NamedTuple):
    module: str
    member: str


@dataclass(eq=False)
class Statement:
    node: Node

    @cached_property
    def imports(self) -> dict[str, Imported]:
        """By their names here."""
        if self.node.type == "import_statement":
            return _of_import(self.node)
        declarators = self.node.children if self.node.type in VARIABLES else []
        return {name: one for declarator in declarators for name, one in _of_require(declarator).items()}

    @cached_property
    def declares(self) -> set[str]:
        if self.commonjs_export:
            return {"module", "exports"}
        value = self.node.get("value") if self.node.type == "export_statement" else None
        return {DEFAULT} if value else scopes.declared_by(self.node) | self.imports.keys()

    @cached_property
    def uses(self) -> list[Node]:
        is_import = self.node.type == "import_statement"
        return [] if is_import else [use for use in scopes.free(self.node) if use.text not in self.declares]

    @cached_property
    def commonjs_export(self) -> Node | None:
        """The assignment, if it is one to `module.exports` or `exports`."""
        inner = self.node.children[0] if self.node.type == "expression_statement" else self.node
        target = f"{inner['left'].dotted}." if inner.type == "assignment_expression" else ""
        return inner if target.startswith(("module.exports.", "exports.")) else None


class Module:
    def __init__(self, tree: Node) -> None:
        self.tree = tree
        self.statements = [Statement(node) for node in tree.children if node.type != "hash_bang_line"]
        self.imports = {name: one for statement in self.statements for name, one in statement.imports.items()}
        self.declaring: dict[str, list[Statement]] = {}
        self.values: dict[str, Node] = {}
        """The function or the first value of each plain name."""
        self._constants: set[str] = set()
        self.types: dict[str, list[Node]] = {}
        for statement in self.statements:
            for name in statement.declares:
                self.declaring.setdefault(name, []).append(statement)
            self._note(statement.node.get("declaration") or statement.node)
        self._by_node = {statement.node: statement for statement in self.statements}

    def statement_of(self, node: Node) -> Statement:
        return next(self._by_node[one] for one in (node, *node.ancestors()) if one in self._by_node)

    def value_of(self, node: Node) -> Node:
        """What a top-level name stands for, or else the node itself."""
        node = node.bare
        is_a_name = node.type in ("identifier", "shorthand_property_identifier")
        return self.values.get(node.text, node) if is_a_name else node

    def is_a_constant(self, name: str) -> bool:
        """Whether it holds text or a number for good."""
        value = self.values[name] if name in self._constants else None
        return bool(
            value and (value.type in _PRIMITIVES or value.dotted.startswith("process.env.") or "+" in value.marks)
        )

    def imported(self, node: Node) -> Imported | None:
        """What a name, or a member of a whole module, was imported as."""
        name, _, member = node.dotted.partition(".")
        found = self.imports.get(name)
        return found._replace(member=member) if found and member and found.member in (WHOLE, "default") else found

    def _note(self, node: Node) -> None:
        if node.type in FUNCTIONS and node.get("name"):
            self.values[node["name"].text] = node
        elif node.type in VARIABLES:
            self.values |= {one["name"].text: one["value"].bare for one in node.children if one.get("value")}
            self._constants |= {one["name"].text for one in node.children if one.get("value") and "const" in node.marks}
        elif node.type in ("interface_declaration", "type_alias_declaration", "enum_declaration"):
            self.types.setdefault(node["name"].text, []).append(node)


def source_of(statement: Node) -> str:
    """The module that an import statement names."""
    return next(one["source"].key for one in statement.walk() if one.get("source"))


def loaded_by(node: Node) -> Node | None:
    """The argument, if this is a call of `require` or `import`."""
    is_a_load = node.type == "call_expression" and node["function"].type in ("identifier", "import")
    if is_a_load and node["function"].text in ("require", "import"):
        return next(iter(node["arguments"].children), node)
    return None


def _of_import(statement: Node) -> dict[str, Imported]:
    module, found = source_of(statement), {}
    for node in statement.walk() if "type" not in statement.marks else ():
        if node.type == "import_specifier" and "type" not in node.marks:
            found[(node.get("alias") or node["name"]).text] = Imported(module, node["name"].key)
        elif node.type == "identifier" and node.parent and node.parent.type != "import_specifier":
            found[node.text] = Imported(module, WHOLE if node.parent.type == "namespace_import" else "default")
    return found


def _of_require(declarator: Node) -> dict[str, Imported]:
    argument = loaded_by(declarator["value"].bare) if declarator.get("value") else None
    if not (argument and (module := argument.string)):
        return {}
    if declarator["name"].type != "object_pattern":
        return {declarator["name"].text: Imported(module, WHOLE)}
    parts = declarator["name"].children
    return {name: Imported(module, part.inner("key").key) for part in parts for name in scopes.bound_by(part)}
