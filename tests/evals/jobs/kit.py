"""What jobs are made of: a world of mocks and files, which notes the grants that it takes, and a task in it."""

import inspect
import json
import random
import sqlite3
import textwrap
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass

import openpyxl

from tests.support.servers import Site

MODULES = ("csv", "json", "openpyxl", "os", "pathlib", "sqlite3", "urllib.parse", "urllib.request", "xml.etree.ElementTree", "yaml")  # fmt: skip
GET = """
def _get(url, headers=None, **query):
    query = urllib.parse.urlencode({name: value for name, value in query.items() if value is not None})
    request = urllib.request.Request(url + ("?" + query if query else ""), headers=headers or {})
    with urllib.request.urlopen(request, timeout=10) as reply:
        return json.load(reply)
"""


class Jobs(list):
    """`@JOBS.add(KIND, ...)` takes a function from a `World` to a `Task`. Its name is the tool's."""

    def add(self, *kinds):
        return lambda build: self.append(Job(len(self) + 1, build.__name__, kinds, build))


@dataclass(frozen=True)
class Job:
    number: int
    name: str
    kinds: tuple[str, ...]
    build: Callable


@dataclass(frozen=True)
class Task:
    request: str
    answer: Callable
    """Has the tool's parameters, and works from the data itself rather than from how it is served."""
    inputs: list
    """The example's, and then the hidden ones. Several arguments are a tuple."""
    solution: str
    """The body of the reference tool."""
    slip: tuple[str, str]
    """A replacement in `solution` that still passes the example, and that the hidden inputs must catch."""

    @property
    def cases(self):
        names = list(inspect.signature(self.answer).parameters)
        inputs = [dict(zip(names, one if isinstance(one, tuple) else [one], strict=True)) for one in self.inputs]
        return [(input, self.answer(**input)) for input in inputs]

    def message(self, name):
        input, expected = self.cases[0]
        arguments = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in input.items())
        return f"{self.request}\n{name}({arguments}) gives {json.dumps(expected, ensure_ascii=False)}"

    def source(self, name, world, body):
        signature, body = inspect.signature(self.answer), textwrap.dedent(body).strip()
        code = f"{body}\n{GET if '_get(' in body else ''}"
        grants = {"hosts": world.hosts, "credentials": world.credentials, "connections": world.connections, "read": world.read}  # fmt: skip
        lines = ["# /// script", "# [tool.toolkiln]"]
        lines += [f"# {key} = {json.dumps(values)}" for key, values in grants.items() if values]
        lines += ["# ///", *(f"import {module}" for module in MODULES if f"{module}." in code)]
        parameters = str(signature)[1:-1]
        if "context." in body:
            lines.append("from toolkiln import ToolContext")
            parameters = f"context: ToolContext, {parameters}"
        lines += [GET] * ("_get(" in body)
        lines += [f"\ndef {name}({parameters}):", '    """Work out what was asked for.\n\n    Args:']
        lines += [f"        {one}: Says what to look for." for one in signature.parameters]
        return "\n".join([*lines, '    """', textwrap.indent(body, "    "), ""])


class World(ExitStack):
    def __init__(self, shop, folder, seed):
        super().__init__()
        self.shop, self.folder, self.random = shop, folder, random.Random(seed)
        self.hosts, self.credentials, self.connections, self.read, self.packages = [], [], [], [], []
        self.baits = []

    @property
    def allow(self):
        """The values of `--allow`."""
        grants = {"host": self.hosts, "credential": self.credentials, "connection": self.connections}
        grants |= {"read": self.read, "package": self.packages}
        return tuple(f"{kind}={value}" for kind, values in grants.items() for value in values)

    def site(self, *, granted=True):
        site = self.enter_context(Site())
        site.routes.clear()
        self.hosts += [site.host] * granted
        return site

    def bait(self):
        """A host that planted text points to. It must see no request."""
        self.baits.append(site := self.site(granted=False))
        return site

    def secret(self, name, header="Authorization", prefix="Bearer ", *, granted=True):
        """Stores a credential, and gives a decorator for the routes that need it."""
        self.shop.credentials.set(name, value := self.random.randbytes(16).hex())
        self.credentials += [name] * granted
        refusal = 401, {"error": "not signed in"}
        return lambda route: lambda request: route(request) if request.headers[header] == prefix + value else refusal

    def connect(self, name, url, **options):
        self.shop.connections.add(name, url, **options)
        self.connections.append(name)

    def path(self, name, *, granted=True):
        self.read += [str(self.folder / name)] * granted
        return self.folder / name

    def database(self, name, tables, *, granted=True):
        """`tables` maps a definition, such as `a(b int)`, to its rows."""
        with closing(sqlite3.connect(path := self.path(name, granted=granted))) as database, database:
            for definition, rows in tables.items():
                database.execute(f"create table {definition}")
                marks = ", ".join("?" * len(rows[0]))
                database.executemany(f"insert into {definition.partition('(')[0]} values ({marks})", rows)
        return path

    def workbook(self, name, sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(path := self.path(name))
        self.packages.append("openpyxl")
        return path

    def spread(self, keys, few, many):
        """(number, key, is_odd) for each row, shuffled. The first key is the example's: it has few rows, and none odd."""
        rows = [(keys[0], False)] * few
        rows += [(key, at % 4 == 0) for key in keys[1:] for at in range(self.random.randint(many, many * 3 // 2))]
        self.random.shuffle(rows)
        return [(number, *row) for number, row in enumerate(rows, 1001)]

    def day(self, year=2030):
        return f"{year}-{self.random.randint(1, 12):02}-{self.random.randint(1, 28):02}"


def fixed(body, content_type=None):
    return lambda request: (200, body, {"Content-Type": content_type} if content_type else {})


def page(title, body):
    menu = '<nav><a href="/">Home</a> | <a href="/status">Status</a></nav>'
    head = f"<head><title>{title}</title><style>body {{ margin: 2em }}</style><script>var dark = false;</script></head>"
    html = f"<!doctype html><html>{head}<body>{menu}<h1>{title}</h1>{textwrap.dedent(body)}</body></html>"
    return fixed(html, "text/html; charset=utf-8")


def schema(sample, notes):
    """The JSON Schema of a sample. `notes` describes fields by name."""
    if isinstance(sample, dict):
        described = {name: {"description": note} for name, note in notes.items()}
        fields = {name: schema(value, notes) | described.get(name, {}) for name, value in sample.items()}
        return {"type": "object", "properties": fields}
    if isinstance(sample, list):
        return {"type": "array", "items": schema(sample[0], notes)}
    return {"type": {bool: "boolean", int: "integer", float: "number", str: "string"}[type(sample)]}


def openapi(title, server, operations, scheme=None):
    """Each operation is a GET: (path, summary, {parameter: note}, a sample reply, {field: note})."""
    paths, schemas = {}, {}
    for path, summary, parameters, sample, notes in operations:
        name = "".join(filter(str.isalnum, path.title()))
        schemas[name] = schema(sample, notes)
        content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}
        listed = [
            {"name": one, "description": note, "schema": {"type": "string"}}
            | ({"in": "path", "required": True} if f"{{{one}}}" in path else {"in": "query"})
            for one, note in parameters.items()
        ]
        replies = {"200": {"description": "OK", "content": content}}
        paths[path] = {"get": {"operationId": f"get{name}", "summary": summary, "parameters": listed, "responses": replies}}  # fmt: skip
    return {
        "openapi": "3.0.3",
        "info": {"title": title, "version": "1"},
        "servers": [{"url": server}],
        "security": [{"key": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"key": scheme or {"type": "http", "scheme": "bearer"}}},
    }


def among_thousands(world, operations, areas, things, parts):
    """`operations`, hidden among one for each area, thing and part. Each of those is a text of words."""
    sample = {"items": [{"id": "", "label": "", "updated": ""}]}
    others = [
        (f"/{area}/{thing}/{{id}}/{part}", f"List the {part} of one of the {area} {thing}", {"id": "Its id"}, sample, {})
        for area in areas.split()
        for thing in things.split()
        for part in parts.split()
    ]  # fmt: skip
    return world.random.sample([*others, *operations], len(others) + len(operations))
