"""State is stored as JSON, so only what comes back from that as it went in passes a test."""

import math
from collections.abc import Iterator
from typing import Any

from toolkiln_sandbox.guest.failures import Rejected
from toolkiln_sandbox.guest.values import results

_PLAIN = (str, int, float, list, dict, type(None), bool)
_KEEP = "State holds only text, numbers, booleans, None, lists and dicts."


def added_to(reply: dict[str, Any], state: dict[str, Any], *, is_test: bool) -> dict[str, Any]:
    """Checked when the run ends, since a value can be changed after it was set."""
    try:
        encoded = results.encode(state)
    except Rejected as rejection:
        return {"failure": "result", "error": str(rejection).replace("result", "state", 1)}
    # A real call has done its work by now, and a published tool may well convert the value back.
    if is_test and (change := next(_changes(state, "state"), None)):
        return {"failure": "result", "error": f"Its state would not be kept as it is: {change}"}
    return reply | {"state": encoded}


def _changes(value: Any, where: str) -> Iterator[str]:
    if type(value) not in _PLAIN:
        yield (
            f"{where} is of the type {type(value).__name__}, and the next call would find something else. {_KEEP} "
            "Convert it first, as with list(), dict(), str() or isoformat()."
        )
    elif isinstance(value, float) and not math.isfinite(value):
        yield f"{where} is {value}, which JSON cannot carry. Keep None or text in its place."
    elif isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                yield f"{where} has the key {key!r:.80}, and keys are text. Use str(key), to set it and to look it up."
            yield from _changes(item, f"{where}[{key!r:.80}]")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _changes(item, f"{where}[{index}]")
