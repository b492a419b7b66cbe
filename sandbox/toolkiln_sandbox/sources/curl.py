"""Finds the curl commands that are pasted in a message. Nothing is run, expanded or read from a file."""

import base64
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote_plus

_START = re.compile(r"(?<![\w/.-])curl(?:\.exe)?(?=\s)")
_GAP = re.compile(r"(?:[ \t\xa0]|[\\^`][ \t]*\r?\n|\r?\n[ \t]*(?=--?[A-Za-z]))+")
_WORD = re.compile(r"""(?:\$'(?:[^'\\]|\\.)*+'|'[^']*+'|"(?:[^"\\]|\\.)*+"|\\\S|[^\s'"\\`|;>])++""", re.DOTALL)
_URL = re.compile(r"https?://|\$\{?\w|(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?(/|$)", re.IGNORECASE)
_BASIC = re.compile(r"^basic \S+$", re.IGNORECASE)
_TYPOGRAPHIC = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SHORT = {"X": "request", "H": "header", "d": "data", "u": "user", "F": "form", "A": "user-agent", "b": "cookie"}
_SHORT |= {"e": "referer", "G": "get", "I": "head", "T": "upload-file"} | dict.fromkeys("omwxcEKDrUCyYz", "output")
_AS_HEADER = {"user-agent": "User-Agent", "cookie": "Cookie", "referer": "Referer"}
_WITH_VALUE = re.compile(
    r"request|header|data(-\w+)?|json|user|form(-string)?|user-agent|cookie(-jar)?|referer|url(-query)?|oauth2-bearer"
    r"|upload-file|output|max-(time|redirs)|connect-timeout|write-out|proxy(-user)?|(ca)?cert|key|retry(-delay)?"
    r"|resolve|config|dump-header|range|limit-rate"
)
_LONGEST = 100_000

Options = list[tuple[str, str]]


@dataclass(frozen=True)
class Curl:
    method: str
    url: str
    headers: dict[str, str]
    body: str | None
    text: str
    """As it stood in the message."""

    def describe(self) -> str:
        """It quotes the command's values, so mask it as you would the message."""
        # Masking would not know a password once it is in base64.
        headers = [f"Header {name}: {_BASIC.sub('Basic …', value)}" for name, value in self.headers.items()]
        return "\n".join([f"{self.method} {self.url}", *headers, *[f"Body: {self.body}"] * (self.body is not None)])


def find(text: str) -> list[Curl]:
    found, end, straightened = [], 0, text.translate(_TYPOGRAPHIC)
    for start in _START.finditer(text):
        if start.start() >= end:
            options, end = _options(text, straightened, start.end())
            if any(name == "url" for name, _ in options):
                found.append(_command(options, text[start.start() : end]))
    return found


def _words(text: str, straightened: str, position: int) -> Iterator[tuple[str, int]]:
    """Each with where it ends."""
    while gap := _GAP.match(text, position):
        position = gap.end()
        # Word processors and chat programs curl the quotes, but inside straight ones such a character is data.
        is_curled = text.startswith(("\u2018", "\u201c"), position)
        if not (word := _WORD.match(straightened if is_curled else text, position, position + _LONGEST)):
            return
        position += len(word[0])
        if word[0].startswith("$'") and word[0].endswith("'"):
            halves = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescaped, word[0][2:-1])
            # Browsers write a character past U+FFFF as two escapes.
            yield halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), position
        else:
            try:
                yield "".join(shlex.split(word[0])), position
            except ValueError:
                return


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)


def _options(text: str, straightened: str, end: int) -> tuple[Options, int]:
    """By their long names, up to the first word that belongs to the sentence around the command."""
    options: Options = []
    words = _words(text, straightened, end)
    for word, position in words:
        if not re.match(r"--?[A-Za-z#\d]", word):
            if not _URL.match(word) or any(name == "url" for name, _ in options):
                break
            stop = len(word) - len(word.rstrip(".,?!")) if text[position - 1] not in "'\"" else 0
            options.append(("url", word[: len(word) - stop]))
            end = position - stop
            continue
        for name, value in _named(word):
            if _WITH_VALUE.fullmatch(name):
                value, position = (value, position) if value else next(words, ("", position))
                options.append((name, value))
                break
            options.append((name, ""))
        end = position
    return options, end


def _named(word: str) -> Options:
    """Each option that a word may hold, with the rest of the word, which is its value if it takes one."""
    if word.startswith("--"):
        name, _, value = word[2:].partition("=")
        return [(name, value)]
    return [(_SHORT.get(letter, ""), word[index + 2 :]) for index, letter in enumerate(word[1:20])]


def _command(options: Options, text: str) -> Curl:
    last = dict(options)
    data = [_encoded(name, value) for name, value in options if name.startswith(("data", "json", "form"))]
    query = [_encoded(name, value) for name, value in options if name == "url-query"] + data * ("get" in last)
    url = last["url"] if re.match(r"\w+://|\$", last["url"]) else f"http://{last['url']}"
    if query:
        url += ("&" if "?" in url else "?") + "&".join(query)
    body = ("" if "json" in last else "&").join(data) if data and "get" not in last else None
    implied = "HEAD" if "head" in last else "PUT" if "upload-file" in last else "GET" if body is None else "POST"
    return Curl(last.get("request", implied).upper(), url, _headers(options, body is not None), body, text)


def _headers(options: Options, has_body: bool) -> dict[str, str]:
    last = dict(options)
    headers = {header: last[name] for name, header in _AS_HEADER.items() if name in last}
    if "json" in last:
        headers |= {"Content-Type": "application/json", "Accept": "application/json"}
    elif has_body:
        is_form = "form" in last or "form-string" in last
        headers["Content-Type"] = "multipart/form-data" if is_form else "application/x-www-form-urlencoded"
    if "user" in last:
        pair = last["user"] + ":" * (":" not in last["user"])
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode(errors='replace')).decode()}"
    if "oauth2-bearer" in last:
        headers["Authorization"] = f"Bearer {last['oauth2-bearer']}"
    for option, line in options:
        name, colon, value = line.partition(":")
        if option == "header" and colon:
            headers = {other: kept for other, kept in headers.items() if other.lower() != name.strip().lower()}
            headers[name.strip()] = value.strip()
    return headers


def _encoded(option: str, value: str) -> str:
    if option not in ("data-urlencode", "url-query"):
        return value
    name, equals, content = value.partition("=")
    return f"{name}{'=' * bool(name)}{quote_plus(content)}" if equals else quote_plus(value)
