"""Spots a draft that passes an example only by repeating it."""

import ast
from collections.abc import Iterable
from typing import Any

from toolkiln.domain.matching import matches
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen import source as reader

_FIX = "Work the result out from the parameters, by the rule in the request."


def find(draft: Revision, cases: Iterable[Case]) -> list[Finding]:
    tree = reader.parse(draft.code)
    function = reader.function_named(tree, draft.entry)
    expected = [case.expect for case in cases if case.has_expect and case.input and case.kind in ("value", "fields")]
    ignores_parameters = not reader.names_used(function.body) & {*draft.parameters, "locals", "kwargs"}
    if ignores_parameters and any(_spells(node, value) for value in expected for node in ast.walk(tree)):
        return [Finding(function.lineno, "The draft ignores its parameters and repeats the expected value.", _FIX)]
    return []


def _spells(node: ast.AST, value: Any) -> bool:
    try:
        literal = ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError):
        return False
    return matches(value, literal) or matches(literal, value)
