"""What a job did. docs/reports.md gives the JSON form."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from streamdeid import __version__
from streamdeid.packs.pack import MaskReason
from streamdeid.runtime.threads import StageTimes

REPORT_VERSION = 1
log = logging.getLogger(__name__)


@dataclass
class Tally:
    """Counts for one video. Each field has one stage that writes it."""

    frames: int = 0
    replaced: int = 0
    masked: Counter[str] = field(default_factory=Counter)
    tracks: set[int] = field(default_factory=set)
    optimiser_steps: int = 0
    first_errors: dict[str, str] = field(default_factory=dict)  # by stage

    def count(self, track: int, mask_reason: MaskReason | None) -> None:
        self.tracks.add(track)
        if mask_reason:
            self.masked[mask_reason.value] += 1
        else:
            self.replaced += 1

    @contextmanager
    def masking_on_error(self, stage: str) -> Iterator[None]:
        """Note an error and go on. The faces concerned have no latent or patch, so they are masked."""
        try:
            yield
        except Exception as error:
            log.debug("the %s stage failed", stage, exc_info=True)
            self.first_errors.setdefault(stage, f"{type(error).__name__}: {error}")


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


def build_report(setup: dict[str, Any], results: list[FileResult], skipped: list[Path]) -> dict[str, Any]:
    files = [
        {
            "input": str(result.input),
            "output": None if result.error else str(result.output),
            "error": result.error,
            **_totals([result]),
            **{key: getattr(result, key) for key in ("codec", "audio_tracks", "damaged", "dropped", "warnings")},
        }
        for result in results
    ]
    return {
        "version": REPORT_VERSION,
        "streamdeid": __version__,
        **setup,
        **_totals(results),
        "stages": _stage_totals(results),
        "damaged": any(result.damaged for result in results),
        "files": files,
        "skipped": [str(path) for path in skipped],
    }


def _totals(results: list[FileResult]) -> dict[str, Any]:
    tallies = [result.tally for result in results]
    frames, seconds = sum(tally.frames for tally in tallies), sum(result.seconds for result in results)
    masked: Counter[str] = sum((tally.masked for tally in tallies), Counter())
    return {
        "frames": frames,
        "seconds": round(seconds, 3),
        "frames_per_second": round(frames / seconds, 2) if seconds else 0.0,
        "tracks": sum(len(tally.tracks) for tally in tallies),
        "faces_replaced": sum(tally.replaced for tally in tallies),
        "faces_masked": masked.total(),
        "mask_reasons": dict(masked),
        "optimiser_steps": sum(tally.optimiser_steps for tally in tallies),
    }


def _stage_totals(results: list[FileResult]) -> dict[str, dict[str, float]]:
    totals: dict[str, dict[str, float]] = {}
    for name, times in (pair for result in results for pair in result.stages.items()):
        total = totals.setdefault(name, {})
        for key, seconds in asdict(times).items():
            total[key] = round(total.get(key, 0.0) + seconds, 4)
    return totals
