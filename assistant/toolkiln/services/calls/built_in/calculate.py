# /// script
# [tool.toolkiln]
# title = "Calculator"
# category = "math"
# timeout = 5
# ///
import ast
import math
import operator
import re
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

# Only `7 % 3`, `7%3` and `7 % -3` are plainly remainders.
_PERCENT = re.compile(r"(?<! )%(?![\w(])|%(?! ?[\w(]| -[\w(])")
_THOUSANDS = re.compile(r"\d,\d{3}(?!\d)")
_LARGEST_EXACT_POWER_BITS = 100_000
_FLOAT_DIGITS = 15
_LEAST_PLACES = 4


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, Fraction) and base.denominator > 1:
        bits = max(base.numerator.bit_length(), base.denominator.bit_length())
        base = float(base) if bits * abs(exponent) > _LARGEST_EXACT_POWER_BITS else base
    return base**exponent


def _round(number: Any, places: int = 0) -> Fraction:
    """A half goes away from zero, as on paper. Python's goes to the even neighbour."""
    step = Fraction(10) ** -places
    rounded = math.floor(abs(_exact(number)) / step + Fraction(1, 2)) * step
    return -rounded if number < 0 else rounded


def _sqrt(number: Any) -> Any:
    is_square = isinstance(number, int) and number >= 0 and math.isqrt(number) ** 2 == number
    return math.isqrt(number) if is_square else math.sqrt(number)


_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_NAMES: dict[str, Any] = {
    **{name: value for name, value in vars(math).items() if not name.startswith("_")},
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "sqrt": _sqrt,
    "ln": math.log,
}


def calculate(expression: str) -> float | Decimal:
    """Work out an arithmetic expression.

    Args:
        expression: Numbers, + - * / ** and brackets, and functions such as sqrt, round, ln, log10 and sin.
            % is the remainder: write a percentage as a fraction.

    Returns:
        Its value.
    """
    source = " ".join(expression.split()).replace("^", "**")
    if _PERCENT.search(source):
        raise ValueError("% can be a percentage or a remainder. Write 15% as 0.15, and a remainder like 7 % 3.")
    if _THOUSANDS.search(source) and re.search(r", |,0\d", source):
        raise ValueError("That is not arithmetic. Use no thousands marks, and a space after each comma of a function.")
    try:
        tree = ast.parse(source, mode="eval")
    except SyntaxError:
        raise ValueError("This is not an expression. Write it like 0.15 * (80 + 4), with no units.") from None
    try:
        value = _value(tree.body, source.encode())
    except ZeroDivisionError:
        raise ZeroDivisionError("division by zero") from None
    if isinstance(value, Fraction):
        return _in_digits(value, typed=sum(map(str.isdigit, source)))
    if not (isinstance(value, float) and math.isfinite(value)):
        raise ValueError("The result is not a finite real number.")
    return float(_exact(value))


def _value(node: ast.expr, source: bytes) -> Any:
    """A Fraction for as long as the value is exact, and a float after that."""
    match node:
        case ast.Constant(value=int(number)):
            return Fraction(number)
        case ast.Constant(value=float()):
            return Fraction(source[node.col_offset : node.end_col_offset].decode())
        case ast.Name(id=name) if isinstance(_NAMES.get(name), float):
            return _NAMES[name]
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(left, source), _value(right, source))
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(operand, source))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if callable(_NAMES.get(name)):
            result = _NAMES[name](*(_whole_as_int(_value(argument, source)) for argument in arguments))
        case _:
            advice = "Use numbers with no thousands marks, and math functions."
            raise ValueError(f"{ast.unparse(node)} is not arithmetic. {advice}")
    return Fraction(result) if isinstance(result, int) else result


def _whole_as_int(value: Any) -> Any:
    return int(value) if isinstance(value, Fraction) and value.denominator == 1 else value


def _exact(number: Any) -> Fraction:
    """A float's last digits are noise, as in sqrt(2) ** 2."""
    return Fraction(f"{number:.{_FLOAT_DIGITS}g}" if isinstance(number, float) else number)


def _in_digits(value: Fraction, typed: int) -> float | Decimal:
    """Sums and products keep every digit. A quotient or a power, which may never end, keeps its cents."""
    if value.denominator == 1:
        return int(value)
    digits = Context(prec=max(typed, _FLOAT_DIGITS)).divide(value.numerator, value.denominator)
    if digits != value:
        precision = max(_FLOAT_DIGITS, digits.adjusted() + 1 + _LEAST_PLACES)
        digits = Context(prec=precision).divide(value.numerator, value.denominator)
    return float(digits) if Decimal(str(float(digits))) == digits else digits
