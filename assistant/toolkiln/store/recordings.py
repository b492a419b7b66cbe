"""Recordings by tool and input, and held writes."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Select, delete, exists, insert, select, update

from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Recording
from toolkiln.store.database import Queries
from toolkiln.store.tables.columns import now
from toolkiln.store.tables.library import examples
from toolkiln.store.tables.recordings import holds, recordings

# Enough for every attempt at an edit to fail without pushing out the live version's.
_KEPT_FOR_EACH_INPUT = 12
_KEPT_WITH_NO_EXAMPLE = timedelta(days=30)
_HELD_FOR = timedelta(days=1)
_BEST_FIRST = (recordings.c.preferred.desc(), recordings.c.id.desc())


def _of_input(tool: str, key: str) -> Select[Any]:
    return select(recordings.c.id).where(recordings.c.tool == tool, recordings.c.input_key == key)


class RecordingStore(Queries):
    def of(self, tool: str, key: str, *, only_of_examples: bool = False) -> list[int]:
        """Newest first. Those of examples have passed one, or came with one from a file."""
        query = _of_input(tool, key).order_by(recordings.c.id.desc())
        if only_of_examples:
            query = query.where(recordings.c.preferred | recordings.c.digest.is_(None))
        return self._db.column(query)

    def best(self, tool: str, key: str) -> Recording | None:
        """The one that last passed the example, or else the newest."""
        return next(map(self.get, self._db.column(_of_input(tool, key).order_by(*_BEST_FIRST))), None)

    def get(self, number: int) -> Recording | None:
        row = self._db.row(select(recordings.c.content).where(recordings.c.id == number))
        return Recording.model_validate_json(row.content) if row else None

    def add(self, tool: str, key: str, recording: Recording, digest: str | None = None) -> int:
        """`digest` names the code that made it, if that was here."""
        writes = [[one.request.line, one.is_supplied] for one in recording.exchanges if one.is_write and one.status]
        values: dict[str, Any] = {
            "tool": tool,
            "input_key": key,
            "content": recording.model_dump_json(),
            "writes": writes,
        }
        values["digest"] = digest
        has_example = exists().where(
            examples.c.tool == recordings.c.tool, examples.c.input_key == recordings.c.input_key
        )
        self._db.change(delete(recordings).where(recordings.c.created_at < now() - _KEPT_WITH_NO_EXAMPLE, ~has_example))
        self._db.change(delete(recordings).where(recordings.c.id.in_(self.of(tool, key)[_KEPT_FOR_EACH_INPUT - 1 :])))
        [number] = self._db.column(insert(recordings).values(values).returning(recordings.c.id))
        return int(number)

    def drop_all(self, tool: str, key: str) -> None:
        self._db.change(delete(recordings).where(recordings.c.id.in_(_of_input(tool, key))))

    def doubt(self, tool: str, key: str) -> None:
        """After a live failure, the input's example has to be passed again."""
        self._db.change(update(examples).filter_by(tool=tool, input_key=key).values(passed_digest=None))

    def only_replayed(self, revision: Revision) -> int:
        """How many examples have a recording, and none that this code made."""
        of_example = (recordings.c.tool == examples.c.tool, recordings.c.input_key == examples.c.input_key)
        replayed = exists().where(*of_example) & ~exists().where(*of_example, recordings.c.digest == revision.digest)
        return len(self._db.column(select(examples.c.id).where(examples.c.tool == revision.name, replayed)))

    def prefer(self, number: int) -> None:
        if row := self._db.row(select(recordings.c.tool, recordings.c.input_key).where(recordings.c.id == number)):
            same_input = update(recordings).where(
                recordings.c.tool == row.tool, recordings.c.input_key == row.input_key
            )
            self._db.change(same_input.values(preferred=recordings.c.id == number))

    def writes(self, tool: str) -> list[tuple[str, bool]]:
        """Each write in each input's best recording, and whether its reply was supplied."""
        query = select(recordings.c.input_key, recordings.c.writes).where(recordings.c.tool == tool)
        best = {row.input_key: row.writes for row in reversed(self._db.rows(query.order_by(*_BEST_FIRST)))}
        return list(dict.fromkeys((line, is_supplied) for writes in best.values() for line, is_supplied in writes))

    def key_of_example(self, tool: str, example_id: int) -> str | None:
        row = self._db.row(select(examples.c.input_key).where(examples.c.tool == tool, examples.c.id == example_id))
        return row.input_key if row else None

    def follow_example(self, tool: str, example_id: int, new_key: str) -> None:
        """Call before the example's input changes."""
        old = recordings.c.input_key == self.key_of_example(tool, example_id)
        self._db.change(update(recordings).where(recordings.c.tool == tool, old).values(input_key=new_key))


class HoldStore(Queries):
    def put(self, id: str, revision: Revision, key: str, actor: str, sealed: str) -> None:
        about = {"tool": revision.name, "digest": revision.digest, "input_key": key, "actor": actor}
        with self._db.transaction():
            self._db.change(delete(holds).where(holds.c.created_at < now() - _HELD_FOR))
            self._db.change(delete(holds).filter_by(**about))
            self._db.change(insert(holds).values(id=id, sealed=sealed, **about))

    def claim(self, revision: Revision, key: str, actor: str, id: str | None) -> str | None:
        this = delete(holds).filter_by(tool=revision.name, digest=revision.digest, input_key=key, actor=actor)
        this = this.where(holds.c.created_at >= now() - _HELD_FOR, *([holds.c.id == id] if id else []))
        return next(iter(self._db.column(this.returning(holds.c.sealed))), None)
