"""Works out, from a draft's code, the hosts, credentials and files that it will ask for."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from toolkiln.languages.python.snippets import syntax_tree
from toolkiln_sandbox.hosts import HostGrant
from toolkiln_sandbox.screen import drivers
from toolkiln_sandbox.screen.header import credential_name
from toolkiln_sandbox.screen.names import Names

_CLIENTS = re.compile(r"(requests|httpx|urllib3|boto3|urllib\.request|http\.client|pandas\.read_\w+)(\.|$)")
_OPENS = re.compile(
    r"builtins\.open|pathlib\.Path|pandas\.read_\w+|numpy\.(load|genfrom)\w*|\w+\.(open|connect)|os\.listdir"
)
_URL = re.compile(r"https?://(?:[^/@\s]*@)?([\w.-]+(?::\d+)?|\[[\da-fA-F:]+\](?::\d+)?)(?=$|[/?#])")
_FILE_NAME = re.compile(r"[^\n\0]{1,300}\.\w{1,8}|[~.]?/[^\n\0]{2,300}|[^\n\0]{1,300}/")


def of(source: str, inputs: list[str], is_file: Callable[[str], bool]) -> dict[str, list[str]]:
    """Header options. `inputs` are the texts in the user's examples, which may be URLs or paths too."""
    if (tree := syntax_tree(source)) is None:
        return {}
    drivers.remove(tree)
    names = Names(tree)
    used = {dotted for node in ast.walk(tree) if (dotted := names.dotted(node))}
    texts = [*_texts(tree, names), *inputs]
    connects, opens = any(map(_CLIENTS.match, used)), any(map(_OPENS.fullmatch, used))
    return {
        "hosts": list(_hosts(texts)) if connects else [],
        "credentials": list(_variables(tree, names)),
        "read": [text for text in texts if opens and _FILE_NAME.fullmatch(text) and is_file(text)],
    }


def _texts(tree: ast.Module, names: Names) -> Iterator[str]:
    for node in ast.walk(tree):
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_text and not isinstance(names.parents[node], ast.Expr):
            yield node.value  # type: ignore[attr-defined]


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
