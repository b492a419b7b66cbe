"""One small protocol for every model: an endpoint, the embedded engine, or a replay's script."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, Protocol

from toolkiln.domain.agents import Offer
from toolkiln.domain.conversations import Tokens
from toolkiln.domain.dialogue import Said
from toolkiln.domain.errors import ModelError
from toolkiln.settings import Settings

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

Purpose = Literal["understand", "draft", "repair", "opinion", "examples", "document", "answer", "agent"]
Report = Callable[[str, float | None], None]

counting: ContextVar[Callable[[Tokens], None]] = ContextVar("counting", default=lambda _used: None)
"""Hears what the endpoint counted for each model call that is made in this context."""


@dataclass(frozen=True)
class Request:
    purpose: Purpose
    messages: Sequence["BaseMessage"]
    schema: dict[str, Any] | None = None
    # The rest steer small models. Reasoning models reject them, so endpoints are never sent them.
    temperature: float = 0
    max_tokens: int = 400
    prefill: str = ""
    thinking_tokens: int = 0
    """How long the model may think first, if it can. The thoughts come between `OPEN_THOUGHTS` and `CLOSE_THOUGHTS`."""
    is_optional: bool = False
    """The flow can do without the reply, so a script may leave it out."""
    fixed_messages: int = 0
    """How many of the first messages are the same in every request of this kind, and hold nothing of the user's."""


@dataclass(frozen=True)
class Dialogue:
    """What an agent's model is shown: its instructions, its tools and the conversation so far."""

    instructions: str
    tools: Sequence[Offer]
    messages: Sequence[Said]


@dataclass(frozen=True)
class Pairing:
    """A key and an endpoint that were set in different places."""

    question: str
    endpoint: str
    entry: str
    """What a yes adds to `send_key_to`."""


@dataclass(frozen=True)
class Key:
    """What one endpoint may be sent."""

    value: str = field(default="", repr=False)
    withheld: str = ""
    """Why OPENAI_API_KEY is not what is sent, and how to change that."""
    unconfirmed: Pairing | None = None
    takes_shell_headers: bool = False
    """Those that the `openai` client makes from other variables, such as OPENAI_CUSTOM_HEADERS."""


KeyFor = Callable[[str], Key]


class CutOff(ModelError):
    """The reply stopped at the token limit."""


class TooLong(ModelError):
    """The request did not fit the model's context."""


class NeedsDownload(Exception):
    """The model is not on this machine yet. The message is the question to put to the user."""


class NeedsPairing(Exception):
    """The model is ready, but has no key until someone agrees to this pairing."""

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing


class Model(Protocol):
    name: str
    is_small: bool

    def status(self) -> str:
        """A line for `doctor`. Raises `ModelError` if the model could not serve."""

    def make_ready(self, report: Report, cancel: Event, *, may_download: bool) -> None:
        """Block until `stream` can be used. May raise `NeedsDownload` or `NeedsPairing`."""

    def stream(self, request: Request) -> AsyncGenerator[str, None]:
        """The reply, in pieces. Raises `ModelError` rather than end early in silence."""

    def converse(self, dialogue: Dialogue) -> AsyncGenerator[str | Said, None]:
        """An agent's next reply: the pieces of text that can be shown already, then the whole with its calls."""

    def close(self) -> None: ...


def context_tokens(model: Model, settings: Settings) -> int:
    from toolkiln.model.embedded.engine import CONTEXT_TOKENS

    return min(settings.model_context, CONTEXT_TOKENS) if model.is_small else settings.model_context


def is_embedded(settings: Settings) -> bool:
    if settings.model:
        return settings.model.startswith("local:")
    return not (settings.openai_base_url or settings.openai_api_key or settings.chosen_endpoint == "")


def from_settings(settings: Settings, key_for: KeyFor) -> Model:
    """Cheap: nothing is contacted or loaded until the first request."""
    if is_embedded(settings):
        from toolkiln.model.embedded import EmbeddedModel

        return EmbeddedModel(settings)
    from toolkiln.model.endpoint import EndpointModel

    return EndpointModel(settings, key_for)


class Models:
    """The model in the settings, and those that agents name. Each is made once, since one may hold an engine."""

    def __init__(self, settings: Settings, key_for: KeyFor) -> None:
        self._settings, self._key_for = settings, key_for
        self.default = from_settings(settings, key_for)
        self._named: dict[str, Model] = {}

    def get(self, name: str | None) -> Model:
        if name is None or name == self._settings.model:
            return self.default
        settings = self._settings.model_copy(update={"model": name})
        return self._named.setdefault(name, from_settings(settings, self._key_for))

    def stand_in_for(self, name: str | None, model: Model) -> None:
        if name is None or name == self._settings.model:
            self.default = model
        else:
            self._named[name] = model

    def switch(self, settings: Settings) -> None:
        self.close()
        self._settings, self.default, self._named = settings, from_settings(settings, self._key_for), {}

    def close(self) -> None:
        for model in (self.default, *self._named.values()):
            model.close()
