"""From a message to a plan, or back to the work that was waiting for it."""

from toolkiln.chat.plan import Action, Kind, Plan, in_words
from toolkiln.chat.reading import caution, commands, meaning, verdicts
from toolkiln.chat.steps import briefing, inputs
from toolkiln.chat.steps.guarding import guard
from toolkiln.chat.steps.saving import keep_untested
from toolkiln.chat.turn import Turn
from toolkiln.languages.snippets import pasted_code, split_by_function

# Writing a tool tests it, shows it and compares it.
_IMPLIED_BY_AUTHORING: tuple[Kind, ...] = ("test", "show", "diff", "carry", "edges")
_LEAVE_A_QUESTION_OPEN: tuple[Kind, ...] = (
    "keep", "test", "edit", "publish", "attach", "show", "examples", "edges", "diff", "versions", "answer",
)  # fmt: skip


async def read(turn: Turn) -> str:
    plan = turn.plan
    await guard(turn)
    actions = None if plan.is_reply and await _is_plainly_a_reply(turn) else await _actions(turn)
    if plan.is_reply and (actions is None or _is_a_reply(turn, actions[0])):
        reply, *more = actions or [Action(do="reply", text=plan.message)]
        plan.actions += _new_to(plan.actions, more, turn.work.name)
        caution.add([reply, *more], plan.actions)
        return _hand_to_the_work(turn, reply)
    if plan.is_reply:
        await _set_aside(turn)
    actions = _tidied(plan, actions or [Action(do="new", text=plan.message)])
    _add_what_was_explained(turn, actions)
    plan.actions = [*actions, *_still_to_do(turn, actions)]
    caution.add(actions, plan.actions)
    _share_out(plan, [action for action in actions if action.authors])
    if turn.lapsed:
        await turn.say(turn.lapsed)
    return "planned"


async def _actions(turn: Turn) -> list[Action] | None:
    message = turn.plan.message
    command, (code, words) = commands.split(message), pasted_code(message)
    if not turn.plan.is_reply and verdicts.read(message, turn.notes):
        return [Action(do="keep", text=message, direct=bool(command))]
    if command:
        return [commands.parse(*command, await turn.run(turn.services.authoring.names))]
    if code and not words:
        return [Action(do="new", text=message)]
    await turn.checkpoint()
    return await meaning.read(turn, words, code)


async def _is_plainly_a_reply(turn: Turn) -> bool:
    if turn.work.sending.held:
        return True
    if _asked_for_a_detail(turn.plan):
        return briefing.right_value(turn) is not None
    if inputs.verdict_on_the_trial(turn):
        return True
    return await turn.run(inputs.is_plain_input, turn.plan.message, turn.work.name or "")


def _is_a_reply(turn: Turn, action: Action) -> bool:
    """A model may also take it for a test of the draft, or for more of the request."""
    same: tuple[Kind, ...] = ("reply", "new", "edit", "listen") if _asked_for_a_detail(turn.plan) else ("reply", "test")
    return action.do in same and not action.direct and action.tool in (None, turn.work.name, turn.plan.action.tool)


def _asked_for_a_detail(plan: Plan) -> bool:
    return plan.question is not None and plan.question.kind == "detail"


def _hand_to_the_work(turn: Turn, reply: Action) -> str:
    plan, work, turn.interrupted = turn.plan, turn.work, None
    plan.action.holds |= reply.holds
    work.approval |= reply.approval
    if work.sending.held:
        return "a write's reply"
    if _asked_for_a_detail(plan):
        briefing.add_detail(turn, reply.given or [])
        return "a detail"
    plan.action.given = reply.given
    if reply.approval and not work.only_test:
        turn.unscreened = work.source
        return "approval"
    return "test input"


async def _set_aside(turn: Turn) -> None:
    """The message is about something else, so what was waiting is left for /retry."""
    plan = turn.plan
    if turn.work.source:
        await keep_untested(turn)
        turn.interrupted = Plan(step="choose", is_heard=True, actions=plan.actions) if plan.actions else None
    if plan.actions:
        await turn.tell(f"I took that as a new request. Left for /retry: {in_words(plan.actions)}.")
    plan.is_reply, plan.work = False, None


def _tidied(plan: Plan, actions: list[Action]) -> list[Action]:
    kept: list[Action] = []
    for action in actions:
        last = next((one for one in reversed(kept) if one.authors or one.do == "why"), None)
        if last is None or action.tool not in (None, last.tool):
            kept.append(action)
        elif last.do == "why" and action.do == "edit":
            last.fix = True
        elif last.authors and action.do in _IMPLIED_BY_AUTHORING:
            last.given = [*(last.given or []), *action.given] if action.given else last.given
            plan.is_thorough |= action.do == "edges"
        else:
            kept.append(action)
    # A search comes before the draft that it may save, and a question ends the turn.
    return sorted(kept, key=lambda action: {"find": -1, "ask": 1}.get(action.do, 0))


def _add_what_was_explained(turn: Turn, actions: list[Action]) -> None:
    notes, message = turn.notes, turn.plan.message
    authored = [action for action in actions if action.authors]
    for action in (one for one in authored if not one.direct and pasted_code(one.text)[1]):
        action.text = "\n\n".join([*notes.explained, action.text])
    explains = any(action.do in ("listen", "ask", "reply") for action in actions)
    if authored or (_asked_for_a_detail(turn.plan) and not explains):
        notes.explained = []
    elif explains:
        notes.explained.append(message)


def _share_out(plan: Plan, authored: list[Action]) -> None:
    """Of several tools, each gets its own request, and no pasted code but its own."""
    if len(authored) > 1:
        pasted = split_by_function(plan.message)[0]
        for action in sorted(authored, key=lambda action: action.tool is None):
            code = pasted.pop(action.tool or next(iter(pasted), ""), "")
            action.text = ("" if action.request else split_by_function(action.text)[1]) + code
        plan.undone += [f"add the pasted {name}; send it by itself" for name in pasted]


def _still_to_do(turn: Turn, actions: list[Action]) -> list[Action]:
    """After a look at the draft or a change to it, the question to publish comes back, with the rest of its plan."""
    paused, question = turn.interrupted, turn.plan.question
    if not (paused and question and question.kind == "publish" and paused.step == "publish"):
        return []
    tool = paused.action.tool
    if not all(one.do in _LEAVE_A_QUESTION_OPEN and one.tool in (None, tool) for one in actions):
        return []
    if actions[0].direct and actions[0].do != "keep":
        return []
    turn.interrupted, turn.lapsed, turn.plan.undone = None, None, paused.undone
    return _new_to(actions, paused.actions, tool)


def _new_to(planned: list[Action], actions: list[Action], tool: str | None) -> list[Action]:
    known = {(one.do, one.tool or tool, one.agent) for one in planned if not one.authors}
    return [one for one in actions if (one.do, one.tool or tool, one.agent) not in known]
