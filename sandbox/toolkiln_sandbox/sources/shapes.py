"""Digests of nested data: each path that occurs, what it holds, and a sample."""

import io
import re
from collections import defaultdict
from contextlib import nullcontext, suppress
from itertools import islice
from typing import Any

from toolkiln_sandbox.limits import NESTING
from toolkiln_sandbox.sources import Unreadable, columns, hiding, relevance, values
from toolkiln_sandbox.sources.documents import TOO_DEEP, Malformed
from toolkiln_sandbox.sources.outline import Outline, clip

PAGING_HEADER = re.compile(r"^link$|page|pagina|total|cursor|next|content-range", re.IGNORECASE)

_PAGING = relevance.words("page paging pagination cursor offset limit next more after skip total continuation marker")
_NEXT_PAGE = re.compile(r"(?i)next|more|cursor|pag(e|ing|ina)|offset|continu")
_MOST_ITEMS, _MOST_PATHS, _MOST_ELEMENTS = 5000, 600, 50_000
_TYPES = {dict: "object", list: "list", str: "text", int: "integer", float: "number", bool: "boolean"}


def is_paging(name: str) -> bool:
    return bool(relevance.words(name) & _PAGING) or name in ("start", "startAt", "maxResults", "$top", "links")


def of_data(out: Outline, data: Any, about: str) -> None:
    out.line("Shape, once it is parsed as `data`:")
    wanted = relevance.asked(about)
    # Level by level, so that the limit on paths drops the deepest.
    queue: list[tuple[tuple[str, ...], list[Any], int]] = [(("data",), [data], 1)]
    for steps, found, _ in queue:
        if len(steps) > NESTING:
            raise Unreadable(TOO_DEEP)
        if len(queue) < _MOST_PATHS:
            queue += [((*steps, step), inner, among) for step, inner, among in _inside(found)]
    order = {steps: index for index, (steps, _, _) in enumerate(queue)}
    for steps, found, possible in sorted(queue, key=lambda one: [order[one[0][: n + 1]] for n in range(len(one[0]))]):
        bears = relevance.words(steps[-1]) & wanted or is_paging(steps[-1])
        rank = 1 + len(steps) / (100 if bears else 10)
        kinds = " or ".join(dict.fromkeys(_TYPES.get(_type(value), "null") for value in found))
        sizes = [len(value) for value in found if isinstance(value, list)]
        kinds += f" ({' to '.join(f'{size:,}' for size in sorted({min(sizes), max(sizes)}))} items)" if sizes else ""
        line = out.line(
            f"{''.join(steps)}: {kinds}{', sometimes missing' * (len(found) < possible)}{columns.caution(found)}", rank
        )
        if summary := values.summary([value for value in found if not isinstance(value, list | dict)]):
            out.append(f"; {summary}", rank + (0.15 if bears or summary.startswith("values") else 1), line)
    outer = ["".join(steps) for steps, _, _ in queue if "[i]" not in steps and _NEXT_PAGE.search(steps[-1])]
    if outer and any("[i]" in steps for steps, _, _ in queue):
        out.line(f"This may be one of several pages, by the names: {', '.join(outer[:4])}")
    if any(len(found) >= _MOST_ITEMS for _, found, _ in queue):
        out.line(f"Values come from a sample of {_MOST_ITEMS:,} items, so there may be others.")
    if len(queue) >= _MOST_PATHS:
        out.line(f"Only the {len(queue):,} outermost paths were read.")
    out.line(f"Sample, with lists cut short: {values.shown(hiding.in_data(_shortened(data, 6)), 1200)}", 4)


def _type(value: Any) -> type:
    return value.kind if isinstance(value, hiding.Hidden) else type(value)


def _inside(found: list[Any]) -> list[tuple[str, list[Any], int]]:
    """Each step down, the values there, and how many there would be if none were missing."""
    steps = []
    if items := [item for value in found if isinstance(value, list) for item in value]:
        steps.append(("[i]", _spread(items), 0))
    objects = [value for value in found if isinstance(value, dict)]
    fields = defaultdict(list)
    for one in objects:
        for key, value in hiding.in_record(one).items():
            fields[key].append(value)
    members = [value for inner in fields.values() for value in inner]
    is_keyed = len(fields) > 200 or (len(fields) > 3 and all(re.search(r"\d\d|^\d", key) for key in fields))
    if is_keyed or (len(fields) > 1 and _are_alike(members)):
        return [*steps, (".keys()", _spread(list(fields)), 0), ("[key]", _spread(members), 0)]
    for key, inner in fields.items():
        steps.append((f"[{values.shown(key)}]", inner, len(objects)))
    return steps


def _are_alike(members: list[Any]) -> bool:
    """Nested objects with the same keys, whose shape need be shown only once."""
    if not all(isinstance(one, dict) and one.keys() == members[0].keys() for one in members):
        return False
    return any(isinstance(value, list | dict) for value in members[0].values())


def _spread(items: list[Any]) -> list[Any]:
    count = min(len(items), _MOST_ITEMS)
    return [items[index * len(items) // count] for index in range(count)]


def _shortened(value: Any, depth: int) -> Any:
    if isinstance(value, list | dict) and not depth:
        return "…"
    if isinstance(value, dict):
        return {key: _shortened(inner, depth - 1) for key, inner in islice(value.items(), 40)}
    if isinstance(value, list):
        return [_shortened(item, depth - 1) for item in value[:1]]
    return clip(value, 100) if isinstance(value, str) else value


def of_xml(out: Outline, text: str, about: str, *, is_cut: bool) -> None:
    counts, found, namespaces = _xml_paths(text, is_cut)
    is_cut = is_cut or sum(counts.values()) >= _MOST_ELEMENTS
    out.line(f"XML, with how often each path occurs{' in a sample from its start' * is_cut}:")
    if namespaces:
        out.line(f"Namespaces, which every search must name: {values.shown(namespaces, 500)}")
    wanted = relevance.asked(about)
    for path, count in islice(counts.items(), _MOST_PATHS):
        rank = 1 + path.count("/") / (100 if relevance.words(path.rpartition("/")[2]) & wanted else 10)
        held = hiding.under(path, found[path]) if hiding.is_within(path.split("/")) else found[path]
        line = out.line(f"{path} ({count:,}){columns.caution(held)}", rank)
        if summary := values.summary(held):
            out.append(f": {summary}", rank + 0.15, line)
    out.line(f"It begins: {hiding.hidden(text[:20_000])[:600]}", 4)


def _xml_paths(text: str, is_cut: bool) -> tuple[dict[str, int], dict[str, list[str | None]], dict[str, str]]:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import ParseError, iterparse

    counts: dict[str, int] = defaultdict(int)
    found: dict[str, list[str | None]] = defaultdict(list)
    prefixes: dict[str, str] = {}
    paths = [""]

    def short(name: str) -> str:
        return re.sub(r"^\{(.*)\}", lambda uri: f"{prefixes.get(uri[1], 'xml')}:", name)

    try:
        with suppress(ParseError) if is_cut else nullcontext():
            events = iterparse(io.StringIO(text.lstrip()), ("start-ns", "start", "end"))
            for event, item in islice(events, 2 * _MOST_ELEMENTS + NESTING):
                if event == "start-ns":
                    prefixes.setdefault(item[1], item[0] or f"ns{len(prefixes) or ''}")
                elif event == "start":
                    paths.append(f"{paths[-1]}/{short(item.tag)}")
                    counts[paths[-1]] += 1
                    for name, value in hiding.in_record(item.attrib).items():
                        counts[path := f"{paths[-1]}/@{short(name)}"] += 1
                        found[path].append(value)
                else:
                    # An attribute may name what the element holds.
                    record = hiding.in_record(item.attrib | {"value": (item.text or "").strip() or None})
                    found[paths.pop()].append(record["value"])
                if len(paths) > NESTING:
                    raise Unreadable(TOO_DEEP)
    except DefusedXmlException:
        raise Unreadable("it declares XML entities, which can expand without end. Give it without them.") from None
    except ParseError as error:
        raise Malformed(f"it is not valid XML ({error}). Correct that, or give another.") from None
    return counts, found, {prefix: uri for uri, prefix in prefixes.items()}
