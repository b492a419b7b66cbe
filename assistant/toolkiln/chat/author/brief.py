"""What any author is told about writing tools here, be it toolkiln's model or a coding agent."""

from collections.abc import Iterable

from toolkiln.domain.connections import Connection
from toolkiln.languages.language import Language
from toolkiln.settings import Settings
from toolkiln_prompts import render
from toolkiln_sandbox.screen.header import variable_of

_MOST_CONNECTIONS = 30


def of_the_craft(language: Language, settings: Settings) -> str:
    return render(f"{language.runtime}/craft", packages=", ".join(language.allowed_packages(settings)))[0].text


def of_connections(language: Language, connections: Iterable[Connection]) -> str:
    lines = [
        f"- {one.name}: {one.in_words()}" + f", in {language.variable(variable_of(one.name))}" * one.is_api
        for one in list(connections)[:_MOST_CONNECTIONS]
    ]
    databases = render(f"{language.runtime}/databases")[0].text
    return render("connections", connections="\n".join(lines), databases=databases)[0].text if lines else ""
