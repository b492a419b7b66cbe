"""Reads just enough SQL to find a statement's first word, its end and its parameters.

SQLAlchemy's `text()` would take `' :x'` in a string or a comment for a parameter, and misread `:id::int`.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from toolkiln.services.connections.databases.terms import QueryFailed

_VALUES = (type(None), bool, int, float, str, bytes, Decimal, date, time, timedelta, list, dict)
_NAME = r"[^\W\d]\w*+"
_COMMON = rf"""
    | (?P<block> /\* )
    | (?P<among> (?P<negated> not \s++ )? in \s*+ (?P<bracket> \( \s*+ )? :(?P<list>{_NAME}) (?(bracket) \s*+ \) )
        (?! : ) )
    | (?<! [\w:] ) :(?P<name>{_NAME}) (?= (?P<tested> \s++ is \s++ (?: not \s++ )? null \b )? )
    | [\w$]++
    | .
"""
_COMMENT_EDGE = re.compile(r"/\*|\*/")

Place = Callable[[str, Any, bool], str]
"""Takes a name, its value and whether IS NULL follows it, and gives the SQL that stands for it."""


@dataclass(frozen=True)
class Dialect:
    quoted: str
    """A pattern for strings and quoted names. One that is never closed must match to the end."""
    line_comment: str
    reading_words: tuple[str, ...]
    in_nothing: str
    not_in_nothing: str
    nests_comments: bool = False
    runs_comments: bool = False


def bound(sql: str, parameters: Mapping[str, Any], dialect: Dialect, place: Place, *, write: bool) -> str:
    """The one statement in `sql`, with what `place` gives for each parameter."""
    if "\0" in sql:
        raise QueryFailed("The SQL holds a NUL character. Pass such a value as a parameter.")
    pieces: list[str] = []
    has_begun = has_ended = False
    for token in _tokens(sql, dialect):
        if token is None:
            pieces.append(" ")
        elif token[0] == ";":
            has_ended = True
        elif has_ended:
            raise QueryFailed("The SQL holds more than one statement. Send each in a call of its own.")
        else:
            if not has_begun and not write and token[0] != "(":
                _must_read(token[0], dialect)
            has_begun = has_begun or token[0] != "("
            pieces.append(_filled(token, parameters, dialect, place))
    if not has_begun:
        raise QueryFailed("The SQL is empty. Give one statement.")
    return "".join(pieces).strip()


def _tokens(sql: str, dialect: Dialect) -> Iterator[re.Match[str] | None]:
    """None stands for a gap. Comments are never sent, so the server cannot read one differently."""
    pattern = re.compile(rf"(?P<gap> \s++ | {dialect.line_comment} ) | {dialect.quoted} {_COMMON}", re.X | re.I | re.S)
    position = 0
    while token := pattern.match(sql, position):
        position = _end_of_comment(sql, token.end(), dialect) if token["block"] else token.end()
        yield None if token["gap"] or token["block"] else token


def _end_of_comment(sql: str, start: int, dialect: Dialect) -> int:
    if dialect.runs_comments and sql.startswith(("!", "M!"), start):
        raise QueryFailed("The SQL holds a /*! comment, which the server would run. Write it as plain SQL.")
    if dialect.nests_comments:
        depth = 1
        for edge in _COMMENT_EDGE.finditer(sql, start):
            depth += 1 if edge[0] == "/*" else -1
            if not depth:
                return edge.end()
    elif (end := sql.find("*/", start)) >= 0:
        return end + 2
    raise QueryFailed("The SQL has a comment that never ends. Close it with */.")


def _must_read(word: str, dialect: Dialect) -> None:
    if word.upper() not in dialect.reading_words:
        *others, last = dialect.reading_words
        raise QueryFailed(
            f"A query only reads, so it starts with {', '.join(others)} or {last}, and not {word[:40]!r}. "
            "To change data, use context.execute on a writable connection."
        )


def _filled(token: re.Match[str], parameters: Mapping[str, Any], dialect: Dialect, place: Place) -> str:
    if not (name := token["name"] or token["list"]):
        return token[0]
    if name not in parameters:
        given = ", ".join(map(str, parameters)) or "none"
        raise QueryFailed(f"The SQL uses :{name}, which has no value. Add it to the parameters (given: {given}).")
    if not isinstance(value := parameters[name], _VALUES):
        raise QueryFailed(f"The parameter {name} is a {type(value).__name__}. Pass text, a number, a date or a list.")
    if token["name"]:
        return place(name, value, bool(token["tested"]))
    if value == []:
        return dialect.not_in_nothing if token["negated"] else dialect.in_nothing
    return f"{token['negated'] or ''}IN {_expanded(name, value if isinstance(value, list) else [value], place)}"


def _expanded(name: str, value: Any, place: Place) -> str:
    if isinstance(value, list):
        items = (_expanded(f"{name}.{index}", item, place) for index, item in enumerate(value))
        return f"({', '.join(items)})"
    return place(name, value, False)
