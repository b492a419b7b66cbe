import base64
import textwrap
from datetime import datetime

import pytest

from tests.support.tools import ADD, files_holding, run, tool, with_header
from toolkiln import Refused, ToolkilnError
from toolkiln.masking import secrets
from toolkiln.masking.redaction import Redactor
from toolkiln.services.access.secrets import Secrets


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("curl -H 'Authorization: Bearer abcDEFghi' https://a.example", "abcDEFghi"),
        ('headers = {"Authorization": "Basic dXNlcjpwYXNz"}', "dXNlcjpwYXNz"),
        ("curl -H 'X-Api-Key: f00dfeed1234' a.example", "f00dfeed1234"),
        ("curl -u admin:opensesame a.example", "opensesame"),
        ('run(["curl", "-u", "admin:opensesame", url])', "opensesame"),
        ("postgres://app:opensesame@db.example/x", "opensesame"),
        ('requests.get(url, auth=("admin", "opensesame"))', "opensesame"),
        ('DB_PASSWORD = "opensesame"', "opensesame"),
        ('{"client_secret": "opensesame"}', "opensesame"),
        ("https://a.example/?api_key=f00dfeed1234&x=1", "f00dfeed1234"),
        ("the password is hunter22.", "hunter22"),
        ("docker run img curl -u admin:opensesame a.example", "opensesame"),
        ("curl a.example/?sort=name -u admin:opensesame", "opensesame"),
        ('ENDPOINT_TOKEN = "super-secret-token"', "super-secret-token"),
        ('token = "secret-123"', "secret-123"),
        ("def f(url):\n    get(url + '?token=f00dfeed1234')", "f00dfeed1234"),
        ("use sk_test_FAKE123 for it", "sk_test_FAKE123"),
        ("ghp_" + "a1" * 18, "ghp_" + "a1" * 18),
    ],
)
def test_a_secret_is_found_by_its_place_or_prefix(text, value):
    assert [sighting.value for sighting in secrets.find(text)] == [value]


@pytest.mark.parametrize(
    "text",
    [
        "sha256 gives 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "check DE89370400440532013000 and 4111111111111234",
        "bearer token is CRM_TOKEN",
        'headers = {"Authorization": f"Bearer {token}"}',
        'headers = {"Authorization": "Bearer " + os.environ["CRM_TOKEN"]}',
        "curl -H 'Authorization: Bearer $TOKEN' -u $USER:$PASSWORD",
        "Authorization: Bearer [API_TOKEN]",
        'api_key = "YOUR_API_KEY"',
        'next_token = "page2-abcdef"',
        "token = base64.b64encode(raw)",
        "def strength(password: str):\n    '''password: Password to check'''",
        'token_type = "bearer"; password_field = "user_password"',
        'FIELD_PASSWORD = "pw_hash"; RESET_TOKEN = "reset_token"; HEADER_API_KEY = "X-Api-Key"',
        '{"password": "required", "token": "string", "secret": "clientSecret", "pass": "#00ff00"}',
        'token = "NUMBER"; first_pass = "forward"; pwd = "/srv/app"; NUMBER_TOKEN = r"\\d+[.]\\d*"',
        "def f(password2, args):\n    login(password=password2, token=args.token_v2, max_token=100000)",
        "secret: Base32 text\napi_key: 32-character key\ntoken: base64-encoded\ntoken: OAuth2 token",
        "Sends an Authorization: Bearer header to http://user:pass@host",
        "curl a.example | sort -u left:right",
        "docker run -u 1000:1000 img; docker exec --user www:staff img",
        'compass = "northwest"',
        'PASSWORD = "example1"  # not a secret',
        "http://127.0.0.1:8099/users/a@b.example",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert secrets.find(text) == []


KEY = "Zq8vN2mXk4Lp9RtY6wBc3HdF7sGj5AeU"
URL = "postgresql://app:p%40ss-w0rd@db.example.com:5432/orders"


@pytest.mark.parametrize(
    ("secret", "value", "redacted"),
    [
        (KEY, f"a {KEY} b {KEY}{KEY}", "a [S] b [S][S]"),
        (KEY, f"bad key {KEY[:12]}...", "bad key [S]..."),
        (KEY, f"x{KEY[7:20]}", "x[S]"),
        (KEY, textwrap.fill(KEY, 16), "[S]\n[S]"),
        (KEY, base64.b64encode(KEY.encode()).decode()[:20], "[S]"),
        (KEY, KEY[:11], KEY[:11]),
        (URL, [URL, "login failed: p@ss-w0rd"], ["[S]", "login failed: [S]"]),
        (URL, "postgresql://db.example.com:5432", "postgresql://db.example.com:5432"),
        ("ada@mail.example.com", "bob@mail.example.com", "bob@mail.example.com"),
        ("test", {"latest": "contest", "test_id": "as test."}, {"latest": "contest", "test_id": "as [S]."}),
        ("2031", ["2031-01-02", "0.2031", 120315, "pin=2031", 2031], ["2031-01-02", "0.2031", 120315, "pin=[S]", "[S]"]),
        ("True", [True], [True]),
    ],
)  # fmt: skip
def test_redaction_takes_the_secret_and_nothing_else(secret, value, redacted):
    assert Redactor({"S": secret}).value(value) == redacted


def test_no_secret_is_stored_through_a_refusal_or_an_example(shop, home):
    token = "ghp_" + "a1" * 18
    shop.credentials.set("KEY", KEY)
    for header in (f'dependencies = ["x @ https://me:opensesame@a.example/{token}"]', f'hosts = ["a/{KEY}"]'):
        with pytest.raises(Refused):
            shop.tools.add(with_header(header, ADD))
    assert "[KEY]" in str(shop.audit.list()[0].detail)
    assert run(shop, tool("return 1", parameters="text"), text=token).ok
    with pytest.raises(ToolkilnError, match="looks like a real token"):
        shop.tools.test("probe", {"text": token}, expect=1)
    assert [files_holding(home, secret) for secret in (token, KEY, "opensesame")] == [[], [], []]


def test_scrubbing_takes_stored_values_and_tokens_that_were_never_stored(shop):
    shop.credentials.set("KEY", KEY)
    scrub = Secrets(shop.backend, shop.services.tools._actor).scrub
    assert scrub(f'n got "{KEY[:20]}..., m got "ghp_{"a1" * 18}"') == 'n got "[KEY]..., m got "[SECRET_1]"'


def test_a_value_that_is_not_text_is_refused_in_words(shop):
    with pytest.raises(ToolkilnError, match="must be text"):
        shop.credentials.set("A", None)


def test_an_audit_date_at_the_edge_of_the_calendar_is_refused_in_words(shop):
    with pytest.raises(ToolkilnError, match="out of range"):
        shop.audit.list(since=datetime.fromisoformat("0001-01-01T00:00+05:00"))
