"""A live function as source text. What it does in Python is kept, or it is refused."""

import ast
import inspect
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

from toolkiln.domain.errors import Refused, ToolkilnError
from toolkiln.languages.headers import with_options
from toolkiln.languages.python import PYTHON
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import entry, excerpt, header, imports
from toolkiln_sandbox.screen.names import Names, bound_by
from toolkiln_sandbox.screen.source import function_named, nodes_in, tree_of

_WRITE_A_FUNCTION = "Write a function with `def` that makes this call, and add that."


def text_of(given: Any, allowed_packages: Iterable[str]) -> str:
    layers = _layers(given)
    function = layers[-1]
    try:
        file, code = "".join(inspect.findsource(function)[0]), function.__code__
        text = excerpt.of_function(file, code.co_name, code.co_firstlineno)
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
    tree = tree_of(text)
    _refuse_later_wrappers(layers, tree, tree_of(file))
    _refuse_changed_constants(function, tree)
    options, pins = _from_the_header(file, code.co_name, allowed_packages)
    if excerpt.is_ambiguous(text, code.co_name):
        options["entry"] = code.co_name
    # The screen says what is wrong with a function that it cannot take.
    with suppress(Unacceptable):
        written = entry.find(tree, header.Header(header.Options(entry=code.co_name)))
        if _is_langchain_tool(given):
            _refuse_other_descriptions(given, written, text)
        if (name := given.name if _is_langchain_tool(given) else function.__name__) != written.name:
            options["name"] = _usable(name)
    block = with_options(PYTHON, "", options, pins)
    return f"{block}\n{text}" if block else text


def file_of(given: Any) -> Path:
    return Path(_layers(given)[-1].__code__.co_filename)


def _is_langchain_tool(given: Any) -> bool:
    return hasattr(given, "args_schema") and hasattr(given, "name")


def _layers(given: Any) -> list[Any]:
    """From the outermost wrapper to the function that `def` made."""
    if _is_langchain_tool(given):
        given = getattr(given, "func", None) or getattr(given, "coroutine", None) or given
    while isinstance(given, partial) and not (given.args or given.keywords):
        given = given.func
    layers, innermost = [given], inspect.unwrap(given)
    while layers[-1] is not innermost:
        layers.append(layers[-1].__wrapped__)
    for layer in layers:
        if isinstance(layer, partial):
            raise ToolkilnError(
                f"A tool is only source text, so a partial's arguments would be lost. {_WRITE_A_FUNCTION}"
            )
        if inspect.ismethod(layer):
            raise ToolkilnError(
                f"{layer.__name__} is a method, and a tool is only source text, so its object would be lost. "
                + _WRITE_A_FUNCTION
            )
    return layers


def _refuse_later_wrappers(layers: list[Any], tree: ast.Module, file: ast.Module) -> None:
    """Decorators above the `def` are in the source. A wrapper that was put around it afterwards is not."""
    *wrappers, function = layers
    name = function.__code__.co_name
    decorators = function_named(tree, name).decorator_list
    assigned = (node for statement in file.body if isinstance(statement, ast.Assign) for node in ast.walk(statement))
    if function.__code__.co_qualname == name and not any(name in bound_by(node) for node in assigned):
        # One decorator may add several layers, but then the function's name is bound to the outermost.
        defined = function.__globals__.get(name)
        is_as_written = layers[0] is defined or (_is_langchain_tool(defined) and layers[0] is _layers(defined)[0])
    else:
        is_as_written = len(wrappers) <= len(decorators)
    if wrappers and not (decorators and is_as_written):
        raise ToolkilnError(
            f"{name} was wrapped after it was defined, and a tool is only source text, so the wrapper would be lost. "
            f"Write the wrapper as a decorator above `def {name}`."
        )


def _refuse_changed_constants(function: FunctionType, tree: ast.Module) -> None:
    """A constant that the program has set to something else, such as in its `__main__` block."""
    names = Names(tree)
    own_changes = {name for node in nodes_in(tree, ast.Global) for name in node.names}
    variables = filter(names.is_module_level, nodes_in(tree, ast.Name))
    stores = [node.id for node in variables if isinstance(node.ctx, ast.Store)]
    for statement in tree.body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=written))
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.Constant(value=written))
            ) if name not in own_changes and stores.count(name) == 1:
                live = function.__globals__.get(name, written)
                if type(live) is not type(written) or live != written:
                    raise ToolkilnError(
                        f"{name} has been changed since its file set it, and a tool is only source text, so it would "
                        "get the file's value. Set it at the top of the file, or make it a parameter."
                    )


def _refuse_other_descriptions(tool: Any, written: entry.Entry, text: str) -> None:
    """LangChain lets a description and a schema be given away from the function."""
    schema = tool.args_schema
    is_inferred = schema is None or getattr(schema, "__module__", "").startswith(("langchain", "pydantic"))
    is_in_source = isinstance(schema, type) and re.search(rf"args_schema\s*=\s*{schema.__name__}\b", text)
    is_described = " ".join(tool.description.split()) in " ".join(f"{written.docstring} {text}".split())
    is_kept = {"args_schema": is_inferred or is_in_source, "description": is_described}
    if lost := [option for option in is_kept if not is_kept[option]]:
        raise ToolkilnError(
            f"The {' and '.join(lost)} of {tool.name} would be lost, since a tool is only source text. "
            f"Put @tool({lost[0]}=...) above `def {written.function}`, and add that."
        )


def _usable(name: str) -> str:
    if not header.TOOL_NAME.fullmatch(usable := name.lower().replace(" ", "_") if " " in name else name):
        raise ToolkilnError(f"{name[:80]!r} cannot be a tool's name. Use up to 64 letters, digits, _ and -.")
    return usable


def _from_the_header(file: str, function: str, allowed_packages: Iterable[str]) -> tuple[dict[str, Any], list[str]]:
    """The file's settings and pins, less those that only the script around the function can have meant."""
    found, findings = header.read(file)
    if findings := [finding for finding in findings if finding.reason != header.UV_TABLE]:
        raise Refused(findings)
    of_another = {"entry", "name", "title"} if found.options.entry not in (None, function) else set()
    allowed = imports.allowlist(allowed_packages).values()
    pins = [pin for pin in found.dependencies if imports.package_of(pin) in allowed]
    return found.options.model_dump(exclude_unset=True, exclude=of_another), pins
