"""Finds a short secret where a server repeats it, and not where the same few characters are data.

The two are told apart by the secret's label: the word that stood before it in the request, such as `Bearer`.
"""

import re
from collections.abc import Collection, Iterator

from toolkiln.masking.encodings import encoded, spellings
from toolkiln.masking.redaction import Finder, Span

_USUAL_LABELS = ("token", "access_token", "secret", "password", "api_key", "apikey")
_LABEL = re.compile(r"(?<![\w-])([\w-]{1,60})\W{1,20}\Z")
_LOOK_BACK = 100
_SEPARATORS = (" ", "=", ":", ": ", '":"', '": "', "': '")


def labels_of(placeholder: str, text: str) -> frozenset[str]:
    """One for each place where it stands. It is empty where there is none, as inside a longer word."""
    labels = set()
    for found in re.finditer(rf"{placeholder}(\w?)", text):
        label = _LABEL.search(text[max(found.start() - _LOOK_BACK, 0) : found.start()])
        labels.add(label[1] if label and not found[1] else "")
    return frozenset(labels)


class EchoFinder(Finder):
    """Finds it after a label, or as the whole text. With an empty label, it finds it everywhere."""

    def __init__(self, name: str, secret: str, labels: Collection[str]) -> None:
        super().__init__({name: secret}, pieces=False)
        self._name, secret = name, secret.strip().removeprefix("Bearer ")
        spelt = "|".join(map(re.escape, sorted(spellings(secret), key=len, reverse=True)))
        # Servers change a header's case, spell it as CGI does, or list it as a name and a value.
        names = "|".join(re.sub("[-_]", "[-_]", label) for label in (*labels, *_USUAL_LABELS))
        labelled = rf"(?<![\w-])(?i:(?:http_)?(?:{names})\W{{1,40}}?(?:value\W{{1,40}}?)?)({spelt})(?!\w)"
        alone = rf'\A[\s"]*({spelt})[\s"]*\Z'
        self._pattern = re.compile(f"({spelt})" if "" in labels else f"{labelled}|{alone}")
        sent = {f"{label}{between}{secret}" if label else secret for label in labels for between in _SEPARATORS}
        self._encoded = {form for text in sent for form in encoded(text)}
        self.forms = {secret, *self._encoded}

    def short_in(self, text: str) -> Iterator[Span]:
        for found in self._pattern.finditer(text):
            yield *found.span(found.lastindex or 0), self._name
        for form in [form for form in self._encoded if form in text]:
            yield from ((*found.span(), self._name) for found in re.finditer(re.escape(form), text))

    def long_in(self, text: str) -> Iterator[Span]:
        return iter(())
