"""Works out where the graph starts: a new request, an answer to a question, or a retry."""

from importlib import import_module
from typing import Any

from toolkiln.chat import answering, commands, cues, verdicts
from toolkiln.chat.notes import Notes
from toolkiln.chat.plan import Plan
from toolkiln.chat.turn import Answer, Turn
from toolkiln.domain.answers import yes_or_no
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import Done
from toolkiln.domain.records import Approval
from toolkiln.services.calls.recordings import replies
from toolkiln.turns.runner import Runner


class ChatRunner(Runner[Turn]):
    after_model_error = "Nothing is lost: /retry goes on from here."

    def __init__(self, turn: Turn, request: str | Answer) -> None:
        super().__init__(turn)
        self._request = request
        self._interrupted: dict[str, Any] | None = None

    async def _act(self) -> None:
        request = self._request
        if await (self._resume(request) if isinstance(request, Answer) else self._set_out(request)):
            # Imported off the event loop: LangGraph takes a second to load.
            graph = await self.turn.run(import_module, "toolkiln.chat.graph")
            await graph.run(self.turn)

    def _plan(self) -> dict[str, Any]:
        return self.turn.plan.stored()

    def _recall(self, focus: str | None, interrupted: dict[str, Any] | None, notes: dict[str, Any] | None) -> None:
        self.turn.focus, self._interrupted = focus, interrupted
        self.turn.notes = Notes.model_validate(notes or {})

    def _wind_up(self, done: Done, *, resumable: bool) -> dict[str, Any]:
        turn = self.turn
        if done.status != "waiting":
            turn.fail_open_stage()
        # Before the guard has finished, the message may still hold a secret.
        interrupted = self._plan() if resumable and turn.plan.step != "guard" else self._interrupted
        return {"focus": turn.focus, "interrupted": interrupted, "notes": turn.notes.model_dump(mode="json")}

    async def _set_out(self, text: str) -> bool:
        """False if there is nothing for the graph to do."""
        turn = self.turn
        waiting = await turn.run(turn.services.questions.waiting_in, turn.conversation)
        if waiting and (approved := answering.answer(text, waiting.kind)) is not None:
            await self._hear(text)
            return await self._resume(Answer(waiting, approved, turn.services.actor, text))
        if waiting and waiting.kind == "credential" and not commands.split(text):
            return await self._take_credential(waiting, text)
        if commands.split(text) == ("retry", ""):
            await self._hear(text)
            return await self._retry(waiting)
        if waiting and waiting.kind == "publish" and verdicts.read(text, turn.notes):
            await self._ask_again_later(waiting)
        elif waiting:
            await self._pass_over(waiting, text)
        if yes_or_no(text) is not None:
            await self._hear(text)
            await turn.say(turn.lapsed or "No question is waiting. Describe a tool, or see /help.")
            return False
        turn.plan.step, turn.plan.message = "guard", text
        turn.plan.holds |= cues.holds_back(text)
        return True

    async def _resume(self, answer: Answer) -> bool:
        self.turn.plan = await self._paused_plan(answer.approval)
        return await self._take_answer(answer)

    async def _take_credential(self, waiting: Approval, text: str) -> bool:
        """Whatever is typed here may hold the value, so none of it is kept or shown to a model."""
        turn, name = self.turn, waiting.subject["credential"]
        if (setting := answering.plain_value(text)) or answering.is_credential_value(text):
            await turn.run(turn.services.credentials.set, name, setting or text, plain=bool(setting))
            await self._hear(text if setting else f"[{name}]")
            return await self._resume(Answer(waiting, True, turn.services.actor))
        await self._hear("[not kept]")
        await turn.say(
            f"That was not kept, in case it holds {name}. Send the value alone, or say no. "
            'For a setting that is no secret, say "plain VALUE".'
        )
        await self._ask_again_later(waiting)
        return True

    async def _ask_again_later(self, waiting: Approval) -> None:
        """The plan stands, so the question comes back when the flow reaches it."""
        self.turn.plan = await self._paused_plan(waiting)
        await self.turn.run(self.turn.services.questions.settle, waiting, "cancelled")

    async def _retry(self, waiting: Approval | None) -> bool:
        if waiting:
            raise ToolkilnError(f"A question is waiting. Answer it first: {waiting.text}")
        if self._interrupted is None:
            raise ToolkilnError("There is nothing to retry: no turn was interrupted.")
        self.turn.plan, self._interrupted = Plan.model_validate(self._interrupted), None
        return True

    async def _pass_over(self, waiting: Approval, text: str) -> None:
        """A message that is neither yes nor no. It may be test input or a write's reply; any other question lapses."""
        turn, plan = self.turn, await self._paused_plan(waiting)
        is_reply = waiting.kind == "input" or (waiting.kind == "send" and replies.typed_in(text) is not None)
        await turn.run(turn.services.questions.settle, waiting, "answered" if is_reply else "cancelled")
        if is_reply:
            turn.plan, plan.is_reply = plan, True
            return
        if waiting.kind == "review" and not waiting.subject["in_chat"]:
            turn.lapsed = "The review was withdrawn. Add the tool again to ask for another."
            return
        if waiting.kind != "secret":
            self._interrupted = plan.stored()
            turn.lapsed = f"I took that as no answer to the {waiting.kind} question. /retry asks it again."
            return
        turn.lapsed = "The message with the secret was dropped, and nothing was stored."
        if plan.work:
            self._interrupted = Plan(step="get_input", actions=plan.actions, work=plan.work).stored()
            turn.lapsed += " /retry goes on with the draft."

    async def _paused_plan(self, approval: Approval) -> Plan:
        # Read again now that the conversation is held: someone else may have answered first.
        return Plan.model_validate((await self.turn.run(self.turn.services.questions.get, approval.id))[1])
