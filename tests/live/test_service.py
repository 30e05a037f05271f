"""Reloads, and what systemd is told, over a real socket."""

import gc
import json
import os
import socket
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from pipelines.rig.processes import Relay, free_port, metric, wait_for
from streamdeid import Settings
from streamdeid.live import fleet, inbox
from streamdeid.live.relay import relay
from streamdeid.live.reloads import Reloads
from streamdeid.live.stages import Shed
from streamdeid.live.systemd import Systemd

TOP = "mode = 'solid'\ndetector = 'embedded'\nhide = 'none'\nmax_wait = 5\n"


class Manager:
    """In systemd's place."""

    def __init__(self, listener, name):
        self.environment, self._listener, self._heard = {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "200000"}, listener, []
        self._thread = threading.Thread(target=self._listen)
        self._thread.start()

    def _listen(self):
        while message := self._listener.recv(4096):
            self._heard.append(dict(line.split("=", 1) for line in message.decode().split("\n")))

    @property
    def pings(self):
        return sum(message == {"WATCHDOG": "1"} for message in self._heard)

    @property
    def states(self):
        return [message for message in self._heard if "WATCHDOG" not in message]

    def hear_the_rest(self):
        with suppress(OSError):
            self._listener.sendto(b"", self._listener.getsockname())
        self._thread.join()


@pytest.fixture
def manager():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0{(name := f'streamdeid-test-{os.getpid()}')}")
        yield (manager := Manager(listener, f"@{name}"))
        manager.hear_the_rest()


@pytest.fixture
def write(tmp_path, mjpeg, patient_stops):
    def call(top="", **cameras):
        tables = (f"[[cameras]]\nname = '{name}'\ninput = '{mjpeg.url()}'\n{own}\n" for name, own in cameras.items())
        (path := tmp_path / "cameras.toml").write_text(f"{TOP}{top}\n{''.join(tables)}")
        return path

    return call


def test_sighup_restarts_only_what_changed_and_a_bad_config_changes_nothing(
    write, manager, mjpeg, footage, recorded, tmp_path, monkeypatch
):
    for name, value in manager.environment.items():
        monkeypatch.setenv(name, value)
    path = write(same="", changed="", removed="")
    with Relay(tmp_path, path, "-o", tmp_path / "rec", "--report", tmp_path / "report.json", "--fps", "5") as running:
        wait_for(lambda: running.metric("healthy") == 3, "every camera")
        write(same="", changed="width = 'wide'")
        asked_usec = time.monotonic() * 1e6
        assert not running.reload()
        assert mjpeg.connections == 3
        write(same="", changed="width = 80\nmode = 'blur'", added="")
        assert running.reload()
        wait_for(lambda: running.metric("healthy") == 3, "every camera")
        assert (mjpeg.connections, running.metric("up", camera="removed")) == (5, 0)
        running.process.terminate()
        assert running.process.wait(30) == 0
    manager.hear_the_rest()
    kinds = [next(iter(state)) for state in manager.states]
    assert kinds == ["READY", "RELOADING", "READY", "RELOADING", "READY", "STOPPING"] and manager.pings
    assert asked_usec < int(manager.states[1]["MONOTONIC_USEC"]) < time.monotonic() * 1e6
    assert "the old config stays" in manager.states[2]["STATUS"] and "camera 2: width" in running.log.read_text()
    assert manager.states[4]["STATUS"] == "reloaded: relaying 3 cameras; 2 started or restarted, 1 removed"
    entries = {entry["name"]: entry for entry in json.loads((tmp_path / "report.json").read_text())["cameras"]}
    assert entries.keys() == {"same", "changed", "removed", "added"}
    assert {picture.shape[1] for picture in recorded("changed")} == {160, 80}
    assert entries["changed"]["frames_written"]["record"] == len(recorded("changed"))
    assert not any(footage.is_exposed(picture) for picture in recorded() if picture.shape[1] == 160)


@contextmanager
def served(path, **service):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(relay, [path], path.parent / "rec", Settings(), report=None, stop=stop, **service)
        try:
            yield
        finally:
            stop.set()
        running.result()


def test_the_metrics_move_unless_the_new_port_is_taken(write, mjpeg):
    old, new, reloads = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}", Reloads(Settings)
    with served(write(f"metrics = '{old}'", door=""), reloads=reloads):
        wait_for(lambda: metric(old, "healthy"), "the camera")
        write(f"metrics = '127.0.0.1:{mjpeg.server_port}'", door="fps = 1")
        reloads.ask()
        wait_for(lambda: metric(old, "reloads_total", result="refused"), "the refusal")
        write(f"metrics = '{new}'", door="")
        reloads.ask()
        wait_for(lambda: metric(new, "reloads_total", result="done"), "the move")
    assert mjpeg.connections == 1


def test_the_models_of_an_old_config_are_freed(write, monkeypatch, request):
    def noted(settings):
        loaded.add(models := load(settings))
        return models

    loaded, load, address, reloads = weakref.WeakSet(), fleet.Models, f"127.0.0.1:{free_port()}", Reloads(Settings)
    monkeypatch.setattr(fleet, "Models", noted)
    monkeypatch.setattr(fleet, "_LEAST_SECONDS_BETWEEN_COLLECTIONS", 0)
    gc.disable()
    request.addfinalizer(gc.enable)
    with served(write(f"metrics = '{address}'", door="", yard="fps = 2"), reloads=reloads):
        wait_for(lambda: metric(address, "healthy") == 2, "the cameras")
        (first,) = map(weakref.ref, loaded)
        write(f"metrics = '{address}'", door="mode = 'blur'")
        reloads.ask()
        wait_for(lambda: first() is None, "the old models to go")


def test_the_watchdog_is_fed_while_a_camera_is_down_and_not_while_a_stage_hangs(write, manager, mjpeg, monkeypatch):
    def hanging(stage, records):
        for record in shed(stage, records):
            working.wait()
            yield record

    def pings_in(seconds):
        before = manager.pings
        time.sleep(seconds)
        return manager.pings - before

    shed, working, address = Shed.__call__, threading.Event(), f"127.0.0.1:{free_port()}"
    monkeypatch.setattr(Shed, "__call__", hanging)
    monkeypatch.setattr(inbox, "HUNG_SECONDS", 0.3)
    mjpeg.flowing.clear()
    with served(write(f"metrics = '{address}'", door=""), systemd=Systemd(manager.environment)):
        try:
            wait_for(lambda: manager.pings > 6, "pings without a picture")
            mjpeg.flowing.set()
            wait_for(lambda: metric(address, "queue_depth", queue="admit") > 6, "a backlog")
            wait_for(lambda: not pings_in(0.5), "the pings to stop")
        finally:
            working.set()
        wait_for(lambda: pings_in(0.1), "pings again")


def test_a_watchdog_that_is_meant_for_another_process_is_left_alone(manager):
    systemd = Systemd(manager.environment | {"WATCHDOG_PID": "1"})
    systemd.alive()
    systemd.ready("a\nSTOPPING=1 rtsp://a:s3cret@camera")
    manager.hear_the_rest()
    assert (manager.pings, manager.states) == (0, [{"READY": "1", "STATUS": "a STOPPING=1 rtsp://camera"}])
