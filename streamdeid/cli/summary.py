"""The lines that close a run."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.terms import terms_in_words
from streamdeid.core.wording import count, listing
from streamdeid.times import span_in_both

_LISTED = 5
_DROPPED_IN_WORDS = {"other tags": "metadata such as titles and comments"}


def replaced_and_masked(counts: dict[str, Any]) -> str:
    reasons = ", ".join(f"{n:,} {_in_words(reason)}" for reason, n in counts["mask_reasons"].items())
    masked = f"{counts['faces_masked']:,} masked" + (f" ({reasons})" if reasons else "")
    return f"{counts['faces_replaced']:,} replaced, {masked}"


def _in_words(reason: str) -> str:
    return "not clearly seen" if reason == MaskReason.HIDDEN else reason.replace("_", " ")


def other_kinds(counts: dict[str, Any], asked: Sequence[str]) -> str:
    """A kind that was asked for is named even if none was found, which is worth knowing."""
    masked = dict.fromkeys(asked, 0) | counts["regions_masked"]
    listed = ", ".join(f"{kind} {number:,}" for kind, number in masked.items())
    return listed and f"Also masked, counted in every frame: {listed}."


def _where_kept(files: list[dict[str, Any]], *, has_tracks: bool) -> Iterator[str]:
    places: dict[str, list[str]] = {}
    for file in files:
        for person in file["kept"]:
            times = ((find["start_seconds"], find["end_seconds"]) for find in person["found"])
            spans = (span_in_both(*ends, file["trimmed_seconds"]) for ends in times)
            name = f"{Path(file['input']).name} " if len(files) > 1 or file["frames"] == 1 else ""
            places.setdefault(person["photo"], []).extend(
                (name + span * (file["frames"] > 1)).strip() for span in spans
            )
    for photo, found in places.items():
        more = f", and {len(found) - _LISTED:,} more, which --report lists" if len(found) > _LISTED else ""
        if found:
            yield f"Kept the person in {photo}: {', '.join(found[:_LISTED])}{more}."
        else:
            how = "`streamdeid review`" if has_tracks else "--save-tracks and then `streamdeid review`"
            yield f"The person in {photo} was never found. If they are there, keep them with {how}."


def summary(report: dict[str, Any]) -> Iterator[str]:
    written = [file for file in report["files"] if file["output"]]
    new = [file for file in written if not file.get("resumed")]
    if resumed := len(written) - len(new):
        yield f"Already done: {count(resumed, 'file')}."
    if new:
        what = new[0]["output"] if len(new) == 1 else count(len(new), "file")
        frames, seconds = (sum(file[key] for file in new) for key in ("frames", "seconds"))
        speed = f"{seconds:.1f} s ({frames / (seconds or 1):.1f} a second)"
        yield f"Wrote {what}: {count(frames, 'frame')} in {speed}."
    if report["faces_replaced"] or report["faces_masked"] or report["faces_kept"]:
        kept = f", {report['faces_kept']:,} kept" if report.get("faces_kept") or report["settings"]["keep"] else ""
        on = count(report["tracks"], "track")
        of = " of all files" if resumed and new else ""
        yield f"Faces, counted in every frame{of}: {replaced_and_masked(report)}{kept}, on {on}."
    elif written:
        yield "No faces were found."
    if written and (others := other_kinds(report, report["settings"]["hide"])):
        yield others
    yield from _where_kept(
        report["files"], has_tracks=any(report["settings"][key] for key in ("save_tracks", "tracks"))
    )
    if audits := [file["audit"] for file in report["files"] if "audit" in file]:
        passed = [audit for audit in audits if audit["verdict"] == "clean"]
        yield (
            f"Audit{', without identity' if report['settings']['coverage_only'] else ''}: {len(passed):,} passed"
            + f", {len(audits) - len(passed):,} held back."
        )
    if pages := report.get("audit_pages"):
        more = f", and {len(pages) - 1:,} more beside the other outputs" if pages[1:] else ""
        yield f"The audit's record, which is for your files and names the originals: {pages[0]}{more}"
    if "private" in report and any(file["status"] == "held" for file in report["files"]):
        yield f"Held files are in {Path(report['private'], 'held')}, and may show real faces."
    if (tracks := report["settings"]["save_tracks"]) and report["frames"]:
        example = shlex.quote(str(Path(tracks, "NAME.EXT.json")) if "private" in report else tracks)
        yield f"To correct a result: streamdeid review {example}"
    if (signals := report["settings"]["save_signals"]) and written:
        yield f"Pose, gaze and expression: {signals}"
    if dropped := dict.fromkeys(kind for file in written for kind in file["dropped"]):
        yield f"Left out of the output: {listing(_DROPPED_IN_WORDS.get(kind, kind) for kind in dropped)}."
    if any(file["audio_tracks"] for file in written):
        yield "The audio was kept, and voices identify people. --no-audio drops it."
    if skipped := report["skipped"]:
        names = ", ".join(skipped[:_LISTED]) + (", ..." if len(skipped) > _LISTED else "")
        yield f"Left out {count(len(skipped), 'file')} that cannot be taken for video or pictures: {names}"
    if "manifest" in report:
        yield f"Manifest: {report['manifest']}. Keep {report['private']} to resume, and never publish it."
    if "key" in report:
        yield f"Key to the names: {report['key']}"
    yield from terms_in_words(report["terms"])
