"""Checks a tool against its confirmed examples. It needs no toolkiln, and the tool runs with no sandbox.

    pip install pytest pydantic
    pytest
"""

import asyncio
import base64
import dataclasses
import datetime
import enum
import inspect
import json
import math
import os
import re
import sys
import traceback
import types
import typing
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

STEM = 'vat'
ENTRY = 'vat'
HOSTS = []
CREDENTIALS = []
READS = []

HERE = Path(__file__).parent
EXAMPLES = json.loads((HERE / f"{STEM}.examples.json").read_text(encoding="utf-8-sig"))


def test_it_loads(function):
    assert callable(getattr(function, "func", function))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: json.dumps(example["input"])[:60])
def test_example(function, example):
    if reason := obstacle():
        pytest.skip(reason)
    if words := example.get("expect_error"):
        with pytest.raises((Exception, SystemExit)) as raised:
            call(function, example["input"])
        # toolkiln words a refused argument in its own way.
        if words is not True and raised.type is not BadArgument:
            assert mentions("".join(traceback.format_exception_only(raised.type, raised.value)), words)
        return
    result = plain(call(function, example["input"]))
    if "expect" in example:
        assert matches(result, example["expect"]), f"{result!r} is not {example['expect']!r}"
    elif "expect_fields" in example:
        assert matches(result, example["expect_fields"], only_its_fields=True), result


def obstacle():
    if HOSTS:
        return f"It connects to {', '.join(HOSTS)}, and a request could change something there."
    if unset := [name for name in CREDENTIALS if name not in ENVIRONMENT]:
        return f"It needs the environment variable {', '.join(unset)}."
    if absent := [path for path in READS if not Path(path).expanduser().exists()]:
        return f"It reads {', '.join(absent)}, which is not here."
    return None


# Loading the tool, with stand-ins for what toolkiln supplies.

ENVIRONMENT = set(os.environ)


class ToolContext:
    def __init__(self):
        self._state = {}

    def get_state(self, key, default=None):
        return self._state.get(key, default)

    def set_state(self, key, value):
        self._state[key] = value


class LangChainTool:
    def __init__(self, func, args_schema=None):
        self.func, self.args_schema = func, args_schema

    def __call__(self, *args, **kwargs):
        return self.func(*args, **kwargs)

    def invoke(self, given):
        return self.func(**given) if isinstance(given, dict) else self.func(given)


def tool(name_or_function=None, *, args_schema=None, **_options):
    if callable(name_or_function):
        return LangChainTool(name_or_function, args_schema)
    return lambda function: LangChainTool(function, args_schema)


@pytest.fixture
def function(monkeypatch):
    def module(name, **members):
        monkeypatch.setitem(sys.modules, name, made := types.ModuleType(name))
        vars(made).update(members)
        return made

    module("toolkiln", ToolContext=ToolContext)
    for package in ("langchain_core", "langchain"):
        tools = module(f"{package}.tools", tool=tool, ToolException=type("ToolException", (Exception,), {}))
        module(package, tools=tools, __path__=[])
    for name in set(CREDENTIALS) - ENVIRONMENT:
        monkeypatch.setenv(name, "1234")
    monkeypatch.chdir(HERE)
    path = HERE / f"{STEM}.py"
    source = path.read_text(encoding="utf-8")
    if sys.version_info < (3, 12) and "TypedDict" in source:
        # pydantic refuses the standard library's before 3.12.
        import typing_extensions

        monkeypatch.setattr(typing, "TypedDict", typing_extensions.TypedDict)
    loaded = module("tool_under_test", __file__=str(path))
    exec(compile(source, path, "exec", dont_inherit=True), vars(loaded))
    return getattr(loaded, ENTRY)


# Converting arguments to their annotated types.


class BadArgument(Exception):
    pass


def call(function, given):
    if model := getattr(function, "args_schema", None):
        args, kwargs = [], dict(convert(model, given))
    else:
        args, kwargs = bind(function.func if isinstance(function, LangChainTool) else function, dict(given))
    result = function(*args, **kwargs)
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def bind(function, given):
    args, kwargs = [], {}
    parameters = inspect.signature(function).parameters.values()
    has_star = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
    for parameter in parameters:
        if parameter.kind is parameter.VAR_KEYWORD:
            kwargs |= {name: convert(annotation_of(parameter), given.pop(name)) for name in list(given)}
        elif parameter.kind is parameter.VAR_POSITIONAL:
            args += [convert(annotation_of(parameter), item) for item in given.pop(parameter.name, [])]
        elif parameter.kind is parameter.POSITIONAL_ONLY or (has_star and parameter.kind is not parameter.KEYWORD_ONLY):
            args.append(argument(parameter, given))
        else:
            kwargs[parameter.name] = argument(parameter, given)
    if given:
        pytest.fail(f"The tool has no parameter {', '.join(given)}.")
    return args, kwargs


def argument(parameter, given):
    annotation, default = annotation_of(parameter), parameter.default
    if ToolContext in (annotation, *typing.get_args(annotation)):
        return ToolContext()
    if type(default).__name__ == "FieldInfo":
        annotation = typing.Annotated[annotation, default]
        default = parameter.empty if default.is_required() else default.get_default(call_default_factory=True)
    if parameter.name not in given:
        if default is parameter.empty:
            pytest.fail(f"The example gives no {parameter.name}.")
        return default
    value = given.pop(parameter.name)
    try:
        return convert(annotation, value)
    except BadArgument:
        if value is None and default is not parameter.empty:
            return default
        raise


def annotation_of(parameter):
    if parameter.annotation is parameter.empty:
        return Any
    holder = types.SimpleNamespace(__annotations__={"value": parameter.annotation})
    return typing.get_type_hints(holder, vars(sys.modules["tool_under_test"]), include_extras=True)["value"]


def convert(annotation, value):
    if annotation is Any or type(value) is annotation:
        return value
    if isinstance(value, bool) and annotation in (int, float):
        raise BadArgument(f"{value} is not a number")
    if annotation in (float, Decimal) and isinstance(value, int | float):
        return annotation(str(value))
    if (name := getattr(annotation, "__name__", "")) in ("DataFrame", "Series", "ndarray"):
        return sys.modules["numpy"].array(value) if name == "ndarray" else annotation(value)
    import pydantic

    adapter = pydantic.TypeAdapter(annotation)
    try:
        return adapter.validate_python(value)
    except pydantic.ValidationError as error:
        try:
            return adapter.validate_python(json.loads(value))
        except (TypeError, ValueError):
            raise BadArgument(str(error)) from None


# A result as the JSON that toolkiln would return.


def plain(value):
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if value is None or type(value).__name__ in ("NaTType", "NAType"):
        return None
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if type(value) in (str, bool, int):
        return value
    if isinstance(value, Decimal):
        return format(value, "f") if value.is_finite() else None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, Mapping):
        keys = (key if isinstance(key, str) else json.dumps(key, ensure_ascii=False) for key in map(plain, value))
        return dict(zip(keys, map(plain, value.values())))
    simpler = simplified(value)
    return [plain(item) for item in simpler] if isinstance(simpler, list) else plain(simpler)


def simplified(value):
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if type(value).__name__ == "DataFrame":
        names = [name for name in value.index.names if name is not None]
        is_data = not set(names) <= set(value.columns) if names else value.index.dtype.kind not in "iu"
        return (value.reset_index() if is_data else value).to_dict("records")
    if type(value).__name__ == "Series" and value.index.is_unique:
        return value.tolist() if value.index.name is None and value.index.dtype.kind in "iu" else value.to_dict()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, datetime.timedelta):
        from pydantic_core import to_jsonable_python

        return to_jsonable_python(value)
    if isinstance(value, Set):
        try:
            return sorted(value)
        except TypeError:
            return sorted(value, key=lambda item: json.dumps(plain(item)))
    is_text = isinstance(value, str) or type(value).__module__ == "ipaddress"
    return list(value) if isinstance(value, Iterable) and not is_text else str(value)


# When a result counts as the expected one.

_TOLERANCE = Decimal("1e-9")
_DECIMAL_TEXT = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


def matches(actual: Any, expected: Any, *, only_its_fields: bool = False) -> bool:
    """With `only_its_fields`, an object at any depth may have more fields than the expected one."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        fits = expected.keys() <= actual.keys() if only_its_fields else expected.keys() == actual.keys()
        return fits and all(matches(actual[key], expected[key], only_its_fields=only_its_fields) for key in expected)
    if isinstance(actual, list) and isinstance(expected, list | tuple):
        return len(actual) == len(expected) and all(
            matches(*pair, only_its_fields=only_its_fields) for pair in zip(actual, expected, strict=True)
        )
    # Two integers have no rounding error to forgive, and two texts are compared as text.
    if type(actual) is type(expected) and not isinstance(actual, float):
        return bool(actual == expected)
    # A Decimal comes back as text, so a result may spell its number. Expected text asks for text.
    is_decimal_text = isinstance(actual, str) and len(actual) <= 4000 and _DECIMAL_TEXT.fullmatch(actual)
    if not (_is_number(expected) and (is_decimal_text or _is_number(actual))):
        return False
    left, right = Decimal(actual), Decimal(expected)
    return abs(left - right) <= _TOLERANCE * max(abs(left), abs(right))


def mentions(message: str, words: str | None) -> bool:
    return " ".join((words or "").casefold().split()) in " ".join(message.casefold().split())


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
