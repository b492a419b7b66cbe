"""Does with each kind of block what a reader would, in the current folder and home."""

import ast
import json
import re
import shlex
import subprocess
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from click.testing import CliRunner

from tests.support.tools import tool, with_header
from toolkiln import Workshop, settings
from toolkiln.cli import main

_LEAVES_THE_MACHINE = re.compile(r"://(?!127\.0\.0\.1:)|\b(pip|pipx|uv|npx|curl|git)\b")
_TYPED_AT_A_PROMPT = "sample-helpdesk-key"


def follow(block):
    if block.not_run:
        _SYNTAX.get(block.language, str)(block.text)
    elif block.language != "text" and not block.file:
        _RUN[block.language](block.text.replace("\\\n", " "))


def _run(command):
    """The exit code and the output. toolkiln runs in this process, since starting it costs more than most commands."""
    assert not _LEAVES_THE_MACHINE.search(command), "Mark this block: <!-- not run: REASON -->"
    program, *arguments = shlex.split(command, comments=True)
    if program in ("toolkiln", "bin/toolkiln"):
        done = CliRunner().invoke(main, arguments, input=_TYPED_AT_A_PROMPT, catch_exceptions=False)
        return done.exit_code, done.output
    done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def _script(text):
    for command in text.splitlines():
        code, printed = _run(command)
        assert code == 0, f"{command} printed:\n{printed}"


def _session(text):
    """Each command must print what is shown, where `...` is any lines. `cat` of a new file creates it."""
    for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        if command.startswith("cat ") and not Path(command[4:]).exists():
            Path(command[4:]).write_text(shown)
        code, printed = _run(command)
        pieces = re.split(r"^\.\.\.\n", shown.strip("\n") + "\n", flags=re.MULTILINE)
        pattern = ".*".join(re.escape(_untimed(piece)) for piece in pieces)
        assert re.fullmatch(pattern, _untimed(printed), re.DOTALL), f"{command} printed:\n{printed}"
        assert code == 0 or any(pieces), f"{command} failed, which the page does not show:\n{printed}"


def _untimed(text):
    return re.sub(r"\[[\d,]+ ms\]", "[ms]", text)


def _python(text):
    has_function = any(isinstance(node, ast.FunctionDef) for node in ast.parse(text).body)
    if has_function or text.startswith("# /// script"):
        _tool_file(text if has_function else text + tool("return 1"))
    else:
        exec(text, {})


def _tool_file(source):
    (file := Path("tool.py")).write_text(source)
    with TemporaryDirectory() as home, Workshop(home) as shop:
        file.rename(f"{shop.tools.add(file).name}.py")


def _toml(text):
    if "tool" in tomllib.loads(text):
        _tool_file(with_header(text.rstrip(), tool("return 1")))
        return
    with TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(text)
        settings.load(home)


def _shell_syntax(text):
    subprocess.run(["bash", "-n", "-c", text], check=True)


_RUN = {"sh": _script, "console": _session, "python": _python, "toml": _toml, "json": json.loads}
_SYNTAX = {"sh": _shell_syntax, "python": ast.parse, "yaml": yaml.safe_load, "toml": tomllib.loads}
