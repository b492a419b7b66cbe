"""What a draft's code does with its parameters."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from toolkiln.languages.javascript import scopes, syntax
from toolkiln.languages.javascript.syntax import Node

_COMPARISONS = {"<", "<=", ">", ">=", "==", "===", "!=", "!=="}


def ignores_its_parameters(function: Node) -> bool:
    names = {name for parameter in scopes.parameters_of(function) for name in scopes.bound_by(parameter)}
    return not any(use.text in names or use.text == "arguments" for use in scopes.free(function["body"]))


def literals_in(tree: Node) -> Iterator[object]:
    for node in tree.walk():
        with suppress(ValueError):
            yield syntax.literal(node)


def thresholds(tree: Node, constants: dict[str, Node], parameters: Iterable[str]) -> dict[str, list[float]]:
    """The numbers that the code compares each parameter with, or its length."""
    found: dict[str, list[float]] = {name: [] for name in parameters}
    for node in tree.walk():
        is_a_bound = node.type == "call_expression" and node["function"].dotted in ("Math.min", "Math.max")
        if not is_a_bound and not (node.type == "binary_expression" and _COMPARISONS & set(node.marks)):
            continue
        operands = node["arguments"].children if is_a_bound else node.children
        names = {one.dotted.removesuffix(".length").rpartition(".")[2] for one in operands} & found.keys()
        for operand in operands:
            with suppress(ValueError):
                number = syntax.literal(constants.get(operand.dotted, operand))
                if isinstance(number, int | float) and not isinstance(number, bool) and abs(number) < 1e15:
                    for name in names:
                        found[name].append(number)
    return found
