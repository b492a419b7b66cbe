"""Actions that change nothing: answering, listening, asking back and owning up."""

from toolkiln.chat.reading import commands, context
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import ToolkilnError
from toolkiln.model import Request, context_tokens, sizes
from toolkiln_prompts import render


async def show_help(turn: Turn) -> None:
    await turn.say(commands.HELP)


async def listen(turn: Turn) -> None:
    explained = turn.notes.explained
    if sizes.tokens("".join(explained)) > context_tokens(turn.model, turn.settings) // 2:
        explained.pop()
        raise ToolkilnError(
            "That message was not kept: with the earlier ones, it is more than the model can write a tool from. "
            "Have the tool written from those, then ask for the rest as a change."
        )
    await turn.tell(turn.plan.action.value or "Noted. Go on, or tell me to write it.")


async def ask(turn: Turn) -> None:
    raise Paused("detail", turn.plan.action.value or "I am not sure what you mean. Can you say the whole request?")


async def leave_undone(turn: Turn) -> None:
    turn.plan.undone.append(turn.plan.action.value or "something that toolkiln cannot do; /help lists what it can")


async def answer(turn: Turn) -> None:
    action = turn.plan.action
    # From here on, "that's right" is about this answer.
    turn.notes.runs = []
    if turn.focus:
        turn.turn_to(turn.focus)
    situation = await turn.run(context.describe, turn, action.text)
    if (name := action.tool or turn.focus) and (head := await turn.run(turn.services.authoring.head, name)):
        situation = f"The code of {name}:\n{head.source[: 1000 if turn.model.is_small else 8000]}\n{situation}"
    request = Request("answer", render("answer", situation=situation), max_tokens=300, fixed_messages=1)
    await turn.tell(await turn.complete_prose(request, is_streamed=True) or "The model gave no answer.")
