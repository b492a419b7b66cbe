"""Saved examples. None is changed or dropped without the user's word."""

from toolkiln.chat.reading import commands
from toolkiln.chat.steps.reconciling import offer_to_carry, renames_in_words
from toolkiln.chat.targets import target
from toolkiln.chat.turn import Paused, Turn
from toolkiln.domain.errors import NotFound, ToolkilnError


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
    if answer := turn.answer_to("example"):
        if not await turn.settle(answer, lambda: tools.drop_example(tool.name, example.id)):
            await turn.say("The example stays.")
            return
    elif action.direct:
        await turn.run(tools.drop_example, tool.name, example.id)
    else:
        raise Paused("example", f"Drop {tool.name}'s {example.in_words()}? Nothing will check it.", tool=tool.name)
    await turn.say(f"Dropped {example.in_words()}.")


async def carry(turn: Turn) -> None:
    tools, tool = turn.services.tools, await target(turn)
    if answer := turn.answer_to("carry"):
        renames = answer.approval.subject["renames"]
        if not await turn.settle(answer, lambda: tools.carry_examples(tool.name, renames)):
            await turn.say("The examples stay as they are.")
            return
    elif not (renames := await turn.run(tools.renames, tool.name)):
        raise ToolkilnError(f"No example of {tool.name} uses a parameter that was renamed, so nothing was changed.")
    elif turn.plan.action.direct:
        await turn.run(tools.carry_examples, tool.name, renames)
    else:
        await offer_to_carry(turn, tool.name, renames)
    await turn.say(f"In the examples of {tool.name}, {renames_in_words(renames)}.")
