"""A library as files, and what pushing or checking those comes to."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import Field

from toolkiln.domain.base import Value, digest_of
from toolkiln.domain.errors import Forbidden

Files = Mapping[str, str]
"""Each file's text, by its path from the folder."""
PATH = re.compile(r"(tools/\w[\w-]*)/[^/\0]+|((?:agents|connections)/\w[\w.-]*)\.toml")
SEEN = "toolkiln.seen.jsonl"
GONE = f"was deleted or renamed in the library. Delete it here too, or to add it again, delete its line in {SEEN}."
OF_ANOTHER = "is written as another library has it, so this library keeps its own."
ONE_EXPORT = "tools/exported"
"""Where the files of an export are taken to lie. It is whichever tool they hold."""

_PIN = r"(@?[A-Za-z0-9][\w./-]*)(?:==|@)\w[\w.+!-]*"


def items_in(files: Files) -> dict[str, dict[str, str]]:
    """The files of each tool, agent and connection, by a name such as `tools/add`."""
    items: dict[str, dict[str, str]] = {}
    for path in sorted(files):
        if found := PATH.fullmatch(path):
            items.setdefault(found[1] or found[2], {})[path] = files[path]
    return items


def fingerprint(files: Files) -> str:
    """Recordings are left out, since a test renews them."""
    kept = {path: text.replace("\r\n", "\n") for path, text in files.items() if not path.endswith(".recordings.json")}
    return digest_of(kept)[:16]


class Seen(Value):
    """An item's fingerprints when the two sides last agreed."""

    folder: str
    library: str


Agreed = dict[str, dict[str, Seen]]
"""By the library's id and then by the item, since a folder may serve several libraries."""


def connections_of_others(items: Mapping[str, Files], agreed: Agreed, library: str) -> set[str]:
    """Those whose files are as another library has them. A staging server's address must not become the live one's."""
    others = [seen for id, seen in agreed.items() if id != library]
    return {
        item
        for item, own in items.items()
        if item.startswith("connections/")
        and any(item in seen and seen[item].folder == fingerprint(own) for seen in others)
    }


class Pulled(Value):
    library: str = Field(description="The library's id.")
    files: dict[str, str] = Field(description="Each file's text, by its path.")


class Lock(Value):
    requirements: tuple[str, ...] = Field(alias="for")
    """It is passed over once the tool asks for others."""
    packages: tuple[Annotated[str, Field(pattern=f"^{_PIN}$")], ...]

    def beyond(self, needed: Iterable[str]) -> list[str]:
        """The names of the packages that it has, and that the pins in `needed` do not."""
        return sorted(set(map(_name, self.packages)) - set(map(_name, needed)))

    def pins_of(self, names: Iterable[str]) -> list[str]:
        without_extras = {name.partition("[")[0] for name in names}
        return [pin for pin in self.packages if _name(pin) in without_extras]

    def refuse_beyond(self, needed: Iterable[str]) -> None:
        if extra := self.beyond(needed):
            raise Forbidden(
                f"It locks {', '.join(extra)}, which its dependencies do not need today. "
                "Remove its packages file, or have an admin push it."
            )


def _name(pin: str) -> str:
    return re.sub(f"^{_PIN}$", r"\1", pin)


class Plan(Value):
    changes: tuple[str, ...]
    notes: tuple[str, ...]
    """What is left as it is, and why."""
    seen: Agreed

    def in_words(self) -> str:
        return "\n".join([*(self.changes or ["Nothing to change."]), *(f"Note: {note}" for note in self.notes)])


class Verdict(Value):
    file: str
    name: str
    outcome: Literal["passed", "failed", "not run"]
    text: str = ""
    is_of_an_example: bool = False
