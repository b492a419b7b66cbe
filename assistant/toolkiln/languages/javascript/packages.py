"""What a tool may import, and which npm packages it needs."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from toolkiln.languages.javascript.modules import Imported
from toolkiln_sandbox.findings import NotAllowed
from toolkiln_sandbox.runtimes.deno import split

ALLOWED = (
    *("axios", "big.js", "csv-parse", "date-fns", "dayjs", "decimal.js", "fast-xml-parser", "js-yaml"),
    *("libphonenumber-js", "lodash", "lodash-es", "luxon", "marked", "node-fetch", "papaparse", "semver", "uuid"),
    *("validator", "yaml", "zod", "zod-to-json-schema"),
)
BUILT_IN = frozenset(
    """
    assert async_hooks buffer console crypto events fs http https os path perf_hooks process punycode querystring
    readline sqlite stream string_decoder timers url util zlib
    """.split()  # noqa: SIM905 - one name a line would fill a screen
)
# These only wire a tool up, so they are never installed.
_SDKS = ("toolkiln", "ai", "dotenv", "@inkeep/", "@ai-sdk/", "@modelcontextprotocol/")
STAND_INS = {
    "jsonSchema": "(schema) => schema",
    "zodSchema": "(schema) => schema",
    "ErrorCode": "{}",
    "McpError": "class McpError extends Error { constructor(_code, message) { super(message); } }",
}
"""What a tool may still use of those."""

_USE_FETCH = "Use `fetch`, or a client such as axios. For a database, add a connection."
_IN_ONE_FILE = "Write the code in the tool, and import what it needs by name."
_REFUSED = {
    **dict.fromkeys(("child_process", "cluster", "worker_threads"), ("starts programs or workers", "Call functions.")),
    **dict.fromkeys(("net", "tls", "dgram", "dns", "http2"), ("opens connections of its own", _USE_FETCH)),
    **dict.fromkeys(("vm", "module", "repl", "v8", "inspector", "wasi"), ("runs code that is hidden", _IN_ONE_FILE)),
}
_NAME = re.compile(r"(@[a-z0-9][\w.-]{0,100}/)?[A-Za-z0-9][\w.-]{0,100}", re.ASCII)
_RANGE = re.compile(r"(?!\.)[\w.+*^~<>=| -]{1,100}(?<!\.tgz)(?<!\.gz)", re.ASCII)
_EXACT = re.compile(r"\d+\.\d+\.\d+([-+][\w.+-]{1,60})?", re.ASCII)


def package_of(specifier: str) -> str:
    return split(_parts(specifier)[0])[0]


def is_sdk(specifier: str) -> bool:
    return any(package_of(specifier) == name or (name.endswith("/") and specifier.startswith(name)) for name in _SDKS)


def is_never_there(imported: Imported) -> bool:
    return is_sdk(imported.module) and imported.member not in STAND_INS


def checked(specifier: str) -> tuple[str, str | None]:
    """The name to load it by, and the requirement if it is a package."""
    root = specifier.removeprefix("node:").partition("/")[0]
    if root in BUILT_IN:
        return f"node:{specifier.removeprefix('node:')}", None
    if root in _REFUSED:
        raise NotAllowed(f"{root} {_REFUSED[root][0]}.", _REFUSED[root][1])
    if specifier.startswith((".", "/", "file:", "@/", "~", "#")):
        raise NotAllowed(f"A tool is one file, so {specifier[:100]} cannot be imported.", "Copy that code in.")
    if is_sdk(specifier):
        raise NotAllowed(
            f"{package_of(specifier)} is never installed.", "Import it at the top, only to define the tool."
        )
    package, inner = _parts(specifier)
    if ":" in package or ".." in inner.split("/"):
        raise NotAllowed(f"{specifier[:100]} is neither an npm package nor an everyday module.", "Import one by name.")
    return split(package)[0] + inner, requirement(package)


def requirement(text: str) -> str:
    name, versions = split(text.strip())
    if not (_NAME.fullmatch(name) and _RANGE.fullmatch(versions)):
        raise NotAllowed(
            f"The dependency {text[:100]!r} is not a package's name and a version.",
            'Write it like "dayjs@1" or "axios@1.6.0", with no URL, path or alias.',
        )
    return name if versions == "*" else f"{name}@{versions}"


def merged(requirements: Iterable[str]) -> dict[str, str]:
    """Each package's versions. A later pin holds."""
    found: dict[str, str] = {}
    for name, versions in map(split, requirements):
        found[name] = found.get(name, "*") if versions == "*" else versions
    return found


def installed_beside(file: Path, wanted: Mapping[str, str]) -> dict[str, str]:
    """The versions that the file's own project has of the packages that are not pinned."""
    found: dict[str, str] = {}
    for name in (name for name, versions in wanted.items() if versions == "*"):
        for folder in reversed(file.resolve().parents):
            with suppress(OSError, ValueError, LookupError, TypeError):
                about = json.loads((folder / "node_modules" / name / "package.json").read_bytes())
                if about["name"] == name and _EXACT.fullmatch(about["version"]):
                    found[name] = about["version"]
    return found


def for_schemas(wanted: Mapping[str, str], imports: Collection[str]) -> dict[str, str]:
    """zod 3 cannot write its own JSON Schema, and the converter's later versions need zod 3.25."""
    if any(name.endswith("zod/v3") for name in imports):
        return {"zod-to-json-schema": "3"}
    is_older = not re.match(r"[\^~=v ]*([4-9*]|latest)", wanted.get("zod", "*"))
    return {"zod-to-json-schema": "3.24.6"} if is_older else {}


def _parts(specifier: str) -> tuple[str, str]:
    """The package, with any version, and the path inside it."""
    steps = specifier.removeprefix("npm:").split("/")
    length = 2 if steps[0].startswith("@") else 1
    return "/".join(steps[:length]), "".join(f"/{step}" for step in steps[length:])
