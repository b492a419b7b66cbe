"""A call inside a user's LangGraph graph, which runs a step again from its start whenever it resumes.

So each question and each result is kept under the step's own name: a yes goes to what was asked, and no call repeats.
"""

import itertools
import json
import secrets
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import interrupt

from toolkiln.domain.agents import Consent, NeedsConsent
from toolkiln.domain.base import Value, digest_of
from toolkiln.domain.errors import Conflict, Forbidden, ToolkilnError
from toolkiln.domain.runs import Run
from toolkiln.services import Services
from toolkiln.services.calls.once import DAY

_ONE_AT_A_TIME = "Another call in this step is waiting for approval, so {} was not run. Call it again by itself."
# LangGraph makes one for each run of a step, and has no public name for it.
_SCRATCHPAD = "__pregel_scratchpad"
_PASSES_REMEMBERED = 1024
_STEPS_KEPT_SECONDS = 365 * DAY

Call = Callable[[Services, Consent | None], Run]


class _Question(Value):
    id: str
    consent: Consent
    place: int
    """How many answers the step had been given before this one."""


@dataclass
class _Pass:
    """One run of a step, from its start."""

    scratchpad: object
    calls: Counter[str] = field(default_factory=Counter)
    answers: int = 0


_passes: OrderedDict[int, _Pass] = OrderedDict()
_counting = threading.Lock()


@dataclass(frozen=True)
class Step:
    name: str
    """The same when it resumes."""
    this_pass: _Pass

    @classmethod
    def running_in(cls, configurable: Mapping[str, Any]) -> "Step | None":
        """None if there is no graph that could resume."""
        scratchpad, place = configurable.get(_SCRATCHPAD), configurable.get("checkpoint_ns")
        if not (configurable.get(CONFIG_KEY_CHECKPOINTER) and scratchpad and place):
            return None
        with _counting:
            this_pass = _passes.setdefault(id(scratchpad), _Pass(scratchpad))
            _passes.move_to_end(id(scratchpad))
            if len(_passes) > _PASSES_REMEMBERED:
                _passes.popitem(last=False)
        return cls(digest_of([str(configurable.get("thread_id")), place]), this_pass)

    def user(self, services: Services, named: str | None) -> str | None:
        """Whom the step began for. LangGraph keeps no config, and whoever resumes it may be a supervisor."""
        kept = services.once.keep([self.name, "began"], json.dumps([named, time.time()]), _STEPS_KEPT_SECONDS)
        user, began = json.loads(kept)
        if named not in (None, user):
            raise Conflict("This step began for another user, so nothing was run. Resume it with that user, or none.")
        if time.time() - began > DAY:
            raise Conflict("This step was paused for over a day, so no call was made now. Ask the user what they want.")
        return str(user) if user else None

    def identity_of(self, call: list[str | None]) -> str:
        """A node's own code may make the same call twice, so each is numbered."""
        with _counting:
            self.this_pass.calls[same := digest_of(call)] += 1
            return digest_of([self.name, same, self.this_pass.calls[same]])


class Resumable:
    def __init__(self, services: Services, agent: str, step: Step, call: str, run: Call, *, is_a_models: bool) -> None:
        self._services, self._once, self._agent, self._step = services, services.once, agent, step
        self._call, self._run, self._is_a_models = call, run, is_a_models

    def result(self) -> Run:
        answered: tuple[_Question, Any] | None = None
        # A script may need several approvals.
        for number in itertools.count():
            if (kept := self._once.recall([self._call, number])) is None:
                try:
                    return self._run_once(number, answered)
                except NeedsConsent as need:
                    kept = self._put(number, need.consent)
            question = _Question.model_validate_json(kept)
            # LangGraph gives a step's answers out in the order of its interrupts, whichever call makes them.
            if question.place != self._step.this_pass.answers:
                raise Conflict(question.consent.not_run(_ONE_AT_A_TIME.format(question.consent.tool)))
            answered = question, interrupt(self._payload(question.consent))
            self._step.this_pass.answers += 1
        raise AssertionError

    def _put(self, number: int, consent: Consent) -> str:
        # A model's calls run side by side, in no order, so only one of them may ask.
        place = self._step.this_pass.answers
        if self._once.keep([self._step.name, 0 if self._is_a_models else place], self._call) != self._call:
            raise Conflict(consent.not_run(_ONE_AT_A_TIME.format(consent.tool)))
        question = _Question(id=secrets.token_hex(16), consent=consent, place=place)
        return self._once.keep([self._call, number], question.model_dump_json())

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
                job = self._services.job.for_request(digest_of(key))
                own = Services(self._services.backend, self._services.actor, job)
                run = self._run(own, answered and self._agreed(*answered))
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
