"""How a draft is asked for. A small model answers at once the first time, and thinks before each later attempt."""

import re
from dataclasses import dataclass, field, replace
from keyword import iskeyword

from toolkiln.chat.author import replies
from toolkiln.chat.author.replies import Reply
from toolkiln.chat.plan import Work
from toolkiln.chat.reading import naming
from toolkiln.chat.reading.examples import literals
from toolkiln.chat.turn import Turn
from toolkiln.domain.errors import ModelError
from toolkiln.languages.python import imports, rewriting, snippets
from toolkiln.model import CutOff, Request
from toolkiln.model.replies import CLOSE_THOUGHTS, OPEN_THOUGHTS, without_thoughts
from toolkiln_prompts import render
from toolkiln_sandbox.screen import allowlist
from toolkiln_sandbox.screen.header import variable_of

_OUTSIDE = re.compile(r"(?i)https?://|\[[A-Z_]+\d*\]|\b(api|get /|post /|curl|token|files?|csv|environ|requests)\b")
_FENCE = "```python\n"
_RETRY_TEMPERATURE = 0.6
_RIVAL_TEMPERATURE = 0.8
_THINKING_TOKENS = 450
_TO_DOCSTRING_END = re.compile(r'(?s).*?""".*?"""')
_LONGEST_RIVAL = 150
_MOST_CONNECTIONS = 30


async def write(turn: Turn, work: Work) -> Reply:
    return await _reply(turn, await turn.run(_request, turn, work), shown=True)


async def rival(turn: Turn, work: Work) -> str | None:
    """Another body for the draft that passed. The embedded engine still holds the rest, so this takes seconds."""
    opening = _TO_DOCSTRING_END.match(work.source or "")
    if not (turn.model.is_small and opening) or turn.is_unattended or work.base or work.pasted or work.only_test:
        return None
    first = await turn.run(_request, turn, work.model_copy(update={"attempt": 1}))
    request = replace(
        first, purpose="rival", temperature=_RIVAL_TEMPERATURE, max_tokens=_LONGEST_RIVAL, prefill=_FENCE + opening[0]
    )
    try:
        code = (await _reply(turn, request, shown=False)).code
    except ModelError:
        return None
    return code and imports.completed(rewriting.without_demo(code))


@dataclass
class _Listener:
    turn: Turn
    is_shown: bool
    is_thinking: bool = False
    reply: list[str] = field(default_factory=list)

    def hear(self, piece: str) -> bool:
        """True once a small model's code is whole. Whatever it would add costs seconds, and is never used."""
        if piece in (OPEN_THOUGHTS, CLOSE_THOUGHTS):
            self.is_thinking = piece == OPEN_THOUGHTS
            piece = "# " if self.is_thinking else "\n"
        elif self.is_thinking:
            # Thoughts are shown in the draft's place, so they are made comments.
            piece = re.sub(r"\n+", "\n# ", piece)
        else:
            self.reply.append(piece)
        if self.is_shown:
            self.turn.stream_out(piece, draft=True)
        return self.turn.model.is_small and "`" in piece and snippets.fenced_code("".join(self.reply)) is not None


async def _reply(turn: Turn, request: Request, *, shown: bool) -> Reply:
    try:
        return replies.read(without_thoughts(await turn.complete(request, _Listener(turn, shown).hear)))
    except CutOff:
        if turn.model.is_small:
            return Reply(None)
        raise


def _request(turn: Turn, work: Work) -> Request:
    base = work.pasted or work.base
    gathered = work.brief and work.request and f"Gathered from the conversation: {work.brief.strip()}"
    text = "\n\n".join(filter(None, [work.request, gathered or work.brief])) or "Make this code work as a tool."
    # The embedded model runs on this machine.
    sees_values = work.may_show_model or turn.model.is_small
    if sees_values or not work.failure:
        name = work.name or "tool"
        spelled_out = {given.as_call(name) for given in literals.find(text, tool=name) if not given.doubt}
        sure = [given for given in work.given if not given.doubt or work.looked_for_examples]
        text += "".join(f"\n{call}" for given in sure if (call := given.as_call(name)) not in spelled_out)
    linked = _connections(turn, f"{text}\n{base}")
    is_outside = linked or _OUTSIDE.search(f"{text}\n{base}")
    outside = render("outside")[0].text if is_outside else ""
    previous = work.attempt > 1 and (turn.unscreened or work.source)
    # A small model often clings to a draft that it is shown, so it starts afresh every other time.
    is_told_first = bool(base or turn.unscreened)
    is_fresh = turn.model.is_small and not work.pasted and work.attempt % 2 == is_told_first
    names = ["author_briefly" if turn.model.is_small else "author", "edit" if base else "draft"]
    names += ["repair"] if previous and not is_fresh else []
    problems = "\n".join(f"- {problem}" for problem in (not sees_values and work.problem_shapes) or work.problems)
    packages = ", ".join([*allowlist.PACKAGES, *turn.settings.allowed_packages])
    messages = render(
        *names,
        outside=outside,
        packages=packages,
        request=f"{text}\n\n{linked}" if linked else text,
        source=base,
        attempt=previous,
        problems=problems,
    )
    prefill = _FENCE + ("" if base or is_outside else _opening(work))
    request = Request("draft", messages, max_tokens=600 + len(base or "") // 2, prefill=prefill, fixed_messages=1)
    if work.attempt == 1:
        return request
    return replace(request, purpose="repair", temperature=_RETRY_TEMPERATURE, thinking_tokens=_THINKING_TOKENS)


def _connections(turn: Turn, request: str) -> str:
    """What the author is told of the connections. A small model would use any that it heard of."""
    known = turn.services.connections.list()
    named = [one for one in known if naming.is_in(one.name, request) or one.url in request]
    chosen = (named if turn.model.is_small else list(dict.fromkeys([*named, *known])))[:_MOST_CONNECTIONS]
    lines = [
        f"- {one.name}: {one.in_words()}" + f', in os.environ["{variable_of(one.name)}"]' * one.is_api for one in chosen
    ]
    return render("connections", connections="\n".join(lines))[0].text if lines else ""


def _opening(work: Work) -> str:
    """A small model picks names of its own, unless its code starts with the user's. Imports are added afterwards."""
    first = next((name for given in work.given if not given.positional for name in given.named), "")
    is_usable = all(name.isidentifier() and not iskeyword(name) for name in (work.name or "", first))
    return f"def {work.name}({first}:" if is_usable else ""
