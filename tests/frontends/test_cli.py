import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import toolkiln
from tests.support.tools import ADD, fenced, files_holding, tool
from toolkiln.cli import headless, main

NEW = "/new add two numbers; 1 and 2 gives 3"


@pytest.fixture
def cli(home):
    def run(*arguments, code=0, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def add_py(tmp_path):
    (tmp_path / "add.py").write_text(ADD)
    return tmp_path / "add.py"


def test_from_a_file_to_an_agent(cli, add_py):
    assert json.loads(cli("tools", "add", add_py, "--json").stdout)["status"] == "draft"
    assert "no passing test" in cli("tools", "publish", "add", code=1).stderr
    assert (
        "but 4 was expected" in cli("tools", "test", "add", "--input", '{"a": 1, "b": 2}', "--expect", 4, code=1).stdout
    )
    assert "should give 4" in cli("tools", "examples", "add").stdout
    cli("tools", "examples", "add", "--drop", 1)
    cli("tools", "publish", "add")
    assert cli("tools", "call", "add", "--input", "-", input='\ufeff{"a": 1, "b": 2}').stdout == "3\n"
    failed = cli("tools", "call", "add", "--input", '{"a": 1}', code=1)
    assert (failed.stdout, "b is required" in failed.stderr) == ("", True)
    cli("agents", "create", "billing")
    cli("agents", "attach", "billing", "add")
    assert json.loads(cli("agents", "show", "billing", "--json").stdout)["tools"] == ["add"]
    assert "billing" in cli("tools", "list").stdout
    assert ADD in cli("tools", "show", "add").stdout
    assert [row["outcome"] for row in json.loads(cli("audit", "--action", "call", "--json").stdout)] == ["failed", "ok"]
    assert "lose it: billing" in cli("tools", "delete", "add").stdout
    assert "does not have" in cli("agents", "detach", "billing", "add", code=1).stderr


def test_a_wrong_call_exits_2_and_a_refusal_1(cli, add_py):
    assert "not JSON" in cli("tools", "call", "add", "--input", "{a: 1}", code=2).stderr
    cli("tools", "call", "add", "--input", "[1]", code=2)
    cli("chat", "--allow", "everything", code=2)
    assert "needs a terminal" in cli(code=2).stderr
    add_py.write_text("import subprocess\n" + ADD)
    assert json.loads(cli("tools", "add", add_py, "--json", code=1).stdout)["findings"][0]["line"] == 1


def test_chat_waits_with_exit_3_and_goes_on_in_another_command(cli, model_server):
    model_server.will_say(fenced(ADD))
    waiting = cli("chat", "-m", NEW, code=3)
    [approval] = json.loads(cli("approvals", "list", "--json").stdout)
    assert f"--conversation {approval['conversation']}" in waiting.stderr
    assert "add(a=1, b=2) returned 3, as expected" in waiting.stdout
    assert "Published add v1" in cli("approvals", "approve", approval["id"]).stdout
    assert "closed already" in cli("approvals", "decline", approval["id"], code=1).stderr


def test_yes_covers_publishing_and_agents_but_not_deleting(cli, model_server):
    delete = {"actions": [{"do": "delete", "tool": "add"}]}
    model_server.will_say(fenced(ADD), delete, delete)
    lines = cli("chat", "--yes", "--json", input=f"{NEW}\n\n/attach billing\n").stdout.splitlines()
    assert {"stage": "attach", "state": "passed"}.items() <= json.loads(lines[-3]).items()
    cli("chat", "--yes", "-m", "bin add", code=3)
    assert "Deleted add" in cli("chat", "--allow", "delete", "-m", "bin add").stdout


def test_a_grant_needs_its_own_flag(cli, model_server, site):
    cli("credentials", "set", "TOKEN", input="value\n")
    body = f"return urllib.request.urlopen('{site.url}/').status + len(os.environ['TOKEN'])"
    model_server.will_say(*[fenced(tool(body, above="import os, urllib.request"))] * 2)
    arguments = ["chat", "--yes", "--allow", "credential=TOKEN", "-m", "/new ping it"]
    assert f"--allow host={site.host}" in cli(*arguments, code=3).stderr
    assert site.seen == []
    assert "returned 205" in cli(*arguments, "--allow", f"host={site.host}").stdout
    assert "probe" in cli("credentials", "list").stdout


def test_a_recording_replays_and_holds_no_secret(cli, model_server, tmp_path, add_py):
    cli("tools", "add", add_py)
    signed = fenced(tool("return len(os.environ['API_TOKEN']) > 3", above="import os"))
    model_server.will_say(fenced(ADD.replace("+ b", "- b")), fenced(ADD.replace("a + b", "b + a")), signed)
    messages = ["/edit add swap them; 1 and 2 gives 3", "/new check sk_test_FAKE123", "yes"]
    script = tmp_path / "recorded.yaml"
    cli("chat", "--yes", "--allow", "credential=API_TOKEN", "--record", script, input="\n".join(messages))
    assert files_holding(tmp_path, "FAKE123") == []
    assert cli("replay", script).stdout == f"passed {script}\n"
    script.write_text(script.read_text().replace("result: -1", "result: -2"))
    assert '"result": -2' in cli("replay", script, code=1).stdout


def test_tool_text_cannot_drive_the_terminal(cli, add_py):
    add_py.write_text(tool("print('\\x1b[2J')\nraise ValueError('\\x1b]0;title\\x07\\x9b')"))
    cli("tools", "add", add_py)
    for flags in ([], ["--json"]):
        output = cli("tools", "test", "probe", *flags, code=1).output
        assert "\\u001b" in output
        assert not set(output) & set("\x1b\x07\x9b")


def test_doctor_proves_each_sandbox_for_what_it_is(cli):
    def probes(*flags):
        checks = json.loads(cli("doctor", "--json", *flags).stdout)
        return [check["status"] for check in checks if check["area"] == "probe"]

    assert probes() == ["ok"] * 10
    assert probes("--use-process-sandbox").count("warning") == 5
    assert "grants are not enforced" in cli("chat", "-m", "/list").stderr


@pytest.mark.slow
def test_ctrl_c_cancels_the_turn(model_server, home):
    model_server.will_stall()
    command = [sys.executable, "-m", "toolkiln", "chat", "--json", "-m", NEW]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as chat:
        next(line for line in chat.stdout if '"delta"' in line)
        chat.send_signal(signal.SIGINT)
        assert json.loads(chat.stdout.readlines()[-1])["status"] == "cancelled"
        assert (chat.stderr.read(), chat.wait()) == ("", 1)


@pytest.mark.parametrize(
    ("arguments", "also_not"), [(["--help"], {"sqlalchemy", "pydantic"}), (["tools", "list"], set())]
)
def test_plain_commands_load_no_model_graph_web_or_ui_library(home, arguments, also_not):
    command = [sys.executable, "-X", "importtime", "-m", "toolkiln", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in loaded
    assert not loaded & {
        "openai",
        "langgraph",
        "langchain_core",
        "textual",
        "numpy",
        "fastapi",
        "uvicorn",
        "mcp",
        *also_not,
    }


def test_the_export_list():
    assert toolkiln.__all__ == ["File", "QueryError", "Refused", "ToolContext", "ToolkilnError", "Workshop"]
    assert all(getattr(toolkiln, name).__name__ == name for name in toolkiln.__all__ if name != "File")
    assert toolkiln.File.__origin__ is Path
    assert (Path(toolkiln.__file__).parent / "py.typed").exists()


@pytest.mark.parametrize(
    ("needed", "covered"), [("api.example.com", True), ("example.com", False), ("api.example.com:8443", False)]
)
def test_a_wildcard_allows_the_hosts_below_it(needed, covered):
    assert headless._covers("host=*.example.com", f"host={needed}") is covered


def test_stdin_in_another_encoding_is_named(home):
    result = CliRunner().invoke(main, ["chat"], input="/list caf\xe9".encode("latin-1"))
    assert (result.exit_code, "stdin is not utf-8 text" in result.stderr) == (1, True)


@pytest.mark.parametrize("program", ["from toolkiln.__main__ import main; main()", "from toolkiln import Workshop"])
def test_windows_is_told_to_use_wsl(program):
    as_windows = "import sys, pydantic; sys.platform = 'win32'; sys.modules['fcntl'] = sys.modules['resource'] = None"
    done = subprocess.run([sys.executable, "-c", f"{as_windows}; {program}"], capture_output=True, text=True)
    assert (done.returncode, "wsl --install" in done.stderr.splitlines()[-1]) == (1, True)
    assert "Traceback" not in done.stderr or "Workshop" in program


def test_the_first_frame_waits_for_no_model_library():
    program = "import sys, toolkiln.chat, toolkiln.tui.app; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "textual" in loaded
    assert not loaded & {"langchain_core", "langgraph", "langsmith", "openai", "mcp"}
