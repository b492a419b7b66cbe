"""Makes tools of the operations in a connection's OpenAPI description, with no model."""

from collections import Counter

from toolkiln.domain.errors import NotFound, Refused, ToolkilnError
from toolkiln.languages.headers import with_options
from toolkiln.languages.python import PYTHON
from toolkiln.services.backend import Service
from toolkiln.services.connections.registry import Connections
from toolkiln.services.connections.urls import base_of
from toolkiln.services.library.importing import LeftOut
from toolkiln.services.library.reimporting import Reimporting
from toolkiln.services.looks import Looks
from toolkiln_sandbox.findings import Finding, Unacceptable

_MOST_UNASKED = 20


class ApiImporting(Service):
    def run(self, name: str, only: list[str] | None) -> tuple[list[str], LeftOut]:
        from toolkiln.languages.python.operations import left_out, tool_for

        connection = self._use(Connections).get(name)
        if not connection.spec:
            raise ToolkilnError(f"{connection.name} has no OpenAPI description. Add it again, with --spec.")
        found = self._use(Looks).operations_of(connection.name, only, _MOST_UNASKED)
        listed = found["operations"]
        known = {one[key] for one in listed for key in ("id", "name")}
        if unknown := [one for one in only or () if one not in known]:
            raise NotFound.among("operation", unknown[0], known, "With no --only, they are listed.")
        if not (chosen := [one for one in listed if "method" in one]):
            heading = (
                f"Nothing was imported, since {connection.name} has {len(listed):,} operations. Choose with --only:"
            )
            raise ToolkilnError("\n".join([heading, *(f"{one['id']}  {one['title']}" for one in listed)]))
        # A URL with a path of its own is taken to be the API's base already.
        base = "" if base_of(connection.url).path.strip("/") else found["base"].rstrip("/")
        added, refused = [], LeftOut()
        times = Counter(one["name"] for one in chosen)
        for one in chosen:
            try:
                if times[one["name"]] > 1:
                    raise Refused(
                        [Finding(1, "Several operations would have this name.", "Import one, and rename it.")]
                    )
                function, code = tool_for(one, connection.name, base)
                options = {"connections": [connection.name], "approval": one["method"] not in ("get", "head")}
                options |= {"name": one["name"]} if one["name"] != function else {}
                self._use(Reimporting).save(one["name"], with_options(PYTHON, code, options), PYTHON, "the description")
                added.append(one["name"])
                if lacking := left_out(one):
                    self._job.report(
                        f"{one['name']} cannot send {', '.join(lacking)}. Ask chat for an edit if it must."
                    )
            except (Unacceptable, Refused) as problem:
                refused[one["name"]] = problem.findings
        return added, refused
