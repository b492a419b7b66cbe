"""What every tool may read: Python, its libraries and the data files that they expect."""

import mimetypes
import sys
import sysconfig
import zoneinfo
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from toolkiln_sandbox import sources
from toolkiln_sandbox.network import authorities

_SUPPLIED = (
    "toolkiln_sandbox",
    "h11",
    "pydantic",
    "pydantic_core",
    "annotated_types",
    "typing_extensions",
    "typing_inspection",
)
_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache", "/nix/store"),
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust"),
    *("/usr/share/ca-certificates", "/usr/local/share/ca-certificates", "/etc/ca-certificates"),
    *("/etc/localtime", "/etc/timezone", "/usr/share/zoneinfo", "/dev/urandom"),
)


def supplied_modules(*, with_readers: bool = False) -> dict[str, Path]:
    """Where the host keeps each module that the sandbox lends to tools. Only a look gets the readers' libraries."""
    locations = {}
    for name in (*_SUPPLIED, *(sources.LIBRARIES if with_readers else ())):
        spec = find_spec(name)
        assert spec is not None
        assert spec.origin is not None
        locations[name] = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
    return locations


def system_paths() -> list[Path]:
    paths = [
        sysconfig.get_path("stdlib"),
        Path(sys.base_prefix, sys.platlibdir),
        *_SYSTEM,
        *authorities.built_in(),
        *zoneinfo.TZPATH,
        *mimetypes.knownfiles,
    ]
    return [Path(path) for path in paths]


def outermost(paths: Iterable[Path]) -> list[str]:
    """The real paths that exist, less those inside another: each rule costs every run a system call."""
    real = {path.resolve() for path in paths if path.exists()}
    return sorted(str(path) for path in real if real.isdisjoint(path.parents))
