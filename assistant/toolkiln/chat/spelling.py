"""One value as a person types it: JSON, Python, quoted text, or a number with its commas and unit."""

import ast
import math
import re
from contextlib import suppress
from typing import Any

from toolkiln.chat.given import Written
from toolkiln_sandbox import limits, numerals
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import source as reader
from toolkiln_sandbox.values import problem_with

QUOTED = re.compile(r"(?<!\\)(?:\"(?:[^\"\\]|\\.)*+\"|'(?:[^'\\\n]|\\.)*+')|“[^“”]*”|‘[^‘’]*’")  # noqa: RUF001
_BRACKET_OR_STRING = re.compile(rf"[\[\](){{}}]|{QUOTED.pattern}")
_WORD = re.compile(r"(?:(?!->|=>)[^\s,;`→])+(?:,\d[^\s,;`]*)*(?: °[CF]?)?")
_NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d{0,400})?(?:\.\d+)?(?:[eE][+-]?\d+)?")
_MEASURE = re.compile(
    r"[$€£]?([+-]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?)(?: ?°[CF]?|[CF$€£%]|kg|g|lbs?|[kcm]?m|mi|ml|m?s|h)?"
)
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}


def value_at(text: str, at: int) -> tuple[Written, int] | None:
    if quoted := QUOTED.match(text, at):
        with suppress(ValueError):
            return Written(value=_literal(quoted[0])), quoted.end()
        return Written(value=quoted[0][1:-1]), quoted.end()
    if text[at : at + 1] in ("[", "{", "("):
        with suppress(ValueError):
            if end := _closing(text, at):
                return Written(value=_literal(text[at:end])), end
        return None
    if (word := _WORD.match(text, at)) and (spelled := word[0].rstrip(".!?:)")):
        return unquoted(spelled), at + len(spelled)
    return None


def unquoted(word: str) -> Written:
    value = _plain(word)
    if isinstance(value, str) and (measure := _MEASURE.fullmatch(word)):
        number = _plain(measure[1].replace(",", ""))
        if not isinstance(number, str):
            # 1,234 is a little over one in much of the world, and 50% may be 0.5.
            is_unsure = word.endswith("%") or re.fullmatch(r"[+-]?\d+,(?!000)\d+", measure[1])
            doubt = f"{word} can be read in more than one way." if is_unsure else None
            return Written(value=number, text=word, is_dressed=True, doubt=doubt)
    return Written(value=value, text=word)


def arguments_at(text: str, at: int) -> tuple[list[Written], dict[str, Written], int] | None:
    """The bracketed arguments of a call, if all are literals."""
    if end := _closing(text, at):
        source = "f" + text[at:end]
        lines = source.encode().splitlines()
        with suppress(ValueError):
            if isinstance(call := _expression(source), ast.Call):
                named = {str(keyword.arg): _argument(keyword.value, lines) for keyword in call.keywords}
                return [_argument(node, lines) for node in call.args], named, end
    return None


def _plain(word: str) -> Any:
    if word.lower() in _CONSTANTS:
        return _CONSTANTS[word.lower()]
    if _NUMBER.fullmatch(word):
        with suppress(ValueError):
            return int(word)
        with suppress(ValueError):
            if math.isfinite(number := numerals.number(word)):
                return number
    return word


def _closing(text: str, at: int) -> int | None:
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text, at):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth == 0:
            return token.end()
        if depth > limits.NESTING:
            break
    return None


def _literal(source: str) -> Any:
    """JSON, or the same in Python's spelling. Raises ValueError for anything else."""
    try:
        value = numerals.loads(source)
    except ValueError:
        return _evaluated(_expression(source), source.encode().splitlines())
    if problem_with(value, limits.INPUT_BYTES):
        raise ValueError(source)
    return value


def _expression(source: str) -> ast.expr:
    with suppress(Unacceptable):
        match reader.parse(source).body:
            case [ast.Expr(value)]:
                return value
    raise ValueError(source)


class _AsInJson(ast.NodeTransformer):
    """Reads JSON's constants, and keeps each fraction's digits."""

    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Name(name) if name in _CONSTANTS:
                return ast.Constant(_CONSTANTS[name])
            case ast.Constant(float()) | ast.UnaryOp(operand=ast.Constant(float())):
                return ast.Constant(numerals.number(_typed(node, self._lines).replace(" ", "")))
        return self.generic_visit(node)


def _typed(node: ast.expr, lines: list[bytes]) -> str:
    return lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()


def _evaluated(node: ast.expr, lines: list[bytes]) -> Any:
    try:
        value = numerals.loads(numerals.dumps(ast.literal_eval(_AsInJson(lines).visit(node))))
    except (TypeError, RecursionError) as error:
        raise ValueError("not a literal") from error
    if problem := problem_with(value, limits.INPUT_BYTES):
        raise ValueError(problem)
    return value


def _argument(node: ast.expr, lines: list[bytes]) -> Written:
    value = _evaluated(node, lines)
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and node.lineno == node.end_lineno
    return Written(value=value, text=_typed(node, lines) if is_number else None)
