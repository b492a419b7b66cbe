"""The one table reader: delimited text and workbooks, as rows of text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import partial
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from toolkiln_sandbox.limits import MB
from toolkiln_sandbox.sources import Unreadable

DELIMITERS = ",;\t|"
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ROWS_ABOVE_THE_HEADER = 20
MOST_COLUMNS = 1000
MOST_LINES = 50_000
UNSAVED = "formula with no saved result"
PADDED = "padded number"

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
# Sheets are streamed, and the other parts are held in memory.
_MOST_UNPACKED, _MOST_HELD, _MOST_PACKING = 512 * MB, 24 * MB, 100
_MOST_CELLS = 2_000_000
_SAVE_AGAIN = 'Save it as .xlsx with no password, or as "CSV UTF-8".'


class Row(NamedTuple):
    number: int
    """The line that it starts on, or its row in the sheet, from 1."""
    cells: list[str]


class Stored(str):
    """A workbook's cell that is not text, so that no locale bears on its spelling."""

    kind: str


class BadLine(Unreadable):
    def __init__(self, number: int, problem: str) -> None:
        super().__init__(problem)
        self.number = number


@dataclass(frozen=True)
class Sheet:
    name: str
    is_hidden: bool
    height: int | None
    """As the workbook states it."""
    rows: Callable[[], Iterator[Row]]
    rows_as_seen: Callable[[], Iterator[Row]]
    """With a merged cell's value in each row that it spans. A program finds it only in the first."""


def delimiters(text: str) -> str:
    """Those that `text` may use."""
    stated = _SEPARATOR_LINE.match(text)
    return stated[1] if stated and stated[1] in DELIMITERS else DELIMITERS


def delimited(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    """The rows that hold anything. Spaces around a cell count only inside quotes."""
    raw = io.StringIO(text, newline="").readlines()
    reader = csv.reader(raw, delimiter=delimiter, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for values in reader:
            if any(map(str.strip, values)):
                written = "".join(raw[start - 1 : reader.line_num])
                yield Row(start, [_unpadded(value, written) for value in values[:MOST_COLUMNS]])
            start = reader.line_num + 1
    except csv.Error as error:
        advice = "Check its quotes: one inside a quoted cell is written twice. Put very long values in JSON."
        raise BadLine(start, f"this is not CSV ({error}). {advice}") from None


def _unpadded(value: str, line: str) -> str:
    bare = value.strip()
    return value if bare != value and '"' + value.replace('"', '""') + '"' in line else bare


@contextmanager
def workbook(file: BinaryIO) -> Iterator[list[Sheet]]:
    """Each sheet gives the rows that hold anything, among its first `MOST_LINES` and one more."""
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):
        with _refusing_damage():
            _check_packing(file)
            values = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            # Only this view tells an empty cell from a formula that nothing has worked out.
            formulas = load_workbook(file, read_only=True, keep_links=False)
        with closing(values), closing(formulas):
            yield [
                Sheet(
                    sheet.title,
                    sheet.sheet_state != "visible",
                    sheet.max_row,
                    partial(_rows, sheet, written),
                    partial(_rows_as_seen, sheet, written),
                )
                for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True)
            ]


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # noqa: BLE001 - openpyxl lets through whatever its parsers raise.
        cause = type(error).__name__
        raise Unreadable(f"it is an archive, or an old, locked or damaged workbook ({cause}). {_SAVE_AGAIN}") from None


def _check_packing(file: BinaryIO) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
    unpacked = sum(part.file_size for part in parts)
    held = sum(part.file_size for part in parts if not re.match(r"xl/(worksheets/[^/]+$|media/|pivot)", part.filename))
    is_bomb = unpacked > max(_MOST_HELD, _MOST_PACKING * sum(part.compress_size for part in parts))
    if is_bomb or unpacked > _MOST_UNPACKED or held > _MOST_HELD:
        raise Unreadable(f'it unpacks to {unpacked // MB:,} MB, which is too much. Save the sheet as "CSV UTF-8".')


def _rows(values: Any, formulas: Any) -> Iterator[Row]:
    # Some programs state a wrong size, and openpyxl would drop the rest.
    values.reset_dimensions()
    formulas.reset_dimensions()
    scanned = 0
    with _refusing_damage():
        for number, pair in enumerate(islice(zip(values.rows, formulas.rows, strict=True), MOST_LINES + 1), 1):
            if (scanned := scanned + len(pair[0])) > _MOST_CELLS:
                raise Unreadable(f"a sheet has over {_MOST_CELLS:,} cells. Delete its unused rows and columns.")
            cells = list(islice(map(_cell, *pair), MOST_COLUMNS))
            if any(map(str.strip, cells)):
                yield Row(number, cells)


def _rows_as_seen(values: Any, formulas: Any) -> Iterator[Row]:
    from openpyxl.utils import column_index_from_string

    rows = list(_rows(values, formulas))
    ends: dict[int, dict[int, int]] = {}
    # openpyxl tells of merged cells only if it holds the whole workbook in memory.
    with _refusing_damage(), values._get_source() as xml:  # noqa: SLF001
        for letters, top, bottom in _MERGED.findall(xml.read()):
            ends.setdefault(int(top), {})[column_index_from_string(letters.decode()) - 1] = int(bottom)
    spanning: dict[int, tuple[int, str]] = {}
    for number, cells in rows:
        for column, (bottom, value) in spanning.items():
            if number <= bottom:
                cells.extend([""] * (column + 1 - len(cells)))
                cells[column] = value
        starting = ends.get(number, {})
        spanning |= {column: (bottom, cells[column]) for column, bottom in starting.items() if column < len(cells)}
        yield Row(number, cells)


def _cell(cell: Any, written: Any) -> str:
    match cell.value:
        case None if written.data_type == "f" and cell.data_type != "str":
            text, kind = str(written.value), UNSAVED
        case None | str():
            return cell.value or ""
        case bool():
            text, kind = str(cell.value), "boolean"
        case int() if re.fullmatch("00+", cell.number_format):
            text, kind = str(cell.value).zfill(len(cell.number_format)), PADDED
        case int() | float():
            # A spreadsheet shows 15 digits, and the rest is noise from binary arithmetic.
            text = str(cell.value) if isinstance(cell.value, int) else f"{cell.value:.15g}"
            kind = "percentage" if "%" in cell.number_format else "number"
        case datetime() | date() | time():
            text, kind = str(cell.value).removesuffix(" 00:00:00"), type(cell.value).__name__
        case _:
            text, kind = str(cell.value), type(cell.value).__name__
    stored = Stored(text)
    stored.kind = kind
    return stored
