"""What reads files, replies and descriptions."""

import csv
import io
import json
import zipfile
from contextlib import suppress

import pytest
import yaml
from hypothesis import example
from hypothesis import strategies as st

from tests.parsers.fuzzing import JSON, damaged, for_any, reshaped
from tests.sources.test_openapi import description, ref
from tests.support.workbooks import workbook
from toolkiln import ToolkilnError
from toolkiln.languages.python import PYTHON
from toolkiln.languages.python.operations import tool_for
from toolkiln.services.library import example_files
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.sources import Unreadable, digests, documents, operations, tables

TABLES = [
    'n,day,text,expect\n1,2031-01-02,"a, ""b""",2\n-3.5,2031-02-03,,"1,000.5"\n',
    "sep=;\nReport\n\nn;day;text;expect\n1,5;01.02.2031;007;12 %\n(2);3/4/31;€ 5;TRUE\nTotal;;;7\n",
    'n\tday\texpect_error\n1\t2031-01-02 10:00\t["x"]\n',
]
DOCUMENTS = [
    '{"items": [{"id": 1, "at": "2031-01-02T10:00:00Z", "price": "1,50", "token": "abc"}], "next": null}',
    '{"input": {"n": 1, "day": "2031-01-02"}, "expect": 2.50}\n{"input": {"n": 2}, "expect_error": "no"}\n',
    "base: &base\n  on: yes\n  pin: 0123\nmore:\n  <<: *base\n  list: [1, 2.5, ~]\n---\n- ? [a]\n  : b\n",
    '<?xml version="1.0"?><a xmlns:p="urn:p"><p:b name="password" id="1">x</p:b><c/></a>',
    '<html><title>Docs</title><nav><a href="/a">A</a></nav><h1>Auth</h1><ol start="2"><li>x</li></ol>'
    '<table><tr><td colspan="2">1</td></tr></table><pre>code</pre></html>',
]
BOOK = workbook(Prices=[["n", "day", "text", "expect"], [1, "2031-01-02", "=A2", 2.5], [True, None, "x", 3]])
BODY = {"content": {"application/json": {"schema": {"oneOf": [ref("Ticket"), {"type": "array", "items": {"enum": [1]}}]}}}}  # fmt: skip
SWAGGER = {
    "swagger": "2.0", "host": "a.test", "schemes": ["http"], "basePath": "/v1", "consumes": ["application/json"],
    "securityDefinitions": {"o": {"type": "oauth2", "tokenUrl": "/t"}},
    "paths": {"/a/{id}": {"put": {"operationId": "putA", "security": [{"o": []}], "responses": {"200": {"examples": {"a": 1}}}, "parameters": [
        {"name": "id", "in": "path", "type": "array", "items": {"type": "string"}, "collectionFormat": "csv"},
        {"name": "b", "in": "body", "schema": {"required": ["x"], "properties": {"x": {"type": "string", "default": "y"}}}},
    ]}}},
}  # fmt: skip
OPENAPI = description()
OPENAPI["paths"]["/projects"]["post"] = {"operationId": "addProject", "requestBody": BODY}
KEYS = ["$ref", "type", "items", "enum", "const", "allOf", "anyOf", "properties", "required", "schema", "style", "format", "servers", "security", "content", "name", "in", "additionalProperties"]  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parsed")


@pytest.fixture(scope="module")
def draft(shared_shop):
    source = "from datetime import date\ndef f(n: float, day: date | None = None, text: str = '') -> float: pass"
    return shared_shop.services.authoring.prepare(source)


def read_in_every_way(file, contents, draft):
    file.write_bytes(contents)
    with suppress(Unreadable):
        assert 0 < len(digests.of_path(file, "count the tickets of a project", 3000)) <= 3000
    with suppress(ToolkilnError):
        assert all(row.case.model_dump_json() for row in example_files.read(contents, draft, file.name))


@for_any(text=damaged(TABLES, ["NaN", "1e400", "31.02.2031", "\n\n", ",,,"]), codec=st.sampled_from(["utf-8", "utf-8", "utf-16", "cp1252"]))  # fmt: skip
def test_any_table_is_read_or_refused(folder, draft, text, codec):
    read_in_every_way(folder / "a.csv", text.encode(codec, "replace"), draft)


@for_any(rows=st.lists(st.lists(st.text(), min_size=1, max_size=4), max_size=4), delimiter=st.sampled_from(tables.DELIMITERS))  # fmt: skip
def test_quoted_cells_come_back_as_they_were_written(rows, delimiter):
    csv.writer(file := io.StringIO(), delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
    read = [row.cells for row in tables.delimited(file.getvalue(), delimiter)]
    assert read == [row for row in rows if "".join(row).strip()]


@for_any(5, data=st.data(), part=st.sampled_from(["worksheets/sheet1", "worksheets/sheet1", "workbook", "styles"]))
def test_any_workbook_is_read_or_refused(folder, draft, data, part):
    with zipfile.ZipFile(io.BytesIO(BOOK)) as sound, zipfile.ZipFile(file := io.BytesIO(), "w") as broken:
        for name in sound.namelist():
            text = sound.read(name).decode()
            if name == f"xl/{part}.xml":
                text = data.draw(damaged([text.replace("><", ">\n<")], [' t="d"', ' t="e"', ' s="9"', "99999"]))
            broken.writestr(name, text)
    read_in_every_way(folder / "a.xlsx", file.getvalue(), draft)


@for_any(text=damaged(DOCUMENTS, ["NaN", "\\ud800", "*base", "!!set ", "&#0;"]) | JSON.map(json.dumps), suffix=st.sampled_from(["json", "jsonl", "yaml", "txt"]))  # fmt: skip
@example(text='<html><ol start="²"><li>a</ol><table><td colspan="²">b', suffix="txt")
def test_any_document_is_read_or_refused(folder, draft, text, suffix):
    read_in_every_way(folder / f"a.{suffix}", text.encode(), draft)


@for_any(value=JSON)
def test_json_and_yaml_come_back_as_they_were_written(value):
    assert documents.from_json(json.dumps(value)) == value
    text = yaml.safe_dump(value)
    read = documents.Yaml(text)
    # It keeps a number with an exponent, or of over thirty digits, as text, and says so.
    assert read.documents == [value] or read.surprises


@for_any(document=reshaped([OPENAPI, SWAGGER], KEYS))
@example(document=SWAGGER | {"host": "[yours].a.test", "consumes": [1]})
@example(document=SWAGGER | {"paths": {"/a": {"get": {"parameters": [{"collectionFormat": []}]}}}})
@example(document=SWAGGER | {"paths": {"/a": {"get": {"parameters": [{"in": "query", "properties": {"\0": {}}}]}}}})
def test_any_api_description_gives_a_digest_and_tools_or_is_refused(folder, document):
    (file := folder / "api.json").write_text(json.dumps(document))
    with suppress(Unreadable):
        assert 0 < len(digests.of_path(file, "add a project, put tickets", 3000)) <= 3000
        for operation in operations.operations("path", str(file), None, 1000)["operations"]:
            with suppress(Unacceptable):
                assert PYTHON.parses(tool_for(operation, "api", "")[1])
