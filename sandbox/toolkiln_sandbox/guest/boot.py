"""The fork server's first lines, run as a script with `python -P -S`.

With no `site`, only the standard library can be imported. This adds the tool's packages and the few that
toolkiln supplies, one by one, so that a tool never sees the rest of the host's environment.
"""

import json
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


class SuppliedFinder:
    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


if __name__ == "__main__":
    config = json.loads(sys.argv.pop())
    sys.meta_path.insert(0, SuppliedFinder(config["supplied"]))
    sys.path.extend(config.get("path", ()))

    from toolkiln_sandbox.guest.server import ForkServer

    ForkServer(config).serve()
