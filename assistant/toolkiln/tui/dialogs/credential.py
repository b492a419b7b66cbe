"""The masked prompt for a credential."""

from toolkiln.domain.errors import ToolkilnError
from toolkiln.domain.tools import Credential
from toolkiln.masking.redaction import DISTINCTIVE
from toolkiln.tui.dialogs.form import Entry, Form
from toolkiln.workshop import Workshop

_KINDS = ("secret", "plain")


def credential_form(
    shop: Workshop, name: str = "", value: str = "", *, plain: bool = False, need: str = ""
) -> Form[Credential]:
    """`need` says what a connection wants it for, and then it is a secret."""

    def store(values: dict[str, str]) -> Credential:
        kind, hosts = values.get("kind", "secret").strip().lower(), _hosts_in(values)
        if kind not in _KINDS and (kind or (len(values["value"].strip()) < DISTINCTIVE and not hosts)):
            raise ToolkilnError("Is it a secret, or a plain setting such as a port? Choose under Kind.")
        return shop.credentials.set(name or values["name"].strip(), values["value"], plain=kind == "plain", hosts=hosts)

    entries = [
        *([] if name else [Entry("name", "Name", hint="Such as CRM_TOKEN", required=True)]),
        Entry("value", "Value", value, required=True, secret=True),
        *([] if need else [Entry("kind", "Kind", "plain" * plain, hint="secret, or plain", options=_KINDS)]),
        *([] if name else [Entry("hosts", "Hosts", hint="Optional: the only hosts that may get it")]),
    ]
    note = "A secret is stored encrypted, and never shown again. A plain setting is shown, and never masked."
    note = f"{need} It is stored encrypted, and never shown again." if need else note
    return Form(name or "New credential", entries, store, note=note, at_once=True)


def binding_form(shop: Workshop, credential: Credential) -> Form[Credential]:
    entry = Entry("hosts", "Hosts", " ".join(credential.hosts), hint="Such as api.example.com *.example.org")
    note = (
        "With hosts, a tool holds a placeholder, and only they get the value. "
        "With none, a tool holds the value itself, as request signing needs."
    )
    return Form(
        credential.name, [entry], lambda values: shop.credentials.bind(credential.name, _hosts_in(values)), note=note
    )


def _hosts_in(values: dict[str, str]) -> list[str]:
    return values.get("hosts", "").replace(",", " ").split()
