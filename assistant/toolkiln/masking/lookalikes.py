"""Ordinary code and prose that stand where a secret would."""

import re

_STAND_IN = re.compile(
    # A variable's name, a template, an address, a path, a colour or a pattern.
    r"[A-Z]+(_[A-Z]+\d?)+|[$<{%\[].*|.*[{}].*|https?://.*|[~.]{0,2}/[a-z_./-]+|#[\da-fA-F]{6}|.*\\[dswb][+*].*"
    r"|(?i:your[_-].*|[x*.]+"
    # A format, as in "secret: Base32 text".
    r"|(base\d\d|sha-?\d+|md5|oauth-?[12]|utf-?8|[ehr]s\d{3}|\d+-(char[a-z]*|digit|bit|byte))(url|[-.][a-z0]+)*)"
)
# A value made only of these names a field or describes one.
_FIELD_WORDS = frozenset(
    """
    access admin api app auth authentication authorization aws bearer client confirm credentials csrf current db
    field header hidden id input invalid key login masked missing name new oauth old optional pass passphrase passwd
    password private redacted refresh required scheme secret session string token user username x
    """.split()  # noqa: SIM905 - one word a line would fill a screen
)
# A name that starts with one of these holds a cursor, a count or a label.
_OTHER_USE = frozenset(
    """
    next page prev previous continuation cursor start end stop eos bos pad unk sep cls mask
    max min num first second last field col column label param env error msg
    """.split()  # noqa: SIM905
)
# With one of these before it, a pass or a token is a ticket or a cursor.
_TICKETS = frozenset(
    """
    boarding day week weekend monthly annual season ski lift bus rail train metro transit travel gym parking park
    visitor visitors backstage event festival museum conference gate hall entry press
    page paging pagination continuation cursor next queue
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^A-Za-z_ .:-]+")
_BINDING = re.compile(
    r"\bdef \w{1,100}\(([^)]{0,2000})|^(?:from \S+ )?import (.*)|^ {0,40}(\w[\w, ]{0,100})(?::[^=\n]{1,80})? = "
    r"|\bfor (\w{1,100}) in |\bas (\w{1,100}):|^class (\w+)"
    r"|\b(?:const|let|var) (\w{1,100}|\{[^}]{0,500})|\b(?:function ?\w{0,100}|async ?)\(([^)]{0,2000})"
    r"|\b(process)\.env\b",
    re.MULTILINE,
)
_COMMAND = re.compile(r"""(?<![^\s'"`|])(curl|sort|uniq|diff|docker|docker-compose|podman|sudo|rsync)[\s'"]""")


def stands_in(value: str) -> bool:
    return bool(_STAND_IN.fullmatch(value)) or set(_words(value)) <= _FIELD_WORDS


def is_about_a_secret(name: str, value: str) -> bool:
    """Whether `name = value` only mentions one, as `FIELD_PASSWORD = "pw_hash"` and `token = "NUMBER"` do."""
    words = _words(name)
    is_plain_word = value.isalpha() and len(_words(value)) == 1 and len(value) < 16
    return (
        names_another_use(name)
        or set(_words(value)) <= _FIELD_WORDS.union(words)
        or (name in ("token", "pass") and is_plain_word)
    )


def names_another_use(name: str) -> bool:
    return _words(name)[0] in _OTHER_USE


def is_a_ticket(text: str, name_end: int) -> bool:
    """Whether the name that ends there is one like "boarding pass" or `nextPageToken`."""
    *before, last = _words(text[max(name_end - 40, 0) : name_end])
    return last in ("pass", "token") and bool(before) and before[-1] in _TICKETS


def variables_in(text: str) -> set[str]:
    """The names that code in `text` binds. `password=password2` passes one on."""
    return {name for groups in _BINDING.findall(text) for name in re.findall(r"\b[^\W\d]\w*", " ".join(groups))}


def is_another_commands_flag(text: str, position: int) -> bool:
    """To sort, docker and the like, `-u` is no login."""
    commands = _COMMAND.findall(text[max(position - 200, 0) : position].rpartition("\n")[2])
    return bool(commands) and commands[-1] != "curl"


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]
