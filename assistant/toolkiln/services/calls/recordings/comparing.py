"""Whether a request is one that was seen before, and if not, how it differs."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote

from toolkiln.domain.traffic import ShownRequest

_DAY = 86_400
_SLACK_SECONDS = 15
# A client works these out from the clock, from earlier replies or from the rest of the request.
_DERIVED = re.compile(r"date|cookie|traceparent|content-md5|x-amz-(?:date|content-sha256|checksum-.*)")
_VARYING = re.compile(
    r"(?<![\w-])(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?)?"
    r"|\d{8}T\d{6}(?=Z)|[12]\d{9}(?:\d{3}|\.\d{1,9})?(?!\w))"
    r"|(?<![0-9a-f])([0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12})(?![0-9a-f])"
)


@dataclass(frozen=True)
class Made:
    """A request, and when it was made."""

    request: ShownRequest
    at: float

    @cached_property
    def route(self) -> str:
        return f"{self.request.method} {unquote(self.request.url.partition('?')[0])}"

    @cached_property
    def parts(self) -> dict[str, str]:
        """By name, so that neither their order nor a client's way of writing them matters."""
        request = self.request
        media_type = request.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        headers = request.headers | {"Content-Type": media_type if request.body else ""}
        return {
            "the request": self.route,
            **_pairs("query", request.url.partition("?")[2]),
            **{f"header {name}": v for name, v in headers.items() if v and not _DERIVED.fullmatch(name.lower())},
            **_body(request.body, media_type),
        }


def differences(now: Made, before: Made, is_random: Callable[[str], bool] | None = None) -> Iterator[str]:
    """A time may have moved on with the clock. With `is_random`, so may a date, and a random UUID may differ."""

    def is_alike(new: str, old: str) -> bool:
        new_pieces, old_pieces = _VARYING.split(new), _VARYING.split(old)
        if new_pieces[::3] != old_pieces[::3]:
            return False
        times = zip(new_pieces[1::3], old_pieces[1::3], strict=True)
        ids = zip(new_pieces[2::3], old_pieces[2::3], strict=True)
        same_times = (a == b or (a and b and _kept_pace(a, b, now.at, before.at, bool(is_random))) for a, b in times)
        same_ids = (a == b or (a and b and is_random and is_random(a) and is_random(b)) for a, b in ids)
        return all(same_times) and all(same_ids)

    for name in now.parts | before.parts:
        new, old = now.parts.get(name), before.parts.get(name)
        if new is None:
            yield f"{name} is missing, and was {_short(old or '')}"
        elif old is None:
            yield f"{name} is new: {_short(new)}"
        elif new != old and not is_alike(new, old):
            parting = next((at for at, (a, b) in enumerate(zip(new, old, strict=False)) if a != b), 0)
            start = max(parting - 80, 0)
            yield f"{name} is {_short(new, start)}, and was {_short(old, start)}"


def _kept_pace(new: str, old: str, now: float, before: float, dates_too: bool) -> bool:
    try:
        moved = _seconds(new) - _seconds(old)
    except ValueError:
        return False
    if "-" in new and len(new) == len(old) == 10:
        local_days = datetime.fromtimestamp(now).toordinal() - datetime.fromtimestamp(before).toordinal()
        return dates_too and moved / _DAY in (now // _DAY - before // _DAY, local_days)
    # A long number far from the present is an id.
    return abs(moved - (now - before)) <= _SLACK_SECONDS and abs(_seconds(new) - now) < 400 * _DAY


def _seconds(text: str) -> float:
    if re.fullmatch(r"[\d.]+", text):
        return float(text) / (1000 if len(text.partition(".")[0]) == 13 else 1)
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def _body(body: str, media_type: str) -> dict[str, str]:
    with suppress(ValueError, RecursionError):
        return dict(_leaves("body", json.loads(body)))
    if media_type == "application/x-www-form-urlencoded":
        return _pairs("form field", body)
    return {"body": body} if body else {}


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(f"{path}.{key}" if key.isidentifier() else f"{path}[{json.dumps(key)}]", item)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _leaves(f"{path}[{index}]", item)
    else:
        yield path, json.dumps(value)


def _pairs(kind: str, text: str) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for name, value in parse_qsl(text, keep_blank_values=True, errors="backslashreplace"):
        found.setdefault(f"{kind} {name}", []).append(json.dumps(value, ensure_ascii=False))
    return {name: ", ".join(values) for name, values in found.items()}


def _short(text: str, start: int = 0) -> str:
    return "..." * bool(start) + text[start : start + 160] + "..." * (len(text) > start + 160)
