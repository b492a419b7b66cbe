"""OpenTelemetry's SDK, set up from its standard variables. A program that has set up its own keeps that."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib.metadata import entry_points, version
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import MetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from toolkiln.domain.errors import ToolkilnError

_SECONDS = [0.001, 0.005, *(0.01 * 2**power for power in range(14))]
_TOKENS = [4**power for power in range(14)]
_FLUSH_MILLISECONDS = 5000
# A conversation or a call would make a new series each time.
_OF_A_SERIES = (
    *("gen_ai.operation.name", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.agent.name", "gen_ai.tool.name"),
    *("server.address", "error.type", "toolkiln.stage", "toolkiln.action"),
)


class Signals:
    def __init__(self) -> None:
        is_named = os.environ.get("OTEL_SERVICE_NAME") or "service.name" in os.environ.get(
            "OTEL_RESOURCE_ATTRIBUTES", ""
        )
        resource = Resource.create({} if is_named else {"service.name": "toolkiln"})
        tracing, metering = trace.get_tracer_provider(), metrics.get_meter_provider()
        if not isinstance(tracing, TracerProvider):
            tracing = TracerProvider(resource=resource)
            for exporter in _exporters("traces"):
                tracing.add_span_processor(BatchSpanProcessor(exporter))
        if not isinstance(metering, MeterProvider):
            readers = [
                PeriodicExportingMetricReader(one) if isinstance(one, MetricExporter) else one
                for one in _exporters("metrics")
            ]
            metering = MeterProvider(readers, resource)
        self._providers = tracing, metering
        self._tracer = tracing.get_tracer("toolkiln", version("toolkiln"))
        histogram = metering.get_meter("toolkiln", version("toolkiln")).create_histogram
        self._operations = histogram(
            "gen_ai.client.operation.duration", "s", explicit_bucket_boundaries_advisory=_SECONDS
        )
        self._stages = histogram("toolkiln.stage.duration", "s", explicit_bucket_boundaries_advisory=_SECONDS)
        self._tokens = histogram("gen_ai.client.token.usage", "{token}", explicit_bucket_boundaries_advisory=_TOKENS)

    @contextmanager
    def span(self, name: str, attributes: Mapping[str, str | int], *, is_parent: bool) -> Iterator[None]:
        """`attributes` may grow until the block ends."""
        kind = trace.SpanKind.CLIENT if attributes.get("gen_ai.operation.name") == "chat" else trace.SpanKind.INTERNAL
        span = self._tracer.start_span(name, kind=kind, attributes=attributes)
        try:
            with (
                trace.use_span(span, record_exception=False, set_status_on_exception=False)
                if is_parent
                else nullcontext()
            ):
                yield
        finally:
            span.set_attributes(attributes)
            if "error.type" in attributes:
                span.set_status(trace.StatusCode.ERROR)
            span.end()

    def measure(self, seconds: float, attributes: Mapping[str, str | int]) -> None:
        series = {name: attributes[name] for name in _OF_A_SERIES if name in attributes}
        (self._stages if "toolkiln.stage" in series else self._operations).record(seconds, series)
        for kind in ("input", "output") if series.get("gen_ai.operation.name") == "chat" else ():
            if (count := attributes.get(f"gen_ai.usage.{kind}_tokens")) is not None:
                self._tokens.record(int(count), series | {"gen_ai.token.type": kind})

    def flush(self) -> None:
        for provider in self._providers:
            provider.force_flush(_FLUSH_MILLISECONDS)


def _exporters(signal: str) -> Iterator[Any]:
    variables, upper = os.environ, signal.upper()
    protocol = variables.get(f"OTEL_EXPORTER_OTLP_{upper}_PROTOCOL") or variables.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    otlp = "otlp_proto_grpc" if protocol == "grpc" else "otlp_proto_http"
    for name in {name.strip() for name in (variables.get(f"OTEL_{upper}_EXPORTER") or "otlp").split(",")} - {"none"}:
        if not (found := entry_points(group=f"opentelemetry_{signal}_exporter", name=otlp if name == "otlp" else name)):
            raise ToolkilnError(
                f"the exporter {otlp if name == 'otlp' else name} is not installed. Install its package."
            )
        yield next(iter(found)).load()()
