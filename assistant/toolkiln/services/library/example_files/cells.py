"""A cell's text as a value of its column's type. ValueError says why it is not one."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from toolkiln.domain.base import show
from toolkiln.domain.decimals import DECIMAL
from toolkiln.domain.signatures import Schema, choices
from toolkiln.services.library.example_files.types import Options
from toolkiln_sandbox import numerals
from toolkiln_sandbox.sources import spelling
from toolkiln_sandbox.sources.spelling import Ambiguous, Conventions

_TRUE = ("true", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "waar")
_FALSE = ("false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "onwaar")
_NOTHING = ("null", "none", "n/a", "#n/a", "na", "nan", "-")
# How a spreadsheet is told to keep leading zeros.
_AS_TEXT = re.compile(r'="([^"]*)"')
_ISO_START = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d:")
# Where text would fit too, only these spellings are anything else. A leading zero or a plus marks a code.
_PLAINLY = {
    "integer": re.compile(r"0|-?[1-9]\d*"),
    "number": re.compile(r"-?(?!0\d)\d[\d.,]*"),
    "boolean": re.compile(r"true|false", re.IGNORECASE),
}
_MOMENTS = ("date", "date-time", "time")


def conventions(cells: Iterable[tuple[Options, str]], delimiter: str) -> Conventions:
    numbers, dates = [], []
    for options, cell in cells:
        if any(option.get("format") in _MOMENTS for option in options):
            dates.append(cell)
        elif any(option.get("type", "number") in ("number", "integer") for option in options):
            numbers.append(cell)
    return Conventions.shown_by(numbers, dates, delimiter)


def value(cell: str, options: Options, conventions: Conventions) -> Any:
    takes_null = any(option.get("type") == "null" or None in choices(option) for option in options)
    options = [option for option in options if option.get("type") != "null"]
    takes_text = any(map(_is_free_text, options))
    if kept_as_text := _AS_TEXT.fullmatch(cell):
        cell = kept_as_text[1]
        if takes_text and DECIMAL not in options:
            return cell
    if takes_null and _means_null(cell.strip(), options):
        return None
    if not (cell.strip() or takes_text):
        raise ValueError("the cell is empty. Fill it in, or remove the row.")
    if takes_text:
        options = [option for option in options if _beats_text(option, cell.strip())]
    problems = []
    for option in sorted(options, key=_is_free_text):
        try:
            return _as(option, cell, conventions)
        except Ambiguous:
            raise
        except ValueError as error:
            problems.append(str(error))
    raise ValueError(problems[0] if problems else f"{_shown(cell)} is not null, which is all that fits here.")


def respelled(given: Any, options: Options, conventions: Conventions) -> Any:
    """JSON has types of its own. Only text that stands where no such text fits is read as a cell."""
    if not isinstance(given, str):
        return given
    wanted = [option for option in options if option.get("type") != "null"]
    is_local_moment = all(option.get("format") in _MOMENTS for option in wanted) and not _ISO_START.match(given)
    takes_no_text = all(option.get("type") in ("integer", "number", "boolean") for option in wanted)
    # A Decimal's text is exact, and a float would not be.
    if wanted and (is_local_moment or (takes_no_text and DECIMAL not in wanted)):
        return value(given, options, conventions)
    return given


def _means_null(text: str, options: Options) -> bool:
    """Null is a surname, and NA may be one of the choices."""
    if any(map(_is_free_text, options)) and DECIMAL not in options:
        return text in ("", "null")
    allowed = [choice.casefold() for option in options for choice in choices(option) if isinstance(choice, str)]
    return not text or (text.casefold() in _NOTHING and text.casefold() not in allowed)


def _beats_text(option: Schema, text: str) -> bool:
    plainly = None if option == DECIMAL else _PLAINLY.get(str(option.get("type")))
    return not plainly or bool(plainly.fullmatch(text))


def _is_free_text(option: Schema) -> bool:
    return option.get("type") == "string" and option.get("format") not in _MOMENTS and not choices(option)


def _as(option: Schema, cell: str, conventions: Conventions) -> Any:
    if allowed := choices(option):
        return _choice(cell.strip(), allowed, conventions)
    readers: dict[Any, Callable[[str], Any]] = {
        "integer": conventions.whole_number,
        "number": lambda text: text if text in ("Infinity", "-Infinity") else conventions.number(text),
        "date": conventions.date,
        "date-time": conventions.date_and_time,
        "time": spelling.time_of_day,
        "boolean": _boolean,
        "array": lambda text: _json(text, list),
        "object": lambda text: _json(text, dict),
        None: lambda text: _untyped(text, conventions),
    }
    read = readers.get(option["format"] if option.get("format") in _MOMENTS else option.get("type"))
    try:
        return read(cell.strip()) if read else cell.replace("\r\n", "\n")
    except ValueError as error:
        kind = Ambiguous if isinstance(error, Ambiguous) else ValueError
        raise kind(f"{_shown(cell)} {error}") from None


def _choice(text: str, allowed: list[Any], conventions: Conventions) -> Any:
    if text in allowed:
        return text
    alike = [choice for choice in allowed if str(choice).casefold() == text.casefold()]
    with suppress(ValueError):
        alike = alike or [one for one in allowed if type(one) in (int, float) and one == conventions.number(text)]
    if len(alike) != 1:
        raise ValueError(f"{_shown(text)} is not one of {show(allowed)}.")
    return alike[0]


def _boolean(text: str) -> bool:
    if text.casefold() not in _TRUE + _FALSE:
        raise ValueError("is not true or false.")
    return text.casefold() in _TRUE


def _json(text: str, kind: type) -> Any:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := numerals.loads(text), kind):
            return parsed
    sample = 'list. Write it like [1, "a"]' if kind is list else 'object. Write it like {"a": 1}'
    raise ValueError(f"is not a JSON {sample}.")


def _untyped(text: str, conventions: Conventions) -> Any:
    """With no annotation to go by, a cell is what it looks like."""
    if text == "null" or _PLAINLY["boolean"].fullmatch(text):
        return json.loads(text.casefold())
    if _PLAINLY["number"].fullmatch(text):
        with suppress(spelling.NotANumber):
            return conventions.number(text)
    with suppress(ValueError):
        return _json(text, list if text.startswith("[") else dict)
    return text


def _shown(cell: str) -> str:
    return show(cell, 80)
