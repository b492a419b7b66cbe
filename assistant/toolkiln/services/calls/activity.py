"""Keeps real calls for a while, so that a failure can be explained and an edit compared."""

import json
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from toolkiln.domain.activity import RecentCall, Usage
from toolkiln.domain.base import storable
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import Revision
from toolkiln.services.access.audit import check_page
from toolkiln.services.access.disclosure import Disclosure, hide_passwords, without_passwords
from toolkiln.services.access.secrets import NOT_KEPT, Secrets
from toolkiln.services.backend import Service
from toolkiln.services.calls.ledger import Keep
from toolkiln_sandbox.values import problem_with

_LARGEST_INPUT = 4000
_LARGEST_RESULT = 1000
_TOO_LARGE = "(too large to keep)"
_MOST_DAYS = 90


class Activity(Service):
    def keeping(self, revision: Revision, run: Run, case: Case, agent: str | None) -> Keep | None:
        """What stores the call, unless it is not to be kept."""
        if not self._backend.settings.keep_calls_days or run.failure == "cancelled":
            return None
        content = self._content(revision, run, case, agent)

        def keep() -> None:
            if self._store.activity.add(run.tool, run.ok, content):
                self._store.activity.trim(run.tool, run.ok)
                self._store.activity.forget(self._backend.calls_kept_since())

        return keep

    def refusal(self, revision: Revision, case: Case, agent: str | None, error: ToolkilnError) -> Keep | None:
        input = _within(case.input, _LARGEST_INPUT, {})
        run = Run.outside(revision.name, input, version=revision.version, error=str(error))
        return self.keeping(revision, without_passwords(revision.input_schema, run), case, agent)

    def recent(self, name: str, *, ok: bool, limit: int) -> list[RecentCall]:
        """With everyone's values. `Disclosure` says who may see them."""
        self._actor.require("author", "read recent calls")
        check_page(limit, 0)
        return self._store.activity.recent(name, ok=ok, since=self._backend.calls_kept_since(), limit=limit)

    def failures(self, name: str, limit: int) -> list[RecentCall]:
        head, disclosure = self._head(name), self._use(Disclosure)
        found = [disclosure.recent_call(call, head.source) for call in self.recent(head.name, ok=False, limit=limit)]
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

    def _content(self, revision: Revision, run: Run, case: Case, agent: str | None) -> dict[str, Any]:
        kept = [_within(run.input, _LARGEST_INPUT, {}), _within(run.result, _LARGEST_RESULT, _TOO_LARGE), run.error]
        is_masked = run.input and run.input != case.input
        if is_masked and (passwords := hide_passwords(revision.input_schema, case.input)[1]):
            kept = passwords.value(kept)
        secrets = self._use(Secrets)
        try:
            # Arguments may hold a secret that this tool was never given.
            input, result, error = secrets.scrub_value(kept, after_run=run.sandbox is not None)
        except ToolkilnError:
            input, result, error = {}, None, run.error and NOT_KEPT
        content = {"version": run.version, "actor": self._actor.name, "agent": agent, "failure": run.failure}
        content |= {"user": self._actor.user, "conversation": self._job.conversation}
        return content | {"input": input, "is_repeatable": input == case.input, "result": result, "error": error}


def _within(value: Any, characters: int, instead: Any) -> Any:
    # The first check gives up early on a huge value; the second is exact.
    is_small = not problem_with(value, characters) and len(json.dumps(value, ensure_ascii=False)) <= characters
    return value if is_small else instead
