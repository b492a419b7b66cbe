"""How likely it is that a use of a top-level name changes what that name holds, while the file loads."""

import re
from typing import Literal

from toolkiln.languages.javascript.modules import Module
from toolkiln.languages.javascript.syntax import FUNCTIONS, Node

Effect = Literal["certain", "likely", "possible"]

_CHANGING = {
    *("add", "set", "delete", "clear", "push", "unshift", "pop", "shift", "splice", "sort", "reverse", "fill"),
    *("use", "extend", "register", "init", "load", "configure"),
}
_READING = {
    *("get", "has", "keys", "values", "entries", "includes", "map", "filter", "find", "some", "every", "reduce"),
    *("join", "slice", "split", "trim", "test", "toString", "parse", "safeParse", "describe", "optional"),
    *("log", "debug", "info", "warn", "error", "fatal", "close", "post", "put", "patch", "request", "query"),
}
_CHANGE_THEIR_FIRST = {"assign", "merge", "defaults", "defineProperty", "defineProperties"}
_TAKES_HANDLERS = re.compile(
    r"\.(on|once|get|post|put|patch|delete|all|use|listen|catch|resource|prompt|registerResource|registerPrompt"
    r"|setRequestHandler)|\.?(addEventListener|serve|setInterval)|test|it|describe"
)
_PATTERNS = {"array_pattern", "object_pattern", "pair_pattern"}


def of(use: Node, module: Module) -> Effect | None:
    if module.is_a_constant(use.text):
        return None
    chain, above = use, use.ancestors()
    parent = next(above)
    while parent.bare is not parent or parent.get("object") is chain:
        chain, parent = parent, next(above)
    is_target = parent.type.endswith("assignment_expression") and parent["left"] is chain
    if is_target or parent.type in ("update_expression", *_PATTERNS) or "delete" in parent.marks:
        return "certain"
    if parent.get("function") is chain and (method := chain.bare.get("property")):
        is_unknown = method.text not in _READING and use.text not in module.imports
        return "certain" if method.text in _CHANGING else "likely" if is_unknown else "possible"
    if parent.type == "arguments" and (callee := next(above).get("function")):
        if parent.children[0] is chain and _last_name(callee) in _CHANGE_THEIR_FIRST:
            return "certain"
        if chain.bare is use and module.value_of(callee).type in FUNCTIONS:
            return "likely"
    # As in `const client = new Client({ key: CONFIG.key })`, which would bring its package along.
    is_only_read = chain.bare is not use and parent.type == "pair"
    return None if is_only_read else "possible"


def is_for_later(use: Node) -> bool:
    """It stands in a route, a signal's handler, a test or the like."""
    calls = (one.parent for one in use.ancestors() if one.type == "arguments")
    callees = (call["function"] for call in calls if call and call.get("function"))
    return any(_TAKES_HANDLERS.fullmatch("." * ("property" in one.fields) + _last_name(one)) for one in callees)


def _last_name(callee: Node) -> str:
    return callee.inner("property").text[:40]
