"""What a relay did. docs/live.md gives the JSON form."""

from typing import Any

from streamdeid import __version__
from streamdeid.live.camera import Camera

REPORT_VERSION = 1


def build_report(setup: dict[str, Any], cameras: list[Camera], seconds: float) -> dict[str, Any]:
    entries = [_entry(camera) for camera in cameras]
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


def _entry(camera: Camera) -> dict[str, Any]:
    plan, counts, masked = camera.plan, camera.counts, dict(camera.counts.tally.masked)
    return {
        "name": plan.name,
        "input": str(plan.input),
        "output": plan.publish and str(plan.publish),
        "record": plan.record and str(plan.record.parent),
        "frames_received": counts.received,
        "frames": counts.sent,
        "frames_hurried": counts.hurried,
        "frames_masked": counts.masked,
        "frames_dropped": dict(counts.dropped),
        "frames_written": {output.kind: output.frames_written for output in camera.outputs},
        "frames_lost": {output.kind: output.frames_lost for output in camera.outputs},
        "faces_replaced": counts.tally.replaced,
        "faces_masked": sum(masked.values()),
        "mask_reasons": masked,
        "regions_masked": dict(counts.tally.others),
        "mean_latency_seconds": round(counts.delay_total_seconds / counts.sent, 3) if counts.sent else None,
        "clock_jumps": counts.clock_jumps,
        "reconnects": {name: status.recoveries for name, status in camera.parts.items()},
        "problems": camera.problems,
    }
