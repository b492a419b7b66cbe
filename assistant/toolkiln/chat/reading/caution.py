"""What code looks for in words itself, also in commands. A match can only make toolkiln hold back or ask."""

import re

from toolkiln.chat.plan import Action
from toolkiln.languages.snippets import pasted_code

# "Never ship to a PO box" and "count only draft invoices" are rules for the tool, and are not about it.
_THE_TOOL = (
    r"(?= *(?:[.,;:!)\n]|$)| (?:it|this|that|one|anything|yet|now|for now|please|until|v\d+|\w+_\w+|to prod\w*)\b"
    r"| (?:[\w-]+ ){1,3}(?:tool|version|change|edit|yet)\b)"
)
_HOLDS = re.compile(
    r"(?i)\b(?:(?:do not|don['\u2019]?t|never|not to|no need to) (?:(?:yet|actually|auto-?) ?)?"
    rf"(?:publish|(?:release|deploy|ship){_THE_TOOL}|go live|(?:make|put) \w+ live)"
    r"|without publishing|no publishing|hold off (?:on )?publishing|until i (?:say|tell|approve|confirm)"
    r"|(?:keep|leave) (?:the )?(?:(?:old|current|existing|previous)(?: \w+)?|v\d+) (?:live|running|in place)"
    r"|(?:keep|leave|save) (?:it|this|that) (?:(?:as )?a draft|unpublished)"
    rf"|(?:just|only) (?:a draft|draft{_THE_TOOL})|draft only)\b"
)
_ASK_FIRST = re.compile(
    r"(?i)(?<!n't )(?<!not )(?<!never )\b"
    r"(?:(?:ask|check with) (?:me|us|a person|a human|for (?:my )?(?:approval|confirmation)) "
    r"(?:before (?:each|every|any|it runs|running)|each time|every time)"
    r"|(?:needs?|requires?) (?:my |human )?(?:approval|confirmation) (?:for|before) (?:each|every))"
)
_FOR_AN_AGENT = re.compile(r"(?i)\b(?:(?:give|attach) it to|for(?= the \S+ agent)) (?:the )?([\w-]+)")
COMPLAINS = re.compile(r"(?i)\b(?:wrong|incorrect|bug|mistake|falsch|faux)\b|n(?:o|['\u2019])t (?:right|correct)\b")


def add(actions: list[Action], planned: list[Action]) -> None:
    """Where the reading has missed a wish altogether. A hold also beats any publish that is `planned`."""
    holds, approves = any(action.holds for action in actions), any(action.approval for action in actions)
    for action in actions:
        words = pasted_code(action.text)[1]
        action.holds |= not holds and bool(_HOLDS.search(words))
        action.approval |= not approves and bool(_ASK_FIRST.search(words))
    held = {action.tool for action in actions if action.holds}
    for action in (one for one in planned if one.do == "publish"):
        action.holds |= bool(held and (action.tool is None or held & {None, action.tool}))


def agent_left_out(actions: list[Action]) -> list[Action]:
    """What to own up to if the reading has only a new tool, and the message gives that to an agent."""
    if [action.do for action in actions] == ["new"] and (agent := _FOR_AN_AGENT.search(actions[0].text)):
        return [Action(do="cannot", value=f"give it to the {agent[1]} agent. If you meant that, use /attach")]
    return []
