"""Files into a tool and out of it, on each route."""

import base64
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support.languages import ts_tool
from tests.support.tools import collect, published, run, tool
from toolkiln.cli import main
from toolkiln.domain.actors import Actor
from toolkiln.domain.runs import Run
from toolkiln_sandbox import media

SHOUT = tool(
    "out = Path('loud.txt').resolve()\nout.write_bytes(b''.join(one.read_bytes().upper() for one in [text, *more]))\n"
    "return {'from': text.name, 'file': out}",
    parameters="text: File, more: list[File] = ()",
    above="from pathlib import Path\nfrom toolkiln import File",
    name="shout",
)
HELLO = {"text": {"name": "../../hi.txt", "data": base64.b64encode(b"hi\xff\xfe?").decode()}}


@pytest.fixture(scope="module")
def shop(shared_shop):
    shared_shop.tools.add(SHOUT)
    assert shared_shop.tools.test("shout", HELLO, {"from": "hi.txt", "file": "loud.txt"}).passed
    shared_shop.tools.publish("shout")
    shared_shop.agents.create("crier")
    for name in ("shout", "run_python"):
        shared_shop.agents.attach("crier", name)
    return shared_shop


def test_a_file_is_base64_in_json_and_bytes_in_python(shop):
    made = shop.tools.call("shout", HELLO)
    assert [(one.name, one.media_type, one.data) for one in made.files] == [("loud.txt", "text/plain", b"HI\xff\xfe?")]
    assert json.loads(made.model_dump_json())["files"][0]["data"] == "SEn//j8="
    assert Run.model_validate_json(made.model_dump_json()) == made
    assert shop.tools.get("shout").input_schema["properties"]["text"]["required"] == ["name", "data"]


@pytest.mark.parametrize("given", ["/etc/passwd", {"name": "a"}, {"name": "a", "data": "not base64!"}])
def test_anything_else_is_no_file(shop, given):
    assert shop.tools.call("shout", {"text": given}).failure == "arguments"


def test_the_cli_sends_and_saves_and_never_overwrites(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLKILN_HOME", str(shop.backend.settings.home))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / "loud.txt").write_text("mine")
    command = "tools call shout --file text=a.txt --file more=a.txt"
    assert "Not saved: loud.txt (text/plain, 2 bytes)" in CliRunner().invoke(main, command).output
    assert "Saved loud-2.txt" in CliRunner().invoke(main, f"{command} --save .").output
    assert [(tmp_path / name).read_text() for name in ("loud.txt", "loud-2.txt")] == ["mine", "AA"]
    assert "Could not read" in CliRunner().invoke(main, "tools call shout --file text=absent").output


async def test_chat_reads_a_typed_path_only_for_the_local_user(shop, tmp_path):
    (path := tmp_path / "my note.txt").write_text("a")

    async def said(desk, path):
        return await collect(desk.chat.send(f'/test shout text="{path}"', desk.chat.create()))

    async def tested(desk):
        return [event.run for event in await said(desk, path) if getattr(event, "run", None)]

    assert [one.files[0].data for one in await tested(shop)] == [b"A"]
    assert [one.failure for one in await tested(shop.desk_of(Actor(name="ada", role="admin")))] == ["arguments"]
    assert "Could not read" in (await said(shop, tmp_path / "absent"))[-2].text


def test_a_model_gets_a_reference_and_the_program_gets_the_file(shop):
    [shout, _] = shop.agents.langchain_tools("crier")
    message = shout.invoke({"type": "tool_call", "id": "1", "name": "shout", "args": HELLO})
    assert message.content.endswith("Files, which go to the user: loud.txt (text/plain, 5 bytes)")
    assert message.artifact[0].data == b"HI\xff\xfe?"


def test_a_scripts_own_files_and_those_of_its_calls_come_back(shop):
    made = shop.agents.call("crier", "run_python", {"code": f"import io\nshout(**{HELLO})\nio.BytesIO(b'x')"})
    assert [one.name for one in made.files] == ["loud.txt", "file.bin"]


@pytest.mark.slow
def test_its_export_passes(shop, tmp_path):
    shop.tools.export("shout", tmp_path)
    command = [sys.executable, "-m", "pytest", "-q", "-c", "/dev/null", "--disable-plugin-autoload", "--rootdir=.", "."]
    assert "2 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def test_typescript_takes_and_gives_a_web_file(shop):
    source = ts_tool("return new File([(await text.bytes()).reverse()], text.name)", parameters="text: File")
    made = run(shop, source, **HELLO)
    assert (made.result, made.files[0].data) == ("hi.txt", b"?\xfe\xffih")


def test_a_file_cannot_carry_a_secret_past_the_mask(shop):
    shop.credentials.set("FILE_KEY", "k3y-9f8e7d6c5b4a")
    body = "return io.BytesIO(b'\\xff' + (os.environ['FILE_KEY'] if leak else 'no key').encode())"
    source = tool(body, parameters="leak: bool", above="import io, os", header='credentials = ["FILE_KEY"]')
    leaked = run(shop, source, leak=True)
    assert (leaked.files, "holds FILE_KEY" in leaked.error) == ((), True)
    assert run(shop, source, leak=False).files


def test_a_file_that_needs_approval_is_the_one_that_was_shown(shop):
    source = tool(
        "return text.read_text()", parameters="text: File", above="from toolkiln import File", header="approval = true"
    )
    given = {"text": {"name": "a.txt", "data": "YQ=="}}
    assert shop.tools.call(published(shop, source, given).name, given).result == "a"


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("a.txt", b"\x89PNG\r\n\x1a\n", "image/png"),
        ("a.png", b"text", media.UNKNOWN),
        ("a.csv.gz", b"", media.UNKNOWN),
        ("a.CSV", b"", "text/csv"),
    ],
)
def test_a_picture_is_known_by_its_content(name, data, kind):
    assert media.type_of(name, data) == kind
