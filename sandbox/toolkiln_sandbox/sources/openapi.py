"""Digests of OpenAPI 3 and Swagger 2 descriptions: how to connect, and the operations that bear on the request."""

import math
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from toolkiln_sandbox.sources import relevance, values
from toolkiln_sandbox.sources.outline import Outline, Piece, brief
from toolkiln_sandbox.sources.schemas import Node, Schemas, mapping, sequence
from toolkiln_sandbox.sources.shapes import PAGING

_MOST_DESCRIBED, _MOST_LISTED = 5, 40
_VERBS = {
    "get": "",
    "post": "create add send post submit new cancel upload",
    "put": "update set change replace edit",
    "patch": "update set change edit rename close",
    "delete": "delete remove cancel",
    "head": "",
}
_PLACEHOLDER = re.compile(r"\{([^}]*)\}")
_SPELLINGS = ("style", "explode", "collectionFormat")


@dataclass(eq=False)
class Operation:
    method: str
    path: str
    node: Node
    shared: Node
    """The path's own entry."""

    def __post_init__(self) -> None:
        self.summary = brief(self.node.get("summary") or self.node.get("description"), 100)
        self.title = f"{self.method.upper()} {self.path}{' (deprecated)' * bool(self.node.get('deprecated'))}"
        self.named = relevance.words(f"{_PLACEHOLDER.sub('', self.path)} {self.summary}")
        details = (self.node.get(key) for key in ("operationId", "tags", "description"))
        self.mentioned = self.named | relevance.words(" ".join([self.path, *(brief(one, 300) for one in details)]))


def is_description(data: Any) -> bool:
    return isinstance(data, dict) and ("openapi" in data or "swagger" in data) and isinstance(data.get("paths"), dict)


def of_description(out: Outline, document: Node, url: str, about: str) -> None:
    wanted, info = relevance.asked(about), mapping(document.get("info"))
    schemas = Schemas(document, wanted)
    entries = {path: schemas.resolved(entry) for path, entry in document["paths"].items()}
    operations = [
        Operation(method, path, entry[method], entry)
        for path, entry in entries.items()
        for method in _VERBS
        if isinstance(entry.get(method), dict)
    ]
    version = f"OpenAPI {document['openapi']}" if "openapi" in document else "Swagger 2"
    out.line(f"{brief(version, 20)}: {brief(info.get('title'), 80)}, {len(operations):,} operations. * means required.")
    out.line(f"Base URL: {_servers(document, url)}")
    _auth(out, document, schemas)
    if introduction := brief(info.get("description"), 500):
        out.line(introduction, 3.5)
    for operation in operations:
        operation.mentioned |= relevance.words(" ".join(_names(operation, schemas)))
    ranked, chosen = _ranked(operations, wanted)
    if not chosen:
        out.line("No operation matches the request's words. These are the first:")
    chosen = chosen or ranked[:3]
    for place, operation in enumerate(chosen):
        title = out.line(f"\n{operation.title}: {operation.summary}", 1 + place * 0.45)
        _operation(out, title, operation, schemas, wanted)
        if own := operation.node.get("servers") or operation.shared.get("servers"):
            out.line(f"  base URL: {_servers({'openapi': 3, 'servers': own}, url)}", 0, title)
    if others := [operation for operation in ranked if operation not in chosen]:
        heading = out.line(f"\nOther operations ({len(others):,}), the nearest first:", 2.5)
        for place, operation in enumerate(others[:_MOST_LISTED]):
            out.line(f"{operation.title}: {brief(operation.summary, 60)}", 2.5 + place * 0.25, heading)


def _ranked(operations: list[Operation], wanted: set[str]) -> tuple[list[Operation], list[Operation]]:
    """All of them, the nearest first, and the few that cover the request between them."""
    weight = relevance.weights(wanted, [operation.mentioned for operation in operations])
    methods = {"get"} | {method for method, verbs in _VERBS.items() if relevance.words(verbs) & wanted}

    def score(one: Operation) -> float:
        shared = math.fsum(weight[word] * (1 if word in one.named else 0.3) for word in weight.keys() & one.mentioned)
        fit = (1 if one.method in methods else 0.4) * (0.5 if one.node.get("deprecated") else 1)
        return shared * fit / (1 + 0.25 * len(one.named - wanted))

    ranked = sorted(operations, key=lambda one: (-score(one), one.method != "get"))
    least = 0.25 * max(map(score, ranked[:1]), default=0)
    candidates = [one for one in ranked[:200] if score(one) > least]
    reads = {one.path.rstrip("/"): one for one in operations if one.method == "get"}
    chosen: list[Operation] = []
    while candidates and len(chosen) < _MOST_DESCRIBED:
        chosen.append(best := max(candidates, key=score))
        # An id in a path has to be found first, and usually in the list above it.
        if (listing := reads.get(best.path.rpartition("/{")[0])) and listing not in chosen:
            chosen.append(listing)
        for word in weight.keys() & best.named:
            weight[word] *= 0.7
        candidates = [one for one in candidates if one not in chosen]
    return ranked, chosen


def _parameters(operation: Operation, schemas: Schemas) -> list[Node]:
    given = map(
        schemas.resolved, sequence(operation.shared.get("parameters")) + sequence(operation.node.get("parameters"))
    )
    return list({f"{one.get('in')} {one.get('name')}": one for one in given}.values())


def _names(operation: Operation, schemas: Schemas) -> list[str]:
    return [str(one.get("name")) for one in _parameters(operation, schemas)]


def _operation(out: Outline, title: Piece, operation: Operation, schemas: Schemas, wanted: set[str]) -> None:
    rank, parameters = title.rank, _parameters(operation, schemas)
    if (more := brief(operation.node.get("description"), 300)) and more != operation.summary:
        out.line(f"  {more}", rank + 1.6, title)
    if "security" in operation.node:
        out.line(f"  auth: {_needed(operation.node['security'])}", rank + 0.5, title)
    for one in parameters:
        name, schema = str(one.get("name", one.get("type"))), one.get("schema", one)
        if one.get("in") == "body":
            schemas.outline(out, "body", schema, title, rank)
            continue
        bears = one.get("required") or PAGING.search(name) or relevance.words(name) & wanted
        kind = schemas.kind(schema)
        if kind.startswith(("[", "object")):
            kind += "".join(f", {key} {one[key]}" for key in _SPELLINGS if key in one)
        kind += f" {{{', '.join(inner)}}}" if (inner := mapping(schemas.flat(schema).get("properties"))) else ""
        line = out.line(
            f"  {one.get('in')} {name}{'*' * bool(one.get('required'))}: {kind}", rank + 0.4 * (not bears), title
        )
        if about := brief(one.get("description"), 160):
            out.append(f" ({about})", line.rank + (2.5 if one.get("in") == "path" else 1.2), line)
    media, body = _content(schemas.resolved(operation.node.get("requestBody")))
    if body and (schemas.fields(body)[1].get("properties") or operation.method != "get"):
        schemas.outline(out, f"body{media}", body, title, rank)
    _reply(out, title, operation, schemas, [str(one.get("name")) for one in parameters if one.get("in") != "path"])


def _reply(out: Outline, title: Piece, operation: Operation, schemas: Schemas, parameters: list[str]) -> None:
    replies = mapping(operation.node.get("responses"))
    status = min((code for code in replies if code.startswith("2")), default="default")
    reply = schemas.resolved(replies.get(status))
    media, schema = _content(reply)
    hints = {
        "parameters": [name for name in parameters if PAGING.search(name)],
        "reply fields": [name for name in mapping(schemas.flat(schema).get("properties")) if PAGING.search(name)],
        "reply headers": [
            name for name in mapping(reply.get("headers")) if re.search("(?i)link|page|total|next", name)
        ],
    }
    if hints["parameters"] or hints["reply headers"]:
        found = "; ".join(f"{where} {', '.join(names)}" for where, names in hints.items() if names)
        out.line(f"  paging, by the names: {found}", 0, title)
    if schema:
        schemas.outline(out, f"reply{media}", schema, title, title.rank + 0.05)
    else:
        out.line(f"  reply {status}{media}: {brief(reply.get('description'), 200) or 'not described'}", 0, title)
    examples = [mapping(one).get("example") for one in mapping(reply.get("content")).values()]
    for example in filter(None, [*examples, *mapping(reply.get("examples")).values()]):
        out.line(f"  example: {values.shown(example, 400)}", title.rank + (4 if schema else 0.5), title)


def _content(node: Node) -> tuple[str, Any]:
    """The media type, unless it is JSON, and the schema."""
    content = mapping(node.get("content"))
    if not content:
        return "", node.get("schema")
    media = min(content, key=lambda name: "json" not in name)
    return "" if "json" in media else f" ({media})", mapping(content[media]).get("schema")


def _servers(document: Node, url: str) -> str:
    if "openapi" in document:
        servers = [_server(mapping(server)) for server in sequence(document.get("servers"))[:3]] or ["/"]
    else:
        schemes = sequence(document.get("schemes")) or [urlsplit(url).scheme or "https"]
        origin = f"{'https' if 'https' in schemes else schemes[0]}://{document['host']}" if "host" in document else ""
        servers = [f"{origin}{document.get('basePath', '/')}"]
    found = [urljoin(url, server) for server in servers]
    return " or ".join(one.rstrip("/") if "://" in one else f"{one} on a host that is not stated" for one in found)


def _server(server: Node) -> str:
    variables = mapping(server.get("variables"))
    return _PLACEHOLDER.sub(
        lambda name: str(mapping(variables.get(name[1])).get("default", name[0])), str(server.get("url", "/"))
    )


def _auth(out: Outline, document: Node, schemas: Schemas) -> None:
    schemes = mapping(mapping(document.get("components")).get("securitySchemes") or document.get("securityDefinitions"))
    out.line(
        f"Auth: {_needed(document['security'])}" if "security" in document else "Auth:" + " not stated" * (not schemes)
    )
    for place, (name, node) in enumerate(schemes.items()):
        scheme = schemas.resolved(node)
        if scheme.get("type") == "apiKey":
            how = f"a key in the {scheme.get('in')} {scheme.get('name')}"
        elif scheme.get("type") in ("http", "basic"):
            how = f"header Authorization: {str(scheme.get('scheme', 'basic')).title()} …"
        else:
            flows = [scheme, *map(mapping, mapping(scheme.get("flows")).values())]
            source = next((f", token from {flow['tokenUrl']}" for flow in flows if "tokenUrl" in flow), "")
            how = f"{scheme.get('type')}{source}"
        line = out.line(f"  {name}: {how}", 0.5 + place * 0.3)
        if about := brief(scheme.get("description"), 160):
            out.append(f" ({about})", line.rank + 1.5, line)


def _needed(security: Any) -> str:
    return brief(" or ".join(" and ".join(mapping(one)) or "none" for one in sequence(security)), 150) or "none"
