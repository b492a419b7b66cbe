"""A test passes only when the tool really did its job."""

import json
import ssl
import subprocess
import sys

import pytest
import trustme

from tests.conformance.conftest import Box
from tests.support.servers import Site
from tests.support.tools import run, tool
from toolkiln import ToolkilnError, Workshop
from toolkiln_sandbox.environments import Environments
from toolkiln_sandbox.providers.forked import Forked, Walls
from toolkiln_sandbox.runner import Sandbox

IMPORTS = "import collections, datetime, decimal, glob, json, os, pathlib, sqlite3, tempfile, urllib.request"


def probe(body, **options):
    return tool(body, above=IMPORTS, **options)


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("open(os.path.expanduser('~/notes.txt'), 'a').write('milk')", "notes.txt"),
        ("sqlite3.connect('expenses.db').execute('create table t (x)')", "expenses.db"),
        ("(pathlib.Path.home() / '.todo.json').write_text('[]')", ".todo.json"),
        ("os.makedirs('.config/app')\nopen(f'.config/app/{1 + 1}', 'w')", ".config/app/2"),
        ("os.replace(tempfile.mkstemp()[1], 'book.csv')", "book.csv"),
    ],
)
def test_a_file_that_is_left_behind_fails_the_test(shared_shop, body, name):
    outcome = run(shared_shop, probe(f"{body}\nreturn 'Saved to {name}'"))
    assert not outcome.passed
    assert f"left {name} without returning it, and files are not kept" in outcome.error


@pytest.mark.parametrize(
    "body",
    [
        "open('new', 'w').write('b')\nos.replace('new', 'ledger.csv')",
        "os.remove('ledger.csv')",
        "try:\n    open('ledger.csv', 'a').write('b')\nexcept OSError:\n    pass",
    ],
)
def test_changing_a_granted_file_fails_the_test(shop, tmp_path, monkeypatch, body):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ledger.csv").write_text("a")
    outcome = run(shop, probe(f"{body}\nreturn 'ledger.csv'", header='read = ["ledger.csv"]'))
    assert not outcome.passed
    assert "ledger.csv" in outcome.error
    assert "files are not kept" in outcome.error


@pytest.mark.parametrize(
    "body",
    [
        "tempfile.NamedTemporaryFile(delete=False, dir='.').write(b'x')",
        "pathlib.Path(tempfile.mkdtemp(), 'part.csv').write_text('x')",
        "pathlib.Path(tempfile.gettempdir(), 'download.csv').write_text('x')",
        "open('work.csv', 'w')\nos.remove('work.csv')",
        "open('report.csv', 'w')\nreturn {'file': pathlib.Path('report.csv').resolve()}",
        "open('chart.png', 'wb').write(b'picture')\nreturn open('chart.png', 'rb').read()",
        # The standard library's `wave` stands in for a package that chooses where its own cache goes.
        "import wave\nos.makedirs(folder := '.cache/' + 'lib')\nwave.open(f'{folder}/{1}', 'w')",
    ],
)
def test_temporary_returned_and_cached_files_do_not_count(shared_shop, body):
    assert run(shared_shop, probe(body)).error is None


def keeping(body):
    return tool(body, parameters="context: ToolContext", above=f"{IMPORTS}\nfrom toolkiln import ToolContext")


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("{7: 1}", "state['d'] has the key 7, and keys are text"),
        ("[{'on': datetime.date.today()}]", "state['d'][0]['on'] is of the type date"),
        ("{1}", "type set"),
        ("(1, 2)", "type tuple"),
        ("decimal.Decimal('0.10')", "type Decimal"),
        ("collections.Counter('aa')", "type Counter"),
        ("float('inf')", "is inf"),
    ],
)
def test_state_that_would_come_back_as_something_else_fails_the_test(shared_shop, value, words):
    outcome = run(shared_shop, keeping(f"context.set_state('d', {value})"))
    assert not outcome.passed
    assert words in outcome.error


def test_state_is_checked_as_the_run_leaves_it(shared_shop):
    body = "context.set_state('d', kept := {'a': [1, 0.5, None, True, 'x']})\n"
    assert run(shared_shop, keeping(body)).passed
    assert not run(shared_shop, keeping(f"{body}kept[7] = 1")).passed


SLIPS = [
    "raise ValueErorr('negative')",
    "raise ValueError('negative: ' + 5)",
    "raise ValueError(f'negative: {dict()[1]}')",
    "raise 'negative'",
    "return 'a'.uper()",
    "return round(1, 2, 3)",
    "try:\n    return totl\nexcept Exception as error:\n    raise ValueError(str(error))",
]
ON_PURPOSE = [
    "raise NameError('no such customer')",
    "raise TypeError('give a number')",
    "raise AttributeError",
    "return int('many')",
    "return 1 / 0",
    "assert {}['key']",
    "return json.dumps({1})",
    "try:\n    return float(None)\nexcept TypeError:\n    raise ValueError('give a number')",
]


@pytest.mark.parametrize("body", SLIPS)
def test_a_slip_in_the_code_is_no_expected_error(shop, body):
    shop.tools.add(probe(body))
    outcome = shop.tools.test("probe", expect_error=True)
    assert not outcome.passed
    assert "did not raise it on purpose" in outcome.in_words()
    with pytest.raises(ToolkilnError, match="did not raise it on purpose"):
        shop.tools.confirm("probe", shop.tools.test("probe"))


@pytest.mark.parametrize("body", ON_PURPOSE)
def test_an_error_that_is_meant_still_counts(shop, body):
    shop.tools.add(probe(body))
    assert shop.tools.test("probe", expect_error=True).passed
    assert shop.tools.confirm("probe", shop.tools.test("probe")).passed


@pytest.mark.slow
def test_the_exported_file_agrees_on_what_is_a_slip(shop, tmp_path):
    bodies = [*SLIPS, *ON_PURPOSE]
    branches = "".join(
        f"if n == {n}:\n    {body.replace(chr(10), chr(10) + '    ')}\n" for n, body in enumerate(bodies)
    )
    shop.tools.add(probe(branches, parameters="n: int"))
    for n in range(len(bodies)):
        shop.tools.test("probe", {"n": n}, expect_error=True)
    shop.tools.export("probe", tmp_path / "out")
    command = [sys.executable, "-m", "pytest", "-v", "--tb=no", "-p", "no:cacheprovider"]
    printed = subprocess.run(command, cwd=tmp_path / "out", capture_output=True, text=True, check=False).stdout
    failed = [n for n in range(len(bodies)) if f"[{json.dumps({'n': n})}] FAILED" in printed]
    assert failed == list(range(len(SLIPS))), printed


FETCH = "try:\n    return urllib.request.urlopen({url!r}).read().decode()\nexcept OSError:\n    {otherwise}"


def test_a_caught_blocked_connection_fails_the_test(shop, site):
    body = FETCH.format(url=site.url, otherwise="return 'default'")
    outcome = run(shop, probe(body))
    assert not outcome.passed
    assert f'Add "{site.host}" to `hosts`' in outcome.error
    assert run(shop, probe(body, header=f'hosts = ["{site.host}"]')).result == "hello"


def test_a_blocked_connection_is_no_expected_error(shop, site):
    shop.tools.add(probe(FETCH.format(url=site.url, otherwise="raise ValueError('no such city')")))
    assert not shop.tools.test("probe", expect_error=True).passed


@pytest.mark.parametrize(
    "body",
    [
        "try:\n    return pathlib.Path(folder, 'rates.csv').read_text()\nexcept OSError:\n    return 'default'",
        "return glob.glob(folder + '/*.csv')",
        "return open(folder + '/rates.csv').read()",
    ],
)
def test_a_refused_read_neither_passes_nor_is_an_expected_error(shop, tmp_path, body):
    (folder := tmp_path / "data").mkdir()
    (folder / "rates.csv").write_text("7")
    outcome = run(shop, probe(body, parameters="folder: str"), folder=str(folder))
    assert not shop.tools.test("probe", {"folder": str(folder)}, expect_error=True).passed
    assert not outcome.passed
    assert "`read` under" in outcome.error
    shop.tools.drop_example("probe", shop.tools.examples("probe")[0].id)
    assert run(shop, probe(body, parameters="folder: str", header=f'read = ["{folder}"]'), folder=str(folder)).passed


def test_a_missing_file_and_a_librarys_own_look_are_no_refusal(shared_shop, tmp_path):
    body = f"import platform\nplatform.platform()\nreturn glob.glob({str(tmp_path / 'absent' / '*')!r})"
    assert run(shared_shop, probe(body)).error is None


@pytest.mark.parametrize(
    "source",
    [
        probe("return os.getenv('VAT_RATE', '19')"),
        probe("return '7' if 'VAT_RATE' in os.environ else '19'"),
        probe("return dict(os.environ).get('VAT_RATE', '19')"),
        tool("return RATE", above="from os import environ\nRATE = environ.get('VAT_' + 'RATE', '19')"),
    ],
    ids=["getenv", "in", "a copy", "as it loads"],
)
def test_reading_a_variable_that_the_operator_has_set_fails_the_test(shop, monkeypatch, source):
    assert run(shop, source).result == "19"
    monkeypatch.setenv("VAT_RATE", "seven")
    outcome = run(shop, source)
    assert not outcome.passed
    assert "toolkiln credentials set VAT_RATE --plain" in outcome.error
    assert "seven" not in outcome.model_dump_json()


def test_a_stored_credential_counts_as_set_until_it_is_listed(shop):
    shop.credentials.set("CRM_TOKEN", "made-up-value-123")
    body = "return len(os.getenv('CRM_TOKEN', ''))"
    assert not run(shop, probe(body)).passed
    assert run(shop, probe(body, header='credentials = ["CRM_TOKEN"]')).result == 17


def test_a_librarys_own_variables_raise_no_alarm(shared_shop, monkeypatch):
    monkeypatch.setenv("COLUMNS", "99")
    body = "import argparse\nargparse.ArgumentParser().format_help()\nreturn urllib.request.getproxies()"
    assert run(shared_shop, probe(body)).result == {}
    assert run(shared_shop, probe("import shutil\nreturn shutil.get_terminal_size().columns")).result == 80


def test_a_tool_sees_the_operators_time_zone(shop, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert run(shop, probe("return datetime.datetime.fromtimestamp(0)")).result == "1970-01-01T09:00:00"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_a_tool_trusts_the_hosts_authorities_beside_a_private_one(home, tmp_path, monkeypatch, variable):
    public, private = trustme.CA(), trustme.CA()
    public.cert_pem.write_to_path(file := tmp_path / "0a1b2c3d.0")
    private.cert_pem.write_to_path(tmp_path / "private.pem")
    monkeypatch.setenv(variable, str(file if variable == "SSL_CERT_FILE" else tmp_path))
    monkeypatch.setenv("TOOLKILN_CA_BUNDLE", str(tmp_path / "private.pem"))
    with Workshop(home) as shop:
        for authority in (public, private):
            authority.issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            with Site(tls) as site:
                source = probe(FETCH.format(url=site.url, otherwise="raise"), header=f'hosts = ["{site.host}"]')
                assert run(shop, source).result == "hello"


def test_a_tool_can_read_the_authorities_of_a_python_that_keeps_its_own(tmp_path, monkeypatch):
    (own := tmp_path / "cacert.pem").write_text("own")
    (beside := tmp_path / "key.pem").write_text("key")
    paths = ssl.get_default_verify_paths()._replace(openssl_cafile=str(own))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    with Sandbox(Forked(Walls(), Environments(tmp_path / "environments"))) as sandbox:
        assert [Box(sandbox)(f"return open('{file}').read()").value for file in (own, beside)] == ["own", None]
