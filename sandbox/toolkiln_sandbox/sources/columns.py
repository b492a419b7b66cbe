"""How a table's column spells its numbers or dates. What can be read two ways is said to be."""

import re
from collections.abc import Iterable, Sequence

from toolkiln_sandbox.sources import spelling, values
from toolkiln_sandbox.sources.tables import PADDED, UNSAVED, Stored

# Numbers with the same form are read the same way, so one stands for all.
_FORM = str.maketrans("23456789", "11111111")
_DATE = re.compile(r"(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)([ T,]+\d\d?:.*)?")
_MARKS = {".": "decimal point", ",": "decimal comma"}
_KINDS = {
    "percentage": "number cells shown as percentages (0.19 is 19%)",
    PADDED: "number cells shown with leading zeros (reading one gives a number with none)",
    UNSAVED: f"{UNSAVED} (data_only gives None)",
}


def is_value(cell: str) -> bool:
    """Rather than a label."""
    return isinstance(cell, Stored) or bool(_meanings(cell) or _DATE.fullmatch(cell))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Those that some cell cannot be read without."""
    forms = {cell.translate(_FORM) for cell in set(cells) if not isinstance(cell, Stored)}
    return {mark for form in forms if len(found := _meanings(form)) == 1 for mark in found}


def described(cells: Sequence[str], marks_elsewhere: set[str], *, is_typed: bool) -> str:
    """`is_typed` is for a workbook, where a number may be stored as a number or as text."""
    filled = [cell for cell in cells if cell.strip()]
    notes = sorted({_KINDS.get(cell.kind, f"{cell.kind} cells") for cell in filled if isinstance(cell, Stored)})
    if texts := [cell for cell in filled if not isinstance(cell, Stored)]:
        spelled = _spelled(texts, marks_elsewhere)
        if notes:
            notes.append(f"BUT also text cells, like {values.listed(values.unlike(texts))}")
        if spelled or not notes:
            notes.append("text that spells a " * bool(is_typed and spelled) + (spelled or "text"))
    if len(filled) < len(cells):
        notes.append(f"{len(cells) - len(filled):,} empty")
    return ", ".join(notes)


def caution(held: Sequence[object]) -> str:
    """For formats with types of their own, whose text may still spell a number or a date as a locale does."""
    spelled = _spelled([value for value in held if isinstance(value, str) and value], set())
    return f" (spells a {spelled})" if re.search(r"AMBIGUOUS|comma|thousands|%[dm].%[dm].%[yY]", spelled) else ""


def _spelled(filled: list[str], marks_elsewhere: set[str]) -> str:
    """Empty for plain text."""
    texts = list(dict.fromkeys(filled))
    forms = {text.translate(_FORM): text for text in texts}
    dates = {form for form in forms if _DATE.fullmatch(form)}
    numbers = {form for form in forms if _meanings(form)}
    fitting = max(dates, numbers, key=len)
    if sum(cell.translate(_FORM) in fitting for cell in filled) * 4 < len(filled) or not fitting:
        return ""
    if fitting is dates:
        found = _dates(filter(None, map(_DATE.fullmatch, texts)))
    else:
        found = _numbers([text for form, text in forms.items() if form in numbers], marks_elsewhere)
    others = [text for form, text in forms.items() if form not in fitting]
    return found + (f", BUT also {values.listed(others[:4])}" if others else "")


def _numbers(texts: list[str], marks_elsewhere: set[str]) -> str:
    if any(re.fullmatch(r"0\d+", text) for text in texts):
        return "code with leading zeros (keep as text)"
    marks = decimal_marks(texts)
    unsure = next((text for text in texts if len(set(_meanings(text).values())) > 1), None)
    if len(marks) > 1:
        one, other = (next(text for text in texts if decimal_marks([text]) == {mark}) for mark in ".,")
        return f"number, AMBIGUOUS: it mixes decimal marks, as in {values.listed([one, other])}"
    if unsure and not marks and len(marks_elsewhere) != 1:
        small, large = sorted(_meanings(unsure).values(), key=abs)
        return f"number, AMBIGUOUS: {values.shown(unsure)} can mean {large} or {small}, so ask"
    mark = min(marks or (marks_elsewhere if unsure else ()), default="")
    notes = ["number" if mark and any(mark in text for text in texts) else "whole number"]
    if mark:
        notes.append(_MARKS[mark] + " (judging only by other columns)" * (not marks))
    if groups := {gap for text in texts for gap in re.findall(r"(?<=\d)[^\w+-](?=\d{3})", text)} - {mark}:
        notes.append(f"thousands mark {' or '.join(map(repr, sorted(groups)))}")
    if signs := {sign for text in texts for sign in re.findall(r"[^-+\d.,\s')eE]|-$", text)}:
        signed = (next(text for text in texts if sign in text.lstrip("-")) for sign in sorted(signs))
        notes.append(f"with signs as in {values.listed(dict.fromkeys(signed))}")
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
