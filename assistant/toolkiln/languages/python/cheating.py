"""Spots a draft that passes an example only by repeating it."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from toolkiln.domain.matching import matches
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen import source as reader

_FIX = "Work the result out from the parameters, by the rule in the request."
_NOT_LITERAL = object()


def find(draft: Revision, cases: Iterable[Case], request: str) -> list[Finding]:
    tree = reader.parse(draft.code)
    function = reader.function_named(tree, draft.entry)
    returned = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value]
    cases = [case for case in cases if case.has_expect and case.input and case.kind in ("value", "fields")]
    ignores_parameters = not reader.names_used(function.body) & {*draft.parameters, "locals", "kwargs"}
    if ignores_parameters and any(_spells(node, case.expect) for case in cases for node in ast.walk(tree)):
        return [Finding(function.lineno, "The draft ignores its parameters and repeats the expected value.", _FIX)]
    computes = any(_literal(node) is _NOT_LITERAL for node in returned)
    # A lookup table knows more than the examples, so only a draft that also computes, or knows none else, is suspect.
    shortcuts = [
        node
        for case in cases
        if not _is_a_rule(case, request)
        for node in ast.walk(tree)
        if isinstance(node, ast.If | ast.IfExp | ast.Dict) and _answers_only(node, case, cases)
    ]
    if shortcuts and (computes or len(returned) <= len(shortcuts) + 1):
        return [Finding(shortcuts[0].lineno, "The draft has a branch just for an example.", _FIX)]
    return []


def _answers_only(node: ast.If | ast.IfExp | ast.Dict, case: Case, cases: list[Case]) -> bool:
    if isinstance(node, ast.Dict):
        only_examples = all(key and any(_holds_input(key, other) for other in cases) for key in node.keys)
        entries = zip(node.keys, node.values, strict=True)
        return only_examples and any(key and _holds_input(key, case) and _spells(v, case.expect) for key, v in entries)
    outcomes = [getattr(step, "value", step) for step in node.body] if isinstance(node, ast.If) else [node.body]
    return _singles_out(node.test, case) and any(_spells(found, case.expect) for found in outcomes)


def _singles_out(test: ast.expr, case: Case) -> bool:
    """Whether a condition holds the input itself up against its value. `n % 15 == 0` is a rule, and does not."""
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        return any(_singles_out(option, case) for option in test.values)
    comparisons = [inner for inner in ast.walk(test) if isinstance(inner, ast.Compare)]
    if not all(isinstance(op, ast.Eq | ast.In) for comparison in comparisons for op in comparison.ops):
        return False
    direct = [one for one in comparisons if not any(isinstance(inner, ast.BinOp) for inner in ast.walk(one))]
    if any(_holds_input(comparison, case) for comparison in direct):
        return True
    # Small values are base cases one at a time, but not when every argument is pinned to one.
    values, nodes = list(case.input.values()), [inner for comparison in direct for inner in ast.walk(comparison)]
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    is_corner = all(value == values[0] for value in values) and case.expect in (0, 1)
    pins_all = names >= case.input.keys() and all(any(_spells(n, v) for n in nodes) for v in values)
    return len(values) > 1 and any(values) and pins_all and not is_corner


def _holds_input(node: ast.AST, case: Case) -> bool:
    inside = list(ast.walk(node))
    return any(_spells(inner, value) for value in case.input.values() if not _is_base_case(value) for inner in inside)


def _is_a_rule(case: Case, request: str) -> bool:
    """An input that the request names apart from the example is a stated special case."""
    telling = [str(value).removesuffix(".0") for value in case.input.values() if not _is_base_case(value)]
    return any(len(re.findall(rf"(?<![\w.]){re.escape(text)}(?!\w)", request, re.IGNORECASE)) > 1 for text in telling)


def _is_base_case(value: Any) -> bool:
    return not value or value in (1, 2, -1)


def _spells(node: ast.AST | None, value: Any) -> bool:
    return (literal := _literal(node)) is not _NOT_LITERAL and (matches(value, literal) or matches(literal, value))


def _literal(node: ast.AST | None) -> Any:
    if isinstance(node, ast.expr):
        with suppress(ValueError, TypeError, RecursionError):
            return ast.literal_eval(node)
    return _NOT_LITERAL
