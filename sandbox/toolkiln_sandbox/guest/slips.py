"""Tells a mistake in a tool's code from an error that it means to raise. Exports ship this, so it stands alone."""

import dis
import re
from types import TracebackType

_RAISE = dis.opmap["RAISE_VARARGS"]
_MISTAKES = (NameError, AttributeError, ImportError, TypeError, RecursionError)
_NOT_RAISABLE = re.compile(r"must derive from BaseException|__init__\(\) missing")


def is_slip(error: BaseException, filename: str, source: str) -> bool:
    """`filename` is the name that `source` was compiled under."""
    if isinstance(error, BaseExceptionGroup):
        return any(is_slip(member, filename, source) for member in error.exceptions)
    # `except Exception: raise ValueError(...)` does not make a misspelt name right.
    hidden = error.__cause__ or error.__context__
    return _is_mistake(error, filename, source) or (
        isinstance(hidden, NameError) and _is_mistake(hidden, filename, source)
    )


def _is_mistake(error: BaseException, filename: str, source: str) -> bool:
    own = last = None
    step = error.__traceback__
    while step:
        own = step if step.tb_frame.f_code.co_filename == filename else own
        last, step = step, step.tb_next
    if own is None or last is None:
        return False
    if _is_at_raise(own):
        return type(error) is TypeError and bool(_NOT_RAISABLE.search(str(error)))
    if _is_building_an_error(own, source):
        return True
    # A library raises TypeError on purpose, for a value that it refuses.
    return isinstance(error, _MISTAKES) and not (isinstance(error, TypeError) and _is_at_raise(last))


def _is_at_raise(step: TracebackType) -> bool:
    return step.tb_frame.f_code.co_code[step.tb_lasti] == _RAISE


def _is_building_an_error(step: TracebackType, source: str) -> bool:
    """Whether it failed inside a `raise` statement, before that had anything to raise."""
    code, lines = step.tb_frame.f_code, source.split("\n")
    spans = [
        ((line or 1, column or 0), (end_line or 1, end_column or 0))
        for line, end_line, column, end_column in code.co_positions()
    ]
    failed_at = spans[step.tb_lasti // 2][0]
    return any(
        start < failed_at < end and lines[start[0] - 1].encode().startswith(b"raise", start[1])
        for operation, (start, end) in zip(code.co_code[::2], spans, strict=True)
        if operation == _RAISE
    )
