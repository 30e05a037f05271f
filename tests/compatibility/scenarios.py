"""What is done both by release 0.1.0, in record.py, and by today's code, in the tests.

Every path is relative to the working folder, so that what is stored names no machine.
"""

import http.client
import inspect
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

import streamdeid
from pipelines.rig.processes import free_port, metric, scrape, wait_for
from streamdeid.cli.main import main
from streamdeid.review.server import serving
from streamdeid.review.session import Session
from tests import faces
from tests.live.mjpeg import MjpegCamera

_OFFLINE = "--detector embedded --offline --quiet"
COMMANDS = {
    "run": "run archive/clip.mp4 -o clip.mp4 --report reports/run.json --save-tracks tracks/saved.json --seed 1 "
    "--pp 0.05 --sensitivity 0.55 --quality 30 --codec h264 --no-audio --start 0 --end 1m --device cpu",
    "masked": "run archive -o masked --report reports/masked.json --mode solid --neutral-names --audit --coverage-only "
    "--config configs/zone.toml --save-tracks tracks/masked",
    "replaced": "run archive -o replaced --report reports/replaced.json --seed 1 --pseudonyms pseudonyms.jsonl "
    "--recogniser recogniser.onnx",
    "corrected": "run archive/clip.mp4 -o corrected.mp4 --mode solid --end 60 --tracks tracks/edited.json",
    "audit": "audit archive/clip.mp4 copy.mp4 --report reports/audit.json --recogniser recogniser.onnx",
    "evaluate": "evaluate photos -o evaluation --levels 0 --config configs/quick.toml --recogniser recogniser.onnx",
}
# The keys of these depend on the input, or on the timing.
_COUNTS = {"models", "mask_reasons", "frames_dropped", "dropped"}


def run(name, *flags):
    """The exit status."""
    return main([*COMMANDS[name].split(), *_OFFLINE.split(), *flags])


def read(path):
    return json.loads(Path(path).read_bytes())


def keys_of(content, place=""):
    """As in `files[].status`."""
    if isinstance(content, list):
        return {key for item in content for key in keys_of(item, f"{place}[]")}
    keys = set()
    for name, value in content.items() if isinstance(content, dict) else ():
        key = f"{place}.{name}".lstrip(".")
        keys |= {key} if name in _COUNTS else {key, *keys_of(value, key)}
    return keys


def signature_of(name):
    """Each parameter's name, kind and default."""
    owner, _, method = name.partition(".")
    function = getattr(getattr(streamdeid, owner), method) if method else getattr(streamdeid, owner)
    parameters = inspect.signature(function).parameters.values()
    return [[one.name, one.kind.name, None if one.default is one.empty else repr(one.default)] for one in parameters]


def relay():
    """Writes reports/relay.json. Gives each metric's sample, as its type, its name and its labels' names."""
    address, stop = f"127.0.0.1:{free_port()}", threading.Event()
    settings = streamdeid.Settings(mode="solid", detector="embedded", max_wait=10, metrics=address)
    with MjpegCamera([faces.scene()[0]]) as camera, ThreadPoolExecutor(1) as thread:
        running = thread.submit(
            streamdeid.anonymise, camera.url(), "recordings", settings, report="reports/relay.json", stop=stop
        )
        try:
            wait_for(lambda: running.done() or metric(address, "frames_total") >= 2, "two frames")
            families = list(text_string_to_metric_families(scrape(address)))
        finally:
            stop.set()
        running.result()
    samples = [(family.type, sample) for family in families for sample in family.samples]
    names = {" ".join([kind, sample.name, *sorted(sample.labels)]) for kind, sample in samples}
    return sorted(name for name in names if " streamdeid_" in name)


@contextmanager
def reviewing(tracks):
    """Gives the session, and a call that gives a route's status, type and JSON."""

    def ask(route, content=None):
        parts = urlsplit(address + route)
        with closing(http.client.HTTPConnection(parts.netloc)) as connection:
            connection.request("GET" if content is None else "POST", parts.path, content and json.dumps(content))
            response = connection.getresponse()
            kind, body = response.headers.get_content_type(), response.read()
        return response.status, kind, json.loads(body) if kind == "application/json" else None

    with Session(Path(tracks), Path("archive/clip.mp4"), Path("reviewed.mp4")) as session, serving(session) as address:
        yield session, ask


def review(tracks):
    """Keeps the first track, adds a box and renders. Gives each route's status, type and keys."""
    with reviewing(tracks) as (session, ask):
        answers = {f"GET /{route}": ask(route) for route in ("", "page.css", "page.js", "original/0", "tracks")}
        view = answers["GET /tracks"][2]
        kept = [track | {"action": "keep"} for track in view["tracks"]]
        box = {"first_frame": 1, "last_frame": 2, "box_px": [0, 0, 16, 16], "last_box_px": [0, 2, 16, 18]}
        answers["POST /tracks"] = ask("tracks", view | {"tracks": kept, "boxes": [box]})
        answers["POST /render"] = ask("render", {"now": True})
        assert answers["POST /render"][0] == 200  # or the next line would wait for ever
        session.render_when_asked()
        answers |= {f"GET /{route}": ask(route) for route in ("render", "result/0")}
    return {route: [status, kind, *sorted(keys_of(content))] for route, (status, kind, content) in answers.items()}
