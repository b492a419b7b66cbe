"""A tool's source text, from text, a file or a live function."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from toolkiln.domain.errors import Refused, ToolkilnError
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen import excerpt
from toolkiln_sandbox.screen import source as reader


def text_of(source: str | Path | Callable[..., Any]) -> str:
    if isinstance(source, str):
        if source.endswith(".py") and "def " not in source and "\n" not in source:
            advice = "Give the file's text, or from Python a pathlib.Path."
            raise Refused([Finding(1, "This is a file's name, not its code.", advice)])
        return source
    if not isinstance(source, Path):
        return _from_function(source)
    try:
        return reader.read(source)
    except Unacceptable as problem:
        raise Refused(problem.findings) from None
    except OSError as error:
        raise ToolkilnError(f"Could not read {source}: {error.strerror}. Give the path of a Python file.") from None
    except ValueError:
        raise ToolkilnError(f"{str(source)!r} cannot be a file's name. Give the path of a Python file.") from None


def _from_function(given: Any) -> str:
    # A LangChain tool keeps its function under one of these names.
    function = inspect.unwrap(getattr(given, "func", None) or getattr(given, "coroutine", None) or given)
    try:
        lines, _ = inspect.findsource(function)
        code = function.__code__
        text = excerpt.of_function("".join(lines), code.co_name, code.co_firstlineno)
    except (OSError, TypeError, SyntaxError, AttributeError, LookupError):
        raise ToolkilnError(
            f"Could not find the source of this {type(given).__name__}. "
            "Pass text, a Path, or a function that a file defines with `def`."
        ) from None
    if captured := set(code.co_freevars) - {code.co_name}:
        raise ToolkilnError(
            f"{code.co_name} uses {', '.join(sorted(captured))} from an enclosing function, and a tool is "
            "only source text. Move that inside it, or to the top of its file."
        )
    return text
