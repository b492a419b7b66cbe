"""Saves an imported tool, so that what was made of it in the library outlasts an import that brings nothing new."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from toolkiln.domain.base import digest_of
from toolkiln.languages.headers import with_option
from toolkiln.languages.language import Language
from toolkiln.languages.pieces import stricter
from toolkiln.services.access.paths import Search
from toolkiln.services.backend import Service
from toolkiln.services.library.authoring import Authoring


class Reimporting(Service):
    def save(
        self,
        name: str,
        source: str,
        language: Language,
        origin: str,
        folders: Sequence[Path] = (),
        file: Path | None = None,
    ) -> None:
        """`origin` names where it comes from, for the user."""
        authoring, head, last = self._use(Authoring), self._store.tools.head(name), self._last_import(name)
        stated = language.header(source)[0].options.approval
        brought = {"source": digest_of(source), "approval": stated}
        if head and last and last["digest"] != head.digest:
            if last["source"] == brought["source"]:
                self._job.report(f"{name} has not changed in {origin}, so the library's v{head.version} stays.")
                return
            self._job.report(f"{name} starts from {origin} again, without the edits in v{head.version}.")
        is_the_librarys = head and head.approval != last.get("approval")
        if head and is_the_librarys and stricter(stated, head.approval) != stated:
            source = with_option(language, source, "approval", head.approval)
        draft = authoring.prepare(source, language, Search(folders), None, file)
        authoring.announce_packages(draft)
        with self._store.transaction():
            saved = authoring.save(draft)
            if (detail := brought | {"digest": saved.digest}) != last:
                self._audit("import", saved, detail=detail)

    def _last_import(self, name: str) -> dict[str, Any]:
        """Empty if there was none, or only of a tool that has been deleted since."""
        rows = self._store.audit.newest({"action": "import", "tool": name}, None, 1, 0)
        if rows and any(one.digest == rows[0].detail["digest"] for one in self._store.tools.history(name)):
            return rows[0].detail
        return {}
