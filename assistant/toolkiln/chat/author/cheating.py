"""Spots a draft that passes an example only by repeating it."""

from collections.abc import Iterable

from toolkiln import languages
from toolkiln.domain.matching import matches
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision
from toolkiln_sandbox.findings import Finding

_FIX = "Work the result out from the parameters, by the rule in the request."


def find(draft: Revision, cases: Iterable[Case]) -> list[Finding]:
    expected = [case.expect for case in cases if case.has_expect and case.input and case.kind in ("value", "fields")]
    line, constants = languages.named(draft.language).constants_if_it_ignores_input(draft)
    if any(matches(value, constant) or matches(constant, value) for constant in constants for value in expected):
        return [Finding(line, "The draft ignores its parameters and repeats the expected value.", _FIX)]
    return []
