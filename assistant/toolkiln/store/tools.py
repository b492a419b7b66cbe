"""Tools and their revisions."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Row, Select, bindparam, delete, func, insert, or_, select, update

from toolkiln.domain.runs import Case
from toolkiln.domain.tools import Revision, Tool, Version
from toolkiln.store.database import Queries
from toolkiln.store.tables.agents import attachments
from toolkiln.store.tables.columns import now
from toolkiln.store.tables.conversations import conversations
from toolkiln.store.tables.library import examples, library, recent_calls, revisions, tools
from toolkiln.store.tables.recordings import holds, recordings

ORDERS = {"name": tools.c.name, "created": tools.c.created_at, "updated": tools.c.updated_at}

_CASES = TypeAdapter(list[Case], config={"defer_build": True})
_OF_TOOL = revisions.c.tool == tools.c.name
_IS_HEAD = revisions.c.version == tools.c.head_version
_IS_LIVE = revisions.c.version == tools.c.live_version
_NAMED = tools.c.name == bindparam("name")
# Built once, because every call looks one up.
_HEAD = select(revisions.c.content).where(_NAMED, _OF_TOOL, _IS_HEAD)
_LIVE = select(revisions.c.content).where(_NAMED, _OF_TOOL, _IS_LIVE)
_WITH_HEAD = select(tools, revisions.c.content).where(_OF_TOOL, _IS_HEAD)
_WITH_LIVE = select(tools, revisions.c.content).where(_OF_TOOL, _IS_LIVE)


class ToolStore(Queries):
    def library_id(self) -> str:
        """It is made when it is first asked for, and never changes."""
        with self._db.transaction():
            if not self._db.rows(select(library)):
                self._db.change(insert(library).values(id=secrets.token_hex(6)))
            return str(self._db.column(select(library.c.id))[0])

    def head(self, name: str) -> Revision | None:
        return next((_revision(content) for (content,) in self._db.look_up(_HEAD, name=name)), None)

    def live(self, name: str) -> Revision | None:
        return next((_revision(content) for (content,) in self._db.look_up(_LIVE, name=name)), None)

    def history(self, name: str) -> list[Revision]:
        """Newest first."""
        query = select(revisions.c.content).where(revisions.c.tool == name).order_by(revisions.c.version.desc())
        return list(map(_revision, self._db.column(query)))

    def revision(self, name: str, version: int) -> Revision | None:
        query = select(revisions.c.content).where(revisions.c.tool == name, revisions.c.version == version)
        return next(map(_revision, self._db.column(query)), None)

    def versions(self, name: str) -> list[Version]:
        """Newest first."""
        query = select(revisions, tools.c.live_version, tools.c.head_version).where(tools.c.name == name, _OF_TOOL)
        return [
            Version.model_validate(
                row._asdict()
                | {"is_live": row.version == row.live_version, "is_head": row.version == row.head_version}
                | {"source": _revision(row.content).source}
            )
            for row in self._db.rows(query.order_by(revisions.c.version.desc()))
        ]

    def next_version(self, name: str) -> int:
        """Past every earlier one: after a rollback, the head is not the highest."""
        [highest] = self._db.column(select(func.max(revisions.c.version)).where(revisions.c.tool == name))
        return int(highest or 0) + 1

    def mentioning(self, words: Sequence[str]) -> dict[str, str]:
        """The name, title, category and description of each tool that has any of `words`, by its name."""
        found = or_(*(revisions.c.search_text.contains(word, autoescape=True) for word in words))
        query = select(tools.c.name, revisions.c.search_text).where(_OF_TOOL, _IS_HEAD, found)
        return {row.name: row.search_text for row in self._db.rows(query)}

    def in_use(self) -> list[Revision]:
        """Every tool's head, live and pinned revisions."""
        pinned = select(attachments.c.version).where(attachments.c.tool == tools.c.name)
        query = select(revisions.c.content).where(_OF_TOOL, or_(_IS_HEAD, _IS_LIVE, revisions.c.version.in_(pinned)))
        return list(map(_revision, self._db.column(query)))

    def names(self, *, live: bool = False) -> list[str]:
        query = select(tools.c.name).order_by(tools.c.updated_at.desc())
        return self._db.column(query.where(tools.c.live_version.is_not(None)) if live else query)

    def author_of(self, revision: Revision) -> str:
        this = (revisions.c.tool == revision.name, revisions.c.version == revision.version)
        return str(self._db.column(select(revisions.c.author).where(*this))[0])

    def categories(self, *, live: bool = False) -> dict[str, int]:
        shown = (_OF_TOOL, _IS_LIVE if live else _IS_HEAD)
        query = select(revisions.c.category, func.count().label("tools")).where(*shown).group_by(revisions.c.category)
        return dict(sorted((row.category, row.tools) for row in self._db.rows(query)))

    def get(self, name: str, *, live: bool = False) -> Tool | None:
        return next(iter(self._tools((_WITH_LIVE if live else _WITH_HEAD).where(tools.c.name == name))), None)

    def page(
        self,
        *,
        search: str,
        category: str | None,
        order: str,
        descending: bool,
        limit: int | None,
        offset: int,
        live: bool = False,
    ) -> list[Tool]:
        query = (_WITH_LIVE if live else _WITH_HEAD).where(
            *(revisions.c.search_text.contains(word, autoescape=True) for word in search.casefold().split())
        )
        if category:
            query = query.where(revisions.c.category == category.casefold())
        column = ORDERS[order]
        query = query.order_by(column.desc() if descending else column, tools.c.name)
        return self._tools(query.limit(limit).offset(offset))

    def add(self, revision: Revision, author: str) -> None:
        """Make `revision` its tool's head."""
        head = {"head_version": revision.version, "updated_at": now()}
        if not self._db.change(update(tools).where(tools.c.name == revision.name).values(head)):
            self._db.change(insert(tools).values(name=revision.name, **head))
        self._db.change(insert(revisions).values(_columns(revision) | {"author": author}))

    def rename(self, old: str, new: str, versions: Sequence[tuple[Revision, Revision]]) -> None:
        """`versions` holds each revision as it was, and as it is under the new name."""
        [row] = self._db.rows(select(tools).where(tools.c.name == old))
        self.delete(new)  # A draft that was never saved may have left recordings under that name.
        # A key cannot change while rows refer to it, so they move to a new row.
        self._db.change(insert(tools).values(row._asdict() | {"name": new, "updated_at": now()}))
        for table in (revisions, examples, recent_calls, attachments, recordings, holds):
            self._db.change(update(table).where(table.c.tool == old).values(tool=new))
        for before, after in versions:
            self._db.change(update(revisions).filter_by(tool=new, version=after.version).values(_columns(after)))
            for digest in (examples.c.passed_digest, recordings.c.digest, holds.c.digest):
                proven = update(digest.table).filter_by(tool=new).where(digest == before.digest)
                self._db.change(proven.values({digest: after.digest}))
        self._db.change(update(conversations).filter_by(focus=old).values(focus=new))
        self.delete(old)

    def mark_ran_ok(self, revision: Revision) -> None:
        self._db.change(update(revisions).where(*_same_digest(revision)).values(ran_ok=True))

    def note_test(self, revision: Revision, passed: bool) -> None:
        values = {"tested_version": revision.version, "tested_at": now(), "test_passed": passed}
        self._db.change(update(tools).where(tools.c.name == revision.name).values(values))

    def disputes(self, name: str) -> list[Case]:
        kept = self._db.column(select(tools.c.disputes).where(tools.c.name == name))
        return _CASES.validate_json(next(filter(None, kept), "[]"))

    def set_disputes(self, name: str, cases: list[Case]) -> None:
        self._db.change(update(tools).where(tools.c.name == name).values(disputes=_CASES.dump_json(cases).decode()))

    def ran_ok(self, revision: Revision) -> bool:
        return any(self._db.column(select(revisions.c.ran_ok).where(*_same_digest(revision))))

    def make_live(self, revision: Revision) -> None:
        """It becomes the head too, if it is not already."""
        name, version = revision.name, revision.version
        values = {"head_version": version, "live_version": version, "disputes": None, "updated_at": now()}
        self._db.change(update(tools).where(tools.c.name == name).values(values))
        this = update(revisions).where(revisions.c.tool == name, revisions.c.version == version)
        self._db.change(this.values(published_at=now()))

    def delete(self, name: str) -> None:
        self._db.change(delete(tools).where(tools.c.name == name))
        for table in (recordings, holds):
            self._db.change(delete(table).where(table.c.tool == name))

    def _tools(self, query: Select[Any]) -> list[Tool]:
        rows = self._db.rows(query)
        shown = attachments.c.tool.in_(select(query.subquery().c.name))
        agents: dict[str, dict[str, int | None]] = defaultdict(dict)
        for link in self._db.rows(select(attachments).where(shown).order_by(attachments.c.agent)):
            agents[link.tool][link.agent] = link.version
        return [_tool(row, agents[row.name]) for row in rows]


@lru_cache(maxsize=1024)
def _revision(content: str) -> Revision:
    return Revision.model_validate_json(content)


def _columns(revision: Revision) -> dict[str, Any]:
    searchable = [revision.name, revision.title, revision.category, revision.description, *revision.packages]
    return {
        "tool": revision.name,
        "version": revision.version,
        "digest": revision.digest,
        "category": revision.category.casefold(),
        "search_text": "\n".join(searchable).casefold(),
        "content": revision.model_dump_json(),
    }


def _same_digest(revision: Revision) -> list[Any]:
    return [revisions.c.tool == revision.name, revisions.c.digest == revision.digest]


def _tool(row: Row[Any], agents: dict[str, int | None]) -> Tool:
    # Parsed afresh, because the caller may change the schema that it is handed.
    head = Revision.model_validate_json(row.content)
    return Tool.model_validate(
        dict(head)
        | {
            "digest": head.digest,
            "live_version": row.live_version,
            "status": "published" if row.live_version == head.version else "draft",
            "agents": list(agents),
            "pins": {agent: version for agent, version in agents.items() if version},
            "created_at": row.created_at,
            "updated_at": row.updated_at,
        }
    )
