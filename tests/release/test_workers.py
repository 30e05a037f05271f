import inspect
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from streamdeid import Settings, StreamdeidError
from streamdeid.files.orders import Order, Outcome
from streamdeid.files.plan import Task
from streamdeid.release import processes
from streamdeid.release.cluster import connected, plan_workers
from streamdeid.release.pool import WorkerPool
from tests import faces
from tests.media.awkward import write_video
from tests.release.dying_worker import die_halfway_through_an_answer
from tests.release.material import manifest, pictures, quick, redone

SHORT_FRAMES, LONG_FRAMES = 10, 5000


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return found


def worker_writing(parent, source):
    """The process under `parent` that has `source` open, and an unfinished output too."""
    for process in parent.children(recursive=True):
        with suppress(psutil.Error):
            paths = [file.path for file in process.open_files()]
            if str(source) in paths and any(path.endswith(".partial") for path in paths):
                return process
    return None


@pytest.fixture
def long_video(archive):
    """Too long to be finished before a busy test has seen a worker on it."""
    path = write_video(archive / "long.h264", faces.talking_head(SHORT_FRAMES), options={"crf": "30"})
    path.write_bytes(path.read_bytes() * (LONG_FRAMES // SHORT_FRAMES))
    return path


def shorten(long_video):
    """For whoever opens it next. A worker that has it open keeps the long one."""
    write_video(long_video.parents[1] / "short.h264", faces.talking_head(SHORT_FRAMES)).replace(long_video)


def test_after_a_kill_the_workers_end_and_the_same_command_goes_on(archive, out, long_video):
    command = [sys.executable, "-m", "streamdeid", "run", archive, "-o", out, "--jobs", "2", "--quiet"]
    with psutil.Popen([*command, "--mode", "solid", "--detector", "embedded"], stderr=subprocess.DEVNULL) as run:
        try:
            wait_for(lambda: (out / "ann.png").exists() and worker_writing(run, long_video))
            workers = run.children()
        finally:
            run.kill()

    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(lambda: all(map(has_ended, workers)), 30)
    finished = {path.name for path in out.rglob("*") if path.is_file()}
    assert "ann.png" in finished and len(workers) >= 2
    shorten(long_video)
    assert set(redone(quick(archive, out))) == {"bob.JPG", "cy.mp4", "long.h264"} - finished
    assert (len(manifest(out)), len(pictures(out / "long.h264"))) == (4, SHORT_FRAMES)
    assert not list(out.parent.rglob(".streamdeid-*"))


def test_on_ray_a_worker_killed_mid_file_costs_a_retry(archive, out, long_video, caplog):
    pytest.importorskip("ray")
    (archive / "empty.mp4").touch()
    me, earlier = psutil.Process(), set(psutil.Process().children(recursive=True))

    def kill_one():
        worker = wait_for(lambda: worker_writing(me, long_video))
        shorten(long_video)
        worker.kill()
        addresses, scripts = set(), set()
        for process in set(me.children(recursive=True)) - earlier:
            with suppress(psutil.Error):
                addresses |= {
                    end.ip for link in process.net_connections("tcp") for end in (link.laddr, link.raddr) if end
                }
                scripts |= {Path(word).name for word in process.cmdline()}
        assert "gcs_server" in scripts and "dashboard.py" not in scripts  # the latter is what asks outside addresses
        return addresses

    on_terminate = signal.getsignal(signal.SIGTERM)
    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_one)
        quick(archive, out, ray="local", jobs=1)
    assert signal.getsignal(signal.SIGTERM) == on_terminate
    assert "long.h264: its worker died, so it is tried again" in caplog.text
    assert [name for name, row in manifest(out).items() if row["status"] != "done"] == ["empty.mp4"]
    assert len(pictures(out / "long.h264")) == SHORT_FRAMES
    assert redone(quick(archive, out)) == ["empty.mp4"]
    assert killing.result() and all(ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in killing.result())


@pytest.fixture
def ray(monkeypatch):
    """With its ways to the outside cut, and an `init` that starts nothing."""
    ray = pytest.importorskip("ray")
    for name in ("start_api_server", "node_ip_address_from_perspective"):
        monkeypatch.setattr(ray._private.services, name, lambda *_, **__: pytest.fail("Ray would have gone outside"))
    monkeypatch.setattr(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", True)  # as after an earlier import
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray would have started"))
    return ray


def test_rays_private_parts_do_what_is_assumed_and_are_put_back(ray, monkeypatch):
    node, seen = ray._private.node.Node, []
    assert "self.start_api_server(" in inspect.getsource(node.start_head_processes)
    before = node.start_api_server, os.environ.copy()

    def init(*_, **__):
        node.start_api_server(None, include_dashboard=False, raise_on_failure=False)
        variable = ray._private.ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR
        seen.append((ip_address(ray._private.services.get_node_ip_address()).is_loopback, os.environ[variable]))

    monkeypatch.setattr(ray, "init", init)
    with connected("local"):
        assert seen == [(True, "0")]
    assert (node.start_api_server, os.environ.copy()) == before
    assert ray._private.ray_constants.ENABLE_RAY_CLUSTER


@pytest.mark.parametrize("part", ["node.Node.start_api_server", "ray_constants.ENABLE_RAY_CLUSTER"])
def test_a_ray_without_those_parts_is_not_started(ray, monkeypatch, part):
    monkeypatch.delattr(f"ray._private.{part}")
    with pytest.raises(StreamdeidError, match="cannot be kept on loopback"), connected("local"):
        pass


def test_a_wrong_ray_address_is_named_at_once(archive, out):
    pytest.importorskip("ray")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{silent.getsockname()[1]}"
        for address, cause in [(closed, "refused"), ("127.0.0.1", "HOST:PORT"), (str(archive), "inputs before it")]:
            with pytest.raises(StreamdeidError, match=cause):
                quick(archive, out, ray=address)


def test_a_worker_killed_halfway_through_its_answer_counts_as_dead(monkeypatch):
    monkeypatch.setattr(processes, "_serve", die_halfway_through_an_answer)
    with closing(processes._ProcessHandle(None, cores=1)) as worker, pytest.raises(EOFError) as caught:
        worker.call(None)
    assert "during message" in str(caught.value.__cause__)


class Scripted:
    """A worker that dies on any file named `poison`."""

    def __init__(self, settings, slot, models=None):
        self.setup = {"detector": "embedded", "models": models or {"a": "1"}}

    def call(self, order):
        if order and order.task.name == "poison":
            raise EOFError
        return Outcome(order, {"error": None}) if order else (self.setup, [])

    def close(self):
        pass


def run_pool(launch, *names):
    with closing(WorkerPool(launch, 2, Settings())) as pool:
        pool.start()
        outcomes = pool.run([Order(Task(Path(name), Path(name), name)) for name in names])
        return {outcome.order.task.name: outcome.file["error"] for outcome in outcomes}


def test_a_file_that_kills_every_worker_fails_alone():
    assert run_pool(Scripted, "a", "poison", "b") == {"a": None, "b": None, "poison": "poison: its worker died 3 times"}


def test_workers_with_different_models_stop_the_run():
    versions = iter("123456")
    with pytest.raises(StreamdeidError, match="different models"):
        run_pool(lambda *arguments: Scripted(*arguments, {"a": next(versions)}), "poison")


@pytest.mark.parametrize(
    ("nodes", "settings", "expected"),
    [
        ([{"CPU": 2}], {}, (1, 2, 0)),
        ([{"CPU": 2}], {"jobs": 2}, (2, 1, 0)),
        ([{}, {"CPU": 16}, {"CPU": 6}], {}, (5, 4, 0)),
        ([{"CPU": 4}, {"CPU": 12, "GPU": 4}], {}, (4, 3, 1)),
        ([{"CPU": 4}, {"CPU": 12, "GPU": 4}], {"device": "cpu"}, (4, 4, 0)),
        ([{}], {"jobs": 8, "device": "cuda"}, (8, 4, 1)),
    ],
)
def test_one_actor_for_each_gpu_or_group_of_cores(nodes, settings, expected):
    size, share = plan_workers(nodes, Settings(**settings))
    assert (size, share["num_cpus"], share["num_gpus"]) == expected
