"""The recordings of a network tool's examples as a file, so that another home can replay them."""

import codecs
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from toolkiln.domain.base import Value, storable
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Exchange, Recording
from toolkiln.services.backend import Service
from toolkiln.services.library import example_files
from toolkiln_sandbox import limits

_LARGEST_FILE = 64 * limits.MB

_Bytes = Annotated[str, Field(pattern=r"^[\x00-\xff]*$")]


class _Exchange(Exchange):
    """With the bounds that real traffic keeps by itself, and an edited file may not."""

    at: float = Field(ge=0, lt=2**32)
    status: int | None = Field(default=None, ge=100, le=999)
    headers: tuple[tuple[_Bytes, str], ...] = ()
    body: _Bytes = ""


class Entry(Value):
    """No seed, since a password that the tool drew at random follows from it."""

    input: dict[str, Any]
    exchanges: tuple[_Exchange, ...]


class RecordingFiles(Service):
    def lines(self, name: str, renames: Mapping[str, str]) -> list[str]:
        """Each example's best recording, as JSON."""
        from toolkiln.services.calls.recordings.scrubbing import Scrubber

        lines, room, known = [], _LARGEST_FILE - limits.MB, self._backend.vault.known()
        for example in self._store.examples.of(name):
            if recording := self._store.recordings.best(name, example.key):
                scrubber = Scrubber({}, json.dumps([example.input, example.expect], ensure_ascii=False), known)
                exchanges = [exchange.model_dump() for exchange in scrubber.for_export(recording.exchanges)]
                entry = Entry.model_validate({"input": example.renamed(renames).input, "exchanges": exchanges})
                line = storable(json.dumps(entry.model_dump(), ensure_ascii=False))
                if (size := len(line.encode())) > room:
                    self._job.report(f"The recording of example {example.id} was left out: the file is full.")
                    continue
                lines.append(line)
                room -= size
        return lines

    def keep(self, revision: Revision, entries: list[Entry], keys: Collection[str]) -> None:
        """Only for the inputs in `keys`, and never in place of what this home recorded itself."""
        kept = 0
        for entry in entries:
            if (key := Case.of(entry.input).key) in keys and not self._store.recordings.of(revision.name, key):
                self._store.recordings.add(revision.name, key, Recording(exchanges=entry.exchanges))
                kept += 1
        if kept:
            self._audit("add_recordings", revision, detail={"count": kept})


def read_recordings(path: Path) -> list[Entry]:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) <= _LARGEST_FILE:
            return TypeAdapter(list[Entry]).validate_json(data.removeprefix(codecs.BOM_UTF8))
        problem = f"it is past the size limit of {_LARGEST_FILE // limits.MB} MB"
    except OSError as error:
        raise ToolkilnError(f"Could not read {path}: {error.strerror}. Nothing was imported.") from None
    except ValidationError as error:
        first = error.errors()[0]
        problem = " ".join([*map(str, first["loc"]), first["msg"]])
    raise example_files.refusal(path.name, None, f"{problem}. Export it again, or remove the file.")
