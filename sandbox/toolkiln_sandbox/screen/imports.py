"""Checks imports and dependencies against the allowlist, and works out which packages a tool needs."""

import ast
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen.allowlist import (
    EXTRAS,
    IMPLIED,
    PACKAGES,
    PUBLIC_KEY_ALGORITHMS,
    STAND_INS,
    STANDARD_LIBRARY,
    SUPPLIED,
)
from toolkiln_sandbox.screen.dangers import FORBIDDEN_MODULES
from toolkiln_sandbox.screen.header import Header

_STAND_IN_ROOTS = {module.partition(".")[0] for module in STAND_INS}


@dataclass(frozen=True)
class Needs:
    modules: tuple[str, ...]
    requirements: tuple[str, ...]
    findings: list[Finding]


class _NotAllowed(Exception):
    """Holds a reason and a way out."""


class _OffTheList(_NotAllowed):
    pass


def allowlist(extra: Iterable[str]) -> dict[str, str]:
    allowed = dict(PACKAGES)
    for item in extra:
        name, _, module = item.partition(":")
        allowed[module or name.lower().replace("-", "_")] = canonicalize_name(name)
    return allowed


def check(tree: ast.Module, header: Header, allowed: dict[str, str]) -> Needs:
    modules: set[str] = set()
    wanted: dict[str, Requirement] = {}
    findings = []
    never_run = _for_type_checkers(tree)
    for node in ast.walk(tree):
        try:
            modules.update(_imported(node, allowed))
        except _NotAllowed as refusal:
            if not (node in never_run and isinstance(refusal, _OffTheList)):
                findings.append(Finding(getattr(node, "lineno", 1), *refusal.args))
        for implied in IMPLIED.get(getattr(node, "attr", None) or getattr(node, "id", ""), ()):
            wanted[implied] = Requirement(implied)
    for module in modules:
        if name := allowed.get(module.partition(".")[0]):
            wanted[name] = Requirement(name)
    if "pyjwt" in wanted and PUBLIC_KEY_ALGORITHMS & {
        node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)
    }:
        wanted["pyjwt"].extras.add("crypto")
    for text in header.dependencies:
        try:
            if pin := _dependency(text, allowed):
                wanted.setdefault(pin.name, pin).specifier &= pin.specifier
                wanted[pin.name].extras |= pin.extras
        except _NotAllowed as refusal:
            findings.append(Finding(header.line_of(text), *refusal.args))
    return Needs(tuple(sorted(modules)), tuple(sorted(map(str, wanted.values()))), findings)


def _for_type_checkers(tree: ast.Module) -> set[ast.AST]:
    found: set[ast.AST] = set()
    for block in tree.body:
        match block:
            case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
                found.update(block.body)
    return found


def _imported(node: ast.AST, allowed: dict[str, str]) -> list[str]:
    if isinstance(node, ast.Import):
        return [_allowed_module(alias.name, [], allowed) for alias in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []
    if node.level or not node.module:
        raise _NotAllowed("A tool is one file, so a relative import has nothing to find.", "Copy that code in.")
    names = [alias.name for alias in node.names]
    if "*" in names:
        raise _NotAllowed(
            f"The wildcard import from {node.module} hides which names are used.", "Import each name that you need."
        )
    return [_allowed_module(node.module, names, allowed)]


def _allowed_module(module: str, names: list[str], allowed: dict[str, str]) -> str:
    root = module.partition(".")[0]
    if root in STANDARD_LIBRARY or root in SUPPLIED or root in allowed:
        return module
    if module in STAND_INS and set(names) <= set(STAND_INS[module]):
        return module
    if root in _STAND_IN_ROOTS:
        raise _NotAllowed(
            f"The sandbox supplies only part of {root}.",
            "Import only `toolkiln.ToolContext` or `langchain_core.tools.tool`.",
        )
    if danger := FORBIDDEN_MODULES.get(root):
        raise _NotAllowed(f"{root} {danger.does}.", danger.fix)
    if root in sys.stdlib_module_names:
        raise _NotAllowed(f"The module {root} is not on the allowlist.", "Do it with an everyday module instead.")
    # A package of the module's name may be a stranger's.
    raise _OffTheList(
        f"The package {root} is not on the allowlist.",
        "Use the standard library, or copy its code in if it is a file of your own. If a package provides it, "
        f"have the operator allow that with TOOLKILN_ALLOWED_PACKAGES=PACKAGE:{root}.",
    )


def _dependency(text: str, allowed: dict[str, str]) -> Requirement | None:
    """The requirement to install, or None when there is nothing to install."""
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError):
        requirement = None
    if requirement is None or requirement.url:
        raise _NotAllowed(
            f"The dependency {text[:100]!r} is not a name and a version specifier.",
            'Write it like "requests>=2.32", with no URL or path.',
        )
    name = canonicalize_name(requirement.name)
    module = name.replace("-", "_")
    if module in SUPPLIED and version(name) not in requirement.specifier:
        raise _NotAllowed(f"The sandbox supplies {name} {version(name)}, and no other.", "Remove this pin.")
    if module in SUPPLIED or module in _STAND_IN_ROOTS:
        return None
    if name not in allowed.values():
        raise _NotAllowed(
            f"The package {name} is not on the allowlist.",
            f"Use the standard library, or have the operator allow it with TOOLKILN_ALLOWED_PACKAGES={name}.",
        )
    if unknown := requirement.extras - EXTRAS.get(name, set()):
        raise _NotAllowed(
            f"The extra {name}[{min(unknown)}] is not on the allowlist.", "List the packages that it stands for."
        )
    try:
        applies = requirement.marker is None or requirement.marker.evaluate()
        return Requirement(f"{name}[{','.join(requirement.extras)}]{requirement.specifier}") if applies else None
    except (ValueError, KeyError) as error:
        raise _NotAllowed(f"The marker in {text[:100]!r} is not valid ({error}).", "Remove it.") from None
