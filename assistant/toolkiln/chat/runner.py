"""Works out where the graph starts: a new request, an answer to a question, or a retry."""

from importlib import import_module
from typing import Any

from pydantic import ValidationError

from toolkiln.chat.notes import Notes
from toolkiln.chat.plan import Plan, Question, in_words
from toolkiln.chat.reading import answers, commands
from toolkiln.chat.turn import Answer, Turn
from toolkiln.domain.answers import yes_or_no
from toolkiln.domain.base import digest_of
from toolkiln.domain.errors import ModelError, ToolkilnError
from toolkiln.domain.events import Done
from toolkiln.domain.records import Approval
from toolkiln.services.calls.recordings import replies
from toolkiln.turns.runner import Runner


class ChatRunner(Runner[Turn]):
    after_model_error = "Nothing is lost: /retry goes on from here."

    def __init__(self, turn: Turn, request: str | Answer) -> None:
        super().__init__(turn)
        self._request = request

    async def _act(self) -> None:
        request = self._request
        if await (self._resume(request) if isinstance(request, Answer) else self._set_out(request)):
            # Imported off the event loop: LangGraph takes a second to load.
            graph = await self.turn.run(import_module, "toolkiln.chat.graph")
            try:
                await graph.run(self.turn)
            except ToolkilnError as error:
                plan = self.turn.plan
                undone = [*plan.undone, *(action.in_words() for action in plan.actions[1:])]
                if isinstance(error, ModelError) or not (undone and plan.actions):
                    raise
                raise ToolkilnError(f"{error}\nNot done: {'; '.join(undone)}.") from None

    def _plan(self) -> dict[str, Any]:
        return self.turn.plan.stored()

    def _recall(self, focus: str | None, interrupted: dict[str, Any] | None, notes: dict[str, Any] | None) -> None:
        self.turn.focus, self.turn.notes = focus, Notes.model_validate(notes or {})
        self.turn.interrupted = Plan.model_validate(interrupted) if interrupted else None

    def _wind_up(self, done: Done, *, resumable: bool) -> dict[str, Any]:
        turn = self.turn
        if done.status != "waiting":
            turn.fail_open_stage()
        # Until it is heard, the message may still hold a secret.
        return turn.remembered(turn.plan if resumable and turn.plan.is_heard else turn.interrupted)

    async def _set_out(self, text: str) -> bool:
        """False if there is nothing for the graph to do."""
        turn = self.turn
        waiting = await turn.run(turn.services.questions.waiting_in, turn.conversation)
        if waiting and (approved := answers.answer(text, waiting.kind)) is not None:
            await self._hear(text)
            return await self._resume(Answer(waiting, approved, turn.services.actor, text))
        if waiting and waiting.kind == "credential" and not commands.split(text):
            return await self._take_credential(waiting, text)
        if commands.split(text) == ("retry", ""):
            await self._hear(text)
            return await self._retry(waiting)
        if waiting:
            await self._pass_over(waiting, text)
        if yes_or_no(text) is not None and not (waiting and waiting.kind == "detail"):
            await self._hear(text)
            if turn.notes.explained and yes_or_no(text) is False:
                turn.notes.explained, turn.lapsed = [], "I have dropped that request."
            await turn.say(turn.lapsed or "No question is waiting. Describe a tool, or see /help.")
            return False
        turn.plan.step, turn.plan.message, turn.plan.is_heard = "read", text, False
        return True

    async def _resume(self, answer: Answer) -> bool:
        turn, approval = self.turn, answer.approval
        turn.plan = await self._paused_plan(approval)
        if approval.kind == "detail":
            if answer.approved:
                return await self._set_out("yes")
            await turn.settle(answer)
            await turn.abandon("I have dropped that request.")
            turn.plan.step, turn.notes.explained = "choose", []
            return True
        # A yes to `similar` is for a new tool, and a no for the one that it names.
        if answer.approved != (approval.kind == "similar"):
            turn.notes.adopt(approval.subject.get("tool"), approval.subject.get("agent"))
        return await self._take_answer(answer)

    async def _take_credential(self, waiting: Approval, text: str) -> bool:
        """Whatever is typed here may hold the value, so none of it is kept or shown to a model."""
        turn, name = self.turn, waiting.subject["credential"]
        if (setting := answers.plain_value(text)) or answers.is_credential_value(text):
            await turn.run(turn.services.credentials.set, name, setting or text, plain=bool(setting))
            await self._hear(text if setting else f"[{name}]")
            return await self._resume(Answer(waiting, True, turn.services.actor))
        await self._hear("[not kept]")
        await turn.say(
            f"That was not kept, in case it holds {name}. Send the value alone, or say no. "
            'For a setting that is no secret, say "plain VALUE".'
        )
        # The plan stands, so the question comes back.
        turn.plan = await self._paused_plan(waiting)
        await turn.run(turn.services.questions.settle, waiting, "cancelled")
        return True

    async def _retry(self, waiting: Approval | None) -> bool:
        turn = self.turn
        if waiting:
            raise ToolkilnError(f"A question is waiting. Answer it first: {waiting.text}")
        if turn.interrupted is None:
            if other := await turn.run(turn.services.conversations.last_interrupted):
                raise ToolkilnError(
                    f"There is nothing to retry here, but a turn was interrupted in the conversation {other}. "
                    f"Open that with `--conversation {other}`, or with Ctrl+R in the app, and say /retry there."
                )
            raise ToolkilnError("There is nothing to retry: no turn was interrupted.")
        turn.plan, turn.interrupted = turn.interrupted, None
        return True

    async def _pass_over(self, waiting: Approval, text: str) -> None:
        """A message that is neither yes nor no. It may be what the question asked for; otherwise that lapses."""
        turn, plan, kind = self.turn, await self._paused_plan(waiting), waiting.kind
        is_reply = kind in ("input", "detail") or (kind == "send" and replies.typed_in(text) is not None)
        await turn.run(turn.services.questions.settle, waiting, "answered" if is_reply else "cancelled")
        if is_reply:
            turn.interrupted = plan.model_copy(deep=True) if plan.work else turn.interrupted
            turn.plan = plan if plan.work else Plan(undone=plan.undone)
            turn.plan.is_reply = plan.work is not None
        elif kind == "review" and not waiting.subject["in_chat"]:
            turn.lapsed = "The review was withdrawn. Add the tool again to ask for another."
        elif kind != "secret":
            turn.interrupted = plan
            then = f" After it comes: {in_words(plan.actions[1:])}." if plan.actions[1:] else ""
            turn.lapsed = f"I took that as no answer to the {kind} question. /retry asks it again.{then}"
        else:
            turn.lapsed = "The message with the secret was dropped, and nothing was stored."
            turn.notes.dropped.append(digest_of(plan.message))
            if plan.work:
                step = "examples" if plan.work.source else "look"
                turn.interrupted = Plan(step=step, is_heard=True, actions=plan.actions, work=plan.work)
                turn.lapsed += " /retry goes on with the draft."
        turn.plan.question = Question(kind=kind, text=waiting.text)

    async def _paused_plan(self, approval: Approval) -> Plan:
        # Read again now that the conversation is held: someone else may have answered first.
        questions = self.turn.services.questions
        try:
            return Plan.model_validate((await self.turn.run(questions.get, approval.id))[1])
        except ValidationError:
            await self.turn.run(questions.expire, approval)
            raise ToolkilnError("The plan behind that question is damaged, so nothing was done. Ask again.") from None
