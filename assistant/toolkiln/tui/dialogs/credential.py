"""The masked prompt for a credential."""

from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import Credential
from toolkiln.masking.redaction import DISTINCTIVE
from toolkiln.tui.dialogs.form import Entry, Form
from toolkiln.workshop import Workshop

_KINDS = ("secret", "plain")


def credential_form(shop: Workshop, name: str = "", value: str = "", *, plain: bool = False) -> Form[Credential]:
    def store(values: dict[str, str]) -> Credential:
        kind = values["kind"].strip().lower()
        if kind not in _KINDS and (kind or len(values["value"].strip()) < DISTINCTIVE):
            raise ToolkilnError("Is it a secret, or a plain setting such as a port? Choose under Kind.")
        return shop.credentials.set(name or values["name"].strip(), values["value"], plain=kind == "plain")

    entries = [
        *([] if name else [Entry("name", "Name", hint="Such as CRM_TOKEN", required=True)]),
        Entry("value", "Value", value, required=True, secret=True),
        Entry("kind", "Kind", "plain" * plain, hint="secret, or plain", options=_KINDS),
    ]
    note = "A secret is stored encrypted, and never shown again. A plain setting is shown, and never masked."
    return Form(name or "New credential", entries, store, note=note, at_once=True)
