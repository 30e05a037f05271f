"""Relay cameras until told to stop."""

import logging
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from streamdeid.core.paths import check_targets
from streamdeid.errors import StreamdeidError
from streamdeid.live.address import is_address, is_cameras_file
from streamdeid.live.fleet import Fleet, Setup
from streamdeid.live.metrics import serving_metrics
from streamdeid.live.plan import plan_cameras
from streamdeid.live.reloads import Reloads
from streamdeid.live.report import build_report
from streamdeid.live.status import reason_for
from streamdeid.live.systemd import Systemd
from streamdeid.media.writing import write_json
from streamdeid.pipeline.cores import cores_shared_between_stages
from streamdeid.settings import Settings

log = logging.getLogger(__name__)


def relay(
    inputs: Sequence[str | Path],
    output: str | Path | None,
    settings: Settings,
    *,
    report: str | Path | None,
    stop: threading.Event | None,
    reloads: Reloads | None = None,
    systemd: Systemd | None = None,
) -> dict[str, Any]:
    def set_up(given: Settings, before: Setup | None = None) -> Setup:
        shared, plans = plan_cameras(inputs, output, given)
        if report is not None and not before:
            _check_report(report, inputs[0], overwrite=shared.overwrite)
        # A folder that is in use may be full or away just now, which is no fault of the config's.
        in_use = {folder for plan in before.plans for folder in plan.folders} if before else set()
        for folder in {folder for plan in plans for folder in plan.folders} - in_use:
            _check_writable(folder)
        return Setup.load(shared, plans, before)

    running, systemd, stop = _Running(set_up(settings)), systemd or Systemd({}), stop or threading.Event()
    began, ran_to_end, fleet = time.monotonic(), False, running.fleet
    with running:
        try:
            with suppress(KeyboardInterrupt):
                running.start()
                systemd.ready(running.summary)
                # In short waits, since a signal that lands on another thread does not end one.
                while not stop.wait(0.1) and not (ran_to_end := running.is_over(time.monotonic() - began)):
                    fleet.free_what_has_ended()
                    if not fleet.is_hung:
                        systemd.alive()
                    if reloads and reloads.begin(lambda given: set_up(given, running.setup)):
                        systemd.reloading()
                    if reloads and (outcome := reloads.outcome()):
                        systemd.ready(running.reload(outcome))
        finally:
            systemd.stopping()
            seconds, in_time = time.monotonic() - began, fleet.stop() and not (reloads and reloads.is_under_way)

    used = {"settings": running.setup.settings.model_dump(mode="json"), "stopped_in_time": in_time}
    content = build_report(running.setup.describe() | used, fleet.totals.entries(), seconds)
    if report is not None:
        write_json(Path(report), content)
    last_names = {plan.name for plan in running.setup.plans}
    for entry in content["cameras"] if ran_to_end else ():
        if entry["name"] in last_names and not any(entry["frames_written"].values()):
            problem = next((f"{why} ({part})" for part, why in entry["problems"].items()), "no picture came in time")
            raise StreamdeidError(f"{entry['name']}: nothing was relayed: {problem}")
    return content


class _Running(ExitStack):
    """The setup in force, with its cameras and what they need of the process."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup, self.fleet = setup, Fleet()
        self._cores, self._metrics = self.enter_context(ExitStack()), self.enter_context(ExitStack())

    @property
    def summary(self) -> str:
        return f"relaying {len(self.setup.plans)} camera{'s' * (len(self.setup.plans) != 1)}"

    def is_over(self, seconds: float) -> bool:
        return self.setup.settings.end is not None and seconds >= self.setup.settings.end

    def start(self) -> None:
        self._serve_metrics(self.setup.settings.metrics)
        self._run_cameras()

    def reload(self, outcome: Setup | Exception) -> str:
        """Gives what happened, in a line."""
        try:
            if isinstance(outcome, Exception):
                raise outcome
            self._move_metrics(outcome.settings.metrics)
        except Exception as error:
            self.fleet.reloads["refused"] += 1
            log.error("%s", line := f"the old config stays, since the new one cannot be used: {reason_for(error)}")
            return line
        self.setup = outcome
        started, removed = self._run_cameras()
        self.fleet.reloads["done"] += 1
        log.info("%s", line := f"reloaded: {self.summary}; {started} started or restarted, {removed} removed")
        return line

    def _run_cameras(self) -> tuple[int, int]:
        uses_torch = any(plan.settings.mode == "synthesise" for plan in self.setup.plans)
        self._cores.close()
        self._cores.enter_context(cores_shared_between_stages(uses_torch=uses_torch))
        return self.fleet.run(self.setup)

    def _move_metrics(self, address: str | None) -> None:
        if address != self.setup.settings.metrics:
            try:
                self._serve_metrics(address)
            except StreamdeidError:
                self._serve_metrics(self.setup.settings.metrics)
                raise

    def _serve_metrics(self, address: str | None) -> None:
        self._metrics.close()  # first, since the new address may have the same port
        if address:
            self._metrics.enter_context(serving_metrics(address, self.fleet))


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
