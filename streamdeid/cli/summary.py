"""The lines that close a run."""

from collections.abc import Iterator
from typing import Any

_LISTED = 5


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def summary(report: dict[str, Any]) -> Iterator[str]:
    written = [file for file in report["files"] if file["output"]]
    what = written[0]["output"] if len(written) == 1 else _count(len(written), "file")
    speed = f"{report['seconds']:.1f} s ({report['frames_per_second']:.1f} a second)"
    yield f"Wrote {what}: {_count(report['frames'], 'frame')} in {speed}."
    if report["tracks"]:
        reasons = ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in report["mask_reasons"].items())
        masked = f"{report['faces_masked']:,} masked" + (f" ({reasons})" if reasons else "")
        tracks = _count(report["tracks"], "track")
        yield f"Faces, counted in every frame: {report['faces_replaced']:,} replaced, {masked}, on {tracks}."
    elif written:
        yield "No faces were found."
    if dropped := dict.fromkeys(kind for file in written for kind in file["dropped"]):
        yield f"Dropped: {', '.join(dropped)}."
    if any(file["audio_tracks"] for file in written):
        yield "The audio was kept, and voices identify people. --no-audio drops it."
    if skipped := report["skipped"]:
        names = ", ".join(skipped[:_LISTED]) + (", ..." if len(skipped) > _LISTED else "")
        yield f"Left out {_count(len(skipped), 'file')} that cannot be taken for video or pictures: {names}"
    if pack := report["pack"]:
        yield f"Terms of the {pack['name']} pack: {pack['terms']}"
