"""Values and errors with the data taken out, for a reader who may know what went wrong but not to whom."""

import re
from typing import Any

from toolkiln_sandbox.outcome import Failure

_DEEPEST, _MOST_KEYS = 6, 30
_EXCEPTION = re.compile(r"^[A-Za-z_][\w.]{0,100}(?:Error|Exception|Timeout|Exit)\b", re.MULTILINE)
_OWN_LINE = re.compile(r"^  line \d+, in [\w<>]+: .*$", re.MULTILINE)
_BLOCKED = re.compile(r"^Blocked: .*$", re.MULTILINE)
# toolkiln's words for these quote arguments, results or requests.
_QUOTING: dict[Failure, str] = {
    "arguments": "Bad arguments.",
    "result": "The result cannot be used.",
    "held": "The test stopped at a write.",
    "unrecorded": "No recording fits the requests.",
}


def of_value(value: Any, source: str) -> Any:
    """Types in place of values. A key is named only if the tool's `source` has it, since any other may be data."""
    return _shape(value, set(re.findall(r"[\w-]+", source)), _DEEPEST)


def of_error(failure: Failure | None, error: str) -> str:
    """An exception's type and the tool's own lines, without its message."""
    if failure in _QUOTING:
        return _QUOTING[failure]
    if failure == "crash":
        return error.partition(":")[0]
    if failure != "exception":
        return error
    kind = _EXCEPTION.search(error)
    return "\n".join([*_BLOCKED.findall(error), kind[0] if kind else "An error", *_OWN_LINE.findall(error)])


def _shape(value: Any, words: set[str], depth: int) -> Any:
    match value:
        case None:
            return None
        case bool():
            return "<boolean>"
        case int():
            return "<integer>"
        case float():
            return "<number>"
        case str():
            return "<text>" if value else "<empty text>"
        case _ if not depth:
            return "<more>"
        case dict():
            named = [key for key in value if key in words][:_MOST_KEYS]
            shape = {key: _shape(value[key], words, depth - 1) for key in named}
            others = [item for key, item in value.items() if key not in shape]
            return shape | ({"<other keys>": _shape(others[0], words, depth - 1)} if others else {})
    return [_shape(item, words, depth - 1) for item in value[:1]]
