"""Every route, with no token, a revoked one and each role."""

import re

import pytest

from tests.support.http import body, problem
from toolkiln.http.app import create_app
from toolkiln.http.visit import guarded_router, needs

# Written out here, apart from the routes, so that a change to who may do what has to be made twice.
RULES = {
    "anyone": """
        GET /healthz  GET /openapi.json  GET /docs
    """,
    "caller": """
        GET /v1/tools  GET /v1/tools/{name}  POST /v1/tools/{name}/calls
        GET /v1/agents  GET /v1/agents/{name}  GET /v1/agents/{name}/tools  GET /v1/builtins
        POST /v1/agents/{name}/chat  POST /v1/agents/{name}/tools/{tool}/calls
        GET /v1/conversations  POST /v1/conversations  GET /v1/conversations/{id}  DELETE /v1/conversations/{id}
        GET /v1/conversations/{id}/messages  GET /v1/conversations/{id}/events  POST /v1/conversations/{id}/cancel
        GET /v1/approvals  POST /v1/approvals/{id}
        GET /v1/models  GET /v1/models/{name}  POST /v1/chat/completions  POST /mcp/{agent}
    """,
    "author": """
        POST /v1/tools  PATCH /v1/tools/{name}  DELETE /v1/tools/{name}  POST /v1/tools/{name}/tests  POST /v1/tools/{name}/publish
        GET /v1/tools/{name}/examples  POST /v1/tools/{name}/examples  DELETE /v1/tools/{name}/examples/{id}
        POST /v1/tools/{name}/confirm  GET /v1/tools/{name}/renames  POST /v1/tools/{name}/renames
        GET /v1/tools/{name}/versions  GET /v1/tools/{name}/diff  POST /v1/tools/{name}/rollback
        GET /v1/tools/{name}/export  GET /v1/tools/{name}/failures  GET /v1/tools/{name}/usage
        POST /v1/agents  PATCH /v1/agents/{name}  DELETE /v1/agents/{name}
        POST /v1/agents/{name}/pause  POST /v1/agents/{name}/resume
        POST /v1/agents/{name}/tools  DELETE /v1/agents/{name}/tools/{tool}
        POST /v1/conversations/{id}/messages  GET /v1/credentials  GET /v1/audit  GET /v1/categories  GET /v1/stats
        GET /v1/folder  POST /v1/folder
        GET /v1/connections  GET /v1/connections/{name}
    """,
    "admin": """
        POST /v1/credentials  DELETE /v1/credentials/{name}
        PUT /v1/credentials/{name}/hosts  DELETE /v1/credentials/{name}/hosts
        POST /v1/connections  POST /v1/connections/{name}/check  DELETE /v1/connections/{name}
        GET /v1/tokens  POST /v1/tokens  DELETE /v1/tokens/{name}
        GET /v1/servers  GET /v1/servers/{name}/tools
    """,
}
LEAST_ROLE = {route: role for role, routes in RULES.items() for route in re.findall(r"(\w+) (/\S+)", routes)}


def routes_of(app):
    return {(method, route.path_format) for route in app.routes for method in route.methods - {"HEAD"}}


def test_every_route_has_a_rule(served):
    assert routes_of(served.server.app) == set(LEAST_ROLE)


def test_a_new_route_is_noticed_and_cannot_go_without_a_role(served):
    router = guarded_router("/v1", "new")
    with pytest.raises(KeyError, match="role"):
        router.get("/forgotten")(lambda: None)
    router.get("/new", openapi_extra=needs("admin"))(lambda: None)
    app = create_app(served.server.app.state.shared)
    app.router.routes += router.routes
    assert routes_of(app) - set(LEAST_ROLE) == {("GET", "/v1/new")}


def test_who_is_let_in_is_settled_before_anything_else(served):
    revoked = served.holder("revoked", "admin")
    body(revoked.get("/v1/tokens"))
    served.shop.tokens.revoke("revoked")
    holders = {"caller": served.caller, "author": served.author, "admin": served.admin}
    documented = body(served.nobody.get("/openapi.json"))["paths"]
    for (method, path), least in LEAST_ROLE.items():
        # Nothing has this name, and neither the query nor the body is valid.
        request = {"method": method, "url": re.sub(r"{\w+}", "nothing", path) + "?limit=x", "content": b"{"}
        for stranger in (served.nobody, revoked):
            response = stranger.request(**request)
            assert response.status_code == (200 if least == "anyone" else 401), (method, path)
        for role, client in holders.items():
            status = client.request(**request).status_code
            is_allowed = list(RULES).index(role) >= list(RULES).index(least)
            assert status in ((200, 404, 422) if is_allowed else (403,)), (method, path, role)
        if least != "anyone":
            operation = documented[path][method.lower()]
            assert (operation["x-least-role"], operation["security"]) == (least, [{"token": []}])


@pytest.mark.parametrize("header", [b"Bearer", b"Basic TOKEN", b"TOKEN", b"Bearer TOKENx", b"Bearer \xff\xfe"])
def test_only_a_bearer_token_counts(served, header):
    def ask(header):
        return served.nobody.get("/v1/tools", headers={"Authorization": header.replace(b"TOKEN", token)})

    token = served.caller.token.encode()
    assert "tokens create" in problem(refused := ask(header), 401, "unauthenticated")
    assert refused.headers["www-authenticate"] == "Bearer"
    body(ask(b"bearer  TOKEN"))


def test_only_a_holder_learns_which_routes_exist(served):
    for method, path in [("GET", "/v1/nothing"), ("PUT", "/v1/tools"), ("GET", "/docs/../v1/tools/")]:
        problem(served.nobody.request(method, path), 401, "unauthenticated")
    problem(served.caller.get("/v1/nothing"), 404, "not_found")
    problem(wrong := served.caller.put("/v1/tools"), 405, "wrong_method")
    assert wrong.headers["allow"] == "GET, POST"


def test_a_conversation_belongs_to_its_owner(served):
    url = "/v1/conversations/" + (id := body(served.author.post("/v1/conversations"), 201)["id"])
    other = served.holder("other", "author")
    for response in [
        *(other.get(url + tail) for tail in ("", "/messages", "/events")),
        other.get(f"{url}/events", headers={"Accept": "text/event-stream"}),
        other.post(f"{url}/cancel"),
        other.post(f"{url}/messages", json={"text": "/list"}),
        other.post("/v1/agents/sums/chat", json={"text": "Hello", "conversation": id}),
        served.admin.post(f"{url}/messages", json={"text": "/list"}),
    ]:
        problem(response, 403, "forbidden")
    assert body(other.get("/v1/conversations")) == []
    for reader in (served.author, served.admin):
        assert body(reader.get(url)) in body(reader.get("/v1/conversations"))
