"""Digests of OpenAPI 3 and Swagger 2 descriptions: how to connect, and the operations that bear on the request."""

import math
import re
from typing import Any
from urllib.parse import urlsplit

from toolkiln_sandbox.sources import hiding, relevance, values
from toolkiln_sandbox.sources.outline import Outline, Piece, brief
from toolkiln_sandbox.sources.pages import absolute
from toolkiln_sandbox.sources.schemas import Node, Schemas, mapping, sequence
from toolkiln_sandbox.sources.shapes import PAGING_HEADER, is_paging

_MOST_DESCRIBED, _MOST_LISTED = 4, 40
_VERBS = {
    "get": "",
    "post": "create add send post submit new cancel upload",
    "put": "update set change replace edit",
    "patch": "update set change edit rename close",
    "delete": "delete remove cancel",
    "head": "",
}
_PLACEHOLDER = re.compile(r"\{([^}]*)\}")
_NOT_A_NAME = re.compile(r"\{[^}]*\}|\bjson$|^v\d+$")
_ASKING = "list get show find count number sum total fetch look name"
_SPELLINGS = ("style", "explode", "collectionFormat")


class Operation:
    def __init__(self, method: str, path: str, entry: Node, schemas: Schemas) -> None:
        self.method, self.path, self.node = method, path, entry[method]
        self.servers = self.node.get("servers") or entry.get("servers")
        self.summary = brief(self.node.get("summary") or self.node.get("description"), 100)
        self.title = f"{method.upper()} {path}{' (deprecated)' * bool(self.node.get('deprecated'))}"
        given = map(schemas.resolved, sequence(entry.get("parameters")) + sequence(self.node.get("parameters")))
        self.parameters = list({f"{one.get('in')} {one.get('name')}": one for one in given}.values())
        replies = mapping(self.node.get("responses"))
        self.status = min((code for code in replies if code.startswith("2")), default="default")
        self.reply = schemas.resolved(replies.get(self.status))

        steps = [words for step in path.split("/") if (words := relevance.words(_NOT_A_NAME.sub("", step)))]
        self.path_words = set[str]().union(*steps)
        fields = [str(one.get("name")) for one in self.parameters] + schemas.names(content(self.reply)[1])
        details = " ".join(brief(self.node.get(key), 300) for key in ("operationId", "tags", "description"))
        self.words = (
            dict.fromkeys(relevance.words(details), 0.25)
            | dict.fromkeys(relevance.words(" ".join(fields)), 0.4)
            | dict.fromkeys(self.path_words | relevance.words(self.summary), 0.7)
            | dict.fromkeys(steps[-1] if steps else (), 1.0)
        )
        """How much each says about what the operation is for."""


def is_description(data: Any) -> bool:
    return isinstance(data, dict) and ("openapi" in data or "swagger" in data) and isinstance(data.get("paths"), dict)


def operations_in(document: Node, schemas: Schemas) -> list[Operation]:
    entries = {path: schemas.resolved(entry) for path, entry in document["paths"].items()}
    return [
        Operation(method, path, entry, schemas)
        for path, entry in entries.items()
        for method in _VERBS
        if isinstance(entry.get(method), dict)
    ]


def of_description(out: Outline, document: Node, url: str, about: str) -> None:
    wanted, info = relevance.asked(about), mapping(document.get("info"))
    schemas = Schemas(document, wanted)
    operations = operations_in(document, schemas)
    version = f"OpenAPI {document['openapi']}" if "openapi" in document else "Swagger 2"
    out.line(f"{brief(version, 20)}: {brief(info.get('title'), 80)}, {len(operations):,} operations. * means required.")
    base = servers(document, url)
    out.line(f"Base URL: {base}")
    out.line("Bodies and replies are JSON, unless another type is named.", 0.9)
    _auth(out, document, schemas)
    if introduction := brief(info.get("description"), 500):
        out.line(introduction, 3.5)
    ranked, chosen = _ranked(operations, about)
    if not chosen:
        out.line("No operation matches the request's words. " * bool(about.strip()) + "These are the first operations:")
    chosen = chosen or ranked[:3]
    if len(operations) <= _MOST_LISTED:
        # In a small API the rest is cheap, and a request may use none of its words.
        spare = max(_MOST_DESCRIBED - len(chosen), 0)
        chosen += [one for one in ranked if one.method == "get" and one not in chosen][:spare]
    for place, operation in enumerate(chosen):
        # A small model forgets the path of the base URL.
        is_whole = re.fullmatch(r"https?://\w\S*", base) and not operation.servers
        called = operation.title.replace(" ", f" {base}", 1) if is_whole else operation.title
        title = out.line(f"\n{called}: {operation.summary}", 1 + place * 0.6)
        if operation.servers and (own := servers({"openapi": 3, "servers": operation.servers}, url)) != base:
            out.line(f"  base URL: {own}", 0, title)
        if operation.node.get("security", document.get("security")) != document.get("security"):
            out.line(f"  auth: {_needed(operation.node['security'])}", title.rank + 0.5, title)
        _request(out, title, operation, schemas, wanted)
        _reply(out, title, operation, schemas)
    if others := [operation for operation in ranked if operation not in chosen]:
        heading = out.line(f"\nOther operations ({len(others):,}), the nearest first:", 2.5)
        for place, operation in enumerate(others[:_MOST_LISTED]):
            out.line(f"{operation.title}: {brief(operation.summary, 60)}", 2.5 + place * 0.2, heading)


def _ranked(operations: list[Operation], about: str) -> tuple[list[Operation], list[Operation]]:
    """All of them, the nearest first, and the few that cover the request between them."""
    wanted = relevance.asked(about)
    in_paths = set[str]().union(*(operation.path_words for operation in operations))
    # Paths say repos and orgs where people say repository and organization.
    wanted |= {word[:length] for word in wanted for length in range(3, len(word) - 3)} & in_paths
    weight = relevance.weights(wanted, [set(operation.words) for operation in operations])
    for word in weight.keys() & relevance.words(_ASKING):
        weight[word] *= 0.3
    methods = {method for method, verbs in _VERBS.items() if relevance.words(verbs) & wanted}

    reads = {re.sub(r"[./]json$|(?<=.)/$", "", one.path): one for one in operations if one.method == "get"}

    def score(one: Operation) -> float:
        shared = math.fsum(weight[word] * one.words[word] for word in weight.keys() & one.words)
        # An action such as restart is often the last step of a path that takes a POST.
        is_asked = one.method in methods or (
            one.method == "post" and one.path.rpartition("/")[2] in about.lower().split() and one.path not in reads
        )
        fit = 1 if is_asked else 0.8 if one.method == "get" else 0.45
        beside_the_point = len(one.path_words - wanted) + one.path.count("{") / 4 + 3 * bool(one.node.get("deprecated"))
        return shared * fit / (1 + 0.3 * beside_the_point)

    ranked = sorted(operations, key=lambda one: (-score(one), one.method != "get"))
    least = 0.25 * max(map(score, ranked[:1]), default=0)
    candidates = [one for one in ranked[:200] if score(one) > least]
    chosen: list[Operation] = []
    while candidates and len(chosen) < _MOST_DESCRIBED:
        chosen.append(best := max(candidates, key=score))
        # An id in a path has to be found first, and usually in the list above it.
        listing = reads.get(best.path.rpartition("/{")[0])
        if listing and listing not in chosen and (listing.path_words & wanted or len(operations) <= _MOST_LISTED):
            chosen.append(listing)
        for word in weight.keys() & best.words:
            weight[word] *= 1 - 0.4 * best.words[word]
        candidates = [one for one in candidates if one not in chosen]
    return ranked, chosen


def _request(out: Outline, title: Piece, operation: Operation, schemas: Schemas, wanted: set[str]) -> None:
    rank = title.rank
    if (more := brief(operation.node.get("description"), 300)) and more != operation.summary:
        out.line(f"  {more}", rank + 1.6, title)
    for index, one in enumerate(operation.parameters):
        name, schema = str(one.get("name", one.get("type"))), one.get("schema", one)
        if one.get("in") == "body":
            schemas.outline(out, "body", schema, title, rank)
            continue
        kind = schemas.kind(schema)
        if kind.startswith(("[", "object")):
            kind += "".join(f", {key} {one[key]}" for key in _SPELLINGS if key in one)
            kind += f" {{{', '.join(inner)}}}" if (inner := schemas.names(schema)) else ""
        bears = one.get("required") or is_paging(name) or relevance.words(name) & wanted
        # The title already shows a path's parameters.
        lag = 1 if (one.get("in"), kind) == ("path", "string") else 0 if bears or "|" in kind else 0.4 + index / 30
        line = out.line(f"  {one.get('in')} {name}{'*' * bool(one.get('required'))}: {kind}", rank + lag, title)
        if about := brief(one.get("description"), 200):
            out.append(f" ({about})", line.rank + 1.2, line)
    media, body = content(schemas.resolved(operation.node.get("requestBody")))
    if body and (schemas.names(body) or operation.method != "get"):
        schemas.outline(out, f"body{media}", body, title, rank)


def _reply(out: Outline, title: Piece, operation: Operation, schemas: Schemas) -> None:
    reply = operation.reply
    media, schema = content(reply)
    names = {
        "parameters": [str(one.get("name")) for one in operation.parameters if one.get("in") != "path"],
        "reply fields": list(mapping(schemas.flat(schema).get("properties"))),
    }
    hints = {where: list(filter(is_paging, found)) for where, found in names.items()}
    hints["reply headers"] = list(filter(PAGING_HEADER.search, mapping(reply.get("headers"))))
    if hints["parameters"] or hints["reply headers"]:
        found = "; ".join(f"{where} {', '.join(paging)}" for where, paging in hints.items() if paging)
        out.line(f"  paging, by the names: {found}", 0, title)
    if schema:
        schemas.outline(out, f"reply{media}", schema, title, title.rank + 0.05)
    else:
        said = brief(reply.get("description"), 200) or "not described"
        out.line(f"  reply {operation.status}{media}: {said}", 0, title)
    examples = [mapping(one).get("example") for one in mapping(reply.get("content")).values()]
    for example in filter(None, [*examples, *mapping(reply.get("examples")).values()]):
        out.line(f"  example: {values.shown(hiding.in_data(example), 400)}", title.rank + (4 if schema else 0.5), title)


def content(node: Node) -> tuple[str, Any]:
    """The media type, unless it is JSON, and the schema."""
    content = mapping(node.get("content"))
    if not content:
        return "", node.get("schema")
    media = min(content, key=lambda name: "json" not in name)
    return "" if "json" in media else f" ({media})", mapping(content[media]).get("schema")


def servers(document: Node, url: str) -> str:
    if "openapi" in document:
        servers = [_server(mapping(server)) for server in sequence(document.get("servers"))[:3]] or ["/"]
    else:
        schemes = sequence(document.get("schemes")) or [urlsplit(url).scheme or "https"]
        origin = f"{'https' if 'https' in schemes else schemes[0]}://{document['host']}" if "host" in document else ""
        servers = [f"{origin}{document.get('basePath', '/')}"]
    found = [absolute(url, server) for server in servers]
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
            how = f"the header Authorization: {str(scheme.get('scheme', 'basic')).title()} …"
        else:
            flows = [scheme, *map(mapping, mapping(scheme.get("flows")).values())]
            source = next((f", token from {flow['tokenUrl']}" for flow in flows if "tokenUrl" in flow), "")
            how = f"{scheme.get('type')}{source}"
        line = out.line(f"  {name} means {how}", 0.5 + place * 0.3)
        if about := brief(scheme.get("description"), 160):
            out.append(f" ({about})", line.rank + 1.5, line)


def _needed(security: Any) -> str:
    return brief(" or ".join(" and ".join(mapping(one)) or "none" for one in sequence(security)), 150) or "none"
