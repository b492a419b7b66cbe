"""Words for what went wrong inside a tool, with its own lines and none of ours."""

import errno
import traceback
from typing import Any

from toolkiln_sandbox import limits
from toolkiln_sandbox.guest import slips
from toolkiln_sandbox.outcome import RunFailed

MODULE = "__tool__"
FILENAME = "<tool>"

_FRAMES_SHOWN = 4
_MESSAGE_CHARACTERS = 4000


class Rejected(RunFailed):
    """The tool's signature, arguments or result cannot be used."""


def explain(error: BaseException, stage: str, code: str, memory_mb: int) -> dict[str, Any]:
    """The reply for a job that raised."""
    if isinstance(error, Rejected):
        return {"failure": error.failure, "error": str(error)}
    cause = _wrapped_in(error)
    frames = list(traceback.walk_tb(error.__traceback__))
    frames += traceback.walk_tb(cause.__traceback__) if cause is not error else []
    own = [(frame.f_code.co_name, line) for frame, line in frames if frame.f_code.co_filename == FILENAME]
    raised_in = frames[-1][0].f_globals.get("__name__")
    is_slip = not isinstance(cause, MemoryError) and slips.is_slip(error, FILENAME, code)
    # Frees whatever the tool was holding, in case memory has run out.
    del frames
    traceback.clear_frames(error.__traceback__)
    traceback.clear_frames(cause.__traceback__)

    if isinstance(cause, MemoryError) or getattr(cause, "errno", None) == errno.ENOMEM:
        failure, summary = "limit", limits.out_of_memory(memory_mb)
    elif getattr(cause, "errno", None) == errno.EFBIG:
        failure, summary = "limit", limits.SCRATCH_FULL
    else:
        failure, summary = stage, _summary(cause) + _advice(cause, stage, raised_in)
        summary += f"\nIt came inside {_summary(error)}" if cause is not error else ""
    lines = code.split("\n")
    shown = list(dict.fromkeys(own))[-_FRAMES_SHOWN:]
    where = [f"  line {line}, in {name}: {lines[line - 1].strip()[:200]}" for name, line in shown if line]
    text = "\n".join([summary, *where])
    return {"failure": failure, "error": text, "line": own[-1][1] if own else None, "is_slip": is_slip}


def _wrapped_in(error: BaseException) -> BaseException:
    """A task group and tenacity's retry say only that something failed."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return (type(error).__module__ == "tenacity" and error.__cause__) or error


def _summary(error: BaseException) -> str:
    text = "".join(traceback.format_exception_only(error)).strip().removeprefix(f"{MODULE}.")
    if len(text) <= _MESSAGE_CHARACTERS:
        return text
    # Between words where there are any, since the first few characters of a secret would get past redaction.
    space = text.rfind(" ", _MESSAGE_CHARACTERS - 200, _MESSAGE_CHARACTERS)
    kept = text[: space if space > 0 else _MESSAGE_CHARACTERS]
    return f"{kept} [{len(text) - len(kept):,} more characters]"


def _advice(error: BaseException, stage: str, raised_in: str | None) -> str:
    if isinstance(error, KeyError) and raised_in == "os":
        return f"\nTools see no environment variables. Add {error} to `credentials` under [tool.toolkiln]."
    if isinstance(error, SystemExit):
        return "\nA tool returns its result or raises an error; it must not exit."
    if type(error).__name__ == "OperationalError" and _needs_a_connection(error):
        return (
            "\nA database's own driver cannot open it from the sandbox. Add it with `toolkiln connections add`, "
            "list it under `connections`, and use ToolContext.query."
        )
    if not isinstance(error, OSError):
        return ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "\nThe disk that holds the scratch folder is full. Free some space, or set TMPDIR to another folder."
    if stage == "load":
        return "\nFiles and the network are closed while a tool loads. Move this into the function."
    if error.errno in (errno.EACCES, errno.ENOENT) and error.filename:
        return (
            "\nA tool can write only in its scratch folder, and read only there and in the paths listed in "
            f"`read` under [tool.toolkiln]. To read it, add {str(error.filename)!r} to that list."
        )
    if error.errno == errno.EPERM:
        return "\nThe sandbox does not let a tool start programs, open raw sockets or change file modes."
    return ""


def _needs_a_connection(error: BaseException) -> bool:
    """SQLite must write beside a file in WAL mode, and PostgreSQL's drivers open their own sockets."""
    if type(error).__module__ == "sqlite3":
        return "readonly database" in str(error) or "unable to open database" in str(error)
    return type(error).__module__.startswith("psycopg")
