"""Keeps the names of code that is copied in apart from those of the file that takes it."""

import ast

from toolkiln.languages.python.toolkits.parsed import Parsed, with_names
from toolkiln_sandbox.screen.names import bound_by, name_here, run_at_once
from toolkiln_sandbox.screen.source import Function, Import

Definitions = dict[str, set[str]]
"""The statements that bind each module-level name. Two files may share a name only if those are the same."""


def definitions(tree: ast.Module) -> Definitions:
    found: Definitions = {}
    for statement in tree.body:
        for node in run_at_once(statement):
            for name in bound_by(node):
                meaning = _import_of(node, name) if isinstance(node, Import) else ast.unparse(statement)
                found.setdefault(name, set()).add(meaning)
    return found


def is_an_import(definition: str) -> bool:
    return definition.startswith(("import ", "from "))


def apart(text: str, module: str, taken: Definitions, also_taken: set[str]) -> tuple[Parsed, dict[str, str]]:
    """With the new name of each that clashed. That changes what uses it, which may then clash too."""
    file, renames = Parsed(text), dict[str, str]()
    while clashes := [
        name
        for name, own in definitions(file.tree).items()
        if name in also_taken or (taken.get(name) and taken[name] != own)
    ]:
        new = {name: f"{name}_of_{module.strip('_')}" for name in clashes}
        renames = new | {first: new.get(last, last) for first, last in renames.items()}
        file = Parsed(_renamed(file, new))
    return file, renames


def _renamed(file: Parsed, new: dict[str, str]) -> str:
    at_the_top = {node for statement in file.tree.body for node in run_at_once(statement)}
    for node in ast.walk(file.tree):
        if isinstance(node, ast.Name) and node.id in new and file.names.is_module_level(node):
            file.replace(node, new[node.id])
        elif isinstance(node, ast.Global):
            file.replace(node, f"global {', '.join(new.get(name, name) for name in node.names)}")
        elif isinstance(node, Function | ast.ClassDef) and node in at_the_top and node.name in new:
            file.rename(node, new[node.name])
        elif isinstance(node, Import) and node in at_the_top and new.keys() & bound_by(node):
            file.replace(node, with_names(node, [_aliased(alias, new) for alias in node.names]))
    if (text := file.edited()) == file.text:
        raise LookupError(f"both files define {', '.join(new)}")
    return text


def _aliased(alias: ast.alias, new: dict[str, str]) -> ast.alias:
    name = alias.asname or alias.name
    if "." in name and name.partition(".")[0] in new:
        raise LookupError(f"both files define {name.partition('.')[0]}")
    return ast.alias(alias.name, new.get(name, alias.asname))


def _import_of(node: Import, name: str) -> str:
    [*_, alias] = (one for one in node.names if name == name_here(one))
    # `import a.b` and `import a.c` bind the same thing.
    return with_names(node, [alias if alias.asname else ast.alias(name)])
