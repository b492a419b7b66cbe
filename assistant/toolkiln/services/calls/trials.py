"""Runs that have no side effect, for comparing revisions and trying edge inputs."""

import re
import time
from functools import cached_property

from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import Revision
from toolkiln.services.backend import Service
from toolkiln.services.calls.route import Calls
from toolkiln.services.library.authoring import Authoring

_SECONDS = 20
_SELF_CONTAINED = frozenset(
    """
    __future__ base64 bisect calendar collections csv dataclasses datetime decimal difflib enum fractions functools
    hashlib heapq html itertools json math operator pydantic random re secrets statistics string textwrap time typing
    unicodedata uuid zoneinfo
    """.split()  # noqa: SIM905 - one name a line would fill a screen
)


class NotTried(Exception):
    """Says why an input could not be run harmlessly."""


class NeedsNetwork(NotTried):
    """The tool's requests are not those of any recording of this input."""


class Trials(Service):
    """One batch of runs. Together they take a bounded time, however slow the tool."""

    def run(self, revision: Revision, case: Case) -> Run:
        self._actor.require("author", "test tools")
        if time.monotonic() > self._deadline:
            raise NotTried(f"comparing stops after {_SECONDS} s")
        self._check(revision)
        try:
            run = self._use(Calls).run(revision, case, "compare")
        except ToolkilnError as error:
            raise NotTried(str(error)) from None
        if run.failure == "cancelled":
            raise ToolkilnError(run.error)
        if run.failure == "unrecorded" or (run.blocked and revision.grants.systems):
            raise NeedsNetwork("it needs the network, and a request could repeat a side effect")
        return run

    @cached_property
    def _deadline(self) -> float:
        return time.monotonic() + _SECONDS

    def _check(self, revision: Revision) -> None:
        grants = revision.grants
        # Hosts and connections do not count, because these runs get none.
        if (grants.credentials or grants.read or grants.packages) and not self._could_restore(revision):
            extra = grants.beyond(self._use(Authoring).granted(revision.name))
            if lacking := extra.model_copy(update={"hosts": (), "connections": (), "read_posts": ()}).in_words():
                raise NotTried(f"{revision.name} does not have the grant to {' or '.join(lacking)}")
        if self._backend.mode == "process" and not _is_self_contained(revision):
            raise NotTried("it may use files or the network, and the process sandbox cannot prevent a side effect")

    def _could_restore(self, revision: Revision) -> bool:
        """An admin who may roll back to a version, with its grants, may see first what it would do."""
        versions = self._store.tools.versions(revision.name) if self._actor.has("admin") else []
        return any(one.published_at and one.version == revision.version for one in versions)


def _is_self_contained(revision: Revision) -> bool:
    modules = {name.partition(".")[0] for name in revision.imports}
    return modules <= _SELF_CONTAINED and not revision.grants and not re.search(r"\bopen\b", revision.code)
