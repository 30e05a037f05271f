"""From measurements to findings and a verdict. docs/audit.md gives the JSON form."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from streamdeid import __version__
from streamdeid.audit.detail import UNTOUCHED_DETAIL
from streamdeid.audit.scan import Scan
from streamdeid.audit.track import Track
from streamdeid.vision.matching import match_threshold

REPORT_VERSION = 1
TIMELINE_STEPS = 200
_JOINED_GAP_FRAMES = 5


@dataclass(frozen=True)
class Thresholds:
    untouched_detail: float
    frame_cosine: float
    track_cosine: float

    @classmethod
    def over(cls, scans: list[Scan], match_cosine: float) -> "Thresholds":
        """One set for the whole audit, since it has one verdict."""
        faces = [track for scan in scans for track in scan.tracks if track.is_face]
        frames = np.concatenate([[], *(track.rows["cosine"] for track in faces)])
        tracks = np.array([track.cosine for track in faces if _has_average(track)])
        cosines = (match_threshold(values[~np.isnan(values)], match_cosine) for values in (frames, tracks))
        return cls(UNTOUCHED_DETAIL, *cosines)


def build_report(scans: list[Scan], setup: dict[str, Any], skipped: list[str]) -> dict[str, Any]:
    thresholds = Thresholds.over(scans, setup["match_cosine"])
    is_complete = setup["identity_not_checked"] is None or setup["coverage_only"]
    files = [_file(scan, thresholds, is_complete) for scan in scans]
    verdicts = {file["verdict"] for file in files}
    return {
        "version": REPORT_VERSION,
        "streamdeid": __version__,
        "verdict": next(verdict for verdict in ("exposed", "unchecked", "clean") if verdict in verdicts),
        **setup,
        "thresholds": {name: _number(value) for name, value in asdict(thresholds).items()},
        **{key: sum(file[key] for file in files) for key in ("frames", "faces", "faces_compared")},
        "files": files,
        "skipped": skipped,
    }


def _file(scan: Scan, thresholds: Thresholds, is_complete: bool) -> dict[str, Any]:
    findings: list[dict[str, Any]] = []
    doubts: list[dict[str, Any]] = []
    for number, track in enumerate(scan.tracks, 1):
        (findings if track.is_face else doubts).extend(_findings(number, track, thresholds))
    findings.sort(key=lambda finding: finding["first_frame"])
    findings += [{"kind": "metadata", "what": kind} for kind in scan.metadata]
    faces = [track.rows for track in scan.tracks if track.is_face]
    return {
        "original": scan.original and str(scan.original),
        "anonymised": scan.anonymised and str(scan.anonymised),
        "verdict": "exposed" if findings else "clean" if is_complete and not scan.error else "unchecked",
        "error": scan.error,
        "frames": scan.frames,
        "seconds": _number(scan.seconds),
        "faces": sum(map(len, faces)),
        "faces_compared": sum(int(np.isfinite(rows["cosine"]).sum()) for rows in faces),
        "has_audio": scan.has_audio,
        "findings": findings,
        "doubts": doubts,
        "tracks": [_track(number, track) for number, track in enumerate(scan.tracks, 1)],
    }


def _has_average(track: Track) -> bool:
    return bool(np.isfinite(track.rows["cosine"]).sum() > 1)


def _findings(number: int, track: Track, thresholds: Thresholds) -> Iterator[dict[str, Any]]:
    rows = track.rows
    untouched = rows["detail"] >= thresholds.untouched_detail
    for run in _runs(rows[untouched]):
        yield _finding("untouched", number, run, "detail")
    for run in _runs(rows[~untouched & (rows["cosine"] >= thresholds.frame_cosine)]):
        yield _finding("match", number, run, "cosine")
    if _has_average(track) and track.cosine >= thresholds.track_cosine:
        yield _finding("track_match", number, rows, "cosine") | {"value": _number(track.cosine)}


def _runs(rows: np.ndarray) -> Iterable[np.ndarray]:
    return np.split(rows, np.flatnonzero(np.diff(rows["frame"]) > _JOINED_GAP_FRAMES) + 1) if len(rows) else ()


def _finding(kind: str, number: int, rows: np.ndarray, measure: str) -> dict[str, Any]:
    worst = rows[np.nanargmax(rows[measure])]
    return {
        "kind": kind,
        "track": number,
        **_span(rows),
        "worst_frame": int(worst["frame"]),
        "box_px": np.rint(worst["box_px"]).astype(int).tolist(),
        "value": _number(worst[measure]),
    }


def _span(rows: np.ndarray) -> dict[str, Any]:
    return {
        "frames": len(rows),
        "first_frame": int(rows["frame"][0]),
        "last_frame": int(rows["frame"][-1]),
        "start_seconds": _number(rows["seconds"][0]),
        "end_seconds": _number(rows["seconds"][-1]),
    }


def _track(number: int, track: Track) -> dict[str, Any]:
    """Each step of the timeline holds its worst values, so that one bad frame still shows."""
    steps = np.array_split(track.rows, min(TIMELINE_STEPS, len(track.rows)))
    return {
        "track": number,
        "is_face": track.is_face,
        **_span(track.rows),
        "average_cosine": _number(track.cosine),
        "timeline": {
            "seconds": [_number(step["seconds"][0]) for step in steps],
            **{key: [_number(np.fmax.reduce(step[key])) for step in steps] for key in ("detail", "cosine")},
        },
    }


def _number(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 3)
