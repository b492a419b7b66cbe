"""Reads what a message points at, and digests it as plain text for a model. Start at `digests`.

This runs inside the sandbox: it writes nothing, starts no process, and imports a library only when a format needs it.
"""

_PACKAGES = (
    "bs4",
    "chardet",
    "defusedxml",
    "et_xmlfile",
    "lxml",
    "markdownify",
    "openpyxl",
    "soupsieve",
    "typing_extensions",
    "yaml",
)

LIBRARIES: tuple[str, ...]
"""Every third-party module that this package needs at run time, directly or not. Some are files, and not folders."""


class Unreadable(Exception):
    """Says what happened, where, and what to do next."""


def __getattr__(name: str) -> tuple[str, ...]:
    if name != "LIBRARIES":
        raise AttributeError(name)
    from importlib.metadata import files

    # chardet's compiled code is a top-level module whose name differs from one release to the next.
    compiled = (file.name.partition(".")[0] for file in files("chardet") or () if "__mypyc." in file.parts[0])
    return (*_PACKAGES, *compiled)
