"""Spans and metrics, by OpenTelemetry's conventions for generative AI. They hold names, counts and times, never text.

Unless an `OTEL_` variable is set, nothing of OpenTelemetry is imported, and these do nothing.
"""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from toolkiln.domain.conversations import Tokens
from toolkiln.domain.errors import ToolkilnError

if TYPE_CHECKING:
    from toolkiln.telemetry.exporting import Signals

Attributes = dict[str, str | int]

_signals: "Signals | None" = None


class Span:
    def __init__(self) -> None:
        self.attributes: Attributes = {}

    def note(self, attributes: Attributes) -> None:
        self.attributes |= attributes

    def fail(self, kind: str) -> None:
        self.attributes["error.type"] = kind


def start() -> str | None:
    """Returns why nothing will be sent, if that is against the operator's wish."""
    global _signals
    is_wanted = any(name.startswith("OTEL_") for name in os.environ)
    if _signals or not is_wanted or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    try:
        from toolkiln.telemetry.exporting import Signals

        _signals = Signals()
    except ImportError:
        return "An OTEL_ variable is set, and nothing is sent without toolkiln's `otel` extra: pip install '.[otel]'"
    except (ToolkilnError, ValueError) as error:
        return f"No telemetry is sent: {error}"
    return None


def flush() -> None:
    if _signals:
        _signals.flush()


def operation(kind: str, name: str, about: Attributes, *, is_parent: bool = True) -> AbstractContextManager[Span]:
    """A generator may be resumed in any context, so a span inside one is nobody's parent."""
    if _signals is None:
        return nullcontext(Span())
    return _recorded(_signals, f"{kind} {name}", about | {"gen_ai.operation.name": kind}, is_parent, ())


def stage(name: str, ends_with: type[Exception]) -> AbstractContextManager[Span]:
    """`ends_with` is an exception that is no failure."""
    if _signals is None:
        return nullcontext(Span())
    return _recorded(_signals, name, {"toolkiln.stage": name}, True, (ends_with,))


def of_tokens(used: Tokens | None) -> Attributes:
    return {"gen_ai.usage.input_tokens": used.input, "gen_ai.usage.output_tokens": used.output} if used else {}


@contextmanager
def _recorded(
    signals: "Signals", name: str, about: Attributes, is_parent: bool, harmless: tuple[type[Exception], ...]
) -> Iterator[Span]:
    (span := Span()).note(about)
    started = time.monotonic()
    with signals.span(name, span.attributes, is_parent=is_parent):
        try:
            yield span
        except Exception as error:
            # Its message may quote an argument.
            if not isinstance(error, harmless):
                span.fail(type(error).__name__)
            raise
        finally:
            signals.measure(time.monotonic() - started, span.attributes)
