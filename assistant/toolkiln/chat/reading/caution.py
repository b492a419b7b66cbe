"""The two wishes that code looks for itself, also in commands. A match can only make toolkiln hold back or ask."""

import re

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


def holds_back(text: str) -> bool:
    """Whether the user says not to publish."""
    return bool(_HOLDS.search(text))


def asks_for_approval(text: str) -> bool:
    return bool(_ASK_FIRST.search(text))
