"""Gives a tool another name. The name is in each version's header, so every digest changes with it."""

import re

from toolkiln import languages
from toolkiln.domain.actors import Actor
from toolkiln.domain.errors import Conflict, ToolkilnError
from toolkiln.domain.tools import Revision, Tool, title_from
from toolkiln.languages.headers import with_option
from toolkiln.services.access.clearance import Clearance
from toolkiln.services.backend import Service
from toolkiln.services.calls import built_in
from toolkiln.services.calls.toolbox import Toolbox
from toolkiln.services.conversations.approvals import Questions
from toolkiln_sandbox.screen import header


class Renaming(Service):
    def rename(self, tool: Tool, new: str) -> list[str]:
        """Inside the transaction that read `tool`. Returns a warning for each place that still has the old name."""
        self._check_free(tool, new)
        versions = [(revision, _renamed(revision, new)) for revision in self._store.tools.history(tool.name)]
        self._store.tools.rename(tool.name, new, versions)
        # Only a comment has changed, so an admin's consent still holds. The old source must not come back cleared.
        for before, after in versions:
            self._store.clearances.move(before.digest, after.digest)
        self._close_questions(tool.name, new)
        for name in (tool.name, new):
            self._audit("rename", tool=name, version=tool.version, detail={"from": tool.name, "to": new})
        mention = re.compile(rf"(?<![\w-]){re.escape(tool.name)}(?![\w-])")
        return [
            f"The instructions of the {agent} agent still say {tool.name}."
            for agent in tool.agents
            if mention.search(self._agent(agent).instructions)
        ]

    def _check_free(self, tool: Tool, new: str) -> None:
        if not header.TOOL_NAME.fullmatch(new):
            raise ToolkilnError(f"{new[:80]!r} cannot be a tool's name. Use up to 64 letters, digits, _ and -.")
        if self._store.tools.head(new):
            raise Conflict(f"A tool named {new} exists already. Choose another name.")
        if new in built_in.NAMES:
            raise Conflict(f"{new} is the name of a built-in tool. Choose another name.")
        for agent in tool.agents:
            if any(offer.name == new for offer in self._use(Toolbox).offers(agent)):
                raise Conflict(
                    f"The {agent} agent has a server's tool or an interpreter named {new}. Choose another name."
                )

    def _close_questions(self, old: str, new: str) -> None:
        """A yes must not reach whatever takes the old name next."""
        for question in self._store.pending.open():
            if question.subject.get("tool") == old:
                self._use(Questions).expire(question)
                if question.kind == "review" and not question.subject["in_chat"]:
                    # Asked again for its author: an admin who renames a tool has not thereby read it.
                    author = Actor(name=question.actor, role=question.role)
                    Clearance(self._backend, author).on_save(self._head(new))


def _renamed(revision: Revision, name: str) -> Revision:
    language = languages.named(revision.language)
    stated_title = language.header(revision.source)[0].options.title
    changes = {
        "name": name,
        "title": stated_title or title_from(name),
        "source": with_option(language, revision.source, "name", name),
        # So that an error's line number is that of the source.
        "code": with_option(language, revision.code, "name", name),
    }
    # Not a copy, which would keep the cached digest.
    return Revision.model_validate(revision.model_dump() | changes)
