"""The one route to a run: check consent, resolve credentials, put it on record, run it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from toolkiln import languages, telemetry
from toolkiln.domain.agents import Consent, NeedsConsent
from toolkiln.domain.errors import Forbidden, ToolkilnError
from toolkiln.domain.grants import Grants
from toolkiln.domain.runs import Case, Example, Run
from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Network
from toolkiln.services.access import paths
from toolkiln.services.access.clearance import Clearance
from toolkiln.services.access.disclosure import without_passwords
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln.services.calls.activity import Activity
from toolkiln.services.calls.attempts import Attempts
from toolkiln.services.calls.ledger import Entry
from toolkiln.services.calls.recordings import Recordings
from toolkiln.services.connections.access import Access, Accesses
from toolkiln_sandbox.policy import Surroundings

if TYPE_CHECKING:
    from toolkiln.services.calls.recordings.tape import Tape

Action = Literal["look", "test", "compare", "call"]


def consent_to(revision: Revision, case: Case) -> Consent:
    return Consent(
        tool=revision.name, input=case.input, digest=revision.digest, needs_admin=revision.approval == "admin"
    )


class Calls(Service):
    def run(
        self,
        revision: Revision,
        case: Case,
        action: Action,
        agent: str | None = None,
        *,
        consent: Consent | None = None,
        around: Surroundings | None = None,
        network: Network | None = None,
    ) -> Run:
        """Only a `call` writes unasked. A `test` holds its writes, a `look` refuses them, and a `compare` only replays.

        A call that needs approval raises `NeedsConsent`, once its arguments are known to be good.
        """
        about: telemetry.Attributes = {"gen_ai.tool.name": revision.name, "toolkiln.action": action}
        about |= {"gen_ai.agent.name": agent} if agent else {}
        with telemetry.operation("execute_tool", revision.name, about) as span:
            run = self._on_record(revision, case, action, agent, consent, around, network)
            if run.failure:
                span.fail(run.failure)
            return run

    def _on_record(
        self,
        revision: Revision,
        case: Case,
        action: Action,
        agent: str | None,
        consent: Consent | None,
        around: Surroundings | None,
        network: Network | None,
    ) -> Run:
        if action != "call":
            self._actor.require("author", "test tools")
        if action == "test" and not isinstance(case, Example):
            self._use(Secrets).refuse_masks_in_test(case)
        about = {"tool": revision.name, "version": revision.version, "agent": agent}
        about |= {"user": case.user} if case.user else {}
        detail = {"digest": revision.digest, "sandbox": self._backend.mode}
        detail |= {"target": revision.title} if action == "look" else {}
        detail |= {"conversation": self._job.conversation} if agent and self._job.conversation else {}
        entry = Entry(self._backend, self._actor, self._job, action, detail=detail, **about)
        activity = self._use(Activity)
        try:
            if action == "call":
                run = self._call(revision, case, consent, around, entry)
            elif action == "look":
                run = self._look(revision, case, entry)
            else:
                run = self._try(revision, case, network or Network(), entry, may_send=action == "test")
        except NeedsConsent:
            entry.stop("unapproved")
            raise
        except KeyboardInterrupt:
            entry.stop("failed", failure="cancelled")
            raise
        except ToolkilnError as error:
            keep = activity.refusal(revision, case, agent, error) if action == "call" else None
            entry.stop("refused", keep, error=str(error))
            raise
        entry.end(run, activity.keeping(revision, run, case, agent) if action == "call" else None)
        return run

    def missing_credentials(self, grants: Grants) -> list[str]:
        stored = self._store.credentials.sealed()
        return [name for name in grants.credentials if name not in stored]

    def make_ready(self, revision: Revision, *, is_test: bool = False) -> Access:
        """Check the revision's files and packages, and return its credentials and connections."""
        self._use(Clearance).require(revision)
        access = self._use(Accesses).live(revision, is_test=is_test)
        if revision.grants.systems or revision.grants.read:
            self._use(Secrets).require_masking()
        self._check_files_and_packages(revision)
        return access

    def _check_files_and_packages(self, revision: Revision) -> None:
        paths.recheck(revision.grants.read, self._backend, revision.grants.links)
        # The wasm sandbox may have its own runtime to fetch.
        if revision.packages or self._backend.mode == "wasm":
            with self._backend.sandboxed():
                runtime = languages.named(revision.language).runtime
                self._backend.environments.install(runtime, revision.packages, self._job.report, self._job.cancel)

    def _call(
        self, revision: Revision, case: Case, consent: Consent | None, around: Surroundings | None, entry: Entry
    ) -> Run:
        attempts, access = self._use(Attempts), self.make_ready(revision)
        if revision.approval and not (consent and consent.covers(consent_to(revision, case))):
            check = attempts.run(revision, case, access, Surroundings(only_check=True), is_test=False)
            if not check.ok:
                return without_passwords(revision.input_schema, check)
            raise NeedsConsent(consent_to(revision, case).model_copy(update={"shown": check.result}))
        # A script's effects are those of the calls that it makes, but a second run of it would repeat them.
        if self._can_reach_out(revision) or (around and (around.functions or revision.sets_state)):
            entry.begin()
        if revision.approval and consent and consent.shown:
            secrets = self._use(Secrets)
            agreed = {name: value for name, value in consent.shown.items() if not secrets.masks_in(value)}
            around = replace(around or Surroundings(), agreed=agreed)
        run = attempts.run(revision, case, access, around, is_test=False)
        return without_passwords(revision.input_schema, run).with_what_it_reached()

    def _look(self, revision: Revision, case: Case, entry: Entry) -> Run:
        access = self._use(Accesses).for_look(revision)
        self._use(Secrets).require_masking()
        self._check_files_and_packages(revision)
        if self._can_reach_out(revision):
            entry.begin()
        return self._use(Attempts).run(revision, case, access, is_test=False)

    def _try(self, revision: Revision, case: Case, network: Network, entry: Entry, *, may_send: bool) -> Run:
        def attempt(access: Access, tape: "Tape | None") -> Run:
            if may_send and self._can_reach_out(revision) and (not tape or tape.is_online):
                entry.begin()
            return self._use(Attempts).run(revision, case, access, None, tape, is_test=True)

        if network.send and revision.approval == "admin":
            self._actor.require("admin", f"send a request of {revision.name}, whose calls need an admin's approval")
        if revision.grants.read:
            self._require_leave_to_be(case.user)
        if not revision.grants.systems:
            return attempt(self.make_ready(revision), None)
        recordings = self._use(Recordings)
        if may_send and not recordings.replays(revision, case, network):
            self._require_leave_to_be(case.user)
            return recordings.record(revision, case, network, self.make_ready(revision, is_test=True), attempt)
        self._use(Clearance).require(revision)
        self._check_files_and_packages(revision)
        return recordings.replay(revision, case, attempt, is_test=may_send)

    def _require_leave_to_be(self, user: str | None) -> None:
        """A test that reads real data as a customer shows whatever is that customer's."""
        if not self._use(Recordings).may_test_as(user):
            raise Forbidden(
                f"This test would read real data as an end user, and {self._actor.name} may not name one. "
                "Ask an admin to run it, or for a token that is --for-users."
            )

    def _can_reach_out(self, revision: Revision) -> bool:
        return bool(revision.grants.systems) or self._backend.mode == "process"
