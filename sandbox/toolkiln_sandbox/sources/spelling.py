"""Numbers and dates as people's locales spell them. One that can be read two ways is never guessed at."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal

from toolkiln_sandbox import numerals

_LONGEST = 100
_CURRENCY = re.compile(r"\s?[$€£¥₹]\s?")
# The typographic minus, and the full-width forms of East Asian keyboards.
_AS_ASCII = {0x2212: "-"} | {0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}
_GAP = re.compile(r"[\s'\u2019]")
_NUMBER = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{other}_])([0-9]{{2,3}}(?P=group))*[0-9]{{3}})"
        rf"([{mark}](?P<fraction>[0-9]*))?(?P<exponent>[eE][+-]?[0-9]{{1,3}})?"
    )
    for mark, other in (".,", ",.")
}
_CLOCK = r"(?P<hour>\d\d?):(?P<rest>\d\d(:\d\d([.,]\d+)?)?)\s?(?P<half>[ap]m)?\s?(?P<zone>z|utc|[+-]\d\d:?\d\d)?"
_DATE_THEN_CLOCK = re.compile(rf"(?P<day>.+?)((,?\s+|t)(?P<clock>{_CLOCK}))?", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NAMED_MONTH = re.compile(r"(\d\d?)[ .-]+([a-z]{3,})[ .,-]+(\d{4})|([a-z]{3,})[ .]+(\d\d?)[ ,]+(\d{4})")
_ISO = "Write it like 2031-03-27, or 2031-03-27 14:30."

Readings = dict[str, Decimal]


class Ambiguous(ValueError):
    pass


class NotANumber(ValueError):
    pass


@dataclass(frozen=True)
class Conventions:
    """What a file's unmistakable cells say about the others. None means that they say nothing, or disagree."""

    decimal_mark: str | None
    day_first: bool | None
    is_comma_separated: bool

    @classmethod
    def shown_by(cls, numbers: Iterable[str], dates: Iterable[str], delimiter: str) -> "Conventions":
        marks = {next(iter(found)) for text in numbers if len(found := readings(text.strip())) == 1}
        orders = set()
        for text in dates:
            if (parts := _YEAR_LAST.match(text.strip())) and max(int(parts[1]), int(parts[3])) > 12:
                orders.add(int(parts[1]) > 12)
        return cls(
            marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None, delimiter == ","
        )

    def number(self, text: str) -> int | float:
        # Where the comma is the decimal mark, spreadsheets separate cells with something else. But an amount with
        # its currency was formatted for people, and few currencies have three decimal places.
        is_pointed = self.is_comma_separated and "." in text and not _CURRENCY.search(text)
        exact = self._decimal(text, readings(text), "." if is_pointed else None)
        return int(exact) if int(exact.as_tuple().exponent) >= 0 else numerals.number(format(exact, "f"))

    def whole_number(self, text: str) -> int:
        if re.search(r"[.,]\d+E\+\d\d$", text):
            raise Ambiguous("has been rounded by a spreadsheet. Format the column as text, and type it again.")
        # In a comma-separated file, 1,234 is a whole number only if it is grouped. 1.000 is one either way.
        exact = self._decimal(text, readings(text), "." if self.is_comma_separated and "," in text else None)
        if exact != exact.to_integral_value():
            raise ValueError("is not a whole number.")
        return int(exact)

    def date(self, text: str) -> str:
        moment = self._moment(text)
        if moment.time() != time():
            raise ValueError("has a time of day, and only a date fits here.")
        return moment.date().isoformat()

    def date_and_time(self, text: str) -> str:
        return self._moment(text).isoformat()

    def _decimal(self, text: str, meanings: Readings, likely_mark: str | None) -> Decimal:
        if text.endswith("%"):
            raise Ambiguous("is a percentage: 19% can mean 19 or 0.19. Write the number that the tool uses.")
        if not meanings:
            raise NotANumber("is not a number.")
        if len(set(meanings.values())) == 1:
            return next(iter(meanings.values()))
        if mark := self.decimal_mark or likely_mark:
            return meanings[mark]
        small, large = sorted(meanings.values(), key=abs)
        raise Ambiguous(f"can mean {large} or {small}. Write {large} with no thousands mark, or {small}0.")

    def _moment(self, text: str) -> datetime:
        parts = _DATE_THEN_CLOCK.fullmatch(text[:_LONGEST])
        if not (parts and (numbers := self._year_month_day(parts["day"].casefold()))):
            serial = " It looks like a spreadsheet's day number: format the column as a date." * text[:5].isdigit()
            raise ValueError(f"is not a date.{serial} {_ISO}")
        try:
            day = date(*numbers)
        except ValueError:
            raise ValueError(f"is not a day in the calendar. {_ISO}") from None
        return datetime.combine(day, time.fromisoformat(time_of_day(parts["clock"] or "0:00")))

    def _year_month_day(self, text: str) -> tuple[int, int, int] | None:
        if parts := _YEAR_FIRST.fullmatch(text):
            year, month, day = map(int, filter(None, parts.groups()))
            return year, month, day
        if parts := _NAMED_MONTH.fullmatch(text):
            name = parts[2] or parts[4]
            month = next((number for number, full in enumerate(_MONTHS, 1) if full.startswith(name)), 0)
            return (int(parts[3] or parts[6]), month, int(parts[1] or parts[5])) if month else None
        if not (parts := _YEAR_LAST.fullmatch(text)):
            return None
        first, second = int(parts[1]), int(parts[3])
        if len(parts[4]) == 2:
            raise Ambiguous(f"has a two-digit year. {_ISO}")
        day_first = first > 12 if max(first, second) > 12 else (parts[2] == "." or first == second or self.day_first)
        if day_first is None:
            raise Ambiguous(f"can have the day or the month first. {_ISO}")
        return (int(parts[4]), second, first) if day_first else (int(parts[4]), first, second)


def time_of_day(text: str) -> str:
    parts = re.fullmatch(_CLOCK, text[:_LONGEST].casefold())
    if parts and not (parts["half"] == "am" and int(parts["hour"]) > 12):
        hour = int(parts["hour"]) % 12 + 12 * (parts["half"] == "pm") if parts["half"] else int(parts["hour"])
        zone = "Z" if parts["zone"] in ("z", "utc") else parts["zone"] or ""
        with suppress(ValueError):
            return time.fromisoformat(f"{hour:02}:{parts['rest']}{zone}").isoformat()
    raise ValueError("is not a time of day. Write it like 14:30.")


def readings(text: str) -> Readings:
    """What `text` means under each decimal mark that it can have."""
    if len(text) > _LONGEST:
        return {}
    bare = _CURRENCY.sub("", text.translate(_AS_ASCII), count=1).removeprefix("'")
    # Accountants put a negative in brackets, or its minus last.
    signed = re.fullmatch(r"-(.+)|\((.+)\)|(.+)-", bare)
    digits = _GAP.sub("_", next(filter(None, signed.groups())) if signed else bare.removeprefix("+"))
    found = {}
    for mark, pattern in _NUMBER.items():
        if (parts := pattern.fullmatch(digits)) and (parts["whole"] or parts["fraction"]):
            whole = re.sub(r"\D", "", parts["whole"]) or "0"
            fraction = f".{parts['fraction']}" if parts["fraction"] else ""
            found[mark] = Decimal(f"{'-' * bool(signed)}{whole}{fraction}{parts['exponent'] or ''}")
    return found
