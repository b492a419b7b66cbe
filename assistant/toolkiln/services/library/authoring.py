"""From source text to a stored revision."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolkiln import languages
from toolkiln.domain.base import digest_of, storable
from toolkiln.domain.errors import Conflict, Refused, ToolkilnError
from toolkiln.domain.folders import Lock
from toolkiln.domain.grants import Grants
from toolkiln.domain.tools import Revision, title_from
from toolkiln.languages import docs, needs
from toolkiln.languages.headers import with_options
from toolkiln.languages.language import Language
from toolkiln.masking import secrets
from toolkiln.services.access import paths
from toolkiln.services.access.clearance import Clearance
from toolkiln.services.access.paths import Search
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service
from toolkiln.services.library import sources
from toolkiln_sandbox.findings import Finding
from toolkiln_sandbox.policy import Policy, Program, RuntimeName
from toolkiln_sandbox.runtimes.commands import InstallFailed
from toolkiln_sandbox.screen import Screened, header
from toolkiln_sandbox.screen.source import normalise

_NOWHERE = Search()
_DEFAULT_CATEGORY = "general"


class Authoring(Service):
    def take_in(self, given: sources.Source, folders: Sequence[Path], language: str | None = None) -> Revision:
        """Prepare text, a file or a live function."""
        text = sources.text_of(given, self._backend.settings.allowed_packages)
        file = given if isinstance(given, Path) else None
        return self.prepare(
            text, sources.language_of(given, text, language), Search(folders), sources.name_from_file(given), file
        )

    def prepare(
        self,
        source: str,
        language: Language | None = None,
        search: Search = _NOWHERE,
        name_for_main: str | None = None,
        file: Path | None = None,
        lock: Lock | None = None,
    ) -> Revision:
        """Screen `source`, install its packages and describe it. Nothing is stored but a refusal's findings.

        A relative path in `read` is looked for as `search` says. If it is not there, it stays where the tool's
        last revision fixed it, and a new one is taken from the working folder.
        """
        language = language or languages.of_text(source)
        with self._auditing_refusal(source):
            screened = _with_main_named(self._screened(source, language, file), language, name_for_main)
            return self._revision(screened, language, search, lock)

    def packages_to_grant(self, source: str, language: Language, agreed: Grants) -> dict[str, str]:
        """Those that `prepare` would install and that nobody has agreed to, each with what its index says of it.

        Raises `Refused` as `prepare` does.
        """
        with self._auditing_refusal(source):
            screened = self._screened(source, language, None)
            new = Grants(packages=screened.unlisted).beyond(agreed | self.granted(screened.entry.name)).packages
            try:
                return self._about(new, screened.requirements, language)
            except InstallFailed as failure:
                raise Refused([Finding(screened.header.line_of(new[0]), *str(failure).partition("\n")[::2])]) from None

    def announce_packages(self, draft: Revision, lock: Lock | None = None) -> dict[str, str]:
        """Whoever names a package has agreed to it. They see what it is before it first runs with the tool's grants.

        A `lock` chooses the versions, and may name packages that no dependency does. Returns what was said of each.
        """
        language, head = languages.named(draft.language), self.head(draft.name)
        new, requirements = [*draft.grants.beyond(self.granted(draft.name)).packages], [*draft.requirements]
        with self._backend.sandboxed():
            if lock and lock.packages == draft.packages and not (head and head.packages == lock.packages):
                new += lock.beyond(self._resolve(language.runtime, draft.requirements))
                requirements += lock.pins_of(new)
            facts = self._about(new, requirements, language)
        for name, about in facts.items():
            self._job.report(f"{draft.name} uses the package {name} ({about})")
        return facts

    def with_header(
        self,
        source: str,
        language: Language,
        earlier: str | None,
        inputs: list[str],
        agreed: Grants,
        *,
        approval: bool = False,
    ) -> str:
        """Declare what the code needs, and keep what the header of its `earlier` form said.

        `inputs` are the texts in its examples, which may be URLs or paths too. Of `agreed`, it gets what it mentions.
        """
        source = with_options(language, source, {"approval": True}) if approval else source
        if earlier:
            was_in = languages.of_text(earlier, language)
            before = was_in.header(earlier)[0]
            kept = before.options.model_dump(exclude_unset=True, exclude={"entry"})
            source = with_options(language, source, kept, before.dependencies * (was_in.runtime == language.runtime))
        connections = {one.name: one.is_api for one in self._store.connections.all()}
        return with_options(language, source, needs.of(language, source, inputs, self._is_file, connections, agreed))

    def with_docs(self, draft: Revision, fresh: docs.Docs) -> Revision:
        """Fill the gaps in its documentation, and keep the author's own words."""
        language = languages.named(draft.language)
        written = language.docs(language.screen(draft.source, self._backend.settings), draft.input_schema)
        source = language.with_docs(draft, docs.mended(written, fresh))
        return self.prepare(source, language) if language.parses(source) else draft

    def still_to_grant(self, draft: Revision, agreed: Grants) -> Grants:
        """What an unsaved draft needs this actor's leave for. An author can give none, so there a review decides."""
        return draft.grants.beyond(agreed | self.granted(draft.name)) if self._actor.has("admin") else Grants()

    def save(self, draft: Revision, *, on_top_of: str | None = None) -> Revision:
        """Make `draft` its tool's head, unless it is already. An admin's saving is the consent to its grants."""
        self._actor.require("author", "add or edit tools")
        with self._store.transaction():
            head = self._store.tools.head(draft.name)
            clearance = self._use(Clearance)
            if head and (head.digest, head.grants.links) == (draft.digest, draft.grants.links):
                clearance.on_save(head)
                return head
            if on_top_of is not None and on_top_of != (head.digest if head else ""):
                raise Conflict(f"{draft.name} was changed elsewhere in the meantime. Look at it, then ask again.")
            clearance.refuse_going_back(draft)
            added = draft.grants.beyond(self.granted(draft.name))
            revision = draft.model_copy(update={"version": self._store.tools.next_version(draft.name)})
            self._store.tools.add(revision, self._actor.name)
            detail = {"digest": revision.digest, "granted": added.in_words()}
            self._audit("edit" if head else "add", revision, detail=detail)
            clearance.on_save(revision)
        return revision

    def head(self, name: str) -> Revision | None:
        return self._store.tools.head(name)

    def names(self) -> list[str]:
        """The most recently changed first."""
        return self._store.tools.names()

    def granted(self, name: str) -> Grants:
        """What the tool has been allowed so far."""
        live, head = self._store.tools.live(name), self._store.tools.head(name)
        return (live.grants if live else Grants()) | (head.grants if head else Grants())

    def _is_file(self, text: str) -> bool:
        """Only an admin's answer depends on which files this machine holds."""
        if self._actor.has("admin"):
            return bool(paths.find(text, [Path.cwd()]))
        return Path(text).is_absolute() and bool(Path(text).suffix)

    @contextmanager
    def _auditing_refusal(self, source: str) -> Iterator[None]:
        self._actor.require("author", "add or edit tools")
        try:
            yield
        except Refused as refusal:
            findings = self._use(Secrets).scrub_findings(refusal.findings, source)
            self._audit("screen", outcome="refused", detail={"digest": digest_of(source), "findings": findings})
            raise

    def _screened(self, source: str, language: Language, file: Path | None) -> Screened:
        with self._backend.sandboxed():
            screened = language.screen(source, self._backend.settings, file)
        findings = self._over_the_ceiling(screened) + self._secrets_in(source, language)
        if findings := findings + self._masks_in(screened, language) + self._not_theirs_to_install(screened):
            raise Refused(findings)
        return screened

    def _revision(self, screened: Screened, language: Language, search: Search, lock: Lock | None) -> Revision:
        entry, options = screened.entry, screened.header.options
        grants, packages = self._grants(screened, search), self._packages(screened, language.runtime, lock)
        program = Program(screened.code, entry.function, screened.imports, packages, language.runtime)
        schema = self._describe(program, screened)
        written = language.docs(screened, schema)
        schema = docs.described(schema, written)
        return Revision(
            name=entry.name,
            language=language.name,
            source=screened.source,
            code=program.code,
            entry=program.entry,
            imports=program.imports,
            requirements=screened.requirements,
            packages=program.packages,
            grants=grants,
            timeout=options.timeout,
            memory_mb=options.memory_mb,
            approval=options.approval,
            title=options.title or title_from(entry.name),
            category=options.category or _DEFAULT_CATEGORY,
            description=storable(written.description),
            input_schema=schema,
            missing_docs=docs.missing(written, schema),
            warnings=docs.warnings(written, schema),
        )

    def _over_the_ceiling(self, screened: Screened) -> list[Finding]:
        header, settings = screened.header, self._backend.settings
        return [
            Finding(
                header.line_of(key),
                f"`{key}` is above the ceiling of {ceiling:g}.",
                f"Lower it, or have the operator raise TOOLKILN_MAX_{key.upper()}.",
            )
            for key, ceiling in (("timeout", settings.max_timeout), ("memory_mb", settings.max_memory_mb))
            if getattr(header.options, key) > ceiling
        ]

    def _secrets_in(self, source: str, language: Language) -> list[Finding]:
        return [
            Finding(
                sighting.line,
                f"This looks like a secret: {sighting.hint}.",
                f"Store it with `toolkiln credentials set {sighting.suggested_name}`, list that under `credentials` "
                f"and read {language.variable(sighting.suggested_name)}. "
                f"Or end the line with `{language.comment} {secrets.NOT_A_SECRET}`.",
            )
            for sighting in self._use(Secrets).in_code(normalise(source))
        ]

    def _masks_in(self, screened: Screened, language: Language) -> list[Finding]:
        return [
            Finding(
                line,
                f"[{name}] is a mask that stands for a hidden value, and the tool would use it as the value.",
                f"Read {language.variable(name)} instead. "
                f"Or end the line with `{language.comment} {secrets.NOT_A_SECRET}`.",
            )
            for line, name in self._use(Secrets).masks_in_code(screened.code, language)
        ]

    def _not_theirs_to_install(self, screened: Screened) -> list[Finding]:
        """A package is installed before a review could be asked for, so only an admin brings in a new one."""
        if not screened.unlisted or self._actor.has("admin"):
            return []
        fix = "Ask an admin to add the tool, or the operator to put the package on the allowlist."
        new = Grants(packages=screened.unlisted).beyond(self.granted(screened.entry.name)).packages
        return [Finding(1, f"The package {name} is not on the allowlist.", fix) for name in new]

    def _about(self, names: Sequence[str], requirements: Sequence[str], language: Language) -> dict[str, str]:
        if not names:
            return {}
        return self._backend.environments.about(language.runtime, names, requirements, self._job.cancel)

    def _resolve(self, runtime: RuntimeName, requirements: Sequence[str]) -> tuple[str, ...]:
        return self._backend.environments.resolve(runtime, requirements, self._job.report, self._job.cancel)

    def _grants(self, screened: Screened, search: Search) -> Grants:
        header, before = screened.header, self.granted(screened.entry.name)
        options, read, findings = header.options, {}, []
        links: dict[str, str] = {}
        for written in options.read:
            place, problem = self._place_of(written, before, search)
            if place and not problem:
                read[written] = place.real
                links |= {written: place.link} if place.link else {}
            else:
                reason = f"The tool may not read {written}: {problem}."
                findings.append(Finding(header.line_of(written), reason, "Name the file or folder that it needs."))
        if findings:
            raise Refused(findings)
        hosts = tuple(dict.fromkeys(options.hosts))
        internal = [host for host in hosts if host in before.internal_hosts or self._backend.egress.is_internal(host)]
        return Grants(
            hosts=hosts,
            internal_hosts=tuple(internal),
            credentials=tuple(options.credentials),
            connections=tuple(dict.fromkeys(options.connections)),
            read=read,
            links=links,
            read_posts=tuple(options.read_posts),
            packages=screened.unlisted,
        )

    def _place_of(self, written: str, before: Grants, search: Search) -> tuple[paths.Place | None, str | None]:
        """The path to grant, or why there is none. Only an admin's answer depends on what the server holds."""
        earlier = paths.Place(before.read[written], before.links.get(written)) if written in before.read else None
        if self._actor.has("admin"):
            if earlier and search.is_only_for_new:
                if not Path(earlier.real).exists():
                    return None, f"it was granted as {earlier.real}, which no longer exists"
                return earlier, paths.objection(earlier.real, self._backend)
            if place := paths.find(written, search.folders) or earlier or paths.find(written, [Path.cwd()]):
                return place, paths.objection(place.real, self._backend)
            return None, f"it does not exist in {Path.cwd()}"
        if earlier or Path(written).is_absolute():
            return earlier or paths.Place(os.path.normpath(written)), None
        return None, "it is not a full path on the server"

    def _packages(self, screened: Screened, runtime: RuntimeName, lock: Lock | None) -> tuple[str, ...]:
        requirements, head = screened.requirements, self.head(screened.entry.name)
        with self._backend.sandboxed():
            if lock and lock.requirements == requirements and not (head and head.packages == lock.packages):
                # A package is installed before any review, so an author's lock may choose versions and add no package.
                if not self._actor.has("admin"):
                    lock.refuse_beyond(self._resolve(runtime, requirements))
                pins = lock.packages
            elif head and (languages.named(head.language).runtime, head.requirements) == (runtime, requirements):
                # An edit keeps its tool's versions until its requirements change.
                pins = head.packages
            else:
                return self._resolve(runtime, requirements)
            self._backend.environments.install(runtime, pins, self._job.report, self._job.cancel)
        return pins

    def _describe(self, program: Program, screened: Screened) -> dict[str, Any]:
        options = screened.header.options
        # Digits also pass for a port, JSON, hex and base64, in case the file parses one as it loads.
        placeholders = dict.fromkeys([*options.credentials, *header.variables_of(options.connections)], "1234")
        placeholders |= {header.variable_of(name): "https://connection.invalid" for name in options.connections}
        policy = Policy(options.timeout, options.memory_mb, environment=placeholders)
        with self._backend.sandboxed() as sandbox:
            outcome = sandbox.describe(program, policy, self._job.cancel)
        match outcome.value:
            case {"properties": dict(parts), "required": list(), "additionalProperties": _} if all(
                isinstance(part, dict) and isinstance(part.get("description", ""), str) for part in parts.values()
            ):
                return dict(outcome.value)
        if outcome.failure == "cancelled":
            raise ToolkilnError(outcome.error)
        reason, *rest = (outcome.error or "It gave no usable schema.").split("\n")
        advice = " ".join(line for line in rest if not line.startswith("  line "))
        line = outcome.line or screened.entry.line
        raise Refused([Finding(line, f"The tool does not load: {reason.removesuffix('.')}.", advice or "Correct it.")])


def _with_main_named(screened: Screened, language: Language, name: str | None) -> Screened:
    """The name goes into the header, and so into the digest. The code keeps the line numbers of the user's file."""
    entry = screened.entry
    if not name or name == entry.name or screened.header.options.name or {entry.name, entry.function} != {"main"}:
        return screened
    return replace(
        screened, source=with_options(language, screened.source, {"name": name}), entry=replace(entry, name=name)
    )
