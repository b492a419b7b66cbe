"""Adds the everyday imports that a draft uses and forgot. That costs nothing, and another draft costs seconds."""

import ast
import builtins
import datetime
from importlib import import_module

from toolkiln.languages.python.syntax import syntax_tree
from toolkiln_sandbox.screen import source as reader
from toolkiln_sandbox.screen.allowlist import PACKAGES, STANDARD_LIBRARY
from toolkiln_sandbox.screen.names import Names

# Where a bare name is looked for, in order: `Counter` is the class before it is the annotation.
_SOURCES = (
    *("collections", "datetime", "decimal", "fractions", "functools", "itertools", "math", "pathlib"),
    *("statistics", "urllib.parse", "zoneinfo", "typing"),
)
_WITH_SUBMODULES = ("urllib", "email", "http", "concurrent")
_USUAL = {
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "ET": "import xml.etree.ElementTree as ET",
    "File": "from toolkiln import File",
    "ToolContext": "from toolkiln import ToolContext",
}


def completed(source: str) -> str:
    if (tree := syntax_tree(source)) is None:
        return source
    names, lines = Names(tree), set()
    for node in reader.nodes_in(tree, ast.Name):
        if isinstance(node.ctx, ast.Load) and names.meanings(node) == [f"builtins.{node.id}"]:
            parent = names.parents[node]
            lines.add(_import_of(node.id, parent.attr if isinstance(parent, ast.Attribute) else None))
    if not (missing := sorted(filter(None, lines), reverse=True)):
        return source
    first = next(node for node in tree.body if not _must_come_first(node))
    gap = [] if isinstance(first, reader.Import) else ["", ""]
    text, at = source.split("\n"), reader.first_line(first) - 1
    return "\n".join([*text[:at], *missing, *gap, *text[at:]])


def _import_of(name: str, attribute: str | None) -> str | None:
    if name.startswith("_") or hasattr(builtins, name):
        return None
    if name in _USUAL:
        return _USUAL[name]
    is_a_module = name in STANDARD_LIBRARY or name in PACKAGES
    if attribute and is_a_module and (name != "datetime" or hasattr(datetime, attribute)):
        return f"import {name}.{attribute}" if name in _WITH_SUBMODULES else f"import {name}"
    for source in _SOURCES:
        module = import_module(source)
        if name in getattr(module, "__all__", vars(module)) and len(name) > 1:
            return f"from {source} import {name}"
    return None


def _must_come_first(node: ast.stmt) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or (isinstance(node, ast.ImportFrom) and node.module == "__future__")
