"""The audit as one HTML file, with no scripts and nothing to fetch."""

import base64
import math
from pathlib import Path
from typing import Any

import jinja2

from streamdeid.audit import wording
from streamdeid.audit.scan import Scan

LISTED = 200  # files, and for each of them findings and tracks; the JSON report has all
_VERDICT_ORDER = ("exposed", "unchecked", "clean")


def render_page(report: dict[str, Any], scans: list[Scan], *, show_faces: bool) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"jpeg": lambda data: "data:image/jpeg;base64," + base64.b64encode(data).decode()}
    template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.render(
        report=report,
        files=sorted(report["files"], key=lambda file: _VERDICT_ORDER.index(file["verdict"])),
        worst=_worst_frames(report, scans, show_faces),
        show_faces=show_faces,
        listed=LISTED,
        wording=wording,
        timelines=lambda file: _timelines(file, report["thresholds"]),
    )


def _worst_frames(report: dict[str, Any], scans: list[Scan], show_faces: bool) -> list[dict[str, Any]]:
    frames = [
        {
            "file": file,
            "number": number,
            "track": track,
            "snapshot": track.snapshot,
            "has_cosine": not math.isnan(track.snapshot.cosine),
            # Where anything was found or left unchecked, the output's face may be the real one.
            "shows_output": show_faces or (file["verdict"] == "clean" and _is_compared(track.snapshot.cosine, file)),
        }
        for scan, file in zip(scans, report["files"], strict=True)
        for number, track in enumerate(scan.tracks, 1)
        if track.snapshot
    ]
    return sorted(frames, key=lambda frame: (frame["track"].is_face, frame["track"].severity), reverse=True)


def _is_compared(cosine: float, file: dict[str, Any]) -> bool:
    return not math.isnan(cosine) and not file["doubts"]


def _timelines(file: dict[str, Any], thresholds: dict[str, float]) -> list[dict[str, Any]]:
    """Tracks with findings first. Positions are percentages: across, of the file's length; up, of the range 0 to 1."""

    def across(seconds: float) -> float:
        return round(100 * seconds / (file["seconds"] or 1), 2)

    def points(timeline: dict[str, list[Any]], key: str) -> str:
        pairs = [(across(at), value) for at, value in zip(timeline["seconds"], timeline[key], strict=True)]
        path = [f"{x},{100 - 100 * max(value, 0):.0f}" for x, value in pairs if value is not None]
        return " ".join(path + path[-1:])  # a line of one point is not drawn

    marks: dict[int, list[tuple[float, float]]] = {}
    for found in file["findings"]:
        if found["kind"] in ("untouched", "match"):
            start, end = across(found["start_seconds"]), across(found["end_seconds"])
            marks.setdefault(found["track"], []).append((start - 0.3, end - start + 0.6))
    exposed = {found.get("track") for found in file["findings"]}
    doubted = {doubt["track"] for doubt in file["doubts"]}
    tracks = [track for track in file["tracks"] if track["is_face"] or track["track"] in doubted]
    return [
        track
        | {
            "state": "exposed" if track["track"] in exposed else "" if track["is_face"] else "doubtful",
            "marks": marks.get(track["track"], []),
            "lines": [
                (key, points(track["timeline"], key), 100 - 100 * thresholds[name])
                for key, name in (("detail", "untouched_detail"), ("cosine", "frame_cosine"))
            ],
        }
        for track in sorted(tracks, key=lambda track: (track["track"] not in exposed, not track["is_face"]))
    ]
