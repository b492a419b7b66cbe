"""Ollama cuts a prompt that is too long, and says nothing. Only its list of loaded models gives the real context."""

from typing import Any

FINGERPRINT = "fp_ollama"


def loaded_models_url(base_url: str) -> str:
    return f"{base_url.rstrip('/').removesuffix('/v1')}/api/ps"


def context_of(model: str, loaded: Any) -> int | None:
    names = (model.lower(), f"{model.lower()}:latest")
    for entry in loaded.get("models") or []:
        if str(entry.get("name")).lower() in names and isinstance(entry.get("context_length"), int):
            return int(entry["context_length"])
    return None
