"""Finds a variable in which a file's tools keep values between calls, which a fresh process would lose in silence."""

import re
from collections.abc import Iterable, Iterator

from toolkiln.languages.javascript import effects, scopes
from toolkiln.languages.javascript.entries import Entry
from toolkiln.languages.javascript.modules import Module
from toolkiln.languages.javascript.screening import Reading
from toolkiln.languages.javascript.syntax import FUNCTIONS, Node
from toolkiln_sandbox.findings import Finding

_PLAIN_VALUES = ("array", "object", "number", "string", "true", "false")
# A cache only saves time, and a request's id may start again.
_FORGETTABLE = re.compile(r"(?i:cache|(^|_)id$)|[a-z]Id$")
_TESTS_A_NAME = re.compile(r"\(\s*!?(\w+)\s*(\)|\|\||&&)")
_COLLECTIONS = ("Map", "Set", "Array")


def findings(own: Reading, tools: Iterable[Entry]) -> list[Finding]:
    """`own` is the reading of one of `tools`."""
    module = own.module
    uses = [*scopes.free(own.entry.node), *(use for statement in own.cut.statements for use in statement.uses)]
    variables = {use.text for use in uses if _is_a_store(use.text, module)}
    for use in _uses_while_running(module, tools):
        if use.text in variables and effects.of(use, module) == "certain" and not _is_harmless(use, module):
            reason = f"{use.text} keeps values from one call for the next, and here every call starts afresh."
            return [Finding(use.line, reason, "Keep them in the context's state, or in a database.")]
    return []


def _is_a_store(name: str, module: Module) -> bool:
    """A client's `set` or `delete` changes something else."""
    if (value := module.values.get(name)) is None or _FORGETTABLE.search(name):
        return False
    has_methods = any(part.type in FUNCTIONS for part in value.walk())
    return (value.type in _PLAIN_VALUES and not has_methods) or value.inner("constructor").text in _COLLECTIONS


def _uses_while_running(module: Module, tools: Iterable[Entry]) -> Iterator[Node]:
    running = [tool.function for tool in tools if tool.function]
    for function in running:
        for use in scopes.free(function):
            if (helper := module.value_of(use)).type in FUNCTIONS and helper not in running:
                running.append(helper)
            yield use


def _is_harmless(use: Node, module: Module) -> bool:
    """It only orders the values, or its function loads them on first use."""
    if use.parent and use.parent.inner("property").text in ("sort", "reverse"):
        return True
    function = next((one for one in use.ancestors() if one.type in FUNCTIONS), use)
    tests = (_TESTS_A_NAME.match(one["condition"].text) for one in function.walk() if one.type == "if_statement")
    return any(test and test[1] in module.values and not module.is_a_constant(test[1]) for test in tests)
