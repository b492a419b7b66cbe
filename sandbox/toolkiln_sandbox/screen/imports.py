"""Checks imports and dependencies against the allowlist, and works out which packages a tool needs."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from toolkiln_sandbox.findings import Finding, NotAllowed
from toolkiln_sandbox.screen.allowlist import (
    EXTRAS,
    IMPLIED,
    KNOWN,
    PACKAGES,
    PUBLIC_KEY_ALGORITHMS,
    STAND_INS,
    STANDARD_LIBRARY,
    SUPPLIED,
)
from toolkiln_sandbox.screen.dangers import FORBIDDEN_MODULES
from toolkiln_sandbox.screen.header import Header
from toolkiln_sandbox.screen.source import nodes_in

_STAND_IN_ROOTS = {module.partition(".")[0] for module in STAND_INS}


@dataclass(frozen=True)
class Needs:
    modules: tuple[str, ...]
    requirements: tuple[str, ...]
    unlisted: tuple[str, ...]
    """The dependencies that are not on the allowlist."""
    findings: list[Finding]


class _OffTheList(NotAllowed):
    pass


def allowlist(extra: Iterable[str]) -> dict[str, str]:
    allowed = dict(PACKAGES)
    for item in extra:
        name, _, module = item.partition(":")
        allowed[module or name.lower().replace("-", "_")] = canonicalize_name(name)
    return allowed


def package_of(pin: str) -> str:
    """Its name without extras or versions, even where those are mistyped. A scoped npm pin comes back whole."""
    name = re.match(r"\s*([\w.-]+)", pin)
    return canonicalize_name(name[1]) if name else pin


def check(tree: ast.Module, header: Header, allowed: dict[str, str]) -> Needs:
    modules: set[str] = set()
    wanted: dict[str, Requirement] = {}
    pins, findings = _dependencies(header)
    # Only once a package is installed is it known which modules it has. A missing one is found as the tool loads.
    takes_any = any(pin.name not in allowed.values() for pin in pins)
    never_run = _for_type_checkers(tree)
    for node in ast.walk(tree):
        try:
            modules.update(_imported(node, allowed, takes_any=takes_any))
        except NotAllowed as refusal:
            if not (node in never_run and isinstance(refusal, _OffTheList)):
                findings.append(refusal.at(getattr(node, "lineno", 1)))
        for implied in IMPLIED.get(getattr(node, "attr", None) or getattr(node, "id", ""), ()):
            wanted[implied] = Requirement(implied)
    for module in modules:
        if name := allowed.get(module.partition(".")[0]):
            wanted[name] = Requirement(name)
    if "pyjwt" in wanted and PUBLIC_KEY_ALGORITHMS & {node.value for node in nodes_in(tree, ast.Constant)}:
        wanted["pyjwt"].extras.add("crypto")
    for pin in pins:
        wanted.setdefault(pin.name, pin).specifier &= pin.specifier
        wanted[pin.name].extras |= pin.extras
    unlisted = tuple(sorted(_unlisted(wanted.values(), KNOWN.union(allowed.values()))))
    return Needs(tuple(sorted(modules)), tuple(sorted(map(str, wanted.values()))), unlisted, findings)


def _unlisted(wanted: Iterable[Requirement], listed: frozenset[str]) -> Iterator[str]:
    for one in wanted:
        if one.name in listed:
            yield from (f"{one.name}[{extra}]" for extra in one.extras - EXTRAS.get(one.name, set()))
        else:
            yield one.name


def unprovided(tree: ast.Module, allowed: dict[str, str]) -> set[str]:
    """The top-level modules that only a package off the allowlist could provide."""
    roots = set()
    for node in set(ast.walk(tree)) - _for_type_checkers(tree):
        with suppress(NotAllowed):
            roots |= {module.partition(".")[0] for module in _imported(node, allowed, takes_any=True)}
    return roots - STANDARD_LIBRARY - SUPPLIED - _STAND_IN_ROOTS - allowed.keys()


def _dependencies(header: Header) -> tuple[list[Requirement], list[Finding]]:
    pins, findings = list[Requirement](), list[Finding]()
    for text in header.dependencies:
        try:
            pins += filter(None, [_dependency(text)])
        except NotAllowed as refusal:
            findings.append(refusal.at(header.line_of(text)))
    return pins, findings


def _for_type_checkers(tree: ast.Module) -> set[ast.AST]:
    found: set[ast.AST] = set()
    for block in tree.body:
        match block:
            case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
                found.update(block.body)
    return found


def _imported(node: ast.AST, allowed: dict[str, str], *, takes_any: bool) -> list[str]:
    if isinstance(node, ast.Import):
        return [_allowed_module(alias.name, [], allowed, takes_any) for alias in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []
    if node.level or not node.module:
        raise NotAllowed("A tool is one file, so a relative import has nothing to find.", "Copy that code in.")
    names = [alias.name for alias in node.names]
    if "*" in names:
        raise NotAllowed(
            f"The wildcard import from {node.module} hides which names are used.", "Import each name that you need."
        )
    return [_allowed_module(node.module, names, allowed, takes_any)]


def _allowed_module(module: str, names: list[str], allowed: dict[str, str], takes_any: bool) -> str:
    root = module.partition(".")[0]
    if root in STANDARD_LIBRARY or root in SUPPLIED or root in allowed:
        return module
    if module in STAND_INS and set(names) <= set(STAND_INS[module]):
        return module
    # A granted package may bring the real LangChain along.
    if root == "toolkiln" or (root in _STAND_IN_ROOTS and not takes_any):
        raise NotAllowed(
            f"The sandbox supplies only part of {root}.",
            "Import only `ToolContext`, `QueryError` or `File` from toolkiln, or `tool` from langchain_core.tools.",
        )
    if danger := FORBIDDEN_MODULES.get(root):
        raise NotAllowed(f"{root} {danger.does}.", danger.fix)
    if root in sys.stdlib_module_names:
        raise NotAllowed(f"The module {root} is not on the allowlist.", "Do it with an everyday module instead.")
    if takes_any:
        return module
    # A package of the module's name may be a stranger's.
    raise _OffTheList(
        f"The package {root} is not on the allowlist.",
        "Use the standard library, or copy its code in if it is a file of your own. If a package provides it, "
        "name that package in the header's `dependencies`, or give `tools import` --allow package=PACKAGE.",
    )


def _dependency(text: str) -> Requirement | None:
    """The requirement to install, or None when there is nothing to install."""
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError):
        requirement = None
    if requirement is None or requirement.url:
        raise NotAllowed(
            f"The dependency {text[:100]!r} is not a name and a version specifier.",
            'Write it like "requests>=2.32", with no URL or path.',
        )
    name = canonicalize_name(requirement.name)
    module = name.replace("-", "_")
    if module in SUPPLIED and version(name) not in requirement.specifier:
        raise NotAllowed(f"The sandbox supplies {name} {version(name)}, and no other.", "Remove this pin.")
    if module in SUPPLIED or module in _STAND_IN_ROOTS:
        return None
    try:
        applies = requirement.marker is None or requirement.marker.evaluate()
        return Requirement(f"{name}[{','.join(requirement.extras)}]{requirement.specifier}") if applies else None
    except (ValueError, KeyError) as error:
        raise NotAllowed(f"The marker in {text[:100]!r} is not valid ({error}).", "Remove it.") from None
