"""The operations of an OpenAPI description as plain data, from which tools can be written."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolkiln_sandbox.sources import Unreadable, documents, openapi, web
from toolkiln_sandbox.sources.contents import Contents
from toolkiln_sandbox.sources.outline import brief
from toolkiln_sandbox.sources.schemas import Node, Schemas, mapping, sequence

_DEEPEST_LIST = 3
_FORM = "application/x-www-form-urlencoded"
_SEPARATORS = {"csv": ",", "form": ",", "ssv": " ", "spaceDelimited": " ", "pipes": "|", "pipeDelimited": "|"}


def operations(kind: str, where: str, only: list[str] | None, most: int) -> Node:
    """Each has its `name` and `title`. The chosen ones have the rest too, unless there are over `most` of them."""
    data = Path(where).read_bytes() if kind == "path" else web.get(where, {}).body
    text = Contents.of(io.BytesIO(data)).whole()
    held = [documents.from_json(text)] if text.lstrip().startswith("{") else documents.Yaml(text).documents
    document = held[0] if held else {}
    if not openapi.is_description(document):
        raise Unreadable("That is no OpenAPI description. Add the connection again, with another --spec.")
    schemas, found = Schemas(document, set()), []
    listed = openapi.operations_in(document, schemas)
    for operation in listed:
        given = str(operation.node.get("operationId") or f"{operation.method} {operation.path}")
        about = {"id": given, "name": snake_case(given)[:64], "title": operation.title}
        is_chosen = len(listed) <= most if only is None else bool({given, about["name"]} & set(only))
        found.append(about | (_described(operation, document, schemas) if is_chosen else {}))
    first_server = openapi.servers(document, "https://host/").partition(" ")[0]
    # Its host is the connection's affair, and may be no host at all, such as [your-company].example.com.
    return {"base": re.sub(r"^[^/]*//[^/]*|[?#].*", "", first_server), "operations": found}


def snake_case(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", text)
    return re.sub(r"[^a-z0-9]+", "_", spaced.lower()).strip("_")


def _described(operation: openapi.Operation, document: Node, schemas: Schemas) -> Node:
    node = operation.node
    swagger_body = next((one for one in operation.parameters if one.get("in") == "body"), {})
    body = schemas.resolved(node.get("requestBody")) or swagger_body
    consumed = sequence(node.get("consumes") or document.get("consumes"))
    media = list(map(str, mapping(body.get("content")) or consumed))
    is_json = not media or any("json" in one for one in media)
    has_form = any(one.get("in") == "formData" for one in operation.parameters)
    parameters = [_parameter(one, schemas) for one in operation.parameters if one.get("in") != "body"]
    if body:
        parameters += _fields(body, schemas, "json" if is_json else "formData")
    problem = "it has a server of its own" if operation.servers else None
    if (body or has_form) and not is_json and _FORM not in media:
        problem = f"its body is {media[0]}"
    words = [brief(node.get(key), 1000) for key in ("summary", "description")]
    return {
        "method": operation.method,
        "path": operation.path,
        "description": "\n\n".join(dict.fromkeys(filter(None, words))) or operation.title,
        "returns": brief(operation.reply.get("description"), 300),
        "parameters": parameters,
        "json_type": next((one for one in media if "json" in one), None) if body else None,
        "problem": problem,
    }


def _parameter(given: Node, schemas: Schemas) -> Node:
    is_json = given.get("in") != "body" and any("json" in str(one) for one in mapping(given.get("content")))
    schema = schemas.flat(openapi.content(given)[1] if is_json else given.get("schema", given))
    return {
        "name": str(given.get("name")),
        "place": str(given.get("in")),
        "required": given.get("required") is True or given.get("in") == "path",
        "description": brief(given.get("description") or schema.get("description"), 500),
        "type": _type(schema, schemas),
        "separator": _separator(given),
        "is_json": is_json,
        "may_be_null": schema.get("nullable") is True or "null" in sequence(schema.get("type")),
    }


def _separator(given: Node) -> str | None:
    """What joins the items of a list. None if the parameter is repeated for each."""
    if "schema" in given:
        style = given.get("style", "form")
        is_repeated = given.get("explode", style == "form")
    else:
        # Swagger 2 says it in other words.
        style = given.get("collectionFormat", "csv")
        is_repeated = style == "multi"
    return None if is_repeated and given.get("in") in ("query", "formData") else _SEPARATORS.get(str(style), ",")


def _fields(body: Node, schemas: Schemas, place: str) -> Iterator[Node]:
    schema = schemas.flat(openapi.content(body)[1])
    encodings = mapping(mapping(mapping(body.get("content")).get(_FORM)).get("encoding"))
    # The members of a choice may each have their own rules for a field.
    members = [*sequence(schema.get("anyOf")), *sequence(schema.get("oneOf"))]
    is_a_choice = place == "json" and sum(mapping(one).get("type") != "null" for one in members) > 1
    if not (fields := {} if is_a_choice else mapping(schema.get("properties"))):
        yield _parameter(body | {"name": "body", "in": "body", "schema": schema}, schemas)
    for name, field in fields.items():
        if not schemas.flat(field).get("readOnly"):
            required = name in sequence(schema.get("required"))
            given = {"name": name, "in": place, "required": required, "schema": field}
            yield _parameter(mapping(encodings.get(name)) | given, schemas)


def _kind(schema: Node) -> str:
    """Empty if it may be of several."""
    if "properties" in schema:
        return "object"
    kinds = [one for one in sequence(schema.get("type")) or [schema.get("type")] if one != "null"]
    return str(kinds[0]) if len(kinds) == 1 else ""


def _type(schema: Node, schemas: Schemas, depth: int = 0) -> dict[str, Any]:
    kind = _kind(schema)
    if schema.keys() & {"anyOf", "oneOf"}:
        # Its members have been merged, so one's type and choices would forbid the others.
        kind, schema = "", schema | {"enum": None}
    items = None
    if kind == "array" and depth < _DEEPEST_LIST:
        items = _type(schemas.flat(schema.get("items")), schemas, depth + 1)
    choices = [one for one in sequence(schema.get("enum")) if isinstance(one, str | int)]
    return {"kind": kind, "items": items, "choices": choices, "fields": list(mapping(schema.get("properties")))[:50]}
