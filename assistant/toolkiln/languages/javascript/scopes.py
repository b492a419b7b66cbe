"""Which names a piece of code declares, and which it takes from outside itself."""

from collections.abc import Iterator

from toolkiln.languages.javascript.syntax import FUNCTIONS, TYPE_SYNTAX, VARIABLES, Node

_NAMED = {
    *("function_declaration", "generator_function_declaration", "class_declaration", "abstract_class_declaration"),
    *("enum_declaration", "internal_module"),
}
_USES = {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}


def free(node: Node, around: tuple[set[str], ...] = ()) -> Iterator[Node]:
    """Each use of a name as a value, where `node` does not declare that name in a scope of its own."""
    if node.type in _USES:
        if not any(node.text in scope for scope in around):
            yield node
    elif node.type not in TYPE_SYNTAX:
        around = (*around, own) if (own := _scope_of(node)) else around
        is_assertion = node.type in ("as_expression", "satisfies_expression")
        for child in node.children[:1] if is_assertion else node.children:
            yield from free(child, around)


def declared_by(statement: Node) -> set[str]:
    if statement.type == "export_statement":
        return declared_by(inner) if (inner := statement.get("declaration")) else set()
    if statement.type in VARIABLES:
        return {name for declarator in statement.children for name in bound_by(declarator["name"])}
    return {statement["name"].text} if statement.type in _NAMED else set()


def bound_by(pattern: Node) -> Iterator[str]:
    if pattern.type in _USES:
        yield pattern.text
    elif pattern.type == "pair_pattern":
        yield from bound_by(pattern["value"])
    elif inner := pattern.get("left") or pattern.get("pattern"):
        yield from bound_by(inner)
    else:
        for child in pattern.children:
            yield from bound_by(child)


def parameters_of(function: Node) -> list[Node]:
    listed = function["parameters"].children if function.get("parameters") else [function["parameter"]]
    return [one for one in listed if one.inner("pattern").type != "this"]


def outside_functions(node: Node) -> Iterator[Node]:
    """What runs when `node` does."""
    yield node
    for child in node.children if node.type not in FUNCTIONS else ():
        yield from outside_functions(child)


def _scope_of(node: Node) -> set[str]:
    if node.type in FUNCTIONS:
        names = {name for parameter in parameters_of(node) for name in bound_by(parameter)}
        hoisted = (one for one in outside_functions(node["body"]) if one.type == "variable_declaration")
        is_own_name = node.type in ("function_expression", "generator_function") and node.get("name")
        return names.union(*map(declared_by, hoisted), [node["name"].text] if is_own_name else [])
    if node.type in ("statement_block", "for_statement"):
        return set().union(*map(declared_by, node.children))
    if node.type == "switch_body":
        return set().union(*(declared_by(statement) for case in node.children for statement in case.children))
    if node.type == "for_in_statement" and {"const", "let", "var"} & set(node.marks):
        return set(bound_by(node["left"]))
    return set(bound_by(node["parameter"])) if node.type == "catch_clause" and node.get("parameter") else set()
