"""Makes credentials of the secrets that a framework would have handed to a tool."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from toolkiln.languages.python.toolkits import frameworks
from toolkiln.languages.python.toolkits.parsed import Parsed
from toolkiln_sandbox.screen.source import nodes_in

_CALL_WITH_A_PATH = re.compile(r"""[\w.]+\(\s*(?P<quote>["'])(?P<path>[\w/.-]+)(?P=quote),?\s*\)""", re.ASCII)
_SECRET = re.compile(r"(?i)((api|access|auth|private|secret|subscription)_?key|token|secret|password)$")
_TELLS_NOTHING = ("__init__", "api", "app", "client", "main", "plugin", "server", "tool", "tools")

_Use = tuple[ast.expr, str, str]
"""The expression to replace, the credential's name, and the quotes to write that in."""


def for_setting(setting: str, path: Path) -> str | None:
    """None if it is no secret. It is named after the file too, to keep one service's API_KEY apart from another's."""
    stem = path.parent.name if path.stem in _TELLS_NOTHING else path.stem
    return _as_a_variable(f"{stem}_{setting}") if _SECRET.search(setting) else None


def put_in(file: Parsed, path: Path) -> None:
    has_os = "os" in file.top_names()
    for statement in file.tree.body:
        for node, name, quote in (*_reads(file, statement), *_empty_settings(statement, path)):
            file.replace(node, f"os.environ[{quote}{name}{quote}]")
            if not has_os:
                file.insert_above(statement, "import os\n")
                has_os = True


def _reads(file: Parsed, statement: ast.stmt) -> Iterator[_Use]:
    for call in nodes_in(statement, ast.Call):
        is_reader = frameworks.matches(file.of_framework(call.func), frameworks.SECRET_READERS)
        if is_reader and (written := _CALL_WITH_A_PATH.fullmatch(file.segment(call))):
            # The same quotes, since the call may stand in an f-string.
            yield call, _as_a_variable(written["path"]), written["quote"]


def _empty_settings(statement: ast.stmt, path: Path) -> Iterator[_Use]:
    classes = (one for one in nodes_in(statement, ast.ClassDef) if one.name in frameworks.SETTINGS_CLASSES)
    for field in (field for one in classes for field in one.body if isinstance(field, ast.AnnAssign)):
        default = field.value
        if isinstance(default, ast.Call):
            default = next(
                iter([*default.args, *(one.value for one in default.keywords if one.arg == "default")]), None
            )
        name = for_setting(ast.unparse(field.target), path)
        if name and isinstance(default, ast.Constant) and default.value in ("", None):
            yield default, name, '"'


def _as_a_variable(words: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", words, flags=re.ASCII).upper()
