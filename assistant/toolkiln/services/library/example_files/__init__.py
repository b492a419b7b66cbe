"""Reads examples from JSON, JSON Lines, CSV or xlsx, for one revision's signature."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice
from pathlib import PurePath

from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import Revision
from toolkiln.services.library.example_files import from_json, from_table
from toolkiln.services.library.example_files.rows import MOST_ROWS, BadRow, Row
from toolkiln_sandbox import limits
from toolkiln_sandbox.sources import tables

__all__ = ["LARGEST_FILE", "Row", "read", "refusal"]

LARGEST_FILE = 8 * limits.MB

_IS_JSON = {".json": True, ".jsonl": True, ".ndjson": True, ".csv": False, ".tsv": False}
_FENCED = re.compile(r"(\s*)```\w*(.*)```\s*", re.DOTALL)


def read(data: str | bytes, revision: Revision, label: str, *, verbatim: bool = False) -> list[Row]:
    """Each example once. `label` names the file in errors. `verbatim` leaves JSON's text values as they are."""
    try:
        rows = list(islice(_rows(data, revision, label, verbatim), MOST_ROWS + 1))
        if len(rows) > MOST_ROWS:
            raise BadRow(None, f"it is past the limit of {MOST_ROWS:,} examples. Keep the ones that matter.")
        return _distinct(rows)
    except BadRow as problem:
        raise refusal(label, *problem.args) from None


def refusal(label: str, where: str | None, problem: str) -> ToolkilnError:
    return ToolkilnError(f"{label}{f', {where}' if where else ''}: {problem} Nothing was imported.")


def _rows(data: str | bytes, revision: Revision, label: str, verbatim: bool) -> Iterable[Row]:
    if len(data) > LARGEST_FILE:
        raise BadRow(None, f"it is past the size limit of {LARGEST_FILE // limits.MB} MB.")
    if isinstance(data, bytes) and data.startswith(tables.WORKBOOK_STARTS):
        return from_table.read_workbook(data, revision)
    # macOS may store an accent apart from its letter, which looks the same and matches nothing.
    text = _text(data) if verbatim else unicodedata.normalize("NFC", _text(data))
    is_json = _IS_JSON.get(PurePath(label).suffix.lower(), from_json.begins(text))
    return from_json.read(text, revision, verbatim) if is_json else from_table.read_text(text, revision)


def _text(data: str | bytes) -> str:
    # A look may guess at an encoding, and say so. Here a wrong guess would be saved as the expected result.
    try:
        text = data.decode("utf-8-sig") if isinstance(data, bytes) else data.removeprefix("\ufeff")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise BadRow(None, 'it is not UTF-8 text. Save it as UTF-8; spreadsheets call that "CSV UTF-8".')
    if not text.strip():
        raise BadRow(None, "it is empty.")
    # Copied from a chat or a README, with the lines still counted as the user sees them.
    fenced = _FENCED.fullmatch(text) if text.rstrip().endswith("```") else None
    return fenced[1] + fenced[2] if fenced else text


def _distinct(rows: list[Row]) -> list[Row]:
    first: dict[str, Row] = {}
    for row in rows:
        earlier = first.setdefault(row.case.key, row)
        if not earlier.case.has_expect:
            first[row.case.key] = row
        elif row.case.has_expect and not earlier.case.expects_the_same(row.case):
            expected = f"{row.case.expectation}, but {earlier.where} expects {earlier.case.expectation}"
            raise BadRow(row.where, f"it expects {expected} of the same input. Keep the right one.")
    return list(first.values())
