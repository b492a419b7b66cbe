"""Keeps secrets out of what is stored or sent to a model, and their masks out of what a tool is given."""

import json
import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from toolkiln.domain.base import digest_of
from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.runs import Case, Example
from toolkiln.languages.language import Language
from toolkiln.masking import secrets
from toolkiln.masking.known_secrets import KnownSecrets
from toolkiln.masking.redaction import MASK, Redactor, leaves_of
from toolkiln.masking.secrets import Sighting
from toolkiln.services.backend import Service
from toolkiln_sandbox import limits
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen.header import credential_name

NOT_KEPT = "Not kept, since the vault could not be opened to redact it."

_ERROR_KEPT = 500
_MOST_SECRETS = 20
_MOST_FINDINGS = 50
_TELLING_START = 12


class Secrets(Service):
    def redactor_for_run(self, credentials: Mapping[str, str]) -> Redactor:
        """For all that comes out of a run that was given these credentials. It never raises: the run is over."""
        return Redactor(*self._backend.vault.last_known().in_run(credentials))

    def require_masking(self) -> None:
        """Before a run that could come upon a stored secret, in a file or a reply. It reads only what is unread."""
        self._backend.vault.known(reread=False)

    def scrub(self, text: str) -> str:
        """Redact every secret in the vault, however short, and whatever looks like one."""
        return self._redactor_for(text).text(text)

    def scrub_sample(self, text: str) -> str:
        """For data on its way to a model. A sample cuts long values short, so the start of a secret counts too."""
        text = self.mask_instructions(text)
        for name, value in self._backend.vault.known().secrets.items():
            if len(value) > _TELLING_START:
                text = re.sub(rf"{re.escape(value[:_TELLING_START])}\S*?…", f"[{name}]", text)
        return text

    def for_audit(self, error: str) -> str:
        """An error may quote its arguments, and so hold a secret that the tool was never given."""
        try:
            return self.scrub(error[: 10 * _ERROR_KEPT])[:_ERROR_KEPT]
        except ToolkilnError:
            return NOT_KEPT

    def scrub_value(self, value: Any, *, after_run: bool = False) -> Any:
        """Like `scrub`, for a JSON value, and quick enough for every call. A run has just read the vault."""
        known = self._backend.vault.known(reread=not after_run)
        value = Redactor(*known.in_record).value(value)
        text = json.dumps(value, ensure_ascii=False)
        return Redactor(_numbered_in(text, known)).value(value) if secrets.may_hold_one(text) else value

    def scrub_findings(self, findings: list[Finding], source: str) -> list[str]:
        """Findings quote their source, so they may hold its secrets, stored or not."""
        redactor = self._redactor_for(source[: limits.SOURCE_BYTES])
        return [redactor.text(str(finding)) for finding in findings[:_MOST_FINDINGS]]

    def mask_known(self, text: str) -> str:
        """Put `[NAME]` wherever a stored secret stands."""
        return self._backend.vault.known().in_message.text(text)

    def mask(self, text: str) -> tuple[str, dict[str, Sighting]]:
        """A message with every secret as `[NAME]`, and the likely ones that are not in the vault yet."""
        text = self.mask_known(text)
        suspects = self.unvouched(secrets.find(text))
        if len(suspects) > _MOST_SECRETS:
            raise ToolkilnError(
                f"The message seems to hold {len(suspects)} secrets, so it was not kept. Take them out."
            )
        return self._without(text, suspects)

    def mask_instructions(self, text: str) -> str:
        """Like `mask`, but it refuses nothing, since stored instructions go through it whenever they are read."""
        if not text:
            return text
        text = self._backend.vault.last_known().in_message.text(text)
        return self._without(text, self.unvouched(secrets.find(text)))[0]

    def unvouched(self, sightings: list[Sighting]) -> list[Sighting]:
        """Without those that someone has said are no secret."""
        settings = self._backend.vault.last_known().settings.values() if sightings else ()
        is_harmless = self._store.credentials.is_harmless
        return [one for one in sightings if one.value not in settings and not is_harmless(digest_of(one.value))]

    def named(self, sightings: list[Sighting], prefix: str = "") -> dict[str, Sighting]:
        """Each under a credential name that is still free."""
        taken = set(self._store.credentials.sealed()) if sightings else set()
        found: dict[str, Sighting] = {}
        for sighting in sightings:
            base = _usable_name(prefix + sighting.suggested_name)
            names = (f"{base}_{number}" if number > 1 else base for number in count(1))
            found[next(name for name in names if name not in taken and name not in found)] = sighting
        return found

    def in_code(self, source: str) -> list[Sighting]:
        known = [
            Sighting(value, source.count("\n", 0, source.index(value)) + 1, name)
            for name, value in self._backend.vault.known().distinctive.items()
            if value in source
        ]
        return known or self.unvouched(secrets.find(source))

    def masks_in(self, value: Any, *, of_stored: bool = True) -> list[str]:
        """The names of toolkiln's own masks in a value. Other words in brackets are ordinary text."""
        texts = [leaf for leaf in leaves_of(value) if isinstance(leaf, str) and "[" in leaf]
        if not (names := {name for text in texts for name in MASK.findall(text)}):
            return []
        stored, unstored = self._store.credentials.secret_names(), self._store.credentials.masks()
        return sorted(names & (unstored | stored if of_stored else unstored - stored))

    def masks_in_code(self, code: str, language: Language) -> list[tuple[int, str]]:
        """The line and name of each mask that a string gives in place of a value, as pasted code may."""
        lines, texts = code.split("\n"), language.strings_in(code) if MASK.search(code) else []
        texts = [(line, text) for line, text in texts if not secrets.is_vouched_for(lines[line - 1])]
        return [(line, name) for line, text in texts for name in self.masks_in(text)]

    def refuse_masks(self, input: Any) -> None:
        """A tool that got a mask would take it for the value."""
        if names := self.masks_in(input):
            raise self._not_the_value(names[0])

    def refuse_masks_in_test(self, case: Case) -> None:
        """A stored secret's mask may be expected, since a result is compared after it has been masked."""
        if names := self.masks_in(case.input) or self.masks_in(case.expect, of_stored=False):
            raise self._not_the_value(names[0])

    def refuse_in_example(self, case: Case) -> None:
        text = json.dumps([case.input, case.expect, case.setting], default=str, skipkeys=True)
        if self.mask_known(text) != text:
            raise ToolkilnError(
                "The example holds a stored credential's value, so it was not saved. Use made-up data. "
                "If that value is no secret, set it again with `toolkiln credentials set NAME --plain`."
            )
        if self.unvouched([Sighting(value, 1, "") for value in secrets.with_known_prefix(text)]):
            raise ToolkilnError(
                "The example holds what looks like a real token, so it was not saved. Use made-up data, "
                "or test with no expected value, which saves nothing."
            )
        if not isinstance(case, Example):
            self.refuse_masks_in_test(case)

    def mark_harmless(self, value: str) -> None:
        self._store.credentials.mark_harmless(digest_of(value))

    def seal(self, text: str) -> str:
        return self._backend.vault.seal(text)

    def unseal(self, sealed: str) -> str:
        return self._backend.vault.unseal(sealed)

    def _without(self, text: str, suspects: list[Sighting]) -> tuple[str, dict[str, Sighting]]:
        found = self.named(suspects)
        self._store.credentials.add_masks(found)
        return secrets.replaced(text, {name: sighting.value for name, sighting in found.items()}), found

    def _not_the_value(self, name: str) -> ToolkilnError:
        stored = {stored: plain for stored, _, plain in self._store.credentials.rows()}
        if name not in stored:
            advice = (
                "If the value is no secret, send it again without calling it a password, token or key, "
                'or answer "it is no secret" when `toolkiln chat` asks. A tool gets a real secret as a credential.'
            )
        elif stored[name]:
            advice = "Give the value itself, which `toolkiln credentials list` shows."
        else:
            advice = (
                f"A tool that needs it must list {name} under `credentials`. "
                f"If it is no secret, an admin can set it again with `toolkiln credentials set {name} --plain`."
            )
        return ToolkilnError(f"[{name}] is a mask that stands for a hidden value, so it was not used. {advice}")

    def _redactor_for(self, text: str) -> Redactor:
        known = self._backend.vault.known()
        return Redactor(*known.in_record, _numbered_in(text, known))


def _numbered_in(text: str, known: KnownSecrets) -> dict[str, str]:
    values = [sighting.value for sighting in secrets.find(text) if sighting.value not in known.settings.values()]
    return {f"SECRET_{number}": value for number, value in enumerate(values, 1)}


def _usable_name(suggested: str) -> str:
    try:
        return credential_name(re.sub(r"^(TOKEN|PASSWORD|PASS|PWD|SECRET)$", r"API_\1", suggested)[:60])
    except ValueError:
        return "API_SECRET"
