"""schemathesis against a running server: no 5xx, and every answer is as the OpenAPI document says."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from tests.support.http import Served, body
from tests.support.servers import ModelServer, Site, obliging
from tests.support.tools import ADD, published
from toolkiln import Workshop
from toolkiln.services.connections.databases import Databases, Unusable

pytestmark = pytest.mark.fuzz

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# These get made-up names. Every other operation is aimed at things that exist, so that it gets past its 404.
DESTRUCTIVE = {"delete_tool", "delete_agent", "pause_agent", "detach_tool", "remove_connection", "delete_credential"}
NAMES = {"tools": "add", "connections": "crm", "credentials": "CRM_KEY"}


@pytest.fixture
def strays(monkeypatch):
    """Wherever else generated data would send the server. Each attempt is stopped before it is made."""
    strays, look_up = [], socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        if host != "127.0.0.1":
            strays.append(host)
            raise socket.gaierror("only loopback is in reach")
        return look_up(host, *rest, **options)

    # A database's driver may dial without Python's sockets.
    def no_database(_self, target):
        strays.append(target.url)
        raise Unusable("unreachable", "no database is in reach")

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(Databases, "check", no_database)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return strays


def configuration(document, conversation, api):
    operations = []
    for path, methods in document["paths"].items():
        name = NAMES.get(path.removeprefix("/v1/").partition("/")[0], "sums")
        real = {"name": name, "tool": "add", "agent": "sums"} | (
            {"id": conversation} if "conversations" in path else {}
        )
        parameters = {f"path.{key}": value for key, value in real.items() if f"{{{key}}}" in path}
        if path == "/v1/chat/completions":
            parameters["body.model"] = "sums"
        if path == "/v1/connections":
            # Never under the name that is checked, so no generated address is ever tried.
            parameters |= {"body.name": "unchecked", "body.url": api}
        for operation in methods.values():
            if parameters and operation["operationId"] not in DESTRUCTIVE:
                operations.append({"include-operation-id": operation["operationId"], "parameters": parameters})
    return tomlkit.dumps({"operations": operations})


def test_schemathesis_finds_nothing(home, tmp_path, strays):
    with ModelServer(otherwise=obliging) as model, Site() as api:
        home.mkdir()
        (home / "config.toml").write_text(f'model = "mock"\nopenai_base_url = "{model.url}/v1"')
        with Workshop(home) as shop, Served(shop) as served:
            published(shop)
            published(shop, ADD.replace("a + b", "b + a"))
            shop.agents.attach(shop.agents.create("sums").name, "add")
            shop.credentials.set("CRM_KEY", "key-for-the-mock")
            shop.connections.add("crm", api.url)
            conversation = body(served.admin.post("/v1/conversations"), 201)["id"]
            document = body(served.nobody.get("/openapi.json"))
            (tmp_path / "schemathesis.toml").write_text(configuration(document, conversation, api.url))
            options = {
                "--header": f"Authorization: Bearer {served.admin.token}",
                "--checks": CHECKS,
                "--phases": "coverage,fuzzing",
                "--max-examples": "20",
                "--seed": "1",
                "--request-timeout": "120",
                "--suppress-health-check": "all",
            }
            command = [Path(sys.executable).with_name("schemathesis"), "run", f"{served.url}/openapi.json"]
            subprocess.run([*command, *map("=".join, options.items())], cwd=tmp_path, check=True)
            # Had it revoked its own token, it would have met nothing but 401.
            reached = {entry.action for entry in shop.audit.list(actor="admin")}
            assert {"call", "test", "create_agent", "create_token", "add_connection", "check_connection"} <= reached
            assert strays == []
            assert {entry.detail["url"] for entry in shop.audit.list(action="add_connection")} == {api.url}
            body(served.admin.get("/v1/tokens"))
