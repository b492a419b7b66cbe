"""Secrets in a server's URL or command, and in exported recordings. Every secret here is made up."""

import json
import stat
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.mcp.peer import peer
from tests.support.asgi import served
from tests.support.http import Served, body
from tests.support.tools import files_holding, tool
from toolkiln.cli import main
from toolkiln.masking import secrets

KEY = "madeup12345678"


@pytest.fixture(scope="module")
def keyed_url():
    """Of a server that answers only to the key in it."""
    app = peer().streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and scope["query_string"] != f"api_key={KEY}%2B&v=1".encode():
            scope = scope | {"path": "/nowhere"}
        await app(scope, receive, send)

    with served(guarded) as url:
        yield f"{url}/mcp?api_key={KEY}%2B&v=1"


def call(shop, name, **arguments):
    shop.agents.create("user")
    shop.agents.attach("user", f"qs/{name}")
    return shop.agents.call("user", f"qs__{name}", arguments).result


def listed():
    return "".join(CliRunner().invoke(main, ["servers", "list", *flags]).stdout for flags in ([], ["--json"]))


def test_a_key_in_a_url_goes_to_the_vault_and_to_the_server(shop, home, keyed_url):
    shop.servers.add("qs", keyed_url)
    assert "api_key=[SERVER_QS_API_KEY]&v=1" in listed()
    assert files_holding(home, KEY) == []
    assert call(shop, "echo", key=f"{KEY}+") == {"key": "[SERVER_QS_API_KEY]"}
    shop.servers.add("again", keyed_url)
    shop.servers.add("named", shop.servers.remove("qs").url)
    assert [(one.name, one.servers) for one in shop.credentials.list()] == [("SERVER_QS_API_KEY", ("again", "named"))]


def test_a_key_in_a_command_goes_to_the_vault_and_to_the_server(shop, home):
    script = Path(__file__).parents[1] / "mcp" / "peer.py"
    shop.servers.add("qs", command=["env", f"CRM_TOKEN={KEY}", "MODE=quick", sys.executable, script])
    assert (KEY in listed(), files_holding(home, KEY)) == (False, [])
    shop.credentials.set("SERVER_QS_CRM_TOKEN", "7", plain=True)
    seen = call(shop, "whoami")["seen"]
    assert (seen["CRM_TOKEN"], seen["MODE"]) == ("7", "quick")


def test_a_url_that_was_stored_with_its_key_works_and_is_not_shown(shop, keyed_url):
    server, servers = shop.servers.add("qs", keyed_url), shop.backend.store.servers
    tools = servers.tools("qs")
    servers.delete("qs")
    for credential in shop.credentials.list():
        shop.credentials.delete(credential.name)
    servers.add(server.model_copy(update={"url": keyed_url, "inline": ()}))
    servers.replace_tools("qs", tools)
    assert "api_key=[API_KEY]&v=1" in listed()
    assert call(shop, "echo", key=f"{KEY}+") == {"key": "[SECRET_1]"}
    assert KEY not in shop.servers.remove("qs").url


@pytest.mark.parametrize(
    ("words", "found"),
    [
        (f"https://a.example/mcp?key={KEY}&profile=sales", [KEY]),
        ("https://a.example/mcp?token=onlyletters", ["onlyletters"]),
        (f"serve --api-key {KEY} --port 8080", [KEY]),
        ("serve postgres://app:opensesame@db/orders", ["opensesame"]),
        ("serve --token-file /run/token --max-token 4096 --no-token --key name --auth oauth secret stuff", []),
    ],
)
def test_what_is_a_secret_in_a_url_or_command(words, found):
    assert [sighting.value for sighting in secrets.in_target(words.split())] == found


RECORD = {
    "plan": "pro",
    "region": "eu-central-1",
    "password": "open sesame",
    "backup": {"pwd": 90817, "db_pass": "hunter2hunter2", "notes": "postgres://app:s3c@db/x"},
    "dsn": "postgres://app:Xk4Lp9RtY6@db.example.com/orders",
    "nested": json.dumps({"password": "in side"}),
}


@pytest.fixture
def recorded(shop, site):
    site.routes["/customer"] = lambda request: (200, RECORD)
    code = f"return json.load(urllib.request.urlopen('{site.url}/customer'))['plan']"
    shop.tools.add(tool(code, above="import json, urllib.request", header=f'hosts = ["{site.host}"]'))
    assert shop.tools.test("probe", expect="pro").passed


@pytest.mark.usefixtures("recorded")
def test_no_reply_is_exported_unasked(shop, tmp_path):
    shop.tools.export("probe", tmp_path / "out")
    assert [file.name for file in (tmp_path / "out").iterdir() if "eu-central" in file.read_text()] == []
    assert not any("recordings" in name for name in shop.services.exports.files("probe"))


@pytest.mark.usefixtures("recorded")
def test_exported_recordings_are_private_hold_no_password_and_replay(shop, home, site, tmp_path):
    assert files_holding(home, "Xk4Lp9RtY6") == files_holding(home, "hunter2") == []
    shop.credentials.set("REGION", "eu-central-1", plain=True)
    assert CliRunner().invoke(main, ["tools", "export", "probe", str(tmp_path / "out"), "--recordings"]).exit_code == 0
    file = tmp_path / "out" / "probe.recordings.json"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert json.loads(json.loads(file.read_text())[0]["exchanges"][0]["body"]) == RECORD | {
        "password": "[redacted]",
        "backup": {"pwd": "[redacted]", "db_pass": "[db_pass]", "notes": "postgres://app:[redacted]@db/x"},
        "dsn": "postgres://app:[password]@db.example.com/orders",
        "nested": json.dumps({"password": "[redacted]"}),
    }
    shop.tools.delete("probe")
    shop.tools.add(tmp_path / "out")
    assert (shop.tools.publish("probe").live_version, len(site.seen)) == (1, 1)


@pytest.mark.usefixtures("recorded")
def test_the_http_routes_take_plain_and_recordings(shop):
    with Served(shop, ["admin"]) as server:
        setting = {"name": "LEVEL", "value": "7", "plain": True}
        assert body(server.admin.post("/v1/credentials", json=setting), 201)["value"] == "7"
        for query, is_there in (("", False), ("?recordings=true", True)):
            files = body(server.admin.get(f"/v1/tools/probe/export{query}"))["files"]
            assert ("probe.recordings.json" in files) == is_there
