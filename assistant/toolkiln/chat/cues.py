"""Words that a message must hold before a model's reading of it counts, and wishes that only code may read."""

import re

from toolkiln.chat.plan import Kind, Verb

_AUTHORS = r"make|create|build|write|need|want|add|change|fix|edit|rename|update|turn|round|handle|return|should"
# "It should fail" and "raise an error" ask for a change, and report no failure.
_UNWISHED = r"(?<!should )(?<!must )(?<!make it )(?<!raise an )(?<!return an )(?<!be an )"
_CUES: dict[Kind, str] = {
    "new": _AUTHORS,
    "edit": _AUTHORS,
    "test": r"test|try|run|check|gives?",
    "publish": r"publish|ship|release|deploy|(?:go|goes|make it|put it|take it) live|go ahead",
    "attach": r"attach|give|hand|add|let|allow|enable|assign|put|to|for|use|have|needs?|wants?|gets?|with",
    "detach": r"detach|remove|take|drop|delete|disable|revoke|from|off|away|stop|longer|not|\w+n't",
    "delete": r"delete|remove|drop|destroy|rid",
    "list": r"list|tools",
    "show": r"show|see|code",
    "why": rf"{_UNWISHED}(?:fail\w*|errors?)|crash\w*|broke\w*|not work\w*|stopped working|wrong with",
    "diff": r"diff\w*|compare|changed|changes|break",
    "versions": r"versions|history",
    "rollback": r"back|rollback|revert|undo|restore",
    "examples": r"(?:show|list|see|what|which|many)\b.{0,80}\b(?:examples|tests|cases)",
    "export": r"export",
}
_VERBS: dict[Verb, str] = {
    "instructions": r"instruct\w*|prompt",
    "model": r"model",
    "resume": r"resume|unpause|restart|back on",
    "pause": r"pause|suspend|freeze",
    "delete": r"delete|destroy|rid",
    "create": r"create|new agent|an agent|set up",
    "show": r"show|what|which|about",
}
# "Never ship to a PO box" and "count only draft invoices" are rules for the tool, and are not about it.
_THE_TOOL = (
    r"(?= *(?:[.,;:!)\n]|$)| (?:it|this|that|one|anything|yet|now|for now|please|until|v\d+|\w+_\w+|to prod\w*)\b"
    r"| (?:[\w-]+ ){1,3}(?:tool|version|change|edit|yet)\b)"
)
_A_NEW_TOOL = re.compile(
    r"(?i)\b(?:make|turn|wrap|convert) (?:it|this|that) (?:into |to |as )?an? (?:\w+ )?tool\b"
    r"|^\W*(?:(?:hi|hello|please|now|can you|could you|i|we|i['\u2019]d|i would)[, ]+){0,4}"
    r"(?:make|create|build|write|need|want|like) (?:me |us )?(?:an?|another) (?:(?!of |for )[\w-]+ ){0,3}?"
    r"(?:tool|function)(?: (?:that|which|to|for|called|named)\b|[:.,])"
)
_HOLDS = re.compile(
    r"(?i)\b(?:(?:do not|don['\u2019]?t|never|not to|no need to) (?:(?:yet|actually|auto-?) ?)?"
    rf"(?:publish|(?:release|deploy|ship){_THE_TOOL}|go live|(?:make|put) \w+ live)"
    r"|without publishing|no publishing|hold off (?:on )?publishing|until i (?:say|tell|approve|confirm)"
    r"|(?:keep|leave) (?:the )?(?:(?:old|current|existing|previous)(?: \w+)?|v\d+) (?:live|running|in place)"
    r"|(?:keep|leave|save) (?:it|this|that) (?:(?:as )?a draft|unpublished)"
    rf"|(?:just|only) (?:a draft|draft{_THE_TOOL})|draft only)\b"
)
_BUILT_INS = {
    "run_python": r"run_python|code interpreter|python interpreter",
    "calculate": r"calculator|calculate",
    "current_time": r"current[_ ]time|clock",
}


def bear_out(kind: Kind, text: str) -> bool:
    return kind in _CUES and _has(_CUES[kind], text)


def agent_verb(text: str) -> Verb | None:
    return next((verb for verb, words in _VERBS.items() if _has(words, text)), None)


def built_in(text: str) -> str | None:
    return next((name for name, words in _BUILT_INS.items() if _has(words, text)), None)


def holds_back(text: str) -> bool:
    """Whether the user says not to publish."""
    return bool(_HOLDS.search(text))


def asks_for_a_tool(text: str) -> bool:
    return _has(r"(?:make|create|build|write|need|want) (?:me )?(?:an?|one|something)", text)


def describes_a_new_tool(text: str) -> bool:
    """Beyond doubt, so that the message's other verbs are taken for that tool's job."""
    return bool(_A_NEW_TOOL.search(text))


def may_hand_over(text: str) -> bool:
    return _has(
        r"agents?|\w*bots?|assistants?|attach\w*|(?:give|hand|add|assign|put) (?:it|this|that)|let|use it|available",
        text,
    )


def asks_for_a_fix(text: str) -> bool:
    return _has(r"fix|repair|mend", text) and not _has(r"(?:not|\w+n['\u2019]?t|without|how) (?:\w+ ){0,2}fix\w*", text)


def asks_to_keep_the_case(text: str) -> bool:
    return _has(r"(?:stays?|keep \w+(?: \w+)?) tested|(?:keep|save|add)\b.{0,40}\b(?:test|example)|regression", text)


def _has(words: str, text: str) -> bool:
    return re.search(rf"(?i)\b(?:{words})\b", text) is not None
