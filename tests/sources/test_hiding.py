import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.workbooks import workbook
from toolkiln_sandbox.sources import Unreadable, digests
from toolkiln_sandbox.sources.hiding import hidden

SECRET = """password,passwd,pwd,password_hash,hashedPassword,PGPASSWORD,DB_PASSWORD_PROD,client_secret,SECRET_KEY_BASE
token,accessToken,page_access_token,api key,APIKey,X-Api-Key,private_key,session,session_id,JSESSIONID,Set-Cookie
Authorization,otp,PIN,pin_hash,Card Number,cardNumber,cvv2,ssn""".replace("\n", ",").split(",")
PLAIN = """next_page_token,nextToken,next page token,cursor,continuation,continuationToken,tokens_used,max_tokens
token_url,token_type,password_changed_at,shipping,pinned,author,session_title,key""".replace("\n", ",").split(",")
FORMS = {
    "a.json": lambda name: json.dumps([{name: "hush77", "city": "Oslo"}]),
    "a.yaml": lambda name: f"{name}: hush77\ncity: Oslo",
    "a.csv": lambda name: f"{name},city\nhush77,Oslo\n",
    "a.xml": lambda name: '<r {0}="hush77"><{0}>hush77</{0}><city>Oslo</city></r>'.format(name.replace(" ", "_")),
    "a.ini": lambda name: f"[main]\n{name} = hush77\ncity = Oslo",
    ".env": lambda name: f"{name}=hush77\ncity=Oslo",
    "a.txt": lambda name: f"Printed { ({name: 'hush77', 'city': 'Oslo'}) }",
    "a.xlsx": lambda name: workbook(A=[[name, "city"], ["hush77", "Oslo"]]),
}


@pytest.mark.parametrize("file", FORMS)
def test_every_format_hides_by_the_same_names(look, file):
    for name in SECRET + PLAIN:
        digest = look(file, FORMS[file](name)).partition("\n")[2]
        assert ("hush77" not in digest, "hidden" in digest) == (name in SECRET,) * 2, digest
        assert "Oslo" in digest
        assert name.split()[-1] in digest


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("{'pin': 1234, 'n': 1}", "{'pin': <hidden>, 'n': 1}"),
        (r'{"pwd": "a\"b, c", "n": 1}', '{"pwd": "<hidden>", "n": 1}'),
        (r'{"body": "{\"token\": \"abc\", \"n\": 1}"}', r'{"body": "{\"token\": \"<hidden>\", \"n\": 1}"}'),
        ("{'token': b'abc", "{'token': b'<hidden>"),
        ("{'secrets': {'a': ['xx', 22]}, 'n': 2}", "{'secrets': {'a': ['<hidden>', <hidden>]}, 'n': 2}"),
        ("{'pin': Decimal('1234')}", "{'pin': Decimal('<hidden>')}"),
        ("UID=ann;PWD={abc};A=2", "UID=ann;PWD=<hidden>;A=2"),
        ("User(id=2, password='a b')", "User(id=2, password='<hidden>')"),
        ("[('Set-Cookie', 'a=b')]", "[('Set-Cookie', '<hidden>')]"),
        ('{"name": "DB_PASSWORD", "value": "abc"}', '{"name": "DB_PASSWORD", "value": "<hidden>"}'),
        ("export PASSWORD=a b;c\nA=2", "export PASSWORD=<hidden>\nA=2"),
        ("PASSWORD=(ab)cd\nA=2", "PASSWORD=<hidden>\nA=2"),
        ("PASSWORD=\nA=2", "PASSWORD=\nA=2"),
        ("secret: |\n  ab\n  cd\nn: 2", "secret: <hidden>\nn: 2"),
        ("secrets:\n  a: bc\nn: 2", "secrets:\n  a: <hidden>\nn: 2"),
        ("curl -H 'Authorization: Bearer abc' x", "curl -H 'Authorization: Bearer <hidden>' x"),
        ("/p?api_key=abc&page_token=de", "/p?api_key=<hidden>&page_token=de"),
        ("URL=postgres://ann:abc@db/x", "URL=postgres://ann:<hidden>@db/x"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\ndef", "-----BEGIN RSA PRIVATE KEY-----<hidden>"),
    ],
)
def test_text_loses_only_its_secrets(text, shown):
    assert hidden(text) == hidden(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "{'has_password': True, 'token': None, 'prompt_tokens': 812}",
        "['id', 'password', 'email']",
        '{"password": {"type": "string", "format": "password", "minLength": 8}}',
        "Authorization: Bearer <token>",
        "API_KEY=${API_KEY}",
        "-----BEGIN PUBLIC KEY-----\nabc\n-----END PUBLIC KEY-----",
    ],
)
def test_text_with_no_secret_is_unchanged(text):
    assert hidden(text) == text


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.json", '{"pin": 7391, "has_password": true}', 'data["pin"]: integer; values hidden'),
        ("a.json", '{"token": {"value": "7391", "token_type": "mac"}}', '"mac"'),
        ("a.json", '[{"name": "API_KEY", "value": "7391"}, {"name": "PORT", "value": "80"}]', '"80"'),
        ("a.yaml", "pin: 07361\notp: 7391_0", "gives a int"),
        ("a.csv", "who,pin\na,7.391\nb,x7391\nc,1,7391", '"pin": number; values hidden'),
        ("a.csv", "Password,7391\na,b,c\nd,e,f\ng,h,i", "Above the header"),
        ("a.xml", '<r><add key="Password" value="7391"/><p name="pwd">7391</p></r>', "/r/add/@value"),
        ("a.xml", "<r><secret><v><![CDATA[7391]]></v></secret></r>", "/r/secret/v"),
        (".env", "A=a,b\nPASSWORD=a,7391\nB=c,d", "B=c,d"),
    ],
)
def test_no_other_part_of_a_digest_quotes_a_secret(look, name, text, said):
    digest = look(name, text).partition("\n")[2]
    assert said in digest
    assert not any(part in digest for part in ("391", "361"))


def test_a_database_keeps_names_types_and_flags(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript("""CREATE TABLE u (who TEXT, password TEXT, has_password INT, prefs TEXT);
            INSERT INTO u VALUES ('Ada', 'hush77', 1, '{"api_key": "hush77"}')""")
    digest = digests.of_path(tmp_path / "a.db", "", 6000)
    assert "hush77" not in digest
    assert all(part in digest for part in ("password TEXT: values hidden", 'row: "Ada", "<hidden>", 1'))


def test_reply_headers_and_error_bodies(site):
    headers = {"Link": "</p?access_token=hush77&page=2>", "X-Next-Token": "on7", "X-Page-Secret": "hush77"}
    site.routes["/a"] = lambda request: (200, [1], headers)
    site.routes["/b"] = lambda request: (400, {"api_key": "hush77", "error": "give a date"})
    digest = digests.of_url(f"{site.url}/a", {}, "", 6000)
    with pytest.raises(Unreadable, match="give a date") as caught:
        digests.of_url(f"{site.url}/b", {}, "", 6000)
    assert all(part in digest for part in ("page=2", "on7"))
    assert "hush77" not in f"{digest} {caught.value}"


def test_a_description_keeps_its_schemas(look):
    schema = {"properties": {"password": {"type": "string"}, "token": {"enum": ["token:read"]}}}
    login = {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}
    assert 'password string; token "token:read"' in look("a.json", {"openapi": "3.0", "paths": {"/login": login}})
