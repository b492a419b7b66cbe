"""What reads the words of users, models and tools."""

import json
import shlex
import sqlite3
from contextlib import closing, suppress
from types import SimpleNamespace

from hypothesis import strategies as st

from tests.parsers.fuzzing import JSON, damaged, for_any
from toolkiln import ToolkilnError
from toolkiln.chat.plan import Action
from toolkiln.chat.reading import commands
from toolkiln.chat.reading.examples import literals
from toolkiln.model import Dialogue
from toolkiln.model.calling import calls, in_text
from toolkiln.services.connections.databases import mysql, postgresql, sqlite, statements
from toolkiln.services.connections.databases.terms import QueryFailed
from toolkiln_sandbox.channel import Channel
from toolkiln_sandbox.guest import wire
from toolkiln_sandbox.outcome import RunFailed
from toolkiln_sandbox.sources import curl

SQL = [
    "SELECT a::int, ':x', \"b;\" FROM t -- :y\nWHERE a NOT IN (:ids) AND :a IS NULL /* ; */;",
    "(WITH x AS (SELECT $q$ ; $q$, E'\\'', `a`, [b]) # c\nSELECT :a IN :none)",
]
CURL = [
    "Wrap curl -sSLXPUT 'https://a.test/v1?a=1' \\\n -H \"X-Key: a b\" -u ada:pw --data-raw $'a\\u00e9\\n' please",
    "`curl -G --url=localhost:80/x --data-urlencode 'q=x y' --url-query a -F “a=b” --json {}` | jq",
]
CALL = '{"name": "add", "arguments": {"a": 1.10, "b": ["x"]}}'
REPLIES = [
    f"<think>hm</think>Adding.\n<tool_call>{CALL}</tool_call>",
    f"```json\n[{CALL}]\n```",
    '[TOOL_CALLS]add[ARGS]{"a": 1}',
    "<function=add><parameter=a>\n1\n</parameter></function>",
]
EXAMPLES = [
    'Add them. f(1, b="x") == [3, null]; a=2031-01-31 b=New York -> $1,190.50 and 0 should raise an error',
    'Test with [{"input": {"a": 1}, "expect": 2.0}]. 1) **3,4** gives about 50%, “a” should have plan=pro',
]
COMMANDS = [*commands.USAGE.values(), "/connect crm https://a.test/v1 --auth header:X-Key --credential KEY --writable"]
FRAMES = [
    '{"id": 1, "request": {"name": "a", "port": 443, "method": "GET", "target": "/", "headers": [["a", "b"]]}}',
    '{"value": [1.5, {"a": null}], "state": {}, "attached": 2, "readings": {"time": [1]}, "peak_memory": 5}',
    '{"id": 2, "query": {"connection": "db", "sql": "SELECT 1", "parameters": {"a": 1}}, "call": ["f", {}]}',
]


@for_any(sql=damaged(SQL, ["/*", "*/", "/*!", "--", "$$", ":a", " in "]), engine=st.sampled_from([sqlite, mysql, postgresql]))  # fmt: skip
def test_any_sql_is_one_statement_or_is_refused(sql, engine):
    try:
        sent = statements.bound(sql, {"a": 1, "ids": [1, [2]], "none": []}, engine.DIALECT, lambda *_: " 1 ", write=False)  # fmt: skip
    except QueryFailed:
        return
    assert sent.lstrip("( ").upper().startswith(engine.DIALECT.reading_words)
    if engine is sqlite:
        assert not any(sqlite3.complete_statement(sent[: end + 1]) for end, one in enumerate(sent) if one == ";")


@for_any(text=st.text(st.sampled_from("'\";:a-/*\\\n é")))
def test_a_string_in_sql_reaches_the_database_as_it_was_written(text):
    sql = f"SELECT '{text.replace(chr(39), chr(39) * 2)}', /* :b */ :a;"
    with closing(sqlite3.connect(":memory:")) as database:
        sent = statements.bound(sql, {"a": 1}, sqlite.DIALECT, lambda *_: "?", write=False)
        assert database.execute(sent, [text]).fetchall() == [(text, text)]


@for_any(text=damaged(CURL, ["\\ud800", "\\u", "$'", " -d", " --url ", "“", "^\n"]))
def test_any_curl_command_is_a_part_of_its_message(text):
    for found in curl.find(text):
        assert found.text in text
        assert found.describe().encode()


@for_any(body=st.text(min_size=1), value=st.text().map(str.strip))
def test_a_quoted_curl_command_comes_back_as_it_was_written(body, value):
    [found] = curl.find(shlex.join(["curl", "https://a.test/", "-H", f"X-A: {value}", "--data-raw", body]))
    assert (found.method, found.body, found.headers["X-A"]) == ("POST", body, value)


@for_any(reply=damaged(REPLIES, ["\\ud800", "NaN", "<tool_call>", "</think>", "<function="]), size=st.integers(1, 40))
def test_any_reply_gives_words_and_calls_that_can_be_stored(reply, size):
    narrator = in_text.Narrator()
    for start in range(0, len(reply), size):
        narrator.hear(reply[start : start + size])
    words, found = in_text.split(narrator.heard, {"add"})
    assert words in reply
    assert all(call.model_dump_json() for call in calls.checked(found, Dialogue("", [], []), cut_off=False))


@for_any(value=JSON.filter(lambda value: "think>" not in str(value)))
def test_a_call_in_text_comes_back_as_it_was_written(value):
    written = json.dumps({"name": "add", "arguments": {"a": value}})
    words, [call] = in_text.split(f"Adding.\n<tool_call>{written}</tool_call>", {"add"})
    assert (words, call.name, json.loads(call.arguments)) == ("Adding.", "add", {"a": value})


@for_any(text=damaged(EXAMPLES, [" gives ", "\\ud800", "None", "1e-999", "0x1", "1j", "b'a'", "{1}", "..."]), only_input=st.booleans())  # fmt: skip
def test_any_message_gives_examples_that_can_be_stored(text, only_input):
    for found in literals.find(text, only_input=only_input):
        assert literals.Given.model_validate_json(found.model_dump_json()).as_call("f") == found.as_call("f")


@for_any(value=JSON)
def test_an_example_in_json_comes_back_as_it_was_written(value):
    [found] = literals.find(f"f(a={json.dumps(value)}) -> {json.dumps(value)}", only_input=True)
    assert (found.named["a"].value, found.expect.value) == (value, value)


@for_any(text=damaged(COMMANDS, [" add ", " v2 ", " to ", " --", "://", "[::"]))
def test_any_command_is_an_action_or_is_refused(text):
    with suppress(ToolkilnError):
        if command := commands.split(text):
            action = commands.parse(*command, ["add", "TOOL"])
            assert Action.model_validate_json(action.model_dump_json()) == action


def received(data, size):
    chunks = iter([*(data[start : start + size] for start in range(0, len(data), size)), b""])
    channel = Channel(SimpleNamespace(channel=SimpleNamespace(recv=lambda most: next(chunks))))
    while channel.read():
        yield from iter(channel.take, None)


@for_any(body=damaged(FRAMES, ["NaN", "\\ud800", "-1", "true"]).map(str.encode), rest=st.binary(), size=st.integers(1, 200))  # fmt: skip
def test_any_bytes_on_the_channel_are_messages_or_end_the_run(body, rest, size):
    with suppress(RunFailed):
        for message, attached in received(len(body).to_bytes(wire.HEADER_BYTES) + body + rest, size):
            assert len(attached) == message.attached


@for_any(sent=st.lists(st.tuples(JSON, st.binary()), max_size=3), size=st.integers(1, 50))
def test_frames_come_back_as_they_were_sent_however_they_are_split(sent, size):
    data = b"".join(wire.frame({"value": value}, attached) for value, attached in sent)
    assert [(message.value, attached) for message, attached in received(data, size)] == sent
