"""Works out, from a draft's code, the hosts, credentials, connections and files that it will ask for."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from toolkiln.domain.grants import Grants
from toolkiln.languages.language import Language
from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.screen.header import can_be_listed, variable_of, variables_of

_URL = re.compile(r"https?://(?:[^/@\s]*@)?([\w.-]+(?::\d+)?|\[[\da-fA-F:]+\](?::\d+)?)(?=$|[/?#])")
# What a SQLite URI or a pattern of file names adds.
_AROUND_A_PATH = re.compile(r"^file:(?://)?|\?\w+=.*|(?<=/)[^/]*\*.*", re.DOTALL)
_FILE_NAME = re.compile(r"[^\n\0]{1,300}\.\w{1,8}|[~.]?/[^\n\0]{2,300}|[^\n\0]{1,300}/")


@dataclass(frozen=True)
class Uses:
    texts: list[str]
    """Its strings, and the names of the environment variables that it reads."""
    variables: list[str]
    """Those that it cannot do without."""
    connects: bool
    opens: bool
    queries: bool


def of(
    language: Language,
    source: str,
    inputs: list[str],
    is_file: Callable[[str], bool],
    connections: Mapping[str, bool],
    agreed: Grants,
) -> dict[str, list[str]]:
    """Header options. `inputs` are the texts in the user's examples, which may be URLs or paths too.

    `connections` holds those that exist, and whether each is an API. Code may put an address or a path together
    from parts, so a mere mention is enough for what has been `agreed` to.
    """
    if (uses := language.uses(source)) is None:
        return {}
    texts = [*uses.texts, *inputs]
    linked = [
        name
        for name, is_api in connections.items()
        if (variable_of(name) in texts if is_api else uses.queries and name in texts)
    ]
    linked += [name for name in language.header(source)[0].options.connections if name not in linked]
    hosts = list(_hosts(texts))
    hosts += [host for host in agreed.hosts if not hosts and any(host.rsplit(":", 1)[0] in text for text in texts)]
    variables = [*filter(can_be_listed, uses.variables), *(name for name in agreed.credentials if name in texts)]
    places = [_AROUND_A_PATH.sub("", text) for text in texts if uses.opens]
    read = [place for place in places if _FILE_NAME.fullmatch(place) and is_file(place)]
    parts = {part for text in texts if uses.opens for part in re.split(r"[/\s]", text)} | set(places)
    mentioned = [path for path in agreed.read if PurePath(path).name in parts]
    # A folder that is only joined with the file's name is not read itself.
    folders = {PurePath(path).parent for path in mentioned}
    read = [place for place in read if PurePath(place) not in folders or place in agreed.read] or mentioned
    return {
        "hosts": hosts if uses.connects else [],
        "credentials": [name for name in variables if name not in variables_of(linked)],
        "connections": linked,
        "read": read,
    }


def _hosts(texts: list[str]) -> Iterator[str]:
    for text in texts:
        # A sentence may start with an address.
        if (url := _URL.match(text)) and " " not in text.partition("?")[0].strip():
            with suppress(ValueError):
                grant = HostGrant.parse(url[1])
                yield str(HostGrant.for_endpoint(grant.name, grant.port or 443))
