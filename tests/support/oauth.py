"""An API and its OAuth server on loopback, strict about what a client must do."""

import base64
import hashlib
import secrets
import threading
from urllib.parse import parse_qsl, unquote, urlencode

from tests.support.servers import Site


class OAuthSite(Site):
    """`/v2/me` needs a token. A refresh token works once. `takes` is where the client's secret must stand."""

    def __init__(self, secret="client-s3cret-0f9e8d7c6b5a", **options):
        super().__init__(**options)
        self.secret, self.takes, self.lifetime, self.scopes = secret, "header", 3600, {"read", "write"}
        self.valid, self.issued, self.grants = set(), [], []
        self.before_a_token = lambda: None
        self._refresh, self._codes, self._lock = set(), {}, threading.Lock()
        self.routes |= {"/token": self._token, "/authorize": self._authorize}
        self.guard("/v2/me", lambda request: (200, {"name": "Ada"}))

    def guard(self, path, route):
        def guarded(request):
            is_valid = request.headers.get("Authorization", "").removeprefix("Bearer ") in self.valid
            return route(request) if is_valid else (401, {"error": "invalid_token"})

        self.routes[path] = guarded

    def flags(self, **more):
        return {"auth": "oauth", "token_url": f"{self.url}/token", "client_id": "kiln", **more}

    def _authorize(self, request):
        asked = request.query
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        self._codes[code := secrets.token_hex(8)] = asked["code_challenge"], asked["redirect_uri"]
        is_allowed = set(asked.get("scope", "").split()) <= self.scopes
        answer = {"code": code} if is_allowed else {"error": "invalid_scope"}
        return 302, "", {"Location": f"{asked['redirect_uri']}?{urlencode(answer | {'state': asked['state']})}"}

    def _token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        self.before_a_token()
        if self._client(request, form) != ("kiln", self.secret):
            return 401, {"error": "invalid_client", "error_description": f"Not {self._client(request, form)[1]}"}
        if not set(form.get("scope", "").split()) <= self.scopes:
            return 400, {"error": "invalid_scope"}
        with self._lock:
            if not self._is_granted(form):
                return 400, {"error": "invalid_grant"}
            self.grants.append(form["grant_type"])
            token = {"access_token": f"at{secrets.token_hex(16)}", "token_type": "Bearer", "expires_in": self.lifetime}
            if form["grant_type"] != "client_credentials":
                self._refresh.add(token.setdefault("refresh_token", f"rt{secrets.token_hex(16)}"))
            self.valid.add(token["access_token"])
            self.issued += [value for name, value in token.items() if name.endswith("_token")]
        return 200, token

    def _client(self, request, form):
        if self.takes == "form" or self.secret is None:
            return form.get("client_id"), form.get("client_secret")
        login = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        return tuple(map(unquote, login.partition(":")[::2]))

    def _is_granted(self, form):
        if form["grant_type"] == "refresh_token":
            is_known = form["refresh_token"] in self._refresh
            self._refresh.discard(form["refresh_token"])
            return is_known
        if form["grant_type"] == "authorization_code":
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
            return self._codes.pop(form["code"], None) == (proof.rstrip("="), form["redirect_uri"])
        return form["grant_type"] == "client_credentials"

    def keep_valid(self, refresh_token):
        self._refresh.add(refresh_token)

    def revoke_logins(self):
        self._refresh.clear()
        self.valid.clear()
