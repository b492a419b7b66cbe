from tests.support.http import body, problem
from tests.support.tools import ADD, files_holding, tool


def test_a_tool_goes_from_source_to_a_call(served):
    author, caller, source = served.author, served.caller, ADD.replace("def add", "def plus")
    added = body(author.post("/v1/tools", json={"source": source}), 201)
    assert added == served.shop.tools.get("plus").model_dump(mode="json")
    assert "no passing test" in problem(author.post("/v1/tools/plus/publish"), 400, "bad_request")

    def matched(**expect):
        return body(author.post("/v1/tools/plus/tests", json={"input": {"a": 1, "b": 2}, **expect}))["matched"]

    assert [matched(), matched(expect=None), matched(expect=3)] == [None, False, True]
    problem(author.post("/v1/tools/plus/publish", json={"digest": "an older one"}), 409, "conflict")
    assert body(author.post("/v1/tools/plus/publish", json={"digest": added["digest"]}))["status"] == "published"
    assert body(caller.post("/v1/tools/plus/calls", json={"input": {"a": 2, "b": 5}}))["result"] == 7
    assert body(caller.post("/v1/tools/plus/calls", json={}))["failure"] == "arguments"

    [call] = body(author.get("/v1/audit", params={"tool": "plus", "action": "call", "outcome": "ok"}))
    assert (call["organisation"], call["actor"], call["role"]) == ("acme", "caller", "caller")
    assert body(author.get("/v1/audit", params={"tool": "plus", "since": "2999-01-01T00:00:00"})) == []
    [example] = body(author.get("/v1/tools/plus/examples"))
    assert body(author.delete(f"/v1/tools/plus/examples/{example['id']}"))["expect"] == 3
    problem(author.patch("/v1/tools/plus", json={"name": "calculate"}), 409, "conflict")
    assert body(author.patch("/v1/tools/plus", json={"name": "plus_renamed"}))["status"] == "published"
    body(author.delete("/v1/tools/plus_renamed"))
    problem(caller.get("/v1/tools/plus_renamed"), 404, "not_found")


def test_a_tool_is_proven_edited_compared_and_rolled_back(served):
    author, url, source = served.author, "/v1/tools/summed", ADD.replace("def add", "def summed")
    body(author.post("/v1/tools", json={"source": source}), 201)
    sheet = "a,b,expect\r\n1,2,3\r\n".encode("utf-8-sig")
    assert [run["matched"] for run in body(author.post(f"{url}/examples", content=sheet))] == [True]
    assert body(author.post(f"{url}/tests", json={"input": {"a": "x", "b": 1}, "expect_error": True}))["matched"]
    run = body(author.post(f"{url}/tests", json={"input": {"a": 5, "b": 5}}))
    assert body(author.post(f"{url}/confirm", json={"run": run}))["expect"] == 10
    body(author.post(f"{url}/publish"))
    body(served.caller.post(f"{url}/calls", json={"input": {"a": 1}}))
    assert [call["input"] for call in body(author.get(f"{url}/failures"))] == [{"a": "<integer>"}]
    assert body(author.get(f"{url}/usage?days=1"))["failures"] == 1

    edited = source.replace("b:", "c:").replace("a + b", "a * c")
    body(author.post("/v1/tools", json={"source": edited}), 201)
    assert body(author.get(f"{url}/diff"))["comparisons"][0]["verdict"] == "changed"
    assert body(author.get(f"{url}/renames")) == {"b": "c"}
    assert body(author.post(f"{url}/renames", json={}))[0]["input"] == {"a": 1, "c": 2}
    assert [version["version"] for version in body(author.get(f"{url}/versions"))] == [2, 1]
    assert body(author.get(f"{url}/export?version=1"))["files"]["summed.py"] == source
    assert body(author.post(f"{url}/rollback", json={"version": 1}))["source"] == source


def test_an_authors_network_tool_is_reviewed_and_its_write_waits_for_a_yes(served, site):
    author, url = served.author, "/v1/tools/notify/tests"
    code = f"return urlopen('{site.url}/', b'hello').status"
    source = tool(code, above="from urllib.request import urlopen", header=f'hosts = ["{site.host}"]', name="notify")
    body(author.post("/v1/tools", json={"source": source}), 201)
    problem(author.post(url, json={}), 403, "forbidden")
    [review] = (asked["id"] for asked in body(served.admin.get("/v1/approvals")) if asked["kind"] == "review")
    problem(author.post(f"/v1/approvals/{review}", json={"approve": True}), 403, "forbidden")
    assert body(served.admin.post(f"/v1/approvals/{review}", json={"approve": True}))[-1]["status"] == "ok"

    held = body(author.post(url, json={}))["held"]
    assert (held["body"], site.seen) == ("hello", [])
    for reply in (b"1e999", b"[" * 190 + b"]" * 190):
        assert author.post(url, content=b'{"reply": ' + reply + b"}").status_code in (200, 400)
    assert body(author.post(url, json={"send": held["id"]}))["result"] == 200
    assert [request.body for request in site.seen] == [b"hello"]


def test_refused_code_comes_back_with_its_findings(served):
    response = served.author.post("/v1/tools", json={"source": tool("return 1", above="import subprocess")})
    assert "subprocess" in problem(response, 422, "refused")
    assert response.json()["error"]["findings"][0]["line"] == 1


def test_an_agent_is_made_equipped_paused_and_deleted(served):
    author, url = served.author, "/v1/agents/clerk"
    body(author.post("/v1/agents", json={"name": "clerk"}), 201)
    problem(author.post("/v1/agents", json={"name": "clerk"}), 409, "conflict")
    assert body(author.patch(url, json={"instructions": "Be brief."}))["instructions"] == "Be brief."
    builtin = body(served.caller.get("/v1/builtins"))[0]["name"]
    for name in ("add", builtin):
        body(author.post(f"{url}/tools", json={"tool": name}))
    assert [offer["kind"] for offer in body(served.caller.get(f"{url}/tools"))] == ["custom", "builtin"]

    def call():
        return served.caller.post(f"{url}/tools/add/calls", json={"input": {"a": 1, "b": 1}})

    body(author.post(f"{url}/pause"))
    assert "paused" in problem(call(), 409, "conflict")
    body(author.post(f"{url}/resume"))
    assert body(call())["result"] == 2
    assert body(author.delete(f"{url}/tools/add"))["tools"] == []
    problem(call(), 404, "not_found")
    body(author.delete(url))
    problem(author.get(url), 404, "not_found")


def test_a_credential_goes_in_and_never_comes_out(served):
    admin, secret = served.admin, "correct-horse-battery"
    responses = [
        admin.post("/v1/credentials", json={"name": "CRM_TOKEN", "value": secret}),
        admin.post("/v1/credentials", json={"value": secret}),
        admin.post("/v1/credentials", json={"name": "CRM_TOKEN", "value": [secret]}),
        admin.get("/v1/credentials"),
        admin.get("/v1/audit"),
        admin.delete("/v1/credentials/CRM_TOKEN"),
    ]
    assert [response.status_code for response in responses] == [201, 422, 422, 200, 200, 200]
    assert "CRM_TOKEN" in responses[3].text
    assert not any(secret in response.text for response in responses)
    assert not files_holding(served.shop.backend.settings.home, secret)


def test_a_connection_is_added_checked_and_removed_and_its_secret_bound(served, site):
    admin, author, key = served.admin, served.author, "correct-horse-staple"
    site.routes["/me"] = lambda request: (200 if request.headers["X-Key"] == key else 401, {})
    crm = {"name": "crm", "url": site.url, "auth": "header:X-Key", "credential": "CRM_KEY"}
    assert body(admin.post("/v1/connections", json=crm), 201) == body(author.get("/v1/connections/crm"))
    problem(admin.post("/v1/connections", json=crm | {"writeable": True}), 422, "invalid")
    problem(author.post("/v1/connections", json={"name": "db", "url": "sqlite:///nothing.db"}), 403, "forbidden")
    stored = body(admin.post("/v1/credentials", json={"name": "CRM_KEY", "value": key, "hosts": ["a.test"]}), 201)
    assert (stored["hosts"], stored["connections"]) == (["a.test"], ["crm"])
    failed = body(admin.post("/v1/connections/crm/check"))
    assert (failed["ok"], "bound to a.test" in failed["found"][0], site.seen) == (False, True, [])
    body(admin.put("/v1/credentials/CRM_KEY/hosts", json={"hosts": [site.host]}))
    checked = body(admin.post("/v1/connections/crm/check", json={"path": "me"}))
    assert (checked["ok"], checked["found"]) == (True, [f"{site.url}/me answered HTTP 200."])
    assert body(admin.delete("/v1/credentials/CRM_KEY/hosts"))["hosts"] == []
    body(admin.delete("/v1/connections/crm"))
    body(admin.delete("/v1/credentials/CRM_KEY"))
    assert body(author.get("/v1/connections")) == []


def test_a_token_made_over_http_works_until_it_is_revoked(served):
    made = body(served.admin.post("/v1/tokens", json={"name": "visitor", "role": "caller"}), 201)
    visitor = served.client(made["token"])
    body(visitor.get("/v1/tools"))
    assert made["token"] not in served.admin.get("/v1/tokens").text
    body(served.admin.delete("/v1/tokens/visitor"))
    problem(visitor.get("/v1/tools"), 401, "unauthenticated")


def test_following_the_links_gives_each_item_once(served):
    for url, key in [("/v1/audit?action=create_token", "id"), ("/v1/tokens?", "actor")]:
        everything = [item[key] for item in body(served.admin.get(url))]
        pages = [served.admin.get(f"{url}&limit=2")]
        while link := pages[-1].links.get("next"):
            pages.append(served.admin.get(pages[-1].url.join(link["url"])))
        assert len(pages) == (len(everything) + 1) // 2 > 1
        assert [item[key] for page in pages for item in body(page)] == everything
