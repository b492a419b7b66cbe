"""A table with a column for each parameter and one for `expect`, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from toolkiln.domain.tools import Revision
from toolkiln.services.library.example_files import cells
from toolkiln.services.library.example_files.rows import MOST_ROWS, BadRow, Column, Columns, Row
from toolkiln.services.library.example_files.types import Options, of_column
from toolkiln_sandbox.sources.spelling import Conventions

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_THE_HEADER = 20
_MOST_COLUMNS = 1000
_MOST_LINES = 50_000
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)

Line = tuple[str, list[str]]


def read(text: str, revision: Revision) -> Iterator[Row]:
    columns, text = Columns(revision), _without_empty_tail(text)
    if max(text.count("\n"), text.count("\r")) > _MOST_LINES:
        raise BadRow(None, f"it is past the limit of {_MOST_LINES:,} lines, and {MOST_ROWS:,} examples.")
    delimiter, position = _find_header(text, columns, revision)
    lines = islice(_lines(text, delimiter), position, None)
    where, headings = next(lines)
    header = _header(where, headings, columns, revision)
    body = list(islice((line for line in lines if line[1] != headings), MOST_ROWS + 1))
    types = {column: of_column(column, revision) for column in header if column}
    table = [(where, _by_column(where, values, header, headings)) for where, values in body]
    typed_cells = [(types[column], cell) for _, row in table for column, cell in row.items()]
    conventions = cells.conventions(typed_cells, delimiter)
    for where, row in table:
        yield _row(where, row, types, conventions, revision)


def _without_empty_tail(text: str) -> str:
    """A spreadsheet with whole columns formatted saves a million empty rows."""
    line_end = re.compile(r"[\r\n]").search(text, len(text.rstrip(f"{_DELIMITERS} \r\n")))
    return text[: line_end.end()] if line_end else text


def _lines(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Line]:
    """The rows that hold anything. Spaces around a cell count only inside quotes."""
    raw = io.StringIO(text, newline="").readlines()
    reader = csv.reader(raw, delimiter=delimiter, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for values in reader:
            if any(map(str.strip, values)):
                written = "".join(raw[start - 1 : reader.line_num])
                yield f"line {start}", [_unpadded(value, written) for value in values[:_MOST_COLUMNS]]
            start = reader.line_num + 1
    except csv.Error as error:
        advice = "Check its quotes: one inside a quoted cell is written twice. Put very long values in JSON."
        raise BadRow(f"line {start}", f"this is not CSV ({error}). {advice}") from None


def _unpadded(value: str, line: str) -> str:
    bare = value.strip()
    return value if bare != value and '"' + value.replace('"', '""') + '"' in line else bare


def _find_header(text: str, columns: Columns, revision: Revision) -> tuple[str, int]:
    """The delimiter and the row that name the most columns. What stands above that row is a title."""
    stated = _SEPARATOR_LINE.match(text)
    best, found = 0, None
    for delimiter in stated[1] if stated and stated[1] in _DELIMITERS else _DELIMITERS:
        with suppress(BadRow):
            top = islice(_lines(text, delimiter, strict=False), _ROWS_ABOVE_THE_HEADER)
            for position, (_, values) in enumerate(top):
                if (score := len(set(filter(None, map(columns.known, values))))) > best:
                    best, found = score, (delimiter, position)
    if found is None:
        wanted = ",".join([*revision.parameters, "expect"])
        raise BadRow(None, f"no header row was found. Begin with {wanted}, separated by commas, semicolons or tabs.")
    return found


def _header(where: str, headings: list[str], columns: Columns, revision: Revision) -> list[Column | None]:
    header = [columns.named(heading, where) if heading.strip(" #") else None for heading in headings]
    seen: set[Column] = set()
    for column in filter(None, header):
        if column in seen:
            raise BadRow(where, f"two columns stand for {column.name}. Keep one.")
        seen.add(column)
    if missing := [name for name in revision.input_schema["required"] if Column(name, True) not in seen]:
        raise BadRow(where, f"there is no column for {missing[0]}, which {revision.name} requires. Add one.")
    return header


def _by_column(where: str, values: list[str], header: list[Column | None], headings: list[str]) -> dict[Column, str]:
    # A first column with no heading numbers the rows.
    unheaded = [value for at, value in enumerate(values) if at and not "".join(headings[at : at + 1]).strip()]
    if stray := next(filter(str.strip, unheaded), None):
        advice = "A cell that holds the separator, as a decimal comma may, needs double quotes around it."
        raise BadRow(where, f"the cell {stray[:80]!r} is under no heading. {advice}")
    return {column: value for column, value in zip(header, values, strict=False) if column}


def _row(
    where: str, row: dict[Column, str], types: dict[Column, Options], conventions: Conventions, revision: Revision
) -> Row:
    given: dict[bool, dict[str, Any]] = {True: {}, False: {}}
    expectations = [column for column in types if not column.is_parameter]
    stated = [column for column in expectations if row.get(column, "").strip()]
    for column, cell in row.items():
        if column.is_parameter:
            is_left_out = not cell.strip() and column.name not in revision.input_schema["required"]
        else:
            is_left_out = column not in stated and (bool(stated) or column.name != "expect")
        try:
            if not is_left_out:
                given[column.is_parameter][column.name] = cells.value(cell, types[column], conventions)
        except ValueError as error:
            raise BadRow(f"{where}, column {column.name}", str(error)) from None
    found = Row.of(where, revision, given[True], given[False])
    if expectations and not found.case.has_expect:
        raise BadRow(where, "it has no expected value. Fill that in, or remove the row.")
    return found
