"""What every child does first, whichever guest it is to be."""

import os
import resource
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NoReturn, Protocol

from toolkiln_sandbox.guest import wire
from toolkiln_sandbox.guest.walls import view
from toolkiln_sandbox.guest.walls.confinement import Confinement


class Birth:
    def __init__(self, channel: int, output: int, folder: str, request: dict[str, Any], walls: Confinement) -> None:
        os.setpgid(0, 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        self.channel, self.folder, self._walls = socket.socket(fileno=channel), folder, walls
        copies, granted = request["copies"], request["read"]
        self.read: dict[str, str] = {written: (copies or "") + real for written, real in granted.items()}
        self.full_paths = [*filter(os.path.isabs, granted), *granted.values()]
        places = {real: real for real in granted.values()} | granted
        self._moved = {name: copies + real for name, real in places.items() if copies and os.path.isabs(name)}
        # A relative path is a link in the scratch folder, and so finds a copy by itself.
        self._must_move = any(map(os.path.isabs, granted))
        self.imports: list[str] = request["imports"]
        self.rehearse: bool = request["rehearse"]
        self.has_only_deno_for_a_wall = walls.are_denos_alone
        self.hello = {"pid": os.getpid(), "scratch": folder}

    @contextmanager
    def confining(self, *kept: int) -> Iterator[None]:
        """The block makes the scratch folder. After it the process is confined, or the host has been told why not.

        Of its descriptors, only the channel and `kept` stay open.
        """
        try:
            yield
            if self._moved and (self._must_move or view.is_possible()):
                self._walls.show(self._moved, self.folder, self.read.values())
            self._walls.apply(self.folder, self.read.values())
            beyond_all = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 65536)
            for below, above in pairwise(sorted([2, self.channel.fileno(), *kept, beyond_all])):
                os.closerange(below + 1, above)
            self._walls.seal()
        except OSError as error:
            wire.send(self.channel, {"unready": str(error)})
            raise


class Guest(Protocol):
    """Made once in the fork server, from the server's configuration."""

    def preload(self, modules: list[str], walls: Confinement) -> None:
        """In the server, before it forks."""

    def live(self, birth: Birth) -> NoReturn:
        """In a child: take one job from the host, and answer."""
