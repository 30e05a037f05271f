"""What a relay did. docs/live.md gives the JSON form."""

from typing import Any

from streamdeid import __version__
from streamdeid.live.camera import Camera

REPORT_VERSION = 1


class Totals:
    """By camera's name. A reload starts a camera's counts afresh, so each of its runs is added when it ends."""

    def __init__(self) -> None:
        self._runs: dict[str, dict[str, Any]] = {}

    def add(self, camera: Camera) -> None:
        self._runs[camera.plan.name] = _description(camera) | _summed(
            self._runs.get(camera.plan.name, {}), _counts(camera)
        )

    def entries(self) -> list[dict[str, Any]]:
        entries = [dict(entry) for entry in self._runs.values()]
        for entry in entries:
            seconds = entry.pop("latency_seconds")
            entry["mean_latency_seconds"] = round(seconds / entry["frames"], 3) if entry["frames"] else None
        return entries


def build_report(setup: dict[str, Any], entries: list[dict[str, Any]], seconds: float) -> dict[str, Any]:
    totals = {key: sum(entry[key] for entry in entries) for key in ("frames", "faces_replaced", "faces_masked")}
    return {
        "version": REPORT_VERSION,
        "streamdeid": __version__,
        **setup,
        **totals,
        "seconds": round(seconds, 3),
        "frames_per_second": round(totals["frames"] / seconds, 2),
        "cameras": entries,
    }


def _summed(earlier: dict[str, Any], counts: dict[str, Any]) -> dict[str, Any]:
    sums = {}
    for key, count in counts.items():
        if isinstance(count, dict):
            sums[key] = earlier.get(key, {}) | _summed(earlier.get(key, {}), count)
        else:
            sums[key] = earlier.get(key, 0) + count
    return sums


def _description(camera: Camera) -> dict[str, Any]:
    plan, outputs = camera.plan, camera.plan.shown_outputs
    return {
        "name": plan.name,
        "input": str(plan.input),
        "output": outputs.get("publish"),
        "record": outputs.get("record"),
        "outputs": outputs,
        "settings": plan.settings.model_dump(mode="json"),
        "problems": camera.problems,
    }


def _counts(camera: Camera) -> dict[str, Any]:
    counts, masked = camera.counts, dict(camera.counts.tally.masked)
    return {
        "frames_received": counts.received,
        "frames": counts.sent,
        "frames_hurried": counts.hurried,
        "frames_masked": counts.masked,
        "frames_dropped": dict(counts.dropped),
        "frames_written": {part: output.frames_written for part, output in camera.outputs.items()},
        "frames_lost": {part: output.frames_lost for part, output in camera.outputs.items()},
        "faces_replaced": counts.tally.replaced,
        "faces_masked": sum(masked.values()),
        "mask_reasons": masked,
        "regions_masked": dict(counts.tally.others),
        "latency_seconds": counts.delay_total_seconds,
        "clock_jumps": counts.clock_jumps,
        "reconnects": {name: status.recoveries for name, status in camera.parts.items()},
    }
