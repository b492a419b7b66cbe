"""What a message points at: addresses, curl commands, files, folders and connections."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from urllib.parse import quote

from toolkiln.chat.reading import naming
from toolkiln.chat.reading.examples.given import Given
from toolkiln_sandbox.sources import curl

_IN_A_URL = r"""(?:[^\s"'`<>()\[\]\u2013-\u201f\u3000-\u303f\uff0c]|<\w+>|\(\w*\)|\[\w*\]|(?<=//)\[[\w:]+\])+"""
_URL = re.compile(rf"(?i)(?:(?<![a-z])https?://|(?<![\w/.])(?=(?:localhost|127\.0\.0\.1):\d+/)){_IN_A_URL}")
_BLANK = re.compile(r"\{+(\w+)\}+|<(\w+)>|(?<=/):([A-Za-z]\w*)")
_ILLUSTRATES = re.compile(r"(?i)\b(like|such as|e\.g\.|for example)[:, ]+\W?$")
_PATH = re.compile(r".*\.\w{1,8}|.*[^/]/.*")
_HOLDS_KEYS = re.compile(r"(^|/)\.\w|\.(env|pem|key|p12|pfx)$")
_FOLDER = re.compile(r"(?i)([\w-]+)\W? (?:folder|directory)\b|\b(?:folder|directory) \W?([\w-]+)(?![\w./-]*/)")
_AROUND = "\"'`\u2018\u2019\u201c\u201d()[]<>,;:!?*@"
_DRESSING = re.compile(r"['\u2019]s$|(?<=/)[^/]*\*[^/]*$")
_NO_SPACES = re.compile(r"\]\(|(?<=[\u3040-\u9fff])(?=[!-~])|(?<=\.\w{3})(?=[\u3000-\u9fff\uff0c])")
_SECRET_NAME = re.compile(
    r"\b(?:(?i:credential|token|key|secret|password|variable)\W+(?:\w+\W+){0,3}?"
    r"|(?=\w*(?<!PAGE)_(?:TOKEN|SECRET|API_KEY|PASSWORD)\b))([A-Z]+_[A-Z0-9_]+)\b"
)
_KEY_HEADER = re.compile(r"(?i)\bX-[\w-]*(?:key|token|auth)[\w-]*|\bApi-?Key(?= header)")
_MOST_WORDS, _WORDS_IN_A_PATH = 2000, 5


def find(text: str, given: Sequence[Given], connections: Collection[str], *, is_wary: bool) -> list[str]:
    """Not a URL that is an example's value. With `is_wary`, nor one that is named as an illustration."""
    commands = curl.find(text)
    for command in commands:
        text = text.replace(command.text, " ")
    found = [one.text.replace(one.url, _filled(one.url, given) or one.url) for one in commands]
    values = [written.value for one in given for written in (*one.values, one.expect) if written]
    for match in _URL.finditer(text):
        url, is_illustration = match[0].rstrip(".,;:!?*"), _ILLUSTRATES.search(text[: match.start()][-30:])
        if url not in values and not (is_wary and is_illustration):
            found.append(_filled(url if "://" in url else f"http://{url}", given) or "")
    words = _URL.sub(" ", text)
    folders = [name for pair in _FOLDER.findall(words) for name in pair if name and os.path.isdir(name)]  # noqa: PTH112
    paths = [path for path in _paths(words) if not _HOLDS_KEYS.search(os.path.basename(path))]  # noqa: PTH119
    found += [*paths, *folders, *(name for name in connections if naming.is_in(name, words))]
    return list(dict.fromkeys(filter(None, found)))


def credentials(text: str, stored: Collection[str]) -> list[str]:
    """The stored ones that the text names, or else the names that it calls a key."""
    names = [word for word in re.findall(r"\b[A-Z][A-Z0-9_]+\b", text) if word in stored]
    unstored = [name for name in _SECRET_NAME.findall(text) if f"[{name}]" not in text]
    return list(dict.fromkeys(names or unstored))


def key_header(text: str, credential: str) -> dict[str, str]:
    """The likeliest way to send it."""
    named = _KEY_HEADER.search(text)
    return {named[0]: f"[{credential}]"} if named else {"Authorization": f"Bearer [{credential}]"}


def _filled(template: str, given: Sequence[Given]) -> str | None:
    """With the first example's values in its blanks. None if it has none for one of them."""
    values = [one for one in given if one.kind != "error"][:1]
    named = {name.lower(): written.value for one in values for name, written in one.named.items()}
    every = [written.value for one in values for written in one.values]
    blanks = ["".join(groups).lower() for groups in _BLANK.findall(template.replace("${", "$"))]
    if len(set(blanks)) == len(every) == 1:
        named[blanks[0]] = every[0]
    if not blanks or not set(blanks) <= named.keys():
        return None if blanks else template
    return _BLANK.sub(lambda blank: quote(str(named["".join(blank.groups("")).lower()]), safe="@"), template)


def _paths(text: str) -> Iterator[str]:
    """Those that exist. A path may have spaces in it, so the longest reading wins."""
    words, start = _NO_SPACES.sub(" ", text).split()[:_MOST_WORDS], 0
    while start < len(words):
        ends = range(min(start + _WORDS_IN_A_PATH, len(words)), start, -1)
        readings = ((_bare(" ".join(words[start:end])), end) for end in ends)
        path, start = next((one for one in readings if _is_a_path(one[0])), ("", start + 1))
        if path:
            yield path


def _bare(text: str) -> str:
    return _DRESSING.sub("", text.lstrip(_AROUND).rstrip(f"{_AROUND}."))


def _is_a_path(text: str) -> bool:
    return bool(_PATH.fullmatch(text)) and os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 - never raise
