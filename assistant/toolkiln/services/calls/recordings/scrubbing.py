"""Takes secrets out of HTTP traffic: the tool's credentials, and the tokens that servers hand out."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from urllib.parse import unquote

from toolkiln.domain.traffic import Exchange, ShownRequest
from toolkiln.masking import secrets
from toolkiln.masking.known_secrets import KnownSecrets
from toolkiln.masking.redaction import Finder, Redactor
from toolkiln.services.calls.recordings.look_alikes import look_alike
from toolkiln_sandbox import limits
from toolkiln_sandbox.traffic import Request, Response, header

_SHORTEST_TOKEN = 6
_MOST_TOKENS = 500
_BODY_KEPT = 256 * 1024

_PASSWORD = r"passw(?:or)?d(?:[_-]?hash)?|pwd|passphrase|passcode|(?<![a-z])pw|(?:db|user|admin|smtp|ftp)[_-]?pass"
_SURE = rf"token|secret|{_PASSWORD}|(?:api|access|secret|private)[_-]?key(?:[_-]?id)?|jwt"
# These also name ordinary things, so the value must look like a token too.
_LIKELY = r"credentials?|signature|(?<![a-z])sig|session(?:[_-]?(?:id|key))?|cookie|auth(?:orization)?|assertion"
_SECRET_NAME = re.compile(rf"(?i)(?:(?P<sure>{_SURE})|{_LIKELY})$")
# The last letters rule most names out, at a fraction of the cost.
_NAME = r"(?P<name>[\w.-]{2,80}+)(?<=en|et|rd|wd|pw|ss|sh|se|de|ey|id|wt|al|ls|re|ig|on|ie|th)"
# Each pattern, after the text without which it cannot match.
_FIELDS = {
    sign: re.compile(pattern, re.IGNORECASE)
    for sign, pattern in {
        '"': rf'"{_NAME}"\s{{0,9}}:\s{{0,9}}"(?P<value>(?:[^"\\]|\\.){{1,8000}}+)"',
        "=": rf"(?<![\w.-]){_NAME}=(?P<value>[^\s&\"'<>;,\\]{{1,8000}})",
        "</": rf"<{_NAME}>(?P<value>[^<]{{1,8000}}+)</",
        'name="': rf'name="{_NAME}"(?:\r\n\r\n| (?:value|content)=")(?P<value>[^\r"]{{1,8000}})',
    }.items()
}
_URL_PASSWORD = re.compile(r"(?P<name>:\\?/\\?/[^\s/:@\"'<>]{0,200}:)(?P<value>[^\s/\"'<>]{1,500})(?=@)")
# Whatever its value: short, a number, or with spaces. JSON inside JSON has backslashes before its quotes.
_ANY_PASSWORD = re.compile(
    rf"""(?ix) (?P<name> (?:{_PASSWORD}|secret|(?<![\w-])pass) (?P<closed>\\*["'])? (?:[ ]*[:=][ ]*|(?P<tag>>)) )
    (?: (?P<quote>\\*["']) (?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n])){{1,500}}) (?P=quote)
      | (?P<value> (?(tag) [^<]{{1,500}}(?=</) | (?(closed) \d+(?=\s*[,}}]) | [^\s&"'<>;,\\]+ )) ) )"""
)
_NO_SECRET = re.compile(r"(?i)page|pagin|next|prev|continu|cursor|sync|idempoten|client(?:request)?token")
_SECRET_HEADER = re.compile(rf"(?i).*(?:{_SURE}|{_LIKELY}|hmac|-key)(?:-\w*\d+)?")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|digest|oauth|bot|apikey|aws4-hmac-sha256) +")
_COOKIE = re.compile(r"^([^=;]*)=([^;]*)")
_TOKEN_ROUTE = re.compile(r"(?i)(?:token|login|auth\w*|session)s?/?(?:\?|$)")
_STAND_IN = re.compile(r"\[(\w+)\]")
_QUOTED_STAND_IN = re.compile(r"%5B(\w+)%5D")
_WORD = re.compile(r"[^\W_]+")
_BOUNDARY = re.compile(r'boundary="?([^\s";]{8,})')
_TRANSPORT = re.compile(r"user-agent|accept-encoding|connection|content-length|transfer-encoding|expect|amz-sdk-.*")
# They would no longer fit a body that has lost its secrets.
_CHECKSUMS = re.compile(r"content-md5|(?:content-|repr-)?digest|x-amz-crc32|x-amz-checksum-.*")


class Scrubber:
    """Learns one run's tokens as they pass. Each gets a stand-in, which a replay hands out in its place."""

    def __init__(
        self, credentials: Mapping[str, str], given: str, known: KnownSecrets | None = None, source: str = ""
    ) -> None:
        """`given` is the test's input and expected value. What stands there is the user's own data."""
        known = known or KnownSecrets({})
        own = {name: value for name, value in credentials.items() if name not in known.settings}
        # A server may hand back a credential that only another tool was given.
        others = {name: value for name, value in known.distinctive.items() if value not in own.values()}
        self._credentials, self._finders = others | own, [*known.in_run(own), known.middling]
        self._given = "\0".join([given, *known.settings.values()])
        self._in_the_open = set(_WORD.findall(f"{given} {source}"))
        """Words that are stored in any case: in the example, the source and the URLs."""
        self._tokens: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._taken = {*self._credentials, *credentials}
        self._redactor: Redactor | None = None
        self.is_overwhelmed = False

    @property
    def redactor(self) -> Redactor:
        if self._redactor is None:
            # Only whole, since a token often starts with a harmless id.
            self._redactor = Redactor(*self._finders, Finder(self._tokens, pieces=False))
        return self._redactor

    def shown(self, request: Request) -> ShownRequest:
        boundary = _BOUNDARY.search(header(request.headers, "content-type"))
        body = request.body.decode(errors="backslashreplace").replace("\0", r"\x00")
        headers: dict[str, str] = {}
        for name in dict.fromkeys(name.title() for name, _ in request.headers):
            value = header(request.headers, name.lower())
            is_implied = (name, value) in (("Host", request.origin.partition("://")[2]), ("Accept", "*/*"))
            if not is_implied and not _TRANSPORT.fullmatch(name.lower()):
                headers[name] = self._request_header(name, value)
        if boundary:
            body = body.replace(boundary[1], "BOUNDARY")
            headers["Content-Type"] = headers["Content-Type"].replace(boundary[1], "BOUNDARY")
        url = request.origin + ("" if request.target.startswith("/") else " ") + request.target
        url, body = self._request_text(url), self._request_text(body)
        self._in_the_open.update(_WORD.findall(url))
        if len(body) > _BODY_KEPT:
            body = f"{body[:_BODY_KEPT]}... SHA-256 {hashlib.sha256(body.encode()).hexdigest()}"
        return ShownRequest(method=request.method, url=url, headers=headers, body=body)

    def learn_from(self, request: ShownRequest, response: Response) -> None:
        # A larger body is never recorded, and searching it would use up the tool's time.
        body = _text(response.body) if len(response.body) <= limits.RESULT_BYTES else ""
        for name, value in response.headers:
            if name.lower() == "set-cookie":
                if (cookie := _COOKIE.match(value)) and (_is_token(cookie[2]) or _is_secret_header(cookie[1])):
                    self._learn("cookie", cookie[2].strip('"'))
            elif _is_secret_header(name):
                self._learn(name, _SCHEME.sub("", value, 1))
        for text in (body, *(value for _, value in response.headers)):
            _each_field(text, self._learn_field)
            for value in secrets.with_known_prefix(text):
                self._learn("token", value)
            for login in _URL_PASSWORD.finditer(text):
                # One that is also the scheme or the user, as in postgres://postgres:postgres@, is an ordinary word.
                if login["value"] not in text[max(login.start() - 20, 0) : login.start("value")]:
                    self._learn("password", login["value"])
        if _TOKEN_ROUTE.search(request.url) and re.fullmatch(r'"?[\w.~+/=-]+"?\s*', body) and _is_token(body.strip()):
            self._learn("token", body.strip().strip('"'))

    def meet_stand_ins(self, recorded: str) -> None:
        """Keep the names in a recorded reply from being given to another token."""
        self._taken.update(_STAND_IN.findall(recorded))

    def shapes(self, cleaned: Sequence[Exchange]) -> dict[str, str]:
        """A look-alike for each token in these replies. A password's shape would say too much about it."""
        handed_out = {name for one in cleaned for name in _STAND_IN.findall(f"{one.headers}{one.body}")}
        return {
            name: look_alike(token, self._in_the_open, self.redactor)
            for name, token in self._tokens.items()
            if name in handed_out and not re.search(rf"(?i){_PASSWORD}", name)
        }

    def adopt(self, shapes: Mapping[str, str]) -> None:
        """In a replay, each look-alike is masked as its token was."""
        self._tokens.update(shapes)
        self._taken.update(shapes)
        self._redactor = None

    def cleaned(self, exchange: Exchange, further: Callable[[str], str] = str) -> Exchange:
        """With all that the whole run has taught, since a token may be known only by how it was used later."""

        def text(raw: str) -> str:
            return further(self.redactor.text(raw))

        request = exchange.request
        headers = {name: text(value) for name, value in request.headers.items()}
        request = ShownRequest(method=request.method, url=text(request.url), headers=headers, body=text(request.body))
        body = _text(exchange.body.encode("latin-1"))
        for spelling, name in self._spellings.items():
            body = body.replace(spelling, f"[{name}]")
        kept = [(name, value) for name, value in exchange.headers if not _CHECKSUMS.fullmatch(name.lower())]
        return exchange.model_copy(
            update={
                "request": request,
                "reason": text(exchange.reason),
                "headers": tuple((name, self._reply_header(name, text(value))) for name, value in kept),
                "body": text(body).encode(errors="surrogateescape").decode("latin-1"),
            }
        )

    def for_export(self, exchanges: Sequence[Exchange]) -> list[Exchange]:
        """Cleaned again, by what is known today, and of passwords that are too like words to mask in a result."""
        for exchange in exchanges:
            self.meet_stand_ins(f"{exchange.headers}{exchange.body}")
            self._in_the_open.update(_WORD.findall(exchange.request.url))
        for exchange in exchanges:
            self.learn_from(exchange.request, Response(200, "", exchange.headers, exchange.body.encode("latin-1")))
        return [self.cleaned(exchange, self._without_passwords) for exchange in exchanges]

    def _without_passwords(self, text: str) -> str:
        def blank(found: re.Match[str]) -> str:
            parts = found.groupdict()
            value = parts.get("quoted") or parts["value"]
            is_given = value in self._given and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", self._given)
            if is_given or _STAND_IN.fullmatch(value):
                return found[0]
            quote = parts.get("quote") or parts.get("closed") or ""
            return f"{parts['name']}{quote}[redacted]{quote}"

        return _ANY_PASSWORD.sub(blank, _URL_PASSWORD.sub(blank, text))

    def _request_header(self, name: str, value: str) -> str:
        if not _is_secret_header(name):
            return self._request_text(value)
        scheme = found[0] if (found := _SCHEME.match(value)) else ""
        value = value.removeprefix(scheme)
        if scheme.lower().startswith("basic"):
            with suppress(ValueError):
                value = base64.b64decode(value).decode(errors="replace")
        if not any(credential in value for credential in self._credentials.values()):
            self._learn(name, value)
        return scheme + self._label(value)

    def _request_text(self, text: str) -> str:
        def blank(field: re.Match[str]) -> str:
            self._learn_field(field)
            return self._label(field["value"])

        text = self.redactor.text(_QUOTED_STAND_IN.sub(r"[\1]", text))
        for value in secrets.with_known_prefix(text):
            self._learn("token", value)
        return self.redactor.text(_each_field(text, blank))

    def _reply_header(self, name: str, value: str) -> str:
        if name.lower() == "set-cookie" and (cookie := _COOKIE.match(value)):
            is_harmless = _STAND_IN.search(cookie[2]) or self._in_the_open.issuperset(_WORD.findall(cookie[2]))
            return value if is_harmless else f"{cookie[1]}=[redacted]{value[cookie.end() :]}"
        return "[redacted]" if _is_secret_header(name) and not _STAND_IN.search(value) else value

    def _label(self, value: str) -> str:
        """Names the credentials in a value and shows nothing else of it, since the rest may be derived from them."""
        names = [name for name in _STAND_IN.findall(self.redactor.text(value)) if name in self._credentials]
        return "".join(f"[{name}]" for name in dict.fromkeys(names)) or "[redacted]"

    def _learn_field(self, field: re.Match[str]) -> str:
        written = value = field["value"]
        if field[0].startswith('"'):
            with suppress(ValueError):
                value = json.loads(f'"{written}"')
        elif "%" in written:
            value = unquote(written)
        if not re.search(r"\s", value) and (name := self._learn(field["name"], value)) and written != value:
            self._spellings[written] = name
        return written

    def _learn(self, hint: str, value: str) -> str | None:
        if (
            _STAND_IN.search(value)
            or len(value) < _SHORTEST_TOKEN
            or value in self._given
            or value in self._credentials.values()
        ):
            return None
        if known := next((name for name, token in self._tokens.items() if token == value), None):
            return known
        if len(self._tokens) >= _MOST_TOKENS:
            self.is_overwhelmed = True
            return None
        base = re.sub(r"\W", "_", hint).lower()
        name = next(name for n in count(1) if (name := f"{base}_{n}" if n > 1 else base) not in self._taken)
        self._taken.add(name)
        self._tokens[name], self._redactor = value, None
        return name


def with_values(response: Response, named: Mapping[str, str]) -> Response:
    """Put these in place of their names, so that a replayed tool finds a token, or its own user name, in a reply."""
    is_json = response.body.lstrip().startswith((b"{", b"["))

    def restored(text: str, *, escape: bool = False) -> str:
        values = {name: json.dumps(value)[1:-1] if escape else value for name, value in named.items()}
        return _STAND_IN.sub(lambda found: values.get(found[1], found[0]), text)

    body = restored(_text(response.body), escape=is_json).encode(errors="surrogateescape")
    return Response(response.status, response.reason, tuple((k, restored(v)) for k, v in response.headers), body)


def _each_field(text: str, replacement: Callable[[re.Match[str]], str]) -> str:
    """`text`, with the value of each field that holds a secret replaced."""

    def replace(field: re.Match[str]) -> str:
        value, name = field["value"], _SECRET_NAME.search(field["name"])
        if not name or _NO_SECRET.search(field["name"]):
            return field[0]
        if not (name["sure"] or _is_token(value) or _STAND_IN.search(value)):
            return field[0]
        return text[field.start() : field.start("value")] + replacement(field) + text[field.end("value") : field.end()]

    for sign, pattern in _FIELDS.items():
        if sign in text:
            text = pattern.sub(replace, text)
    return text


def _is_secret_header(name: str) -> bool:
    is_about_access = name.lower().startswith("access-control")
    return bool(_SECRET_HEADER.fullmatch(name)) and not (is_about_access or _NO_SECRET.search(name))


def _is_token(value: str) -> bool:
    return len(value) >= 12 and not re.search(r"\s", value) and bool(re.search(r"\d", value) or len(value) >= 24)


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
