"""The same tool, or the same attempt, in each language."""

import re
import textwrap

from tests.support import tools

REFUSED = re.compile(r"PermissionError|NotCapable|PermissionDenied|EACCES|EPERM|Requires \w+ access|os error (1|13)\)")


class Js(str):
    """The body of an async function in JavaScript. Plain text is Python's."""

    def format(self, **values):
        """Only `{name!r}` and `{name}` are filled in, so braces need no doubling."""
        pattern = rf"\{{({'|'.join(values)})(!r)?\}}"
        return Js(re.sub(pattern, lambda found: (repr if found[2] else str)(values[found[1]]), self))


def is_refused(outcome):
    return bool(REFUSED.search(outcome.error or ""))


def with_header(toml, code):
    return re.sub(r"(?m)^#", "//", tools.with_header(toml, "")) + code


def ts_tool(body, *, parameters="", above="", header="", name="probe"):
    """A documented tool around `body`."""
    names = [re.match(r"\w+", part)[0] for part in parameters.split(", ") if part and "ToolContext" not in part]
    comment = "".join(f" * @param {one} Something that the test supplies.\n" for one in names)
    code = f"{textwrap.dedent(above)}\n/**\n * Do what the test needs.\n{comment} * @returns A value.\n */\n"
    inside = textwrap.indent(textwrap.dedent(body).strip("\n"), "  ")
    return with_header(header, f"{code}export async function {name}({parameters}) {{\n{inside}\n}}\n")
