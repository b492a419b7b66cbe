"""HTTP clients, which all end at the mediator."""

import gzip
import json
import ssl

import pytest
import trustme

from tests.support.languages import ts_tool, with_header
from tests.support.servers import Site
from toolkiln import Workshop

pytestmark = pytest.mark.slow

WITH_AXIOS = """
import { functionTool } from "@inkeep/agents-sdk";

export const lookUp = functionTool({
  name: "look-up",
  description: "Look a city's weather up.",
  inputSchema: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
  dependencies: { axios: "1.6.0" },
  execute: async ({ city }) => {
    const axios = require("axios");
    return (await axios.get("URL/old", { params: { city }, timeout: 5000 })).data;
  },
});
"""
BY_NODE = """
    const client = require("node:https");
    return new Promise((done, fail) => client.get(url, (reply) => done(require("stream/consumers").text(reply))).on("error", fail));
"""


def runs(shop, site, body, header="", **arguments):
    header = f'hosts = ["{site.host}"]\n{header}'
    shop.tools.add(ts_tool(body, parameters="url: string", header=header))
    return shop.tools.test("probe", {"url": site.url}, **arguments)


def test_an_old_axios_goes_through_a_grant_is_recorded_and_replays_offline(shop):
    with Site() as site:
        site.routes["/old"] = lambda request: (302, "", {"Location": f"/new?city={request.query['city']}"})
        site.routes["/new"] = lambda request: (
            200,
            gzip.compress(json.dumps(request.query).encode()),
            {"Content-Encoding": "gzip"},
        )
        source = WITH_AXIOS.replace("URL", site.url)
        shop.tools.add(source)
        assert (shop.tools.test("look-up", {"city": "Oslo"}).blocked, site.seen) == ((site.host,), [])
        assert shop.tools.add(with_header(f'hosts = ["{site.host}"]', source)).packages[0] == "axios@1.6.0"
        assert shop.tools.test("look-up", {"city": "Oslo"}, {"city": "Oslo"}).passed
        shop.tools.publish("look-up")
        assert shop.tools.call("look-up", {"city": "Rome"}).result == {"city": "Rome"}
        assert site.seen[-1].headers["User-Agent"] == "axios/1.6.0"
    assert shop.tools.test("look-up", {"city": "Oslo"}, offline=True).passed


@pytest.mark.parametrize("is_trusted", [True, False])
def test_the_host_checks_the_servers_certificate(home, tmp_path, monkeypatch, is_trusted):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    (authority if is_trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("TOOLKILN_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with Site(tls=context) as site, Workshop(home) as shop:
        for body in (BY_NODE, "return (await fetch(url)).text()"):
            run = runs(shop, site, body)
            assert run.result == "hello" if is_trusted else "certificate" in run.error


def test_large_bodies_and_many_requests_at_once_arrive_whole(shop, site):
    site.routes["/"] = lambda request: (200, request.body * 2)
    body = """
        const echo = async (size) => (await (await fetch(url, { method: "POST", body: "x".repeat(size) })).text()).length;
        return Promise.all([1_300_000, 1, 2, 3].map(echo));
    """
    assert runs(shop, site, body, f'read_posts = ["{site.host}/"]').result == [2_600_000, 2, 4, 6]


def test_a_redirect_to_another_origin_drops_the_authorization(shop, site):
    with Site() as other:
        site.routes["/"] = lambda request: (307, "", {"Location": other.url})
        body = f"const reply = await fetch('{site.url}', {{ headers: {{ Authorization: 'a' }} }}); return [reply.url, reply.redirected]"
        shop.tools.add(ts_tool(body, header=f'hosts = ["{site.host}", "{other.host}"]'))
        assert shop.tools.test("probe").result == [f"{other.url}/", True]
        assert [one.seen[0].headers["Authorization"] for one in (site, other)] == ["a", None]


def test_a_clients_timeout_holds(shop, site):
    site.routes["/"] = lambda request: (site.closing.wait(), (200, ""))[1]
    assert "TimeoutError" in runs(shop, site, "await fetch(url, { signal: AbortSignal.timeout(50) })").error


@pytest.mark.parametrize(
    "body", ["fetch(url, { method: 'POST', body: 'x' })", "require('http').request(url, { method: 'POST' }).end('x')"]
)
def test_a_write_that_the_tool_never_waits_for_is_held_too(shop, site, body):
    assert (runs(shop, site, body).failure, site.seen) == ("held", [])


def test_a_client_with_sockets_of_its_own_fails_with_advice(shop, site):
    run = runs(
        shop, site, "const { connect } = Deno; await connect({ hostname: '127.0.0.1', port: +new URL(url).port })"
    )
    assert ("Use `fetch`" in run.error, run.hosts, site.seen) == (True, (), [])
