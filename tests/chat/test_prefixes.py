"""The disk cache of fixed prompts, on the real engine with a tiny model."""

import asyncio
import shutil
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import httpx2
import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from toolkiln.model import Request
from toolkiln.model.client import Client
from toolkiln.model.embedded import EmbeddedModel
from toolkiln.model.embedded.files import ModelFiles
from toolkiln.settings import Settings

pytestmark = pytest.mark.embedded

DATED = "{{ strftime_now('%d %B %Y') }}\n"
FEW = 40


def asking(subject, words="What is 2 plus 2?"):
    fixed = [SystemMessage(f"You know about {subject}.")]
    for number in range(8):
        fixed += [HumanMessage(f"What is {number} plus 1?"), AIMessage(f"It is {number + 1}.")]
    return Request("answer", [*fixed, HumanMessage(words)], max_tokens=60, fixed_messages=len(fixed))


SUMS, BIRDS = asking("sums"), asking("birds")


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """With today's date in its template, like SmolLM3."""
    import gguf

    add = gguf.GGUFWriter.add_chat_template
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gguf.GGUFWriter, "add_chat_template", lambda writer, template: add(writer, DATED + template))
        files = ModelFiles("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path_factory.mktemp("models"))
        return files.obtain(lambda *_: None, threading.Event())


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "prompts"


@pytest.fixture
def start(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLKILN_CACHE", str(tmp_path))
    with ExitStack() as models:

        def start(report=lambda *_: None):
            model = EmbeddedModel(Settings(model=f"local:{weights}"))
            models.enter_context(closing(model)).make_ready(report, threading.Event(), may_download=False)
            return model

        yield start


@pytest.fixture
def ask(monkeypatch):
    """Gives the reply, and how many tokens the engine says that it read for it."""
    counts, events = [], Client.events

    async def counted(*arguments):
        async for event in events(*arguments):
            if event.get("stop") or ("choices" in event and "timings" in event):
                counts.append(event["timings"]["prompt_n"])
            yield event

    async def ask(model, request):
        counts.clear()
        return "".join([piece async for piece in model.stream(request)]), sum(counts)

    monkeypatch.setattr(Client, "events", counted)
    return ask


async def test_a_fixed_prompt_is_read_once_on_a_machine(start, ask, folder, monkeypatch):
    reports = []
    monkeypatch.setenv("TZ", "TODAY+12")
    reply, first = await ask(start(lambda *report: reports.append(report)), SUMS)
    assert reports[-1] == ("Reading the model's instructions (this happens once)", 1)
    monkeypatch.setenv("TZ", "TOMORROW-12")
    again, second = await ask(start(), SUMS)
    assert (again, second < FEW < first) == (reply, True)

    shutil.rmtree(folder)
    assert await ask(start(), SUMS) == (reply, first), "the files are what saves the reading"


async def test_prompts_take_turns_and_a_longer_request_keeps_the_slot(start, ask):
    model, long = start(), asking("sums", "Think of a number. " * 12 + "What is 2 plus 2?")
    for request in (SUMS, BIRDS):
        await ask(model, request)
    assert max([(await ask(model, request))[1] for request in (SUMS, BIRDS, SUMS)]) < FEW
    assert (await ask(model, long))[1] > FEW
    assert (await ask(model, replace(long, prefill="It is")))[1] < FEW


async def test_no_words_of_a_user_reach_the_disk(start, ask, folder):
    model, private = start(), asking("sums", "My code is 90210. What is 2 plus 2?")
    await asyncio.gather(*(ask(model, one) for one in (replace(private, fixed_messages=0), private, BIRDS, private)))

    def tokens(text):
        headers = {"Authorization": f"Bearer {model._engine.key}"}
        answer = httpx2.post(
            f"{model._engine.address}/tokenize", json={"content": text}, headers=headers, trust_env=False
        )
        return b"".join(token.to_bytes(4, "little") for token in answer.json()["tokens"])

    saved = b"".join(file.read_bytes() for file in folder.iterdir())
    assert tokens("You know about sums") in saved
    assert tokens("90210") not in saved


@pytest.mark.parametrize("damage", [lambda data: data[:5000], lambda data: data[:-90000] + b"\xff" * 90000])
async def test_a_damaged_file_is_made_anew(start, ask, folder, damage):
    first = await ask(start(), SUMS)
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert await ask(start(), SUMS) == first
    assert (await ask(start(), SUMS))[1] < FEW


async def test_a_folder_that_cannot_be_written_costs_only_time(start, ask, folder):
    folder.write_text("a file is in the way")
    model = start()
    (reply, _), _, (again, count) = [await ask(model, request) for request in (SUMS, BIRDS, SUMS)]
    assert (again, count < FEW) == (reply, True)


async def test_two_engines_share_a_file_and_the_oldest_files_go(start, ask, folder):
    folder.mkdir()
    with (folder / "old").open("wb") as old:
        old.truncate(2**30)
    await asyncio.gather(ask(start(), SUMS), ask(start(), SUMS))
    assert not (folder / "old").exists()
    assert (await ask(start(), SUMS))[1] < FEW


async def test_a_cancelled_reading_saves_nothing_and_frees_the_engine(start, ask, folder):
    loop = asyncio.get_running_loop()
    model = start(lambda _text, fraction: fraction is None or loop.call_soon_threadsafe(reading.cancel))
    reading = asyncio.create_task(ask(model, SUMS))
    with pytest.raises(asyncio.CancelledError):
        await reading
    assert not folder.exists()
    assert (await ask(model, SUMS))[0]


async def test_an_agents_history_outlasts_a_fixed_prompt(start, ask):
    model, history = start(), replace(BIRDS, fixed_messages=0)
    await ask(model, SUMS)
    assert (await ask(model, history))[1] > FEW
    await ask(model, SUMS)
    assert (await ask(model, history))[1] < FEW
