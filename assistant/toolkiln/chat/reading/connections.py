"""A connection's options, from a model's reading or from `/connect`."""

import re
import shlex
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from toolkiln.chat.turn import Paused
from toolkiln.domain.connections import Connection, ConnectionOptions
from toolkiln.domain.errors import ToolkilnError
from toolkiln.model.replies import object_of
from toolkiln_sandbox.screen.header import variable_of

FIELDS = tuple(ConnectionOptions.model_fields)
SCHEMA = object_of({name: {"type": "boolean" if name == "writable" else "string"} for name in FIELDS}, ["name"])
USAGE = "/connect NAME [URL] [the flags of `toolkiln connections add`]"

_ADDRESSES = [name for name in FIELDS if name.endswith("url")]
_NEEDED_FOR_OAUTH = {"token_url": "its token URL", "client_id": "the client id"}
_FOR_AN_OPEN_SYSTEM = ("name", "url", "auth", "test_url", "spec", "writable")
_SWITCH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def typed(text: str) -> dict[str, Any]:
    """What follows `/connect`."""
    with suppress(ValueError, KeyError, StopIteration):
        words, options = iter(shlex.split(text)), dict[str, Any]()
        for word in words:
            flag, has_value, value = word.removeprefix("--").partition("=")
            if not word.startswith("--"):
                options[next(name for name in ("name", "url") if name not in options)] = word
            elif flag == "writable":
                options[flag] = not has_value or _SWITCH[value.lower()]
            else:
                value = value if has_value else next(words)
                is_another_scope = flag == "scope" and flag in options
                options[flag.replace("-", "_")] = f"{options[flag]} {value}" if is_another_scope else value
        if "name" in options and options.keys() <= set(FIELDS):
            return options
    raise ToolkilnError(f"Write it as: {USAGE}")


def options_meant(read: dict[str, Any], known: Connection | None, said: str) -> dict[str, Any]:
    """What was read, on top of what is `known`. Asks for what only the user can know."""
    before = known.model_dump(include=set(FIELDS), exclude_none=True) if known else {}
    given = {name: value for name, value in read.items() if value not in ("", None)}
    options = before | given | ({"name": known.name} if known else {})
    if options.get("auth", "").lower() == "none":
        options = {field: value for field, value in options.items() if field in _FOR_AN_OPEN_SYSTEM}
    name = options.get("name", "the")
    for field in _ADDRESSES:
        if options.get(field) not in (None, before.get(field)) and not _stands_in(options[field], said):
            del options[field]
    if "url" not in options:
        raise Paused("detail", f"Where is the {name} system? Give its whole URL.")
    is_oauth = "oauth" in options.get("auth", "").lower() or "token_url" in options
    if lacking := [words for field, words in _NEEDED_FOR_OAUTH.items() if is_oauth and field not in options]:
        raise Paused("detail", f"To set up {name} with OAuth, I need {' and '.join(lacking)}. The secret comes later.")
    is_new_test_side = "test_url" in options and not before.keys() >= {"test_url", "credential"}
    return _with_credentials_named(options, is_new_test_side=is_new_test_side)


def _stands_in(url: str, said: str) -> bool:
    """Its host must be the user's own words. A path may have been put together from several of them."""
    with suppress(ValueError):
        parts = urlsplit(url)
        place = parts.netloc.rpartition("@")[2] or parts.path.lstrip("/")
        return bool(place and re.search(rf"(?i)(?<![\w.-]){re.escape(place)}(?![\w-]|\.\w)", said))
    return False


def _with_credentials_named(options: dict[str, Any], *, is_new_test_side: bool) -> dict[str, Any]:
    for field in ("url", "test_url"):
        # The message's guard has left a mask where the password stood.
        if found := re.match(r"(\w+://[^/:@]*):\[(\w+)\]@", options.get(field, "")):
            options[field] = f"{found[1]}@{options[field][found.end() :]}"
            options[field.replace("url", "credential")] = found[2]
    for field in {"credential", "test_credential"} & options.keys():
        options[field] = options[field].strip("[]")
    url, auth = options["url"].lower(), options.get("auth", "").lower()
    if auth == "none":
        del options["auth"]
    is_open = url.startswith("sqlite") or auth == "none" or "authorize_url" in options
    if not is_open and (auth or "token_url" in options or not url.startswith("http")):
        ending = "SECRET" if "token_url" in options else "KEY" if auth not in ("", "basic") else "PASSWORD"
        options.setdefault("credential", variable_of(options.get("name", ""), ending))
    # The real secret goes to a test system only if the user says that it is the same.
    if is_new_test_side and "credential" in options:
        options.setdefault("test_credential", f"{options['credential']}_TEST")
    return options
