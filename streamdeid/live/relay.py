"""Relay cameras until told to stop."""

import json
import logging
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from streamdeid.core.paths import check_targets
from streamdeid.core.terms import terms_in_words
from streamdeid.errors import StreamdeidError
from streamdeid.live.address import is_address, is_cameras_file
from streamdeid.live.camera import Camera
from streamdeid.live.metrics import serving_metrics
from streamdeid.live.plan import plan_cameras
from streamdeid.live.report import build_report
from streamdeid.media import whole_file
from streamdeid.pipeline.cores import cores_shared_between_stages
from streamdeid.pipeline.models import Models
from streamdeid.settings import Settings

# With the metrics server's half second and Python's own exit, these stay under five seconds.
FINISH_FRAMES_SECONDS, CLOSE_OUTPUTS_SECONDS, JOIN_THREADS_SECONDS = 1.25, 1.0, 0.25
log = logging.getLogger(__name__)


def relay(
    inputs: Sequence[str | Path],
    output: str | Path | None,
    settings: Settings,
    *,
    report: str | Path | None,
    stop: threading.Event | None,
) -> dict[str, Any]:
    settings, plans = plan_cameras(inputs, output, settings)
    if report is not None:
        _check_report(report, inputs[0], overwrite=settings.overwrite)
    for plan in plans:
        if plan.record:
            _check_writable(plan.record.parent)
    models = Models(settings)
    for line in terms_in_words(models.describe()["terms"]):
        log.info("%s", line)
    cameras = [Camera(plan, models) for plan in plans]
    metrics = serving_metrics(settings.metrics, cameras) if settings.metrics else nullcontext()
    began, ran_to_end = time.monotonic(), False
    with cores_shared_between_stages(uses_torch=settings.mode == "synthesise"), metrics:
        try:
            with suppress(KeyboardInterrupt):
                for camera in cameras:
                    camera.start()
                ran_to_end = _wait(stop or threading.Event(), settings.end)
        finally:
            seconds, in_time = time.monotonic() - began, _stop(cameras)

    setup = models.describe() | {"settings": settings.model_dump(mode="json"), "stopped_in_time": in_time}
    content = build_report(setup, cameras, seconds)
    if report is not None:
        with whole_file(Path(report)) as unfinished:
            unfinished.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    for entry in content["cameras"] if ran_to_end else ():
        if not any(entry["frames_written"].values()):
            problem = next((f"{why} ({part})" for part, why in entry["problems"].items()), "no picture came in time")
            raise StreamdeidError(f"{entry['name']}: nothing was relayed: {problem}")
    return content


def _wait(stop: threading.Event, seconds: float | None) -> bool:
    """Whether the time ran out. In short waits, since a signal that lands on another thread does not end one."""
    began = time.monotonic()
    while not stop.wait(0.1):
        if seconds is not None and time.monotonic() - began >= seconds:
            return True
    return False


def _stop(cameras: list[Camera]) -> bool:
    """Whether every thread ended. One that is waiting on a stalled camera or disk is left to time out."""
    threads = [thread for camera in cameras for thread in camera.threads]
    outputs = [output for camera in cameras for output in camera.outputs]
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
    _join(threads, JOIN_THREADS_SECONDS)
    return not any(thread.is_alive() for thread in threads)


def _join(threads: Iterable[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        if thread.is_alive():
            thread.join(max(0.0, deadline - time.monotonic()))


def _check_report(report: str | Path, source: str | Path, *, overwrite: bool) -> None:
    """Check the report's path now, so that a typo does not surface only at shutdown."""
    if is_address(report):
        raise StreamdeidError("the report is a file, not an address")
    inputs = [Path(source)] if is_cameras_file(source) else []
    check_targets([path := Path(report)], inputs, overwrite=overwrite)
    _check_writable(path.parent)


def _check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise StreamdeidError(f"{folder}: cannot write in this folder: {error.strerror}") from None
