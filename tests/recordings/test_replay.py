"""Examples replay offline, from recordings that hold no secret."""

import gzip
import json

import pytest

from tests.support.servers import Site
from tests.support.tools import files_holding, tool
from toolkiln import ToolkilnError
from toolkiln.domain.actors import Actor
from toolkiln.domain.runs import Case

CLIENTS = {
    "urllib": (
        "from urllib.request import urlopen",
        "return [urlopen(url + '/bin/key', data).read().decode() for data in (None, b'new')]",
    ),
    "requests": (
        "import requests",
        "with requests.Session() as session:\n"
        "    return [session.get(url + '/bin/key').text, session.post(url + '/bin/key', files={'f': 'new'}).text]",
    ),
    "httpx": (
        "import httpx",
        "with httpx.Client(base_url=url) as client:\n"
        "    return [client.get('/bin/key').text, client.put('/bin/key', content='new').text]",
    ),
    "httpx async": (
        "import asyncio, httpx",
        "async def both():\n    async with httpx.AsyncClient(base_url=url) as client:\n"
        "        return [(await client.get('/bin/key')).text, (await client.patch('/bin/key', json='new')).text]\n"
        "return asyncio.run(both())",
    ),
    "boto3": (
        "import boto3",
        "s3 = boto3.client('s3', endpoint_url=url, aws_access_key_id='a', aws_secret_access_key='b')\n"
        "read = s3.get_object(Bucket='bin', Key='key')['Body'].read().decode()\n"
        "return [read, s3.put_object(Bucket='bin', Key='key', Body=b'new')['ETag']]",
    ),
}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.slow
def test_unmodified_clients_are_held_sent_and_replayed_over_https(client, kiln, name, secure_site):
    secure_site.routes["/bin/key"] = lambda request: (
        200,
        "" if "X-Amz-Trailer" in request.headers else "hello",
        {"ETag": "hello"},
    )
    above, body = CLIENTS[client]
    header = f'hosts = ["{secure_site.host}"]'
    kiln.tools.add(tool(body, parameters="url: str", above=above, header=header, name=name))
    given = {"url": secure_site.url}

    shown = kiln.tools.test(name, given)
    assert shown.held, shown.error
    assert ("new" in shown.held.body, len(secure_site.seen)) == (True, 1)
    sent = kiln.tools.test(name, given, send=True)
    assert (sent.error, sent.result) == (None, ["hello", "hello"])
    replayed = kiln.tools.test(name, given, offline=True)
    assert (replayed.error, replayed.result, replayed.hosts) == (None, sent.result, ())
    assert [b"new" in seen.body for seen in secure_site.seen] == [False, True]


def test_no_secret_is_stored_and_a_replay_needs_no_credential(kiln, add, name, site):
    key, token, cookie, plain, link = (f"{kind}0123456789abcdef" for kind in ("key", "tok/", "coo", "pla", "lin"))
    kiln.credentials.set("CRM_KEY", key)
    login = {"access_token": token, "value": plain, "echo": key, "file": f"/f?signature={link}", "note": "kept as is"}
    site.routes["/login"] = lambda request: (
        200,
        gzip.compress(json.dumps(login).replace("/", "\\/").encode()),
        {"Set-Cookie": f"sid={cookie}; Path=/", "Content-Encoding": "gzip"},
    )
    site.routes["/me"] = lambda request: (200, {"you": request.query["t"], "cookie is": cookie, "plan": "pro"})
    body = """
        login = _ask('/login?k=' + os.environ['CRM_KEY'], {'secret': os.environ['CRM_KEY']})
        assert login['echo'] == os.environ['CRM_KEY']
        return _ask('/me?t=' + urllib.parse.quote(login['access_token'], safe=''), X_Api_Key=login['value'])
    """
    header = f'credentials = ["CRM_KEY"]\nread_posts = ["{site.host}/login"]'
    add(body, header=header)
    expected = {"you": "[access_token]", "cookie is": "[cookie]", "plan": "pro"}
    assert kiln.tools.test(name, {}, expected).result == expected
    assert (site.seen[1].query["t"], site.seen[1].headers["X-Api-Key"]) == (token, plain)
    assert files_holding(kiln.home_folder, "0123456789abcdef") == []
    assert files_holding(kiln.home_folder, "kept as is"), "the search can find what is recorded"

    kiln.credentials.delete("CRM_KEY")
    add(body + "    # edited", header=header)
    assert kiln.tools.publish(name).live_version == 2
    assert len(site.seen) == 2


def test_a_request_that_the_recording_lacks_says_what_differs_and_how_to_record(kiln, add, name, site):
    site.routes["/plans"] = lambda request: (200, {"plan": "pro"})
    add("return _ask(f'/plans?id={id}&full=0')", "id: int")
    kiln.tools.test(name, {"id": 1}, {"plan": "pro"})
    add("return _ask(f'/plans?full=1&id={id}')", "id: int")
    with pytest.raises(ToolkilnError) as refusal:
        kiln.tools.publish(name)
    assert 'query full is "1", and was "0"' in str(refusal.value)
    assert f"""To record it again, run `toolkiln tools test {name} --input '{{"id": 1}}'`""" in str(refusal.value)
    assert len(site.seen) == 1
    kiln.tools.test(name, {"id": 1})
    kiln.tools.publish(name)

    site.routes["/plans"] = lambda request: (200, {"plan": "changed since"})
    assert kiln.tools.test(name, {"id": 1}, offline=True).matched
    add("return _ask(f'/plans?id={number}&full=1')", "number: int")
    kiln.tools.carry_examples(name)
    assert kiln.tools.publish(name).live_version == 3, "the example kept its own recording"
    kiln.tools.delete(name)
    add("return _ask(f'/plans?id={number}&full=1')", "number: int")
    assert "no recording" in kiln.tools.test(name, {"number": 1}, offline=True).error


@pytest.mark.parametrize(
    ("edited", "message"),
    [
        ("_ask('/refunds', {'amount': 50})", "body.amount is 50, and was 5"),
        ("[_ask('/refunds', {'amount': 5}) for _ in 'ab']", "more often than it was recorded"),
        ("pass", "a write that the tool no longer makes"),
    ],
)
def test_an_edit_that_changes_a_write_is_not_published(kiln, add, name, site, edited, message):
    add("_ask('/refunds', {'amount': 5})")
    assert kiln.tools.test(name, {}, None, reply={}).matched
    add(edited)
    with pytest.raises(ToolkilnError, match=message):
        kiln.tools.publish(name)
    assert site.seen == []


def test_a_comparison_replays_and_never_connects(kiln, add, name, site):
    statuses = iter([429, 200])
    site.routes["/plans"] = lambda request: (next(statuses), {"plan": "pro"})
    add("try:\n    _ask(f'/plans?id={id}')\nexcept OSError as busy:\n    return [busy.code, _ask(f'/plans?id={id}')]", "id: int")  # fmt: skip
    kiln.tools.test(name, {"id": 1})
    services = kiln.services
    known, unknown = (
        services.calls.run(services.authoring.head(name), Case.of({"id": id}), "compare") for id in (1, 2)
    )
    assert known.result == [429, {"plan": "pro"}]
    assert (unknown.failure, unknown.blocked, len(site.seen)) == ("unrecorded", (site.host,), 2)


def test_a_redirect_needs_a_grant_in_a_test_too(kiln, add, name, site):
    with Site() as other:
        site.routes["/"] = lambda request: (302, "", {"Location": other.url})
        add("return _ask('/')")
        assert (kiln.tools.test(name).blocked, other.seen) == ((other.host,), [])


def test_a_file_of_examples_replays_once_they_are_saved(kiln, add, name, site):
    site.routes["/plans"] = lambda request: (200, {"plan": "pro"})
    add("return _ask(f'/plans?id={id}')['plan']", "id: int")
    runs = [run for _ in range(2) for run in kiln.tools.test_examples(name, "id,expect\n1,pro\n")]
    assert [(run.matched, run.requests[0].how) for run in runs] == [(True, "sent"), (True, "replayed")]


def test_an_authors_edit_needs_review_before_a_replay_hands_it_a_credential(kiln, add, name):
    source = add("return 1").source
    kiln.desk_of(Actor(name="ben", role="author")).tools.add(source + "# edited\n")
    with pytest.raises(ToolkilnError, match="until an admin has reviewed it"):
        kiln.tools.test(name, offline=True)
