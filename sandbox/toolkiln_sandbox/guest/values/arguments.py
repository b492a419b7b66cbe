"""Bind a call's arguments to a tool's parameters."""

from difflib import get_close_matches
from typing import Any

from toolkiln_sandbox.guest.context import ToolContext
from toolkiln_sandbox.guest.failures import Rejected
from toolkiln_sandbox.guest.values.decorators import Kind
from toolkiln_sandbox.guest.values.signature import LEFT_OUT, Parameter, Tool
from toolkiln_sandbox.guest.values.validation import PROBLEMS_SHOWN, Invalid, Validator, shown

_EXACT_TYPES = (int, float, str, bool)


def bind(tool: Tool, given: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    try:
        values = _one_by_one(tool, given) if tool.args_schema is None else _through_args_schema(tool, given)
    except Invalid as invalid:
        problems = list(dict.fromkeys(invalid.args))[:PROBLEMS_SHOWN]
        raise Rejected("arguments", "Bad arguments: " + " ".join(problems)) from None
    return _arrange(tool, values)


def _one_by_one(tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
    inputs, extras = tool.inputs, tool.extras
    values: dict[str, Any] = {}
    problems: list[str] = []
    for name, value in given.items():
        if (parameter := inputs.get(name, extras)) is None:
            if len(problems) < PROBLEMS_SHOWN:
                problems.append(_unknown(name, list(inputs)))
            continue
        try:
            values[name] = _convert(parameter, name, value)
        except Invalid as invalid:
            problems.extend(invalid.args)
    for name, parameter in inputs.items():
        if name not in given and parameter.required:
            problems.append(f"{name} is required, and was not given.")
        elif name not in given:
            values[name] = parameter.fallback()
    if problems:
        raise Invalid(*problems)
    return values


def _through_args_schema(tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
    """The model sees the input as a whole and as it came, so that each of its validators runs once."""
    inputs, validator = tool.inputs, Validator(tool.args_schema)
    if not validator.is_closed and (unknown := [name for name in given if name not in inputs]):
        raise Invalid(*(_unknown(name, list(inputs)) for name in unknown[:PROBLEMS_SHOWN]))
    defaulted = [name for name in inputs if given.get(name, LEFT_OUT) is None and _null_means_default(inputs[name])]
    model = validator.convert("", {name: value for name, value in given.items() if name not in defaulted})
    return {name: getattr(model, name) for name in inputs}


def _arrange(tool: Tool, values: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    has_rest = any(parameter.kind is Kind.VAR_POSITIONAL for parameter in tool.parameters)
    args: list[Any] = []
    kwargs = {}
    for position, parameter in enumerate(tool.parameters):
        if parameter.kind is Kind.VAR_KEYWORD:
            continue
        value: Any = ToolContext() if parameter.injected else values.pop(parameter.name)
        is_positional = parameter.kind is Kind.POSITIONAL_OR_KEYWORD and (has_rest or position < tool.by_position)
        if parameter.kind is Kind.VAR_POSITIONAL:
            args.extend(value)
        elif is_positional or parameter.kind is Kind.POSITIONAL_ONLY:
            args.append(value)
        elif value is not LEFT_OUT:
            kwargs[parameter.name] = value
    return args, values | kwargs


def _convert(parameter: Parameter, name: str, value: Any) -> Any:
    is_bare = parameter.field is None and parameter.kind is not Kind.VAR_POSITIONAL
    if is_bare and type(value) is parameter.annotation and type(value) in _EXACT_TYPES:
        return value
    if value is None and _null_means_default(parameter):
        return parameter.fallback()
    return parameter.validator.convert(name, value)


def _null_means_default(parameter: Parameter) -> bool:
    if parameter.required or parameter.kind is Kind.VAR_KEYWORD:
        return False
    try:
        parameter.validator.convert(parameter.name, None)
    except Invalid:
        return True
    return False


def _unknown(name: str, known: list[str]) -> str:
    if not known:
        return f"{shown(name)} is not a parameter: this tool takes none."
    nearest = get_close_matches(name[:100], known, n=1, cutoff=0)[0]
    return f"{shown(name)} is not a parameter. Did you mean {nearest}? It takes: {', '.join(known)}."
