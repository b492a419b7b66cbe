"""Works out, from a draft's code, the hosts, credentials, connections and files that it will ask for."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath

from toolkiln.domain.grants import Grants
from toolkiln.languages.python.snippets import syntax_tree
from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.screen import allowlist, drivers, header
from toolkiln_sandbox.screen.header import credential_name, variable_of, variables_of
from toolkiln_sandbox.screen.names import Names

_CLIENTS = re.compile(r"(requests|httpx|urllib3|boto3|urllib\.request|http\.client|pandas\.read_\w+)(\.|$)")
_OPENS = re.compile(
    r"builtins\.open|pathlib\.Path|pandas\.read_\w+|numpy\.(load|genfrom)\w*|\w+\.(open|connect)"
    r"|os\.(listdir|scandir|walk)|glob\.i?glob|openpyxl\.load_workbook|l?xml\..*\.(iter)?parse|zipfile\.ZipFile"
)
_SIGNS = re.compile(r"^(hmac|hashlib|jwt|boto3|botocore|smtplib|http\.cookiejar)\b|CookieProcessor|Digest|NTLM")
_URL = re.compile(r"https?://(?:[^/@\s]*@)?([\w.-]+(?::\d+)?|\[[\da-fA-F:]+\](?::\d+)?)(?=$|[/?#])")
# What a SQLite URI or a pattern of file names adds.
_AROUND_A_PATH = re.compile(r"^file:(?://)?|\?\w+=.*|(?<=/)[^/]*\*.*", re.DOTALL)
_FILE_NAME = re.compile(r"[^\n\0]{1,300}\.\w{1,8}|[~.]?/[^\n\0]{2,300}|[^\n\0]{1,300}/")


def of(
    source: str, inputs: list[str], is_file: Callable[[str], bool], connections: Mapping[str, bool], agreed: Grants
) -> dict[str, list[str]]:
    """Header options. `inputs` are the texts in the user's examples, which may be URLs or paths too.

    `connections` holds those that exist, and whether each is an API. Code may put an address or a path together
    from parts, so a mere mention is enough for what has been `agreed` to.
    """
    if (tree := syntax_tree(source)) is None:
        return {}
    drivers.remove(tree)
    names = Names(tree)
    used = {dotted for node in ast.walk(tree) if (dotted := names.dotted(node))}
    texts = [*_texts(tree, names), *inputs]
    connects, opens = any(map(_CLIENTS.match, used)), any(map(_OPENS.fullmatch, used))
    variables, queried = list(_variables(tree, names)), any(map(_is_query, ast.walk(tree)))
    linked = [
        name
        for name, is_api in connections.items()
        if (variable_of(name) in texts if is_api else queried and name in texts)
    ]
    linked += [name for name in header.read(source)[0].options.connections if name not in linked]
    hosts = list(_hosts(texts))
    hosts += [host for host in agreed.hosts if not hosts and any(host.rsplit(":", 1)[0] in text for text in texts)]
    variables += [name for name in agreed.credentials if name in texts]
    places = [_AROUND_A_PATH.sub("", text) for text in texts if opens]
    read = [place for place in places if _FILE_NAME.fullmatch(place) and is_file(place)]
    parts = {part for text in texts if opens for part in re.split(r"[/\s]", text)} | set(places)
    mentioned = [path for path in agreed.read if PurePath(path).name in parts]
    # A folder that is only joined with the file's name is not read itself.
    folders = {PurePath(path).parent for path in mentioned}
    read = [place for place in read if PurePath(place) not in folders or place in agreed.read] or mentioned
    return {
        "hosts": hosts if connects else [],
        "credentials": [name for name in variables if name not in variables_of(linked)],
        "connections": linked,
        "read": read,
    }


def fetches_once(code: str) -> bool:
    """Whether it uses an HTTP client, and has no loop or helper that could ask for a second page."""
    if (tree := syntax_tree(code)) is None:
        return False
    names = Names(tree)

    def fetches(node: ast.AST) -> bool:
        return any(_CLIENTS.match(names.dotted(inner) or "") for inner in ast.walk(node))

    helpers = sum(isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) for node in ast.walk(tree)) - 1
    loops = any(isinstance(node, ast.While) or (isinstance(node, ast.For) and fetches(node)) for node in ast.walk(tree))
    return fetches(tree) and not (loops or helpers)


def computes_with_secrets(code: str) -> bool:
    """Whether a placeholder might not do for this code. In doubt it would not, so that the tool works."""
    if (tree := syntax_tree(code)) is None:
        return True
    names = Names(tree)
    used = {dotted for node in ast.walk(tree) if (dotted := names.dotted(node))}
    modules = {dotted.partition(".")[0] for dotted in used} - {"builtins"}
    # A placeholder is found inside Basic auth, and in no other encoding.
    encodes = any("b64encode" in dotted for dotted in used) and "Basic" not in code
    is_known = modules <= {
        *allowlist.STANDARD_LIBRARY,
        *allowlist.SUPPLIED,
        *allowlist.PACKAGES,
        "toolkiln",
        "langchain",
        "langchain_core",
    }
    return encodes or not is_known or any(map(_SIGNS.search, used)) or not any(map(_CLIENTS.match, used))


def _texts(tree: ast.Module, names: Names) -> Iterator[str]:
    for node in ast.walk(tree):
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_text and not isinstance(names.parents[node], ast.Expr):
            yield node.value  # type: ignore[attr-defined]


def _is_query(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr in ("query", "execute")


def _hosts(texts: list[str]) -> Iterator[str]:
    for text in texts:
        if url := _URL.match(text):
            with suppress(ValueError):
                grant = HostGrant.parse(url[1])
                yield str(HostGrant.for_endpoint(grant.name, grant.port or 443))


def _variables(tree: ast.Module, names: Names) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(value=reader_, slice=ast.Constant(value=str(name)), ctx=ast.Load()):
                pass
            # With a default, the tool does without the variable.
            case ast.Call(func=reader_, args=[ast.Constant(value=str(name))], keywords=[]):
                pass
            case _:
                continue
        if names.dotted(reader_) in ("os.environ", "os.environ.get", "os.getenv"):
            with suppress(ValueError):
                yield credential_name(name)
