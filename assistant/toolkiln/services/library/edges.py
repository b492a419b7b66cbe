"""Trying edge inputs, and choosing the few that are worth a question."""

from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

from toolkiln.domain import signatures
from toolkiln.domain.diffs import is_same, what_it_gave
from toolkiln.domain.matching import matches
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import Revision
from toolkiln.services.calls.trials import NotTried, Trials
from toolkiln.services.library import edge_inputs
from toolkiln.services.library.edge_inputs import Concern, Edge, EdgeResult


def worth_asking(
    trials: Trials, revision: Revision, other: Revision | None, known: Sequence[Case], most: int
) -> list[EdgeResult]:
    if (good := _to_vary(revision, known)) is None:
        return []
    settled = {case.key for case in known}
    found: dict[tuple[str, str], EdgeResult] = {}
    for edge in edge_inputs.inputs(revision, good.input):
        with suppress(NotTried):
            if Case.of(edge.input).key not in settled and (result := _try(trials, revision, other, edge)):
                found.setdefault((result.concern, result.parameter), result)
    return sorted(found.values(), key=lambda result: get_args(Concern).index(result.concern))[:most]


def nasty_runs(trials: Trials, revision: Revision, known: Sequence[Case], most: int) -> list[Run]:
    if (good := _to_vary(revision, known)) is None:
        return []
    settled, runs = {case.key for case in known}, []
    for case in [case for case in edge_inputs.nasty(revision, good.input) if case.key not in settled][:most]:
        with suppress(NotTried):
            runs.append(trials.run(revision, case))
    return runs


def _to_vary(revision: Revision, known: Sequence[Case]) -> Case | None:
    return next((case for case in known if case.kind != "error" and revision.accepts(list(case.input))), None)


def _try(trials: Trials, revision: Revision, other: Revision | None, edge: Edge) -> EdgeResult | None:
    case = Case.of(edge.input)
    run = trials.run(revision, case)
    second = trials.run(other, case.renamed(signatures.renames(revision, other))) if other else None
    if second and not (second.ok or run.ok):
        # Two refusals agree, however each is worded.
        second = None
    disagrees = second is not None and not (second.ok == run.ok and _agree(run, second))
    concern = "disagreement" if disagrees else _concern(run, edge)
    # An answer about a result that varies would be no example.
    if concern is None or not is_same(what_it_gave(run), what_it_gave(trials.run(revision, case))):
        return None
    return EdgeResult(concern=concern, parameter=edge.parameter, run=run, other=second if disagrees else None)


def _agree(one: Run, other: Run) -> bool:
    return matches(one.result, other.result) or matches(other.result, one.result)


def _concern(run: Run, edge: Edge) -> Concern | None:
    if run.failure == "arguments":
        return None
    if edge_inputs.is_unplanned(run):
        return "exception"
    if edge.side == "boundary":
        return "boundary"
    return "negative" if edge.side == "negative" and run.ok else None
