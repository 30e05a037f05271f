"""A worker as it runs in a process or a Ray actor of its own."""

import logging
import os
import threading
from contextlib import suppress
from importlib import import_module
from logging.handlers import BufferingHandler
from typing import Any

import cv2
from tqdm import tqdm

from streamdeid.errors import StreamdeidError
from streamdeid.files.orders import Order
from streamdeid.files.worker import Worker
from streamdeid.settings import Settings

CORES_PER_WORKER = 4  # its stages run side by side


class RemoteWorker:
    def __init__(self, settings: Settings, cores: int, working_folder: str) -> None:
        with suppress(OSError):  # on a machine that lacks it, absolute paths still work
            os.chdir(working_folder)
        cv2.setNumThreads(threads := min(4, max(1, cores // CORES_PER_WORKER)))
        if settings.mode == "synthesise":
            import_module("torch").set_num_threads(threads)
        tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
        self._worker, self._messages = Worker(settings), BufferingHandler(100)
        logging.getLogger("streamdeid").addHandler(self._messages)
        logging.getLogger("streamdeid").setLevel(logging.INFO)

    def call(self, order: Order | None) -> Any:
        """An order's outcome. Without one, it starts: the set-up and what was logged, or the error."""
        if order:
            return self._worker.attempt(order)
        try:
            return self._worker.start(), [(record.levelno, record.getMessage()) for record in self._messages.buffer]
        except StreamdeidError as error:
            return error
        except Exception as error:  # such as CUDA's: left to end the worker, it would be put down to a lack of memory
            return StreamdeidError(f"a worker could not start: {type(error).__name__}: {error}")
