"""Runs the code interpreter's script. Its tools are functions that ask the host to make the call."""

import ast
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from toolkiln_sandbox.guest import failures, host
from toolkiln_sandbox.guest.failures import FILENAME, MODULE
from toolkiln_sandbox.guest.values import results
from toolkiln_sandbox.guest.values.files import Returned


class ToolError(Exception):
    """A tool that the script called has failed."""

    __module__ = "builtins"


def perform(job: dict[str, Any], returned: Returned) -> dict[str, Any]:
    module = sys.modules[MODULE] = sys.modules["__main__"] = ModuleType(MODULE)
    functions = {name.replace("-", "_"): _function(name, names) for name, names in job["functions"].items()}
    # A script expects to be `__main__`, and dataclasses look their module up by that name.
    vars(module).update(functions, ToolError=ToolError, __name__="__main__")
    try:
        return {"value": results.encode_with_files(_run(job["code"], vars(module)), returned)}
    except BaseException as error:  # noqa: BLE001 - a script may raise anything, SystemExit included
        return failures.explain(error, "exception", job["code"], job["memory_mb"])


def _run(code: str, names: dict[str, Any]) -> Any:
    tree = ast.parse(code)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, FILENAME, "exec", dont_inherit=True), names)
    if not isinstance(last, ast.Expr):
        return names.get("result")
    return eval(compile(ast.Expression(last.value), FILENAME, "eval", dont_inherit=True), names)


def _function(name: str, parameters: list[str]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        by_position = dict(zip(parameters, args, strict=False))
        if len(args) > len(parameters) or by_position.keys() & kwargs.keys():
            raise TypeError(f"{name} takes each of these once: {', '.join(parameters) or 'nothing'}.")
        reply = host.ask({"call": [name, results.encode(by_position | kwargs)]}).message
        if reply.get("error"):
            raise ToolError(f"{name} failed: {reply['error']}")
        return reply["result"]

    return call
