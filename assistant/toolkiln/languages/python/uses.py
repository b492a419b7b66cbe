"""What a draft's code does with the world outside it."""

import ast
import re
from collections.abc import Iterator

from toolkiln.languages.needs import Uses
from toolkiln.languages.python.syntax import syntax_tree
from toolkiln_sandbox.screen import allowlist, drivers
from toolkiln_sandbox.screen.names import Names

_CLIENTS = re.compile(r"(requests|httpx|urllib3|boto3|urllib\.request|http\.client|pandas\.read_\w+)(\.|$)")
_OPENS = re.compile(
    r"builtins\.open|pathlib\.Path|pandas\.read_\w+|numpy\.(load|genfrom)\w*|\w+\.(open|connect)"
    r"|os\.(listdir|scandir|walk)|glob\.i?glob|openpyxl\.load_workbook|l?xml\..*\.(iter)?parse|zipfile\.ZipFile"
)
_SIGNS = re.compile(r"^(hmac|hashlib|jwt|boto3|botocore|smtplib|http\.cookiejar)\b|CookieProcessor|Digest|NTLM")


def of(source: str) -> Uses | None:
    if (tree := syntax_tree(source)) is None:
        return None
    drivers.remove(tree)
    names = Names(tree)
    used = {dotted for node in ast.walk(tree) if (dotted := names.dotted(node))}
    return Uses(
        texts=[text for _, text in strings_in(tree)],
        variables=list(_variables(tree, names)),
        connects=any(map(_CLIENTS.match, used)),
        opens=any(map(_OPENS.fullmatch, used)),
        queries=any(map(_is_query, ast.walk(tree))),
    )


def strings_in(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """With their lines. A docstring is no value."""
    unused = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in unused:
            yield node.lineno, node.value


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


def _is_query(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr in ("query", "execute")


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
            yield name
