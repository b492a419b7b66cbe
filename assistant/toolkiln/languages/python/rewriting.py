"""Small, exact changes to a draft that code makes better than another model call would."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from keyword import iskeyword
from typing import Any

from toolkiln.languages.docs import Docs
from toolkiln.languages.python import docstrings
from toolkiln.languages.python.syntax import syntax_tree
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import entry, header
from toolkiln_sandbox.screen import source as reader

_A_DEFAULT = re.compile(r" \(?[Dd]efaults?(?: to| is|:) .*?(?:\.(?= )|$)")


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
        defines = {name.id for name in reader.nodes_in(node, ast.Name)} - reader.names_used([node])
        is_needed = isinstance(node, ast.ClassDef | reader.Import) or defines & _globals_used(functions)
        if is_needed and not reader.names_used([node]) & public:
            kept.append(node)
    return "\n".join(source.split("\n")[: kept[-1].end_lineno]) + "\n"


def _globals_used(functions: Iterable[reader.Function]) -> set[str]:
    used: set[str] = set()
    for function in functions:
        own = {node.arg for node in reader.nodes_in(function, ast.arg)} | reader.names_assigned(function)
        used |= reader.names_used([function]) - own
    return used


def renamed(source: str, old: str, new: str) -> str:
    """Rename the top-level function `old` and its uses."""
    if (tree := syntax_tree(source)) is None:
        return source
    lines = [line.encode() for line in source.split("\n")]
    definitions = [node for node in tree.body if isinstance(node, reader.Function) and node.name == old]
    places = [(node.lineno, lines[node.lineno - 1].index(b"def ") + 4) for node in definitions]
    places += [(node.lineno, node.col_offset) for node in reader.nodes_in(tree, ast.Name) if node.id == old]
    for line, column in sorted(places, reverse=True):
        text = lines[line - 1]
        lines[line - 1] = text[:column] + text[column:].replace(old.encode(), new.encode(), 1)
    return b"\n".join(lines).decode()


def with_docstring(source: str, function_name: str, docs: Docs) -> str:
    function = reader.function_named(reader.parse(source), function_name)
    first, lines = function.body[0], source.split("\n")
    start = reader.first_line(first) - 1
    before = lines[start].encode()[: first.col_offset].decode()
    if before.strip():
        # The body shares the `def` line: give it one of its own first.
        lines[start : start + 1] = [before.rstrip(), "    " + lines[start][len(before) :]]
        return with_docstring("\n".join(lines), function_name, docs)
    text = docstrings.render(docs).replace("\\", "\\\\").replace('"""', "'''").replace("\0", "\\x00")
    block = textwrap.indent(f'"""{text}\n"""', before).split("\n")
    if ast.get_docstring(function) is not None:
        lines[start : first.end_lineno] = block
    else:
        while lines[start - 1].lstrip().startswith("#"):
            start -= 1
        lines[start:start] = block
    return "\n".join(lines)


def named(source: str, name: str) -> str:
    """With its tool's function called `name`, unless that would hide a builtin or an import that the code uses."""
    if name.isidentifier() and not iskeyword(name) and (tree := syntax_tree(source)):
        with suppress(Unacceptable):
            found = entry.find(tree, header.read(source)[0])
            if found.name == found.function != name and name not in reader.names_used(tree.body):
                return renamed(source, found.function, name)
    return source


def without_defaults(source: str, is_unwanted: Callable[[int, str, Any], bool]) -> str:
    """`is_unwanted` gets the position, name and constant default of each parameter of the tool's function."""
    if (tree := syntax_tree(source)) is None:
        return source
    try:
        function = reader.function_named(tree, entry.find(tree, header.read(source)[0]).function)
    except Unacceptable:
        return source
    signature = function.args
    parameters, lines, cuts = [*signature.posonlyargs, *signature.args], source.encode().split(b"\n"), []
    for position, default in enumerate(signature.defaults, len(parameters) - len(signature.defaults)):
        parameter = parameters[position]
        is_on_one_line = parameter.lineno == default.end_lineno
        with suppress(ValueError):
            if is_on_one_line and is_unwanted(position, parameter.arg, ast.literal_eval(default)):
                cuts.append((parameter.lineno - 1, parameter.end_col_offset, default.end_col_offset, parameter.arg))
                continue
        # Every parameter after one with a default needs its own.
        break
    for line, start, end, _ in reversed(cuts):
        lines[line] = lines[line][:start] + lines[line][end:]
    return _without_claimed_defaults(b"\n".join(lines).decode(), function, [name for *_, name in cuts])


def _without_claimed_defaults(source: str, function: reader.Function, required: list[str]) -> str:
    """An agent that is told of a default would leave the argument out."""
    docs = docstrings.parse(ast.get_docstring(function) or "", reader.parameter_names(function))
    mended = {name: _A_DEFAULT.sub("", text) if name in required else text for name, text in docs.parameters.items()}
    if mended == docs.parameters:
        return source
    return with_docstring(source, function.name, replace(docs, parameters=mended))
