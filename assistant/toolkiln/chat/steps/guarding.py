"""Catches a secret in a message before it is stored or shown to a model."""

from toolkiln.chat.reading import answers
from toolkiln.chat.turn import Answer, Paused, Turn
from toolkiln.domain.answers import NO_SECRET


async def guard(turn: Turn) -> None:
    if answer := turn.answer_to("secret"):
        await _apply(turn, answer)
    elif not turn.plan.is_heard:
        await _hear(turn)
    turn.plan.is_heard = True


async def _hear(turn: Turn) -> None:
    plan, secrets = turn.plan, turn.services.secrets
    message, plan.message = plan.message, ""
    plan.message, found = await turn.run(secrets.mask, message)
    await turn.run(turn.services.conversations.hear, turn.conversation, plan.message)
    if not found:
        return
    if turn.lapsed:
        await turn.say(turn.lapsed)
    plan.sealed = {name: await turn.run(secrets.seal, sighting.value) for name, sighting in found.items()}
    listing = ", ".join(f"{sighting.hint} as the credential {name}" for name, sighting in found.items())
    raise Paused(
        "secret",
        f"Your message seems to hold a secret, so the model has not seen it. Keep {listing}? "
        f'Yes stores it encrypted. No goes on without it. Say "{NO_SECRET}" to send the message as you wrote it.',
        credentials=list(found),
    )


async def _apply(turn: Turn, answer: Answer) -> None:
    plan, services = turn.plan, turn.services
    values = {name: await turn.run(services.secrets.unseal, sealed) for name, sealed in plan.sealed.items()}
    plan.sealed = {}
    if await turn.settle(answer, lambda: services.credentials.set_new(values)):
        turn.notes.credentials += list(values)
        await turn.say(f"Stored {', '.join(values)}. A tool reads it from its environment, if you grant it.")
        return
    if not answers.is_no_secret(answer.said):
        await turn.say(f"Nothing was stored. The model sees {', '.join(f'[{name}]' for name in values)} instead.")
        return
    for name, value in values.items():
        await turn.run(services.secrets.mark_harmless, value)
        plan.message = plan.message.replace(f"[{name}]", value)
