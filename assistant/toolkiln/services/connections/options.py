"""Checks what is said about a connection, and gives it one spelling. Nothing here touches the network."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from toolkiln.domain.connections import ConnectionOptions
from toolkiln.domain.errors import ToolkilnError
from toolkiln.services.connections import databases, signing
from toolkiln.services.connections.urls import base_of, hosts_of
from toolkiln_sandbox.screen.header import connection_name, credential_name

_LONGEST = 2000
_AUTH = re.compile(r"(?i)(bearer|basic|oauth)2?|(header|query) *: *([\w.\[\]$-]{1,100})", re.ASCII)
_OAUTH_URLS = ("token_url", "authorize_url", "test_token_url", "test_authorize_url")
_OAUTH_ONLY = (*_OAUTH_URLS, "client_id", "test_client_id", "scope", "audience")


def checked(given: ConnectionOptions) -> ConnectionOptions:
    texts = {name: value.strip() or None for name, value in given if isinstance(value, str)}
    for name, text in texts.items():
        if text and (len(text) > _LONGEST or not text.isprintable()):
            raise _bad(name, f"must be one line of up to {_LONGEST:,} characters")
    options = given.model_copy(update=texts | {"name": texts["name"] or "", "url": texts["url"] or ""})
    try:
        connection_name(options.name)
        for credential in options.credentials:
            credential_name(credential)
    except ValueError as error:
        raise ToolkilnError(f"That name cannot be used: {error}.") from None
    options = _database(options) if options.url.partition("://")[0].lower() in databases.SCHEMES else _api(options)
    _keep_secrets_from_staging(options)
    return options


def _keep_secrets_from_staging(options: ConnectionOptions) -> None:
    """A host that only tests use gets the secrets of real calls only if that is asked for."""
    real = hosts_of(options.url, options.token_url)
    if not (staging := [host for host in hosts_of(options.test_url, options.test_token_url) if host not in real]):
        return
    if options.credential and not options.test_credential:
        raise ToolkilnError(
            f"Tests would sign in to {staging[0]} with {options.credential}, the secret of real calls. Give them their "
            f"own with --test-credential NAME, or allow that with --test-credential {options.credential}. "
            "Nothing was stored."
        )
    if options.auth == "oauth" and not (options.test_credential or options.test_token_url or options.test_client_id):
        raise ToolkilnError(
            f"Tests would send {staging[0]} the token of real calls. Give them their own with --test-token-url URL, "
            f"or allow that with --test-token-url {options.token_url}. Nothing was stored."
        )


def _database(options: ConnectionOptions) -> ConnectionOptions:
    _refuse_any(options, ("auth", "user", "spec", *_OAUTH_ONLY), "is for an API. A database's user goes in its URL")
    urls = {name: databases.checked_url(url) for name in ("url", "test_url") if (url := getattr(options, name))}
    return options.model_copy(update=urls)


def _api(options: ConnectionOptions) -> ConnectionOptions:
    urls = {name: _url(name, url) for name in ("url", "test_url") if (url := getattr(options, name)) is not None}
    for name in _OAUTH_URLS:
        if url := getattr(options, name):
            _url(name, url.partition("?")[0])
    options = options.model_copy(update=urls | {"auth": _auth(options), "spec": _spec(options.spec)})
    if options.auth == "oauth":
        if not (options.token_url and options.client_id):
            raise ToolkilnError("OAuth needs --token-url and --client-id.")
        if not (options.credential or options.authorize_url):
            raise ToolkilnError("OAuth needs the client's secret as --credential, or --authorize-url for a login.")
    else:
        _refuse_any(options, _OAUTH_ONLY, "goes with --auth oauth")
        if options.auth and not options.credential:
            raise ToolkilnError(f"--auth {options.auth} needs --credential, the name of a stored secret.")
    if options.auth != "basic":
        _refuse_any(options, ("user",), "goes with --auth basic")
    return options


def _auth(options: ConnectionOptions) -> str | None:
    if options.auth is None:
        is_oauth = options.token_url or options.client_id
        return "oauth" if is_oauth else "basic" if options.user else "bearer" if options.credentials else None
    if not (found := _AUTH.fullmatch(options.auth)):
        raise _bad("auth", "must be bearer, basic, header:NAME, query:NAME or oauth")
    if found[3] and found[2].lower() == "header" and not signing.can_carry_a_secret(found[3]):
        raise _bad("auth", f"names {found[3]}, which cannot carry a secret. Name a header such as X-API-Key")
    return found[1].lower() if found[1] else f"{found[2].lower()}:{found[3]}"


def _url(name: str, url: str) -> str:
    try:
        base, parts = base_of(url), urlsplit(url)
    except ValueError:
        kinds = ", postgresql://user@host/name, mysql://user@host/name or sqlite:///PATH" * (name == "url")
        raise _bad(name, f"must be written like https://api.example.com/v2{kinds}") from None
    if "@" in parts.netloc:
        raise _bad(name, "holds a user name or a password. Take it out, and use --user and --credential")
    if parts.query or parts.fragment:
        raise _bad(name, "must end at its path. For a key in the query, use --auth query:NAME and --credential")
    return str(base)


def _spec(spec: str | None) -> str | None:
    if spec is None or re.match(r"(?i)https?://", spec):
        return spec
    try:
        return str(Path(spec).expanduser().resolve(strict=True))
    except (OSError, RuntimeError):
        raise _bad("spec", "must be a URL, or a file that exists") from None


def _refuse_any(options: ConnectionOptions, names: tuple[str, ...], why: str) -> None:
    if given := [name for name in names if getattr(options, name)]:
        raise _bad(given[0], why)


def _bad(name: str, why: str) -> ToolkilnError:
    called = {"url": "The URL", "name": "The name"}.get(name) or f"--{name.replace('_', '-')}"
    return ToolkilnError(f"{called} {why}. Nothing was stored.")
