"""Small, exact changes to a draft that code makes better than another model call would."""

import ast
import textwrap
from collections.abc import Iterable
from typing import Any

import tomlkit

from toolkiln.chat.replies import syntax_tree
from toolkiln.domain import docstrings
from toolkiln_sandbox.screen import header
from toolkiln_sandbox.screen import source as reader


def without_demo(source: str) -> str:
    """Models like to try their function out below it. Those lines would run on every call."""
    if (tree := syntax_tree(source)) is None:
        return source
    functions = [node for node in tree.body if isinstance(node, reader.Function)]
    if not functions:
        return source
    last = functions[-1]
    public = {function.name for function in functions if not function.name.startswith("_")}
    kept = [node for node in tree.body if node.lineno <= last.lineno]
    for node in tree.body[len(kept) :]:
        defines = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)} - reader.names_used([node])
        is_needed = isinstance(node, ast.ClassDef | ast.Import | ast.ImportFrom) or defines & _globals_used(functions)
        if is_needed and not reader.names_used([node]) & public:
            kept.append(node)
    return "\n".join(source.split("\n")[: kept[-1].end_lineno]) + "\n"


def _globals_used(functions: Iterable[reader.Function]) -> set[str]:
    used: set[str] = set()
    for function in functions:
        inside = list(ast.walk(function))
        own = {node.arg for node in inside if isinstance(node, ast.arg)}
        own |= {node.id for node in inside if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        used |= reader.names_used([function]) - own
    return used


def renamed(source: str, old: str, new: str) -> str:
    """Rename the top-level function `old` and its uses."""
    if (tree := syntax_tree(source)) is None:
        return source
    lines = [line.encode() for line in source.split("\n")]
    definitions = [node for node in tree.body if isinstance(node, reader.Function) and node.name == old]
    places = [(node.lineno, lines[node.lineno - 1].index(b"def ") + 4) for node in definitions]
    places += [(node.lineno, node.col_offset) for node in ast.walk(tree) if getattr(node, "id", None) == old]  # type: ignore[attr-defined]
    for line, column in sorted(places, reverse=True):
        text = lines[line - 1]
        lines[line - 1] = text[:column] + text[column:].replace(old.encode(), new.encode(), 1)
    return b"\n".join(lines).decode()


def with_docstring(source: str, function_name: str, docs: docstrings.Docs) -> str:
    function = reader.function_named(reader.parse(source), function_name)
    first, lines = function.body[0], source.split("\n")
    start = reader.first_line(first) - 1
    before = lines[start].encode()[: first.col_offset].decode()
    if before.strip():
        # The body shares the `def` line: give it one of its own first.
        lines[start : start + 1] = [before.rstrip(), "    " + lines[start][len(before) :]]
        return with_docstring("\n".join(lines), function_name, docs)
    text = docstrings.render(docs).replace("\\", "\\\\").replace('"""', "'''")
    block = textwrap.indent(f'"""{text}\n"""', before).split("\n")
    if ast.get_docstring(function) is not None:
        lines[start : first.end_lineno] = block
    else:
        while lines[start - 1].lstrip().startswith("#"):
            start -= 1
        lines[start:start] = block
    return "\n".join(lines)


def with_options(source: str, wanted: dict[str, Any], dependencies: Iterable[str] = ()) -> str:
    """Add what the script header lacks: list items are appended, and other keys are set if absent."""
    current, findings = header.read(source)
    if findings:
        return source
    document = tomlkit.parse("\n".join(current.lines))
    changed = False
    if (pins := list(dependencies)) and "dependencies" not in document:
        document["dependencies"], changed = pins, True
    for key, value in wanted.items():
        held = getattr(current.options, key)
        merged = list(dict.fromkeys([*held, *value])) if isinstance(held, list) else value
        if merged != held and (isinstance(held, list) or key not in current.options.model_fields_set):
            tool = document.setdefault("tool", tomlkit.table(is_super_table=True))
            tool.setdefault("toolkiln", tomlkit.table())[key] = merged
            changed = True
    if not changed:
        return source
    body = [f"# {line}".rstrip() for line in tomlkit.dumps(document).strip().split("\n")]
    block, lines = ["# /// script", *body, "# ///"], source.split("\n")
    if current.start:
        lines[current.start - 1 : current.start + len(current.lines) + 1] = block
    else:
        after_shebang = int(source.startswith("#!"))
        lines[after_shebang:after_shebang] = block
    return "\n".join(lines)
