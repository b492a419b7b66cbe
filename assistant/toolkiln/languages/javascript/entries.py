"""Which of a file's functions or SDK calls is the tool, and what it is called."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from toolkiln.languages.javascript import scopes
from toolkiln.languages.javascript.modules import DEFAULT, Module, Statement, source_of
from toolkiln.languages.javascript.packages import package_of
from toolkiln.languages.javascript.syntax import FUNCTIONS, Node, properties
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen.header import TOOL_NAME, Header

Form = Literal["function", "execute", "mcp", "mcp-positional"]

UNNAMED = "main"
_MAKERS = {("@inkeep/agents-sdk", "functionTool"), ("ai", "tool"), ("ai", "dynamicTool")}
_DEMOS = ("main", "cli", "demo", "example")
_MCP = "@modelcontextprotocol/"


@dataclass(frozen=True)
class Entry:
    form: Form
    name: str
    node: Node
    """The function, or the SDK's call."""
    function: Node | None
    """What runs, if it is written in this file."""
    variable: str = ""
    """How the file's own code can name it."""
    options: Node | None = None
    is_destructive: bool = False
    """As its MCP annotations say."""

    @property
    def needs_approval(self) -> bool:
        """The AI SDK's may be a function of the input. Then every call asks."""
        stated = properties(self.options).get("needsApproval") if self.options else None
        return self.is_destructive or (stated is not None and stated.type != "false")


def find(module: Module, header: Header, wanted: str | None) -> Entry:
    defined, exported = list(defined_in(module)), exported_from(module)
    functions = [_function(name, name, value) for name, value in module.values.items() if value.type in FUNCTIONS]
    if wanted:
        found = [one for one in (*defined, *exported, *functions) if wanted in (one.name, one.variable)][:1]
        if not found:
            known = ", ".join(one.name for one in (defined or exported or functions)[:20]) or "none"
            reason = f"`entry` is {wanted!r}, and the file has no tool of that name."
            raise Unacceptable(Finding(header.line_of("entry"), reason, f"It has: {known}."))
    else:
        has_exports = any(_exports_a_value(statement) for statement in module.statements)
        public = exported if has_exports else [one for one in functions if not one.name.startswith("_")]
        first_names = {one.node: one for one in reversed(public)}
        found = defined or _uncalled(list(reversed(first_names.values())), module)
    if not found:
        advice = "Export a function that no call wraps, or call functionTool, tool or registerTool."
        raise Unacceptable(Finding(1, "The file defines no tool.", advice))
    if len(found) > 1:
        reason = f"The file holds several tools: {', '.join(one.name for one in found[:30])}."
        fix = 'Pick one with entry = "..." under [tool.toolkiln], in a `// /// script` header.'
        raise Unacceptable(Finding(found[1].node.line, reason, fix))
    if not TOOL_NAME.fullmatch(header.options.name or found[0].name):
        reason = f"{found[0].name[:80].strip()!r} cannot be a tool's name."
        fix = 'Write it as a plain string of up to 64 letters, digits, _ and -, or set name = "..." in the header.'
        raise Unacceptable(Finding(found[0].node.line, reason, fix))
    return found[0]


def defined_in(module: Module) -> Iterator[Entry]:
    """The tools that are made with an SDK, wherever they stand."""
    imports = [source_of(one.node) for one in module.statements if one.node.type == "import_statement"]
    has_mcp = any(name.startswith(_MCP) for name in (*imports, *(one.module for one in module.imports.values())))
    for call in (node for node in module.tree.walk() if node.type == "call_expression"):
        callee, arguments = call["function"], list(map(module.value_of, call["arguments"].children))
        if not arguments or call["arguments"].type != "arguments":
            continue
        method, imported = callee.get("property"), module.imported(callee)
        if imported and (package_of(imported.module), imported.member) in _MAKERS:
            options = {name: module.value_of(value) for name, value in properties(arguments[0]).items()}
            name = _stated(options["name"]) if "name" in options else _held_as(call)
            yield Entry("execute", name, call, _if_function(options.get("execute")), _held_as(call), arguments[0])
        elif method and (method.text == "registerTool" or (has_mcp and method.text == "tool")):
            form: Form = "mcp" if method.text == "registerTool" else "mcp-positional"
            yield Entry(
                form,
                _stated(arguments[0]),
                call,
                _if_function(arguments[-1]),
                is_destructive=_destroys(arguments, module),
            )


def _destroys(arguments: list[Node], module: Module) -> bool:
    """The annotations are an option of `registerTool`, and an argument of `tool`."""
    hints = [module.value_of(properties(one).get("annotations", one)) for one in arguments if one.type == "object"]
    spread = [
        module.value_of(part.children[0]) for one in hints for part in one.children if part.type == "spread_element"
    ]
    stated = (properties(one).get("destructiveHint") for one in (*hints, *spread))
    return any(one and one.type != "false" for one in stated)


def exported_from(module: Module) -> list[Entry]:
    return [entry for statement in module.statements for entry in _exported_by(statement, module)]


def _exports_a_value(statement: Statement) -> bool:
    node = statement.node
    return bool(
        statement.commonjs_export or (node.type == "export_statement" and (statement.declares or statement.uses))
    )


def _exported_by(statement: Statement, module: Module) -> Iterator[Entry]:
    node, named = statement.node, []
    if assignment := statement.commonjs_export:
        target, value = assignment["left"], assignment["right"].bare
        if member := target.dotted.removeprefix("module.").removeprefix("exports").removeprefix("."):
            named = [(member, target.text, value)]
        else:
            named = [(key, f"module.exports[{key!r}]", one) for key, one in properties(value).items()]
            named += [(value.fields["name"].text if value.get("name") else "default", "module.exports", value)]
    elif node.type == "export_statement" and node.get("value"):
        named = [("default", DEFAULT, node["value"].bare)]
    elif node.type == "export_statement" and node.get("declaration"):
        named = [(name, name, module.values[name]) for name in sorted(statement.declares & module.values.keys())]
    elif node.type == "export_statement" and not node.get("source"):
        specifiers = (one for one in node.walk() if one.type == "export_specifier")
        named = [((one.get("alias") or one["name"]).key, "", one["name"]) for one in specifiers]
    for name, variable, value in named:
        if (function := module.value_of(value)).type in FUNCTIONS:
            variable = variable if function is value else value.text
            if name == "default":
                name = UNNAMED if function is value else variable
            yield _function(name, variable, function)


def _function(name: str, variable: str, function: Node) -> Entry:
    return Entry("function", name, function, function, variable)


def _uncalled(entries: list[Entry], module: Module) -> list[Entry]:
    own = {module.statement_of(one.node) for one in entries}
    called = {use.text for statement in own if not statement.commonjs_export for use in statement.uses}
    members = (use.parent for statement in own for use in scopes.free(statement.node) if use.parent)
    called |= {one.text for one in members if one.parent and one.parent.get("function") is one}
    # A `main` with no parameters that calls the others only tries them out.
    real = [one for one in entries if one.name not in _DEMOS or one.node.inner("parameters").children]
    if real and len(real) < len(entries):
        return _uncalled(real, module)
    return [one for one in entries if one.variable not in called] or entries


def _if_function(node: Node | None) -> Node | None:
    return node if node and node.type in FUNCTIONS else None


def _stated(name: Node) -> str:
    """Inkeep takes any words for a name."""
    text = name.string
    return name.text[:80] + " " if text is None else re.sub(r"[^\w-]+", "-", text.strip()).strip("-")


def _held_as(call: Node) -> str:
    """The AI SDK names a tool by its key, which is most often its variable's name too."""
    for holder in call.ancestors():
        if holder.type in ("variable_declarator", "pair", "function_declaration"):
            return (holder.get("key") or holder["name"]).key
        if holder.type == "assignment_expression" and (last := holder["left"].dotted.rpartition(".")[2]) != "exports":
            return last
    return UNNAMED
