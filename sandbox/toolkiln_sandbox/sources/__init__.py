"""Reads what a message points at, and digests it as plain text for a model. Start at `digests`.

This runs inside the sandbox: it writes nothing, starts no process, and imports a library only when a format needs it.
"""

LIBRARIES = (
    "bs4",
    "charset_normalizer",
    "defusedxml",
    "et_xmlfile",
    "jiter",
    "lxml",
    "markdownify",
    "openpyxl",
    "soupsieve",
    "typing_extensions",
    "yaml",
)
"""Every third-party module that this package needs at run time, directly or not."""


class Unreadable(Exception):
    """Says what happened, where, and what to do next."""
