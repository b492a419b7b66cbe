"""JSON and YAML as plain values, with a quick refusal of those that are built to exhaust a reader."""

import json
import re
from collections.abc import Iterator
from typing import Any

from toolkiln_sandbox.limits import NESTING
from toolkiln_sandbox.sources import Unreadable, hiding

TOO_DEEP = f"it is nested past {NESTING} levels. Give a flatter one."

_MOST_VALUES = 2_000_000
_AS_IN_JSON = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")


class Malformed(Unreadable):
    pass


def from_json(text: str, *, is_cut: bool = False) -> Any:
    from pydantic_core import from_json

    try:
        return from_json(text.encode(), allow_partial=is_cut)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise Unreadable(TOO_DEEP) from None
        raise Malformed(f"it is not valid JSON ({error}). Correct that, or give another.") from None


class Yaml:
    """Built from the parser's events, since PyYAML's loader is several times slower and crashes on deep nesting."""

    def __init__(self, text: str) -> None:
        import yaml

        self.surprises: dict[str, str] = {}
        """Kept as text here, with the type that `yaml.safe_load` would give."""
        self._loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text)
        self._scalar_kind = yaml.ScalarNode
        self._plain: dict[str, Any] = {"": None, "~": None}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0
        try:
            starts = (event for event in iter(self._loader.get_event, None) if type(event) is yaml.DocumentStartEvent)
            self.documents = [self._value(self._loader.get_event(), 0) for _ in starts]
        except yaml.YAMLError as error:
            problem = " ".join(hiding.hidden(str(error)).split())[:200]
            raise Malformed(f"it is not valid YAML ({problem}). Correct that.") from None

    def _value(self, event: Any, depth: int) -> Any:
        before, kind = self._count, type(event).__name__
        self._count += 1
        if depth > NESTING:
            raise Unreadable(TOO_DEEP)
        if kind == "ScalarEvent":
            value = self._scalar(event.value) if event.implicit[0] else event.value
        elif kind == "MappingStartEvent":
            value = self._mapping(self._items(depth + 1))
        elif kind == "SequenceStartEvent":
            value = list(self._items(depth + 1))
        else:
            value, size = self._anchors.get(event.anchor, (None, 0))
            self._count += size
        if self._count > _MOST_VALUES:
            raise Unreadable(f"with its aliases expanded, it has over {_MOST_VALUES:,} values. Give a part of it.")
        if event.anchor and kind != "AliasEvent":
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _items(self, depth: int) -> Iterator[Any]:
        while type(event := self._loader.get_event()).__name__ not in ("MappingEndEvent", "SequenceEndEvent"):
            yield self._value(event, depth)

    def _mapping(self, items: Iterator[Any]) -> dict[str, Any]:
        found = {str(key): value for key, value in zip(items, items, strict=True)}
        merged = found.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            found = defaults | found if isinstance(defaults, dict) else found
        return found

    def _scalar(self, text: str) -> Any:
        if text not in self._plain:
            self._plain[text] = json.loads(text) if _AS_IN_JSON.fullmatch(text) else text
            kind = self._loader.resolve(self._scalar_kind, text, (True, False)).rpartition(":")[2]
            if self._plain[text] is text and kind not in ("str", "merge"):
                self.surprises.setdefault(kind, text)
        return self._plain[text]
