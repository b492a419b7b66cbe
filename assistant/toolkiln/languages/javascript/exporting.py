"""An export's test and package.json. The test carries the guest's own modules, so it treats values as a run does."""

import json
import re
from importlib.resources import files

from toolkiln.domain.tools import Revision
from toolkiln.languages.javascript import screening
from toolkiln.languages.javascript.cutting import Edit
from toolkiln_sandbox.runtimes.deno import dependencies
from toolkiln_sandbox.screen.header import variables_of

_CARRIED = (
    "context.js",
    *(f"values/{name}.js" for name in ("arguments", "files", "rejected", "results", "schemas", "tool")),
)


def companions(revision: Revision, stem: str, suffix: str) -> dict[str, str]:
    reading, grants, guest = screening.read(revision.source), revision.grants, files("toolkiln_sandbox.guest.deno")
    values = {
        "FILE": stem + suffix,
        "EXAMPLES": f"{stem}.examples.json",
        "HOSTS": grants.systems,
        "CREDENTIALS": grants.credentials,
        "CONNECTION_VARIABLES": variables_of(grants.connections),
        "READS": list(grants.read),
        "CUTS": [_findable(edit, reading.module.tree.source) for edit in sorted(reading.cut.edits)],
        "TAIL": reading.tail,
        "MODULES": {name: guest.joinpath(name).read_text(encoding="utf-8") for name in _CARRIED},
    }
    template = files(__package__).joinpath("test_file.js.tmpl").read_text(encoding="utf-8")
    test = re.sub(r"\$([A-Z_]+)\b", lambda name: json.dumps(values[name[1]]), template)
    written = {f"{stem}.test.mjs": test}
    if revision.packages:
        about = {"private": True, "dependencies": dependencies(revision.packages)}
        written["package.json"] = json.dumps(about, indent=2) + "\n"
    return written


def _findable(edit: Edit, source: bytes) -> tuple[str, str, str]:
    """With enough of what comes before it to be found again, after the rest of the file has been edited."""
    start, step = edit.start, 8
    while start and (source.count(source[start : edit.end]) > 1 or source[start] & 0xC0 == 0x80):
        start, step = max(start - step, 0), step * 2
    return source[start : edit.start].decode(), source[edit.start : edit.end].decode(), edit.text
