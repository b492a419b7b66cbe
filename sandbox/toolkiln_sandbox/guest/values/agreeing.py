"""The arguments of a call as a person is shown them, so that what they agree to is what runs."""

from typing import Any

from toolkiln_sandbox.guest.failures import Rejected
from toolkiln_sandbox.guest.values import arguments, results
from toolkiln_sandbox.guest.values.decorators import Kind
from toolkiln_sandbox.guest.values.signature import Tool

Bound = tuple[list[Any], dict[str, Any]]


def shown(tool: Tool, bound: Bound) -> dict[str, Any]:
    """After conversion, and with every default."""
    args, kwargs = bound
    values = {}
    for position, parameter in enumerate(tool.parameters[: len(args) + 1]):
        if parameter.kind is Kind.VAR_POSITIONAL:
            values[parameter.name] = args[position:]
            break
        if position < len(args):
            values[parameter.name] = args[position]
    injected = {parameter.name for parameter in tool.parameters if parameter.injected}
    return {name: _encoded(value) for name, value in (values | kwargs).items() if name not in injected}


def bind(tool: Tool, given: dict[str, Any], agreed: dict[str, Any]) -> Bound:
    """A default such as a new id or the time comes out otherwise in each run, so it is given as it was shown."""
    bound = arguments.bind(tool, given)
    if changed := _not_as_agreed(shown(tool, bound), agreed):
        bound = arguments.bind(tool, given | changed)
        if _not_as_agreed(shown(tool, bound), agreed):
            raise Rejected(
                "arguments",
                f"The tool was not run: {', '.join(changed)} would not have the value that was approved. "
                "Work that value out inside the function, and not in a default or a validator.",
            )
    return bound


def _not_as_agreed(now: dict[str, Any], agreed: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in agreed.items() if now.get(name) != value}


def _encoded(value: Any) -> Any:
    try:
        return results.encode(value)
    except Rejected:
        return f"<{type(value).__name__}>"
