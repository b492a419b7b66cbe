"""All that knows the syntax of a tool, behind `language.py`. Python's screen is in the sandbox, which also uses it."""

import re
from pathlib import Path

from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import LanguageName
from toolkiln.languages.javascript import JAVASCRIPT, TYPESCRIPT, dialect_of
from toolkiln.languages.language import Language
from toolkiln.languages.python import PYTHON

DEFAULT: Language = PYTHON
ALL: tuple[Language, ...] = (PYTHON, JAVASCRIPT, TYPESCRIPT)

_BY_NAME = {name: one for one in ALL for name in (one.name, *(suffix[1:] for suffix in one.suffixes))}
_NAME = r"(?P<name>(?i:python|(?:java|type)script)|[JT]S)\b"
_ASKED_FOR = [
    re.compile(pattern.replace("NAME", _NAME))
    for pattern in (
        r"(?:^|[.!?,;:]\s+)(?i:in|use|using) NAME(?: please)?\s*(?:[.!,;:]|$)",
        r"(?i:(?<!n't )(?<!not )\b(?:(?:re)?writ(?:e|ten)|do|make|port)(?: it| this| that)?(?: in| into| to)?) NAME",
        r"(?i:\b(?:tool|function|one|convert it) (?:in|to)) NAME",
        r"(?i:\b(?:make|write|create|need|want)(?: me)? a) NAME (?i:tool|function)",
    )
]


def named(name: str) -> Language:
    if not (language := of_label(str(name))):
        raise ToolkilnError(f"{str(name)[:40]!r} is not a tool's language. Use {', '.join(one.name for one in ALL)}.")
    return language


def of_file(file: Path) -> Language | None:
    return next((one for one in ALL if file.suffix.lower() in one.suffixes), None)


def of_text(text: str, likeliest: Language = DEFAULT) -> Language:
    """By its syntax. JavaScript is also TypeScript, and half a draft may be anything, so `likeliest` settles those."""
    fitting = [one for one in (likeliest, *ALL) if one.defines.search(text)] or [likeliest, *ALL]
    found = next((one for one in fitting if len(fitting) > 1 and one.parses(text)), fitting[0])
    return dialect_of(text) if found is JAVASCRIPT and likeliest is not TYPESCRIPT else found


def by_its_looks(text: str) -> Language:
    """With no parsing, so that it is quick enough for each frame of a draft that is being written."""
    signs = r"(?m)^(?:// |/\*\*|import .*[\"'];?$)"
    looks_like_script = TYPESCRIPT.defines.search(text) or re.search(signs, text)
    return TYPESCRIPT if looks_like_script and not PYTHON.defines.search(text) else PYTHON


def asked_for(words: str) -> LanguageName | None:
    """Only where the words are plainly about the tool itself. "Convert JSON to TypeScript" is a job for Python."""
    found = sorted(filter(None, (pattern.search(words) for pattern in _ASKED_FOR)), key=re.Match.start)
    return named(found[0]["name"]).name if found else None


def of_label(label: str) -> Language | None:
    return _BY_NAME.get(label.strip().lower())
