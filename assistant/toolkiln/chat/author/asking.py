"""How a draft is asked for. A small model thinks first only after a look or a failed attempt."""

import re
from dataclasses import dataclass, field, replace

from toolkiln.chat.author import brief, evidence, replies
from toolkiln.chat.author.replies import Reply
from toolkiln.chat.plan import Work
from toolkiln.chat.reading import naming
from toolkiln.chat.reading.examples import literals
from toolkiln.chat.turn import Turn
from toolkiln.languages import headers, snippets
from toolkiln.model import CutOff, Request
from toolkiln.model.replies import CLOSE_THOUGHTS, OPEN_THOUGHTS, without_thoughts
from toolkiln_prompts import render

_OUTSIDE = re.compile(r"(?i)https?://|\[[A-Z_]+\d*\]|\b(api|get /|post /|curl|token|files?|csv|environ|requests)\b")
_RETRY_TEMPERATURE = 0.6
_THINKING_TOKENS = 450


async def write(turn: Turn, work: Work) -> Reply:
    request = await turn.run(_request, turn, work)
    try:
        return replies.read(without_thoughts(await turn.complete(request, _Listener(turn).hear)))
    except CutOff:
        if turn.model.is_small:
            return Reply(None)
        raise


@dataclass
class _Listener:
    turn: Turn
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
        self.turn.stream_out(piece, draft=True)
        return self.turn.model.is_small and "`" in piece and snippets.fenced_code("".join(self.reply)) is not None


def _request(turn: Turn, work: Work) -> Request:
    base, is_small, language = work.pasted or work.base, turn.model.is_small, work.written_in
    # The embedded model runs on this machine.
    sees_values = work.may_show_model or is_small
    text = (work.text or "Make this code work as a tool.") + (examples(work) if sees_values or not work.failure else "")
    linked = _connections(turn, f"{text}\n{base}\n{' '.join(work.granted.connections)}")
    if seen := evidence.of_looks(turn):
        seen = render("seen", seen=seen)[0].text
    is_outside = linked or seen or _OUTSIDE.search(f"{text}\n{base}")
    previous = (turn.unscreened or work.source) if work.attempt > 1 else None
    is_doubted = bool(work.opinion and work.opinion.is_open)
    # A small model often clings to a draft that it is shown, so it starts afresh every other time.
    # What a real system answered is worth more, so after a look that is only every third time.
    is_due = work.attempt % 3 == 1 if seen else work.attempt % 2 == bool(base or turn.unscreened)
    is_fresh = is_small and is_due and not (work.pasted or (work.opinion and work.opinion.doubted))
    names = [f"{language.runtime}/author_briefly" if is_small else "author", "edit" if base else "draft"]
    names += ["reconsider" if is_doubted else "repair"] if previous and not is_fresh else []
    problems = [f"- {problem}" for problem in (not sees_values and work.problem_shapes) or work.problems]
    messages = render(
        *names,
        title=language.title,
        fence=language.name,
        craft=brief.of_the_craft(language, turn.settings),
        outside=render(f"{language.runtime}/outside")[0].text if is_outside else "",
        looking=_how_to_look(turn) if is_outside else "",
        request="\n\n".join(filter(None, [text, linked, seen, _after_looking(turn)])),
        source=base,
        source_fence=work.language_of(base or "").name,
        # A small model garbles a header, and code adds it again.
        attempt=headers.without_header(language, previous) if previous and is_small else previous,
        problems="\n".join([*problems, work.traffic]).strip(),
    )
    prefill = f"```{language.name}\n" + ("" if base or (is_outside and not seen) else _opening(turn, work))
    request = Request("draft", messages, max_tokens=600 + len(base or "") // 2, prefill=prefill, fixed_messages=1)
    if work.attempt == 1:
        return replace(request, thinking_tokens=_THINKING_TOKENS) if seen else request
    return replace(request, purpose="repair", temperature=_RETRY_TEMPERATURE, thinking_tokens=_THINKING_TOKENS)


def examples(work: Work) -> str:
    """A line for each that the request does not spell out as a call."""
    name = work.name or "tool"
    spelled_out = {given.as_call(name) for given in literals.find(work.text, tool=name) if not given.doubt}
    sure = [given for given in work.given if not given.doubt or work.looked_for_examples]
    return "".join(f"\n{call}" for given in sure if (call := given.as_call(name)) not in spelled_out)


def _how_to_look(turn: Turn) -> str:
    return render("looking")[0].text if turn.may_look else ""


def _after_looking(turn: Turn) -> str:
    """A capable model is told what it may still do, and a small one what it most often overlooks."""
    work = turn.work
    if not (turn.may_look and work.looking.seen):
        return ""
    if turn.model.is_small:
        databases = _databases(turn)
        hints = [f"Get the key with {work.written_in.variable(name)}." for name in work.granted.credentials]
        hints += [f'Open "{path}".' for path in work.granted.read if not databases]
        hints += [f'Get rows with context.query("{name}", sql, {{"parameter": value}}).' for name in databases]
        return " ".join([*hints, *[render("paging")[0].text] * evidence.tells_of_pages(work)])
    left = evidence.looks_left(turn)
    return f"Looks left: {left}." if left else "No looks are left. Write the tool, or ask the user."


def _connections(turn: Turn, request: str) -> str:
    """What the author is told of the connections. A small model would use any that it heard of."""
    known = turn.services.connections.list()
    named = [one for one in known if naming.is_in(one.name, request) or one.url in request]
    return brief.of_connections(turn.work.written_in, named if turn.model.is_small else dict.fromkeys([*named, *known]))


def _databases(turn: Turn) -> list[str]:
    granted = turn.work.granted.connections
    return [one.name for one in turn.services.connections.list() if one.name in granted and not one.is_api]


def _opening(turn: Turn, work: Work) -> str:
    """A small model picks names of its own, unless its code starts with the user's. Imports are added afterwards."""
    first = next((name for given in work.given if not given.positional for name in given.named), "")
    return work.written_in.opening(
        work.name or "", first, takes_context=bool(_databases(turn)), waits=work.looking.has_seen
    )
