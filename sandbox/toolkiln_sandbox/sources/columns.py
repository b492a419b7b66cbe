"""How a table's column spells its numbers or dates. What can be read two ways is said to be."""

import re
from collections.abc import Iterable, Sequence

from toolkiln_sandbox.sources import spelling, values
from toolkiln_sandbox.sources.tables import UNSAVED, Stored

# Numbers with the same form are read the same way, so one stands for all.
_FORM = str.maketrans("23456789", "11111111")
_DATE = re.compile(r"(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)([ T,]+\d\d?:.*)?")
_MARKS = {".": "decimal point", ",": "decimal comma"}
_KINDS = {"percentage": "number shown as a percentage (0.19 is 19%)", UNSAVED: f"{UNSAVED} (data_only gives None)"}


def is_value(cell: str) -> bool:
    """Rather than a label."""
    return isinstance(cell, Stored) or bool(_meanings(cell) or _DATE.fullmatch(cell))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Those that some cell cannot be read without."""
    forms = {cell.translate(_FORM) for cell in set(cells) if not isinstance(cell, Stored)}
    return {mark for form in forms if len(found := _meanings(form)) == 1 for mark in found}


def described(cells: Sequence[str], marks_elsewhere: set[str]) -> str:
    filled = [cell for cell in cells if cell.strip()]
    texts = list(dict.fromkeys(cell for cell in filled if not isinstance(cell, Stored)))
    notes = sorted({f"{_KINDS.get(cell.kind, cell.kind)} cells" for cell in filled if isinstance(cell, Stored)})
    if texts:
        spelled = _spelled(texts, filled, marks_elsewhere)
        notes.append(f"also text cells, like {values.listed(values.unlike(texts))}" if notes else "")
        notes.append(spelled if spelled != "text" or not notes[0] else "")
    if len(filled) < len(cells):
        notes.append(f"{len(cells) - len(filled):,} empty")
    return ", ".join(filter(None, notes))


def _spelled(texts: list[str], filled: list[str], marks_elsewhere: set[str]) -> str:
    forms = {text.translate(_FORM): text for text in texts}
    dates = {form for form in forms if _DATE.fullmatch(form)}
    numbers = {form for form in forms if _meanings(form)}
    fitting = max(dates, numbers, key=len)
    if sum(cell.translate(_FORM) in fitting for cell in filled) * 4 < len(filled) or not fitting:
        return "text"
    if fitting is dates:
        found = _dates(filter(None, map(_DATE.fullmatch, texts)))
    else:
        found = _numbers([text for form, text in forms.items() if form in numbers], marks_elsewhere)
    others = [text for form, text in forms.items() if form not in fitting]
    return found + (f", BUT also {values.listed(others[:4])}" if others else "")


def _numbers(texts: list[str], marks_elsewhere: set[str]) -> str:
    if any(re.fullmatch(r"0\d+", text) for text in texts):
        return "digits with leading zeros (keep as text)"
    marks = decimal_marks(texts)
    unsure = next((text for text in texts if len(set(_meanings(text).values())) > 1), None)
    if len(marks) > 1:
        one, other = (next(text for text in texts if decimal_marks([text]) == {mark}) for mark in ".,")
        return f"number, AMBIGUOUS: it mixes decimal marks, as in {values.listed([one, other])}"
    if unsure and not marks and len(marks_elsewhere) != 1:
        small, large = sorted(_meanings(unsure).values(), key=abs)
        return f"number, AMBIGUOUS: {values.shown(unsure)} can mean {large} or {small}, so ask"
    mark = min(marks or (marks_elsewhere if unsure else ()), default="")
    notes = ["number" if any(mark in text for text in texts) and mark else "whole number"]
    if mark:
        notes.append(_MARKS[mark] + " (judging only by other columns)" * (not marks))
    if groups := {gap for text in texts for gap in re.findall(r"(?<=\d)[^\w+-](?=\d{3})", text)} - {mark}:
        notes.append(f"thousands mark {' or '.join(map(repr, sorted(groups)))}")
    if signs := {sign for text in texts for sign in re.findall(r"[^-+\d.,\s')eE]|-$", text)}:
        signed = (next(text for text in texts if sign in text.lstrip("-")) for sign in sorted(signs))
        notes.append(f"with signs as in {values.listed(signed)}")
    return ", ".join(notes)


def _dates(dates: Iterable[re.Match[str]]) -> str:
    layouts, orders = set(), set()
    for first, gap, second, last, clock in map(re.Match.groups, dates):
        parts = ["%Y", "%m", "%d"] if len(first) == 4 else ["{0}", "{1}", "%Y" if len(last) == 4 else "%y"]
        layouts.add(gap.join(parts) + " with a time" * bool(clock))
        if len(first) < 4 and max(int(first), int(second)) > 12:
            orders.add(int(first) > 12)
    pattern = " or ".join(sorted(layouts))
    day_first, month_first = pattern.format("%d", "%m"), pattern.format("%m", "%d")
    if len(orders) == 1 or day_first == month_first:
        return f"date {day_first if True in orders else month_first}"
    cause = "it has both" if orders else "no day is past 12, so it can be"
    return f"date, AMBIGUOUS: {cause} {day_first} {'and' if orders else 'or'} {month_first}"


def _meanings(text: str) -> spelling.Readings:
    return spelling.readings(text.strip().removesuffix("%").rstrip())
