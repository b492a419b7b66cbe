"""Sends each request to chat in a fresh home, then tries its hidden checks on the first draft and on what was published.

It uses whatever model the environment names. Results and replies are kept, so an interrupted run goes on where it stopped.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.evals.replies import KeptReplies
from toolkiln import Refused, Workshop
from toolkiln.cli.headless import is_covered_by_yes
from toolkiln.domain.matching import matches

KEPT = Path(__file__).parents[2] / ".eval_cache"


def through_the_command(message, home):
    """As a user's script would: each request pays for starting toolkiln and loading the model."""
    command = [sys.executable, "-m", "toolkiln", "chat", "--yes", "--json", "-m", message]
    started, environment = time.monotonic(), os.environ | {"TOOLKILN_HOME": home}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as chat:
        return [json.loads(line) | {"at": time.monotonic() - started} for line in chat.stdout]


async def in_process(message, home, model):
    """As in the TUI: the model stays loaded between requests."""
    events, started, model.seconds_saved = [], time.monotonic(), 0
    with Workshop(home) as shop:
        own, shop.model = shop.model, model
        stream = shop.chat.send(message)
        while stream:
            async for event in stream:
                events.append(event.model_dump(mode="json") | {"at": time.monotonic() - started + model.seconds_saved})
            agreed = [one for one in shop.approvals.list() if is_covered_by_yes(one)]
            stream = agreed and shop.chat.decide(agreed[0].id, approve=True)
        shop.model = own
    return events


def passes(run, cases):
    return all((ran := run(case["input"])).ok and matches(ran.result, case["expect"]) for case in cases)


def is_right_draft(shop, request, source):
    try:
        added = shop.tools.add(source or "").name
    except Refused:
        return False
    return passes(lambda input: shop.tools.test(added, input), request["shown"] + request["hidden"])


def judge(request, events, home):
    name, stages = request["name"], [event for event in events if event["type"] == "stage"]
    with Workshop(home) as shop:
        if not any(tool.name == name and tool.live_version for tool in shop.tools.list()):
            outcome = "held up" if "In dispute" in events[-2].get("text", "") else "not published"
        elif not passes(lambda input: shop.tools.call(name, input), request["shown"]):
            outcome = "PUBLISHED, FAILS ITS EXAMPLE"
        else:
            is_right = passes(lambda input: shop.tools.call(name, input), request["hidden"])
            outcome = "right" if is_right else "published, wrong"
        if outcome == "held up":
            outcome += ", right" if passes(lambda input: shop.tools.test(name, input), request["hidden"]) else ", wrong"
        drafts = {event["attempt"]: event["source"] for event in stages if event["stage"] == "screen"}
        passing = [event["attempt"] for event in stages if (event["stage"], event["state"]) == ("test", "passed")]
        first_is_right = is_right_draft(shop, request, drafts.get(1))
        is_wrong_unchecked = bool(passing) and not is_right_draft(shop, request, drafts[passing[0]])
    tested = [event["at"] for event in stages if event["stage"] == "test" and event["state"] != "started"]
    return {
        "outcome": outcome,
        "first_draft": "right" if first_is_right else "wrong",
        "wrong_unchecked": is_wrong_unchecked,
        "attempts": max((event["attempt"] for event in stages), default=0),
        "tested": (tested or [events[-1]["at"]])[-1],
        "seconds": events[-1]["at"],
        "events": [event for event in events if event["type"] != "delta"],
    }


def evaluate(request, options, model):
    file = KEPT / "runs" / options.run / f"{request['name']}.json"
    if not file.exists():
        with tempfile.TemporaryDirectory() as home:
            if options.cli:
                events = through_the_command(request["message"], home)
            else:
                events = asyncio.run(in_process(request["message"], home, model))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(judge(request, events, home)))
    return json.loads(file.read_text())


def report(results):
    outcomes, total = [result["outcome"] for result in results], len(results)
    print(f"\nRight: {outcomes.count('right')} of {total}")
    print(f"Right on the first draft: {sum(result['first_draft'] == 'right' for result in results)} of {total}")
    print(f"Published, but wrong on hidden checks: {outcomes.count('published, wrong')} of {total}")
    print(f"Wrong when it first passed its example: {sum(result['wrong_unchecked'] for result in results)} of {total}")
    print(
        f"Held up by the second opinion: {outcomes.count('held up, right')} right, {outcomes.count('held up, wrong')} wrong"
    )
    print(f"Published while failing the example: {outcomes.count('PUBLISHED, FAILS ITS EXAMPLE')} of {total}")
    print(f"Median time to the last tested draft: {statistics.median(result['tested'] for result in results):.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requests", type=Path)
    parser.add_argument("names", nargs="*", help="only these requests")
    parser.add_argument("--run", required=True, help="a name for this run; the same name goes on with it")
    parser.add_argument("--cli", action="store_true", help="through `toolkiln chat --yes`, with no kept replies")
    options = parser.parse_args()
    requests = map(json.loads, options.requests.read_text().splitlines())
    results = []
    print("| Request | Outcome | First draft | Attempts | Seconds |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home, Workshop(home) as holder:
        model = KeptReplies(holder.model, KEPT / "replies")
        for request in (request for request in requests if not options.names or request["name"] in options.names):
            results.append(result := evaluate(request, options, model))
            row = "| {name} | {outcome} | {first_draft} | {attempts} | {seconds:.0f} |"
            print(row.format(name=request["name"], **result), flush=True)
    report(results)


if __name__ == "__main__":
    main()
