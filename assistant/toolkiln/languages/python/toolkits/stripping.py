"""Takes a framework's decorators, types and imports off a file."""

import ast
from pathlib import Path

from toolkiln.languages.python.toolkits import credentials, frameworks
from toolkiln.languages.python.toolkits.finding import is_called
from toolkiln.languages.python.toolkits.parsed import Parsed, with_names
from toolkiln_sandbox.screen.source import Function

_DECORATORS = (*frameworks.MAKERS, *frameworks.OTHER_DECORATORS)


def stripped(text: str, path: Path) -> str:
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
    credentials.put_in(file, path)
    return file.edited()


def _in_place_of(statement: ast.ImportFrom, alias: ast.alias) -> str:
    for pattern, code in frameworks.REPLACEMENTS.items():
        if frameworks.matches(f"{statement.module}.{alias.name}", (pattern,)):
            return code.format(name=alias.asname or alias.name, original=alias.name)
    return with_names(statement, [alias])
