"""Saved examples. None is changed or dropped without the user's word."""

from toolkiln.chat.reading import commands
from toolkiln.chat.steps.reconciling import carry_question
from toolkiln.chat.targets import target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import NotFound, ToolkilnError
from toolkiln.domain.signatures import renames_in_words


async def list_examples(turn: Turn) -> None:
    tool = await target(turn)
    lines = [f"- {example.in_words()}" for example in await turn.run(turn.services.proof.examples, tool.name)]
    none = f"{tool.name} has no examples. Add one with /test {tool.name} INPUT gives VALUE."
    await turn.say("\n".join([f"Each version of {tool.name} must pass:", *lines]) if lines else none)


async def drop(turn: Turn) -> None:
    action, tools, tool = turn.plan.action, turn.services.tools, await target(turn)
    if len(action.numbers) != 1:
        raise commands.wrong_use("drop")
    [number] = action.numbers
    example = next((one for one in await turn.run(tools.examples, tool.name) if one.id == number), None)
    if example is None:
        raise NotFound(f"{tool.name} has no example {number}. /examples {tool.name} lists them.")
    question = Paused("example", f"Drop {tool.name}'s {example.in_words()}? Nothing will check it.", tool=tool.name)
    is_dropped = await turn.change_if_agreed(lambda: tools.drop_example(tool.name, number), question)
    await turn.say(f"Dropped {example.in_words()}." if is_dropped else "The example stays.")


async def carry(turn: Turn) -> None:
    tools, tool = turn.services.tools, await target(turn)
    renames = turn.answer.approval.subject["renames"] if turn.answer else await turn.run(tools.renames, tool.name)
    if not renames:
        raise ToolkilnError(f"No example of {tool.name} uses a parameter that was renamed, so nothing was changed.")
    question = await carry_question(turn, tool.name, renames)
    is_done = await turn.change_if_agreed(lambda: tools.carry_examples(tool.name, renames), question)
    carried = f"In the examples of {tool.name}, {renames_in_words(renames)}."
    await turn.say(carried if is_done else "The examples stay as they are.")
