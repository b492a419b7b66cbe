"""One bounded GET, which never leaves the host that it was sent to."""

import gzip
import io
import re
import urllib.error
import urllib.request
import zlib
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException
from time import monotonic
from typing import Any
from urllib.parse import quote, urlsplit

from toolkiln_sandbox.limits import KB, MB
from toolkiln_sandbox.sources import Unreadable, hiding
from toolkiln_sandbox.sources.contents import LARGEST_DOCUMENT
from toolkiln_sandbox.sources.outline import brief

SECONDS = 20

_HEADERS = {"User-Agent": "toolkiln", "Accept": "application/json, */*;q=0.8"}
_TOO_LARGE = f"its reply is past the limit of {LARGEST_DOCUMENT // MB} MB. Ask for one page, or give a saved file."
_CREDENTIAL = "It needs a credential, or refused the one that it got. Name a credential that may read it."
_ADVICE = {
    401: _CREDENTIAL,
    403: _CREDENTIAL,
    404: "Nothing is there. Check the address, or give that of the API's description or docs.",
    405: "It takes no GET, and a look sends nothing else. Give the API's description or docs.",
    429: "Wait a little, and look again.",
}


@dataclass(frozen=True)
class Reply:
    url: str
    """After redirects."""
    status: int
    headers: Message
    body: bytes


class _SameHost(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, req: Any, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Any:
        # urllib would read this body to its end, however far that is.
        fp.close()
        old, new = urlsplit(req.full_url), urlsplit(newurl)
        default_ports = {"http": 80, "https": 443}
        before, after = ((part.scheme, part.port or default_ports.get(part.scheme)) for part in (old, new))
        is_upgrade = (before, after) == (("http", 80), ("https", 443))
        if old.hostname != new.hostname or not (before == after or is_upgrade):
            raise Unreadable(
                f"it redirects to another host, {without_secrets(newurl)}, which was not followed. "
                "If that is the right place, give its address. If it is a login page, name a credential."
            )
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def without_secrets(url: str) -> str:
    """A password or a query may hold one."""
    return brief(re.sub(r"(?<=//)[^/]*@|[?#].*", "", url), 200)


def get(url: str, headers: dict[str, str]) -> Reply:
    if not re.match(r"https?://[^/@]+(/|$)", url, re.IGNORECASE):
        raise Unreadable("it is not a plain web address. Give one that starts with https:// and holds no password.")
    deadline = monotonic() + SECONDS
    try:
        request = urllib.request.Request(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), headers=_HEADERS | headers)
        with urllib.request.build_opener(_SameHost).open(request, timeout=SECONDS) as response:
            return Reply(response.url, response.status, response.headers, _body(response, deadline))
    except urllib.error.HTTPError as error:
        with closing(error):
            raise Unreadable(_refusal(error)) from None
    except (OSError, HTTPException, EOFError, zlib.error) as error:
        cause = brief(getattr(error, "reason", error), 300)
        raise Unreadable(f"no whole reply came ({cause}). Check the address, and that the server is up.") from None
    except ValueError:
        # Its text may quote a header's value.
        raise Unreadable("its address or a header is not valid. Check them for stray characters.") from None


def _body(response: Any, deadline: float) -> bytes:
    if response.headers.get_content_type() == "text/event-stream":
        raise Unreadable("it is an endless stream of events. Give an address whose reply ends, or the API's docs.")
    if (response.length or 0) > LARGEST_DOCUMENT:
        raise Unreadable(_TOO_LARGE)
    body = io.BytesIO()
    while piece := response.read1(256 * KB):
        if body.write(piece) and body.tell() > LARGEST_DOCUMENT:
            raise Unreadable(_TOO_LARGE)
        if monotonic() > deadline:
            raise Unreadable(
                f"its reply had not ended after the limit of {SECONDS} s. Give an address whose reply ends."
            )
    if response.length:
        raise EOFError("it was cut off")
    if response.headers.get("Content-Encoding") != "gzip":
        return body.getvalue()
    body.seek(0)
    if len(unpacked := gzip.GzipFile(fileobj=body, mode="rb").read(LARGEST_DOCUMENT + 1)) > LARGEST_DOCUMENT:
        raise Unreadable(_TOO_LARGE)
    return unpacked


def _refusal(error: urllib.error.HTTPError) -> str:
    if 300 <= error.code < 400:
        return f"its redirects (HTTP {error.code}) lead to no page. It may need a login: name a credential for it."
    try:
        said = "" if error.headers.get_content_subtype() == "html" else error.read1(KB).decode(errors="replace")
    except (OSError, HTTPException):
        said = ""
    advice = _ADVICE.get(error.code, "Check the address and its parameters, or look again later.")
    return f"it answered HTTP {error.code}. {advice}" + f" It said: {brief(hiding.hidden(said), 300)}" * bool(
        said.strip("{} \n")
    )
