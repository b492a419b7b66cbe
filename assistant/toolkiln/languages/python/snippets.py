"""Takes the code out of what a model or a user wrote."""

import ast
import re
import textwrap

from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import source as reader

_OPENING_FENCE = re.compile(r"(?m)^(?:[^\n`]{0,200}?)(`{3,})[ \t]*(\w*)[ \t]*\r?\n")
_DEFINES = re.compile(r"(?m)^[ \t]*(?:async )?def \w+\s*\(")
_CODE_STARTS = re.compile(r"(?m)^(?:(?:async )?def \w+\s*\(|import \w|from [\w.]+ import |# /// |#!|@\w|class \w+[(:])")
_MOST_TRIES = 20


def fenced_code(text: str) -> tuple[str, str] | None:
    """The first closed block that defines a function, and the text around it."""
    position = 0
    for _ in range(_MOST_TRIES):
        if not (opening := _OPENING_FENCE.search(text, position)):
            break
        closings = list(re.compile(rf"{opening[1]}[ \t\r]*$", re.MULTILINE).finditer(text, opening.end()))
        if not closings:
            break
        blocks = ((textwrap.dedent(text[opening.end() : end.start()]), end) for end in closings[:_MOST_TRIES])
        # A fence inside a docstring does not close the block, so prefer the first ending that parses.
        code, closing = next(
            (block for block in blocks if is_python(block[0])),
            (textwrap.dedent(text[opening.end() : closings[0].start()]), closings[0]),
        )
        if _DEFINES.search(code):
            return code, f"{text[: opening.start(1)]}\n{text[closing.end() :]}".strip()
        position = closing.end()
    return None


def code_in(text: str) -> str | None:
    opening, fenced = _OPENING_FENCE.search(text), fenced_code(text)
    readings = [fenced[0] if fenced else "", text, text[opening.end() :] if opening else ""]
    readings = [code for code in readings if _DEFINES.search(code)]
    # If none parses, the screen says what is wrong with the likeliest.
    return next(filter(is_python, readings), next(iter(readings), None))


def pasted_code(message: str) -> tuple[str | None, str]:
    """A function that the user pasted, with or without a fence, and their own words around it."""
    if fenced := fenced_code(message):
        return fenced
    if not _DEFINES.search(message) or not (start := _CODE_STARTS.search(message)):
        return None, message
    lines = message.splitlines(keepends=True)
    first = message.count("\n", 0, start.start())
    for begin in dict.fromkeys((0, first)):
        for end in range(len(lines), max(len(lines) - _MOST_TRIES, first), -1):
            if _DEFINES.search(code := "".join(lines[begin:end])) and is_python(code):
                return code, "".join(lines[:begin] + lines[end:]).strip()
    return None, message


def split_by_function(message: str) -> tuple[dict[str, str], str]:
    """Each pasted block in a fence of its own, by its last public function, and the words that remain."""
    blocks: dict[str, str] = {}
    for _ in range(_MOST_TRIES):
        code, message = pasted_code(message)
        if not code:
            break
        blocks[function_in(code)] = f"\n````python\n{code}\n````"
    return blocks, message


def function_in(code: str) -> str:
    names: list[str] = re.findall(r"(?m)^(?:async )?def ([^\W_]\w*)", code)
    return names[-1] if names else "function"


def signature(code: str, entry: str) -> str:
    """The function's first line, with nothing of its docstring or its body."""
    for node in ast.walk(syntax_tree(code) or ast.Pass()):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == entry:
            returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
            return f"{entry}({ast.unparse(node.args)}){returns}"
    return entry


def is_python(text: str) -> bool:
    return syntax_tree(text) is not None


def syntax_tree(text: str) -> ast.Module | None:
    try:
        return reader.parse(reader.normalise(text))
    except Unacceptable:
        return None
