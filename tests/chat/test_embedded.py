import hashlib
import json
import os
import subprocess
import sys
import threading
from functools import partial

import psutil
import pytest
from huggingface_hub import HfApi

from tests.support.tools import collect, still_running
from toolkiln import Workshop
from toolkiln.domain.errors import ModelError
from toolkiln.model.embedded import DEFAULT
from toolkiln.model.embedded.files import ModelFiles

WEIGHTS = bytes(range(256)) * 8000
SPEC = "owner/name/tiny.gguf"


@pytest.fixture
def hub(site, monkeypatch, tmp_path):
    """Serves one file as Hugging Face does, with ranges."""

    def resolve(request):
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        body = site.weights[start:]
        headers = {"ETag": hashlib.sha256(WEIGHTS).hexdigest(), "Content-Length": len(body), "X-Repo-Commit": "0" * 40}
        return 206 if start else 200, b"" if request.method == "HEAD" else body, headers

    site.weights, site.routes["/owner/name/resolve/main/tiny.gguf"] = WEIGHTS, resolve
    monkeypatch.setattr(
        "toolkiln.model.embedded.hub.hf_hub_url",
        lambda repo, name, revision=None: f"{site.url}/{repo}/resolve/{revision or 'main'}/{name}",
    )
    monkeypatch.setenv("TOOLKILN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TOOLKILN_MODEL", f"local:{SPEC}")
    return site


def downloads(hub):
    return [request.headers.get("Range") for request in hub.seen if request.method == "GET"]


async def test_the_download_states_its_size_and_asks_first(hub, shop):
    question = (await collect(shop.chat.send("make a tool", conversation="c")))[-2]
    assert question.kind == "download"
    assert "It is 2 MB" in question.text
    assert "OPENAI_BASE_URL" in question.text
    await collect(shop.chat.decide(question.id, approve=False))
    assert downloads(hub) == []

    question = (await collect(shop.chat.send("make a tool", conversation="c")))[-2]
    events = await collect(shop.chat.decide(question.id, approve=True))
    assert max(event.fraction or 0 for event in events if event.type == "progress") == 1
    assert "could not load" in events[-1].error, "these bytes are no model"


def test_an_interrupted_download_resumes(hub, tmp_path):
    files, cancel = ModelFiles(SPEC, tmp_path), threading.Event()
    with pytest.raises(ModelError, match="cancelled"):
        files.obtain(lambda *_: cancel.set(), cancel)
    assert "is left" in files.download_question()
    assert files.obtain(lambda *_: None, threading.Event()).read_bytes() == WEIGHTS
    first, second = downloads(hub)
    assert first is None
    assert second.startswith("bytes=")
    assert files.download_question() is None


def test_a_damaged_download_is_not_kept(hub, tmp_path):
    hub.weights = WEIGHTS[::-1]
    with pytest.raises(ModelError, match="damaged"):
        ModelFiles(SPEC, tmp_path).obtain(lambda *_: None, threading.Event())
    hub.weights = WEIGHTS
    assert ModelFiles(SPEC, tmp_path).obtain(lambda *_: None, threading.Event()).read_bytes() == WEIGHTS


@pytest.mark.parametrize(
    ("spec", "message"), [("./missing.gguf", "no model file"), ("owner/name/other.gguf", "does not offer")]
)
def test_a_model_that_is_not_there_is_named(hub, tmp_path, spec, message):
    with pytest.raises(ModelError, match=message):
        ModelFiles(spec, tmp_path).download_question()


SHAPE = ["num_hidden_layers", "max_position_embeddings", "hidden_size", "intermediate_size", "num_attention_heads"]
CONFIG = dict.fromkeys([*SHAPE, "num_key_value_heads", "rms_norm_eps", "vocab_size"], 2) | {"model_type": "smollm3"}


def offer_checkpoint(hub, monkeypatch, repo, config, commit="c" * 40):
    names = ["config.json", "tokenizer.json", "model.safetensors"]
    info = {"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in names]}
    headers = {"ETag": "e", "X-Linked-Size": 10**9, "X-Repo-Commit": commit}
    hub.routes[f"/api/models/{repo}"] = lambda request: (200, info)
    for name in names:
        for revision in (commit, "main"):
            hub.routes[f"/{repo}/resolve/{revision}/{name}"] = lambda request: (200, config, headers)
    monkeypatch.setattr("toolkiln.model.embedded.hub.HfApi", partial(HfApi, hub.url))


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"rope_theta": 5e6, "model_type": "qwen3"}, "the architecture 'qwen3'"),
        ({"rope_parameters": {"rope_theta": 5e6, "rope_type": "yarn"}}, "scaled positions"),
        ({}, "lacks rope_theta"),
    ],
)
def test_a_checkpoint_that_cannot_be_converted_is_refused_before_its_download(
    hub, tmp_path, monkeypatch, fields, problem
):
    offer_checkpoint(hub, monkeypatch, "owner/name", CONFIG | fields)
    with pytest.raises(ModelError, match=problem):
        ModelFiles("owner/name", tmp_path).download_question()
    assert not [request for request in hub.seen if "safetensors" in request.path]


@pytest.mark.parametrize(
    "rope", [{"rope_theta": 5e6}, {"rope_parameters": {"rope_theta": 5e6, "rope_type": "default"}}]
)
def test_both_forms_of_a_config_are_converted(tmp_path, rope):
    import gguf

    tokenizer = {"pre_tokenizer": {"type": "ByteLevel"}, "model": {"vocab": {"a": 0, "b": 1}}, "added_tokens": []}
    (tmp_path / "config.json").write_text(json.dumps(CONFIG | rope))
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    made = ModelFiles(str(tmp_path), tmp_path / "cache").obtain(lambda *_: None, threading.Event())
    assert gguf.GGUFReader(made).fields["smollm3.rope.freq_base"].contents() == 5e6


async def test_the_default_is_pinned_and_a_mirror_without_that_commit_serves_its_own(hub, home, monkeypatch):
    monkeypatch.delenv("TOOLKILN_MODEL")
    offer_checkpoint(hub, monkeypatch, DEFAULT, CONFIG | {"rope_theta": 5e6})
    with Workshop(home) as shop:
        assert (await collect(shop.chat.send("make a tool")))[-2].kind == "download"
    assert "/revision/" in hub.seen[0].path
    assert {request.path.split("/")[-2] for request in hub.seen if "/resolve/" in request.path} == {"c" * 40}


@pytest.mark.embedded
async def test_the_real_path_from_download_to_reply(home, tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLKILN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TOOLKILN_MODEL", "local:HuggingFaceTB/SmolLM2-135M-Instruct")
    # A retry is sampled, and now and then runs on without end.
    monkeypatch.setenv("TOOLKILN_MAX_ATTEMPTS", "5")
    command = [
        sys.executable,
        "-m",
        "toolkiln",
        "chat",
        "--yes",
        "--json",
        "-m",
        "/new add two numbers. add(1, 2) gives 3",
    ]
    chat = subprocess.run(command, capture_output=True, text=True, env=os.environ)  # noqa: ASYNC221
    events = [json.loads(line) for line in chat.stdout.splitlines()]

    # A model this small is often wrong, but a faulty conversion gives noise and no function.
    assert "def " in "".join(event["text"] for event in events if event["type"] == "delta"), chat.stderr
    assert any(event.get("stage") == "screen" for event in events)
    assert events[-1]["status"] == "ok" or "attempts" in events[-1]["error"]

    with Workshop(home) as shop:
        done = (await collect(shop.chat.send("Which tools are there?")))[-1]
        assert "did not say what to do" not in (done.error or ""), "the reply follows the schema"
        engines = psutil.Process().children()
    assert engines
    assert still_running(engines) == []
