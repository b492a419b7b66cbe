"""One pass through the sandbox, reported with its secrets masked. `route.py` decides whether there may be one."""

import os
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from itertools import starmap
from typing import TYPE_CHECKING

from toolkiln import languages
from toolkiln.domain.files import ReturnedFile
from toolkiln.domain.runs import Case, Run
from toolkiln.domain.tools import Revision
from toolkiln.masking.redaction import Redactor
from toolkiln.services.access import paths
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service, call_id_of
from toolkiln.services.calls.mediator import Mediator
from toolkiln.services.connections.access import Access
from toolkiln.services.connections.urls import base_of
from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import NO_EXPECTED_ERROR, Outcome
from toolkiln_sandbox.policy import Policy, Program, Surroundings
from toolkiln_sandbox.screen.header import can_be_listed
from toolkiln_sandbox.slots import Bulk
from toolkiln_sandbox.values import problem_with

if TYPE_CHECKING:
    from toolkiln.services.calls.recordings.tape import Tape


class Attempts(Service):
    def run(
        self,
        revision: Revision,
        case: Case,
        access: Access,
        around: Surroundings | None = None,
        tape: "Tape | None" = None,
        *,
        is_test: bool,
    ) -> Run:
        """A run that succeeds updates `around.state`."""
        online = tape.is_online if tape else not (around and around.only_check)
        runtime = languages.named(revision.language).runtime
        program = Program(revision.code, revision.entry, revision.imports, revision.packages, runtime)
        policy = self._policy(revision, access, online=online, is_test=is_test)
        around = around or Surroundings(deepcopy(case.state or {}))
        if revision.takes_context:
            around = self._with_identity(around, revision, case, tape)
        if tape or (online and (access.links or access.bound or access.only_reads or self._backend.around_real_writes)):
            around = replace(around, mediator=Mediator(self._backend, revision, access, tape))
            around = replace(around, course=tape.course) if tape else around
        with closing(Bulk()) as bulk:
            with self._backend.sandboxed() as sandbox:
                outcome = sandbox.call(program, case.input, policy, self._job.cancel, replace(around, bulk=bulk))
            redactor = tape.scrubber.redactor if tape else self._use(Secrets).redactor_for_run(access.credentials)
            if leak := _leak_in(outcome, redactor):
                outcome = replace(outcome, value=None, files={}, failure="result", error=leak)
            elif outcome.state:
                around.state.update(outcome.state)
            return _with_hint(self._report(revision, case, outcome, redactor), access)

    def _with_identity(self, around: Surroundings, revision: Revision, case: Case, tape: "Tape | None") -> Surroundings:
        if tape:
            # A test's id is part of its requests, so it must be the same when those are sent or replayed.
            call_id = call_id_of(tape.course.seed)
        else:
            is_call = not (around.only_check or problem_with(case.input, limits.INPUT_BYTES))
            call_id = self._job.next_call_id(revision.name, case.input) if is_call else ""
        user = case.user or self._actor.user or (tape and tape.tester) or self._actor.name
        return replace(around, user=user, call_id=call_id)

    def _policy(self, revision: Revision, access: Access, *, online: bool, is_test: bool) -> Policy:
        grants, settings = revision.grants, self._backend.settings
        # An admin chose where a connection points, so that may be internal. The mediator keeps the tool under its URL.
        linked = tuple(base_of(link.connection.url).host for link in access.apis)
        return Policy(
            timeout=min(revision.timeout, settings.max_timeout),
            memory_mb=min(revision.memory_mb, settings.max_memory_mb),
            hosts=grants.hosts + linked if online else (),
            internal_hosts=grants.internal_hosts + linked,
            read=grants.read and paths.recheck(grants.read, self._backend, grants.links),
            skips_hidden=access.only_reads,
            environment=access.environment,
            owner=self._actor.name,
            is_test=is_test,
            withheld=self._withheld_from(access.environment) if is_test else (),
        )

    def _withheld_from(self, given: dict[str, str]) -> set[str]:
        known = {*os.environ, *self._store.credentials.sealed()} - {*given, "TZ"}
        return set(filter(can_be_listed, known))

    def _report(self, revision: Revision, case: Case, outcome: Outcome, redactor: Redactor) -> Run:
        ok = outcome.failure is None
        result, error = redactor.value(outcome.value), outcome.error and redactor.text(outcome.error)
        if outcome.is_slip and case.kind == "error":
            error = f"{error}\n{NO_EXPECTED_ERROR}"
        is_unusable = outcome.failure == "arguments" and problem_with(case.input, limits.INPUT_BYTES)
        masked = redactor.names_in([None if result is outcome.value else outcome.value, outcome.error, outcome.output])
        return Run(
            tool=revision.name,
            version=revision.version,
            input={} if is_unusable else redactor.value(case.input),
            user=case.user or self._actor.user,
            starting_state=redactor.value(case.state),
            ok=ok,
            # Compared after redaction, so that an expected value cannot be used to guess a secret.
            matched=case.is_met_by(result, outcome.failure, error, fits=revision.accepts(list(case.input)))
            and not outcome.is_slip,
            expect_kind=case.kind if case.has_expect else None,
            expect=redactor.value(case.expect),
            result=result,
            files=tuple(starmap(ReturnedFile.of, outcome.files.items())),
            error=error,
            failure=outcome.failure,
            is_slip=outcome.is_slip,
            output=redactor.text(outcome.output),
            duration_ms=round(outcome.seconds * 1000, 2),
            peak_memory_mb=outcome.peak_memory_mb,
            hosts=tuple(map(redactor.text, outcome.contacted)),
            blocked=tuple(map(redactor.text, outcome.blocked)),
            sandbox=self._backend.mode,
            masked=tuple(dict.fromkeys([*masked, *outcome.stripped])),
        )


def _leak_in(outcome: Outcome, redactor: Redactor) -> str | None:
    """Files and state are refused, and not masked, since masking would break most formats."""
    contents = [data.decode(errors="replace") for data in outcome.files.values()]
    if secrets := redactor.names_in([*outcome.files, *contents]):
        return f"A returned file cannot hold a secret, and one holds {', '.join(secrets)}. Keep it out of there."
    if outcome.state and (secrets := redactor.names_in(outcome.state)):
        return f"State cannot hold a secret, and this holds {', '.join(secrets)}. Keep it out of there."
    return None


def _with_hint(run: Run, access: Access) -> Run:
    """Nothing else would show that a tool failed because it holds a placeholder."""
    if run.failure != "exception" or run.passed or not access.bound:
        return run
    commands = " or ".join(f"`toolkiln credentials unbind {name}`" for name in access.bound)
    hint = (
        f"The tool holds only a placeholder for {', '.join(access.bound)}. If it needs the value itself, "
        f"as to split it, sign with it or keep a session's cookies, run {commands}."
    )
    return run.model_copy(update={"error": f"{run.error}\n{hint}"})
