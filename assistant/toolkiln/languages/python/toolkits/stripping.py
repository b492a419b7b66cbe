"""Takes a framework's decorators, types and imports off a file."""

import ast
import re

from toolkiln.languages.python.toolkits import frameworks
from toolkiln.languages.python.toolkits.finding import is_called
from toolkiln.languages.python.toolkits.parsed import Parsed, with_names
from toolkiln_sandbox.screen.source import Function, nodes_in

_DECORATORS = (*frameworks.MAKERS, *frameworks.OTHER_DECORATORS)
_CALL_WITH_A_PATH = re.compile(r"""[\w.]+\(\s*(?P<quote>["'])(?P<path>[\w/.-]+)(?P=quote),?\s*\)""", re.ASCII)


def stripped(text: str) -> str:
    """Each import gets a line of its own, so that only those which a tool uses stay with it."""
    file = Parsed(text)
    for node in ast.walk(file.tree):
        for decorator in node.decorator_list if isinstance(node, Function) else ():
            if is_called(file, decorator, _DECORATORS):
                file.remove_lines(decorator)
        for annotation in (getattr(node, "annotation", None), getattr(node, "returns", None)):
            if annotation and file.framework_names_in(annotation):
                file.replace(annotation, "object")
        if isinstance(node, ast.Import) and node in file.tree.body and len(node.names) > 1:
            file.replace(node, "\n".join(with_names(node, [alias]) for alias in node.names))
        if isinstance(node, ast.ImportFrom) and frameworks.matches(f"{node.module}.", frameworks.MODULES):
            file.replace(node, "\n".join(_in_place_of(node, alias) for alias in node.names))
    _read_secrets_from_the_environment(file)
    return file.edited()


def _read_secrets_from_the_environment(file: Parsed) -> None:
    has_os = "os" in file.top_names()
    for statement in file.tree.body:
        for call in nodes_in(statement, ast.Call):
            is_reader = frameworks.matches(file.of_framework(call.func), frameworks.SECRET_READERS)
            if not (written := is_reader and _CALL_WITH_A_PATH.fullmatch(file.segment(call))):
                continue
            # The same quotes, since the call may stand in an f-string.
            quote, name = written["quote"], re.sub(r"\W", "_", written["path"]).upper()
            file.replace(call, f"os.environ[{quote}{name}{quote}]")
            if not has_os:
                file.insert_above(statement, "import os\n")
                has_os = True


def _in_place_of(statement: ast.ImportFrom, alias: ast.alias) -> str:
    for pattern, code in frameworks.REPLACEMENTS.items():
        if frameworks.matches(f"{statement.module}.{alias.name}", (pattern,)):
            return code.format(name=alias.asname or alias.name, original=alias.name)
    return with_names(statement, [alias])
