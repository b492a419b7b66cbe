"""A table with a column for each parameter and one for `expect`, as spreadsheets save it."""

import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from toolkiln.domain.tools import Revision
from toolkiln.services.library.example_files import cells
from toolkiln.services.library.example_files.rows import MOST_ROWS, SETTING, BadRow, Column, Columns, Row
from toolkiln.services.library.example_files.types import Options, of_column
from toolkiln_sandbox.sources import Unreadable, tables
from toolkiln_sandbox.sources.spelling import Conventions

_TOO_LONG = f"it is past the limit of {tables.MOST_LINES:,} lines, and {MOST_ROWS:,} examples."

Line = tuple[str, list[str]]


def read_text(text: str, revision: Revision) -> Iterator[Row]:
    text = _without_empty_tail(text)
    if max(text.count("\n"), text.count("\r")) > tables.MOST_LINES:
        raise BadRow(None, _TOO_LONG)
    headers = {
        one: _find_header(tables.delimited(text, one, strict=False), revision) for one in tables.delimiters(text)
    }
    delimiter = max(headers, key=lambda one: headers[one][0])
    score, position = headers[delimiter]
    if not score:
        raise _no_header(revision, "separated by commas, semicolons or tabs")
    lines = ((f"line {number}", values) for number, values in tables.delimited(text, delimiter))
    try:
        yield from _examples(islice(lines, position, None), delimiter, revision)
    except tables.BadLine as problem:
        raise BadRow(f"line {problem.number}", str(problem)) from None


def read_workbook(data: bytes, revision: Revision) -> list[Row]:
    """From the visible sheet whose header names the most columns."""
    try:
        with tables.workbook(io.BytesIO(data)) as sheets:
            headers = {sheet: _find_header(sheet.rows(), revision) for sheet in sheets if not sheet.is_hidden}
            best = max((score for score, _ in headers.values()), default=0)
            if not best:
                raise _no_header(revision, "each in a cell of its own")
            sheet, *rivals = (sheet for sheet, (score, _) in headers.items() if score == best)
            if rivals:
                both = f"{sheet.name!r} and {rivals[0].name!r}"
                raise BadRow(None, f"the sheets {both} both hold examples. Put them on one, or hide the other.")
            return list(_examples(islice(_lines(sheet), headers[sheet][1], None), "", revision))
    except Unreadable as problem:
        raise BadRow(None, str(problem)) from None


def _lines(sheet: tables.Sheet) -> Iterator[Line]:
    for number, values in sheet.rows_as_seen():
        if number > tables.MOST_LINES:
            raise BadRow(None, _TOO_LONG)
        yield f"sheet {sheet.name!r}, row {number}", list(map(_as_seen, values))


def _as_seen(cell: str) -> str:
    """A spreadsheet shows neither the spaces around text nor how an accent is stored."""
    return cell if isinstance(cell, tables.Stored) else unicodedata.normalize("NFC", cell).strip()


def _examples(lines: Iterator[Line], delimiter: str, revision: Revision) -> Iterator[Row]:
    where, headings = next(lines)
    header = _header(where, headings, Columns(revision), revision)
    body = list(islice((line for line in lines if line[1] != headings), MOST_ROWS + 1))
    types = {column: of_column(column, revision) for column in header if column}
    table = [(where, _by_column(where, values, header, headings)) for where, values in body]
    typed_cells = [(types[column], cell) for _, row in table for column, cell in row.items()]
    conventions = cells.conventions([one for one in typed_cells if not isinstance(one[1], tables.Stored)], delimiter)
    for where, row in table:
        yield _row(where, row, types, conventions, revision)


def _without_empty_tail(text: str) -> str:
    """A spreadsheet with whole columns formatted saves a million empty rows."""
    line_end = re.compile(r"[\r\n]").search(text, len(text.rstrip(f"{tables.DELIMITERS} \r\n")))
    return text[: line_end.end()] if line_end else text


def _find_header(rows: Iterable[tables.Row], revision: Revision) -> tuple[int, int]:
    """The most columns that a row names, and that row's position. What stands above it is a title."""
    columns, scores = Columns(revision), []
    with suppress(tables.BadLine):
        for row in islice(rows, tables.ROWS_ABOVE_THE_HEADER):
            scores.append(len(set(filter(None, map(columns.known, row.cells)))))
    return (max(scores), scores.index(max(scores))) if scores else (0, 0)


def _no_header(revision: Revision, layout: str) -> BadRow:
    return BadRow(None, f"no header row was found. Begin with {','.join([*revision.parameters, 'expect'])}, {layout}.")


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
    expectations = [column for column in types if not (column.is_parameter or column.name in SETTING)]
    stated = [column for column in expectations if row.get(column, "").strip()]
    for column, cell in row.items():
        if column.is_parameter:
            is_left_out = not cell.strip() and column.name not in revision.input_schema["required"]
        elif column.name in SETTING:
            is_left_out = not cell.strip()
        else:
            is_left_out = column not in stated and (bool(stated) or column.name != "expect")
        try:
            if not is_left_out:
                given[column.is_parameter][column.name] = _value(cell, types[column], conventions)
        except ValueError as error:
            raise BadRow(f"{where}, column {column.name}", str(error)) from None
    found = Row.of(where, revision, given[True], given[False])
    if expectations and not found.case.has_expect:
        raise BadRow(where, "it has no expected value. Fill that in, or remove the row.")
    return found


def _value(cell: str, options: Options, conventions: Conventions) -> Any:
    if not isinstance(cell, tables.Stored):
        return cells.value(cell, options, conventions)
    if cell.kind == tables.UNSAVED:
        raise ValueError(f"it is a {cell.kind}. Open the workbook in a spreadsheet, and save it again.")
    if cell.kind == tables.PADDED and not any(option.get("type") == "string" for option in options):
        return cells.value(str(int(cell)), options, conventions)
    shown = f"{float(cell) * 100:g}%" if cell.kind == "percentage" else cell
    return cells.value(shown, options, replace(conventions, decimal_mark="."))
