"""Whether a use of a top-level name may change what that name holds."""

from typing import Literal

from toolkiln.languages.javascript.syntax import FUNCTIONS, Node

Effect = Literal["changes", "may change"]

_CHANGING_METHODS = {
    *("add", "set", "delete", "clear", "push", "unshift", "pop", "shift", "splice", "sort", "reverse", "fill"),
    *("use", "extend", "register", "init", "load", "configure"),
}
_CHANGE_THEIR_FIRST = {"assign", "merge", "defaults", "defineProperty", "defineProperties"}
_PATTERNS = {"array_pattern", "object_pattern", "pair_pattern"}


def of(use: Node) -> Effect | None:
    chain, above = use, use.ancestors()
    parent = next(above)
    while parent.bare is not parent or parent.get("object") is chain:
        chain, parent = parent, next(above)
    is_target = parent.type.endswith("assignment_expression") and parent["left"] is chain
    if is_target or parent.type in ("update_expression", *_PATTERNS) or "delete" in parent.marks:
        return "changes"
    if parent.get("function") is chain:
        method = chain.bare.get("property")
        return None if method is None else "changes" if method.text in _CHANGING_METHODS else "may change"
    if parent.type == "arguments" and parent.children[0] is chain and (callee := next(above).get("function")):
        return "changes" if callee.dotted.rpartition(".")[2] in _CHANGE_THEIR_FIRST else _if_handed_on(use, chain)
    if parent.type in ("arguments", "pair", "object", "array"):
        return _if_handed_on(use, chain)
    # It gets another name, through which anything may happen.
    return "may change" if parent.type in ("variable_declarator", "for_in_statement") else None


def _if_handed_on(use: Node, chain: Node) -> Effect | None:
    """As in `addRetries(client)`. A callback, such as a server's route, does not run while the file loads."""
    callbacks = (one for one in use.ancestors() if one.type in FUNCTIONS and one.parent)
    is_later = any(one.parent and one.parent.type == "arguments" for one in callbacks)
    return "may change" if chain.bare is use and not is_later else None
