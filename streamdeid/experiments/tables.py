"""The results as rows, and rows as CSV."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from streamdeid.experiments.recordings import Recording
from streamdeid.experiments.results import Result
from streamdeid.experiments.subjects import Subject
from streamdeid.experiments.verification import FALSE_ACCEPT_RATES, Estimate
from streamdeid.media import whole_file

Row = dict[str, Any]


def result_row(result: Result) -> Row:
    figures: Row = {}
    for attack, verification in result.attacks.items():
        figures |= _cells(f"{attack}_auc", verification.auc) | _cells(f"{attack}_rank1", verification.rank1)
    figures |= result.axes | {"radar_area": result.radar_area} | result.others
    figures |= result.motion.figures if result.motion else {}
    return _heading(result) | {name: _rounded(value) for name, value in figures.items()}


def roc_rows(result: Result) -> Iterator[Row]:
    for attack, verification in result.attacks.items():
        curves = _cells("true_accept_rate", verification.true_accept_rates)
        for at, rate in enumerate(FALSE_ACCEPT_RATES):
            point = {name: round(float(curve[at]), 4) for name, curve in curves.items()}
            yield _heading(result) | {"attack": attack, "false_accept_rate": float(rate)} | point


def motion_rows(result: Result) -> Iterator[Row]:
    for name, following in result.motion.signals.items() if result.motion else ():
        figures = {"tracks": following.tracks, "r": _rounded(following.r), "gain": _rounded(following.gain)}
        yield _heading(result) | {"signal": name} | figures


def subject_rows(subjects: Mapping[Recording, Subject]) -> Iterator[Row]:
    """Which face was measured in each file, so that a user can check it."""
    in_gallery = set()
    for recording, subject in subjects.items():
        track, frames = subject.track, subject.track.detected
        first, last = (round(track.seconds[frames[at]], 2) for at in (0, -1))
        box_px = track.regions[frames[0]].box_px.round().astype(int).tolist()
        yield {
            "file": recording.name.as_posix(),
            "person": recording.person,
            "role": "probe" if recording.person in in_gallery else "gallery",
            "first_seconds": first,
            "last_seconds": last,
            **dict(zip(("left_px", "top_px", "right_px", "bottom_px"), box_px, strict=True)),
            "frames": len(frames),
            "sampled_frames": len(subject.samples),
            "other_people": subject.other_people,
        }
        in_gallery.add(recording.person)


def write_csv(path: Path, rows: Sequence[Row], version: int) -> None:
    with (
        whole_file(path) as unfinished,
        unfinished.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,  # for files' names
    ):
        writer = csv.DictWriter(file, [*rows[0], "version"])
        writer.writeheader()
        writer.writerows({key: _inert(cell) for key, cell in row.items()} | {"version": version} for row in rows)


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(float(value), 4)


def _heading(result: Result) -> Row:
    return {"method": result.method.name, "similarity": result.method.similarity}


def _cells(name: str, estimate: Estimate) -> Row:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _inert(cell: Any) -> Any:
    """A spreadsheet takes text that starts with a sign for a formula, and with a digit for a number or a date."""
    return f"'{cell}" if isinstance(cell, str) and not cell[:1].isalpha() else cell
