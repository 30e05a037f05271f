"""The cameras that are running, and the change from one config to the next."""

import gc
import logging
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from streamdeid.core.terms import terms_in_words
from streamdeid.live.camera import Camera
from streamdeid.live.logins import Logins
from streamdeid.live.plan import CameraPlan, models_key
from streamdeid.live.report import Totals
from streamdeid.pipeline.models import Models
from streamdeid.settings import Settings

# With the metrics server's half second and Python's own exit, these stay under five seconds.
FINISH_FRAMES_SECONDS, CLOSE_OUTPUTS_SECONDS, JOIN_THREADS_SECONDS = 1.25, 1.0, 0.25
_LEAST_SECONDS_BETWEEN_COLLECTIONS = 10.0  # each holds every thread up for a moment
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """A config, with the models that it needs. Cameras share them unless their mode, region or hide differs."""

    settings: Settings
    plans: Sequence[CameraPlan]
    models: dict[str, Models]

    @classmethod
    def load(cls, settings: Settings, plans: Sequence[CameraPlan], before: "Setup | None" = None) -> "Setup":
        loaded, models = before.models if before else {}, {}
        for plan in plans:
            if plan.certificate_warning:
                log.warning("%s", plan.certificate_warning)
            if (key := models_key(plan.settings)) not in models:
                models[key] = loaded.get(key) or Models(plan.settings)
        setup, said = cls(settings, plans, models), before.describe()["terms"] if before else []
        for line in terms_in_words([terms for terms in setup.describe()["terms"] if terms not in said]):
            log.info("%s", line)
        return setup

    def models_for(self, plan: CameraPlan) -> Models:
        return self.models[models_key(plan.settings)]

    def describe(self) -> dict[str, Any]:
        """The report's part, with whatever any camera uses."""
        parts = [models.describe() for models in self.models.values()]
        terms = {str(terms): terms for part in parts for terms in part["terms"]}
        first_used = {key: next((part[key] for part in parts if part[key]), None) for key in parts[0]}
        return first_used | {"terms": list(terms.values())}


class Fleet:
    def __init__(self) -> None:
        self.cameras: list[Camera] = []  # replaced and never changed, since the metrics' threads read it
        self.totals = Totals()
        self.reloads = {"done": 0, "refused": 0}
        self._logins = Logins()
        self._left_running: list[threading.Thread] = []
        self._collected_at, self._collected_after = time.monotonic(), (0, 0)

    @property
    def is_hung(self) -> bool:
        return any(camera.is_hung for camera in self.cameras)

    def run(self, setup: Setup) -> tuple[int, int]:
        """Leaves alone each camera that has not changed. Gives how many it started, and how many it removed."""
        before = {camera.plan.name: camera for camera in self.cameras}
        kept = {p.name: before[p.name] for p in setup.plans if p.name in before and before[p.name].runs(p)}
        self._stop([camera for name, camera in before.items() if name not in kept])
        self._logins.end_pauses()
        self.cameras = [
            kept.get(plan.name) or Camera(plan, setup.models_for(plan), self._logins.of(plan.input))
            for plan in setup.plans
        ]
        for camera in self.cameras:
            if camera.plan.name not in kept:
                camera.start()
        return len(self.cameras) - len(kept), len(before.keys() - {plan.name for plan in setup.plans})

    def free_what_has_ended(self) -> None:
        """A feed's pictures and a stopped camera's models lie in cycles, which Python may not look for in days."""
        ended = self.reloads["done"], sum(camera.feeds_ended for camera in self.cameras)
        if (
            ended != self._collected_after
            and time.monotonic() - self._collected_at > _LEAST_SECONDS_BETWEEN_COLLECTIONS
        ):
            gc.collect()
            self._collected_at, self._collected_after = time.monotonic(), ended

    def stop(self) -> bool:
        """Whether every thread ended. One that is waiting on a stalled camera or disk is left to time out."""
        self._stop(self.cameras)
        return not self._left_running

    def _stop(self, cameras: list[Camera]) -> None:
        stop_cameras(cameras)
        threads = [*self._left_running, *(thread for camera in cameras for thread in camera.threads)]
        self._left_running = [thread for thread in threads if thread.is_alive()]
        for camera in cameras:
            self.totals.add(camera)


def stop_cameras(cameras: Sequence[Camera]) -> None:
    outputs = [output for camera in cameras for output in camera.outputs.values()]
    try:
        for camera in cameras:
            camera.stop_taking_frames()
        _join([camera.working for camera in cameras], FINISH_FRAMES_SECONDS)
        for output in outputs:
            output.stop()
        _join([thread for camera in cameras for thread in (*camera.writing, camera.receiving)], CLOSE_OUTPUTS_SECONDS)
    finally:
        for output in outputs:
            output.abandon()
    _join([thread for camera in cameras for thread in camera.threads], JOIN_THREADS_SECONDS)


def _join(threads: Iterable[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        if thread.is_alive():
            thread.join(max(0.0, deadline - time.monotonic()))
