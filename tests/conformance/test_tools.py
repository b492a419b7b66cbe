"""What a tool has in every language, through the whole product."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.conformance.providers import named
from tests.support.languages import ts_tool
from tests.support.tools import files_holding, published, tool
from tests.support.workers import TOKEN, OnAWorker
from toolkiln import Refused, Workshop
from toolkiln.domain.agents import NeedsConsent
from toolkiln.domain.runs import Case
from toolkiln_sandbox.policy import Surroundings

SECRET = "k3y-9f8e7d6c5b4a3210"
PYTHON_ABOVE = """
import datetime, json, os, random, time, urllib.request, uuid
from toolkiln import ToolContext

def _get(url, data=None, key=""):
    return urllib.request.urlopen(urllib.request.Request(url, data and data.encode(), {"X-Key": key})).read().decode()
"""
TYPESCRIPT_ABOVE = """
import fs from "node:fs";
import type { ToolContext } from "toolkiln";

async function _get(url, body?, key = "") {
  return (await fetch(url, { method: body ? "POST" : "GET", body, headers: { "X-Key": key } })).text();
}
"""


@pytest.fixture(params=named(["kernel", "wasm", "remote"]))
def shop(request, home, monkeypatch):
    monkeypatch.setenv("TOOLKILN_SANDBOX", request.param)
    if request.param == "remote":
        monkeypatch.setenv("TOOLKILN_WORKER_URL", request.getfixturevalue("worker").url)
        monkeypatch.setenv("TOOLKILN_WORKER_TOKEN", TOKEN)
    with Workshop(home) as shop:
        yield shop


@pytest.fixture(scope="module")
def worker(environments):
    with closing(OnAWorker(environments)) as provider:
        yield provider


@pytest.fixture(params=["python", "typescript"])
def either(request):
    """Picks the first of two for Python, and the second for TypeScript."""
    return lambda python, typescript: python if request.param == "python" else typescript


@pytest.fixture
def write(either):
    def source(python, typescript, parameters=("", ""), header=""):
        above = either(PYTHON_ABOVE, TYPESCRIPT_ABOVE)
        return either(tool, ts_tool)(
            either(python, typescript), parameters=either(*parameters), above=above, header=header
        )

    return source


@pytest.fixture
def run(shop, write):
    return lambda *how, given=None, **more: shop.tools.test(shop.tools.add(write(*how, **more)).name, given)


def test_results_are_converted_and_printing_is_kept_apart(run):
    outcome = run(
        """
        print("a", 1)
        day = datetime.datetime(2031, 3, 1, tzinfo=datetime.UTC)
        return [day, {1, 2}, {3: None}, b"hi", 2**70, float("nan"), float("-inf"), "é😀"]
        """,
        """
        console.log("a", 1);
        const day = new Date("2031-03-01");
        return [day, new Set([1, 2]), new Map([[3, undefined]]), Buffer.from("hi"), 2n ** 70n, NaN, -Infinity, "é😀"];
        """,
    )
    day, *rest = outcome.result
    assert day.startswith("2031-03-01T00:00:00")
    assert rest == [[1, 2], {"3": None}, "aGk=", 2**70, None, "-Infinity", "é😀"]
    assert (outcome.output, outcome.peak_memory_mb > 1) == ("a 1\n", True)


@pytest.mark.parametrize(
    ("python", "typescript", "words"),
    [
        ("return {'a': [len]}", "return { a: [() => 1] }", "[0] is of the type"),
        ("a = []; a.append(a); return a", "const a = []; a.push(a); return a", "nested past the limit"),
        ("return '\\ud800'", "return '\\ud800'", "not valid Unicode"),
        ("return 'x' * 9_000_000", "return 'x'.repeat(9e6)", "size limit of 8 MB"),
        ("raise SystemExit", "process.exit(0)", "must not exit"),
    ],
)
def test_what_cannot_be_a_result_is_named(run, python, typescript, words):
    assert words in run(python, typescript).error


def test_an_error_points_at_the_tools_own_line_and_a_slip_is_no_expected_error(shop, write):
    python = "if n < 0:\n    raise ValueError('n is negative')\nreturn misspelt"
    added = shop.tools.add(
        write(python, "if (n < 0)\n  throw new Error('n is negative');\nreturn misspelt;", ("n: int", "n: number"))
    )
    line = next(number for number, text in enumerate(added.source.split("\n"), 1) if "is negative" in text)
    meant, slip = (shop.tools.test("probe", {"n": n}, expect_error=True) for n in (-1, 1))
    assert meant.passed
    assert f"Error: n is negative\n  line {line}, in probe: " in meant.error
    assert (slip.passed, slip.is_slip) == (False, True)


def test_arguments_are_checked_and_respelled(shop, write):
    parameters = ("n: float, tags: list[str], exact: bool = False", "n: number, tags: string[], exact = false")
    schema = shop.tools.add(write("return [n, tags, exact]", "return [n, tags, exact]", parameters)).input_schema
    assert (schema["required"], schema["properties"]["exact"]["default"]) == (["n", "tags"], False)
    assert shop.tools.test("probe", {"n": "2.5", "tags": '["3"]', "exact": None}).result == [2.5, ["3"], False]
    for wrong, words in [
        ({"n": "1,000"}, "n"),
        ({"n": True}, "n"),
        ({"tags": [1]}, "tags[0]"),
        ({"exakt": True}, "is not a parameter"),
    ]:
        outcome = shop.tools.test("probe", {"n": 1, "tags": []} | wrong)
        assert (outcome.failure, words in outcome.error.removeprefix("Bad arguments")) == ("arguments", True)
    assert "tags is required" in shop.tools.test("probe", {"n": 1}).error


def test_the_screen_gives_lines(shop, write):
    source = write("x = 1\nreturn eval('x')", "const x = 1;\nreturn eval('x');")
    with pytest.raises(Refused) as refusal:
        shop.tools.add(source)
    assert ["eval" in source.split("\n")[one.line - 1] for one in refusal.value.findings] == [True]


def test_a_secret_or_its_mask_in_the_source_is_refused(shop, write, either):
    shop.credentials.set("PAY_KEY", SECRET)
    for text in (SECRET, "[PAY_KEY]"):
        with pytest.raises(Refused, match=either(r"os\.environ", r"process\.env\.PAY_KEY")):
            shop.tools.add(write(f"return '{text}'", f"return '{text}'"))
    assert shop.tools.add(write("return '[PAY_KEY]'  # not a secret", "return '[PAY_KEY]' // not a secret"))


def test_a_credential_arrives_only_if_listed_and_is_masked(shop, run):
    shop.credentials.set("PAY_KEY", SECRET)
    bodies = "return os.environ.get('PAY_KEY')", "return process.env.PAY_KEY"
    assert run(*bodies, header='credentials = ["PAY_KEY"]').result == "[PAY_KEY]"
    assert 'Add "PAY_KEY" to `credentials`' in run(*bodies).error


def test_a_test_fails_for_a_refusal_that_was_caught_and_for_a_file_left_behind(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "rates.txt").write_text("7")
    python, typescript = (
        "try: return open({!r}).read()\nexcept OSError: return 0",
        "try {{ return fs.readFileSync({!r}, 'utf8') }} catch {{ return 0 }}",
    )
    assert "to `read`" in run(python.format(str(file)), typescript.format(str(file))).error.replace(
        "in `read`", "to `read`"
    )
    assert run(python.format("rates.txt"), typescript.format("rates.txt"), header='read = ["rates.txt"]').result == "7"
    assert "left out.txt" in run("open('out.txt', 'w').write('x')", "fs.writeFileSync('out.txt', 'x')").error


def test_state_is_carried_and_must_be_json(shop, write, run):
    context = ("context: ToolContext",) * 2
    bodies = (
        "context.set_state('n', n := context.get_state('n', 0) + 1); return n",
        "const n = context.getState('n', 0) + 1; context.setState('n', n); return n",
    )
    published(shop, write(*bodies, context), {})
    head, around = shop.services.authoring.head("probe"), Surroundings()
    assert [shop.services.calls.run(head, Case.of({}), "call", around=around).result for _ in range(2)] == [1, 2]
    assert (head.sets_state, "toolkiln" in head.imports) == (True, True)
    assert (
        "next call would find something else"
        in run("context.set_state('s', {1})", "context.setState('s', new Set())", context).error
    )


def test_a_call_that_needs_approval_is_shown_with_its_defaults_and_not_run(shop, write, site):
    bodies = f"return _get('{site.url}')", f"return _get('{site.url}')"
    shop.tools.add(
        write(*bodies, ("n: int, m: int = 2", "n: number, m = 2"), f'approval = true\nhosts = ["{site.host}"]')
    )
    with pytest.raises(NeedsConsent) as asked:
        shop.services.calls.run(shop.services.authoring.head("probe"), Case.of({"n": "5"}), "call")
    assert (asked.value.consent.shown, site.seen) == ({"n": 5, "m": 2}, [])


def test_reads_replay_offline_with_the_same_random_values_and_times(shop, write, site):
    python = f"return _get(f'{site.url}/?id={{uuid.uuid4()}}&r={{random.random()}}&t={{time.time()}}')"
    typescript = f"return _get(`{site.url}/?id=${{crypto.randomUUID()}}&r=${{Math.random()}}&t=${{+new Date()}}`)"
    site.routes["/"] = lambda request: (200, json.dumps(request.query))
    shop.tools.add(
        write(
            f"return [{python[7:]}, random.random()]",
            f"return [await {typescript[7:]}, Math.random()]",
            header=f'hosts = ["{site.host}"]',
        )
    )
    live = shop.tools.test("probe", expect_runs=True)
    assert (shop.tools.test("probe", offline=True).result, len(site.seen)) == (live.result, 1)
    shop.tools.publish("probe")
    assert shop.tools.call("probe").result[0] != live.result[0]


def test_a_write_is_held_until_it_is_agreed_to(shop, write, site):
    python = f"try: return _get('{site.url}', 'pay')\nexcept OSError: return 'caught'"
    shop.tools.add(
        write(python, f"return _get('{site.url}', 'pay').catch(() => 'caught')", header=f'hosts = ["{site.host}"]')
    )
    assert (shop.tools.test("probe").failure, site.seen) == ("held", [])
    assert shop.tools.test("probe", send=True).result == "hello"
    assert [(seen.method, seen.body) for seen in site.seen] == [("POST", b"pay")]


def test_a_connection_signs_and_the_tool_never_holds_its_secret(shop, home, run, site):
    site.routes["/v2/me"] = lambda request: (200, request.headers["Authorization"])
    shop.credentials.set("CRM_KEY", SECRET)
    shop.connections.add("crm", f"{site.url}/v2", credential="CRM_KEY")
    python = "return (_get(os.environ['CRM_URL'] + '/me') + str(dict(os.environ)))[::-1]"
    typescript = "return [...await _get(process.env.CRM_URL + '/me') + JSON.stringify(process.env)].reverse().join('')"
    assert SECRET not in run(python, typescript, header='connections = ["crm"]').result[::-1]
    assert ([seen.headers["Authorization"] for seen in site.seen], files_holding(home, SECRET)) == (
        [f"Bearer {SECRET}"],
        [],
    )
    outside = [f"return _get('{site.url}/admin')"] * 2
    assert "is not under" in run(*outside, header='connections = ["crm"]').error


@pytest.mark.parametrize("is_bound", [True, False], ids=["bound", "the control, unbound"])
def test_a_bound_credential_reaches_its_host_and_not_the_tool(shop, run, site, is_bound):
    shop.credentials.set("PAY_KEY", SECRET, hosts=[site.host] * is_bound)
    python = f"_get('{site.url}', key=os.environ['PAY_KEY']); return os.environ['PAY_KEY'][::-1]"
    typescript = (
        f"await _get('{site.url}', null, process.env.PAY_KEY); return [...process.env.PAY_KEY].reverse().join('')"
    )
    outcome = run(python, typescript, header=f'hosts = ["{site.host}"]\ncredentials = ["PAY_KEY"]')
    assert (outcome.result[::-1] != SECRET, site.seen[0].headers["X-Key"]) == (is_bound, SECRET)


def test_a_database_is_read_with_parameters_and_not_written(shop, run, tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "shop.db")) as database:
        database.executescript(
            f"create table orders (id, note, photo); insert into orders values ({2**60 + 1}, 'a', x'00')"
        )
    shop.connections.add("shop", f"sqlite:///{file}")
    how = {"parameters": ("context: ToolContext",) * 2, "header": 'connections = ["shop"]'}
    read = "return context.query('shop', 'select * from orders where note = :note', {'note': 'a'})"
    assert run(read, read, **how).result == [{"id": 2**60 + 1, "note": "a", "photo": "AA=="}]
    assert "read-only" in run(*["return context.execute('shop', 'delete from orders')"] * 2, **how).error
    assert "QueryError" in run(*["return context.query('shop', 'select nothing')"] * 2, **how).error


def test_an_edit_is_compared_and_a_rename_keeps_the_tool_working(shop, write, either):
    parameters = ("n: int", "n: number")
    shop.tools.add(write("return n + 1", "return n + 1", parameters))
    shop.tools.test("probe", {"n": 2}, 3)
    shop.tools.publish("probe")
    shop.tools.add(write("return n * 2", "return n * 2", parameters))
    assert "4" in shop.tools.diff("probe").in_words(with_code=False)
    renamed = shop.tools.rename("probe", "next-one")
    assert (renamed.language, shop.tools.call("next-one", {"n": 2}).result) == (either("python", "typescript"), 3)
    assert shop.tools.add(renamed.source).version == renamed.version
