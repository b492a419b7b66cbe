"""The jobs that a child can do: describe a tool, check a call's arguments, or call it."""

import inspect
import sys
from types import ModuleType
from typing import Any

from toolkiln_sandbox.guest import failures
from toolkiln_sandbox.guest.failures import FILENAME, MODULE
from toolkiln_sandbox.guest.values import agreeing, arguments, defaults, results, schema, signature
from toolkiln_sandbox.guest.values.files import Returned

_WARM_UP = """
from datetime import date
from pydantic import BaseModel

class Model(BaseModel):
    day: date | None = None

def warm(a: int, b: float, c: str, d: bool, e: list[int], f: list[str], g: list[float], h: list[dict],
         i: dict, j: list, k: date, model: Model, untyped=0):
    return model
"""


def warm_up() -> None:
    """Load pydantic's lazy imports, and build the validators that most tools share."""
    perform({"code": _WARM_UP, "entry": "warm", "arguments": None, "memory_mb": 0}, Returned(""))


def perform(job: dict[str, Any], returned: Returned) -> dict[str, Any]:
    """Call the tool on `job["arguments"]`, or describe it when there are none."""
    stage = "load"
    try:
        tool = signature.read(module := _load(job["code"]), job["entry"], job["code"])
        if job["arguments"] is None:
            return {"value": schema.describe(tool, defaults.computed(module, job["code"]))}
        stage = "exception"
        given, agreed = job["arguments"], job.get("agreed")
        args, kwargs = agreeing.bind(tool, given, agreed) if agreed else arguments.bind(tool, given)
        if job.get("only_check"):
            return {"value": agreeing.shown(tool, (args, kwargs))}
        return {"value": results.encode_with_files(_finish(tool.function(*args, **kwargs)), returned)}
    except BaseException as error:  # noqa: BLE001 - a tool may raise anything, SystemExit included
        return failures.explain(error, stage, job["code"], job["memory_mb"])


def _load(code: str) -> ModuleType:
    # Dataclasses and pydantic resolve postponed annotations through `sys.modules`.
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = f"{MODULE}.py"
    exec(compile(code, FILENAME, "exec", dont_inherit=True), vars(module))
    return module


def _finish(result: Any) -> Any:
    if not inspect.iscoroutine(result):
        return result
    import asyncio

    return asyncio.run(result)
