"""The PEP 723 header: a tool's dependencies and its `[tool.toolkiln]` table."""

import platform
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from toolkiln_sandbox import limits
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.screen import markers

TOOL_NAME = re.compile(r"\w[\w-]{0,63}")
UV_TABLE = "A [tool.uv] table could change where packages come from."
_RESERVED_VARIABLES = re.compile(r"HOME|TMPDIR|PATH|LANG|LD_.*|PYTHON.*|TOOLKILN_.*")
# Other programs' tables may well have a `timeout` or a `name`.
_OUR_KEYS_ALONE = {"approval", "hosts", "credentials", "connections", "read", "read_posts", "memory_mb", "entry"}


def _host(text: str) -> str:
    try:
        return str(HostGrant.parse(text))
    except ValueError:
        raise ValueError(f"{text!r} is not name, *.name or name:port (leave out any scheme and path)") from None


def _read_post(text: str) -> str:
    parts = re.fullmatch(r"(?:https?://)?([^/]+)(/[!-~]*)?", text.strip())
    try:
        grant = HostGrant.parse(parts[1] if parts else "")
    except ValueError:
        grant = None
    if not (parts and grant) or grant.wildcard or re.search(r"[?#]", text):
        raise ValueError(f"{text!r} is not a host and a path with no query, such as example.com/token or crm/search")
    return f"{HostGrant.for_endpoint(grant.name, grant.port or 443)}{parts[2] or '/'}"


def can_be_listed(variable: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", variable)) and not _RESERVED_VARIABLES.fullmatch(variable)


def credential_name(text: str) -> str:
    if not can_be_listed(text):
        raise ValueError("a credential's name is an environment variable of your own, such as CRM_TOKEN")
    return text


def connection_name(text: str) -> str:
    if not (re.fullmatch(r"[A-Za-z](?:[\w-]{0,38}[A-Za-z0-9])?", text, re.ASCII) and can_be_listed(variable_of(text))):
        raise ValueError("a connection's name is up to 40 letters, digits, _ and -, such as crm")
    return text


def variable_of(connection: str, ending: str = "URL") -> str:
    return f"{connection.upper().replace('-', '_')}_{ending}"


def variables_of(connections: Iterable[str]) -> list[str]:
    return [variable_of(name, ending) for name in connections for ending in ("URL", "TOKEN")]


def _tool_name(text: str) -> str:
    if not TOOL_NAME.fullmatch(text):
        raise ValueError("a tool's name is up to 64 letters, digits, _ and -")
    return text


Label = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]+$")]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    hosts: list[Annotated[str, AfterValidator(_host)]] = Field(default=[], max_length=100)
    credentials: list[Annotated[str, AfterValidator(credential_name)]] = Field(default=[], max_length=100)
    connections: list[Annotated[str, AfterValidator(connection_name)]] = Field(default=[], max_length=100)
    read: list[Annotated[str, Field(pattern=r"^[^\x00]+$")]] = Field(default=[], max_length=100)
    read_posts: list[Annotated[str, AfterValidator(_read_post)]] = Field(default=[], max_length=100)
    timeout: float = Field(default=30, gt=0, allow_inf_nan=False)
    memory_mb: int = Field(default=256, ge=16)
    approval: bool | Literal["admin"] = False
    title: Label | None = None
    category: Label | None = None
    entry: str | None = None
    name: Annotated[str, AfterValidator(_tool_name)] | None = None


@dataclass(frozen=True)
class Header:
    options: Options
    dependencies: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    """The TOML inside the header."""
    start: int = 0
    """The opening line's number, or 0 when there is no header."""

    def line_of(self, text: str) -> int:
        offset = next((number for number, line in enumerate(self.lines, 1) if text in line), 0)
        return max(self.start + offset, 1)


def read(source: str) -> tuple[Header, list[Finding]]:
    start, lines, misplaced = markers.find(source, {*Options.model_fields, "dependencies"})
    raw = Header(Options(), lines=tuple(lines), start=start)
    header, findings = _parse(raw) if start else (raw, [])
    return header, misplaced + findings


def _parse(raw: Header) -> tuple[Header, list[Finding]]:
    try:
        table = tomllib.loads("\n".join(raw.lines))
    except (ValueError, RecursionError) as error:
        return raw, [Finding(raw.start, f"The script header is not valid TOML: {error}.", "Correct it.")]
    tools, dependencies = table.get("tool", {}), table.get("dependencies", [])
    if not isinstance(tools, dict) or not isinstance(dependencies, list):
        reason = "In the script header, `dependencies` must be a list and `tool` a table."
        return raw, [Finding(raw.start, reason, 'Write dependencies = ["name>=1"].')]
    if len(dependencies) > limits.DEPENDENCIES:
        reason = f"`dependencies` is past the limit of {limits.DEPENDENCIES} entries."
        return raw, [Finding(raw.line_of("dependencies"), reason, "List only what the tool imports.")]
    findings = _misplaced(raw, table, tools) + _wrong_python(raw, table.get("requires-python", ""))
    try:
        options = Options.model_validate(tools.get("toolkiln", {}))
    except ValidationError as error:
        options = Options()
        findings += [_bad_option(raw, problem) for problem in error.errors()]
    return Header(options, tuple(map(str, dependencies)), raw.lines, raw.start), findings


def _misplaced(raw: Header, table: dict[str, Any], tools: dict[str, Any]) -> list[Finding]:
    findings = [
        Finding(
            raw.line_of(key),
            f"The script header has no top-level key {key!r}.",
            "Use `dependencies`, `requires-python`, or a key under [tool.toolkiln].",
        )
        for key in table.keys() - {"dependencies", "requires-python", "tool"}
    ]
    if "uv" in tools:
        findings.append(Finding(raw.line_of("uv"), UV_TABLE, "Remove it; the operator sets TOOLKILN_PACKAGE_INDEX."))
    findings += [
        Finding(raw.line_of(name), f"[tool.{name}] would be ignored.", "Did you mean [tool.toolkiln]?")
        for name, content in tools.items()
        if name != "toolkiln" and _is_meant_for_us(name, content)
    ]
    return findings


def _is_meant_for_us(name: str, content: Any) -> bool:
    if not isinstance(content, dict) or not _OUR_KEYS_ALONE.isdisjoint(content) or "toolkiln" in content:
        return True
    return "kiln" in name.lower() or bool(get_close_matches(name.lower(), ["toolkiln"], cutoff=0.75))


def _wrong_python(raw: Header, wanted: Any) -> list[Finding]:
    try:
        if SpecifierSet(str(wanted)).contains(platform.python_version(), prereleases=True):
            return []
        reason = f"The tool needs Python {wanted}, and toolkiln runs on {platform.python_version()}."
    except InvalidSpecifier:
        reason = f"{wanted!r} is not a version specifier."
    return [Finding(raw.line_of("requires-python"), reason, "Change or remove `requires-python`.")]


def _bad_option(raw: Header, problem: ErrorDetails) -> Finding:
    key = str(problem["loc"][0]) if problem["loc"] else "toolkiln"
    if problem["type"] == "extra_forbidden":
        nearest = get_close_matches(key.lower(), Options.model_fields, n=1, cutoff=0)[0]
        return Finding(raw.line_of(key), f"[tool.toolkiln] has no key {key!r}.", f"Did you mean `{nearest}`?")
    reason = f"`{key}` is not valid: {problem['msg'].removeprefix('Value error, ')}."
    return Finding(raw.line_of(key), reason, "Correct it in the script header.")
