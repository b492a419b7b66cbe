"""The recordings of a network tool's examples as a file, so that another home can replay them."""

import codecs
import json
from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from toolkiln.domain.base import Value, storable
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Exchange, Recording
from toolkiln.masking.known_secrets import KnownSecrets
from toolkiln.services.backend import Service
from toolkiln.services.calls.recordings import Recordings
from toolkiln.services.connections.urls import base_of
from toolkiln.services.library import example_files
from toolkiln_sandbox import limits
from toolkiln_sandbox.policy import Clock

_LARGEST_FILE = 64 * limits.MB
_ALWAYS = ("input", "exchanges")

_Bytes = Annotated[str, Field(pattern=r"^[\x00-\xff]*$")]


def _place(url: str) -> str:
    return str(base_of(url)) if url.startswith(("http://", "https://")) else url


class _Exchange(Exchange):
    """With the bounds that real traffic keeps by itself, and an edited file may not."""

    at: float = Field(ge=0, lt=2**32)
    status: int | None = Field(default=None, ge=100, le=999)
    headers: tuple[tuple[_Bytes, str], ...] = ()
    body: _Bytes = ""


class Entry(Value):
    input: dict[str, Any]
    user: str | None = None
    state: dict[str, Any] | None = None
    exchanges: tuple[_Exchange, ...]
    seed: str = ""
    """Left out if the tool wrote, since a password that it drew at random follows from it."""
    readings: dict[Clock, list[Annotated[int | float, Field(ge=0, lt=2**63)]]] = Field(default_factory=dict)
    places: dict[str, Annotated[str, AfterValidator(_place)]] = Field(default_factory=dict)
    shapes: dict[str, str] = Field(default_factory=dict)
    tester: str = ""


class RecordingFiles(Service):
    def lines(self, name: str, renames: Mapping[str, str]) -> list[str]:
        """Each example's best recording, as JSON."""
        lines, room, known = [], _LARGEST_FILE - limits.MB, self._backend.vault.known()
        for example in self._store.examples.of(name):
            if recording := self._store.recordings.best(name, example.key):
                line = self._line(recording, example.renamed(renames), known)
                if (size := len(line.encode())) > room:
                    self._job.report(f"The recording of example {example.id} was left out: the file is full.")
                    continue
                lines.append(line)
                room -= size
        return lines

    def _line(self, recording: Recording, example: Case, known: KnownSecrets) -> str:
        from toolkiln.services.calls.recordings.scrubbing import Scrubber

        scrubber = Scrubber({}, json.dumps([example.input, example.expect], ensure_ascii=False), known)
        exchanges = [exchange.model_dump() for exchange in scrubber.for_export(recording.exchanges)]
        has_written = any(one.is_write for one in recording.exchanges)
        seed = "" if has_written else self._use(Recordings).unsealed(recording.seed)
        own = {"input": example.input, "exchanges": exchanges, "seed": seed}
        entry = Entry.model_validate(recording.model_dump() | own | example.setting)
        stated = {key: part for key, part in entry.model_dump().items() if part or key in _ALWAYS}
        return storable(json.dumps(stated, ensure_ascii=False))

    def keep(self, revision: Revision, entries: list[Entry], keys: Collection[str]) -> None:
        """Only for the inputs in `keys`, and never in place of what this home recorded itself."""
        kept = 0
        for entry in entries:
            key = Case.of(entry.input, user=entry.user, state=entry.state).key
            if key in keys and not self._store.recordings.of(revision.name, key):
                seed = entry.seed and self._backend.vault.seal(entry.seed)
                self._store.recordings.add(
                    revision.name, key, Recording.model_validate(entry.model_dump() | {"seed": seed})
                )
                kept += 1
        if kept:
            self._audit("add_recordings", revision, detail={"count": kept})


def recordings_in(data: bytes, label: str) -> list[Entry]:
    try:
        if len(data) <= _LARGEST_FILE:
            return TypeAdapter(list[Entry]).validate_json(data.removeprefix(codecs.BOM_UTF8))
        problem = f"it is past the size limit of {_LARGEST_FILE // limits.MB} MB"
    except ValidationError as error:
        first = error.errors()[0]
        problem = " ".join([*map(str, first["loc"]), first["msg"]])
    raise example_files.refusal(label, None, f"{problem}. Export it again, or remove the file.")
