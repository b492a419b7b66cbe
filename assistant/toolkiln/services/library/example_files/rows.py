"""What the formats share: a row, and the names of its columns."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from toolkiln.domain import decimals
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision
from toolkiln_sandbox import limits
from toolkiln_sandbox.values import problem_with

MOST_ROWS = 1000

_EXPECT = ("expect", "expected", "expectedresult", "expectedoutput", "expectedvalue", "result", "output")
_OTHER_KINDS = {
    **dict.fromkeys(("expecterror", "expectederror"), "expect_error"),
    "expectfields": "expect_fields",
    "expectruns": "expect_runs",
}
SETTING = ("user", "state")
_REMARKS = ("id", "case", "note", "notes", "comment", "comments", "remark", "remarks", "description")


class BadRow(Exception):
    """Holds where the problem is, or None for the whole file, and what it is."""


@dataclass(frozen=True)
class Row:
    where: str
    case: Case

    @classmethod
    def of(cls, where: str, revision: Revision, input: Any, expected: dict[str, Any]) -> "Row":
        try:
            case = Case.of(decimals.as_written(input, revision), **expected)
        except ToolkilnError as error:
            raise BadRow(where, str(error)) from None
        if problem := problem_with(case.input, limits.INPUT_BYTES):
            raise BadRow(where, f"the input {problem}.")
        if missing := [name for name in revision.input_schema["required"] if name not in case.input]:
            raise BadRow(where, f"{missing[0]} is required, and has no value.")
        return cls(where, case)


@dataclass(frozen=True)
class Column:
    name: str
    """A parameter's name, or a keyword of `Case.of`."""
    is_parameter: bool


class Columns:
    """Finds a column by its heading, in any case and spacing. A parameter's name comes before any other meaning."""

    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._exact = {name: Column(name, True) for name in revision.parameters}
        expectations = dict.fromkeys(_EXPECT, "expect") | _OTHER_KINDS
        self._loose = {heading: Column(name, False) for heading, name in expectations.items()}
        self._loose |= {name: Column(name, False) for name in SETTING if revision.takes_context}
        self._loose |= {plain(name): column for name, column in self._exact.items()}

    def known(self, heading: str) -> Column | None:
        return self._exact.get(heading.strip()) or self._loose.get(plain(heading))

    def named(self, heading: str, where: str, *, only_parameters: bool = False) -> Column | None:
        """None for a column of remarks."""
        if (column := self.known(heading)) and (column.is_parameter or not only_parameters):
            return column
        if self._revision.input_schema["additionalProperties"]:
            return Column(heading.strip(), True)
        if plain(heading) in _REMARKS and not only_parameters:
            return None
        names = [*self._exact, *["expect"] * (not only_parameters)]
        nearest = get_close_matches(heading[:100].strip().lower(), names, n=1)
        advice = f"Did you mean {nearest[0]}?" if nearest else "Remove it, or call it `note` to have it ignored."
        takes = ", ".join(self._exact) or "nothing"
        raise BadRow(where, f"{heading[:80]!r} is no parameter of {self._revision.name}, which takes {takes}. {advice}")


def plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading[:200]).casefold())
