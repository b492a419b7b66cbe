"""Works out where the loop starts, a new message or an answer, and leaves the history valid however it ends."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from toolkiln.agents import acting, history
from toolkiln.agents.turn import AgentTurn
from toolkiln.domain.agents import Consent
from toolkiln.domain.answers import yes_or_no
from toolkiln.domain.dialogue import Said
from toolkiln.domain.errors import Conflict, ModelError, NotFound
from toolkiln.domain.events import Done, Message
from toolkiln.model import Models, NeedsDownload
from toolkiln.services import Services
from toolkiln.services.conversations.approvals import has_expired
from toolkiln.turns.runner import Runner, asker
from toolkiln.turns.turn import Answer

_AGENT = "talking_to"
_DECLINED = "The user declined the call to {}, so it was not run. Do not try it again."
_EXPIRED = "The question expired after a day, so {} was not run. Ask the user whether they still want it."


@dataclass(frozen=True)
class NewMessage:
    text: str
    history: list[Said] | None = None


async def resumed(answer: Answer, plan: dict[str, Any], services: Services, models: Models) -> "AgentRunner | None":
    """What goes on from a stored plan, if the plan is an agent's. A paused agent's question stays open."""
    if _AGENT not in plan:
        return None
    approval = answer.approval
    try:
        agent = await asyncio.to_thread(services.toolbox.active, plan[_AGENT])
    except NotFound:
        await asyncio.to_thread(services.questions.expire, approval)
        raise
    actor, model = asker(approval, answer.by), models.get(agent.model)
    return AgentRunner(AgentTurn(services.backend, actor, model, approval.conversation, agent.name), answer)


class AgentRunner(Runner[AgentTurn]):
    def __init__(self, turn: AgentTurn, request: NewMessage | Answer) -> None:
        super().__init__(turn, turn.agent)
        self._request = request

    async def _act(self) -> None:
        request = self._request
        if not await (self._resume(request) if isinstance(request, Answer) else self._set_out(request)):
            return
        # Imported off the event loop: LangGraph takes a second to load.
        graph = await self.turn.run(import_module, "toolkiln.agents.graph")
        try:
            await graph.run(self.turn)
        except NeedsDownload:
            if self.turn.can_ask:
                raise
            raise ModelError(
                "The embedded model has not been downloaded, and nobody can be asked here. "
                f"Run `toolkiln agents chat {self.turn.agent}` once, or set OPENAI_BASE_URL."
            ) from None

    def _plan(self) -> dict[str, Any]:
        consent = self.turn.consent
        return {
            _AGENT: self.turn.agent,
            "use_tools": self.turn.use_tools,
            "state_in": self.turn.state_in if isinstance(self.turn.state_in, str) else None,
            "consent": consent and consent.model_dump(mode="json"),
        }

    def _wind_up(self, done: Done, *, resumable: bool) -> dict[str, Any]:
        turn = self.turn
        if unfinished := "".join(turn.spoken):
            turn.record(Message(text=unfinished))
        reason = "the user cancelled the request" if done.status == "cancelled" else "the turn was stopped"
        if done.status != "waiting" and (
            closing := history.closing(turn.messages, reason, may_have_run=done.status == "failed")
        ):
            # A deleted agent has no history left to close.
            with suppress(NotFound):
                turn.remember(closing)
        return {}

    def _tidy(self) -> None:
        self.turn.services.backend.forget_old_calls()

    async def _set_out(self, message: NewMessage) -> bool:
        """False if there is nothing for the loop to do."""
        turn, services = self.turn, self.turn.services
        waiting = await turn.run(services.questions.waiting_in, turn.conversation)
        if waiting and turn.can_ask and (approved := yes_or_no(message.text)) is not None:
            await self._hear(message.text)
            return await self._resume(Answer(waiting, approved, services.actor))
        text, found = await turn.run(services.secrets.mask, message.text)
        await self._hear(text)
        if found:
            hidden = ", ".join(f"[{name}]" for name in found)
            await turn.run(turn.report, f"Your message seems to hold a secret. The agent sees {hidden} instead.", None)
        if waiting:
            await turn.run(services.questions.settle, waiting, "cancelled")
        asked = Said(role="user", text=text)
        if message.history is None:
            await turn.run(self._go_on, asked, waiting is not None)
        else:
            await turn.run(self._start_from, message.history, asked)
        return True

    def _go_on(self, asked: Said, was_waiting: bool) -> None:
        self.turn.recall()
        why = "the user moved on without approving" if was_waiting else "toolkiln stopped"
        self.turn.remember([*history.closing(self.turn.messages, why, may_have_run=not was_waiting), asked])

    def _start_from(self, given: list[Said], asked: Said) -> None:
        turn = self.turn
        # A caller that brings its own history brings it every time, so only a pause needs a copy.
        turn.stores_messages = turn.can_ask
        *kept, _ = history.trimmed([*given, asked], turn.context)
        turn.left_out = history.length(given) - history.length(kept)
        masked = [said.model_copy(update={"text": turn.services.secrets.mask(said.text)[0]}) for said in kept]
        turn.remember([*masked, asked], replace=True)

    async def _resume(self, answer: Answer) -> bool:
        turn = self.turn
        # Read again now that the conversation is held: someone else may have answered first.
        _, plan = await turn.run(turn.services.questions.get, answer.approval.id)
        turn.use_tools, turn.state_in = plan.get("use_tools", True), plan.get("state_in") or turn.conversation
        goes_on = await self._take_answer(answer)
        is_late = answer.approved and has_expired(answer.approval)
        if agreeing := turn.answer_to("call"):
            await (turn.run(turn.services.questions.expire, answer.approval) if is_late else turn.settle(agreeing))
        # Only now is the open exchange this turn's to finish.
        await turn.run(turn.recall)
        if not turn.messages:
            raise Conflict(f"The {turn.agent} agent has been deleted since it asked. Send your message again.")
        if agreeing:
            consent = Consent.model_validate(plan["consent"])
            if agreeing.approved and not is_late:
                turn.consent = consent
            else:
                reason = (_EXPIRED if is_late else _DECLINED).format(consent.tool)
                await turn.run(acting.refuse, turn, history.open_calls(turn.messages)[0], consent.not_run(reason))
        return goes_on
