"""JSON values: checks on those that cross into or out of the sandbox, and references within one."""

import math
import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from toolkiln_sandbox import limits

_SURROGATE = re.compile("[\ud800-\udfff]")


def problem_with(value: Any, size_limit: int) -> str | None:
    """What keeps `value` from being JSON within the limits. It stops looking as soon as it knows."""
    size = 0
    level = [value]
    for _ in range(limits.NESTING + 1):
        below: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                if not all(isinstance(key, str) and (key.isascii() or not is_broken_text(key)) for key in item):
                    return "has a key that is not text"
                size += len(item) + sum(map(len, item))
            elif isinstance(item, str):
                if not item.isascii() and is_broken_text(item):
                    return "holds text that is not valid Unicode"
                size += len(item)
            elif isinstance(item, list | tuple):
                size += len(item)
            elif problem := _problem_with_scalar(item):
                return problem
            if size > size_limit:
                return f"is past the size limit of {size_limit // limits.MB} MB"
            if isinstance(item, dict | list | tuple):
                below.extend(item.values() if isinstance(item, dict) else item)
        if not below:
            return None
        level = below
    return f"is nested past the limit of {limits.NESTING} levels"


def is_broken_text(text: str) -> bool:
    """Whether it holds half of a surrogate pair, which UTF-8 cannot carry."""
    return _SURROGATE.search(text) is not None


def referred(reference: str, root: Any) -> dict[str, Any]:
    """The object that a `$ref` names within `root`. Empty if it names anything else."""
    start, *steps = (step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/"))
    with suppress(LookupError, TypeError, ValueError):
        for step in steps:
            root = root[int(step) if isinstance(root, list) else step]
        if start == "#" and isinstance(root, dict):
            return root
    return {}


def _problem_with_scalar(item: Any) -> str | None:
    if isinstance(item, float):
        return None if math.isfinite(item) else f"holds {item}, which JSON cannot carry"
    if isinstance(item, int):
        return None if item.bit_length() < 14_000 else "holds an integer past the limit of 4,000 digits"
    return None if item is None else f"holds a {type(item).__name__}, which is not JSON"
