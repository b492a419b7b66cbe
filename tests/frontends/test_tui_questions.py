"""Questions that take more than yes or no."""

import pytest
from huggingface_hub import constants

from tests.support.servers import ModelServer
from tests.support.tools import ADD, fenced
from tests.support.tui import using
from toolkiln import Workshop
from toolkiln.domain.records import Approval
from toolkiln.tui.chat.approval import ApprovalBox
from toolkiln.tui.models import SERVERS

NEW = "/new add two numbers; 1 and 2 gives 3"


@pytest.fixture
def first_run(home, site, tmp_path, monkeypatch):
    """No model is here yet, and `site` stands for the hub."""
    headers = {"ETag": "0" * 64, "Content-Length": 1000, "X-Repo-Commit": "0" * 40}
    for name in ("tiny", "other"):
        site.routes[f"/owner/name/resolve/main/{name}.gguf"] = lambda request: (200, b"", headers)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", site.url + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setenv("TOOLKILN_MODEL", "local:owner/name/tiny.gguf")
    with Workshop(home) as shop:
        yield shop
    assert {request.method for request in site.seen} == {"HEAD"}


@pytest.mark.parametrize("way", ["f8", "a button"])
async def test_the_first_request_goes_on_with_a_model_server(first_run, monkeypatch, way):
    with ModelServer() as server:
        server.will_say(fenced(ADD))
        monkeypatch.setitem(SERVERS, "Ollama", f"{server.url}/another")
        monkeypatch.setitem(SERVERS, "LM Studio", f"{server.url}/v1")
        async with using(first_run) as user:
            await user.send(NEW)
            user.sees("Download the embedded model", "Ollama LM Studio")
            if way == "f8":
                await user.press("f8", "enter")
                await user.paste(f"{server.url}/v1")
            else:
                await user.send("ollama")
                user.sees(f"Endpoint {server.url}/another")
                await user.press("escape")
                await user.send("lm studio")
            user.sees(f"Endpoint {server.url}/v1")
            assert server.seen == []
            await user.type("enter", "enter", "enter")
            await user.press("enter")
            user.app.clear_notifications()
            await user.settle()
            user.sees("Publish add v1?")


async def test_another_embedded_model_is_asked_about_by_its_own_name(first_run):
    async with using(first_run) as user:
        await user.send(NEW)
        await user.press("f8", "down", "enter", "ctrl+u")
        await user.send("owner/name/other.gguf")
    (waiting,) = first_run.approvals.list()
    assert "owner/name/other.gguf" in waiting.text


async def test_an_open_question_takes_yes_and_no_as_words(shop):
    kinds = {"detail": {"y": None, "no": None, "Drop it": False}, "meant": {"y": True, "no": False, "Drop it": None}}
    async with using(shop) as user:
        for kind, meant in kinds.items():
            user.app.chat.pane.transcript.ask(Approval.model_construct(kind=kind, text="Which rate?", subject={}))
            await user.settle()
            box = user.app.chat.query_one(ApprovalBox)
            assert {typed: box.button_meant(typed) for typed in meant} == meant
            assert ("Drop it" in user.screen, "Yes (y" in user.screen) == (kind == "detail", kind == "meant")
