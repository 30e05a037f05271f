"""The cameras' counts, for Prometheus."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from wsgiref.simple_server import WSGIRequestHandler

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app, start_http_server
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.errors import StreamdeidError
from streamdeid.live.camera import Camera
from streamdeid.live.counts import DELAY_BOUNDS_SECONDS
from streamdeid.live.fleet import Fleet
from streamdeid.live.health import with_health

_PLAIN: list[tuple[type[Counter | Gauge], str, str, Callable[[Camera], float]]] = [
    (Gauge, "healthy", "1 if every part works and frames are coming out.", lambda c: c.is_healthy),
    (Gauge, "frames_per_second", "Safe frames a second, over five seconds.", lambda c: c.counts.frames_per_second),
    (Gauge, "load", "0 keeping up, 1 skipping refinement, 2 masking, 3 dropping.", lambda c: c.inbox.load()),
    (Counter, "frames_received", "Frames from the camera.", lambda c: c.counts.received),
    (Counter, "frames", "Safe frames encoded.", lambda c: c.counts.sent),
    (Counter, "frames_hurried", "Frames whose refinement was skipped.", lambda c: c.counts.hurried),
    (Counter, "frames_masked", "Frames whose faces were masked for want of time.", lambda c: c.counts.masked),
    (Counter, "faces_replaced", "Faces replaced, counted in every frame.", lambda c: c.counts.tally.replaced),
    (Counter, "clock_jumps", "Jumps of the camera's clock.", lambda c: c.counts.clock_jumps),
]


def _masked(camera: Camera) -> dict[str, int]:
    return {reason.value: camera.counts.tally.masked[reason.value] for reason in MaskReason}


def _other_kinds(camera: Camera) -> dict[str, int]:
    return dict.fromkeys(camera.plan.settings.hide, 0) | dict(camera.counts.tally.others)


def _lost(camera: Camera) -> dict[str, int]:
    return {part: output.frames_lost for part, output in camera.outputs.items()}


def _depths(camera: Camera) -> dict[str, int]:
    return {name: len(queue) for name, queue in camera.counts.queues.copy().items()}


_LABELLED: list[tuple[type[Counter | Gauge], str, str, str, Callable[[Camera], Mapping[str, float]]]] = [
    (Gauge, "up", "1 if this part works.", "part", lambda c: {name: s.is_up for name, s in c.parts.items()}),
    (Counter, "reconnects", "Recoveries.", "part", lambda c: {name: s.recoveries for name, s in c.parts.items()}),
    (Gauge, "queue_depth", "Records waiting for this stage or output.", "queue", _depths),
    (Counter, "frames_dropped", "Frames withheld from every output.", "reason", lambda c: c.counts.dropped),
    (Counter, "frames_lost", "Frames one output missed.", "part", _lost),
    (Counter, "faces_masked", "Faces masked, counted in every frame.", "reason", _masked),
    (Counter, "regions_masked", "Other regions masked, counted in every frame.", "kind", _other_kinds),
]


class _Cameras(Collector):
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet

    def collect(self) -> Iterator[Metric]:
        cameras = self._fleet.cameras
        for kind, name, summary, value_of in _PLAIN:
            family = kind(f"streamdeid_{name}", summary, labels=["camera"])
            for camera in cameras:
                family.add_metric([camera.plan.name], float(value_of(camera)))
            yield family
        for kind, name, summary, label, values_of in _LABELLED:
            family = kind(f"streamdeid_{name}", summary, labels=["camera", label])
            for camera in cameras:
                for key, value in values_of(camera).items():
                    family.add_metric([camera.plan.name, key], float(value))
            yield family
        delays = HistogramMetricFamily("streamdeid_latency_seconds", "From arrival to encoded.", labels=["camera"])
        for camera in cameras:
            totals = itertools.accumulate(camera.counts.delays)
            buckets = list(zip(map(floatToGoString, DELAY_BOUNDS_SECONDS), totals, strict=True))
            delays.add_metric([camera.plan.name], buckets, camera.counts.delay_total_seconds)
        yield delays
        reloads = Counter("streamdeid_reloads", "Reloads of the config.", labels=["result"])
        for result, count in self._fleet.reloads.items():
            reloads.add_metric([result], count)
        yield reloads


class _Scrape(WSGIRequestHandler):
    """The library's own keeps a thread for ever for a silent scraper, and prints a traceback if one hangs up."""

    timeout = 30.0

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving_metrics(address: str, fleet: Fleet) -> Iterator[None]:
    registry = CollectorRegistry(auto_describe=True)  # or a scrape that asks for some names gets none
    registry.register(_Cameras(fleet))
    ProcessCollector(registry=registry)
    host, _, port = address.rpartition(":")
    try:
        server, _ = start_http_server(int(port), host.strip("[]"), registry)
    except OSError as error:
        raise StreamdeidError(f"cannot serve metrics on {address}: {error.strerror}") from None
    server.RequestHandlerClass = _Scrape
    server.set_app(with_health(make_wsgi_app(registry), fleet))
    with server:
        try:
            yield
        finally:
            server.shutdown()
