"""Answers a test's requests from a recording."""

from collections.abc import Callable, Mapping, Sequence

from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Exchange, Recording
from toolkiln.services.calls.recordings.comparing import Made, differences
from toolkiln.services.calls.recordings.scrubbing import Scrubber, with_values
from toolkiln.services.calls.recordings.tape import Tape, listed
from toolkiln_sandbox.traffic import Request, Response, Withheld


class Replay(Tape):
    """Never sends. A read may be repeated; a write is answered as often as it was recorded."""

    is_online = False

    def __init__(
        self,
        revision: Revision,
        scrubber: Scrubber,
        recording: Recording | None,
        credentials: Mapping[str, str],
        given: str,
    ) -> None:
        super().__init__(scrubber, recording or Recording())
        shapes = recording.shapes if recording else {}
        scrubber.adopt(shapes)
        self._exists, self._values = recording is not None, {**shapes, **credentials}
        self._seen = [given, revision.source]
        # A file is read for real, so there a recording must not choose whose data that is.
        self.tester = recording.tester if recording and not revision.grants.read else ""
        self.refused: dict[str, None] = {}

    def answer(self, request: Request, send: Callable[[], Response], *, is_write: bool) -> Response:
        made = self._made(request)
        exchange = self._take(made, self._is_random) or self._read_again(made)
        if exchange is None:
            if request.scheme in ("http", "https"):
                self.refused[request.origin.partition("://")[2]] = None
            raise Withheld("unrecorded", self._lacks(made))
        self._seen.append(recorded := f"{exchange.headers}{exchange.body}")
        self.scrubber.meet_stand_ins(recorded)
        return with_values(self._response(exchange), self._values)

    def unreadable(self, endpoint: str) -> Withheld:
        self.refused[endpoint] = None
        return Withheld("unrecorded", f"The connection to {endpoint} cannot be recorded, since it cannot be read.")

    def skipped_write(self) -> str | None:
        line = next((before.request.line for before, exchange in self._unused if exchange.is_write), None)
        return line and f"The recording has a write that the tool no longer makes: {line}."

    def _read_again(self, made: Made) -> Exchange | None:
        for before, exchange in reversed(self._earlier):
            if not exchange.is_write and not any(differences(made, before, self._is_random)):
                self._exchanges.append(exchange)
                return exchange
        return None

    def _is_random(self, value: str) -> bool:
        return not any(value in text for text in self._seen)

    def _lacks(self, made: Made) -> str:
        line = made.request.line
        if not self._exists:
            return f"There is no recording for this input, so {line} was not sent."
        if not self._earlier:
            return f"The recording lacks {line}: this input made no request when it was recorded."
        candidates = [before for before, _ in self._earlier if before.route == made.route]
        changes: Sequence[list[str]] = [
            list(differences(made, before, self._is_random))
            for before in candidates or [(self._unused or self._earlier)[0][0]]
        ]
        closest = min(changes, key=len)
        return f"The recording lacks {line}: {listed(closest) or 'it is sent more often than it was recorded'}."
