"""A tool's function and its parameters, each with a validator."""

import inspect
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType
from typing import Annotated, Any, NotRequired, Required

import typing_extensions
from pydantic import BaseModel, PydanticUserError
from pydantic.fields import FieldInfo

from toolkiln_sandbox.guest.context import ToolContext
from toolkiln_sandbox.guest.failures import MODULE, Rejected
from toolkiln_sandbox.guest.stand_ins import LangChainTool
from toolkiln_sandbox.guest.values import annotations, decorators
from toolkiln_sandbox.guest.values.annotations import Resolver
from toolkiln_sandbox.guest.values.decorators import Kind
from toolkiln_sandbox.guest.values.validation import Validator

EMPTY: Any = inspect.Parameter.empty
LEFT_OUT = object()
"""The default of an optional key in `**kwargs`."""


@dataclass
class Parameter:
    """Needs this docstring: early Python 3.11 builds one from the signature, and fails on EMPTY as a default."""

    name: str
    annotation: Any
    kind: Any = Kind.KEYWORD_ONLY
    default: Any = EMPTY
    field: FieldInfo | None = None
    """Set when the default, or the lack of one, comes from a pydantic `Field`."""

    @property
    def injected(self) -> bool:
        return ToolContext in (self.annotation, *typing.get_args(self.annotation))

    @property
    def required(self) -> bool:
        if self.kind in (Kind.VAR_POSITIONAL, Kind.VAR_KEYWORD):
            return False
        return self.field.is_required() if self.field else self.default is EMPTY

    def fallback(self) -> Any:
        if self.field:
            return self.field.get_default(call_default_factory=True, validated_data={})
        return () if self.kind is Kind.VAR_POSITIONAL else self.default

    @cached_property
    def validator(self) -> Validator:
        annotation = annotations.as_json_type(self.annotation)
        if self.kind is Kind.VAR_POSITIONAL:
            annotation = list[annotation]  # type: ignore[valid-type]
        if self.field and not any(note is self.field for note in annotations.notes(annotation)):
            annotation = Annotated[annotation, self.field]
        try:
            return _shared_validator(annotation) if _is_plain(annotation) else Validator(annotation)
        except PydanticUserError as error:
            raise self.not_json() from error

    def not_json(self) -> Rejected:
        shown = inspect.formatannotation(self.annotation, MODULE)
        return Rejected(
            "load",
            f"The parameter {self.name} has the type {shown}, which JSON cannot carry. Use numbers, text, "
            "lists, dicts, dates, an Enum, a dataclass, a TypedDict or a pydantic model.",
        )


@dataclass
class Tool:
    function: Callable[..., Any]
    parameters: list[Parameter]
    args_schema: type[BaseModel] | None = None
    by_position: int = 0
    """How many leading parameters a decorator's wrapper is given by position."""

    @property
    def inputs(self) -> dict[str, Parameter]:
        """The parameters that a caller names."""
        return {p.name: p for p in self.parameters if not p.injected and p.kind is not Kind.VAR_KEYWORD}

    @property
    def extras(self) -> Parameter | None:
        return next((p for p in self.parameters if p.kind is Kind.VAR_KEYWORD), None)


def read(module: ModuleType, entry: str, code: str) -> Tool:
    function, args_schema = getattr(module, entry, None), None
    if isinstance(function, LangChainTool):
        args_schema, function = function.args_schema, function.func
    if not callable(function):
        raise Rejected("load", f"{entry} is not a function once the file has loaded. Check its decorators.")
    resolver = Resolver(module, code)
    declared = decorators.parameters_of(function, module, entry)
    if args_schema is not None:
        fields = _fields_of(args_schema)
        others = [each for each in declared if each.name not in fields]
        injected = [
            Parameter(parameter.name, ToolContext)
            for each in others
            for parameter in _parameters(each, resolver)
            if parameter.injected
        ]
        return Tool(function, [*fields.values(), *injected], args_schema)
    parameters = [parameter for each in declared for parameter in _parameters(each, resolver)]
    by_position = decorators.by_position(function, declared) if decorators.is_wrapped(function, entry) else 0
    return Tool(function, parameters, by_position=by_position)


def _fields_of(model: Any) -> dict[str, Parameter]:
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise Rejected("load", "args_schema is not a pydantic model. Use one, or annotate the parameters.")
    model.model_rebuild()
    return {name: Parameter(name, field.annotation, field=field) for name, field in model.model_fields.items()}


def _parameters(declared: inspect.Parameter, resolver: Resolver) -> list[Parameter]:
    name, kind, default = declared.name, declared.kind, declared.default
    field = default if isinstance(default, FieldInfo) else None
    if declared.annotation is EMPTY:
        annotation = annotations.from_default(field.default if field else default)
    else:
        annotation = resolver.resolve(name, declared.annotation)
    if kind is Kind.VAR_KEYWORD and typing.get_origin(annotation) in (typing.Unpack, typing_extensions.Unpack):
        return list(_keys_of(name, typing.get_args(annotation)[0], resolver))
    if default is EMPTY:
        fields = (note for note in annotations.notes(annotation) if isinstance(note, FieldInfo))
        field = next((note for note in fields if not note.is_required()), None)
    return [Parameter(name, annotation, kind, EMPTY if field else default, field)]


def _keys_of(name: str, typed_dict: Any, resolver: Resolver) -> Iterator[Parameter]:
    for key, annotation in resolver.members(name, typed_dict).items():
        required = key in typed_dict.__required_keys__
        if (marker := typing.get_origin(annotation)) in (Required, NotRequired):
            required, annotation = marker is Required, typing.get_args(annotation)[0]
        yield Parameter(key, annotation, default=EMPTY if required else LEFT_OUT)


def _is_plain(annotation: Any) -> bool:
    """Whether equal annotations are interchangeable. Unions are not: their order matters."""
    if annotation is annotations.NUMBER:
        return True
    if typing.get_origin(annotation) in (list, dict):
        return all(map(_is_plain, typing.get_args(annotation)))
    return isinstance(annotation, type) and annotation.__module__ != MODULE


_shared_validator: Callable[[Any], Validator] = cache(Validator)
