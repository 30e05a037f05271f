"""What a job did. docs/reports.md gives the JSON form."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from streamdeid import __version__
from streamdeid.core.tally import Tally
from streamdeid.pipeline.threads import StageTimes

REPORT_VERSION = 1
_COUNTS_BY_NAME = ("mask_reasons", "regions_masked")
_COUNTS = ("tracks", "faces_replaced", "faces_masked", "faces_kept", "optimiser_steps")


@dataclass
class FileResult:
    input: Path
    output: Path
    error: str | None = None  # when set, nothing was written
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0.0
    stages: dict[str, StageTimes] = field(default_factory=dict)
    codec: str | None = None
    audio_tracks: int = 0
    damaged: bool = False
    dropped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    kept: list[dict[str, Any]] = field(default_factory=list)  # where the person in each photo was found
    trimmed_seconds: float = 0.0  # where in the input the output starts

    def describe(self) -> dict[str, Any]:
        """Its entry in the report's `files`."""
        tally = self.tally
        return {
            "input": str(self.input),
            "output": None if self.error else str(self.output),
            "status": "failed" if self.error else "done",
            "error": self.error,
            "resumed": False,
            **speed_of(tally.frames, self.seconds),
            "tracks": len(tally.tracks),
            "faces_replaced": tally.replaced,
            "faces_masked": tally.masked.total(),
            "faces_kept": tally.kept,
            "optimiser_steps": tally.optimiser_steps,
            "mask_reasons": dict(tally.masked),
            "regions_masked": dict(tally.others),
            "stages": _stage_totals({name: asdict(times)} for name, times in self.stages.items()),
            **{key: getattr(self, key) for key in ("codec", "audio_tracks", "damaged", "dropped", "warnings", "kept")},
            "trimmed_seconds": round(self.trimmed_seconds, 3),
        }


def report_on(setup: dict[str, Any], files: list[dict[str, Any]], skipped: list[Path]) -> dict[str, Any]:
    return {
        "version": REPORT_VERSION,
        "streamdeid": __version__,
        **setup,
        **speed_of(sum(file["frames"] for file in files), sum(file["seconds"] for file in files)),
        **{key: sum(file[key] for file in files) for key in _COUNTS},
        **{key: dict(sum((Counter(file[key]) for file in files), Counter())) for key in _COUNTS_BY_NAME},
        "stages": _stage_totals(file["stages"] for file in files),
        "damaged": any(file["damaged"] for file in files),
        "files": files,
        "skipped": [str(path) for path in skipped],
    }


def speed_of(frames: int, seconds: float) -> dict[str, Any]:
    rate = round(frames / seconds, 2) if seconds else 0.0
    return {"frames": frames, "seconds": round(seconds, 3), "frames_per_second": rate}


def _stage_totals(parts: Iterable[dict[str, dict[str, float]]]) -> dict[str, dict[str, float]]:
    totals: dict[str, dict[str, float]] = {}
    for name, times in (pair for part in parts for pair in part.items()):
        total = totals.setdefault(name, {})
        for key, seconds in times.items():
            total[key] = round(total.get(key, 0.0) + seconds, 4)
    return totals
