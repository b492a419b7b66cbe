"""Packages that are not on the allowlist. Each is a grant, which a person gives by its name."""

from collections.abc import Iterable
from importlib.metadata import distributions

from packaging.requirements import InvalidRequirement, Requirement

from toolkiln.domain.errors import Refused, ToolkilnError
from toolkiln.domain.grants import Grants
from toolkiln.domain.tools import Revision
from toolkiln.languages.headers import with_dependencies
from toolkiln.languages.language import Language
from toolkiln.services.backend import Service
from toolkiln.services.library.authoring import Authoring
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.screen.imports import package_of


class NamedPackages(Service):
    def given_to(
        self, tool: str, source: str, language: Language, named: Iterable[str], *, takes_all: bool = False
    ) -> str:
        """`source`, which depends on those of `named` that it imports. Raises `Refused` if it needs any other.

        It `takes_all` if it uses a framework, whose parts import packages of their own only as they run.
        """
        authoring = self._use(Authoring)
        named = [*named, *_as_last_given(authoring.head(tool), language)]
        if (modules := language.unprovided(source, self._backend.settings)) or takes_all:
            stated = set(map(package_of, language.header(source)[0].dependencies))
            others = {package_of(one): one for one in reversed(named) if package_of(one) not in stated}
            offered = [one for _, one in sorted(others.items())]
            needed = [one for one in offered if modules & self._modules_of(one, language)]
            source = with_dependencies(language, source, offered if takes_all and (needed or not modules) else needed)
        if lacking := authoring.packages_to_grant(source, language, Grants(packages=(*named, *map(package_of, named)))):
            raise Refused([_unapproved(name, about) for name, about in lacking.items()])
        return source

    def _modules_of(self, requirement: str, language: Language) -> set[str]:
        """Read from the wheel's list of its files."""
        name, environments = package_of(requirement), self._backend.environments
        try:
            with self._backend.sandboxed():
                pins = environments.resolve(
                    language.runtime, [_checked(requirement)], self._job.report, self._job.cancel
                )
        except ToolkilnError as error:
            raise Refused([Finding(1, *str(error).partition("\n")[::2])]) from None
        with environments.in_use(pins) as folder:
            files = [file for found in distributions(name=name, path=[str(folder)]) for file in found.files or ()]
        return {file.parts[0].partition(".")[0] for file in files}


def _as_last_given(head: Revision | None, language: Language) -> list[str]:
    """With their versions and extras, so that importing again changes nothing."""
    stated = language.header(head.source)[0].dependencies if head else ()
    return [one for one in stated if head and package_of(one) in head.grants.packages]


def _checked(text: str) -> str:
    try:
        if not (requirement := Requirement(text)).url:
            return str(requirement)
    except InvalidRequirement:
        pass
    raise ToolkilnError(f"{text[:100]!r} is not a package's name.\nWrite it like shapely or shapely==2.1.2.")


def _unapproved(name: str, about: str) -> Finding:
    return Finding(
        1,
        f"It needs the package {name} ({about}), which is not on the allowlist.",
        f"To agree, add --allow package={name}.",
    )
