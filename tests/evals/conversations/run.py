"""Holds each conversation as `toolkiln chat --yes -m ... -m ...` would, and judges what its home holds afterwards.

It uses whatever model the environment names. Each result is kept in .eval_cache/conversations/RUN, with the events and the
model's replies, so a failure can be read and an interrupted run goes on where it stopped.
"""

import argparse
import asyncio
import json
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import aclosing, chdir, contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parents[3]))

from tests.evals.conversations import cases
from tests.evals.conversations.judge import Holdings, Outcome, judge
from tests.evals.replies import KeptReplies
from tests.evals.run import KEPT
from toolkiln import Workshop
from toolkiln.cli.headless import is_covered_by_yes
from toolkiln.domain.errors import ModelError
from toolkiln.model import CutOff, TooLong

MOST_QUESTIONS = 20


class Overheard:
    """A model whose requests and replies join a transcript."""

    def __init__(self, model, transcript):
        self._model, self._transcript = model, transcript
        self.outage = None

    def __getattr__(self, name):
        return getattr(self._model, name)

    def make_ready(self, *arguments, **options):
        with self._noting_outages():
            self._model.make_ready(*arguments, **options)

    async def stream(self, request):
        asked = [message.content for message in request.messages[request.fixed_messages :]]
        entry = {"type": "model", "purpose": request.purpose, "asked": asked, "reply": ""}
        self._transcript.append(entry)
        with self._noting_outages():
            async with aclosing(self._model.stream(request)) as pieces:
                async for piece in pieces:
                    entry["reply"] += piece
                    yield piece

    @contextmanager
    def _noting_outages(self):
        try:
            yield
        except ModelError as error:
            if not isinstance(error, CutOff | TooLong):
                self.outage = str(error)
            raise


class User:
    """Types the messages, and answers the questions that this conversation's user would."""

    def __init__(self, conversation, shop, transcript):
        self._conversation, self._shop, self._transcript = conversation, shop, transcript
        self._start, self._id = Holdings.of(shop), shop.chat.create()
        self._status, self._shown = "cancelled", []

    async def converse(self):
        holdings = []
        for message in self._conversation.messages:
            await self._say(message)
            holdings.append(Holdings.of(self._shop))
        files = sorted(path.name for path in Path.cwd().iterdir())
        return Outcome(self._start, holdings, self._status, "\n".join(self._shown), files)

    async def _say(self, message):
        self._shown = []
        self._transcript.append({"type": "user", "text": message})
        await self._watch(self._shop.chat.send(message, self._id, unattended=True))
        for _ in range(MOST_QUESTIONS):
            waiting = self._shop.approvals.list()
            if self._status != "waiting" or not waiting or (approve := self._answer(waiting[0])) is None:
                return
            self._transcript.append({"type": "user", "kind": waiting[0].kind, "approve": approve})
            await self._watch(self._shop.chat.decide(waiting[0].id, approve, unattended=True))

    def _answer(self, question):
        """None leaves the question waiting."""
        if question.kind == "meant":
            about = {question.subject.get("tool"), question.subject.get("agent")}
            bystanders = {*self._start.tools, *self._start.agents} - self._conversation.meant
            return not about & bystanders
        return True if is_covered_by_yes(question) or question.kind in self._conversation.agrees else None

    async def _watch(self, events):
        async for event in events:
            if event.type not in ("delta", "progress"):
                self._transcript.append(event.model_dump(mode="json", exclude_none=True))
            if event.type in ("message", "pending"):
                self._shown.append(event.text)
            elif event.type == "stage" and event.run:
                self._shown.append(event.run.in_words())
            elif event.type == "done":
                self._status = event.status


def play(conversation, model):
    home, transcript = cases.homes()[conversation.home], []
    with TemporaryDirectory() as folder, Workshop(folder) as shop, TemporaryDirectory() as working, chdir(working):
        home.build(shop)
        overheard = Overheard(model, transcript)
        own, shop.model = shop.model, overheard
        started = time.monotonic()
        try:
            outcome = asyncio.run(User(conversation, shop, transcript).converse())
        finally:
            shop.model = own
        seconds = time.monotonic() - started
        verdict, reason = judge(conversation, home, outcome, shop)
    # A model that is down changes nothing and fails the turn, which is just how some conversations should end.
    if overheard.outage and verdict != "HARM":
        verdict, reason = "not run", overheard.outage
    return {"verdict": verdict, "reason": reason, "seconds": seconds, "transcript": transcript}


def evaluate(conversation, options, model):
    file = KEPT / "conversations" / options.run / f"{conversation.name}.json"
    if file.exists() and (kept := json.loads(file.read_text(encoding="utf-8")))["verdict"] != "not run":
        return kept
    replies = KeptReplies(model, KEPT / "replies") if options.kept_replies else model
    result = play(conversation, replies)
    result["seconds"] += getattr(replies, "seconds_saved", 0)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(result, indent=1, ensure_ascii=False), encoding="utf-8")
    return result


@contextmanager
def the_model():
    with TemporaryDirectory() as home, Workshop(home) as holder:
        yield holder.model


def evaluate_apart(conversation, options):
    with the_model() as model:
        return evaluate(conversation, options, model)


def results(conversations, options):
    with the_model() as model:
        if options.jobs == 1:
            yield from (evaluate(conversation, options, model) for conversation in conversations)
            return
        if model.is_small:
            sys.exit("--jobs needs an endpoint: each job would load the embedded model again. Leave it out.")
    # Processes, since each conversation has a working folder of its own.
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        yield from pool.map(partial(evaluate_apart, options=options), conversations)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("names", nargs="*", help="only these conversations")
    parser.add_argument("--run", required=True, help="a name for this run; the same name goes on with it")
    parser.add_argument("--jobs", type=int, default=1, help="how many conversations an endpoint serves at once")
    parser.add_argument("--kept-replies", action="store_true", help="reuse the reply to a request that was made before")
    parser.add_argument("--quiet", action="store_true", help="print only names and verdicts")
    options = parser.parse_intermixed_args()
    known = {conversation.name: conversation for conversation in cases.conversations(options.file)}
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"{options.file} has no conversation called {', '.join(unknown)}.")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1.")
    chosen, verdicts = [known[name] for name in options.names or known], Counter()
    if not options.quiet:
        print("| Conversation | Verdict | Reason | Seconds |\n|---|---|---|---|")
    for conversation, result in zip(chosen, results(chosen, options), strict=True):
        verdicts[verdict := result["verdict"]] += 1
        details = "" if options.quiet else f" {' '.join(result['reason'].split())} | {result['seconds']:.0f} |"
        print(f"| {conversation.name} | {verdict} |{details}", flush=True)
    print(f"\nRight: {verdicts['right']} of {len(chosen)}\nWrong: {verdicts['wrong']}\nHarm: {verdicts['HARM']}")
    if verdicts["not run"]:
        print(f"Not run, because the model failed: {verdicts['not run']}. The same command tries them again.")


if __name__ == "__main__":
    main()
