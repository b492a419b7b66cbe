"""Services block, so screens call them in threads, from workers whose errors reach the user."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from textual.widget import Widget

from toolkiln.domain.errors import explanation


@contextmanager
def explained(tell: Callable[[str], object]) -> Iterator[None]:
    """Hands any error to `tell` in words, since one that left a worker would end the app."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        tell(explanation(error))


def start(owner: Widget, work: Callable[[], Awaitable[object]], *, replacing: str = "") -> None:
    """Run `work` for as long as `owner` lives. It cancels earlier work that has the same `replacing`."""

    async def guarded() -> None:
        with explained(lambda problem: owner.notify(problem, severity="error", timeout=10)):
            await work()

    # A function, not a coroutine: work that is replaced before it begins would never be awaited.
    owner.run_worker(guarded, group=replacing or "default", exclusive=bool(replacing))  # type: ignore[arg-type]
