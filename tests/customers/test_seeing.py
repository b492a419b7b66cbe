import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.customers.conftest import order
from tests.support.http import body
from tests.support.servers import calls, chunk, streamed
from tests.support.tools import collect, published, tool
from toolkiln.cli import main
from toolkiln.domain.conversations import Tokens

A_TURN = """
import asyncio, sys
from toolkiln import Workshop
async def turn(shop):
    return [event async for event in shop.agents.chat("desk", sys.argv[2], user="ann")]
with Workshop(sys.argv[1]) as shop:
    shop.tools.call("my_orders")
    # LangGraph's own imports bring in the SDK, wherever it is installed.
    print("opentelemetry" in sys.modules, asyncio.run(turn(shop))[-1].status, "toolkiln.telemetry.exporting" in sys.modules)
"""


def counted(reply, read, written):
    pieces = reply[1] if isinstance(reply, tuple) else chunk(reply) + chunk(finish="stop") + "data: [DONE]\n\n"
    usage = {"choices": [], "usage": {"prompt_tokens": read, "completion_tokens": written}}
    return streamed(pieces.replace("data: [DONE]", f"data: {json.dumps(usage)}\n\ndata: [DONE]"))


def two_steps(name="my_orders", **arguments):
    return counted(calls((name, arguments)), 100, 10), counted("Done.", 130, 5)


def test_the_endpoints_counts_add_up_over_steps_and_turns(desk):
    desk.model.will_say(*two_steps(), counted("Bye.", 1, 1), *two_steps())
    done = body(desk.chat("ann", "hello"))[-1]
    assert (done["usage"], desk.model.requests[0]["stream_options"]) == (
        {"input": 230, "output": 15},
        {"include_usage": True},
    )
    desk.chat("ann", "bye", done["conversation"])
    assert desk.shop.chat.get(done["conversation"]).usage == Tokens(input=231, output=16)
    reply = desk.ask(
        "ann", "POST", "/v1/chat/completions", {"model": "desk", "messages": [{"role": "user", "content": "hi"}]}
    )
    assert body(reply)["usage"] == {"prompt_tokens": 230, "completion_tokens": 15, "total_tokens": 245}


async def test_a_server_that_refuses_to_count_is_not_asked_again(model_server, shop):
    shop.agents.create("plain")
    model_server.will_say((422, {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs"}]}), "Hi.", "Hi.")
    endings = [(await collect(shop.agents.chat("plain", "hi")))[-1] for _ in range(2)]
    assert [(done.status, done.usage) for done in endings] == [("ok", None)] * 2
    assert ["stream_options" in request for request in model_server.requests] == [True, False, False]


def test_stats_mark_a_failing_tool_and_a_failure_says_where_it_happened(shop):
    published(shop), published(shop, tool("return 1 / n", parameters="n: int"), {"n": 1})
    shop.agents.attach(shop.agents.create("sums").name, "probe")
    runs = [shop.agents.call("sums", "probe", {"n": n}, "c7", user="ann") for n in (1, 2, 0)]
    idle, used = json.loads(CliRunner().invoke(main, ["tools", "stats", "--json"]).stdout)
    assert (idle["calls"], idle["p50_ms"], idle["last_used"], idle["is_failing"]) == (0, None, None, False)
    assert (used["calls"], used["failures"], used["is_failing"]) == (3, 1, True)
    assert [used["p50_ms"], used["p95_ms"]] == sorted(run.duration_ms for run in runs)[1:]
    assert "sums in conversation c7 for ann" in shop.tools.failures("probe")[0].in_words()


@pytest.mark.faults
@pytest.mark.parametrize("is_asked_for", [True, False])
def test_a_collector_gets_one_trace_from_the_message_to_its_call_and_no_text(desk, site, is_asked_for):
    site.routes["/v1/traces"] = site.routes["/v1/metrics"] = lambda request: (200, "")
    desk.model.will_say(*two_steps("cart", item="marmalade"))
    variables = os.environ | ({"OTEL_EXPORTER_OTLP_ENDPOINT": site.url} if is_asked_for else {})
    said = subprocess.check_output(
        [sys.executable, "-c", A_TURN, desk.home, order("marmalade")], env=variables, text=True
    )
    if not is_asked_for:
        assert (said, site.seen) == ("False ok False\n", [])
        return
    sent = {
        path: b"".join(seen.body for seen in site.seen if seen.path == path) for path in ("/v1/traces", "/v1/metrics")
    }
    traces, metrics = (
        ExportTraceServiceRequest.FromString(sent["/v1/traces"]),
        ExportMetricsServiceRequest.FromString(sent["/v1/metrics"]),
    )
    spans = {
        span.span_id: span for batch in traces.resource_spans for scope in batch.scope_spans for span in scope.spans
    }
    tree = {(span.name, spans[span.parent_span_id].name if span.parent_span_id else None) for span in spans.values()}
    turn = "invoke_agent desk"
    assert tree - {("execute_tool my_orders", None)} == {
        (turn, None),
        ("think", turn),
        ("act", turn),
        ("chat mock", "think"),
        ("execute_tool cart", "act"),
    }
    assert len({span.trace_id for span in spans.values() if "my_orders" not in span.name}) == 1
    names = {
        metric.name for batch in metrics.resource_metrics for scope in batch.scope_metrics for metric in scope.metrics
    }
    assert names >= {"gen_ai.client.operation.duration", "gen_ai.client.token.usage", "toolkiln.stage.duration"}
    assert [word in b"".join(sent.values()) for word in (b"marmalade", b"gen_ai.usage.input_tokens")] == [False, True]
