"""A call inside a user's LangGraph graph, which runs a step again from its start whenever it resumes.

So each question and each result is kept under the step's own name: a yes goes to what was asked, and no call repeats.
"""

import itertools
import json
import secrets
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import interrupt

from toolkiln.domain.agents import Consent, NeedsConsent
from toolkiln.domain.base import Value, digest_of
from toolkiln.domain.errors import Conflict, Forbidden, ToolkilnError
from toolkiln.domain.runs import Run
from toolkiln.services import Services

_ONE_AT_A_TIME = "Another call in this step is waiting for approval, so {} was not run. Call it again by itself."
_EXPIRED = "The question expired after a day, so {} was not run. Ask the user whether they still want it."


class _Question(Value):
    id: str
    consent: Consent


class Resumable:
    def __init__(self, services: Services, agent: str, step: str, run: Callable[[Consent | None], Run]) -> None:
        self._services, self._once, self._agent, self._step, self._run = services, services.once, agent, step, run
        self._call = services.job.request

    def result(self) -> Run:
        answered: tuple[_Question, Any] | None = None
        # A script may need several approvals.
        for number in itertools.count():
            if is_new := (kept := self._once.recall([self._call, number])) is None:
                try:
                    return self._run_once(number, answered)
                except NeedsConsent as need:
                    kept = self._put(number, need.consent)
            question = _Question.model_validate_json(kept or "")
            answered = question, interrupt(self._payload(question.consent))
            if is_new:
                # It returned at once, so that is the answer to a question which is no longer kept.
                raise Conflict(question.consent.not_run(_EXPIRED.format(question.consent.tool)))
        raise AssertionError

    def _put(self, number: int, consent: Consent) -> str:
        # LangGraph gives a step's answers out in the order of its interrupts, and parallel calls have no order.
        if self._once.keep(self._step, str(self._call)) != self._call:
            raise Conflict(consent.not_run(_ONE_AT_A_TIME.format(consent.tool)))
        return self._once.keep(
            [self._call, number], _Question(id=secrets.token_hex(16), consent=consent).model_dump_json()
        )

    def _run_once(self, number: int, answered: tuple[_Question, Any] | None) -> Run:
        key = [self._call, number, "run"]
        standing = self._once.claim(key, "")
        if standing.state == "running":
            raise Conflict("This call is running already, in another run of the same step. Wait for that one.")
        if standing.state == "answered":
            kept = json.loads(standing.answer)
            if "refusal" in kept:
                raise ToolkilnError(kept["refusal"])
            return Run.model_validate(kept)
        answer = None
        try:
            with self._once.holding(key, standing.holder):
                run = self._run(answered and self._agreed(*answered))
            # A failure that touched nothing may be tried again, as a graph's retry policy would.
            answer = run.model_dump_json() if run.ok or run.hosts or answered else None
            return run
        except NeedsConsent:
            raise
        except ToolkilnError as error:
            answer = json.dumps({"refusal": str(error)}) if answered else None
            raise
        finally:
            self._once.settle(key, standing.holder, answer)

    def _agreed(self, question: _Question, answer: Any) -> Consent:
        consent, fields = question.consent, answer if isinstance(answer, Mapping) else {"approve": answer}
        admin = str(fields["admin"])[:200] if fields.get("admin") else None
        is_yes = fields.get("approve") is True
        approved = is_yes and bool(admin or not consent.needs_admin)
        self._services.toolbox.record_answer(self._agent, question.id, consent, approved, admin)
        if not approved:
            why = (
                f"{consent.lacking}, and the answer named none"
                if is_yes
                else f"The call to {consent.tool} was declined"
            )
            raise Forbidden(consent.not_run(f"{why}, so it was not run."))
        return consent

    def _payload(self, consent: Consent) -> dict[str, Any]:
        return {
            "question": consent.question(),
            "agent": self._agent,
            "tool": consent.tool,
            "input": consent.input if consent.shown is None else consent.shown,
            "user": self._services.actor.user,
            "needs_admin": consent.needs_admin,
        }


def step_of(configurable: Mapping[str, Any]) -> str | None:
    """A name for the running step that is the same when it resumes, or None if its graph cannot resume."""
    step = [configurable.get("thread_id"), configurable.get("checkpoint_ns")]
    return digest_of(list(map(str, step))) if configurable.get(CONFIG_KEY_CHECKPOINTER) and step[1] else None
