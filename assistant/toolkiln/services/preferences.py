"""What the user chooses inside the app, and finds again at the next start: the model, its endpoint and the theme."""

import os
from functools import partial

from pydantic import HttpUrl, ValidationError

from toolkiln import settings as configuration
from toolkiln.domain.base import storable
from toolkiln.domain.errors import ToolkilnError
from toolkiln.model import Key
from toolkiln.model.endpoint import EndpointModel
from toolkiln.services.access.credentials import Credentials
from toolkiln.services.access.model_keys import chosen_key, credential_for, key_for
from toolkiln.services.backend import Service
from toolkiln.settings import Settings


class Preferences(Service):
    """An empty `endpoint` is OpenAI's own. An empty `key` keeps the one that the endpoint has, if any."""

    def models_at(self, endpoint: str, key: str = "") -> list[str]:
        self._actor.require("admin", "choose the model")
        moved = self._move_to(endpoint, key)
        stored = partial(chosen_key if moved else key_for, self._backend)
        settings = self._backend.settings.model_copy(update=moved)
        return EndpointModel(settings, lambda endpoint: Key(key) if key else stored(endpoint)).offered()

    def choose_model(self, model: str, endpoint: str | None, key: str) -> Settings:
        """Returns the settings to make models from."""
        self._actor.require("admin", "choose the model")
        moved = {} if endpoint is None else self._move_to(endpoint, key)
        if key and moved:
            self._use(Credentials).set(credential_for(moved["chosen_endpoint"] or ""), key)
        self._remember(model=storable(model).strip() or None, **moved)
        self._audit("choose_model", detail={"model": self._backend.settings.model})
        return self._backend.settings

    def send_key_to(self, entry: str) -> None:
        self._actor.require("admin", "send the model's key to an endpoint")
        self._remember(send_key_to=[*self._backend.settings.send_key_to, entry])

    def withhold_key_from(self, endpoint: str) -> None:
        self._actor.require("admin", "keep the model's key from an endpoint")
        self._remember(withhold_key_from=[*self._backend.settings.withhold_key_from, endpoint])

    def overruled_by(self) -> list[str]:
        """The environment variables that win over the chosen model at the next start."""
        return [name for name in ("TOOLKILN_MODEL", "OPENAI_BASE_URL") if os.environ.get(name)]

    def choose_theme(self, theme: str) -> None:
        self._remember(theme=theme)

    def _move_to(self, endpoint: str, key: str) -> dict[str, str | None]:
        settings, endpoint = self._backend.settings, endpoint.strip()
        try:
            url = HttpUrl(endpoint) if endpoint else None
        except ValidationError:
            raise ToolkilnError("The endpoint is not a URL. Write it like http://localhost:11434/v1.") from None
        if url and (url.username or url.password):
            raise ToolkilnError("The endpoint holds a password, which would be stored as it is. Give it as the key.")
        if not key and endpoint == (settings.openai_base_url or "") and (endpoint or settings.openai_api_key):
            return {}
        if not (endpoint or key or credential_for("") in self._store.credentials.sealed()):
            raise ToolkilnError("Give an endpoint, or a key for OpenAI's own.")
        return {"openai_base_url": endpoint or None, "chosen_endpoint": endpoint}

    def _remember(self, **values: str | list[str] | None) -> None:
        configuration.remember(self._backend.settings.home, **values)
        self._backend.settings = self._backend.settings.model_copy(update=values)
