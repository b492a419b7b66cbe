"""A model's key goes only to the endpoint that it was given for, or to one that an admin has paired it with."""

import re
from urllib.parse import urlsplit

from toolkiln.disk import CONFIG_FILE
from toolkiln.domain.base import digest_of
from toolkiln.model import Key, Pairing
from toolkiln.services.backend import Backend
from toolkiln.settings import GivenKey

_OPENAI = re.compile(r"https://(\w+\.)?api\.openai\.com(:443)?(/.*)?")


def credential_for(endpoint: str) -> str:
    """Where the vault keeps the key of an endpoint that was chosen in the app."""
    return f"MODEL_KEY_{digest_of(endpoint)[:12].upper()}"


def chosen_key(backend: Backend, endpoint: str) -> Key:
    name = credential_for(endpoint)
    return Key(backend.vault.values((name,)).get(name, ""))


def key_for(backend: Backend, endpoint: str) -> Key:
    """An empty `endpoint` is OpenAI's own."""
    settings, address = backend.settings, _address(endpoint)
    if settings.chosen_endpoint == endpoint:
        return chosen_key(backend, endpoint)
    if not settings.given_keys:
        return Key(takes_shell_headers=True)
    first, stated = settings.given_keys[0], set(map(_address, settings.send_key_to))
    if _address(first.endpoint) == address or {address, _entry(first, address)} & stated:
        return Key(first.value.get_secret_value(), takes_shell_headers=first.is_from_shell)
    config = settings.home / CONFIG_FILE
    source = "the environment" if first.is_from_shell else str(config)
    withheld = (
        f"The OPENAI_API_KEY in {source} is not sent, since it was not given for this endpoint. "
        f'To send it, write send_key_to = ["{address}"] in {config}.'
    )
    if own := next((key for key in settings.given_keys if _address(key.endpoint) == address), None):
        return Key(own.value.get_secret_value(), withheld)
    if address in map(_address, settings.withhold_key_from):
        return Key(withheld=withheld)
    question = (
        f"Send the OPENAI_API_KEY in {source} to {address}? That endpoint is set elsewhere, so the key may be meant "
        "for another. With a no, toolkiln goes on with no key, which is all that a local server needs."
    )
    return Key(withheld=withheld, unconfirmed=Pairing(question, address, _entry(first, address)))


def _entry(key: GivenKey, address: str) -> str:
    """A yes covers one key. Another shell may hold another."""
    return f"{address}#{digest_of([address, key.value.get_secret_value().strip()])[:8]}"


def _address(endpoint: str) -> str:
    """One spelling, with none of the secrets that a URL may hold."""
    try:
        url = urlsplit(endpoint.strip())
    except ValueError:
        return "an endpoint that is no URL"
    address = f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}{url.path.rstrip('/')}"
    if not endpoint.strip() or _OPENAI.fullmatch(address):
        address = "https://api.openai.com/v1"
    return f"{address}#{url.fragment}" if url.fragment else address
