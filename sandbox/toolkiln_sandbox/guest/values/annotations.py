"""From a parameter's annotation, as written, to a type that pydantic can validate JSON against."""

import ast
import contextlib
import sys
import typing
from collections.abc import Callable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cached_property
from types import ModuleType, SimpleNamespace, UnionType
from typing import Annotated, Any, Union

from pydantic import AfterValidator, GetPydanticSchema, WithJsonSchema
from pydantic_core import core_schema

from toolkiln_sandbox.guest.failures import FILENAME, Rejected

# Types that JSON can carry although pydantic does not know them: module, class, shape, constructor.
_TABULAR = (
    ("pandas", "DataFrame", list[dict[str, Any]], "DataFrame"),
    ("pandas", "Series", list[Any], "Series"),
    ("numpy", "ndarray", list[Any], "array"),
)
_UNIONS = (Union, UnionType)
# `discount=0` does not rule out 0.1.
_INT_OR_FLOAT = core_schema.union_schema(
    [core_schema.int_schema(), core_schema.float_schema()], custom_error_type="float_type"
)
NUMBER = Annotated[float, GetPydanticSchema(lambda *_: _INT_OR_FLOAT.copy()), WithJsonSchema({"type": "number"})]


class Resolver:
    """Evaluates postponed annotations among a tool's own names."""

    def __init__(self, module: ModuleType, code: str) -> None:
        self._names = vars(module)
        self._code = code

    def resolve(self, name: str, annotation: Any) -> Any:
        if isinstance(annotation, type):
            return annotation
        # One at a time, so that an unknown return type does no harm.
        return self.members(name, SimpleNamespace(__annotations__={name: annotation}))[name]

    def members(self, name: str, holder: Any) -> dict[str, Any]:
        with contextlib.suppress(NameError):
            return typing.get_type_hints(holder, self._names, include_extras=True)
        try:
            return typing.get_type_hints(holder, self._names, self._for_type_checkers, include_extras=True)
        except NameError as error:
            message = f"The type of the parameter {name} is unknown: {error}. Import or define it."
            raise Rejected("load", message) from None

    @cached_property
    def _for_type_checkers(self) -> dict[str, Any]:
        names = dict(self._names)
        for block in ast.parse(self._code).body:
            if isinstance(block, ast.If) and ast.unparse(block.test).endswith("TYPE_CHECKING"):
                for statement in block.body:
                    # Stub packages are not installed.
                    with contextlib.suppress(ImportError, NameError):
                        exec(compile(ast.Module([statement], []), FILENAME, "exec"), names)
        return names


def from_default(default: Any) -> Any:
    """The type of a parameter that has no annotation."""
    if type(default) in (int, float):
        return NUMBER
    is_telling = type(default) in (bool, str, list, dict, tuple, set, frozenset, Decimal, timedelta)
    return type(default) if is_telling or isinstance(default, Enum | date | time) else Any


def notes(annotation: Any) -> Iterator[Any]:
    """The `Annotated` metadata on the type itself, or on a member of its union."""
    origin = typing.get_origin(annotation)
    if origin is Annotated:
        yield from annotation.__metadata__
    elif origin in _UNIONS:
        for member in typing.get_args(annotation):
            yield from notes(member)


def as_json_type(annotation: Any) -> Any:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    for module_name, class_name, shape, constructor in _TABULAR:
        module = sys.modules.get(module_name)
        if module and (origin or annotation) is getattr(module, class_name):
            return Annotated[shape, AfterValidator(_calling(getattr(module, constructor)))]
    if origin not in (*_UNIONS, Annotated, list, dict, tuple):
        return annotation
    converted = tuple(map(as_json_type, members))
    if all(new is old for new, old in zip(converted, members, strict=True)):
        return annotation
    generic: Any = Union if origin in _UNIONS else origin
    return generic[converted]


def _calling(constructor: Callable[[Any], Any]) -> Callable[[Any], Any]:
    # pydantic inspects a validator's signature, and these constructors have many parameters.
    return lambda value: constructor(value)
