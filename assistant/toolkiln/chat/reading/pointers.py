"""What a message points at: addresses, curl commands, files, folders and connections."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from urllib.parse import quote

from toolkiln.chat.reading import naming
from toolkiln.chat.reading.examples.given import Given
from toolkiln_sandbox.sources import curl

_URL = re.compile(r"""(?i)\bhttps?://(?:[^\s"'`<>()\u3000-\u303f\uff0c]|<\w+>|\(\w*\))+""")
_BLANK = re.compile(r"\{+(\w+)\}+|<(\w+)>|(?<=/):([A-Za-z]\w*)")
_ILLUSTRATES = re.compile(r"(?i)\b(like|such as|e\.g\.|for example)[:, ]+\W?$")
_PATH = re.compile(r".*\.\w{1,8}|.*[^/]/.*")
_AROUND = "\"'`\u2018\u2019\u201c\u201d()<>,;:!?"
_SECRET_NAME = re.compile(r"\b[A-Z][A-Z0-9_]*_(?:TOKEN|KEY|SECRET|PASSWORD)\b")
_KEY_HEADER = re.compile(r"(?i)\bX-[\w-]*(?:key|token|auth)[\w-]*|\bApi-?Key(?= header)")
_MOST_WORDS, _WORDS_IN_A_PATH = 2000, 5


def find(text: str, given: Sequence[Given], connections: Collection[str], *, is_wary: bool) -> list[str]:
    """Not the values of examples. With `is_wary`, nor what is named as an illustration."""
    commands = curl.find(text)
    for command in commands:
        text = text.replace(command.text, " ")
    urls = [one for one in _URL.finditer(text) if not (is_wary and _ILLUSTRATES.search(text[: one.start()][-30:]))]
    found = [one.text for one in commands] + [one[0].rstrip(".,;:!?*") for one in urls]
    words = _URL.sub(" ", text)
    found += [*_paths(words), *(name for name in connections if naming.is_in(name, words))]
    values = [written.value for one in given for written in (*one.values, one.expect) if written]
    filled = (_filled(one, given) if "://" in one else one for one in found if one not in values)
    return list(dict.fromkeys(filter(None, filled)))


def credentials(text: str, stored: Collection[str]) -> list[str]:
    """Those that the text names, stored or not."""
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
    words, start = text.split()[:_MOST_WORDS], 0
    while start < len(words):
        ends = range(min(start + _WORDS_IN_A_PATH, len(words)), start, -1)
        readings = ((" ".join(words[start:end]).lstrip(_AROUND).rstrip(f"{_AROUND}."), end) for end in ends)
        path, start = next((one for one in readings if _is_a_path(one[0])), ("", start + 1))
        if path:
            yield path


def _is_a_path(text: str) -> bool:
    return bool(_PATH.fullmatch(text)) and os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 - never raise
