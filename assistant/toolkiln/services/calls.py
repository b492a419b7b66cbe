"""The one route to a run: resolve credentials, run, redact, audit."""

import os
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from toolkiln.domain.agents import Consent, NeedsConsent
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.redaction import Redactor
from toolkiln.domain.runs import Case, Example, Run
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Network
from toolkiln.services import paths
from toolkiln.services.activity import Activity
from toolkiln.services.backend import Service
from toolkiln.services.clearance import Clearance
from toolkiln.services.recordings import Recordings
from toolkiln.services.secrets import Secrets
from toolkiln_sandbox import limits
from toolkiln_sandbox.outcome import NO_EXPECTED_ERROR, Outcome
from toolkiln_sandbox.policy import Policy, Program, Surroundings
from toolkiln_sandbox.screen.header import can_be_listed
from toolkiln_sandbox.values import problem_with

if TYPE_CHECKING:
    from toolkiln.services.recordings.tape import Tape

_WRITES_KEPT = 20


def consent_to(revision: Revision, case: Case) -> Consent:
    return Consent(tool=revision.name, input=case.input, digest=revision.digest)


class Calls(Service):
    def run(
        self,
        revision: Revision,
        case: Case,
        action: Literal["test", "compare", "call"],
        agent: str | None = None,
        *,
        consent: Consent | None = None,
        around: Surroundings | None = None,
        network: Network | None = None,
    ) -> Run:
        """Only a `call` gives the tool connections. A `test` holds back its writes, and a `compare` only replays.

        A run that succeeds updates `around.state`.
        """
        if action != "call":
            self._actor.require("author", "test tools")
        elif revision.approval and not (consent and consent.covers(consent_to(revision, case))):
            self._audit(action, revision, outcome="unapproved", agent=agent)
            raise NeedsConsent(consent_to(revision, case))
        if action == "test" and not isinstance(case, Example):
            Secrets(self._backend, self._actor).refuse_masks_in_test(case)
        try:
            if action == "call" or not revision.grants.hosts:
                run = self._attempt(revision, case, self.make_ready(revision), around, is_test=action != "call")
            else:
                run = self._mediated(revision, case, around, network or Network(), is_test=action == "test")
        except NeedsConsent:
            self._audit(action, revision, outcome="unapproved", agent=agent)
            raise
        except KeyboardInterrupt:
            # The tool may have done part of its work.
            self._audit(action, revision, outcome="failed", agent=agent, detail={"failure": "cancelled"})
            raise
        except ToolkilnError as error:
            self._audit(action, revision, outcome="refused", agent=agent, detail={"error": str(error)})
            if action == "call":
                Activity(self._backend, self._actor).keep_refused(revision, case, agent, error)
            raise
        outcome = "ok" if run.passed else "mismatch" if run.ok else "held" if run.held else "failed"
        columns = {"duration_ms": run.duration_ms, "peak_memory_mb": run.peak_memory_mb, "hosts": run.hosts}
        detail = self._detail(revision, run)
        with Activity(self._backend, self._actor).keeping(run, case, agent) if action == "call" else nullcontext():
            self._audit(action, revision, outcome=outcome, agent=agent, detail=detail, **columns)
        return run

    def missing_credentials(self, revision: Revision) -> list[str]:
        stored = self._store.credentials.sealed()
        return [name for name in revision.grants.credentials if name not in stored]

    def make_ready(self, revision: Revision) -> dict[str, str]:
        """Check the revision's files and packages, and return its credentials."""
        Clearance(self._backend, self._actor).require(revision)
        wanted = revision.grants.credentials
        credentials = self._backend.vault.values(wanted) if wanted else {}
        if missing := [name for name in wanted if name not in credentials]:
            raise ToolkilnError(
                f"{revision.name} needs the credential {', '.join(missing)}, which is not set. "
                f"Set it with `toolkiln credentials set {missing[0]}`."
            )
        if revision.grants.hosts or revision.grants.read:
            Secrets(self._backend, self._actor).require_masking()
        self._check_files_and_packages(revision)
        return credentials

    def _check_files_and_packages(self, revision: Revision) -> None:
        paths.recheck(revision.grants.read, self._backend, revision.grants.links)
        if revision.packages:
            with self._backend.sandboxed():
                self._backend.environments.install(revision.packages, self._job.report, self._job.cancel)

    def _mediated(
        self, revision: Revision, case: Case, around: Surroundings | None, network: Network, *, is_test: bool
    ) -> Run:
        def attempt(credentials: dict[str, str], tape: "Tape") -> Run:
            return self._attempt(revision, case, credentials, replace(around or Surroundings(), mediator=tape), tape)

        recordings = Recordings(self._backend, self._actor, self._job)
        if is_test and not recordings.replays(revision, case, network):
            return recordings.record(revision, case, network, self.make_ready(revision), attempt)
        Clearance(self._backend, self._actor).require(revision)
        self._check_files_and_packages(revision)
        return recordings.replay(revision, case, attempt, is_test=is_test)

    def _attempt(
        self,
        revision: Revision,
        case: Case,
        credentials: dict[str, str],
        around: Surroundings | None,
        tape: "Tape | None" = None,
        *,
        is_test: bool = True,
    ) -> Run:
        outcome = self._in_sandbox(
            revision, case, credentials, around, online=not tape or tape.is_online, is_test=is_test
        )
        redactor = tape.scrubber.redactor if tape else Secrets(self._backend, self._actor).redactor_for_run(credentials)
        if around and outcome.state:
            around.state.update(redactor.value(outcome.state))
        return self._report(revision, case, outcome, redactor)

    def _in_sandbox(
        self,
        revision: Revision,
        case: Case,
        credentials: dict[str, str],
        around: Surroundings | None,
        *,
        online: bool,
        is_test: bool,
    ) -> Outcome:
        grants, settings = revision.grants, self._backend.settings
        program = Program(revision.code, revision.entry, revision.imports, revision.packages)
        policy = Policy(
            timeout=min(revision.timeout, settings.max_timeout),
            memory_mb=min(revision.memory_mb, settings.max_memory_mb),
            hosts=grants.hosts if online else (),
            internal_hosts=grants.internal_hosts,
            read=grants.read and paths.recheck(grants.read, self._backend, grants.links),
            environment=credentials,
            is_test=is_test,
            withheld=self._withheld_from(credentials) if is_test else (),
        )
        with self._backend.sandboxed() as sandbox:
            return sandbox.call(program, case.input, policy, self._job.cancel, around)

    def _withheld_from(self, credentials: dict[str, str]) -> set[str]:
        known = {*os.environ, *self._store.credentials.sealed()} - {*credentials, "TZ"}
        return set(filter(can_be_listed, known))

    def _report(self, revision: Revision, case: Case, outcome: Outcome, redactor: Redactor) -> Run:
        ok = outcome.failure is None
        result, error = redactor.value(outcome.value), outcome.error and redactor.text(outcome.error)
        if outcome.is_slip and case.kind == "error":
            error = f"{error}\n{NO_EXPECTED_ERROR}"
        is_unusable = outcome.failure == "arguments" and problem_with(case.input, limits.INPUT_BYTES)
        return Run(
            tool=revision.name,
            version=revision.version,
            input={} if is_unusable else redactor.value(case.input),
            ok=ok,
            # Compared after redaction, so that an expected value cannot be used to guess a secret.
            matched=case.is_met_by(result, outcome.failure, error, fits=revision.accepts(list(case.input)))
            and not outcome.is_slip,
            expect_kind=case.kind if case.has_expect else None,
            expect=redactor.value(case.expect),
            result=result,
            error=error,
            failure=outcome.failure,
            is_slip=outcome.is_slip,
            output=redactor.text(outcome.output),
            duration_ms=round(outcome.seconds * 1000, 2),
            peak_memory_mb=outcome.peak_memory_mb,
            hosts=tuple(map(redactor.text, outcome.contacted)),
            blocked=tuple(map(redactor.text, outcome.blocked)),
            sandbox=self._backend.mode,
            masked=redactor.names_in(
                [None if result is outcome.value else outcome.value, outcome.error, outcome.output]
            ),
        )

    def _detail(self, revision: Revision, run: Run) -> dict[str, Any]:
        """What the audit row says beyond its columns."""
        detail: dict[str, Any] = {"digest": revision.digest, "sandbox": run.sandbox}
        if run.blocked:
            detail["blocked"] = run.blocked
        if writes := [f"{asked.method} {asked.url[:200]} ({asked.how})" for asked in run.requests if asked.is_write]:
            detail |= {"writes": writes[:_WRITES_KEPT], "not_sent": run.not_sent}
        if run.error:
            detail |= {"failure": run.failure, "error": Secrets(self._backend, self._actor).for_audit(run.error)}
        return detail
