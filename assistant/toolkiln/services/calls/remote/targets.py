"""A secret in a server's URL or command is kept in the vault, and `[NAME]` stands there in its place."""

import re
from collections.abc import Callable
from urllib.parse import quote, unquote_plus

from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.servers import Server
from toolkiln.masking import secrets
from toolkiln.masking.redaction import MASK
from toolkiln.masking.secrets import Sighting
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service

_TAKEN_OUT = "SERVER_"


class Targets(Service):
    def split(self, server: Server) -> tuple[Server, dict[str, str]]:
        """A new server as it will be stored, and the credentials to store with it."""
        known, masking = self._backend.vault.known(), self._use(Secrets)
        # Whoever adds a server again writes the same words, and need not know what was taken out of them.
        earlier = {value: name for name, value in known.secrets.items() if name.startswith(_TAKEN_OUT)}
        found = masking.unvouched(secrets.in_target(_words(server)))
        again = {earlier[value]: one for one in found if (value := _meant(server, one)) in earlier}
        prefix = _TAKEN_OUT + re.sub(r"\W", "_", server.name.upper()) + "_"
        new = masking.named([one for one in found if one not in again.values()], prefix)
        if stored := known.in_message.names_in([*_words(server := _masked(server, again)), *_names(server)]):
            raise ToolkilnError(
                f"That holds a secret, which would be stored unencrypted. Nothing was added. Write [{stored[0]}] "
                f"in its place, or give {stored[0]} as the credential."
            )
        if secrets.with_known_prefix(" ".join(_names(server))):
            raise ToolkilnError("That holds a secret where a name belongs. Store it with `toolkiln credentials set`.")
        server = _masked(server, new)
        names = dict.fromkeys(MASK.findall(" ".join(_words(server))))
        inline = tuple(name for name in names if name in new or name in known.secrets or name in known.settings)
        return server.model_copy(update={"inline": inline}), {name: _meant(server, one) for name, one in new.items()}

    def shown(self, server: Server) -> Server:
        """A stored one may hold a secret that was not recognised when it was added."""
        redactor = self._backend.vault.last_known().in_message
        server = _each_word(server, redactor.text)
        masking = self._use(Secrets)
        return _masked(server, masking.named(masking.unvouched(secrets.in_target(_words(server)))))

    def filled(self, server: Server, values: dict[str, str]) -> tuple[Server, dict[str, str]]:
        """The server as it is reached, and the secrets that its URL or command then holds."""
        inline = {name: values[name] for name in server.inline}

        def value(mask: re.Match[str]) -> str:
            if mask[1] not in inline:
                return mask[0]
            return quote(inline[mask[1]], safe="") if server.url else inline[mask[1]]

        found = self._use(Secrets).unvouched(secrets.in_target(_words(server)))
        unstored = {f"SECRET_{number}": _meant(server, one) for number, one in enumerate(found, 1)}
        return _each_word(server, lambda word: MASK.sub(value, word)), inline | unstored


def _words(server: Server) -> tuple[str, ...]:
    return (server.url,) if server.url else server.command


def _names(server: Server) -> list[str]:
    """Where a value is easily given by mistake for a name."""
    return [*server.credentials, server.header or ""]


def _each_word(server: Server, change: Callable[[str], str]) -> Server:
    return server.model_copy(
        update={"url": server.url and change(server.url), "command": tuple(map(change, server.command))}
    )


def _masked(server: Server, found: dict[str, Sighting]) -> Server:
    values = {name: sighting.value for name, sighting in found.items()}
    return _each_word(server, lambda word: secrets.replaced(word, values))


def _meant(server: Server, sighting: Sighting) -> str:
    return unquote_plus(sighting.value) if server.url else sighting.value
