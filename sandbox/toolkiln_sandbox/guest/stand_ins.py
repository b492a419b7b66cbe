"""What the sandbox puts in place for tools: `toolkiln`, LangChain's `@tool` and two standard library repairs."""

import contextlib
import importlib
import os
import shutil
import sys
import typing
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import typing_extensions

from toolkiln_sandbox.guest.context import QueryError, ToolContext
from toolkiln_sandbox.guest.values.files import File

_LANGCHAIN = ("langchain_core", "langchain")


class LangChainTool:
    """Keeps what `@tool` was told. The screen has already read its name and description."""

    def __init__(self, func: Callable[..., Any], args_schema: Any) -> None:
        self.func = func
        self.args_schema = args_schema

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.func(*args, **kwargs)

    def invoke(self, given: Any) -> Any:
        return self.func(**given) if isinstance(given, dict) else self.func(given)


class ToolException(Exception):
    pass


def tool(name_or_function: Any = None, *, args_schema: Any = None, **_options: Any) -> Any:
    if callable(name_or_function):
        return LangChainTool(name_or_function, args_schema)
    return lambda function: LangChainTool(function, args_schema)


def install() -> None:
    _add("toolkiln", ToolContext=ToolContext, QueryError=QueryError, File=File)
    for package in _LANGCHAIN:
        _add(package, tools=_add(f"{package}.tools", tool=tool, ToolException=ToolException))
    if sys.version_info < (3, 12):
        # pydantic refuses the standard library's TypedDict before 3.12.
        vars(typing)["TypedDict"] = typing_extensions.TypedDict
    # Landlock cannot confine changes of mode and time to a folder, so none is allowed. A copy does without them.
    for name in ("copymode", "copystat"):
        vars(shutil)[name] = _if_permitted()(vars(shutil)[name])


def give_way(folders: list[str], imports: list[str]) -> None:
    """To the real LangChain, if a tool's packages are built on it. The `@tool` that the tool imports stays ours."""
    real = [name for name in _LANGCHAIN if any(os.path.isdir(os.path.join(folder, name)) for folder in folders)]
    for name in real:
        del sys.modules[name], sys.modules[f"{name}.tools"]
    for name in (name for name in real if name in imports):
        # The tool imports it again, and the failure is reported against its own line.
        with contextlib.suppress(Exception):
            vars(importlib.import_module(f"{name}.tools"))["tool"] = tool


@contextlib.contextmanager
def _if_permitted() -> Iterator[None]:
    with contextlib.suppress(PermissionError):
        yield


def _add(name: str, **members: Any) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __path__=[])
    return module
