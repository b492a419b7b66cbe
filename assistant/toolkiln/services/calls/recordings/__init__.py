"""How a network tool is tested: reads are recorded, writes wait for a yes, and examples replay offline."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from toolkiln.domain.base import count, storable
from toolkiln.domain.errors import ToolkilnError, without_retry
from toolkiln.domain.runs import Case, Example, Run
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Exchange, Hold, Network, Recording
from toolkiln.services.backend import Service
from toolkiln.services.connections.access import Access, Accesses
from toolkiln_sandbox import limits
from toolkiln_sandbox.values import problem_with

if TYPE_CHECKING:
    from toolkiln.services.calls.recordings.scrubbing import Scrubber
    from toolkiln.services.calls.recordings.tape import Tape

Attempt = Callable[[Access, "Tape"], Run]
"""Runs the tool once."""

_REQUESTS_LISTED = 100


class Recordings(Service):
    def may_test_as(self, user: str | None) -> bool:
        """Whether this actor may see what the real systems hold for that end user."""
        if user in (None, self._actor.user, self._actor.name) or self._actor.has("admin"):
            return True
        return bool((token := self._store.tokens.get(self._actor.name)) and token.for_users)

    def replays(self, revision: Revision, case: Case, network: Network) -> bool:
        """Whether this test will run offline."""
        if network.offline is not None or network.send or network.reply is not None:
            return bool(network.offline)
        return isinstance(case, Example) and bool(self._store.recordings.of(revision.name, self._key(revision, case)))

    def replay(self, revision: Revision, case: Case, attempt: Attempt, *, is_test: bool) -> Run:
        """An example holds if it passes on one of its input's recordings, and no newer live test has failed so."""
        from toolkiln.services.calls.recordings.replay import Replay

        runs = []
        for number, recording in self._stored(revision, case):
            access = self._use(Accesses).replayed(revision, recording.places if recording else {})
            tape = Replay(revision, self._scrubber(revision, access, case), recording, access.credentials, _given(case))
            run = _with_requests(attempt(access, tape), tape)
            if run.ok and (skipped := tape.skipped_write()):
                run = run.model_copy(update={"ok": False, "result": None, "failure": "unrecorded", "error": skipped})
            if run.failure == "unrecorded":
                advice = f"To record it{' again' * bool(recording)}, run `{command_to_test(run)}`."
                blocked = (*run.blocked, *map(tape.scrubber.redactor.text, tape.refused))
                run = run.model_copy(update={"matched": None, "blocked": blocked, "error": f"{run.error}\n{advice}"})
            elif run.matched is not False or run.failure == "cancelled":
                if is_test and run.matched and number:
                    self._store.recordings.prefer(number)
                return run
            elif recording and recording.failed:
                return run
            runs.append(run)
        return min(runs, key=lambda run: run.failure == "unrecorded")

    def record(self, revision: Revision, case: Case, network: Network, access: Access, attempt: Attempt) -> Run:
        from toolkiln.services.calls.recordings.live import Live
        from toolkiln.services.calls.recordings.replies import supplied

        key = self._key(revision, case)
        reply = None if network.reply is None else supplied(network.reply)
        hold = self._claim(revision, key, network.send)
        # A fresh test starts afresh, unless that would offer a write that has been sent already.
        if hold and not (network.send or reply or any(one.was_written for one in hold.so_far.exchanges)):
            hold = None
        for earlier in _clocks_to_try(hold):
            scrubber, stand_in = self._scrubber(revision, access, case), self._backend.stand_in
            tape = Live(
                revision, scrubber, earlier, access.places, send=bool(network.send), reply=reply, stand_in=stand_in
            )
            run = _with_requests(attempt(access, tape), tape)
            if not (run.failure == "held" and tape.is_unanswered):
                break
        recording = tape.recording()
        for exchange in tape.sent_now(recording) if recording else ():
            self._backend.on_write(exchange)
        with after_writes_of(run):
            return self._keep_what_came(
                revision, key, run, tape.hold(), recording, is_unseen=bool(network.send and not hold)
            )

    def _keep_what_came(
        self, revision: Revision, key: str, run: Run, hold: Hold | None, recording: Recording | None, *, is_unseen: bool
    ) -> Run:
        if run.failure == "held" and hold:
            sealed = self._backend.vault.seal(hold.model_dump_json())
            self._store.holds.put(hold.request.id, revision, key, self._actor.name, sealed)
            return _held(run, hold, is_unseen=is_unseen)
        # A failed run's replies are kept too: they stand against an older pass, and a repair can be tested on them.
        if run.failure not in ("cancelled", "connection") and (run.passed or run.requests):
            self._keep(revision, key, recording, run)
        return run

    def newest(self, revision: Revision, case: Case) -> tuple[Exchange, ...]:
        """What passed in the last live test of this input, without its secrets."""
        _, recording = next(self._stored(revision, case))
        return recording.exchanges if recording else ()

    def unsent(self, name: str) -> list[str]:
        """The writes that have met only made-up replies."""
        writes = self._store.recordings.writes(name)
        return [line for line, is_supplied in writes if is_supplied and (line, False) not in writes]

    def caveats(self, revision: Revision) -> list[str]:
        """What to tell whoever publishes a tool that has not met its service in every way."""
        unsent = self.unsent(revision.name)
        listed = ", ".join(unsent[:3]) + f" and {len(unsent) - 3} more" * (len(unsent) > 3)
        replayed = self._store.recordings.only_replayed(revision)
        return [
            *[f"{count(replayed, 'example')} passed only on a recording, with no network."] * bool(replayed),
            *[f"Tested with a supplied reply, and not sent: {listed}."] * bool(unsent),
        ]

    def _keep(self, revision: Revision, key: str, recording: Recording | None, run: Run) -> None:
        stored, failed = self._store.recordings, not (run.passed or run.not_sent)
        if recording is None:
            self._job.report("This test was not recorded: its traffic is too large, or cannot be searched for secrets.")
        seed = recording and recording.seed and self._backend.vault.seal(recording.seed)
        with self._store.transaction():
            if failed:
                stored.doubt(revision.name, key)
            if recording:
                tester = self._actor.name if revision.takes_context and not run.user else ""
                kept = recording.model_copy(update={"seed": seed, "failed": failed, "tester": tester})
                number = stored.add(revision.name, key, kept, revision.digest)
                if run.matched:
                    stored.prefer(number)
            elif failed:
                stored.drop_all(revision.name, key)

    def _stored(self, revision: Revision, case: Case) -> Iterator[tuple[int | None, Recording | None]]:
        numbers = self._visible(revision.name, self._key(revision, case), case.user)
        if not numbers:
            yield None, None
        for number in numbers:
            recording = self._store.recordings.get(number)
            yield number, recording and recording.model_copy(update={"seed": self.unsealed(recording.seed)})

    def _visible(self, tool: str, key: str, user: str | None) -> list[int]:
        """Every author sees an example's result, but not what the other tests of a customer's data showed."""
        stored = self._store.recordings
        if self.may_test_as(user):
            return stored.of(tool, key)
        of_examples, visible = stored.of(tool, key, only_of_examples=True), []
        for number in stored.of(tool, key):
            if number in of_examples:
                visible.append(number)
            elif (hidden := stored.get(number)) and hidden.failed:
                # It still stands against the older passes.
                break
        return visible

    def _claim(self, revision: Revision, key: str, send: bool | str) -> Hold | None:
        """A hold is used once, so that one yes sends one request."""
        sealed = self._store.holds.claim(revision, key, self._actor.name, send if isinstance(send, str) else None)
        content = self.unsealed(sealed or "")
        return Hold.model_validate_json(content) if content else None

    def unsealed(self, sealed: str) -> str:
        """Empty once the vault's key has changed. The test then starts afresh."""
        with suppress(ToolkilnError):
            return sealed and self._backend.vault.unseal(sealed)
        return ""

    def _key(self, revision: Revision, case: Case) -> str:
        """An example that is being tried under new parameter names keeps its recordings."""
        if isinstance(case, Example):
            return self._store.recordings.key_of_example(revision.name, case.id) or case.key
        return "" if problem_with(case.input, limits.INPUT_BYTES) else case.key

    def _scrubber(self, revision: Revision, access: Access, case: Case) -> "Scrubber":
        from toolkiln.services.calls.recordings.scrubbing import Scrubber

        return Scrubber(access.credentials, _given(case), self._backend.vault.last_known(), revision.source)


@contextmanager
def after_writes_of(run: Run) -> Iterator[None]:
    """A failure to store what a test showed must not invite a second test, which would send its writes again."""
    try:
        yield
    except ToolkilnError as error:
        if sent := [f"{one.method} {one.url}" for one in run.requests if one.is_write and one.how == "sent"]:
            done = f"{', '.join(sent)} was sent, but the test could not be stored."
            raise ToolkilnError(f"{done} {without_retry(str(error))}") from None
        raise


def _clocks_to_try(hold: Hold | None) -> list[Hold | None]:
    """Today's first, since a service refuses a stale timestamp. Then the earlier one, for bytes that hide a time."""
    if hold is None:
        return [None]
    today = hold.model_copy(update={"so_far": hold.so_far.model_copy(update={"readings": {}})})
    # A connection that cannot be read is opened anew by each try.
    can_repeat = hold.request.is_readable and all(one.request.is_readable for one in hold.so_far.exchanges)
    return [today, hold] if hold.so_far.readings and can_repeat else [today]


def _given(case: Case) -> str:
    usable = {} if problem_with(case.input, limits.INPUT_BYTES) else case.input
    return json.dumps([usable, case.expect], ensure_ascii=False)


def _with_requests(run: Run, tape: "Tape") -> Run:
    asked = tape.asked()
    listed = [one for place, one in enumerate(asked) if one.is_write or place < _REQUESTS_LISTED]
    return run.model_copy(update={"requests": tuple(listed), "not_sent": any(one.how == "supplied" for one in asked)})


def _held(run: Run, hold: Hold, *, is_unseen: bool) -> Run:
    request = hold.request
    lines = [
        "This request was not sent:",
        request.in_words(),
        *["Only a request that has been shown can be sent, and this one had not been."] * is_unseen,
        "To send it, test again with --send (send=True)."
        + " To answer it yourself, use --reply JSON (reply=...)." * request.is_readable,
    ]
    return run.model_copy(update={"held": request, "matched": None, "error": "\n".join(lines)})


def command_to_test(run: Run) -> str:
    given = storable(json.dumps(run.input, ensure_ascii=False))
    return f"toolkiln tools test {run.tool} --input {shlex.quote(given) if len(given) < 500 else 'JSON'}"
