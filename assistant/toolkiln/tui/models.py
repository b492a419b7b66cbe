"""Choosing the model and its endpoint."""

import asyncio
from dataclasses import dataclass, field

from toolkiln.model.embedded import DEFAULT
from toolkiln.tui.dialogs import Choice, Entry, Form, Picker
from toolkiln.tui.page import Page

SERVERS = {"Ollama": "http://localhost:11434/v1", "LM Studio": "http://localhost:1234/v1"}

_PLACES = [
    Choice("endpoint", "An endpoint", "OpenAI, vLLM, or any that is compatible"),
    Choice("embedded", "The embedded model", "On this machine: small, and needs no key"),
    *(Choice(name, name, url) for name, url in SERVERS.items()),
]


@dataclass(frozen=True)
class _Endpoint:
    url: str
    key: str = field(repr=False)
    models: list[str]


def is_embedded(model_name: str) -> bool:
    return model_name.endswith("(embedded)")


async def choose(page: Page, server: str | None = None) -> None:
    place = server or await Picker(f"Model: now {page.shop.model_name}", _PLACES).show()
    if place and await (_embedded(page) if place == "embedded" else _endpoint(page, SERVERS.get(place))):
        await page.app.run_action("go_on")
        winners = " and ".join(page.shop.services.preferences.overruled_by())
        caveat = f" After a restart, the environment wins again: unset {winners}." if winners else ""
        page.notify(f"The model is now {page.shop.model_name}.{caveat}", timeout=10 if winners else None)


async def _embedded(page: Page) -> bool | None:
    def submit(values: dict[str, str]) -> bool:
        page.shop.choose_model(f"local:{values['model'].strip().removeprefix('local:')}")
        return True

    note = "A Hugging Face repository, REPO/FILE.gguf or a path. The chat asks before it downloads one."
    return await Form("Embedded model", [Entry("model", "Model", DEFAULT, required=True)], submit, note=note).show()


async def _endpoint(page: Page, offered: str | None) -> bool:
    def submit(values: dict[str, str]) -> _Endpoint:
        url, key, model = (values[name].strip() for name in ("url", "key", "model"))
        if not model:
            return _Endpoint(url, key, page.shop.services.preferences.models_at(url, key))
        page.shop.choose_model(model, endpoint=url, key=key)
        return _Endpoint(url, key, [model])

    current = offered or page.shop.backend.settings.openai_base_url or ""
    entries = [
        # An endpoint from the environment may hold a password.
        Entry("url", "Endpoint", "" if "@" in current else current, "http://localhost:11434/v1, or empty for OpenAI"),
        Entry("key", "API key", hint="Empty keeps this endpoint's key, if it has one", secret=True),
        Entry("model", "Model", hint="Empty lists the endpoint's models"),
    ]
    note = "The URL usually ends in /v1. The key is stored encrypted, and sent to this endpoint only."
    form = Form("Endpoint", entries, submit, note=note)
    if not (endpoint := await form.show()):
        return False
    if form.values["model"].strip():
        return True
    if model := await Picker("Model", [Choice(name, name) for name in sorted(endpoint.models)]).show():
        await asyncio.to_thread(page.shop.choose_model, model, endpoint=endpoint.url, key=endpoint.key)
    return bool(model)
