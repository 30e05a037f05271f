"""From findings to verdicts. docs/audit.md gives the JSON form."""

from collections import Counter
from datetime import datetime
from typing import Any

import numpy as np

from streamdeid import __version__
from streamdeid.audit.detail import UNTOUCHED_DETAIL
from streamdeid.audit.findings import Finding, elsewhere_cosine, frame_cosine, judge, number, span
from streamdeid.audit.scan import Scan
from streamdeid.audit.track import FaceTrack

REPORT_VERSION = 1
TIMELINE_STEPS = 200
VERDICTS = ("exposed", "unchecked", "clean")  # the worst first


def build_report(scans: list[Scan], setup: dict[str, Any], skipped: list[str]) -> dict[str, Any]:
    is_complete = setup["identity_not_checked"] is None or setup["coverage_only"]
    return report_of([file_report(scan, setup["match_cosine"], is_complete) for scan in scans], setup, skipped)


def report_of(files: list[dict[str, Any]], setup: dict[str, Any], skipped: list[str]) -> dict[str, Any]:
    match_cosine = setup["match_cosine"]
    thresholds = {"untouched_detail": UNTOUCHED_DETAIL, "frame_cosine": match_cosine, "track_cosine": match_cosine}
    return {
        "version": REPORT_VERSION,
        "streamdeid": __version__,
        "date": now(),
        "verdict": min((file["verdict"] for file in files), key=VERDICTS.index),
        **setup,
        "thresholds": thresholds | {"elsewhere_cosine": number(elsewhere_cosine(match_cosine))},
        **{key: sum(file[key] for file in files) for key in ("frames", "faces", "faces_compared")},
        "files": files,
        "skipped": skipped,
    }


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def file_report(scan: Scan, match_cosine: float, is_complete: bool = True) -> dict[str, Any]:
    findings: list[Finding] = []
    doubts: list[Finding] = []
    for own, track in enumerate(scan.all_tracks, 1):
        for found, listed in zip(judge(track, match_cosine, scan.frames), (findings, doubts), strict=True):
            listed += [one | {"target": track.kind, "track": own} for one in found]
    for listed in (findings, doubts):
        listed.sort(key=lambda one: one["first_frame"])
    findings += [{"kind": "metadata", "what": kind} for kind in scan.metadata]
    faces = [track.rows for track in scan.tracks if track.is_face]
    is_shown_clean = is_complete and not scan.error and not doubts
    return {
        "original": scan.original and str(scan.original),
        "anonymised": scan.anonymised and str(scan.anonymised),
        **dict(zip(("original_sha256", "anonymised_sha256"), scan.hashes, strict=True)),
        "verdict": "exposed" if findings else "clean" if is_shown_clean else "unchecked",
        "error": scan.error,
        "date": now(),
        "frames": scan.frames,
        "seconds": number(scan.seconds),
        "trimmed_seconds": number(scan.trimmed_seconds),
        "size_px": scan.size and list(scan.size),
        "faces": sum(map(len, faces)),
        "faces_compared": sum(int(np.isfinite(rows["cosine"]).sum()) for rows in faces),
        "people": scan.people,
        "regions": dict(Counter(track.kind for track in scan.others)),
        "frames_with_kept": sum(map(bool, scan.on_purpose.regions.values())),
        "hide": list(scan.hide),
        "has_audio": scan.has_audio,
        "kept": list(scan.on_purpose.kept),
        "corrections": list(scan.on_purpose.corrections),
        "settings": scan.on_purpose.settings,
        "findings": findings,
        "doubts": doubts,
        "tracks": [_track(own, track, match_cosine) for own, track in enumerate(scan.tracks, 1)],
    }


def _track(own: int, track: FaceTrack, match_cosine: float) -> dict[str, Any]:
    """Each step of the timeline holds its worst values, so that one bad frame still shows."""
    steps = np.array_split(track.rows, min(TIMELINE_STEPS, len(track.rows)))
    return {
        "track": own,
        "is_face": track.is_face,
        **span(track.rows),
        "average_cosine": number(track.cosine),
        "frame_cosine": number(frame_cosine(track, match_cosine)),
        "timeline": {
            "seconds": [number(step["seconds"][0]) for step in steps],
            **{key: [number(np.fmax.reduce(step[key])) for step in steps] for key in ("detail", "cosine")},
        },
    }
