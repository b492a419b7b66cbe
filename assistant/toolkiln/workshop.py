"""Builds everything for one home, and closes it again."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self

from toolkiln import settings as configuration
from toolkiln import telemetry
from toolkiln.desk import Desk
from toolkiln.model import Model, Models
from toolkiln.services.access.model_keys import key_for
from toolkiln.services.access.tokens import local_user
from toolkiln.services.backend import Backend, Job
from toolkiln.services.doctor import Check
from toolkiln.turns.running import RunningTurns
from toolkiln_sandbox.policy import Mode


class Workshop(Desk):
    """toolkiln from Python. It needs no model until someone chats, and is safe to share between threads.

    `progress` hears about slow work outside chat, such as installing a tool's packages.
    """

    def __init__(self, home: Path | str | None = None, *, progress: Callable[[str], None] | None = None) -> None:
        backend = Backend(self._settings(home))
        job = Job(progress) if progress else None
        if (trouble := telemetry.start()) and progress:
            progress(trouble)
        models = Models(backend.settings, partial(key_for, backend))
        super().__init__(backend, models, RunningTurns(), local_user(backend), job)

    @property
    def model(self) -> Model:
        return self.models.default

    @model.setter
    def model(self, model: Model) -> None:
        self.models.default = model

    @property
    def sandbox(self) -> Mode:
        """`kernel`, `wasm`, `remote`, or `process`, which enforces no grants."""
        return self.backend.mode

    @property
    def model_name(self) -> str:
        return self.model.name

    def choose_model(self, model: str, *, endpoint: str | None = None, key: str = "") -> None:
        """Use this model from now on, also after a restart. The endpoint's `key` is kept in the vault."""
        self.models.switch(self.services.preferences.choose_model(model, endpoint, key))

    def look(self, target: Path | str, about: str | None = None) -> str:
        """What the model would be shown of a URL, a file, a folder or a connection. `about` says what matters."""
        return self.services.looks.at(target, about)

    def doctor(self, *, use_process_sandbox: bool = False) -> list[Check]:
        """Check this installation with real probes. The flag first makes the process sandbox the setting."""
        if use_process_sandbox:
            self.services.doctor.choose_process_sandbox()
        return [*self.services.doctor.checks(), self.services.doctor.model(self.model)]

    def close(self) -> None:
        self.models.close()
        self.backend.close()
        telemetry.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _settings(self, home: Path | str | None) -> configuration.Settings:
        return configuration.load(home)
