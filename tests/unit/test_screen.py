import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tools import ADD, with_header
from toolkiln_sandbox.findings import Unacceptable
from toolkiln_sandbox.screen import screen


def findings(source):
    try:
        screen(source)
    except Unacceptable as refusal:
        return refusal.findings
    return []


def in_a_tool(code):
    return "def f(x):\n" + "".join(f"    {line}\n" for line in code.split("\n"))


@pytest.mark.parametrize(
    "code",
    [
        "eval(x)", "exec(x)", "compile(x, '', 'exec')", "__import__(x)", "list(map(eval, x))", "run = eval",
        "import subprocess", "import subprocess as sp", "from subprocess import run as go", "import selenium.webdriver",
        "import os\nos.system(x)", "import os as o\no.popen(x)", "from os import system as go", "import os\nos.execvp(x, [])",
        "import os\nalias = os\nalias.system(x)", "import os\ngetattr(os, 'system')(x)", "import os\ngetattr(os, x)()",
        "import os\nvars(os)[x]()", "import os\nos.__dict__[x]()", "import os.path\nos.path.os.system(x)",
        "import random\nrandom._os.system(x)", "from os import path\npath.os.system(x)", "from shutil import os as o\no.system(x)",
        "import asyncio\nasyncio.create_subprocess_shell(x)", "x.subprocess_exec()", "import sys\nsys.modules[x]",
        "from concurrent.futures import ProcessPoolExecutor", "import importlib", "import builtins", "import ctypes",
        "import pickle", "import pandas as pd\npd.read_pickle(x)", "import yaml\nyaml.unsafe_load(x)",
        "__builtins__['eval'](x)", "globals()[x]()", "().__class__.__base__.__subclasses__()", "f.__globals__",
        "print.__self__.eval(x)", "from . import sibling", "from toolkiln import Workshop", "def g(eval=eval): pass", "ｅｖａｌ(x)",
        "import os, json\no = os\no = json\no.system(x)", "import os\nclass C:\n    o = os", "global eval\nif x: eval = 1\neval(x)",
        "import os\ndef g():\n    global o\n    o = os\no.system(x)", "[eval for eval in [eval(x)]]", "def g(eval: eval(x)): pass",
        "import numpy as np\nnp.load(x, allow_pickle=True)", "import yaml\nyaml.load(x, yaml.CLoader)", "from yaml.loader import UnsafeLoader",
        "import logging.config\nlogging.config.dictConfig(x)", "from logging.config import dictConfig\ndictConfig({'a': {'()': 'os.system'}})",
        "from typing import ForwardRef\nr = ForwardRef(x)\nr._evaluate({}, {}, set())", "import inspect\ninspect.getmodule(x)",
        "import urllib.request\nurllib.request.socket.socket()",
    ],
)  # fmt: skip
def test_it_refuses_with_a_line_a_reason_and_a_way_out(code):
    source = in_a_tool(code)
    [finding] = findings(source)
    assert finding.line == source.count("\n")
    assert finding.reason
    assert finding.fix


@pytest.mark.parametrize(
    "code",
    [
        "import re\nre.compile(x)", "from re import compile\ncompile(x)", "x.eval('a + b')", "x.exec()", "x.system()",
        "return 'eval(x); os.system(y); import subprocess'", "# exec(x)\npass", "eval = x + 1\nreturn eval",
        "class Job:\n    def exec(self): pass\nJob().exec()", "return [eval for eval in x]", "return (lambda exec: exec)(1)",
        "import os\nos.environ.get(x), os.path.join(x), os.getcwd(), hasattr(os, x)", "import platform\nplatform.system()",
        "import sys\nprint(sys.maxsize, file=sys.stderr)", "getattr(x, x)", "vars(x), locals(), x.__class__.__name__",
        "import ast\nast.literal_eval(x)", "import yaml\nyaml.safe_load(x)", "return '\\d'", "return x.os.system",
        "import sqlite3\nsqlite3.connect(x).execute(x)", "import sys\nreturn sys.__name__, sys.__stdout__",
        "import numpy as np\nnp.load(x), np.load(x, allow_pickle=False)", "import yaml\nyaml.load(x, yaml.CSafeLoader)", "x._evaluate()",
        "from logging.config import dictConfig\nc = {'h': {'class': 'logging.StreamHandler'}}\ndictConfig(c)", "x.socket.close()",
        "try: pass\nexcept OSError as exec: print(exec)", "eval = 1\ndef g():\n    nonlocal eval\n    eval += 1\n    return eval",
        "socket = x\nreturn socket.size",
    ],
)  # fmt: skip
def test_it_lets_harmless_code_through(code):
    assert findings(in_a_tool(code)) == []


def test_one_functions_local_does_not_excuse_anothers_builtin():
    assert [finding.line for finding in findings("def _g(eval): return eval\ndef f(x): return eval(x)")] == [2]
    assert [finding.line for finding in findings("eval = eval\ndef f(): pass")][:1] == [1]
    assert [finding.line for finding in findings("eval = 1\ndel eval\ndef f(x): return eval(x)")] == [3]


def test_every_finding_comes_at_once():
    assert [finding.line for finding in findings("from math import *\nimport pty\ndef f(x):\n    exec(x)")] == [1, 2, 4]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ('dependencies = ["requests @ https://a.example/r.whl"]', "no URL or path"),
        ('dependencies = ["./local"]', "no URL or path"),
        ('dependencies = ["--index-url=https://a.example"]', "no URL or path"),
        ('dependencies = ["pydantic<2"]', "The sandbox supplies pydantic"),
        ('dependencies = "requests"', "must be a list"),
        ('[tool.uv]\nindex-url = "https://a.example"', "TOOLKILN_PACKAGE_INDEX"),
        ("[tool.toolkit]\ntimeout = 1", "Did you mean [tool.toolkiln]?"),
        ('requires-python = "<3"', "needs Python <3"),
        ('host = ["a.example"]', "Did you mean `hosts`?"),
        ('hosts = ["https://a.example/x"]', "leave out any scheme"),
        ('credentials = ["LD_PRELOAD"]', "environment variable of your own"),
        ("timeout = 0", "greater than 0"),
        ('entry = "other"', "no top-level function has that name"),
        pytest.param(f"dependencies = {['requests'] * 101}", "limit of 100", id="101 dependencies"),
        ("timeout = ", "not valid TOML"),
    ],
)
def test_a_bad_header_is_explained(header, message):
    [finding] = findings(with_header(header, ADD))
    assert message in str(finding)


def test_a_header_that_is_never_closed_is_not_ignored():
    assert "never closed" in str(findings(f"# /// script\n# [tool.toolkiln]\n# approval = true\n{ADD}")[0])


def test_requirements_come_from_imports_and_pins():
    header = 'dependencies = ["Requests>=2.32", "langchain-core", "pytz; python_version < \'3\'"]'
    source = with_header(header, f"import requests\nfrom dateutil import parser\n{ADD}")
    assert screen(source).requirements == ("python-dateutil", "requests>=2.32")


def test_the_entry_is_the_function_that_no_other_calls():
    assert screen("def helper(): pass\ndef tool(): return helper() or tool()").entry.name == "tool"
    assert "Any of one, two" in str(findings("def one(): pass\ndef two(): pass")[0])
    assert screen(with_header('entry = "two"', "def one(): pass\ndef two(): pass")).entry.name == "two"


MAIN = "\nif __name__ == '__main__':\n    "
WORK = "import argparse, sys\ndef work(n): return n\n"


@pytest.mark.parametrize(
    "source",
    [
        WORK + "def cli(): print(work(1))",
        WORK + "def run(): work(sys.argv[1])" + MAIN + "run()",
        WORK + "def parse_args(): return argparse.ArgumentParser().parse_args()\ndef main(): work(parse_args())" + MAIN + "main()",
        WORK + "def show(n): print(n)\ndef main(): show(work(1))" + MAIN + "main()",
        WORK + "import pytest\n@pytest.mark.parametrize('n', [1])\ndef test_work(n): assert work(n)",
        WORK + "import unittest\nclass Checks(unittest.TestCase):\n def test_it(self): work(1)",
        WORK + "import unittest\nclass Checks(unittest.IsolatedAsyncioTestCase):\n async def test_it(self): work(1)",
        "def helper(work): return [work for work in work]\ndef work(n): return helper(n)",
        "def test_link(host): return host\ndef work(n): return test_link(n)",
        "from functools import singledispatch\n@singledispatch\ndef work(n): pass\n@work.register\ndef of_int(n: int): pass",
        "import typing\nif typing.TYPE_CHECKING:\n    from some_stubs import Client\ndef work(n): pass",
    ],
)  # fmt: skip
def test_a_command_line_or_a_test_is_not_the_tool(source):
    screened = screen(source)
    assert (screened.entry.name, screened.requirements) == ("work", ())
    exec(screened.code, {})


def test_a_function_with_such_a_name_can_still_be_the_tool():
    assert screen("def ping(): pass\ndef test_link(host): return ping()").entry.name == "test_link"
    assert screen("def main(): return 1" + MAIN + "main()").entry.name == "main"
    assert "def main" in screen(with_header('entry = "main"', WORK + "def main(): return 1" + MAIN + "main()")).code


PIECES = st.sampled_from(
    [
        "def f(x):", "async def g():", "class C:", "\n", "\n    ", "\r", "\t", "\x0c", "\0", "\ud800", "\ufeff", "import os",
        "from . import *", "getattr(", "getattr(os, 'path')", "eval", "os.", "x", " = ", ")", "(", "lambda: ", "return ", "@tool",
        "from langchain.tools import tool", "# /// script\n", "# ///\n", "# dependencies = [1, 'a;b']\n", "# [tool]\n",
        "# tool = 1\n", "# toolkiln = 2\n", "if __name__ == '__main__': ", "pass", "'''", "yield", "nonlocal x", "global x", "del x", "*", ",",
    ]
)  # fmt: skip


@settings(max_examples=600)
@given(st.text() | st.lists(PIECES, max_size=14).map("".join) | st.lists(PIECES, max_size=6).map(lambda p: "".join(p) + "\n" + ADD))  # fmt: skip
def test_any_text_gives_findings_or_a_pass(text):
    assert all(finding.line >= 1 and finding.reason and finding.fix for finding in findings(text))
