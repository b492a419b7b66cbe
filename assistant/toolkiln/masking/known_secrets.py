"""What the vault holds at one moment, and which of it is masked where."""

from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from sys import maxsize

from toolkiln.masking.redaction import DISTINCTIVE, SHORTEST_SECRET, UNMISTAKABLE, Finder, Redactor

_SHORT = range(SHORTEST_SECRET, UNMISTAKABLE)


class KnownSecrets:
    """The shorter a secret, the likelier it is to turn up by chance, and the fewer the places that mask it."""

    def __init__(self, values: Mapping[str, str], plain: Collection[str] = ()) -> None:
        self.settings = {name: value for name, value in values.items() if name in plain}
        self.secrets = {name: value for name, value in values.items() if name not in plain}
        self.distinctive = {name: value for name, value in self.secrets.items() if len(value) >= DISTINCTIVE}
        self._public = tuple(self.settings.values())
        self._long = Finder(self.secrets, lengths=range(UNMISTAKABLE, maxsize), by_chance=True, public=self._public)
        self.middling = Finder(self.distinctive, lengths=_SHORT)
        self._given = lru_cache(maxsize=256)(lambda items: Finder(dict(items), public=self._public))

    def in_run(self, given: Mapping[str, str]) -> list[Finder]:
        """The secrets that it was given, however short, and every long one."""
        own = tuple(item for item in given.items() if item not in self.settings.items())
        return [self._given(own), self._long]

    @cached_property
    def in_message(self) -> Redactor:
        return Redactor(self._long, self.middling)

    @cached_property
    def in_record(self) -> list[Finder]:
        """For what is kept and never used as a value, where a needless mask does no harm."""
        return [self._long, Finder(self.secrets, lengths=_SHORT)]
