"""Encrypts credentials. The key is TOOLKILN_VAULT_KEY, or else an owner-only file in the home.

All that it seals is always under one key. While replicas move to a new one, they know the old one too.
"""

import base64
import hashlib
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from toolkiln.disk import replace_files
from toolkiln.domain.errors import ToolkilnError, Unavailable
from toolkiln.masking.known_secrets import KnownSecrets
from toolkiln.settings import Settings
from toolkiln.store import Store

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

KEY_FILE = "vault.key"


class Vault:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._known: tuple[object, KnownSecrets] = None, KnownSecrets({})
        self._is_open = False
        self._file = settings.home / KEY_FILE
        self._given = settings.vault_key.get_secret_value().strip() if settings.vault_key else None
        self._old = [settings.old_vault_key.get_secret_value().strip()] if settings.old_vault_key else []

    @property
    def key_source(self) -> str:
        return "TOOLKILN_VAULT_KEY" if self._given else str(self._file)

    def values(self, names: tuple[str, ...] | None = None) -> dict[str, str]:
        """The named credentials that are set; by default, all."""
        stored = self._store.credentials.sealed()
        return {name: self.unseal(sealed) for name, sealed in stored.items() if names is None or name in names}

    def required(self, names: tuple[str, ...], by: str, unstored: Mapping[str, str] | None = None) -> dict[str, str]:
        """Raises unless each is set. `by` names what needs them."""
        values = (self.values(names) if names else {}) | dict(unstored or {})
        if missing := [name for name in names if name not in values]:
            raise ToolkilnError(
                f"{by} needs the credential {', '.join(missing)}, which is not set. "
                f"Set it with `toolkiln credentials set {missing[0]}`."
            )
        return values

    def known(self, *, reread: bool = True) -> KnownSecrets:
        """Every call needs it, so it is rebuilt only when a credential changes.

        Without `reread`, the last reading will do if it succeeded.
        """
        if reread or not self._is_open:
            try:
                rows = self._store.credentials.rows()
                if rows != self._known[0]:
                    values = {name: self.unseal(sealed) for name, sealed, _ in rows}
                    self._known = rows, KnownSecrets(values, {name for name, _, plain in rows if plain})
            except ToolkilnError:
                self._is_open = False
                raise
            self._is_open = True
        return self._known[1]

    def last_known(self) -> KnownSecrets:
        """Like `known`, for work that must not fail: if the vault cannot be opened, what it last held."""
        with suppress(ToolkilnError):
            return self.known()
        return self._known[1]

    def seal(self, text: str) -> str:
        with self._store.transaction():
            return _cipher(self._key_in_use()).encrypt(text.encode()).decode()

    def unseal(self, sealed: str) -> str:
        return self._opened(sealed)[1]

    def rotate(self, new_key: str | None) -> None:
        if self._given and not (new_key or self._old):
            raise ToolkilnError("The key comes from TOOLKILN_VAULT_KEY, so give the new one to rotate to.")
        new_key = new_key or self._given or secrets.token_urlsafe(32)
        with self._store.transaction():
            self.values()  # Raises, before anything has changed, if a credential cannot be opened.
            if not self._given:
                # The file holds both keys until the rows have changed, so a crash between loses nothing.
                self._write_keys([new_key, *self._own_keys()])
            self._store.credentials.reseal(lambda sealed: self._under(new_key, sealed))
        if self._given:
            self._given = new_key
        else:
            with self._store.transaction():
                self._write_keys([self._key_in_use()])

    def _under(self, key: str, sealed: str) -> str:
        with suppress(Unavailable):  # A recorded reply may hold another program's token.
            return _cipher(key).encrypt(self.unseal(sealed).encode()).decode()
        return sealed

    def _key_in_use(self) -> str:
        """The one that opens the stored credentials. A vault sealed under two keys could never be opened whole."""
        for sealed in self._store.credentials.sealed().values():
            return self._opened(sealed)[0]
        if not self._own_keys():
            self._write_keys([secrets.token_urlsafe(32)])
        return self._own_keys()[0]

    def _opened(self, sealed: str) -> tuple[str, str]:
        """The key that fits, and the text."""
        from cryptography.fernet import InvalidToken

        for key in self._own_keys() + self._old:
            try:
                return key, _cipher(key).decrypt(sealed).decode()
            except InvalidToken:
                continue
        shared = "" if self._store.database.file else " Every replica of a database needs the same TOOLKILN_VAULT_KEY."
        raise Unavailable(
            f"The vault key ({self.key_source}) is missing, or is not the one that the credentials were stored "
            f"with. Nothing was changed.{shared} Restore the right key; if it is lost for good, delete the "
            "credentials and set them again."
        )

    def _own_keys(self) -> list[str]:
        if self._given:
            return [self._given]
        try:
            return self._file.read_text(encoding="utf-8", errors="replace").splitlines()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise ToolkilnError(f"Could not read {self._file}: {error.strerror}. Check its owner.") from None

    def _write_keys(self, keys: list[str]) -> None:
        try:
            replace_files({self._file: "".join(f"{key}\n" for key in keys).encode()}, private=[self._file])
        except OSError as error:
            raise Unavailable(
                f"Could not write the vault key to {self._file}: {error.strerror}. No credential was lost. "
                "Check the folder's permissions and the free disk space, then try again."
            ) from None


@lru_cache(maxsize=4)
def _cipher(key: str) -> "Fernet":
    from cryptography.fernet import Fernet

    # Stretched, because TOOLKILN_VAULT_KEY may be a passphrase.
    stretched = hashlib.scrypt(key.encode(), salt=b"toolkiln vault 1", n=2**14, r=8, p=1, dklen=32)
    return Fernet(base64.urlsafe_b64encode(stretched))
