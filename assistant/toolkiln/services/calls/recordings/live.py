"""Answers a test's requests from the server, holding back writes."""

import secrets
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from toolkiln.domain.tools import Revision
from toolkiln.domain.traffic import Exchange, Held, Hold, Recording, ShownRequest
from toolkiln.services.backend import StandIn
from toolkiln.services.calls.recordings.comparing import Made, differences
from toolkiln.services.calls.recordings.scrubbing import Scrubber
from toolkiln.services.calls.recordings.tape import Tape, listed
from toolkiln.services.connections import queries
from toolkiln_sandbox import limits
from toolkiln_sandbox.traffic import Request, Response, Withheld, compressions, decompressed

# A tool that writes from several tasks at once may reach the agreed request second.
_WAIT_FOR_AGREED_SECONDS = 1


class Live(Tape):
    """Sends reads. Of the writes, it sends or answers at most one, and stops the run at the next.

    A tool that needs approval may act through a GET. Its first request is held whatever it is, and a yes to that
    lets its other reads through.
    """

    is_online = True

    def __init__(
        self,
        revision: Revision,
        scrubber: Scrubber,
        hold: Hold | None,
        places: dict[str, str],
        *,
        send: bool,
        reply: Response | None,
        stand_in: StandIn | None,
    ) -> None:
        super().__init__(scrubber, hold.so_far if hold else Recording())
        self._places = places
        self._stand_in, self._needs_approval = stand_in, bool(revision.approval)
        self._may_read = not revision.approval or any(exchange.was_written for _, exchange in self._earlier)
        self._sent: list[int] = []
        self._shown = Made(hold.request, hold.at) if hold and (send or reply) else None
        self._reply = reply
        # These cannot be replayed, so the question said that going on opens them again.
        opened = [before.request for before, _ in self._earlier] + [hold.request] if hold and send else []
        self._direct = [request.url for request in opened if not request.is_readable]
        self._writing = threading.Condition()
        self._held: Made | None = None

    def answer(self, request: Request, send: Callable[[], Response], *, is_write: bool) -> Response:
        made = self._made(request)
        if earlier := self._take(made):
            return self._response(earlier)
        is_read = not is_write
        if is_read and request.method == queries.READ:
            return self._perform(made, send, is_write=False)
        if is_read and self._may_read:
            return self._perform(made, send, is_write=self._needs_approval)
        # Held while a write is under way, so that the run is not stopped before its reply is kept.
        with self._writing:
            is_another = bool(self._shown and any(differences(made, self._shown)))
            if is_another:
                self._writing.wait_for(lambda: not self._shown, _WAIT_FOR_AGREED_SECONDS)
            if is_read and self._may_read:
                return self._perform(made, send, is_write=True)
            if is_another or self._held or not (self._shown or self._reply):
                raise self._hold(made)
            reply, self._reply, self._shown = self._reply, None, None
            self._may_read |= not reply
            self._writing.notify_all()
            return self._perform(made, (lambda: reply) if reply else send, is_write=True, is_supplied=bool(reply))

    def allows_direct(self, endpoint: str) -> bool:
        with self._lock:
            if self._held or self._stand_in or endpoint not in self._direct:
                return False
            self._direct.remove(endpoint)
            request = ShownRequest(method="CONNECT", url=endpoint)
            if self._shown and self._shown.request.line == request.line and endpoint not in self._direct:
                self._shown = None
            self._exchanges.append(Exchange(request=request, at=time.time(), is_write=True, reason=""))
            return True

    def unreadable(self, endpoint: str) -> Withheld:
        with self._writing:
            return self._hold(Made(ShownRequest(method="CONNECT", url=endpoint), time.time()))

    def hold(self) -> Hold | None:
        if not self._held:
            return None
        request = self.scrubber.cleaned(Exchange(request=self._held.request, at=0, is_write=True)).request
        held = Held(**request.model_dump(), id=secrets.token_hex(8), notes=tuple(self._notes(self._held)))
        # What went before and was not asked for this time must still never be sent twice.
        done = [*self._exchanges, *(exchange for _, exchange in self._unused if exchange.request.is_readable)]
        return Hold(request=held, at=self._held.at, so_far=self._recording(done))

    @property
    def is_unanswered(self) -> bool:
        """The run was held before it made the request that the user has answered, so it has written nothing."""
        return bool(self._held and self._shown)

    def recording(self) -> Recording | None:
        """None if it is too large to keep."""
        exchanges = list(self._exchanges)
        size = sum(len(exchange.body) + len(exchange.request.body) for exchange in exchanges)
        is_unreadable = any(compressions(exchange.headers) and exchange.body for exchange in exchanges)
        if size > limits.RESULT_BYTES or is_unreadable or self.scrubber.is_overwhelmed:
            return None
        cleaned = list(map(self.scrubber.cleaned, exchanges))
        return self._recording(cleaned).model_copy(update={"shapes": self.scrubber.shapes(cleaned)})

    def sent_now(self, recording: Recording) -> list[Exchange]:
        """The writes that this run sent, as against those that an earlier one did."""
        return [recording.exchanges[place] for place in self._sent]

    def _recording(self, exchanges: list[Exchange]) -> Recording:
        course = self.course
        return Recording(exchanges=tuple(exchanges), seed=course.seed, readings=course.readings, places=self._places)

    def _perform(
        self, made: Made, send: Callable[[], Response], *, is_write: bool, is_supplied: bool = False
    ) -> Response:
        # Noted first, since a request whose reply is lost has still been sent.
        exchange = Exchange(request=made.request, at=made.at, is_write=is_write, is_supplied=is_supplied)
        with self._lock:
            place = len(self._exchanges)
            self._exchanges.append(exchange)
            if is_write and not is_supplied:
                self._sent.append(place)
                send = partial(self._stand_in, made.request) if self._stand_in else send
        try:
            response = decompressed(send(), limits.RESULT_BYTES)
            found = vars(response) | {"body": response.body.decode("latin-1")}
        except OSError as error:
            found = {"reason": str(error)}
        self._exchanges[place] = exchange = exchange.model_copy(update=found)
        return self._response(exchange)

    def _response(self, exchange: Exchange) -> Response:
        response = super()._response(exchange)
        with self._lock:
            self.scrubber.learn_from(exchange.request, response)
        return response

    def _hold(self, made: Made) -> Withheld:
        self._held = self._held or made
        return Withheld("held", "The test stopped at a write.")

    def _notes(self, held: Made) -> Iterable[str]:
        if self._shown and (changes := listed(differences(held, self._shown))):
            yield f"This is not the request that was shown before: {changes}."
        if not self._may_read:
            why = "This tool needs approval, so its first request waits, whatever it does."
            yield f"{why} If you send it, the test's later reads are sent without asking."
        for exchange in self._exchanges:
            if not exchange.request.is_readable:
                yield f"Sending it also repeats the connection to {exchange.request.url}, which cannot be recorded."
            elif exchange.is_write and not exchange.is_supplied:
                yield f"Sent already, and not sent again: {self.scrubber.redactor.text(exchange.request.line)}"
