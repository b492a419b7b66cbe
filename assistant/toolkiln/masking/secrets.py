"""Spots secrets in pasted text by where they stand or how they start.

Entropy is no sign: hashes, ids and IBANs are ordinary test input.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from toolkiln.masking import lookalikes

NOT_A_SECRET = "not a secret"

_NAME = (
    r"(?<![\w-])(?P<name>[\w-]{0,40}?"
    r"(?:token|password|passwd|passphrase|pwd|(?<![a-z])pass|secret|(?:api|access|secret|private)[_ -]?key))"
)
_AUTHORIZATION = r"authorization['\"\]]{0,2}\s{0,9}[:=,]\s{0,9}f?['\"]?"
_QUOTED = r"(?P<q>['\"])(?P<value>[^\s'\"]{6,4000})(?P=q)"
_END = r"(?![\w(\[])"
_HEADER_VALUE = r"(?P<value>[\w.~+/=|:-]{6,4000})" + _END
_BY_PLACE = {
    "API_TOKEN": [
        rf"{_AUTHORIZATION}(?:bearer|basic|token|bot|apikey) {_HEADER_VALUE}",
        _AUTHORIZATION + r"(?P<value>(?=[\w.-]{0,200}\d)[\w.~+/=-]{12,4000})" + _END,
        r"\bbearer (?P<value>(?=[\w.-]{0,200}\d)[\w.~+/=-]{8,4000})",
    ],
    "API_PASSWORD": [
        r"(?<![\w-])(?P<flag>-u|--user)['\"]?[ =,]{0,3}['\"]?(?!\d{1,5}:\d{1,5}\b)"
        r"[\w.@+-]{1,100}:(?P<value>[^\s'\"]{4,200})",
        r"://[^\s/:@'\"]{0,100}:(?P<value>[^\s/@'\"]{4,200})@",
        r"auth\s?[=(]\s?\(?['\"][^'\"\n]{1,100}['\"],\s?['\"](?P<value>[^'\"\n]{4,200})['\"]",
    ],
    "": [
        rf"{_NAME}['\"\]]{{0,2}}(?:: ?str(?:ing)?)?\s{{0,9}}(?:[:=]|is)\s{{0,9}}{_QUOTED}",
        rf"{_NAME}(?:=|: ?| is )(?P<value>(?=[^\s'\"&]{{0,200}}\d)[^\s'\"&,;()\[\]{{}}]{{6,4000}}){_END}",
        rf"(?=--){_NAME} (?P<value>(?=[^\s'\"]{{0,200}}\d)[^\s'\"-][^\s'\"]{{5,4000}})",
    ],
}
# Every pattern above needs one of these.
_CUES = ("token", "pass", "pwd", "secret", "key", "auth", "bearer", "://", "-u")
_BY_PREFIX = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=:,\\-]{20,8000}?-----END [A-Z ]{0,20}PRIVATE KEY-----",
    r"[sr]k_(?:live|test)_\w{6,}|whsec_\w{10,}|sk-(?=[\w-]{0,200}\d)[\w-]{20,}",
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abprs]-[\w-]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|hf_[A-Za-z0-9]{30,}|npm_[A-Za-z0-9]{30,}",
    r"eyJ[\w-]{8,4000}\.eyJ[\w-]{8,4000}\.[\w-]{8,}",
)
_PREFIXED = re.compile(rf"(?<![\w-])(?P<value>{'|'.join(_BY_PREFIX)})")
_PATTERNS = [
    *((name, re.compile(pattern, re.IGNORECASE)) for name, group in reversed(_BY_PLACE.items()) for pattern in group),
    ("API_TOKEN", _PREFIXED),
]

# In a URL's query or a command there is no prose or code to mistake for one, so a name is sign enough.
_IN_A_TARGET = re.compile(
    rf"(?:{_NAME}|(?<![a-z])(?:key|pat|sig|signature|auth|jwt)(?=[=\0][^\s&\0]{{12}}))"
    r"(?:=|\0(?!-))(?P<value>[^\s&#\0]{4,4000})",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sighting:
    value: str
    line: int
    suggested_name: str

    @property
    def hint(self) -> str:
        """Enough for its owner to recognise it."""
        return f"{self.value[: len(self.value) // 8][:3]}... ({len(self.value)} characters)"


def find(text: str) -> list[Sighting]:
    lines = text.split("\n")
    variables = lookalikes.variables_in(text)
    found: dict[str, Sighting] = {}
    for default_name, pattern in _PATTERNS:
        line, counted_to = 1, 0
        for match in pattern.finditer(text):
            value, name = match["value"], match.groupdict().get("name") or default_name
            if "q" not in pattern.groupindex:
                value = value.rstrip(".")
            line += text.count("\n", counted_to, match.start("value"))
            counted_to = match.start("value")
            if pattern is not _PREFIXED and _is_lookalike(match, value, variables):
                continue
            if not is_vouched_for(lines[line - 1]):
                found.setdefault(value, Sighting(value, line, _as_variable(name)))
    return sorted(found.values(), key=lambda sighting: sighting.line)


def in_target(words: Sequence[str]) -> list[Sighting]:
    """The secrets in a server's URL, or in the words of its command."""
    found = {sighting.value: sighting for sighting in find(" ".join(words))}
    # Only a flag takes the next word as its value.
    text = "".join(word + ("\0" if re.fullmatch(r"-[\w-]+", word) else " ") for word in words)
    for match in _IN_A_TARGET.finditer(text):
        value, name = match["value"], match["name"] or "key"
        if not (lookalikes.stands_in(value) or lookalikes.names_another_use(name) or value in ("true", "false")):
            found.setdefault(value, Sighting(value, 1, _as_variable(name)))
    return [one for one in found.values() if not any(one.value in other for other in found if other != one.value)]


def replaced(text: str, values: Mapping[str, str]) -> str:
    """With `[NAME]` for each value, just as it is written. In one pass, since a name may hold another value."""
    masks = {value: f"[{name}]" for name, value in values.items()}
    pattern = "|".join(map(re.escape, sorted(masks, key=len, reverse=True)))
    return re.sub(pattern, lambda found: masks[found[0]], text) if masks else text


def may_hold_one(text: str) -> bool:
    """False only if `find` would find nothing. It is many times quicker, for use on every call."""
    lowered = text.casefold()
    return any(cue in lowered for cue in _CUES) or bool(_PREFIXED.search(text))


def with_known_prefix(text: str) -> list[str]:
    return [match["value"] for match in _PREFIXED.finditer(text)]


def is_vouched_for(line: str) -> bool:
    return any(f"{mark} {NOT_A_SECRET}" in line[-200:].lower() for mark in ("#", "//"))


def _as_variable(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_").upper()


def _is_lookalike(match: re.Match[str], value: str, variables: set[str]) -> bool:
    groups = match.groupdict()
    if "flag" in groups and lookalikes.is_another_commands_flag(match.string, match.start()):
        return True
    if "name" in groups and lookalikes.is_a_ticket(match.string, match.end("name")):
        return True
    if "name" in groups and "q" not in groups and value.partition(".")[0] in variables:
        return True
    return lookalikes.stands_in(value) or ("name" in groups and lookalikes.is_about_a_secret(groups["name"], value))
