"""Does with each kind of block what a reader would, in the current folder and home."""

import ast
import asyncio
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from tests.support.tools import tool, with_header
from toolkiln import Workshop, settings
from toolkiln.replay import play

_LEAVES_THE_MACHINE = re.compile(r"://|\b(pip|pipx|uv|npx|curl|git)\b")


def follow(block):
    if block.not_run:
        _SYNTAX.get(block.language, str)(block.text)
    elif block.language not in ("", "text") and not (block.file and block.language == "typescript"):
        _RUN[block.language](block.text)


def _bash(script, *options):
    assert "-n" in options or not _LEAVES_THE_MACHINE.search(script), "Mark this block: <!-- not run: REASON -->"
    command = ["bash", "-e", "-o", "pipefail", *options, "-c", script]
    return subprocess.run(
        command, input="typed-by-the-reader", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def _script(text, *options):
    done = _bash(text, *options)
    assert done.returncode == 0, done.stdout


def _session(text):
    """Each command must print what is shown, where `...` is any lines. `cat` of a new file creates it."""
    for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        if command.startswith("cat ") and not Path(command[4:]).exists():
            Path(command[4:]).write_text(shown)
        printed = _bash(command).stdout
        pieces = re.split(r"^\.\.\.\n", shown.strip("\n") + "\n", flags=re.MULTILINE)
        pattern = ".*".join(re.escape(_untimed(piece)) for piece in pieces)
        assert re.search(pattern, _untimed(printed), re.DOTALL), f"{command} printed:\n{printed}"


def _untimed(text):
    return re.sub(r"\[[\d,]+ ms\]", "[ms]", text)


def _python(text):
    functions = [node.name for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
    if any(name.startswith("test_") for name in functions):
        Path("test_example.py").write_text(text)
        _script(f"'{sys.executable}' -m pytest -q test_example.py")
    elif functions or text.startswith("# /// script"):
        _tool_file(text if functions else text + tool("return 1"))
    else:
        with Workshop() as shop:
            code = compile(text, "<example>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if awaitable := eval(code, {"shop": shop}):
                asyncio.run(awaitable)


def _tool_file(source):
    (file := Path("tool.py")).write_text(source)
    with TemporaryDirectory() as home, Workshop(home) as shop:
        file.rename(f"{shop.tools.add(file).name}.py")


def _replay(text):
    script = yaml.safe_load(text)
    script.setdefault("turns", [{"say": "/list", "expect": [{"type": "done", "status": "ok"}]}])
    with TemporaryDirectory() as folder:
        (file := Path(folder, "script.yaml")).write_text(yaml.safe_dump(script))
        play(file)


def _toml(text):
    if "tool" in tomllib.loads(text):
        _tool_file(with_header(text.rstrip(), tool("return 1")))
        return
    with TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(text)
        settings.load(home)


_RUN = {"sh": _script, "console": _session, "python": _python, "yaml": _replay, "toml": _toml, "json": json.loads}
_SYNTAX = {"sh": lambda text: _script(text, "-n"), "python": ast.parse, "yaml": yaml.safe_load, "toml": tomllib.loads}
