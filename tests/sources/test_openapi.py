import pytest
import yaml

from toolkiln_sandbox.sources import digests


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def get(summary, schema, *parameters):
    reply = {"content": {"application/json": {"schema": schema}}}
    return {"get": {"summary": summary, "parameters": list(parameters), "responses": {200: reply}}}


def description(others=0):
    page = {"properties": {"items": {"type": "array", "items": ref("Ticket")}, "next_cursor": {"type": "string"}}}
    ticket = {
        "st": {"enum": ["O", "C"]},
        "parent": ref("Ticket"),
        "due": {"type": ["string", "null"], "format": "date"},
    }
    paths = {f"/gadgets{n}/parts": get(f"List parts of gadget {n}", ref("Loop")) for n in range(others)}
    paths["/projects"] = get("All of them", {"items": {"properties": {"pid": {"type": "integer"}}}})
    paths["/projects/{pid}/tickets"] = get("List tickets", page, {"$ref": "#/components/parameters/Cursor"})
    return {
        "openapi": "3.1.0",
        "info": {"title": "Desk"},
        "servers": [{"url": "../{version}", "variables": {"version": {"default": "v2"}}}],
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Desk-Key"}},
            "parameters": {"Cursor": {"name": "cursor", "in": "query", "schema": {"type": "string"}}},
            "schemas": {"Ticket": {"allOf": [ref("Ticket"), {"properties": ticket}]}, "Loop": ref("Loop")},
        },
    }


@pytest.mark.parametrize("room", [1600, 6000])
@pytest.mark.parametrize("others", [0, 2000])
def test_the_operations_that_matter_come_with_all_that_a_call_needs(site, room, others):
    site.routes["/api/docs/spec"] = lambda request: (200, description(others))
    digest = digests.of_url(f"{site.url}/api/docs/spec", {}, "count the open tickets of a project", room)
    assert len(digest) <= room
    described = digest.partition("Other operations")[0]
    assert f"Base URL: {site.url}/api/v2\n" in described
    assert "a key in the header X-Desk-Key" in described
    assert f"GET {site.url}/api/v2/projects/{{pid}}/tickets" in described
    assert "parameters cursor; reply fields next_cursor" in described
    assert 'reply.items[]: st "O"|"C"; parent object; due string|null date;' in described
    assert "reply[]: pid integer" in described
    assert "gadget" not in described


def test_yaml_gives_what_json_gives(look):
    as_json, as_yaml = (
        look("a", description(), "tickets"),
        look("a", yaml.safe_dump(description(), sort_keys=False), "tickets"),
    )
    assert as_json.partition("\n")[2] == as_yaml.partition("\n")[2]
    assert "on a host that is not stated" in as_yaml


def test_swagger_2(look):
    body = {"in": "body", "name": "b", "schema": {"$ref": "#/definitions/Pet"}}
    parameters = [{"in": "query", "name": "dry", "type": "boolean"}, {"in": "header", "name": "Tag", "type": "integer"}]
    swagger = {
        "swagger": "2.0",
        "host": "pets.test",
        "basePath": "/v1",
        "securityDefinitions": {"login": {"type": "basic"}},
        "paths": {"/pets": {"parameters": parameters, "post": {"parameters": [body], "responses": {"201": {"schema": {"$ref": "other.json#/Id"}}}}}},
        "definitions": {"Pet": {"required": ["name"], "properties": {"name": {"type": "string"}}}},
    }  # fmt: skip
    digest = look("a.json", swagger, "add a pet")
    wanted = ["https://pets.test/v1", "Authorization: Basic", "query dry: boolean", "header Tag: integer", "body: name* string", "see other.json#/Id"]  # fmt: skip
    assert [part for part in wanted if part not in digest] == []


def test_a_request_that_matches_nothing_is_told_so(look):
    assert "No operation matches" in look("a.json", description(), "Wetter morgen")


@pytest.mark.parametrize("wrong", [None, 5, "text", [None], {"$ref": 5}, {"type": {}, "enum": 1, "items": [], "url": "http://["}])  # fmt: skip
def test_a_part_of_the_wrong_type_does_not_cost_the_rest(look, wrong):
    document = description() | {"info": wrong, "servers": [wrong], "security": wrong}
    document["paths"] |= {
        "/a": wrong,
        "/tickets": get(wrong, wrong, wrong),
        "/b/tickets": {"get": {"responses": wrong}},
    }
    assert "GET /projects/{pid}/tickets" in look("a.json", document, "tickets")
