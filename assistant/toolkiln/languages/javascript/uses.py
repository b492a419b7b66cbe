"""What a draft's code does with the world outside it, and with its parameters."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from toolkiln.languages.javascript import packages, scopes, syntax
from toolkiln.languages.javascript.syntax import FUNCTIONS, Node
from toolkiln.languages.needs import Uses

_CLIENTS = re.compile(r"""\bfetch\b|["'](?:node:|npm:)?(?:axios|https?|got|ky|superagent|undici)\b[^:]""")
_OPENS = re.compile(r"""["'](?:node:)?(?:fs|sqlite)\b|\bDeno\.(?:read|open)""")
_SHOWS = re.compile(r"(?:^console\.\w+|Error|\.describe|\.startsWith)$")
_SIGNS = re.compile(r"(?i)\bcrypto\b|cookie|\bdigest\b")
_COMPARISONS = {"<", "<=", ">", ">=", "==", "===", "!=", "!=="}
_PASS_ON = {"trim", "trimStart", "trimEnd", "toString"}
_READERS = {"JSON.parse", "URL", "atob", "Number", "parseInt", "parseFloat"}


def of(code: str) -> Uses | None:
    if (tree := syntax.tree_of(code)) is None:
        return None
    read = list(_variables(tree))
    return Uses(
        texts=[
            *(text for node, text in _strings(tree) if not _is_a_shown_url(node, text)),
            *(name for name, _ in read),
        ],
        # With a fallback, the tool does without the variable.
        variables=[name for name, node in read if not _has_a_fallback(node)],
        connects=bool(_CLIENTS.search(code)),
        opens=bool(_OPENS.search(code)),
        queries=bool(re.search(r"\b(query|execute)\s*(<.{0,200}>)?\(", code)),
    )


def strings_in(tree: Node) -> Iterator[tuple[int, str]]:
    return ((node.line, text) for node, text in _strings(tree))


def _strings(tree: Node) -> Iterator[tuple[Node, str]]:
    for node in tree.walk():
        if (text := node.string) is not None and node.bare is node:
            yield node, text
        elif node.type == "template_string":
            yield from ((part, part.text) for part in node.children if part.type == "string_fragment")


def _is_a_shown_url(node: Node, text: str) -> bool:
    """Whether it goes straight into a message or a description, and so into no request."""
    call = next((one for one in node.ancestors() if one.type in ("call_expression", "new_expression")), None)
    if not (call and text.startswith(("http://", "https://"))):
        return False
    callee = call.get("function") or call["constructor"]
    return node.start >= callee.end and bool(_SHOWS.search(callee.text))


def fetches_once(code: str) -> bool:
    nodes = list(tree.walk()) if (tree := syntax.tree_of(code)) else []
    loops = [node for node in nodes if node.type in ("while_statement", "do_statement", "for_statement")]
    helpers = sum(node.type == "function_declaration" for node in nodes) > 1
    return bool(_CLIENTS.search(code)) and not (helpers or any("await" in loop.text for loop in loops))


def needs_the_value(code: str, imports: Iterable[str], credential: str) -> bool:
    """Whether a placeholder might not do for this code. In doubt it would not, so that the tool works."""
    names = {name.removeprefix("require:") for name in imports}
    is_known = all(
        name.startswith(("node:", "toolkiln")) or packages.package_of(name) in packages.ALLOWED for name in names
    )
    # A placeholder is found inside Basic auth, and in no other encoding.
    encodes = bool(re.search(r"\bbtoa\b|base64", code)) and "Basic" not in code
    if (
        not (tree := syntax.tree_of(code))
        or encodes
        or not is_known
        or _SIGNS.search(code)
        or not _CLIENTS.search(code)
    ):
        return True
    holders = [node for name, node in _variables(tree) if name == credential]
    aliases: set[str] = set()
    for holder in holders:
        parent = next(one for one in holder.ancestors() if one.bare is one)
        if _inspects(parent, holder):
            return True
        if parent.type == "binary_expression" and {"??", "||"} & set(parent.marks):
            holders.append(parent)
        elif new := _aliases(parent, holder, tree) - aliases:
            aliases |= new
            holders += [node for node in tree.walk() if node.type == "identifier" and node.text in new]
    return False


def ignores_its_parameters(function: Node) -> bool:
    names = {name for parameter in scopes.parameters_of(function) for name in scopes.bound_by(parameter)}
    return not any(use.text in names or use.text == "arguments" for use in scopes.free(function["body"]))


def literals_in(tree: Node) -> Iterator[object]:
    for node in tree.walk():
        with suppress(ValueError):
            yield syntax.literal(node)


def thresholds(tree: Node, constants: dict[str, Node], parameters: Iterable[str]) -> dict[str, list[float]]:
    """The numbers that the code compares each parameter with, or its length."""
    found: dict[str, list[float]] = {name: [] for name in parameters}
    for node in tree.walk():
        is_a_bound = node.type == "call_expression" and node["function"].dotted in ("Math.min", "Math.max")
        if not is_a_bound and not (node.type == "binary_expression" and _COMPARISONS & set(node.marks)):
            continue
        operands = node["arguments"].children if is_a_bound else node.children
        names = {one.dotted.removesuffix(".length").rpartition(".")[2] for one in operands} & found.keys()
        for operand in operands:
            with suppress(ValueError):
                number = syntax.literal(constants.get(operand.dotted, operand))
                for name in names if isinstance(number, int | float) and not isinstance(number, bool) else ():
                    found[name] += [number] * (abs(number) < 1e15)  # type: ignore[list-item,arg-type]
    return found


def _variables(tree: Node) -> Iterator[tuple[str, Node]]:
    for node in tree.walk():
        if node.bare is node and (found := re.fullmatch(r"process\.env\.(\w+)", node.dotted)):
            is_set = node.parent and node.parent.type.endswith("assignment_expression") and node.parent["left"] is node
            yield from [(found[1], node)] * (not is_set)
        elif node.type == "call_expression" and node["function"].dotted == "Deno.env.get":
            yield from ((one.key, node) for one in node["arguments"].children[:1] if one.string)
        elif node.type == "variable_declarator" and node.get("value") and node["value"].dotted == "process.env":
            for member in node["name"].children:
                yield (member.get("key") or member.get("left") or member).key, member


def _has_a_fallback(node: Node) -> bool:
    parent = node.parent
    is_left = (
        parent and parent.type == "binary_expression" and {"??", "||"} & set(parent.marks) and parent["left"] is node
    )
    # An empty one only satisfies the type checker.
    fallback = parent["right"] if parent and is_left else node.fields.get("value", node).get("right")
    return fallback is not None and bool(fallback.string or fallback.type == "number")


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
    functions = (node for node in tree.walk() if callee and node.type in FUNCTIONS)
    own = [
        one
        for one in functions
        if callee and (one.get("name") or (one.parent or one).fields.get("name", one)).text == callee.text
    ]
    place = [child.bare for child in parent.children].index(holder) if own else 0
    return {
        name
        for one in own
        for parameter in scopes.parameters_of(one)[place : place + 1]
        for name in scopes.bound_by(parameter)
    }
