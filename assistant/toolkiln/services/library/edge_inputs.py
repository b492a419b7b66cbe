"""Inputs at the edge of what a tool takes, where a plausible draft is most often wrong."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any, Literal

from toolkiln import languages
from toolkiln.domain.base import Value
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.signatures import Schema, options
from toolkiln.domain.tools import Revision

_MOST = 24
_LONGEST = 300

Side = Literal["boundary", "negative", "zero", "empty"]


class Edge(Value):
    """A known-good input with one parameter changed."""

    input: dict[str, Any]
    parameter: str
    side: Side


def inputs(revision: Revision, known: Mapping[str, Any]) -> list[Edge]:
    schema, limits = revision.input_schema, languages.named(revision.language).thresholds(revision)
    per_parameter = [
        [
            Edge(input={**known, name: value}, parameter=name, side=side)
            for option in options(part, schema)
            for side, value in _values(option, known.get(name, part.get("default")), limits.get(name, []))
        ]
        for name, part in schema["properties"].items()
    ]
    found: dict[str, Edge] = {}
    # In turns, so that the cap leaves no parameter out.
    for edge in (edge for turn in zip_longest(*per_parameter) for edge in turn if edge):
        found.setdefault(Case.of(edge.input).key, edge)
    found.pop(Case.of(known).key, None)
    return list(found.values())[:_MOST]


def is_unplanned(revision: Revision, run: Run) -> bool:
    """Whether the tool fell over, as against raising an error on purpose."""
    statement = (run.error or "").rpartition("\n  line ")[2].partition(": ")[2]
    return not run.ok and not (
        run.failure == "exception" and languages.named(revision.language).throws.search(statement)
    )


def _values(option: Schema, good: Any, limits: list[float]) -> Iterator[tuple[Side, Any]]:
    kind = option.get("type") or {str: "string", list: "array", int: "number", float: "number"}.get(type(good))
    if option.keys() & {"enum", "const", "format"}:
        return
    if kind in ("integer", "number"):
        yield from (("boundary", limit) for limit in limits if limit and (kind == "number" or limit == int(limit)))
        yield "negative", -abs(good) if type(good) in (int, float) and good else -1
        yield "boundary" if 0 in limits else "zero", 0
    elif kind in ("string", "array"):
        yield "empty", "" if kind == "string" else []
        if good and isinstance(good, str | list):
            sizes = [int(limit) for limit in limits if 0 < limit <= _LONGEST]
            yield from (("boundary", (good * size)[:size]) for size in sizes)
    elif kind == "object" and "properties" not in option:
        yield "empty", {}


def nasty(revision: Revision, known: Mapping[str, Any]) -> list[Case]:
    """Inputs as careless callers send them. Each changes one argument of `known`."""
    spoiled = [[{**known, name: other} for other in _spoiled(value)] for name, value in known.items()]
    plain = [edge.input for edge in inputs(revision, known)]
    cases = (Case.of(input) for turn in zip_longest(plain, *spoiled) for input in turn if input and input != known)
    return list({case.key: case for case in cases}.values())


def _spoiled(value: Any) -> Iterator[Any]:
    if isinstance(value, str):
        yield from (value.swapcase(), f" {value} ", value[:-1], f"{value[:-1]}\u00df", "?")
    elif isinstance(value, list):
        yield from (value[:1], value[:1] * 2)
    elif type(value) in (int, float):
        yield 10**12
