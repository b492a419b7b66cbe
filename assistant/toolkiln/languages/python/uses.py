"""What a draft's code does with the world outside it."""

import ast
import re
from collections.abc import Iterator

from toolkiln.languages.needs import Uses
from toolkiln.languages.python.syntax import syntax_tree
from toolkiln_sandbox.screen import allowlist, drivers
from toolkiln_sandbox.screen.names import Names
from toolkiln_sandbox.screen.source import functions_in, nodes_in

_CLIENTS = re.compile(r"(requests|httpx|urllib3|boto3|urllib\.request|http\.client|pandas\.read_\w+)(\.|$)")
_OPENS = re.compile(
    r"builtins\.open|pathlib\.Path|pandas\.read_\w+|numpy\.(load|genfrom)\w*|\w+\.(open|connect)"
    r"|os\.(listdir|scandir|walk)|glob\.i?glob|openpyxl\.load_workbook|l?xml\..*\.(iter)?parse|zipfile\.ZipFile"
)
_KNOWN_MODULES = {
    *(*allowlist.STANDARD_LIBRARY, *allowlist.SUPPLIED, *allowlist.PACKAGES),
    *("builtins", "toolkiln", "langchain", "langchain_core"),
}
_SHOWS = re.compile(r"print|debug|info|warning|error|startswith|removeprefix|\w*(Error|Exception)")
_PASSES_ON = (
    *(ast.JoinedStr, ast.FormattedValue, ast.BinOp, ast.BoolOp, ast.IfExp, ast.Await),
    *(ast.Dict, ast.List, ast.Tuple, ast.ListComp, ast.Call, ast.keyword),
)
_REQUIRED_FIELD = re.compile(r"(\w+\.)?Field\((\.\.\.|\)|(?!.*\bdefault(_factory)?=)\w+=)")
_SIGNS = re.compile(r"^(hmac|hashlib|jwt|boto3|botocore|smtplib|http\.cookiejar)\b|CookieProcessor|Digest|NTLM")


def of(source: str) -> Uses | None:
    if (tree := syntax_tree(source)) is None:
        return None
    drivers.remove(tree)
    names = Names(tree)
    used = {dotted for node in ast.walk(tree) if (dotted := names.dotted(node))}
    return Uses(
        texts=[str(node.value) for node in _strings(tree) if not _is_a_shown_url(node, tree, names)],
        variables=[*_variables(tree, names), *_required_settings(tree, names)],
        # A package that is not known here may be a client too.
        connects=any(map(_CLIENTS.match, used)) or not _are_known(used),
        opens=any(map(_OPENS.fullmatch, used)),
        queries=any(node.attr in ("query", "execute") for node in nodes_in(tree, ast.Attribute)),
    )


def strings_in(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """With their lines. A docstring is no value."""
    return ((node.lineno, str(node.value)) for node in _strings(tree))


def _strings(tree: ast.Module) -> Iterator[ast.Constant]:
    unused = {node.value for node in nodes_in(tree, ast.Expr)}
    return (node for node in nodes_in(tree, ast.Constant) if isinstance(node.value, str) and node not in unused)


def _is_a_shown_url(text: ast.Constant, tree: ast.Module, names: Names) -> bool:
    return str(text.value).startswith(("http://", "https://")) and _is_only_shown(text, tree, names, set())


def _is_only_shown(node: ast.AST, tree: ast.Module, names: Names, followed: set[str]) -> bool:
    """Whether the value ends in a result, a message or a comparison, and so in no request."""

    def wherever_used(name: str, *, if_unused: bool) -> bool:
        if name in followed:
            return True
        followed.add(name)
        uses = [one for one in ast.walk(tree) if _name_read(one) == name]
        return all(_is_only_shown(use, tree, names, followed) for use in uses) if uses else if_unused

    match parent := names.parents[node]:
        case ast.Raise() | ast.Compare() | ast.Assert():
            return True
        case ast.keyword(option) if option in ("description", "examples", "help", "title"):
            return True
        case ast.Assign([ast.Name(name)]):
            return wherever_used(name, if_unused=False)
        case ast.Return() if function := names.function_around(parent):
            return wherever_used(function.name, if_unused=not function.name.startswith("_"))
        case ast.Call(callee) if _SHOWS.fullmatch(_name_read(callee) or ""):
            return True
        case ast.Call(callee) if callee is not node and _name_read(callee) not in ("dumps", "dict", "str"):
            return False
    return isinstance(parent, _PASSES_ON) and _is_only_shown(parent, tree, names, followed)


def _name_read(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Load()) | ast.Attribute(attr=name, ctx=ast.Load()):
            return name
    return None


def fetches_once(code: str) -> bool:
    """Whether it uses an HTTP client, and has no loop or helper that could ask for a second page."""
    if (tree := syntax_tree(code)) is None:
        return False
    names = Names(tree)

    def fetches(node: ast.AST) -> bool:
        return any(_CLIENTS.match(names.dotted(inner) or "") for inner in ast.walk(node))

    helpers = len(functions_in(tree)) - 1
    loops = nodes_in(tree, ast.While) or any(map(fetches, nodes_in(tree, ast.For)))
    return fetches(tree) and not (loops or helpers)


def computes_with_secrets(code: str) -> bool:
    """Whether a placeholder might not do for this code. In doubt it would not, so that the tool works."""
    if (tree := syntax_tree(code)) is None:
        return True
    names = Names(tree)
    used = {dotted for node in ast.walk(tree) if (dotted := names.dotted(node))}
    # A placeholder is found inside Basic auth, and in no other encoding.
    encodes = any("b64encode" in dotted for dotted in used) and "Basic" not in code
    return encodes or not _are_known(used) or any(map(_SIGNS.search, used)) or not any(map(_CLIENTS.match, used))


def _are_known(used: set[str]) -> bool:
    return {dotted.partition(".")[0] for dotted in used} <= _KNOWN_MODULES


def _variables(tree: ast.Module, names: Names) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(reader, name, ast.Load()):
                pass
            # With a default, the tool does without the variable. An empty one is no use to it.
            case ast.Call(reader, [name] | [name, ast.Constant("" | None)], []):
                pass
            case _:
                continue
        if names.dotted(reader) in ("os.environ", "os.environ.get", "os.getenv"):
            for one in _passed_as(name, tree, names) if isinstance(name, ast.Name) else [name]:
                if isinstance(one, ast.Constant) and isinstance(one.value, str):
                    yield one.value


def _required_settings(tree: ast.Module, names: Names) -> Iterator[str]:
    """pydantic-settings reads each field from the variable of its name."""
    for owner in nodes_in(tree, ast.ClassDef):
        if "pydantic_settings.BaseSettings" not in map(names.dotted, owner.bases):
            continue
        prefix = re.search(r"env_prefix\W+?'(\w*)'", ast.unparse(owner))
        for field in (one for one in owner.body if isinstance(one, ast.AnnAssign)):
            written = ast.unparse(field.value) if field.value else ""
            if not written or _REQUIRED_FIELD.match(written):
                alias = re.search(r"alias='(\w+)'", written)
                yield (alias[1] if alias else (prefix[1] if prefix else "") + ast.unparse(field.target)).upper()


def _passed_as(parameter: ast.Name, tree: ast.Module, names: Names) -> list[ast.expr]:
    """What its function is called with, as in `required("API_KEY")`. A second argument may be a default."""
    function = names.function_around(parameter)
    if not function or parameter.id not in (one.arg for one in function.args.args):
        return []
    calls = (call for call in nodes_in(tree, ast.Call) if _name_read(call.func) == function.name)
    return [call.args[0] for call in calls if len(call.args) == 1 and not call.keywords]
