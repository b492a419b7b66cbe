"""Our client against servers made with the official SDK, and against ones that misbehave."""

import json
import os
import re
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import psutil
import pytest
import trustme
from click.testing import CliRunner
from mcp import types
from starlette.responses import Response

from tests.mcp.peer import NAMES, peer
from tests.support.asgi import served
from tests.support.servers import Site
from tests.support.tools import files_holding, published, still_running, tool
from toolkiln import ToolkilnError, Workshop
from toolkiln.cli import main
from toolkiln.domain.actors import Actor
from toolkiln.domain.errors import Forbidden
from toolkiln.services.backend import Job
from toolkiln.services.calls.remote import over_http, over_stdio
from toolkiln_sandbox import limits
from toolkiln_sandbox.network.egress import Egress

pytestmark = pytest.mark.slow

SECRET = "peer-4f9c2a7d81b3e650"
_numbers = count()


@pytest.fixture(scope="module")
def shop(shared_shop):
    shared_shop.credentials.set("PEER_TOKEN", SECRET)
    return shared_shop


@pytest.fixture(scope="module")
def stalled():
    return threading.Event()


@pytest.fixture(scope="module")
def url(stalled):
    with served(peer(on_stall=stalled.set).streamable_http_app()) as url:
        yield f"{url}/mcp"


@pytest.fixture
def name(shop):
    """Of an agent, and for its server."""
    name = shop.agents.create(f"n{next(_numbers)}").name
    yield name
    shop.backend.remote.drop(name)


def connect(shop, name, url=None, **options):
    """Gives the agent all of the server's tools, and returns a way to call them."""
    shop.servers.add(name, url, **{"credentials": "PEER_TOKEN"} | options)
    for found in shop.servers.tools(name):
        shop.agents.attach(name, found.path)
    return lambda called, **arguments: shop.agents.call(name, f"{name}__{called}", arguments)


def before_2026(app):
    async def older(scope, receive, send):
        is_modern = (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", ())
        await (Response(status_code=400) if is_modern else app)(scope, receive, send)

    return older


def test_an_agent_calls_only_the_tools_chosen_from_a_paged_list(shop, name, url):
    shop.servers.add(name, url)
    assert {found.name for found in shop.servers.tools(name)} == set(NAMES)
    assert shop.agents.attach(name, f"{name}/echo").remote_tools == (f"{name}/echo",)
    assert [(offer.name, offer.kind) for offer in shop.agents.tools(name)] == [(f"{name}__echo", "remote")]
    for called in (f"{name}__echo", f"{name}/echo"):
        assert shop.agents.call(name, called, {"a": [1, None]}).result == {"a": [1, None]}
    row = shop.audit.list(agent=name, action="call")[0]
    assert (row.tool, row.outcome, row.hosts) == (f"{name}/echo", "ok", (url.split("/")[2],))
    with pytest.raises(ToolkilnError, match=f"Did you mean {name}/echo"):
        shop.agents.attach(name, f"{name}/ecko")
    shop.agents.detach(name, f"{name}/echo")
    for called in (f"{name}__echo", f"{name}/whoami"):
        with pytest.raises(ToolkilnError, match="has no tool named"):
            shop.agents.call(name, called)


def test_names_never_clash_and_suit_model_apis(shop, name, url):
    connect(shop, name, url)
    shop.servers.add(f"{name}_a", url)
    shop.agents.attach(name, f"{name}_a/a_b")
    shop.agents.attach(name, published(shop, tool("return 'custom'", name=f"{name}__a_b"), {}).name)
    offers = shop.agents.tools(name)
    assert len({offer.name for offer in offers}) == len(NAMES) + 2
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", offer.name) for offer in offers)
    for offer in offers:
        if offer.kind == "custom" or offer.title[0] in "ax":
            assert shop.agents.call(name, offer.name).result == ("custom" if offer.kind == "custom" else offer.title)


def test_a_rename_does_not_take_a_name_that_an_agent_calls_a_server_by(shop, name, url):
    connect(shop, name, url)
    shop.agents.attach(name, published(shop, tool("return 1", name=f"{name}_own"), {}).name)
    with pytest.raises(ToolkilnError, match="has a server's tool or an interpreter named"):
        shop.tools.rename(f"{name}_own", f"{name}__echo")
    assert shop.tools.rename(f"{name}_own", f"{name}__own").agents == (name,)


async def test_calls_work_under_a_running_loop_and_from_threads(shop, name, url):
    call = connect(shop, name, url)
    assert call("echo", n=0).result == {"n": 0}
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda n: call("echo", n=n).result["n"], range(8))) == list(range(8))


def test_failures_and_odd_content_are_runs(shop, name, url, monkeypatch):
    call = connect(shop, name, url)
    assert (call("refuse").failure, call("refuse").error) == ("exception", "Not that.")
    assert call("picture").result == ["A chart:", {"type": "image", "mime_type": "image/png", "omitted_bytes": 4}]
    assert [(one.name, one.data) for one in call("picture").files] == [("image-1.png", bytes(4))]
    assert [call("echo", a=bad).failure for bad in (float("nan"), "\ud800", object())] == ["arguments"] * 3
    monkeypatch.setattr(limits, "RESULT_BYTES", 5_000)
    monkeypatch.setattr(over_http, "MESSAGE_BYTES", 20_000)
    assert call("big", size=10_000).failure == "result"
    assert "message past the limit" in call("big", size=30_000).error
    assert call("big", size=3).result == "xxx"


def test_the_credential_is_sent_and_never_comes_back(shop, name, url):
    call = connect(shop, name, url)
    assert call("whoami").result["seen"]["authorization"] == "Bearer [PEER_TOKEN]"
    assert call("fail").error == "No good: Bearer [PEER_TOKEN]"
    assert shop.audit.list(agent=name, action="call")[0].detail["failure"] == "exception"
    assert not files_holding(shop.backend.settings.home, SECRET)
    shop.servers.remove(name)
    assert shop.agents.get(name).remote_tools == ()
    shop.credentials.set("OTHER_KEY", "first-value")
    call = connect(shop, name, url, credentials="OTHER_KEY", header="X-API-Key")
    shop.credentials.set("OTHER_KEY", "second-value")
    seen = call("whoami").result["seen"]
    assert (seen["x-api-key"], seen.get("authorization")) == ("[OTHER_KEY]", None)
    assert shop.credentials.delete("OTHER_KEY").servers == (name,)
    with pytest.raises(ToolkilnError, match="credentials set OTHER_KEY"):
        call("whoami")


def test_a_redirect_does_not_carry_the_credential_away(shop, name, site):
    with Site() as elsewhere:
        site.routes["/"] = lambda request: (307, "", {"Location": f"{elsewhere.url}/{SECRET}"})
        with pytest.raises(ToolkilnError, match=r"/\[PEER_TOKEN\] not followed"):
            connect(shop, name, site.url)
    assert site.seen[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert not elsewhere.seen


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((401, SECRET), "refused access"),
        ((503, ""), "HTTP 503"),
        ((200, "<html>", {"Content-Type": "text/html"}), "as an MCP server"),
        ((200, {"key": SECRET}), "as an MCP server"),
    ],
)
def test_what_is_no_working_server_is_not_added(shop, name, site, answer, words):
    site.routes["/"] = lambda request: answer
    with pytest.raises(ToolkilnError, match=words) as caught:
        connect(shop, name, site.url)
    assert SECRET[-8:] not in str(caught.value)
    assert name not in [server.name for server in shop.servers.list()]


def test_a_list_that_never_ends_is_refused(shop, name):
    async def list_tools(context, params):
        return types.ListToolsResult(tools=[], next_cursor="again")

    server = peer()
    server.add_request_handler("tools/list", types.PaginatedRequestParams, list_tools)
    with served(server.streamable_http_app()) as url, pytest.raises(ToolkilnError, match="never ends"):
        connect(shop, name, f"{url}/mcp")


@pytest.mark.parametrize(("address", "words"), [("fe80::1", "link-local"), ("2600::1", "https://")])
def test_an_unsafe_address_is_refused_before_connecting(shop, name, site, monkeypatch, address, words):
    """Only the check is told of that address. The URL stays on loopback."""
    monkeypatch.setattr(shop.backend, "egress", Egress(resolver=lambda host: [address]))
    with pytest.raises(ToolkilnError, match=words):
        connect(shop, name, site.url)
    assert not site.seen


def test_a_call_can_time_out_or_be_cancelled(shop, name, url, stalled):
    call = connect(shop, name, url)
    cancellable = shop.desk_of(shop.services.actor, Job(cancel=stalled))
    assert cancellable.agents.call(name, f"{name}__stall").failure == "cancelled"
    assert call("echo").ok
    tools = shop.servers.tools(name)
    hasty = shop.servers.remove(name).model_copy(update={"timeout": 0.2})
    shop.backend.store.servers.add(hasty)
    shop.backend.store.servers.replace_tools(name, tools)
    shop.agents.attach(name, f"{name}/stall")
    assert call("stall").error.startswith(
        f"The {name} server did not answer within its limit of 0.2 s. If the call had"
    )


def test_an_older_server_that_goes_down_comes_back_and_loses_a_tool(shop, name):
    with served(before_2026(peer().streamable_http_app())) as url:
        call = connect(shop, name, f"{url}/mcp")
        assert "mcp-session-id" in call("whoami").result["seen"]
    port = int(url.rpartition(":")[2])
    with served(before_2026(peer(["echo"]).streamable_http_app()), port):
        assert call("echo", a=1).result == {"a": 1}
        assert "no longer has the tool whoami" in call("whoami").error
        assert len(shop.agents.tools(name)) == len(NAMES)
        shop.servers.tools(name, refresh=True)
        assert "whoami" in shop.audit.list(action="refresh_server")[0].detail["removed"]
    shop.agents.attach(name, "calculate")
    assert [offer.name for offer in shop.agents.tools(name)] == ["calculate", f"{name}__echo"]
    assert "could not be reached" in call("echo").error
    assert shop.audit.list(agent=name, action="call")[0].outcome == "failed"
    assert shop.agents.call(name, "calculate", {"expression": "1 + 2"}).ok


def test_a_command_has_a_clean_environment_and_is_restarted(shop, name, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-servers")
    monkeypatch.setattr(over_stdio, "MESSAGE_BYTES", 100_000)
    with Workshop(shop.backend.settings.home) as own:
        call = connect(own, name, command=[sys.executable, Path(__file__).with_name("peer.py")], timeout=120)
        first = call("whoami").result
        assert first["seen"]["PEER_TOKEN"] == "[PEER_TOKEN]"
        assert not [variable for variable in first["seen"] if variable.startswith(("OPENAI", "TOOLKILN"))]
        assert call("whoami").result["pid"] == first["pid"]
        assert "message past the limit" in call("big", size=500_000).error
        second = psutil.Process(call("whoami").result["pid"])
        assert second.pid != first["pid"]
    assert not second.is_running()


def test_a_command_that_fails_says_why(shop, name):
    with pytest.raises(ToolkilnError, match=r"stopped with exit code 7. It last wrote: Bad key \[PEER_TOKEN\]"):
        connect(shop, name, command="sh -c 'echo Bad key $PEER_TOKEN >&2; exit 7'")


def test_no_child_outlives_a_killed_toolkiln(shop, name, tmp_path):
    """The command ignores both the end of its input and SIGTERM, and has a child of its own."""
    os.mkfifo(ready := tmp_path / "ready")
    stubborn = f"trap '' TERM; read request; sleep 60 & echo >{ready}; wait"
    with subprocess.Popen(
        [sys.executable, "-m", "toolkiln", "servers", "add", name, "--", "sh", "-c", stubborn],
        env=os.environ | {"TOOLKILN_HOME": str(shop.backend.settings.home)},
    ) as process:
        ready.read_text()
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert len(children) == 3
    assert not still_running(children)


def test_only_an_admin_manages_servers_and_only_the_operator_adds_a_command(shop, name, url):
    admin, author = (shop.desk_of(Actor(name="token", role=role)) for role in ("admin", "author"))
    admin.servers.add(name, url)
    for refused in (
        lambda: admin.servers.add("other", command=["true"]),
        lambda: author.servers.add("other", url),
        author.servers.list,
        lambda: author.servers.tools(name),
        lambda: author.servers.remove(name),
        lambda: author.agents.attach(name, f"{name}/echo"),
    ):
        with pytest.raises(Forbidden):
            refused()


def test_the_command_line(shop, name, url):
    def servers(*arguments):
        runner = CliRunner(env={"TOOLKILN_HOME": str(shop.backend.settings.home)}, catch_exceptions=False)
        return runner.invoke(main, ["servers", *arguments])

    assert "with 10 tools" in servers("add", name, url, "--credential", "PEER_TOKEN").stdout
    assert re.search(f"{name} +PEER_TOKEN +{url}", servers("list").stdout)
    assert json.loads(servers("tools", name, "--json").stdout)[0]["input_schema"]["properties"] == {}
    for arguments, words in [
        ((name, url), "exists already"),
        (("a__b", url), "cannot be a server's name"),
        (("other", url.replace("http", "ftp")), "not a server's URL"),
        (("other", url.replace("//", "//me:pw@")), "password"),
        (("other", f"{url}?key={SECRET}"), "holds a secret"),
        (("other", url, "--credential", "ABSENT"), "credentials set ABSENT"),
        (("other", url, "--header", "X-Key: value"), "only a name"),
        (("other", url, "--credential", "PEER_TOKEN", "--header", "Host"), "only a name"),
        (("other", f"{url}/..;/x"), "not a server's URL"),
        (("other", url, "--timeout", "nan"), "timeout must be"),
        (("other", "--", "no-such-program", "--flag"), "no program"),
    ]:
        result = servers("add", *arguments)
        assert (result.exit_code, words in result.stderr) == (1, True), result.output
    assert servers("remove", name).exit_code == 0
    assert "no server named" in servers("tools", name).stderr


def test_each_credential_goes_in_a_header_of_its_own(shop, name, url):
    shop.credentials.set("GATE_KEY", "gate-7c1d9e3f5a")
    shop.credentials.set("TENANT", "north", plain=True)
    credentials = ["GATE_KEY", "TENANT", "PEER_TOKEN"]
    for wrong in (["X-Gate"], ["X-Gate", "x-gate"], ["X-Gate", "Authorization"]):
        with pytest.raises(ToolkilnError, match="Two credentials would go in one header"):
            shop.servers.add(name, url, credentials=credentials, header=wrong)
    call = connect(shop, name, url, credentials=credentials, header=["X-Gate", "X-Tenant"])
    seen = call("whoami").result["seen"]
    assert (seen["x-gate"], seen["x-tenant"], seen["authorization"]) == ("[GATE_KEY]", "north", "Bearer [PEER_TOKEN]")


def test_a_private_authority_is_trusted_beside_the_usual_ones(home, tmp_path, monkeypatch):
    usual, private, stranger = (trustme.CA() for _ in range(3))
    for variable, authority in {"SSL_CERT_FILE": usual, "TOOLKILN_CA_BUNDLE": private}.items():
        authority.cert_pem.write_to_path(tmp_path / variable)
        monkeypatch.setenv(variable, str(tmp_path / variable))
    with Workshop(home) as own:
        for authority, words in {usual: "HTTP 401", private: "HTTP 401", stranger: "CERTIFICATE_VERIFY_FAILED"}.items():
            authority.issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            with Site(tls) as site:
                site.routes["/"] = lambda request: (401, "")
                with pytest.raises(ToolkilnError, match=words):
                    own.servers.add("secure", site.url)
