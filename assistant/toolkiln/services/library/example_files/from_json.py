"""A JSON list of examples, or one example after another. Each is {"input": ..., "expect": ...}, or flat."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from toolkiln.domain.tools import Revision
from toolkiln.services.library.example_files import cells
from toolkiln.services.library.example_files.rows import MOST_ROWS, SETTING, BadRow, Column, Columns, Row, plain
from toolkiln.services.library.example_files.types import of_column
from toolkiln_sandbox import limits, numerals

_SHAPE = """Write each example as {"input": {...}, "expect": ...}."""
_BETWEEN = re.compile(r"(?:[\s,]++|(?:#|//).*+)*+")

Fields = dict[Column, Any]


def begins(text: str) -> bool:
    gap = _BETWEEN.match(text)
    return text.startswith(("[", "{"), gap.end() if gap else 0)


def read(text: str, revision: Revision, verbatim: bool) -> Iterator[Row]:
    columns = Columns(revision)
    table = [(where, _fields(where, item, columns)) for where, item in islice(_items(text, columns), MOST_ROWS + 1)]
    types = {column: of_column(column, revision) for column in {column for _, row in table for column in row}}
    spelled = [(types[column], value) for _, row in table for column, value in row.items() if isinstance(value, str)]
    conventions = cells.conventions(spelled, ",")
    for where, row in table:
        given: dict[bool, dict[str, Any]] = {True: {}, False: {}}
        # Such a row may be wrong on purpose.
        is_kept = verbatim or Column("expect_error", False) in row
        for column, value in row.items():
            try:
                typed = value if is_kept else cells.respelled(value, types[column], conventions)
            except ValueError as error:
                raise BadRow(f"{where}, {column.name}", str(error)) from None
            given[column.is_parameter][column.name] = typed
        yield Row.of(where, revision, given[True], given[False])


def _items(text: str, columns: Columns) -> Iterator[tuple[str, Any]]:
    for line, document in _documents(text):
        if isinstance(document, dict) and isinstance(document.get("examples"), list) and not columns.known("examples"):
            document = document["examples"]
        if isinstance(document, list):
            for number, item in enumerate(document, 1):
                yield f"item {number}", item
        else:
            yield f"line {line}", document


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    decoder = numerals.Decoder()
    line, counted, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # An unfinished line of JSON Lines is noticed only on the next one.
            began = f" The value begins on line {line}." * (line < error.lineno and text[start] == "{")
            seen = text[error.pos : error.pos + 20].partition("\n")[0]
            problem = f"this is not JSON ({error.msg}: {seen!r}, column {error.colno}).{began}"
            advice = "JSON has straight double quotes, and no comments or trailing commas inside a value."
            raise BadRow(f"line {error.lineno}", f"{problem} {advice}") from None
        except RecursionError:
            raise BadRow(f"line {line}", f"it is nested past the limit of {limits.NESTING} levels.") from None
        except ValueError as error:
            raise BadRow(f"line {line}", f"{error}.") from None
        yield line, document


def _fields(where: str, item: Any, columns: Columns) -> Fields:
    if not isinstance(item, dict):
        raise BadRow(where, f"this is not an object. {_SHAPE}")
    fields = dict(item)
    nested = _take_input(fields, columns)
    # `tools examples --json` gives the kind apart from the value.
    if nested is not None and (kind := fields.pop("kind", "value")) != "value":
        fields[f"expect_{kind}"] = fields.pop("expect", None) or True
    named = [(columns.named(key, where, only_parameters=True), value) for key, value in (nested or {}).items()]
    for key, value in fields.items():
        # Beside an `input`, these are never parameters.
        keyword = {"expected": "expect"}.get(plain(key), plain(key))
        is_keyword = nested is not None and keyword in ("expect", *SETTING)
        named.append((Column(keyword, False) if is_keyword else columns.named(key, where), value))
    found: Fields = {}
    for column, value in named:
        if column in found:
            raise BadRow(where, f"it gives {column.name} twice. Keep one.")
        if column:
            found[column] = value
    return found


def _take_input(fields: dict[str, Any], columns: Columns) -> dict[str, Any] | None:
    for key, value in fields.items():
        is_named_so = plain(key) in ("input", "inputs", "args", "arguments") and isinstance(value, dict)
        # If the tool has a parameter of that name, an object with other keys is that parameter's value.
        if is_named_so and (not columns.known(key) or all(map(columns.known, value))):
            return dict(fields.pop(key))
    return None
