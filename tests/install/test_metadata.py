import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from click.testing import CliRunner
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from toolkiln.cli import main

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
PACKAGES = [ROOT / folder for folder in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def extra_for(file):
    """The extra whose packages this file may import, since it is loaded only when that feature is used."""
    if "embedded" in file.parts:
        return "local"
    extras = {"databases/postgresql.py": "postgres", "store/engines.py": "postgres", "databases/mysql.py": "mysql"}
    return (extras | {"telemetry/exporting.py": "otel"}).get("/".join(file.parts[-2:]))


def test_every_package_that_the_source_imports_is_declared():
    providers, extras = packages_distributions(), PROJECT["optional-dependencies"]
    own = {*sys.stdlib_module_names, *(package.name for package in PACKAGES)}
    base = names(PROJECT["dependencies"])
    undeclared = {
        (module, str(file.relative_to(ROOT)))
        for package in PACKAGES
        for file in package.rglob("*.py")
        for module in set(imports_of(file)) - own
        if not names(providers.get(module, [module])) & (base | names(extras.get(extra_for(file), [])))
    }
    assert undeclared == set()


def test_the_version_is_printed():
    assert CliRunner().invoke(main, ["--version"]).stdout == f"toolkiln {PROJECT['version']}\n"
