"""An export's pytest file. It carries the sandbox's own modules, so it treats values just as a run does."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from string import Template

from toolkiln.domain.tools import Revision
from toolkiln_sandbox.screen.header import variables_of

_GUEST = "toolkiln_sandbox.guest"
_USED = [
    f"{_GUEST}.{name}" for name in ("values.arguments", "values.results", "values.signature", "slips", "stand_ins")
]
_MATCHING = "toolkiln.domain.matching"


def text(revision: Revision, stem: str) -> str:
    template = Template(files(__package__).joinpath("test_file.py.tmpl").read_text(encoding="utf-8"))
    grants = revision.grants
    return template.substitute(
        packages=" ".join(["pytest", "'pydantic>=2.13'", *revision.packages]),
        stem=repr(stem),
        entry=repr(revision.entry),
        hosts=repr(list(grants.systems)),
        credentials=repr(list(grants.credentials)),
        variables=repr(variables_of(grants.connections)),
        read=repr(list(grants.read)),
        modules=_carried(),
    )


def stem_of(revision: Revision) -> str:
    """pytest puts the folder on the import path, so the file must not pass for a module or a test."""
    name = revision.name
    taken = {*sys.stdlib_module_names, *(one.partition(".")[0] for one in revision.imports)}
    is_taken = name in taken or name in ("conftest", "pytest", "pydantic", "pluggy") or name.startswith("test_")
    stem = f"tool_{name}" if is_taken else name
    return f"{stem}_tool" if stem.endswith("_test") else stem


@cache
def _carried() -> str:
    """Each module's source, after those that it imports."""
    sources: dict[str, str] = {}
    for name in (*_USED, _MATCHING):
        _add(name, sources)
    return "\n\n".join(f"MODULES[{name!r}] = {_quoted(source)}" for name, source in sources.items())


def _add(name: str, sources: dict[str, str]) -> None:
    top, *folders, last = name.split(".")
    file = files(top).joinpath(*folders, f"{last}.py")
    if name not in sources and file.is_file():
        source = file.read_text(encoding="utf-8")
        for imported in _imports(source):
            _add(imported, sources)
        sources[name] = source


def _imports(source: str) -> Iterator[str]:
    """The sandbox's names that may be modules."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("toolkiln_sandbox"):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
            if "." in node.module:
                yield node.module


def _quoted(source: str) -> str:
    escaped = source.replace("\\", "\\\\").replace("'''", r"\'\'\'")
    return f"'''\\\n{escaped}'''"
