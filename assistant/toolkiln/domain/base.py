"""What all values share."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Value(BaseModel):
    # Deferred, so that a command pays only for the models that it uses.
    model_config = ConfigDict(frozen=True, defer_build=True)


def digest_of(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def show(value: Any, limit: int = 300) -> str:
    """A JSON value as a person reads it."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= limit else f"{text[:limit]}... ({len(text):,} characters)"


def show_arguments(input: Mapping[str, Any], limit: int = 300) -> str:
    return ", ".join(f"{name}={show(value, limit)}" for name, value in input.items())


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def storable(text: str) -> str:
    """Without the lone surrogates and NULs that a terminal or a model can produce and a database refuses."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def if_any() -> Any:
    """For a field that is None by default, and is then left out of the JSON."""
    return Field(default=None, exclude_if=lambda value: value is None)
