import pytest

from toolkiln_sandbox.sources import curl

URL = "https://api.test/v1"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json", "Accept": "application/json"}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"curl {URL}?a=1&b=2", ("GET", f"{URL}?a=1&b=2", {}, None)),
        (f"curl -sSLXPUT '{URL}' \\\r\n  -H \"X-Key: a b\" \\\n  -d a=1 --data-raw 'b=2'", ("PUT", URL, FORM | {"X-Key": "a b"}, "a=1&b=2")),
        (f"curl --json '{{\n\"a\": \"it’s\"}}' --url={URL}", ("POST", URL, JSON, '{\n"a": "it’s"}')),
        (f'curl {URL} -H "content-type: text/plain" -d "say \\"hi\\""', ("POST", URL, {"content-type": "text/plain"}, 'say "hi"')),
        (f"curl -G {URL}?a=1 --data-urlencode 'q=x y' -d n=2", ("GET", f"{URL}?a=1&q=x+y&n=2", {}, None)),
        (f"curl -u ada:pw -o out.json --max-time 5 {URL}", ("GET", URL, {"Authorization": "Basic YWRhOnB3"}, None)),
        (f"curl {URL}\n  -H “X-Key: $KEY”", ("GET", URL, {"X-Key": "$KEY"}, None)),
        (f"curl {URL} --data-raw $'a\\nb\\'s'", ("POST", URL, FORM, "a\nb's")),
        (f"curl {URL} -d $'\\ud83d\\ude00 \\ud83d'", ("POST", URL, FORM, "😀 \ufffd")),
        ("curl -I localhost:8000/x", ("HEAD", "http://localhost:8000/x", {}, None)),
    ],
)  # fmt: skip
@pytest.mark.parametrize("around", ["{}", "Wrap this:\n```sh\n$ {} | jq .\n```\nThanks", "Use `{}`, please", "Run {} and it's done"])  # fmt: skip
def test_a_pasted_command_is_read(command, expected, around):
    [found] = curl.find(around.format(command))
    assert (found.method, found.url, found.headers, found.body) == expected
    assert found.text == command


def test_several_commands_are_described():
    first, second = curl.find(f"First curl {URL}/a. Then\ncurl {URL}/b -d x=1")
    assert first.describe() == f"GET {URL}/a"
    assert second.describe() == f"POST {URL}/b\nHeader Content-Type: {FORM['Content-Type']}\nBody: x=1"


def test_a_description_holds_no_encoded_password():
    assert curl.find(f"curl -u ada:pw {URL}")[0].describe() == f"GET {URL}\nHeader Authorization: Basic …"


@pytest.mark.parametrize("text", ["I use curl for this", f"libcurl {URL}", "curl -s", "curl 'never closed", "curl -H " * 5000])  # fmt: skip
def test_other_text_is_no_command(text):
    assert curl.find(text) == []
