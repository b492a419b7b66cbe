"""A result brings the files that it names in the scratch folder, and no others."""

import pytest

from tests.support.languages import Js
from toolkiln_sandbox import limits

WRITES = [
    "os.mkdir('out')\nopen('out/a.csv', 'w').write('a')\nopen('b.bin', 'wb').write(bytes(3_000_000))\n"
    "open('unnamed', 'w')\nimport io, pathlib\n"
    "return {'a': [pathlib.Path('out/a.csv').resolve()], 'b': 'b.bin', 'c': io.BytesIO(b'%PDF-1'), 'd': 'out/b'}",
    Js(
        "Deno.mkdirSync('out'); Deno.writeTextFileSync('out/a.csv', 'a'); Deno.writeTextFileSync('unnamed', '');"
        "Deno.writeFileSync('b.bin', new Uint8Array(3e6));"
        "return {a: [Deno.cwd() + '/out/a.csv'], b: 'b.bin', c: new File(['%PDF-1'], 'file.pdf'), d: 'out/b'}"
    ),
]


@pytest.mark.parametrize("body", WRITES, ids=["python", "javascript"])
def test_paths_and_open_files_come_back(either, body):
    outcome = either(body)
    assert outcome.value == {"a": ["a.csv"], "b": "b.bin", "c": "file.pdf", "d": "out/b"}, outcome.error
    assert outcome.files == {"a.csv": b"a", "b.bin": bytes(3_000_000), "file.pdf": b"%PDF-1"}


@pytest.mark.parametrize(
    "body",
    [
        "assert open({file!r}).read()\nos.symlink({file!r}, 'link')\nos.symlink({folder!r}, 'there')\nopen('own', 'w')\n"
        "return [{file!r}, 'link', 'there', 'there/granted.txt', 'data/granted.txt', 'own']",
        Js(
            "Deno.readTextFileSync({file!r}); Deno.writeTextFileSync('own', ''); return [{file!r}, 'data', 'data/granted.txt', 'own']"
        ),
    ],
    ids=["python", "javascript"],
)
def test_a_path_outside_or_a_link_to_one_brings_nothing_even_if_it_can_be_read(either, tmp_path, body):
    (file := tmp_path / "granted.txt").write_text("granted")
    read = {str(tmp_path): str(tmp_path), "data": str(tmp_path)}
    outcome = either(body.format(file=str(file), folder=str(tmp_path)), read=read)
    assert (outcome.error, outcome.files) == (None, {"own": b""})


@pytest.mark.parametrize(
    "body",
    [
        f"open('big', 'wb').write(bytes({limits.FILES_BYTES + 1}))\nreturn 'big'",
        Js(f"return Array.from({{length: {limits.FILES + 1}}}, () => new Blob(['']))"),
        "from toolkiln_sandbox.guest import host\nfor n in range(99): host.tell({'returned': f'{n}'})",
    ],
    ids=["large", "many", "past the guest"],
)
def test_files_have_limits(make_box, body):
    outcome = make_box()(body)
    assert (outcome.error, outcome.files) == (limits.TOO_MANY_FILES, {})


def test_a_name_cannot_lead_out_of_the_folder_that_it_is_saved_in(make_box):
    box, attempt = make_box(), "from toolkiln_sandbox.guest import host\nhost.tell({{'returned': {!r}}}, b'x')"
    for name in ("../up", "/top", ".profile", "a\nb", "a\\b"):
        assert box(attempt.format(name)).failure == "crash"
    assert box(attempt.format("plain.txt")).files == {"plain.txt": b"x"}
