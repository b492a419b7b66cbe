"""What a stored home refers to outside itself: one address, one folder and one user, all made up.

Digests and sealed rows hold the address and the folder, so they cannot be changed afterwards. Each test sets them up
as they were, and a lock keeps other processes out meanwhile.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from filelock import FileLock

from tests.support.servers import ModelServer
from tests.support.tools import fenced, tool

ADDRESS = ("127.9.48.84", 19484)
HOST = f"{ADDRESS[0]}:{ADDRESS[1]}"
URL = f"http://{HOST}"
FOLDER = Path("/tmp/toolkiln-promises")
USER = "operator"

CREDENTIALS = {"CRM_TOKEN": "made-up-crm-4471-qzx", "WIKI_TOKEN": "made-up-wiki-9023-vbn"}
MODEL_KEY = "made-up-model-5518-hjk"
HARMLESS = "api_key=Zk3Pq8Wm1Rt6Yb2Nc7Xd"
TYPED_SECRET = "Hq7Lm2Xc9Vb4Nz8Kd1Tf"

NEGATE = tool("return -number", parameters="number: int", name="negate")


class Services(ModelServer):
    """The model, a web API and an MCP server. Each refuses a request that lacks its credential."""

    def __init__(self):
        super().__init__(self._model_reply, address=ADDRESS)
        self.draft = NEGATE
        self.routes |= {
            "/v1/chat/completions": _behind(MODEL_KEY, self.routes["/v1/chat/completions"]),
            "/customers": _behind(CREDENTIALS["CRM_TOKEN"], _customer),
            "/payments": lambda request: (200, {"accepted": json.loads(request.body)}),
            "/mcp": _behind(CREDENTIALS["WIKI_TOKEN"], _wiki),
        }

    @property
    def payments(self):
        return [json.loads(request.body) for request in self.seen if request.path == "/payments"]

    @property
    def told_to_the_model(self):
        return "\n".join(request.body.decode() for request in self.seen if request.path == "/v1/chat/completions")

    def _model_reply(self, body):
        if "tools" in body:
            return "Done."
        if shape := body.get("response_format"):
            return {"actions": [{"do": "new"}]} if "actions" in json.dumps(shape) else {}
        return fenced(self.draft)


def _behind(secret, route):
    return lambda request: route(request) if request.headers["Authorization"] == f"Bearer {secret}" else (401, {})


def _customer(request):
    return 200, {"id": int(request.query["id"]), "plan": "pro"}


def _wiki(request):
    if request.method != "POST":
        return 405, ""
    message = json.loads(request.body)
    if "id" not in message:
        return 202, ""
    match message["method"]:
        case "initialize":
            about = {"name": "wiki", "version": "1"}
            reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
        case "tools/list":
            page = {"name": "page", "description": "Read a page.", "inputSchema": {"type": "object"}}
            reply = {"result": {"tools": [page, page | {"name": "index"}]}}
        case "tools/call":
            reply = {"result": {"content": [], "structuredContent": {"page": message["params"]["arguments"]}}}
        case _:
            reply = {"error": {"code": -32601, "message": "There is no such method."}}
    return 200, {"jsonrpc": "2.0", "id": message["id"]} | reply


@contextmanager
def surroundings():
    with FileLock(f"{FOLDER}.{os.getuid()}.lock"), Services() as services, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOGNAME", USER)
        for name in ("NO_PROXY", "no_proxy"):
            patch.setenv(name, f"127.0.0.1,{ADDRESS[0]}")
        # If the home's endpoint were lost, the embedded model would otherwise be looked up on the internet.
        patch.setenv("TOOLKILN_MODEL", "mock")
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir()
        (FOLDER / "prices.csv").write_text("tea,3\ncake,5\n")
        try:
            yield services
        finally:
            shutil.rmtree(FOLDER)


@contextmanager
def served(home):
    """`toolkiln serve`, as a function that makes one request with a token."""
    command = [sys.executable, "-m", "toolkiln", "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, env=os.environ | {"TOOLKILN_HOME": str(home)}, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with httpx2.Client(base_url=f"{url}/v1", timeout=60, trust_env=False, verify=False) as client:

                def request(token, path, body=None):
                    headers = {"Authorization": f"Bearer {token}"}
                    return client.request("GET" if body is None else "POST", path, json=body, headers=headers)

                yield request
        finally:
            server.terminate()
