"""Keeps real calls for a while, so that a failure can be explained and an edit compared."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from toolkiln.domain.activity import RecentCall, Usage
from toolkiln.domain.base import storable
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import Revision
from toolkiln.services.audit import check_page
from toolkiln.services.backend import Service
from toolkiln.services.secrets import NOT_KEPT, Secrets
from toolkiln_sandbox.values import problem_with

_LARGEST_INPUT = 4000
_LARGEST_RESULT = 1000
_TOO_LARGE = "(too large to keep)"
_MOST_DAYS = 90


class Activity(Service):
    @contextmanager
    def keeping(self, run: Run, case: Case, agent: str | None) -> Iterator[None]:
        """Keep a call, in the same commit as the audit row that is written inside."""
        is_kept = self._backend.settings.keep_calls_days and run.failure != "cancelled"
        content = is_kept and self._content(run, case, agent)
        with self._store.database.one_commit():
            yield
            is_time_to_prune = content and self._store.activity.add(run.tool, run.ok, content)
        if is_time_to_prune:
            self._store.activity.trim(run.tool, run.ok)
            self._store.activity.forget(self._backend.calls_kept_since())

    def keep_refused(self, revision: Revision, case: Case, agent: str | None, error: ToolkilnError) -> None:
        input = _within(case.input, _LARGEST_INPUT, {})
        with self.keeping(Run.outside(revision.name, input, version=revision.version, error=str(error)), case, agent):
            return

    def recent(self, name: str, *, ok: bool, limit: int) -> list[RecentCall]:
        self._actor.require("author", "read recent calls")
        check_page(limit, 0)
        return self._store.activity.recent(name, ok=ok, since=self._backend.calls_kept_since(), limit=limit)

    def failures(self, name: str, limit: int) -> list[RecentCall]:
        found = self.recent(self._head(name).name, ok=False, limit=limit)
        if not self._backend.settings.keep_calls_days:
            raise ToolkilnError(
                "Calls are not kept, since `keep_calls_days` is 0. Raise that setting, "
                f"or look for the errors in `toolkiln audit --tool {name}`."
            )
        return found

    def usage(self, names: Iterable[str], days: int) -> dict[str, Usage]:
        self._actor.require("author", "see how tools are used")
        if not 1 <= days <= _MOST_DAYS:
            raise ToolkilnError(f"`days` must be from 1 to {_MOST_DAYS}.")
        today = date.today()
        midnights = [datetime.combine(today - timedelta(ago), time()) for ago in reversed(range(days))]
        # Through local time, because a day is not always 24 hours long.
        starts = [midnight.astimezone(UTC) for midnight in midnights]
        return self._store.activity.usage(list(map(storable, [names] if isinstance(names, str) else names)), starts)

    def _content(self, run: Run, case: Case, agent: str | None) -> dict[str, Any]:
        kept = [_within(run.input, _LARGEST_INPUT, {}), _within(run.result, _LARGEST_RESULT, _TOO_LARGE), run.error]
        secrets = Secrets(self._backend, self._actor)
        try:
            # Arguments may hold a secret that this tool was never given.
            input, result, error = secrets.scrub_value(kept, after_run=run.sandbox is not None)
        except ToolkilnError:
            input, result, error = {}, None, run.error and NOT_KEPT
        content = {"version": run.version, "actor": self._actor.name, "agent": agent, "failure": run.failure}
        return content | {"input": input, "is_repeatable": input == case.input, "result": result, "error": error}


def _within(value: Any, characters: int, instead: Any) -> Any:
    # The first check gives up early on a huge value; the second is exact.
    is_small = not problem_with(value, characters) and len(json.dumps(value, ensure_ascii=False)) <= characters
    return value if is_small else instead
