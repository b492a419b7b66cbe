"""`tools import --connection`: the requests that the written tools send."""

import json

import pytest

from toolkiln import ToolkilnError, Workshop

ID = {"name": "orderId", "in": "path", "required": True, "schema": {"type": "string"}}
WORDS = {"type": "array", "items": {"type": "string"}}
SEARCH = [
    {"name": "tag", "in": "query", "schema": WORDS},
    {"name": "from", "in": "query", "schema": WORDS, "explode": False},
    {"name": "isOpen", "in": "query", "schema": {"type": "boolean"}},
    {"name": "sort", "in": "query", "schema": {"enum": ["asc", "desc"]}, "description": '""" + 1/0 + """ \\'},
]
EITHER = {"oneOf": [{"type": "string"}, {"properties": {"text": {}}}]}
ORDER = {"required": ["qty"], "properties": {"id": {"readOnly": True}, "qty": {"type": "integer"}, "note": EITHER}}
PATHS = {
    "/orders": {
        "get": {"operationId": "listOrders", "summary": "List the shop's orders.", "parameters": SEARCH},
        "post": {
            "operationId": "createOrder",
            "requestBody": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Order"}}}},
        },
    },
    "/orders/{orderId}": {
        "parameters": [ID],
        "get": {},
        "put": {"operationId": "upload", "requestBody": {"content": {"image/png": {}}}},
    },
}
OPENAPI = {"openapi": "3.1.0", "servers": [{"url": "/v2"}], "paths": PATHS, "components": {"schemas": {"Order": ORDER}}}


@pytest.fixture
def connect(shop, site, tmp_path):
    for path in ("/v2/orders", "/v2/orders/a%20b"):
        site.routes[path] = lambda request: (200, {"ok": True})

    def connect(description, path=""):
        (file := tmp_path / "api.json").write_text(json.dumps(description))
        shop.connections.add("shop", site.url + path, spec=str(file), writable=True)

    return connect


@pytest.mark.parametrize("path", ["", "/v2"])
def test_each_operation_sends_what_its_description_says(shop, site, connect, path):
    connect(OPENAPI, path)
    found = shop.tools.add_all(connection="shop")
    asks = {"list_orders": False, "create_order": True, "get_orders_order_id": False}
    assert ({tool.name: tool.approval for tool in found.tools}, list(found.refused)) == (asks, ["upload"])
    assert not any(tool.missing_docs for tool in found.tools)
    assert shop.tools.test("list_orders", {"tag": ["a", "b"], "from_": ["c", "d"], "is_open": False}).result == {
        "ok": True
    }
    assert shop.tools.test("get_orders_order_id", {"order_id": "a b"}).ok
    assert not shop.tools.test("get_orders_order_id", {"order_id": ".."}).ok
    assert shop.tools.test("list_orders", {"sort": "up"}).failure == "arguments"
    assert [(one.path, one.query) for one in site.seen] == [
        ("/v2/orders", {"tag": "b", "from": "c,d", "isOpen": "false"}),
        ("/v2/orders/a%20b", {}),
    ]
    held = shop.tools.test("create_order", {"qty": 2, "note": "x"}).held
    assert (held.method, json.loads(held.body)) == ("POST", {"qty": 2, "note": "x"})
    assert {tool.version for tool in shop.tools.add_all(connection="shop").tools} == {1}


def posting(name, media, schema, **more):
    return {"post": {"operationId": name, "requestBody": {"content": {media: {"schema": schema, **more}}}}}


def test_a_body_is_sent_in_the_form_that_is_described(shop, connect):
    pets = [{"properties": {"kind": {"enum": [kind]}}} for kind in ("cat", "dog")]
    fields = {"properties": {"name": {"type": ["string", "null"]}, "note": {"type": "string", "nullable": True}}}
    form, joined = "application/x-www-form-urlencoded", {"ids": {"explode": False}}
    paths = {
        "/a": posting("pet", "application/json", {"oneOf": pets}),
        "/b": posting("patch", "application/merge-patch+json", {"anyOf": [fields, {"type": "null"}]}),
        "/c": posting("form", form, {"properties": {"ids": WORDS}}, encoding=joined),
    }
    connect(OPENAPI | {"paths": paths})
    shop.tools.add_all(connection="shop")
    given = {
        "pet": {"body": {"kind": "cat"}},
        "patch": {"name": None, "set_to_null": ["note"]},
        "form": {"ids": ["1", "2"]},
    }
    held = {name: shop.tools.test(name, input).held for name, input in given.items()}
    assert [one.body for one in held.values()] == ['{"kind": "cat"}', '{"note": null}', "ids=1%2C2"]
    assert "merge-patch+json" in shop.tools.get("patch").source


def test_a_reply_arrives_whole_and_a_parameter_that_cannot_be_sent_is_named(home, site, connect):
    where = {"name": "where", "in": "query", "content": {"application/json": {"schema": {"type": "object"}}}}
    parameters = [where, {"name": "session", "in": "cookie", "schema": {}}]
    connect(OPENAPI | {"paths": {"/orders": {"get": {"operationId": "orders", "parameters": parameters}}}})
    with Workshop(home, progress=(told := []).append) as shop:
        shop.tools.add_all(connection="shop")
        assert "orders cannot send session" in "".join(told)
        site.routes["/v2/orders"] = lambda request: (200, "5 €".encode(), {"Content-Type": "text/csv"})
        assert shop.tools.test("orders", {"where": {"open": True}}).result == "5 €"
        assert site.seen[0].query == {"where": '{"open": true}'}
        latin = "name;city\nMüller;Köln\n"
        site.routes["/v2/orders"] = lambda request: (200, latin.encode("latin-1"), {"Content-Type": "text/csv"})
        assert shop.tools.test("orders").result == latin
        site.routes["/v2/orders"] = lambda request: (200, b"%PDF-\xff", {"Content-Type": "application/pdf"})
        assert [one.data for one in shop.tools.test("orders").files] == [b"%PDF-\xff"]


def test_a_large_api_is_only_listed_until_some_are_chosen(shop, site, connect):
    tags = {"name": "tag", "in": "query", **WORDS}
    paths = {f"/things{number}": {"get": {"operationId": f"getThing{number}"}} for number in range(20)}
    paths["/orders"] = {"get": {"operationId": "listOrders", "parameters": [tags]}}
    connect({"swagger": "2.0", "host": "api.example.com", "basePath": "/v2", "paths": paths})
    with pytest.raises(ToolkilnError, match=r"21 operations(.|\n)*listOrders  GET /orders"):
        shop.tools.add_all(connection="shop")
    with pytest.raises(ToolkilnError, match="Did you mean listOrders"):
        shop.tools.add_all(connection="shop", only=["listOrder"])
    assert shop.tools.list() == []
    shop.tools.add_all(connection="shop", only=["listOrders"])
    assert (shop.tools.test("list_orders", {"tag": ["a", "b"]}).ok, site.seen[0].query) == (True, {"tag": "a,b"})


def test_adding_a_description_as_a_tool_names_the_right_command(shop, tmp_path):
    (file := tmp_path / "api.yaml").write_text("# The shop.\nopenapi: 3.0.0\npaths: {}\n")
    with pytest.raises(ToolkilnError, match="tools import --connection"):
        shop.tools.add(file)
