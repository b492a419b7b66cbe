"""Recent calls, and counts of calls from the audit log."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

from sqlalchemy import Boolean, Text, bindparam, case, delete, func, insert, select

from toolkiln.domain.activity import LastTest, RecentCall, Usage
from toolkiln.store.database import Database, Queries
from toolkiln.store.tables.access import audit
from toolkiln.store.tables.columns import Moment, now
from toolkiln.store.tables.library import recent_calls as calls
from toolkiln.store.tables.library import tools

KEPT_PER_OUTCOME = 100
_TRIM_EVERY = 32
_NAMES_PER_QUERY = 500
_TIMED, _JUDGED = 1000, 20
_FAILED = ("failed", "refused")

# From a select, so that nothing is kept for a built-in, or for a tool that was deleted during its call.
_INSERT = insert(calls).from_select(
    ["tool", "ok", "at", "content"],
    select(
        tools.c.name, bindparam("ok", type_=Boolean), bindparam("at", type_=Moment), bindparam("content", type_=Text)
    )
    .where(tools.c.name == bindparam("name"))
    .with_for_update(read=True, key_share=True),
)


class ActivityStore(Queries):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._added: Counter[tuple[str, bool]] = Counter()

    def add(self, tool: str, ok: bool, content: dict[str, Any]) -> bool:
        """Returns whether it is time to prune: at a process's first such call, and now and then after it."""
        self._db.note(_INSERT, {"name": tool, "ok": ok, "at": now(), "content": json.dumps(content)})
        self._added[tool, ok] += 1
        return self._added[tool, ok] % _TRIM_EVERY == 1

    def recent(self, tool: str, *, ok: bool, since: datetime, limit: int) -> list[RecentCall]:
        """Newest first."""
        query = select(calls).where(calls.c.tool == tool, calls.c.ok == ok, calls.c.at >= since)
        rows = self._db.rows(query.order_by(calls.c.id.desc()).limit(min(limit, KEPT_PER_OUTCOME)))
        return [RecentCall(id=row.id, at=row.at, tool=tool, ok=ok, **json.loads(row.content)) for row in rows]

    def trim(self, tool: str, ok: bool) -> None:
        """Failures have their own quota, so that a busy tool's successes do not push them out."""
        these = (calls.c.tool == tool, calls.c.ok == ok)
        newest_extra = select(calls.c.id).where(*these).order_by(calls.c.id.desc()).offset(KEPT_PER_OUTCOME).limit(1)
        if extra := self._db.column(newest_extra):
            self._drop(*these, calls.c.id <= extra[0])

    def forget(self, before: datetime) -> bool:
        """Returns whether there was anything to forget. If there is not, it takes no write lock."""
        oldest = self._db.column(select(calls.c.at).order_by(calls.c.id).limit(1))
        if not oldest or oldest[0] >= before:
            return False
        self._drop(calls.c.at < before)
        return True

    def usage(self, names: Sequence[str], days: Sequence[datetime]) -> dict[str, Usage]:
        """`days` holds the start of each day, oldest first."""
        found: dict[str, Usage] = {}
        for start in range(0, len(names), _NAMES_PER_QUERY):
            found |= self._usage(names[start : start + _NAMES_PER_QUERY], days)
        return found

    def _drop(self, *conditions: Any) -> None:
        # Rows that another replica is dropping are left to it, so the two never wait for each other.
        free = select(calls.c.id).where(*conditions).with_for_update(skip_locked=True)
        self._db.change_out_of_turn(delete(calls).where(calls.c.id.in_(free)))

    def _latest(self, name: str, in_those_days: int) -> dict[str, Any]:
        made = select(tools.c.created_at).where(tools.c.name == name).scalar_subquery()
        query = select(audit.c.at, audit.c.outcome, audit.c.duration_ms).filter_by(tool=name, action="call")
        newest = query.where(audit.c.at >= made).order_by(audit.c.at.desc()).limit(min(in_those_days, _TIMED) or 1)
        if not (rows := self._db.rows(newest)) or not in_those_days:
            return {"last_used": rows[0].at if rows else None}
        times = sorted(row.duration_ms for row in rows if row.duration_ms is not None)
        recent = [row.outcome in _FAILED for row in rows[:_JUDGED]]
        ranked = {f"p{rank}_ms": times[math.ceil(len(times) * rank / 100) - 1] for rank in (50, 95) if times}
        return ranked | {"last_used": rows[0].at, "is_failing": sum(recent) >= len(recent) / 4}

    def _usage(self, names: Sequence[str], days: Sequence[datetime]) -> dict[str, Usage]:
        def counted(start: datetime, *conditions: Any) -> Any:
            # An earlier tool of the same name is not this one.
            since = case((tools.c.created_at > start, tools.c.created_at), else_=bindparam(None, start, Moment))
            of_tool = (audit.c.tool == tools.c.name, audit.c.action == "call", audit.c.at >= since)
            return select(func.count()).where(*of_tool, *conditions).scalar_subquery()

        # Each count is one range of an index, which is several times quicker than grouping its rows by day.
        per_day = [counted(start, audit.c.at < end) for start, end in pairwise(days)] + [counted(days[-1])]
        tested = (tools.c.tested_at, tools.c.tested_version, tools.c.test_passed)
        query = select(tools.c.name, *tested, counted(days[0], audit.c.outcome.in_(_FAILED)), *per_day)
        return {
            name: Usage(
                calls=sum(counts),
                failures=failures,
                per_day=tuple(counts),
                last_test=LastTest(at=at, version=version, passed=passed) if at else None,
                **self._latest(name, sum(counts)),
            )
            for name, at, version, passed, failures, *counts in map(
                list, self._db.rows(query.where(tools.c.name.in_(names)))
            )
        }
