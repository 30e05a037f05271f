"""Workers on this machine, for --jobs. pool.py says why no library starts them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from streamdeid.pipeline.process import tune_process
from streamdeid.settings import Settings

if TYPE_CHECKING:  # a new worker imports this module first, and must set itself up before the slow imports
    from streamdeid.files.orders import Order
    from streamdeid.release.pool import WorkerPool


@contextmanager
def process_pool(settings: Settings, size: int) -> Iterator["WorkerPool"]:
    import cv2

    from streamdeid.release.pool import WorkerPool
    from streamdeid.vision.device import cuda_index, usable_gpus

    gpus = usable_gpus() if settings.device == "auto" and cuda_index("auto") is not None else 0

    def launch(settings: Settings, slot: int) -> _ProcessHandle:
        placed = settings.model_copy(update={"device": f"cuda:{slot % gpus}"}) if gpus else settings
        return _ProcessHandle(placed, cores=cv2.getNumberOfCPUs() // size)  # unlike os, it sees a container's limit

    with closing(WorkerPool(launch, size, settings)) as pool:
        yield pool


class _ProcessHandle:
    def __init__(self, settings: Settings, cores: int) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy locks that other threads hold
        self._pipe, workers_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(workers_end, settings, cores), daemon=True)
        with workers_end:
            self._process.start()

    def call(self, order: "Order | None") -> Any:
        try:
            self._pipe.send(order)
            return self._pipe.recv()
        except OSError as error:
            raise EOFError from error

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection, settings: Settings, cores: int) -> None:
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the coordinator's to handle
    threading.Thread(target=_end_with_coordinator, daemon=True).start()
    from streamdeid.release.remote_worker import RemoteWorker

    worker = RemoteWorker(settings, cores, os.curdir)
    answer = worker.call(None)  # before it is asked to start, so that those launched together load side by side
    with suppress(EOFError, BrokenPipeError):
        pipe.recv()
        while True:
            pipe.send(answer)
            answer = worker.call(pipe.recv())


def _end_with_coordinator() -> None:
    """After a kill -9 it could not tell its workers, which might go on for hours."""
    if coordinator := multiprocessing.parent_process():
        coordinator.join()
        os._exit(1)
