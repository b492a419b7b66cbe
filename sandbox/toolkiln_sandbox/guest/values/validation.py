"""Validates one JSON value against one type, with errors that a model can act on."""

import ast
import contextlib
import json
import math
import re
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from enum import Enum
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from toolkiln_sandbox import numerals
from toolkiln_sandbox.guest.failures import MODULE, Rejected
from toolkiln_sandbox.guest.values import guards, results

PROBLEMS_SHOWN = 8

_RESPELLINGS = 4
# Errors for each character of input. More than that come only from unions inside unions, and take long to read.
_MOST_ROUTES = 50
# Python would also read 1,000 and [1,000] as the two numbers 1 and 0.
_PYTHON_LITERAL = re.compile(r"True|False|None|(?!.*\d,0\d)[\[({].*", re.DOTALL)
_NOT_RESPELLED = ("string", "date", "time", "missing", guards.REFUSED)
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")


class Invalid(Exception):
    """Holds one sentence for each problem."""


class Validator:
    def __init__(self, annotation: Any) -> None:
        # pydantic warns that a `Field`'s default does nothing here. The parameter applies it.
        with warnings.catch_warnings(action="ignore"):
            self.adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            if not self.adapter.pydantic_complete:
                self.adapter.rebuild(_types_namespace=vars(sys.modules[MODULE]))
        self._guarded = guards.validator(self.adapter.core_schema)
        self._parts = list(_parts_of(self.adapter.core_schema))
        # A TypedDict's own schema says "ignore" even when its author did not.
        self.is_closed = not any(
            part.get("extra_behavior") == "allow" or part.get("extra_fields_behavior") in ("allow", "ignore")
            for part in self._parts
        )
        """Whether an unknown key is an error. It is, unless a model says what to do with one."""

    def convert(self, name: str, value: Any) -> Any:
        holder = [value]
        for _ in range(_RESPELLINGS):
            try:
                # JSON has no dates, tuples or enums, so a strict model could never be given one.
                return self._guarded.validate_python(
                    holder[0], strict=False, extra="forbid" if self.is_closed else None, by_name=True
                )
            except ValidationError as error:
                if error.error_count() > _MOST_ROUTES * (100 + len(_as_key(holder[0]))):
                    raise Invalid(
                        f"{_place(name, ())} fits none of its nested unions. Check its innermost values."
                    ) from None
                problems = _one_for_each_fault(holder[0], error)
            sentences = [self._sentence(name, path, problem) for path, problem in problems[:PROBLEMS_SHOWN]]
            if not sum(self._respell(holder, path, problem) for path, problem in problems):
                break
        raise Invalid(*sentences)

    def _respell(self, holder: list[Any], path: Sequence[int | str], problem: ErrorDetails) -> bool:
        """Where a refused value spells another, such as "3" or "[1, 2]", put that one there."""
        container: Any = holder
        *steps, last = 0, *path
        try:
            for step in steps:
                container = container[step]
            refused = container[last]
        except (LookupError, TypeError):
            # One of the tool's own validators changed the value in place.
            return False
        if type(refused) is not type(problem["input"]) or problem["type"].startswith(_NOT_RESPELLED):
            return False
        is_choice = problem["type"] in ("enum", "literal_error")
        spellings = [*self._choices.get(_as_key(refused), ())] if is_choice else []
        if isinstance(refused, str) and refused == problem["input"]:
            # Where "none" is a choice, "None" is as likely to mean that as null.
            is_near_a_choice = is_choice and repr(refused.strip().lower()) in problem["msg"].lower()
            spellings += [] if is_near_a_choice else _parsed(refused.strip())
        if spellings:
            container[last] = spellings[0]
        return bool(spellings)

    @cached_property
    def _choices(self) -> dict[str, list[Enum]]:
        """An Enum's value may be a tuple, a date or a Decimal, which the schema shows in its JSON form."""
        choices: dict[str, list[Enum]] = {}
        for part in self._parts:
            for choice in part.get("members", part.get("expected", ())):
                with contextlib.suppress(Rejected):
                    if isinstance(choice, Enum):
                        choices.setdefault(_as_key(results.encode(choice)), []).append(choice)
        return choices

    def _sentence(self, name: str, path: Sequence[int | str], problem: ErrorDetails) -> str:
        if problem["type"] == "missing":
            return f"{_place(name, [*path, problem['loc'][-1]])} is required, and was not given."
        if problem["type"] in _UNKNOWN_KEY:
            nearest = get_close_matches(str(problem["loc"][-1])[:100], self._field_names(), n=1, cutoff=0.5)
            advice = f"Did you mean {nearest[0]}?" if nearest else "Leave it out."
            return f"{_place(name, path)[:200]} is not a known key. {advice}"
        message = problem["msg"]
        wanted = message.removeprefix("Input") if message.startswith("Input") else f": {message}"
        advice = guards.DATE_ADVICE if problem["type"].startswith("date") else problem.get("ctx", {}).get("advice", "")
        return f"{_place(name, path)}{wanted}; got {shown(problem['input'])}. {advice}".rstrip()

    def _field_names(self) -> Collection[str]:
        groups = [part["fields"] for part in self._parts if "fields" in part and isinstance(part.get("type"), str)]
        return {field if isinstance(field, str) else field["name"] for group in groups for field in group}


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=repr, skipkeys=True)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _as_key(value: Any) -> str:
    return json.dumps(value, default=repr, skipkeys=True)


def _parts_of(schema: Any) -> Iterator[dict[str, Any]]:
    waiting = [schema]
    while waiting:
        part = waiting.pop()
        if type(part) is dict:
            is_schema = isinstance(part.get("type"), str)
            if is_schema or "extra_fields_behavior" in part:
                yield part
            waiting += [inner for key, inner in part.items() if not (is_schema and key in guards.NOT_SCHEMAS)]
        elif type(part) in (list, tuple):
            waiting += part


def _one_for_each_fault(value: Any, error: ValidationError) -> list[tuple[tuple[int | str, ...], ErrorDetails]]:
    """Nested unions report one fault once for each route to it, which doubles with every level."""
    faults: dict[Any, tuple[tuple[int | str, ...], ErrorDetails]] = {}
    for problem in error.errors(include_url=False):
        location = problem["loc"]
        missing = location[-1:] if problem["type"] == "missing" else ()
        path = _path(value, location[:-1] if missing else location)
        faults.setdefault((path, missing, problem["msg"]), (path, problem))
    return list(faults.values())


def _path(value: Any, location: Sequence[int | str]) -> tuple[int | str, ...]:
    """The steps of pydantic's location that lead into the value; the others label union members."""
    steps = []
    for step in location:
        in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
        if in_list or (isinstance(value, dict) and step in value):
            steps.append(step)
            value = value[step]
    return tuple(steps)


def _place(name: str, path: Sequence[int | str]) -> str:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return (name + steps).removeprefix(".") or "The input"


def _parsed(text: str) -> list[Any]:
    """The value, other than text, that `text` spells in JSON or Python."""
    for parse in (numerals.loads, ast.literal_eval) if _PYTHON_LITERAL.fullmatch(text) else (numerals.loads,):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            spelled = parse(text)
            return [] if isinstance(spelled, str) or _holds_non_finite(spelled) else [spelled]
    return []


def _holds_non_finite(value: Any) -> bool:
    """Whether NaN is in it, or a number that overflowed."""
    if isinstance(value, dict | list | tuple | set):
        return any(map(_holds_non_finite, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and not math.isfinite(value)
