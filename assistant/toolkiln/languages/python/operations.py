"""Writes the tool for one operation of an OpenAPI description. All of the description's text goes in as literals."""

import re
from keyword import iskeyword
from typing import Any

from toolkiln.languages.docs import Docs
from toolkiln.languages.python import rewriting
from toolkiln_sandbox.findings import Finding, Unacceptable
from toolkiln_sandbox.screen.header import variable_of
from toolkiln_sandbox.sources.operations import snake_case

Node = dict[str, Any]

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "dict"}
_OPTIONS = {"query": "params", "header": "headers", "formData": "data", "json": "json"}
_NULLS = "set_to_null"
_IN_USE = {
    "io",
    "json",
    "os",
    _NULLS,
    "requests",
    "quote",
    "reply",
    "url",
    "str",
    "int",
    "float",
    "bool",
    "dict",
    "list",
}
_SET_ELSEWHERE = {"authorization", "accept", "content-type"}
_PLACEHOLDER = re.compile(r"(\{[^}]*\})")

_HELPERS = {
    "_text": """def _text(value, separator=None):
    if isinstance(value, list):
        texts = [_text(item) for item in value]
        return separator.join(texts) if separator else texts
    if value is None:
        return None
    return str(value).lower() if isinstance(value, bool) else str(value)""",
    "_step": """def _step(value):
    if (text := _text(value, ",")) in ("", ".", ".."):
        raise ValueError(f"{text!r} cannot be part of an address.")
    return quote(text, safe=",")""",
    "_given": """def _given(values):
    return {name: value for name, value in values.items() if value is not None}""",
    "_result": """def _result(reply):
    kind, _, options = reply.headers.get("Content-Type", "text/plain").lower().partition(";")
    if not reply.ok:
        raise RuntimeError(f"HTTP {reply.status_code}: {reply.text[:500]}")
    if not reply.content:
        return None
    if "json" in kind and "ndjson" not in kind:
        return reply.json()
    if "charset" in options:
        return reply.text
    if kind.startswith("text/") or kind.endswith(("csv", "xml", "yaml", "json", "urlencoded")):
        # With no charset, requests would take UTF-8 for Latin-1.
        with suppress(UnicodeDecodeError):
            return reply.content.decode()
        return reply.text
    return io.BytesIO(reply.content)""",
}
_TOOL = """import io
import json
import os
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import quote

import requests


{helpers}


def {name}({signature}) -> Any:
    reply = requests.request(
        {arguments},
        timeout=20,
    )
    return _result(reply)
"""


def tool_for(operation: Node, connection: str, base: str) -> tuple[str, str]:
    """Its function's name and its code. `base` goes between the connection's URL and the operation's path."""
    named = _named(operation)
    name = _identifier(operation["name"], _IN_USE)
    url = _url(base + operation["path"], connection, named)
    call = ",\n        ".join([repr(operation["method"].upper()), url, *_options(named, operation["json_type"])])
    code = _TOOL.format(
        helpers="\n\n\n".join(_helpers_of(f"_result {call}")),
        name=name,
        signature=", ".join(_declared(own, one) for own, one in named.items()),
        arguments=call,
    )
    docs = Docs(operation["description"], {own: _about(one) for own, one in named.items()}, operation["returns"], "")
    return name, rewriting.with_docstring(code, name, docs)


def left_out(operation: Node) -> list[str]:
    """The optional parameters that its tool does not have."""
    return [one["name"] for one in operation["parameters"] if not _can_be_sent(one)]


def _url(path: str, connection: str, named: dict[str, Node]) -> str:
    steps = {f"{{{one['name']}}}": own for own, one in named.items() if one["place"] == "path"}
    parts = [f"os.environ[{variable_of(connection)!r}]"]
    for part in filter(None, _PLACEHOLDER.split(path)):
        if _PLACEHOLDER.fullmatch(part) and part not in steps:
            raise _cannot(f"its path has {part}, which is not among its parameters")
        parts.append(f"_step({steps[part]})" if part in steps else repr(part))
    return " + ".join(parts)


def _options(named: dict[str, Node], json_type: str | None) -> list[str]:
    """The keyword arguments of its request."""
    options = []
    for place, option in _OPTIONS.items():
        entries = [f"{one['name']!r}: {_sent(own, one)}" for own, one in named.items() if one["place"] == place]
        if place == "header" and json_type and json_type != "application/json" and "*" not in json_type:
            entries.append(f"'Content-Type': {json_type!r}")
        nulls = f" | dict.fromkeys({_NULLS} or ())" if place == "json" and _NULLS in named else ""
        if entries:
            options.append(f"{option}=_given({{{', '.join(entries)}}}){nulls}")
    return options + [f"json={own}" for own, one in named.items() if one["place"] == "body"]


def _helpers_of(call: str) -> list[str]:
    uses = call + "".join(code for helper, code in _HELPERS.items() if helper in call)
    return [code for helper, code in _HELPERS.items() if helper in uses]


def _declared(name: str, parameter: Node) -> str:
    declared = f"{name}: {_annotation(parameter['type'])}"
    return declared if parameter["required"] else f"{declared} | None = None"


def _named(operation: Node) -> dict[str, Node]:
    """Its parameters by their names in Python, the required ones first."""
    if operation["problem"]:
        raise _cannot(operation["problem"])
    named: dict[str, Node] = {}
    for one in sorted(operation["parameters"], key=lambda one: not one["required"]):
        if not _can_be_sent(one):
            if one["required"]:
                raise _cannot(f"its parameter {one['name']} is a cookie, or an object outside a JSON body")
        elif not (one["place"] == "header" and one["name"].lower() in _SET_ELSEWHERE):
            named[_identifier(one["name"], {*_IN_USE, *named})] = one
    fields = [
        one["name"] for one in named.values() if one["place"] == "json" and one["may_be_null"] and not one["required"]
    ]
    return named | ({_NULLS: _for_clearing(fields)} if fields else {})


def _for_clearing(fields: list[str]) -> Node:
    """A parameter of its own, since models send null for the arguments that they mean to leave out."""
    plain: Node = {"items": None, "choices": [], "fields": []}
    kind = plain | {"kind": "array", "items": plain | {"kind": "string", "choices": fields}}
    return {"place": None, "required": False, "description": "The fields to clear.", "type": kind}


def _can_be_sent(parameter: Node) -> bool:
    if parameter["place"] in ("json", "body"):
        return True
    if parameter["is_json"]:
        return parameter["place"] in _OPTIONS
    items = parameter["type"]["items"] or {}
    holds_an_object = "object" in (parameter["type"]["kind"], items.get("kind"))
    return parameter["place"] in (*_OPTIONS, "path") and not holds_an_object


def _identifier(text: str, taken: set[str]) -> str:
    name = re.sub(r"^(?![a-z])", "x", snake_case(text))
    while name in taken or iskeyword(name):
        name += "_"
    return name


def _sent(name: str, parameter: Node) -> str:
    if parameter["place"] == "json":
        return name
    if parameter["is_json"]:
        return f"None if {name} is None else json.dumps({name})"
    separator = parameter["separator"] if parameter["type"]["kind"] == "array" else None
    return f"_text({name}, {separator!r})" if separator else f"_text({name})"


def _annotation(kind: Node) -> str:
    if kind["choices"]:
        return f"Literal[{', '.join(map(repr, kind['choices']))}]"
    return f"list[{_annotation(kind['items'])}]" if kind["items"] else _TYPES.get(kind["kind"], "Any")


def _about(parameter: Node) -> str:
    fields = parameter["type"]["fields"] or (parameter["type"]["items"] or {}).get("fields")
    words = parameter["description"] or f"The API's {parameter['name']}."
    if fields:
        words += f" Its fields: {', '.join(fields)}."
    return " ".join(words.split())


def _cannot(why: str) -> Unacceptable:
    return Unacceptable(Finding(1, f"No tool can be written from its description, since {why}.", "Ask for it in chat."))
