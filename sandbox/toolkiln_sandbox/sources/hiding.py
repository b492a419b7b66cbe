"""Hides the values of fields whose names say that they are secret. A secret under any other name is not found."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

HIDDEN = "<hidden>"

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")
# These count wherever they stand in a name. The ones below have everyday meanings too, and count only at its end.
_SECRET = re.compile(
    r"(pass ?(word|wd|phrase|code)s?|pwd|secrets?|token|credentials?|\b(cvv|cvc|ssn|[th]?otp)"
    r"|(api|private|secret|access|signing|encryption) ?keys?|(card|\bcc|social security) ?(number|num|no))(hash)?\b"
    r"|(\b(pass|pw|pin|jwt|credit card)|tokens|session|sessid|cookies?|authori[sz]ation)"
    r"( ?(id|key|code|number|hash|digest|value|data|header))*$"
)
_NO_SECRET = re.compile(
    r"\b(next|prev|previous|page|paging|pagination|continuation|continue|cursor|sync|skip|delta|scroll|after|before"
    r"|start|starting|resume|resumption|max|min|num|total) ?tokens?\b|\btoken (next|prev|previous)\b"
)
_DESCRIBES = re.compile(
    r"\b(ur[li]|endpoint|path|file|type|kind|format|scheme|method|algorithm|name|username|title|label|description|ref"
    r"|symbol|scope|count|length|size|limit|usage|used|remaining|attempt|minimum|maximum|ttl|timeout|lifetime|expire"
    r"|expiry|expiration|at|in|on|date|time|day|second|changed|created|updated|status|policy|required|enabled|cursor"
    r"|(user|account|customer) id)s?$"
)
_LABELS = {"name", "key", "setting", "option", "option_name", "meta_key", "variable", "parameter", "header"}
_STAND_IN = re.compile(
    r"|(?i:true|false|null|none|yes|no|on|off|[01yntf]|str|string|text|int|integer|number|bool|boolean)"
    r"|<[A-Za-z_ -]+>|\$[A-Z]+(_[A-Z]+)+|[${]\{ ?[A-Za-z_.]+ ?\}?\}|\{\w*(?i:token|key)\}|YOUR_[A-Z_]+|\.\.\.|…"
)
_SCHEME = re.compile(r"(?:bearer|basic|token|digest) +", re.IGNORECASE)

_PEM = re.compile(r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----).*?(?=-----END |\Z)", re.DOTALL)
_IN_ADDRESS = re.compile(r"(://[^\s/:@\"']{0,200}:)[^\s/\"']{1,200}(?=@)")
_QUOTED = r"""[bru]?(?P<quote>\"\"\"|'''|\\?["'])(?P<inner>(?:(?!(?P=quote))(?:\\.|.))*+)(?:(?P=quote)|\Z)"""
_STRING = re.compile(_QUOTED, re.DOTALL)
_PART = re.compile(rf"{_QUOTED}|[\[{{(]|[\]}})]|[^\s,:=\[\]{{}}()\"']+", re.DOTALL)
_FIELD = re.compile(
    r"""(?:\\?["'](?P<quoted>[\w $.-]{1,80}+)\\?["']\]?"""
    r"|(?:(?<![\w./-])|(?<=\\n))(?P<bare>[\w.-]{1,80}+(?: [\w.-]{1,40}+){0,2}))"
    r"[*`]{0,2}[ \t]{0,80}+(?:=>|:=|=(?!=)|:(?!:|//))(?:\*\*(?= ))?[ \t]*+"
    r"""|\(b?["'](?P<pair>[\w-]{1,80}+)["'], (?=b?(?:'[^']*+'|"[^"]*+")\))"""
    r"|<(?P<tag>[\w:.-]{1,80}+)(?=(?:\s[^<>]{0,500}+)?(?<!/)>)"
)
_LABELLED = re.compile(
    r"""\b(?:name|key)["']? ?[:=] ?["']?([\w .-]{1,80}+)["']?,?\s{0,80}+(?:["']?value["']? ?[:=] ?|(>))""",
    re.IGNORECASE,
)
_OPENS_LINE = re.compile(r"(?:\A|\n)([ \t]*+)[-#;<>* ]*+(?:export )?\Z")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_REST_OF_HEADER = re.compile(r"""[^\r\n"']*""")
_REST_OF_WORD = re.compile(r"""(?:(?i:bearer|basic) +)?(?:<[\w -]+>|\$?\{\w+\}|[^\s,;&"'`<>)}\]]*)""")
_LONGEST_ELEMENT = 10_000
_WRAPPED = re.compile(r"""[\w.]{1,40}\((?=b?["'])""")
_KEY_ENDS = re.compile(r"\s*[:=]")


class Hidden(str):
    """Stands for a secret value."""

    kind: type


@lru_cache(maxsize=4096)
def is_secret(name: str) -> bool:
    words = _words(name)
    return bool(_SECRET.search(_NO_SECRET.sub("", words))) and not _DESCRIBES.search(words)


def hidden(text: str) -> str:
    """For lines of settings, headers, JSON, Python's reprs, XML, addresses and PEM keys, even if cut short."""
    text = _IN_ADDRESS.sub(rf"\1{HIDDEN}", _PEM.sub(rf"\1{HIDDEN}", text))
    for pattern in (_LABELLED, _FIELD):
        pieces, done = [], 0
        while found := pattern.search(text, done):
            name = next(filter(None, found.groups()))
            value, end = _value(text, found, name) if is_secret(name) else ("", found.end())
            pieces += [text[done : found.end()], value]
            done = end
        text = "".join(pieces) + text[done:]
    return text


def in_data(value: Any) -> Any:
    """At every depth, and inside text."""
    if isinstance(value, dict):
        return {key: in_data(inner) for key, inner in in_record(value).items()}
    if isinstance(value, list):
        return list(map(in_data, value))
    return hidden(value) if isinstance(value, str) else value


def in_record(record: dict[str, Any]) -> dict[str, Any]:
    """Only by the record's own names, which is quick enough for every row."""
    return dict(zip(record, in_row(tuple(record), list(record.values())), strict=True))


def in_row(names: tuple[str, ...], cells: Sequence[Any]) -> list[Any]:
    secrets, labels, held = _places(names)
    row = list(cells)
    for place in secrets:
        if place < len(row):
            row[place] = under(names[place], row[place])
    # A table of settings has its names in one column, and its values in another.
    for label in (row[place] for place in labels if place < len(row)):
        if isinstance(label, str) and is_secret(label):
            row = [under(label, cell) if place in held else cell for place, cell in enumerate(row)]
    return row


def is_within(names: Iterable[str]) -> bool:
    """Whether a path, from the outside in, leads to a secret."""
    within = False
    for name in names:
        within = is_secret(name) or (within and not _describes(name))
    return within


def under(name: str, value: Any) -> Any:
    """What may be shown of a value that is secret by its own name or by that of what holds it."""
    if isinstance(value, dict):
        return {key: inner if _describes(key) else under(key, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [under(name, item) for item in value]
    return value if _is_harmless(name, str(value)) else _stand_in(value.__class__)


@cache
def _stand_in(kind: type) -> Hidden:
    stand_in = Hidden(HIDDEN)
    stand_in.kind = kind
    return stand_in


@lru_cache(maxsize=1024)
def _places(names: tuple[str, ...]) -> tuple[list[int], list[int], list[int]]:
    lowered = [str(name).lower() for name in names]
    held = [place for place, name in enumerate(lowered) if name.endswith("value") or name == "val"]
    labels = [place for place, name in enumerate(lowered) if held and name in _LABELS]
    return [place for place, name in enumerate(names) if is_secret(str(name))], labels, held


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name[-200:])).lower()


def _describes(name: str) -> bool:
    words = _words(name)
    return bool(_DESCRIBES.search(words) or _NO_SECRET.search(words)) and not is_secret(name)


def _is_harmless(name: str, value: str) -> bool:
    value = value.strip()
    is_count = name.lower().endswith("tokens") and re.fullmatch(r"[\d.,_]{1,12}", value)
    return bool(is_count or _STAND_IN.fullmatch(value))


def _masked(name: str, value: str) -> str:
    """A header's scheme stays, as a tool has to send it."""
    scheme = found[0] if "auth" in name.lower() and (found := _SCHEME.match(value)) else ""
    return value if _is_harmless(name, value[len(scheme) :]) else scheme + HIDDEN


def _requoted(name: str, string: re.Match[str]) -> str:
    start, end = (place - string.start() for place in string.span("inner"))
    return string[0][:start] + _masked(name, string["inner"]) + string[0][end:]


def _value(text: str, field: re.Match[str], name: str) -> tuple[str, int]:
    """What to show for the value that follows a secret name, and where that value ends."""
    start, groups = field.end(), field.groupdict()
    if groups.get("tag"):
        return _element(text, start, name)
    if field.re is _LABELLED and field[2]:
        return _up_to(re.compile(r"[^<]*"), text, start, name)
    wrapper = found[0] if (found := _WRAPPED.match(text, start)) else ""
    if string := _STRING.match(text, start + len(wrapper)):
        return wrapper + _requoted(name, string), string.end()
    line = groups.get("bare") and _OPENS_LINE.search(text[max(field.start() - 100, 0) : field.start()])
    if line and (block := re.compile(rf"([|>][-+]?)?((?:\s*\n{line[1]}[ \t]+\S.*)+)").match(text, start)):
        return _block(name, block), block.end()
    if text.startswith(("{", "[", "("), start) and not re.compile(r"\{+ ?[\w.]+ ?\}").match(text, start):
        shown, end = _nested(text, start, name)
        # A password may begin with a bracket.
        if not line or (end < len(text) and text[end] in "\r\n,") or "\n" in shown.strip():
            return shown, end
    if line:
        return _up_to(_REST_OF_LINE, text, start, name)
    is_header = groups.get("bare") and field[0].rstrip().endswith(":")
    return _up_to(_REST_OF_HEADER if is_header else _REST_OF_WORD, text, start, name)


def _up_to(pattern: re.Pattern[str], text: str, start: int, name: str) -> tuple[str, int]:
    value = found[0] if (found := pattern.match(text, start)) else ""
    return _masked(name, value), start + len(value)


def _block(name: str, block: re.Match[str]) -> str:
    if block[1]:
        return HIDDEN

    def line(found: re.Match[str]) -> str:
        key = found[2] or name
        return hidden(found[0]) if _describes(key) else found[1] + _masked(key, found[3])

    return re.sub(r"(?m)^([ \t]+(?:- )?(?:([\w$.-]+)(?::(?: |$)| = ))?)([^\r\n]*)", line, block[0])


def _element(text: str, start: int, name: str) -> tuple[str, int]:
    end = text.find(f"</{name}>", start, start + _LONGEST_ELEMENT)
    if end < 0:
        # Unclosed, it may be a placeholder in a sentence, like <token>. Only what touches it is taken.
        rest = re.compile(r"[^>]*>[^\s<\"'`]*").match(text, start)
        end = rest.end() if rest else start

    def part(found: re.Match[str]) -> str:
        key = found["key"] or name
        value = found["text"] if _describes(key) else _masked(key, found["text"])
        return found["head"] + value

    inner = re.sub(r"(?s)<!\[CDATA\[.*?(\]\]>|\Z)", "data", text[start:end])
    inner = re.sub(r"""(?P<head>(?P<key>(?<![\w:.-])[\w:.-]++)=["'])(?P<text>[^"']*)""", part, inner)
    return re.sub(r"(?P<head>(?:<(?P<key>[\w:.-]++)[^<>]*+)?>)(?P<text>(?:<hidden>|[^<])*+)", part, inner), end


def _nested(text: str, start: int, name: str) -> tuple[str, int]:
    """A list or an object, with its keys kept."""
    pieces, done, keys = [], start, [name]
    for part in _PART.finditer(text, start):
        shown = part[0]
        if shown in ("{", "[", "("):
            keys.append(keys[-1])
        elif shown in ("}", "]", ")"):
            keys.pop()
        elif _KEY_ENDS.match(text, part.end()):
            keys[-1] = part["inner"] or shown
        elif is_within([name, *keys[-20:]]):
            shown = _requoted(keys[-1], part) if part["quote"] else _masked(keys[-1], shown)
        pieces += [text[done : part.start()], shown]
        done = part.end()
        if len(keys) == 1:
            break
    return "".join(pieces), done
