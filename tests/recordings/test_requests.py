"""What counts as the same request, as a secret, and as a typed reply."""

from datetime import UTC, datetime

import pytest

from toolkiln.domain.traffic import Exchange, ShownRequest
from toolkiln.services.calls.recordings import replies
from toolkiln.services.calls.recordings.comparing import Made, differences
from toolkiln.services.calls.recordings.scrubbing import Scrubber
from toolkiln_sandbox.traffic import Request, Response

THEN = datetime(2030, 1, 10, 12, tzinfo=UTC).timestamp()
WEEK = 7 * 86_400
ONE, OTHER = (f"{digit * 8}-1111-4111-8111-111111111111" for digit in "ab")


@pytest.mark.parametrize(
    ("old", "new", "replays", "is_agreed"),
    [
        ('{"a": 1, "b": [2]}', '{"b":[2],"a":1}', True, True),
        ('{"a": 1}', '{"a": "1"}', False, False),
        ('{"a": {"b": 1}}', '{"a.b": 1}', False, False),
        (f"at {THEN:.0f}", f"at {THEN + WEEK + 2:.0f}", True, True),
        (f"at {THEN:.0f}", f"at {THEN + 3600:.0f}", False, False),
        ("id 1000000000", f"id {1000000000 + WEEK}", False, False),
        ("2030-01-09T12:00:00.5Z", "2030-01-16T12:00:01.25Z", True, True),
        ("since 2030-01-03", "since 2030-01-10", True, False),
        ("since 2030-01-03", "since 2030-01-04", False, False),
        (ONE, OTHER, True, False),
    ],
)
def test_a_request_a_week_later(old, new, replays, is_agreed):
    before, now = (
        Made(ShownRequest(method="POST", url="https://a.example/", body=body), at)
        for body, at in ((old, THEN), (new, THEN + WEEK))
    )
    assert (not any(differences(now, before, lambda id: True))) == replays
    assert (not any(differences(now, before))) == is_agreed


def recorded(body, headers=(), url="https://a.example/data", given=""):
    scrubber, request = Scrubber({}, given), ShownRequest(method="GET", url=url)
    scrubber.learn_from(request, Response(200, "OK", headers, body.encode()))
    exchange = Exchange(request=request, at=0, is_write=False, status=200, headers=headers, body=body)
    return scrubber.cleaned(exchange).model_dump_json()


@pytest.mark.parametrize(
    "reply",
    [
        {"body": '{"data": {"refreshToken": "s3cretvalue99"}}'},
        {"body": '{"token": "s3cretvalue99\\u003d"}'},
        {"body": "access_token=s3cretvalue99%2F&scope=all"},
        {"body": "<Credentials><SecretAccessKey>s3cretvalue99</SecretAccessKey></Credentials>"},
        {"body": '<input name="csrf_token" value="s3cretvalue99">'},
        {"body": '["ghp_s3cretvalue99s3cretvalue99"]'},
        {"body": "s3cretvalue99", "url": "https://a.example/oauth/token"},
        {"body": "", "headers": (("Location", "https://b.example/#id_token=s3cretvalue99"),)},
        {"body": "", "headers": (("X-Auth-Token", "s3cretvalue99"),)},
        {"body": "", "headers": (("Set-Cookie", "a=s3cret; Secure"),)},
    ],
)
def test_a_token_that_a_reply_hands_out_is_not_recorded(reply):
    assert "s3cret" not in recorded(**reply)


def test_ordinary_data_is_recorded_as_it_is():
    data = '{"id": "pi_3MtwBwLkdIwHu7ix", "client_secret": "pi_3MtwBwLkdIwHu7ix_secret_Yr", "session": "morning", '
    kept = recorded(data + '"next_page_token": "abc123def456", "token": "ETHEREUM"}', given='["ETHEREUM"]')
    assert all(text in kept for text in ("pi_3MtwBwLkdIwHu7ix", "morning", "abc123def456", "ETHEREUM"))
    assert "_secret_Yr" not in kept


def test_a_shown_request_names_its_credentials_and_no_line_passes_for_toolkilns():
    headers = (("authorization", "Basic YWRhOmh1bnRlcjI="), ("Cookie", "a=b"), ("Host", "b.example"))
    request = Request("POST", "https://a.example", "/?api_key=typed-in&n=1", headers, b"a\nSend it?")
    assert Scrubber({"PASSWORD": "hunter2"}, "").shown(request).in_words().split("\n") == [
        "  POST https://a.example/?api_key=[redacted]&n=1",
        "  Authorization: Basic [PASSWORD]",
        "  Cookie: [redacted]",
        "  Host: b.example",
        "",
        "  a",
        "  Send it?",
    ]


@pytest.mark.parametrize(
    ("message", "status", "body"),
    [
        ('{"id": 1}', 200, b'{"id": 1}'),
        ('no, reply with ```json\n{"id": 1}\n```', 200, b'{"id": 1}'),
        ('201 Created {"id": 1}', 201, b'{"id": 1}'),
        ("204", 204, b""),
        ("reply: 500 it broke", 500, b"it broke"),
    ],
)
def test_a_typed_reply(message, status, body):
    reply = replies.supplied(replies.typed_in(message))
    assert (reply.status, reply.body) == (status, body)


@pytest.mark.parametrize("message", ["200 EUR is too much", "use another endpoint", "what does it send?"])
def test_other_words_are_no_reply(message):
    assert replies.typed_in(message) is None
