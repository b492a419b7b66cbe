"""Makes the model's next open call, and tells the model how it went."""

import json

from toolkiln.agents import choosing, files, history
from toolkiln.agents.turn import AgentTurn
from toolkiln.domain.agents import NeedsConsent
from toolkiln.domain.base import show, storable
from toolkiln.domain.dialogue import Said, ToolCall
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.events import Call
from toolkiln.domain.runs import Run
from toolkiln.turns.turn import Paused

# The embedded model takes most of a minute to read this much.
_LONGEST_FOR_SMALL = 2000


async def act(turn: AgentTurn) -> None:
    # In one thread, so that a cancellation cannot come between a run and its record.
    await turn.run(_make, turn, history.open_calls(turn.messages)[0])


def refuse(turn: AgentTurn, call: ToolCall, reason: str) -> None:
    _report(turn, call, Run.outside(call.tool, call.input, error=reason))


def _make(turn: AgentTurn, call: ToolCall) -> None:
    consent, turn.consent = turn.consent, None
    if call.problem:
        _report(turn, call, Run.outside(call.tool, call.input, error=call.problem, failure="arguments"))
        return
    try:
        if call.tool == choosing.SEARCH.name and (found := choosing.answer(turn, call)):
            _report(turn, call, found)
            return
        named = files.named_in(turn, call)
        run = turn.services.toolbox.call(turn.agent, call.tool, call.input | named, turn.state_in, consent)
    except NeedsConsent as need:
        asked = need.consent
        if turn.can_ask:
            turn.consent = asked
            about = {"agent": turn.agent, "tool": asked.tool, "input": asked.shown}
            user = turn.services.actor.user
            question = asked.question() + f" It is for the user {show(user)}." * bool(user)
            raise Paused("call", question, **about, **({"needs_admin": True} if asked.needs_admin else {})) from None
        why = f"{asked.lacking}, and nobody can be asked here. It was not run."
        refuse(turn, call, asked.not_run(why))
    except ToolkilnError as error:
        refuse(turn, call, storable(str(error)))
    else:
        # The transcript has each of those files already.
        _report(turn, call, run.model_copy(update={"input": run.input | {name: call.input[name] for name in named}}))


def _report(turn: AgentTurn, call: ToolCall, run: Run) -> None:
    longest = _LONGEST_FOR_SMALL if turn.model.is_small else turn.context // 2
    with turn.services.conversations.held(turn.conversation):
        event = turn.services.conversations.record(turn.conversation, Call(tool=call.tool, input=run.input, run=run))
        turn.remember([Said(role="tool", text=_for_the_model(run, longest), answers=call.id)])
    turn.publish(event)


def _for_the_model(run: Run, longest: int) -> str:
    text = _cut(json.dumps(run.result, ensure_ascii=False) if run.ok else f"Error: {run.error}", longest)
    # A script's prints are its answer as often as its value is. A tool's are its author's notes.
    if run.output and run.is_of_a_script:
        text += f"\nIt printed:\n{_cut(run.output, longest // 2)}"
    return storable("\n".join([text, *run.notes_for_a_model, *[files.HOW_TO_PASS_ONE] * bool(run.files)]))


def _cut(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return f"{text[:longest]}\n[Cut: these are the first {longest:,} of {len(text):,} characters. Ask for less.]"
