import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from pipelines.rig.footage import Footage, pictures_in, write_clip
from pipelines.rig.processes import MEDIAMTX, NO_MEDIAMTX, Server, free_port, metric, scrape, wait_for
from streamdeid import Settings, anonymise
from tests.live.mjpeg import RATE, MjpegCamera


@pytest.fixture(scope="session")
def footage():
    return Footage.of_one_face(RATE * 2)


@pytest.fixture(scope="session")
def loop(footage, tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("loop") / "loop.mp4", footage.pictures, RATE)


@pytest.fixture
def server(tmp_path):
    if MEDIAMTX is None:
        pytest.skip(NO_MEDIAMTX)
    with Server(tmp_path, udp=True) as running:
        yield running


@pytest.fixture
def mjpeg(footage, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with MjpegCamera(footage.pictures) as camera:
        yield camera


@pytest.fixture
def recorded(tmp_path):
    return lambda name="*": [p for path in sorted(tmp_path.glob(f"rec/{name}_*.mp4")) for p in pictures_in(path)]


class Running:
    def __init__(self, address, future):
        self.address, self._future = address, future

    @property
    def report(self):
        return self._future.result()

    def page(self):
        return scrape(self.address)

    def metric(self, name, **labels):
        assert not self._future.done(), self.report
        return metric(self.address, name, **labels)

    def until(self, name, least=1, **labels):
        wait_for(lambda: self.metric(name, **labels) >= least, f"{name} {labels} to reach {least}")

    def more(self, frames, **labels):
        self.until("frames_total", self.metric("frames_total", **labels) + frames, **labels)


@pytest.fixture
def patient_stops(monkeypatch):
    """On a busy machine the real deadlines would leave a recording unfinished, and its threads to the next test."""
    for deadline in ("FINISH_FRAMES_SECONDS", "CLOSE_OUTPUTS_SECONDS"):
        monkeypatch.setattr(f"streamdeid.live.fleet.{deadline}", 30.0)


@pytest.fixture
def relaying(caplog, patient_stops):
    """The public call in a thread of this process, watched through its metrics."""
    caplog.set_level(logging.INFO, "streamdeid")

    @contextmanager
    def start(source, output=None, **settings):
        address, stop = f"127.0.0.1:{free_port()}", threading.Event()
        settings = {"mode": "solid", "detector": "embedded", "seed": 0, "max_wait": 5, "metrics": address} | settings
        with ThreadPoolExecutor(1) as pool:
            running = Running(address, pool.submit(anonymise, source, output, Settings(**settings), stop=stop))
            try:
                yield running
            finally:
                stop.set()
        assert running.report["cameras"]

    return start
