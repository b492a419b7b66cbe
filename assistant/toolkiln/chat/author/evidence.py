"""What the author has seen, as it is shown to it: bounded, and marked as data."""

import re
from collections.abc import Sequence

from toolkiln.chat.plan import Work
from toolkiln.chat.turn import Turn
from toolkiln.domain.looks import Sight
from toolkiln.domain.traffic import Exchange
from toolkiln.model import context_tokens
from toolkiln.model.sizes import tokens
from toolkiln_sandbox.sources.hiding import hidden

_LOOKING_SECONDS = 180
_PAGES = re.compile(r"(?i)\b(pages|paging|paginat|(next|per|each|later) page|rel=.?next)")
_SHOWN_EXCHANGES, _SHOWN_BYTES = 4, 900


def looks_left(turn: Turn) -> int:
    looking = turn.work.looking
    has_time = turn.may_look and looking.seconds < _LOOKING_SECONDS
    return max(turn.settings.max_looks - len(looking.seen), 0) * has_time


def of_looks(turn: Turn) -> str:
    """At most half of the model's context. The first look and the newest are the last to be left out."""
    seen, room = turn.work.looking.seen, context_tokens(turn.model, turn.settings) // 2
    # A small model cannot look again, and an error would only mislead it.
    seen, shown = [one for one in seen if one.ok or not turn.model.is_small], {}
    for place in [0, *range(len(seen) - 1, 0, -1)][: len(seen)]:
        whole = _marked(seen[place], seen[place].text)
        shown[place] = whole if tokens(whole) <= room else _marked(seen[place], "(Left out for lack of room.)")
        room -= tokens(shown[place])
    return "\n\n".join(shown[place] for place in sorted(shown))


def tells_of_pages(work: Work) -> bool:
    return any(_PAGES.search(one.text) for one in work.looking.seen if one.ok and one.text.startswith("GET "))


def not_the_authors(work: Work) -> str:
    """Text that the author did not compose. A host's name from anywhere else could carry data out in its look-up."""
    found = [sight.text.partition("\n")[2] for sight in work.looking.seen if sight.ok and not sight.code]
    return "\n".join([work.text, work.base or "", work.pasted or "", *work.granted.hosts, *found]).lower()


def of_traffic(exchanges: Sequence[Exchange], *, is_brief: bool) -> str:
    """The first requests and the last, which is most often the one that went wrong."""
    most, size = (1, _SHOWN_BYTES // 3) if is_brief else (_SHOWN_EXCHANGES, _SHOWN_BYTES)
    lines = [_exchange(one, size) for one in (*exchanges[: most - 1], *exchanges[most - 1 :][-1:])]
    lines[-1:-1] = [f"({len(exchanges) - most} more requests)"] * (len(exchanges) > most)
    return _as_data("the requests and replies of that test", hidden("\n".join(lines))) if lines else ""


def _exchange(exchange: Exchange, size: int) -> str:
    body = exchange.body[:size].encode("latin-1").decode(errors="replace")
    links = "".join(f"\nLink: {value}" for name, value in exchange.headers if name.lower() == "link")
    reply = f"{exchange.status}{links}\n{body}{'…' * (len(exchange.body) > size)}"
    request = f"{exchange.request.line} {exchange.request.body[:size]}".strip()
    return f"> {request}\n< {reply if exchange.status else exchange.reason}"


def _marked(sight: Sight, text: str) -> str:
    return _as_data(sight.target, f"{sight.code.rstrip()}\n--- gave ---\n{text}" if sight.code else text)


def _as_data(source: str, text: str) -> str:
    inner = re.sub(r"(?i)<(?=\s*/?\s*seen\b)", "&lt;", f"From: {source}\n{text}")
    return f"<seen>\n{inner}\n</seen>"
