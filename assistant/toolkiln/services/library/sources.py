"""A tool's source text, from text, a file or a live function."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from toolkiln import languages
from toolkiln.domain.errors import Refused, ToolkilnError
from toolkiln.languages.language import Language
from toolkiln.languages.pieces import tool_name
from toolkiln.languages.python import functions
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen import source as reader

Source = str | Path | Callable[..., Any]

NO_TOOL = re.compile(r"^(\.|test_|conftest\.|setup\.py)|_test\.|\.(test|spec|d|config)\.")
"""The names of source files that hold tests or settings."""


def text_of(source: Source, allowed_packages: Iterable[str]) -> str:
    if isinstance(source, str):
        if re.fullmatch(r"[^\n(]{1,1000}", source) and languages.of_file(Path(source)):
            advice = "Give the file's text, or from Python a pathlib.Path."
            raise Refused([Finding(1, "This is a file's name, not its code.", advice)])
        return source
    if not isinstance(source, Path):
        return functions.text_of(source, allowed_packages)
    try:
        text = reader.read(source)
    except Unacceptable as problem:
        raise Refused(problem.findings) from None
    except OSError as error:
        raise ToolkilnError(f"Could not read {source}: {error.strerror}. Give the path of a tool's file.") from None
    except ValueError:
        raise ToolkilnError(f"{str(source)!r} cannot be a file's name. Give the path of a tool's file.") from None
    if not languages.of_file(source) and re.search(r'(?m)^[\s{]{0,9}"?(openapi|swagger)"? ?:', text):
        raise ToolkilnError(
            f"{source} describes an API. Run `toolkiln connections add NAME URL --spec {source}`, "
            "and then `toolkiln tools import --connection NAME`."
        )
    return text


def language_of(source: Source, text: str, stated: str | None) -> Language:
    if stated is not None:
        return languages.named(stated)
    return (languages.of_file(source) if isinstance(source, Path) else None) or languages.of_text(text)


def name_from_file(source: Source) -> str | None:
    """What to call a tool whose function is only called `main`."""
    if isinstance(source, str):
        return None
    stem = (source if isinstance(source, Path) else functions.file_of(source)).stem
    return tool_name(stem)
