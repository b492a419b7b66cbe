"""Describe a tool in chat; get a screened, tested and sandboxed function for your agents."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolkiln.domain.errors import Refused, ToolkilnError
    from toolkiln.workshop import Workshop
    from toolkiln_sandbox.guest.context import QueryError, ToolContext
    from toolkiln_sandbox.guest.values.files import File

__all__ = ["File", "QueryError", "Refused", "ToolContext", "ToolkilnError", "Workshop"]

USE_WSL = "toolkiln does not run on Windows itself. Run `wsl --install`, and then install and run it inside WSL."
_HOMES = {
    "File": "toolkiln_sandbox.guest.values.files",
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
    if name == "Workshop" and sys.platform == "win32":
        raise __getattr__("ToolkilnError")(USE_WSL)
    return getattr(import_module(_HOMES[name]), name)
