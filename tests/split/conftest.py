from contextlib import closing

import numpy as np
import pytest

from streamdeid.files import worker
from streamdeid.pipeline.models import Models
from streamdeid.release import coordinator, splitting
from streamdeid.release.pool import WorkerPool
from streamdeid.targets.faces import FaceFinder
from streamdeid.vision.cuts import CutFinder
from streamdeid.vision.shake import Shifts


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    """A part may be as short as its run-in, which is two seconds."""
    monkeypatch.setattr(splitting, "LEAST_RUN_INS", 0.9)


@pytest.fixture(autouse=True)
def models_loaded_once(monkeypatch):
    monkeypatch.setattr(worker, "Models", _models_for)


def _models_for(settings, _before_torch, loaded={}):  # noqa: B006 (it is the cache)
    key = settings.mode, settings.hide
    return loaded.get(key) or loaded.setdefault(key, Models(settings))


@pytest.fixture
def no_search(monkeypatch):
    """For videos that show nobody, where looking would take most of the time."""
    monkeypatch.setattr(FaceFinder, "detect", lambda *_: [])
    monkeypatch.setattr(FaceFinder, "prepare", lambda *_: None)
    monkeypatch.setattr(CutFinder, "is_cut", lambda *_: False)
    monkeypatch.setattr(Shifts, "of", lambda *_: np.zeros(2))


class Steps(list):
    """Each step that was taken: its work and its frames. `before` is called with each."""

    def before(self, step):
        pass


@pytest.fixture
def steps(monkeypatch):
    """Real workers, but in threads, since a process takes seconds to start."""
    taken = Steps()

    class InThread:
        def __init__(self, settings, slot):
            self._worker = worker.Worker(settings)

        def call(self, order):
            if order and order.step:
                taken.before(order.step)
                taken.extend([(order.step.work, order.step.frames)] if order.step.frames else [])
            return self._worker.attempt(order) if order else (self._worker.start(), [])

        def close(self):
            pass

    monkeypatch.setattr(
        coordinator, "process_pool", lambda settings, size: closing(WorkerPool(InThread, size, settings))
    )
    return taken
