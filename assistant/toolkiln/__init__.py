"""Describe a tool in chat; get a screened, tested and sandboxed function for your agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolkiln.domain.errors import Refused, ToolkilnError
    from toolkiln.workshop import Workshop
    from toolkiln_sandbox.guest.context import QueryError, ToolContext

__all__ = ["QueryError", "Refused", "ToolContext", "ToolkilnError", "Workshop"]

_HOMES = {
    "QueryError": "toolkiln_sandbox.guest.context",
    "Refused": "toolkiln.domain.errors",
    "ToolkilnError": "toolkiln.domain.errors",
    "ToolContext": "toolkiln_sandbox.guest.context",
    "Workshop": "toolkiln.workshop",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `toolkiln --help` loads no database or model library.
    if name not in _HOMES:
        raise AttributeError(f"module 'toolkiln' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
