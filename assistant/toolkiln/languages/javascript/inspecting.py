"""Whether code needs a credential's value, or only passes it on."""

import re
from collections.abc import Iterable

from toolkiln.languages.javascript import packages, scopes, syntax, uses
from toolkiln.languages.javascript.syntax import FUNCTIONS, Node

_SIGNS = re.compile(r"(?i)\bcrypto\b|cookie|\bdigest\b")
_PASS_ON = {"trim", "trimStart", "trimEnd", "toString"}
_READERS = {"JSON.parse", "URL", "atob", "Number", "parseInt", "parseFloat"}


def needs_the_value(code: str, imports: Iterable[str], credential: str) -> bool:
    """Whether a placeholder might not do for this code. In doubt it would not, so that the tool works."""
    names = {name.removeprefix("require:") for name in imports}
    is_known = all(
        name.startswith(("node:", "toolkiln")) or packages.package_of(name) in packages.ALLOWED for name in names
    )
    # A placeholder is found inside Basic auth, and in no other encoding.
    encodes = bool(re.search(r"\bbtoa\b|base64", code)) and "Basic" not in code
    if encodes or not is_known or _SIGNS.search(code) or not uses.CLIENTS.search(code):
        return True
    tree = syntax.tree_of(code)
    return tree is None or _looks_into(tree, credential)


def _looks_into(tree: Node, credential: str) -> bool:
    """The value is followed through variables and functions."""
    holders = [node for name, node in uses.variables_in(tree) if name == credential]
    aliases: set[str] = set()
    for holder in holders:
        parent = next(one for one in holder.ancestors() if one.bare is one)
        if _inspects(parent, holder):
            return True
        if uses.chooses(parent):
            holders.append(parent)
        elif new := _aliases(parent, holder, tree) - aliases:
            aliases |= new
            holders += [node for node in tree.walk() if node.type == "identifier" and node.text in new]
    return False


def _inspects(parent: Node, holder: Node) -> bool:
    if parent.type in ("member_expression", "subscript_expression") and parent["object"].bare is holder:
        return parent.fields.get("property", parent).text not in _PASS_ON
    call = parent.parent if parent.type == "arguments" else None
    return bool(call and (call.get("function") or call["constructor"]).dotted in _READERS)


def _aliases(parent: Node, holder: Node, tree: Node) -> set[str]:
    """The variables and parameters that the value passes into."""
    if parent.type == "object_pattern":
        return set(scopes.bound_by(holder))
    if parent.type == "variable_declarator":
        return set(scopes.bound_by(parent["name"]))
    callee = parent.parent.get("function") if parent.type == "arguments" and parent.parent else None
    if callee is None:
        return set()
    names = set[str]()
    for function in (node for node in tree.walk() if node.type in FUNCTIONS and _name_of(node) == callee.text):
        for argument, parameter in zip(parent.children, scopes.parameters_of(function), strict=False):
            if argument.bare is holder:
                names.update(scopes.bound_by(parameter))
    return names


def _name_of(function: Node) -> str:
    """Its own, or that of the variable that holds it."""
    return (function.get("name") or (function.parent or function).get("name") or function).text
