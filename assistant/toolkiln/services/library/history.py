"""A tool's versions: comparing two, and going back to one."""

import re
from collections.abc import Iterator

from toolkiln.domain import diffs, signatures
from toolkiln.domain.activity import RecentCall
from toolkiln.domain.diffs import Comparison, Diff, Rollback, Verdict, what_it_gave
from toolkiln.domain.errors import Conflict, NotFound, ToolkilnError
from toolkiln.domain.runs import Case, Example, Run
from toolkiln.domain.tools import Revision, Version, live_last
from toolkiln.services.access.clearance import Clearance
from toolkiln.services.access.disclosure import Disclosure
from toolkiln.services.backend import Service
from toolkiln.services.calls.activity import Activity
from toolkiln.services.calls.route import Calls
from toolkiln.services.calls.trials import NeedsNetwork, NotTried, Trials
from toolkiln.services.library.examples import Examples

_CALLS_COMPARED = 20
# A coin that falls the same way this often is rarer than one in ten thousand.
_RERUNS_IF_RANDOM = 14
_RANDOM = re.compile(r"\b(random\w*|getRandomValues|uuid|secrets|urandom|sample|shuffle|hash|set)\b")


class History(Service):
    def versions(self, name: str) -> list[Version]:
        self._actor.require("author", "read a tool's history")
        return self._store.tools.versions(self._head(name).name)

    def revision(self, name: str, version: int) -> Revision:
        known = [one.version for one in self.versions(name)]
        if version in known and (revision := self._store.tools.revision(name, version)):
            return revision
        raise NotFound(f"{name} has no version {version!r}. Its newest is v{max(known)}.")

    def diff(self, name: str, old: int | None = None, new: int | None = None) -> Diff:
        after = self._head(name) if new is None else self.revision(name, new)
        return self.between(self.revision(name, self._predecessor(after) if old is None else old), after)

    def between(self, old: Revision, new: Revision) -> Diff:
        """`new` may be a draft that has not been saved."""
        self._actor.require("author", "compare versions")
        trials, tool = self._use(Trials), self._store.tools.get(old.name)
        examples = self._use(Examples)
        to_old = signatures.renames(new, old) | examples.renames(old)
        to_new = signatures.renames(old, new) | examples.renames(new)

        def compared(case: Case, call: RecentCall | None) -> Comparison:
            if call and not call.is_repeatable:
                found = _skipped(case, "its arguments were not kept whole")
            else:
                found = _compare(trials, case, (old, case.renamed(to_old)), (new, case.renamed(to_new)))
            return self._use(Disclosure).comparison(found, call, old.source) if call else found

        return Diff(
            tool=new.name,
            old_version=old.version,
            new_version=new.version,
            code=diffs.of_code(old, new),
            schema_changes=tuple(signatures.changes(old, new)),
            wider_grants=tuple(diffs.wider_grants(old, new)),
            other_changes=tuple(diffs.other_changes(old, new)),
            comparisons=tuple(compared(case, call) for case, call in self._inputs(old)),
            agents=tool.agents if tool else (),
        )

    def live_before(self, name: str) -> int:
        if earlier := live_last(one for one in self.versions(name) if not one.is_live):
            return earlier
        raise ToolkilnError(f"No other version of {name} was ever published, so there is none to go back to.")

    def once_published(self, name: str, version: int) -> Revision:
        """The revision, if this actor may roll back to it or pin an agent to it."""
        self._actor.require("author", "roll back tools")
        target = self.revision(name, version)
        published = [one.version for one in self.versions(name) if one.published_at]
        if version not in published:
            choices = ", ".join(f"v{number}" for number in published)
            advice = f"These were: {choices}." if published else "Test it, then publish it."
            raise ToolkilnError(f"{name} v{version} was never published, so no agent can use it. {advice}")
        if diffs.wider_grants(self._live(name), target):
            self._actor.require("admin", "go back to a version with wider grants")
        return target

    def rollback(self, name: str, version: int, digest: str | None = None) -> Rollback:
        """`digest` names the version that the user was shown, if they were asked."""
        tried = self.once_published(name, version)
        try:
            self._use(Calls).make_ready(tried)
        except ToolkilnError as error:
            error.args = (f"Nothing was changed, since {name} v{version} cannot run. {error}",)
            raise
        failing, unchecked = self._try_examples(tried)
        with self._store.transaction():
            target, live, head = self.once_published(name, version), self._live(name), self._head(name)
            if target.digest != (digest or tried.digest):
                raise Conflict(f"{name} was replaced in the meantime. Nothing was changed. Look at it, then ask again.")
            if (live.version, head.version) != (version, version):
                self._store.tools.make_live(target)
                self._use(Clearance).withdraw(name)
                detail = {"digest": target.digest, "from": live.version, "granted": diffs.wider_grants(live, target)}
                self._audit("rollback", target, detail=detail | {"failing_examples": list(failing)})
            tool = self._store.tools.get(name)
        return Rollback(
            **dict(tool or {}),
            replaced_version=live.version,
            wider_grants=tuple(diffs.wider_grants(live, target)),
            failing=tuple(failing.values()),
            unchecked=tuple(unchecked),
            set_aside=head.version if head.version != live.version else None,
        )

    def _try_examples(self, revision: Revision) -> tuple[dict[int, str], list[str]]:
        trials = self._use(Trials)
        renames = self._use(Examples).renames(revision)
        failing, unchecked = {}, []
        for example in self._use(Examples).to_run(revision):
            try:
                if not (run := trials.run(revision, example.renamed(renames))).passed:
                    failing[example.id] = f"{example.in_words()}, and gives {run.outcome}"
            except NotTried as reason:
                unchecked.append(f"example {example.id}: {reason}")
        return failing, unchecked

    def _predecessor(self, revision: Revision) -> int:
        """The live version; for the live one itself, the one that it replaced."""
        others = [one for one in self.versions(revision.name) if one.version != revision.version]
        if not others:
            raise ToolkilnError(f"{revision.name} has only one version, so there is nothing to compare it with.")
        earlier = [one.version for one in others if one.version < (revision.version or 0)]
        return live_last(others) or max(earlier, default=others[-1].version)

    def _inputs(self, revision: Revision) -> Iterator[tuple[Case, RecentCall | None]]:
        """The examples, then recent calls with other inputs."""
        name = revision.name
        examples, activity = self._store.examples.of(name), self._use(Activity)
        yield from ((example, None) for example in examples)
        seen = {example.key for example in examples}
        for ok in (True, False):
            calls = {call.as_case(revision).key: call for call in activity.recent(name, ok=ok, limit=100)}
            for key in [key for key in calls if key not in seen][:_CALLS_COMPARED]:
                seen.add(key)
                yield calls[key].as_case(revision), calls[key]


def _compare(trials: Trials, case: Case, old: tuple[Revision, Case], new: tuple[Revision, Case]) -> Comparison:
    before = None
    try:
        before = trials.run(*old)
        after = trials.run(*new)
        verdict = _verdict(trials, old, before, after)
    except NotTried as reason:
        is_news = before and isinstance(reason, NeedsNetwork)
        return _skipped(case, "its requests have changed, so no recording answers them" if is_news else str(reason))
    return Comparison(example=_number(case), input=case.input, verdict=verdict, old=before, new=after)


def _verdict(trials: Trials, old: tuple[Revision, Case], before: Run, after: Run) -> Verdict:
    samples, result = [what_it_gave(before)], what_it_gave(after)
    if not diffs.differs(samples, result):
        return "same"
    if before.matched != after.matched:
        return "changed"
    # The old code runs on both sides of the new, so a clock that moved for the one has moved for the other.
    for _ in range(_RERUNS_IF_RANDOM if _RANDOM.search(old[0].code) else 2):
        samples.append(what_it_gave(trials.run(*old)))
        if not diffs.differs(samples, result):
            return "varies"
    return "changed"


def _skipped(case: Case, reason: str) -> Comparison:
    return Comparison(example=_number(case), input=case.input, verdict="skipped", reason=reason)


def _number(case: Case) -> int | None:
    return case.id if isinstance(case, Example) else None
