"""Keeps secrets out of what is stored or sent to a model."""

import json
import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from toolkiln.domain import secrets
from toolkiln.domain.base import digest_of
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.redaction import DISTINCTIVE, Redactor
from toolkiln.domain.runs import Case
from toolkiln.domain.secrets import Sighting
from toolkiln.services.backend import Service
from toolkiln_sandbox import limits
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen.header import credential_name

NOT_KEPT = "Not kept, since the vault could not be opened to redact it."

_ERROR_KEPT = 500
_MOST_SECRETS = 20
_MOST_FINDINGS = 50


class Secrets(Service):
    def scrub(self, text: str) -> str:
        """Redact every value in the vault, however short, and whatever looks like a secret."""
        return self._redactor_for(text).text(text)

    def redactor_for_run(self, credentials: Mapping[str, str]) -> Redactor:
        """For all that comes out of a run that was given these credentials."""
        return Redactor(credentials)

    def for_audit(self, error: str) -> str:
        """An error may quote its arguments, and so hold a secret that the tool was never given."""
        try:
            return self.scrub(error[: 10 * _ERROR_KEPT])[:_ERROR_KEPT]
        except ToolkilnError:
            return NOT_KEPT

    def scrub_value(self, value: Any) -> Any:
        """Like `scrub`, for a JSON value, and quick enough for every call."""
        value = self._backend.vault.redactor().value(value)
        text = json.dumps(value, ensure_ascii=False)
        return Redactor(_numbered_in(text)).value(value) if secrets.may_hold_one(text) else value

    def scrub_findings(self, findings: list[Finding], source: str) -> list[str]:
        """Findings quote their source, so they may hold its secrets, stored or not."""
        redactor = self._redactor_for(source[: limits.SOURCE_BYTES])
        return [redactor.text(str(finding)) for finding in findings[:_MOST_FINDINGS]]

    def mask_known(self, text: str) -> str:
        """Put `[NAME]` wherever a stored credential's value stands."""
        return Redactor(self._known()).text(text)

    def mask(self, text: str) -> tuple[str, dict[str, Sighting]]:
        """`text` with every secret as `[NAME]`, and the likely ones that are not in the vault yet."""
        text = self.mask_known(text)
        found = self._unknown_in(text)
        for name, sighting in sorted(found.items(), key=lambda item: -len(item[1].value)):
            text = text.replace(sighting.value, f"[{name}]")
        return text, found

    def _unknown_in(self, text: str) -> dict[str, Sighting]:
        """Each under a credential name that is still free."""
        suspects = self._suspects(text)
        if len(suspects) > _MOST_SECRETS:
            raise ToolkilnError(
                f"The message seems to hold {len(suspects)} secrets, so it was not kept. Take them out."
            )
        taken = set(self._store.credentials.sealed())
        found: dict[str, Sighting] = {}
        for sighting in suspects:
            base = _usable_name(sighting.suggested_name)
            names = (f"{base}_{number}" if number > 1 else base for number in count(1))
            found[next(name for name in names if name not in taken and name not in found)] = sighting
        return found

    def in_code(self, source: str) -> list[Sighting]:
        known = [
            Sighting(value, source.count("\n", 0, source.index(value)) + 1, name)
            for name, value in self._known().items()
            if value in source
        ]
        return known or self._suspects(source)

    def refuse_in_example(self, case: Case) -> None:
        text = json.dumps([case.input, case.expect], default=str, skipkeys=True)
        if self.mask_known(text) != text:
            raise ToolkilnError("The example holds a stored credential's value, so it was not saved. Use made-up data.")
        if not all(self._store.credentials.is_harmless(digest_of(value)) for value in secrets.with_known_prefix(text)):
            raise ToolkilnError(
                "The example holds what looks like a real token, so it was not saved. Use made-up data, "
                "or test with no expected value, which saves nothing."
            )

    def mark_harmless(self, value: str) -> None:
        self._store.credentials.mark_harmless(digest_of(value))

    def seal(self, text: str) -> str:
        return self._backend.vault.seal(text)

    def unseal(self, sealed: str) -> str:
        return self._backend.vault.unseal(sealed)

    def _redactor_for(self, text: str) -> Redactor:
        return Redactor(_numbered_in(text) | self._backend.vault.values())

    def _known(self) -> dict[str, str]:
        return {name: value for name, value in self._backend.vault.values().items() if len(value) >= DISTINCTIVE}

    def _suspects(self, text: str) -> list[Sighting]:
        is_harmless = self._store.credentials.is_harmless
        return [sighting for sighting in secrets.find(text) if not is_harmless(digest_of(sighting.value))]


def _numbered_in(text: str) -> dict[str, str]:
    return {f"SECRET_{number}": sighting.value for number, sighting in enumerate(secrets.find(text), 1)}


def _usable_name(suggested: str) -> str:
    try:
        return credential_name(re.sub(r"^(TOKEN|PASSWORD|PASS|PWD|SECRET)$", r"API_\1", suggested)[:60])
    except ValueError:
        return "API_SECRET"
