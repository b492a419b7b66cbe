"""What a draft's code does with the world outside it."""

import re
from collections.abc import Iterator

from toolkiln.languages.javascript import syntax
from toolkiln.languages.javascript.syntax import Node
from toolkiln.languages.needs import Uses

CLIENTS = re.compile(r"""\bfetch\b|["'](?:node:|npm:)?(?:axios|https?|got|ky|superagent|undici)\b[^:]""")
_OPENS = re.compile(r"""["'](?:node:)?(?:fs|sqlite)\b|\bDeno\.(?:read|open)""")
_SHOWS = re.compile(r"(?:^console\.\w+|Error|\.describe|\.startsWith)$")


def of(code: str) -> Uses | None:
    if (tree := syntax.tree_of(code)) is None:
        return None
    read = list(variables_in(tree))
    return Uses(
        texts=[
            *(text for node, text in _strings(tree) if not _is_a_shown_url(node, text)),
            *(name for name, _ in read),
        ],
        # With a fallback, the tool does without the variable.
        variables=[name for name, node in read if not _has_a_fallback(node)],
        connects=bool(CLIENTS.search(code)),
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
    return bool(CLIENTS.search(code)) and not (helpers or any("await" in loop.text for loop in loops))


def variables_in(tree: Node) -> Iterator[tuple[str, Node]]:
    for node in tree.walk():
        if node.bare is node and (found := re.fullmatch(r"process\.env\.(\w+)", node.dotted)):
            is_set = node.parent and node.parent.type.endswith("assignment_expression") and node.parent["left"] is node
            if not is_set:
                yield found[1], node
        elif node.type == "call_expression" and node["function"].dotted == "Deno.env.get":
            yield from ((one.key, node) for one in node["arguments"].children[:1] if one.string)
        elif node.type == "variable_declarator" and node.get("value") and node["value"].dotted == "process.env":
            for member in node["name"].children:
                yield member.member_key, member


def chooses(node: Node) -> bool:
    return node.type == "binary_expression" and not {"??", "||"}.isdisjoint(node.marks)


def _has_a_fallback(node: Node) -> bool:
    parent = node.parent
    is_left = parent and chooses(parent) and parent["left"] is node
    # An empty one only satisfies the type checker.
    fallback = parent["right"] if parent and is_left else node.inner("value").get("right")
    return fallback is not None and bool(fallback.string or fallback.type == "number")
