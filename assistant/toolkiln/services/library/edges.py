"""Trying edge inputs, and choosing the few that are worth a question."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, get_args

from toolkiln.domain.diffs import is_same, what_it_gave
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import Revision
from toolkiln.services.calls.trials import NotTried, Trials
from toolkiln.services.library import edge_inputs
from toolkiln.services.library.edge_inputs import Edge

Concern = Literal["exception", "boundary", "negative"]
"""Why a result is worth a question, weightiest first."""


def worth_asking(trials: Trials, revision: Revision, known: Sequence[Case], most: int) -> list[Run]:
    if (good := _to_vary(revision, known)) is None:
        return []
    settled = {case.key for case in known}
    found: dict[tuple[Concern, str], Run] = {}
    for edge in edge_inputs.inputs(revision, good.input):
        with suppress(NotTried):
            if (case := Case.of(edge.input, **good.setting)).key in settled:
                continue
            concern = _concern(revision, run := trials.run(revision, case), edge)
            # An answer about a result that varies would be no example.
            if concern and is_same(what_it_gave(run), what_it_gave(trials.run(revision, case))):
                found.setdefault((concern, edge.parameter), run)
    return [found[key] for key in sorted(found, key=lambda key: get_args(Concern).index(key[0]))][:most]


def nasty_runs(trials: Trials, revision: Revision, known: Sequence[Case], most: int) -> list[Run]:
    if (good := _to_vary(revision, known)) is None:
        return []
    settled, runs = {case.key for case in known}, []
    nasty = (case.model_copy(update=good.setting) for case in edge_inputs.nasty(revision, good.input))
    for case in [case for case in nasty if case.key not in settled][:most]:
        with suppress(NotTried):
            runs.append(trials.run(revision, case))
    return runs


def _to_vary(revision: Revision, known: Sequence[Case]) -> Case | None:
    return next((case for case in known if case.kind != "error" and revision.accepts(list(case.input))), None)


def _concern(revision: Revision, run: Run, edge: Edge) -> Concern | None:
    if run.failure == "arguments":
        return None
    if edge_inputs.is_unplanned(revision, run):
        return "exception"
    if edge.side == "boundary":
        return "boundary"
    return "negative" if edge.side == "negative" and run.ok else None
