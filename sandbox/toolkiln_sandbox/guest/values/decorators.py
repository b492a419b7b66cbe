"""Sees through a tool's decorators: what it takes, and how its wrapper wants to be called."""

import gc
import inspect
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

Kind = inspect.Parameter


def parameters_of(function: Callable[..., Any], module: ModuleType, entry: str) -> list[inspect.Parameter]:
    original = _undecorated(function, module, entry)
    declared = inspect.signature(original).parameters
    parameters = list(declared.values())
    if parameters and hasattr(function, "dispatch") and hasattr(function, "registry"):
        # `singledispatch` chooses by the type that arrives, so nothing may convert it first.
        parameters[0] = parameters[0].replace(annotation=Any)
    if not is_wrapped(function, entry) or not isinstance(function, FunctionType):
        return parameters
    outer = inspect.signature(function, follow_wrapped=False).parameters
    if len(outer) == len(declared) or any(p.kind in (Kind.VAR_POSITIONAL, Kind.VAR_KEYWORD) for p in outer.values()):
        return parameters
    # The wrapper supplies some arguments itself, or takes more.
    return [declared.get(name, parameter) for name, parameter in outer.items()]


def is_wrapped(function: Callable[..., Any], entry: str) -> bool:
    return not isinstance(function, FunctionType) or function.__code__.co_qualname != entry


def by_position(wrapper: Callable[..., Any], parameters: list[inspect.Parameter]) -> int:
    """How many leading parameters to pass by position: as people call it, if the wrapper allows that."""
    either = [p for p in parameters if p.kind in (Kind.POSITIONAL_ONLY, Kind.POSITIONAL_OR_KEYWORD)]
    required = sum(p.default is Kind.empty for p in either)
    if not isinstance(wrapper, FunctionType):
        return required
    names = [p.name for p in either]
    # A wrapper that spells out a parameter's name looks for it among the keywords.
    preferred = next((at for at, name in enumerate(names[:required]) if name in wrapper.__code__.co_consts), required)
    outer = inspect.signature(wrapper, follow_wrapped=False)
    keywords = [p.name for p in parameters if p.kind is Kind.KEYWORD_ONLY]
    for count in (preferred, *range(len(names), -1, -1)):
        try:
            outer.bind(*names[:count], **dict.fromkeys([*names[count:], *keywords]))
        except TypeError:
            continue
        return count
    return 0


def _undecorated(function: Callable[..., Any], module: ModuleType, entry: str) -> Callable[..., Any]:
    """A decorator without `functools.wraps` hides the signature."""
    if not is_wrapped(inspect.unwrap(function), entry):
        return function
    # The server froze its own objects, so this looks only at the few that the tool made.
    for found in gc.get_objects():
        if isinstance(found, FunctionType) and found.__globals__ is vars(module) and not is_wrapped(found, entry):
            return found
    return function
