"""The fork server's first lines, run as a script with `python -P -S`.

With no `site`, only the standard library can be imported. This adds the tool's packages and the few that
toolkiln supplies, one by one, so that a tool never sees the rest of the host's environment.
"""

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from types import ModuleType


class SuppliedFinder:
    def __init__(self, locations: dict[str, str]) -> None:
        self._locations = locations

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Straight to the file, since a child may not list the folder that holds it."""
        if (location := self._locations.get(name)) is None:
            return None
        return spec_from_file_location(name, f"{location}/__init__.py" if os.path.isdir(location) else location)


if __name__ == "__main__":
    config = json.loads(sys.argv.pop())
    sys.meta_path.insert(0, SuppliedFinder(config["supplied"]))
    sys.path.extend(config.get("path", ()))

    from toolkiln_sandbox.guest.server import ForkServer

    ForkServer(config).serve()
