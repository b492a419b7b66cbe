"""Asks the model for its next reply, and streams what it says."""

from contextlib import aclosing
from dataclasses import dataclass

from toolkiln.agents import choosing, history
from toolkiln.agents.turn import AgentTurn
from toolkiln.domain.base import count
from toolkiln.domain.dialogue import Said
from toolkiln.domain.errors import ModelError, ToolkilnError
from toolkiln.domain.events import Message, Notice
from toolkiln.model import Dialogue, TooLong
from toolkiln.model.sizes import tokens
from toolkiln_prompts import render

_LONGEST_REPLY_TOKENS = 4096
_NO_TOOLS = "No tool may be used for this message, so the call was not run. Answer in words."
_FORGOTTEN = "The agent will not remember this message."


@dataclass(frozen=True)
class _View:
    """As much of the history as fits."""

    dialogue: Dialogue
    kept: list[Said]
    dropped: set[str | None]
    """The calls in `kept` whose results the dialogue lacks."""


async def think(turn: AgentTurn) -> None:
    view = await turn.run(_view, turn, turn.messages)
    await turn.ready_model()
    while True:
        try:
            said = await _reply(turn, view)
            break
        except TooLong as error:
            # The server's context is smaller than the setting says.
            shorter = history.trimmed(view.kept, history.size(view.kept) // 2)
            if history.length(shorter) == history.length(view.kept):
                await turn.run(_forget_last_exchange, turn)
                raise TooLong(f"{error} {_FORGOTTEN}") from None
            if turn.spoken:
                await turn.say("".join(turn.spoken))
                turn.spoken.clear()
            view = await turn.run(_view, turn, shorter)
    await turn.run(_keep, turn, view, said)


async def give_up(turn: AgentTurn) -> None:
    raise ToolkilnError(
        f"The {turn.agent} agent was stopped after {count(turn.settings.max_agent_steps, 'step')} with no answer. "
        "Tell it to go on, ask for less at once, or raise TOOLKILN_MAX_AGENT_STEPS."
    )


async def _reply(turn: AgentTurn, view: _View) -> Said:
    said, has_begun = None, False
    async with aclosing(turn.model.converse(view.dialogue)) as pieces:
        async for piece in pieces:
            if not has_begun:
                has_begun = True
                await _tell_what_is_missing(turn, view)
            if isinstance(piece, Said):
                said = piece
            else:
                turn.spoken.append(piece)
                turn.stream_out(piece)
    if said is None or not (said.text.strip() or said.calls):
        raise ModelError("The model's reply was empty. Try again, or reword the message.")
    if not turn.use_tools:
        # A model may write a call that it was not offered.
        calls = tuple(call.model_copy(update={"problem": _NO_TOOLS}) for call in said.calls)
        said = said.model_copy(update={"calls": calls})
    spoken = "".join(turn.spoken)
    if said.text.startswith(spoken) and (held_back := said.text[len(spoken) :]):
        turn.stream_out(held_back)
    return said


async def _tell_what_is_missing(turn: AgentTurn, view: _View) -> None:
    left_out = turn.left_out + history.length(turn.messages) - history.length(view.kept)
    dropped, turn.left_out = view.dropped - turn.dropped, 0
    turn.dropped |= dropped
    if left_out:
        text = (
            f"To fit the model's context, the agent's memory leaves out {count(left_out, 'earlier message')}. "
            "Say again whatever still applies."
        )
        await turn.run(turn.record, Notice(text=text))
    if dropped:
        text = f"To fit the model's context, the agent goes on without {count(len(dropped), 'result')} of its calls."
        await turn.run(turn.record, Notice(text=text))


def _keep(turn: AgentTurn, view: _View, said: Said) -> None:
    # A cut is stored only with the reply that it made possible.
    if view.kept == turn.messages:
        turn.remember([said])
    else:
        turn.remember([*view.kept, said], replace=True)
    turn.spoken.clear()
    if said.text.strip():
        turn.record(Message(text=said.text))


def _forget_last_exchange(turn: AgentTurn) -> None:
    """Or it would crowd out all that came before it."""
    turn.remember(history.without_last_exchange(turn.messages), replace=True)


def _view(turn: AgentTurn, messages: list[Said]) -> _View:
    """Read anew at each step, so that a pause, a new version or a detached tool counts at once."""
    agent = turn.services.toolbox.active(turn.agent)
    tools = turn.services.toolbox.offers(turn.agent) if turn.use_tools else []
    tools, about_the_rest = choosing.offered(tools, messages, turn.context)
    fixed = tokens(f"{agent.instructions} {about_the_rest}") + choosing.size(tools)
    room = turn.context - min(turn.context // 4, _LONGEST_REPLY_TOKENS) - fixed
    # Down to half, so that the prompt keeps its start, and the server its cache, for many turns.
    kept = history.trimmed(messages, room // 2) if history.size(messages) > room else messages
    shown = history.squeezed(kept, room)
    if history.size(shown) > room:
        _forget_last_exchange(turn)
        raise ToolkilnError(
            f"This message, with the agent's instructions and tools, does not fit the model's context of "
            f"{turn.context:,} tokens. Send less, or use a model with a larger context "
            f"and set TOOLKILN_MODEL_CONTEXT. {_FORGOTTEN}"
        )
    given = [said.text for said in kept if said.role == "system"]
    instructions = turn.services.secrets.mask_instructions("\n\n".join([agent.instructions, *given]).strip())
    [opening] = render("agent", name=agent.name, instructions=instructions)
    dialogue = Dialogue(
        f"{opening.text.strip()}\n\n{about_the_rest}".strip(), tools, [said for said in shown if said.role != "system"]
    )
    return _View(dialogue, kept, {whole.answers for whole, sent in zip(kept, shown, strict=True) if sent != whole})
