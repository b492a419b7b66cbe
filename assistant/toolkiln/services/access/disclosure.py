"""Who may see the values of a call. `secrets.py` decides what is a secret; this decides the rest.

| Reader                            | Gets                                                            |
| Whoever made the call; an admin   | The values                                                      |
| Any other author                  | Their shapes                                                    |
| The audit log, which is kept      | Shapes of errors, and the hosts of writes                       |
| A model on another machine        | Shapes, unless a person agreed to a question that said otherwise |
| Anything that is stored           | No value of a `SecretStr` parameter                             |
"""

import re
from typing import Any

from toolkiln.domain.activity import RecentCall
from toolkiln.domain.diffs import Comparison
from toolkiln.domain.records import AuditEntry
from toolkiln.domain.runs import Run
from toolkiln.masking.redaction import Redactor
from toolkiln.services.access import shapes
from toolkiln.services.access.secrets import Secrets
from toolkiln.services.backend import Service

_HIDDEN = "**********"
_WRITES_KEPT = 20
_PATH = re.compile(r"(?<=://)([^/\s]*)/.*(?= \(\w+\)$)", re.DOTALL)


class Disclosure(Service):
    def may_see(self, call: RecentCall) -> bool:
        return self._actor.has("admin") or self._actor.owns(call.actor, call.user)

    def recent_call(self, call: RecentCall, source: str) -> RecentCall:
        return call if self.may_see(call) else shape_of_call(call, source)

    def comparison(self, compared: Comparison, call: RecentCall, source: str) -> Comparison:
        if self.may_see(call):
            return compared
        runs = {side: run and shape_of_run(run, source) for side, run in (("old", compared.old), ("new", compared.new))}
        return compared.model_copy(update=runs | {"input": shapes.of_value(compared.input, source)})

    def audit_detail(self, run: Run) -> dict[str, Any]:
        detail: dict[str, Any] = {"blocked": run.blocked} if run.blocked else {}
        if writes := [f"{asked.method} {asked.url} ({asked.how})" for asked in run.requests if asked.is_write]:
            detail |= {"writes": writes[:_WRITES_KEPT], "not_sent": run.not_sent}
        if run.error:
            detail |= {"failure": run.failure, "error": run.error}
        detail = _without_values(detail)
        if run.error:
            detail["error"] = self._use(Secrets).for_audit(detail["error"])
        return detail

    def audit_entry(self, entry: AuditEntry) -> AuditEntry:
        """Rows are never rewritten, and the oldest may quote values."""
        if self._actor.has("admin") or self._actor.owns(entry.actor, entry.user):
            return entry
        return entry.model_copy(update={"detail": _without_values(entry.detail)})


def shape_of_call(call: RecentCall, source: str) -> RecentCall:
    return call.model_copy(update=_shapes(call, source) | {"is_repeatable": False})


def shape_of_run(run: Run, source: str) -> Run:
    return run.model_copy(
        update=_shapes(run, source)
        | {"output": "", "files": (), "requests": (), "held": None, "blocked": (), "user": None}
    )


def without_passwords(schema: dict[str, Any], run: Run) -> Run:
    """Masks `SecretStr` arguments wherever a run has them, but in its result, which its caller gets as it is."""
    input, redactor = hide_passwords(schema, run.input)
    if redactor is None:
        return run
    return run.model_copy(
        update={"input": input, "error": redactor.value(run.error), "output": redactor.text(run.output)}
    )


def hide_passwords(schema: dict[str, Any], input: dict[str, Any]) -> tuple[dict[str, Any], Redactor | None]:
    """The input without the values of `SecretStr` parameters and fields, and what masks those elsewhere."""
    if "'password'" not in str(schema):
        return input, None
    found: dict[str, str] = {}

    def hidden(part: Any, value: Any) -> Any:
        if not isinstance(part, dict):
            return value
        part = schema.get("$defs", {}).get(str(part.get("$ref")).rpartition("/")[2], part)
        if part.get("format") == "password" and value not in (None, _HIDDEN):
            found[f"password_{len(found) + 1}"] = str(value)
            return _HIDDEN
        for option in (*part.get("anyOf", ()), *part.get("oneOf", ())):
            value = hidden(option, value)
        if isinstance(value, dict):
            named, others = part.get("properties", {}), part.get("additionalProperties")
            return {key: hidden(named.get(key, others), item) for key, item in value.items()}
        return [hidden(part.get("items"), item) for item in value] if isinstance(value, list) else value

    return hidden(schema, input), Redactor(found)


def _shapes(call: Run | RecentCall, source: str) -> dict[str, Any]:
    return {
        "input": shapes.of_value(call.input, source),
        "result": shapes.of_value(call.result, source),
        "error": call.error and shapes.of_error(call.failure, call.error),
    }


def _without_values(detail: dict[str, Any]) -> dict[str, Any]:
    if "writes" in detail:
        detail = detail | {"writes": [_PATH.sub(r"\1", write) for write in detail["writes"]]}
    if "error" in detail:
        detail = detail | {"error": shapes.of_error(detail.get("failure"), detail["error"])}
    return detail
