"""Workers on a Ray cluster, for --ray. Every machine must see the same files at the same paths."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from streamdeid.errors import StreamdeidError, missing_extra
from streamdeid.files.orders import Order
from streamdeid.release.pool import WorkerPool
from streamdeid.release.remote_worker import CORES_PER_WORKER, RemoteWorker
from streamdeid.settings import Settings
from streamdeid.vision.device import usable_gpus

LOCAL = "local"
_CONNECT_TIMEOUT_SECONDS = 10
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}
log = logging.getLogger(__name__)


@contextmanager
def ray_pool(settings: Settings, address: str) -> Iterator[WorkerPool]:
    if not find_spec("ray"):
        raise missing_extra("--ray", "ray")
    with connected(address) as ray:
        size, resources = plan_workers(_usable_resources(ray, settings), settings)
        log.info(
            "Ray: up to %d workers, each with %g cores and %g GPUs", size, resources["num_cpus"], resources["num_gpus"]
        )
        actor_class = ray.remote(RemoteWorker).options(**resources)

        def launch(settings: Settings, slot: int) -> _ActorHandle:
            return _ActorHandle(ray, actor_class.remote(settings, int(resources["num_cpus"]), str(Path.cwd())))

        with closing(WorkerPool(launch, size, settings)) as pool:
            yield pool


def _usable_resources(ray: Any, settings: Settings) -> list[dict[str, float]]:
    """Each node's. Ray's "GPU" also counts Apple's, Intel's and AMD's, so PyTorch is asked on the node itself."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    nodes = {node["NodeID"]: dict(node["Resources"]) for node in ray.nodes() if node["Alive"]}
    count = ray.remote(num_cpus=0, max_calls=1)(usable_gpus)  # one call, so that no process is left holding CUDA
    answers = {
        name: count.options(scheduling_strategy=NodeAffinitySchedulingStrategy(name, soft=False)).remote()
        for name, resources in nodes.items()
        if resources.get("GPU") and settings.device == "auto"
    }
    for name, answer in answers.items():
        with suppress(ray.exceptions.RayError):  # a worker that starts there will say what is wrong
            if not ray.get(answer):
                del nodes[name]["GPU"]
    return list(nodes.values())


def plan_workers(nodes: list[dict[str, float]], settings: Settings) -> tuple[int, dict[str, float]]:
    """How many workers to ask for, and what each one reserves. Any beyond the cluster's room wait for it to grow."""
    if with_gpus := [node for node in nodes if node.get("GPU") and settings.device != "cpu"]:
        cores = min(CORES_PER_WORKER, *(node.get("CPU", 0) // node["GPU"] for node in with_gpus))
        return settings.jobs or int(sum(node["GPU"] for node in with_gpus)), {"num_cpus": cores, "num_gpus": 1}
    sizes = [int(node["CPU"]) for node in nodes if node.get("CPU")] or [CORES_PER_WORKER] * (settings.jobs or 1)
    cores = max(1, min(CORES_PER_WORKER, max(sizes), sum(sizes) // (settings.jobs or 1)))
    resources = {"num_cpus": float(cores), "num_gpus": float(settings.device.startswith("cuda"))}
    return settings.jobs or sum(size // cores for size in sizes), resources


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A connection that the caller has made already is used, and left open."""
    is_local = address.strip().lower() == LOCAL
    environment = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run` it would upload the current folder, originals and all
    }
    if is_local:  # keeps a new cluster on loopback, on any system: whoever can reach Ray can run code in it
        environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with _environment_with(environment):
        import ray

        if ray.is_initialized():
            yield ray
            return
        try:
            with _keeping_sigterm():
                if is_local:
                    _start_local(ray)
                else:
                    _join(ray, address)
            yield ray
        finally:
            ray.shutdown()


@contextmanager
def _environment_with(values: dict[str, str]) -> Iterator[None]:
    """Afterwards it is as it was, without the variables that Ray itself sets."""
    original = os.environ.copy()
    os.environ.update(values)
    try:
        yield
    finally:
        for name in os.environ.keys() - original.keys():
            del os.environ[name]
        os.environ.update(original)


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """`ray.init` puts in a handler of its own, which exits without a word, and never takes it out."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _start_local(ray: Any) -> None:
    # With the dashboard and usage reports both off, Ray still starts a server that asks the cloud providers'
    # metadata addresses where it is running. No option leaves that out, and nothing here needs it.
    # These names are private to Ray, so pyproject.toml bounds its version.
    node, constants = import_module("ray._private.node"), import_module("ray._private.ray_constants")
    with (
        _overriding(node.Node, "start_api_server", lambda *_, **__: None),
        _overriding(constants, "ENABLE_RAY_CLUSTER", False),  # in case Ray was imported earlier
    ):
        ray.init(LOCAL, include_dashboard=False, object_store_memory=10**8, **_QUIET)


@contextmanager
def _overriding(owner: object, name: str, value: object) -> Iterator[None]:
    if not hasattr(owner, name):  # setting it would then do nothing, and Ray would start unprotected
        raise StreamdeidError("this version of Ray cannot be kept on loopback; install streamdeid's ray extra again")
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _join(ray: Any, address: str) -> None:
    if Path(address).exists():
        raise StreamdeidError(f"--ray took {address} for a cluster's address; give the inputs before it")
    try:
        if address != "auto":  # Ray itself would go on trying a wrong address for many minutes
            parts = urlsplit(address if "://" in address else f"//{address}")
            if not parts.hostname or not parts.port:
                raise ValueError("the address should be HOST:PORT, or auto")
            socket.create_connection((parts.hostname, parts.port), _CONNECT_TIMEOUT_SECONDS).close()
        ray.init(address, **_QUIET)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise StreamdeidError(f"no Ray cluster answers at {address}: {cause}") from error


class _ActorHandle:
    def __init__(self, ray: Any, handle: Any) -> None:
        self._ray, self._handle = ray, handle

    def call(self, order: Order | None) -> Any:
        try:
            return self._ray.get(self._handle.call.remote(order))
        except self._ray.exceptions.RayError as error:
            raise EOFError(str(error)) from error

    def close(self) -> None:
        self._ray.kill(self._handle)
