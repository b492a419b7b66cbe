"""Digests of tables: where the header is, which rows are not data, and what each column holds."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from toolkiln_sandbox.sources import columns, hiding, relevance, tables, values
from toolkiln_sandbox.sources.contents import Contents
from toolkiln_sandbox.sources.outline import Outline, Piece
from toolkiln_sandbox.sources.tables import Row

_WORKBOOK_CELLS, _LEAST_CELLS_A_SHEET, _MOST_SHEETS = 60_000, 2_000, 100
_MOST_CELLS = 1_000_000
_TOTAL = re.compile(
    r"\W*(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt\w*|zwischensumme|somme|suma|合計)\b", re.IGNORECASE
)


def separator(text: str) -> tuple[str, float]:
    """The delimiter that splits the most rows alike, and their share of the rows."""
    shares = {}
    # The comma comes last, so that decimal commas lose a tie.
    for delimiter in reversed(tables.delimiters(text)):
        widths: Counter[int] = Counter()
        with suppress(tables.BadLine):
            widths.update(len(row.cells) for row in islice(tables.delimited(text, delimiter, strict=False), 200))
        alike = max((count for width, count in widths.items() if width > 1), default=0)
        shares[delimiter] = alike / max(widths.total(), 3)
    best = max(shares, key=shares.__getitem__)
    return (best, shares[best]) if shares[best] else (",", 0)


def of_delimited(out: Outline, contents: Contents, about: str) -> None:
    delimiter, _ = separator(contents.start)
    title = out.line(f"Delimited text: separator {delimiter!r}, {contents.encoding}.")
    unquoted = re.sub(r'"[^"]*"', "", contents.start[:5000])
    if is_padded := f"{delimiter} " in unquoted or f" {delimiter}" in unquoted:
        out.line("Some cells have spaces around them: use skipinitialspace, and strip them.", 1)
    try:
        rows = list(tables.delimited(contents.start, delimiter, strict=not contents.later))
    except tables.BadLine as problem:
        out.line(f"WARNING: line {problem.number} has broken quotes or a huge cell, so later rows may be misread.")
        rows = []
        with suppress(tables.BadLine):
            rows.extend(tables.delimited(contents.start, delimiter, strict=False))
    extent = None
    if contents.later and rows:
        estimate = float(f"{len(rows) * contents.size / len(contents.start.encode(contents.codec, 'replace')):.2g}")
        extent = f"about {estimate:,.0f} rows. All below is from a sample of the start, the middle and the end"
        width = len(rows[len(rows) // 2].cells)
        for stretch in contents.later:
            # A stretch may begin inside a quoted cell, and then its rows come out at other widths.
            with suppress(tables.BadLine):
                found = [Row(0, row.cells) for row in tables.delimited(stretch, delimiter, strict=False)]
                rows += [row for row in found if len(row.cells) == width or (row is found[-1] and _is_total(row))]
    call = f"read_csv(path, sep={delimiter!r}, encoding={contents.codec!r}" + ", skipinitialspace=True" * is_padded
    _table(out, title, rows, "line", extent, about, call)


def of_workbook(out: Outline, file: BinaryIO, about: str) -> None:
    with tables.workbook(file) as sheets:
        names = values.listed(sheet.name for sheet in sheets)
        out.line(f"Workbook (openpyxl, with read_only=True and data_only=True). Sheets: {names}.")
        most_cells = max(_WORKBOOK_CELLS // max(len(sheets), 1), _LEAST_CELLS_A_SHEET)
        read = [(sheet, *_first(sheet.rows(), most_cells)) for sheet in sheets[:_MOST_SHEETS]]
    scores = relevance.scores(about, [f"{sheet.name} {[row.cells for row in rows[:5]]}" for sheet, rows, _ in read])
    for (sheet, rows, is_whole), score in zip(read, scores, strict=True):
        title = out.line(
            f"Sheet {values.shown(sheet.name)}{' (hidden)' * sheet.is_hidden}:", 1.5 * (score < max(scores))
        )
        call = f"read_excel(path, sheet_name={sheet.name!r}"
        height = f"about {sheet.height:,}" if sheet.height and sheet.height > len(rows) else "more"
        extent = f"{height} rows. All below is from the first {len(rows):,}, so a total row at the end is not seen"
        _table(out, title, rows, "row", None if is_whole else extent, about, call)


def _first(rows: Iterable[Row], most_cells: int) -> tuple[list[Row], bool]:
    kept = []
    for row in rows:
        kept.append(row)
        most_cells -= len(row.cells)
        if most_cells < 0 or row.number > tables.MOST_LINES:
            return kept, False
    return kept, True


def _table(out: Outline, title: Piece, rows: list[Row], unit: str, extent: str | None, about: str, call: str) -> None:
    if not rows:
        out.append(" empty.", 0, title)
        return
    position = _header_position(rows)
    header, body = rows[position], rows[position + 1 :]
    data, others = _sorted_out(header, body, unit)
    names = tuple(header.cells)
    count = extent or f"rows of data: {len(data):,}"
    out.line(f"The header is {unit} {header.number}, counting from 1 with empty {unit}s; {count}.", 0, title)
    if any(map(columns.is_value, header.cells)):
        out.line(f"AMBIGUOUS: that {unit} holds numbers or dates, so it may be data, with no header at all.", 0, title)
    for index, row in enumerate(rows[:position]):
        out.line(
            f"Above the header, {unit} {row.number}: {_shown(row, ('', *row.cells))}", title.rank + 2 + index, title
        )
    if blank := body and not extent and body[-1].number - header.number - len(body):
        out.line(
            f"Empty {unit}s among the data{', or ones that continue a cell' * (unit == 'line')}: {blank:,}.", 1, title
        )
    for kind, found in others.items():
        where = f"{unit} {found[-1].number}" if found[-1].number else "late in the file"
        out.line(f"NOTE: {kind} ({len(found):,}), as {where}: {_shown(found[-1], names)}", title.rank + 0.5, title)
    kinds = _columns(out, title, header, data, about, is_typed=unit == "row")
    if not (others or any(map(columns.is_value, header.cells))) and (options := _options(kinds)) is not None:
        out.line(f"To read it: pandas.{call}, skiprows={header.number - 1}{options})", title.rank + 0.7, title)
    for index, row in enumerate(data[:3]):
        out.line(f"{unit.title()} {row.number}: {_shown(row, names, 400)}", title.rank + 2.5 + index, title)


def _options(kinds: dict[str, str]) -> str | None:
    """What else pandas needs in order to read these columns. None where one call could misread them."""
    said = " ".join(kinds.values())
    groups = set(re.findall(r"thousands mark ('.'(?: or)?)", said))
    is_mixed = len(groups) > 1 or ("decimal comma" in said and "decimal point" in said)
    if is_mixed or re.search(r"number, AMBIGUOUS|BUT|with signs|' or|text that spells a (whole )?number", said):
        return None
    # A thousands mark would also be taken out of a date such as 01.02.2031.
    texts = [name for name, kind in kinds.items() if "leading zeros" in kind or (groups and kind.startswith("date"))]
    options = ["keep_default_na=False", "na_values=['']", *["decimal=','"] * ("decimal comma" in said)]
    options += [f"thousands={group}" for group in groups]
    options += [f"dtype={{{', '.join(f'{name!r}: str' for name in texts)}}}"] * bool(texts)
    return "".join(f", {option}" for option in options)


def _columns(out: Outline, title: Piece, header: Row, data: list[Row], about: str, *, is_typed: bool) -> dict[str, str]:
    """Returns what each holds."""
    width = max(len(row.cells) for row in [header, *data])
    if width * len(data) > _MOST_CELLS:
        data = data[:: width * len(data) // _MOST_CELLS + 1]
        out.line(f"The columns are described from a sample of {len(data):,} rows.", 0, title)
    headings, *body = (row.cells + [""] * (width - len(row.cells)) for row in [header, *data])
    table = [[cells[index] for cells in body] for index in range(width)]
    names = tuple(headings)
    safe = [hiding.in_row(names, cells) for cells in body]
    marks, wanted = columns.decimal_marks(cell for cells in table for cell in cells), relevance.asked(about)
    kinds = {}
    for index, (heading, cells) in enumerate(zip(headings, table, strict=True)):
        if not (heading or any(cells)):
            continue
        rank = title.rank + (1 if relevance.words(heading) & wanted else 1.4)
        place = f" (column {index + 1})" * (not heading or headings.count(heading) > 1)
        held = [row[index] for row in safe if row[index].strip()]
        kind = kinds[heading] = columns.described(cells, marks, is_typed=is_typed)
        if hiding.HIDDEN in held:
            kind = kind.partition(", ")[0]  # The rest may quote cells.
        line = out.line(f"- {values.shown(hiding.hidden(heading), 120)}{place}: {kind}", rank, title)
        if summary := values.summary(held):
            out.append(f"; {summary}", rank + (0.6 if summary.startswith("values") else 2), line)
    return kinds


def _header_position(rows: list[Row]) -> int:
    """The first row that is as full as most, unless a row of labels above it is nearly as full."""
    counts = Counter(_filled(row) for row in rows[:200])
    usual = max(counts, key=lambda count: counts[count] * count * count)
    top = rows[: tables.ROWS_ABOVE_THE_HEADER]
    full = next((position for position, row in enumerate(top) if _filled(row) >= usual), 0)
    if full and any(map(columns.is_value, top[full].cells)):
        for position in reversed(range(full)):
            if _filled(top[position]) * 2 > usual and not any(map(columns.is_value, top[position].cells)):
                return position
    return full


def _sorted_out(header: Row, body: list[Row], unit: str) -> tuple[list[Row], dict[str, list[Row]]]:
    """The data, and the rows that a reader has to treat apart, by what they are."""
    data: list[Row] = []
    others: dict[str, list[Row]] = {}
    end = len(body)
    while end > 1 and _filled(body[end - 1]) == 1 and _filled(body[0]) > 2:
        end -= 1
    for index, row in enumerate(body):
        if row.cells == header.cells:
            kind = "the header is repeated"
        elif _is_total(row) and (index >= end - 1 or _filled(row) < _filled(header)):
            kind = "rows that look like totals, not data"
        elif index >= end:
            kind = "rows that look like footnotes, not data"
        elif unit == "line" and any(row.cells[len(header.cells) :]):
            kind = "rows with more cells than the header, left out below"
        else:
            data.append(row)
            if unit == "line" and len(row.cells) < len(header.cells):
                others.setdefault("rows with fewer cells than the header", []).append(row)
            continue
        others.setdefault(kind, []).append(row)
    return data, others


def _is_total(row: Row) -> bool:
    return bool(_TOTAL.match(next(filter(str.strip, row.cells))))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _shown(row: Row, names: tuple[str, ...], most: int = 140) -> str:
    cells = list(names) if tuple(row.cells) == names else hiding.in_row(names, row.cells)
    if any(cells[len(names) :]):
        # A stray separator moves a secret into later columns.
        first = next((place for place, name in enumerate(names) if hiding.is_secret(name)), len(cells))
        cells[first:] = [hiding.HIDDEN] * len(cells[first:])
    return values.shown(hiding.in_data(cells), most)
