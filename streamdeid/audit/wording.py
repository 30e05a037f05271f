"""An audit report in words, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import Any

from streamdeid.core.wording import clock, count

_KINDS = {
    "untouched": "face left untouched (detail kept {value:.2f})",
    "match": "face still recognised (cosine {value:.2f})",
    "track_match": "track's average still recognised (cosine {value:.2f})",
}


def headline(report: dict[str, Any]) -> str:
    looked_at = f"{count(report['faces'], 'face')} in {count(report['frames'], 'frame')}"
    if report["verdict"] == "exposed":
        return f"EXPOSED: {count(sum(len(file['findings']) for file in report['files']), 'finding')} among {looked_at}."
    if report["verdict"] == "clean" and not report["faces"]:
        return f"CLEAN, but this says little: no face was confirmed in {count(report['frames'], 'frame')}."
    if report["verdict"] == "clean":
        return f"CLEAN: nothing is exposed among {looked_at}."
    return f"NOT FULLY CHECKED: nothing was found among {looked_at}, but the audit is incomplete."


def describe(finding: dict[str, Any], is_picture: bool) -> str:
    if finding["kind"] == "metadata":
        return f"metadata survived: {finding['what']}"
    left, top, right, bottom = finding["box_px"]
    what = f"{_KINDS[finding['kind']].format(**finding)} at x={left}, y={top}, {right - left}x{bottom - top} px"
    if is_picture:
        return what
    when = f"{clock(finding['start_seconds'])} (frame {finding['first_frame']})"
    if finding["frames"] > 1:
        when += f" to {clock(finding['end_seconds'])} (frame {finding['last_frame']})"
    return f"{when}, track {finding['track']}: {what}"


def caveats(report: dict[str, Any]) -> Iterator[str]:
    if reason := report["identity_not_checked"]:
        yield f"Identity was not checked: {reason}."
    elif uncompared := report["faces"] - report["faces_compared"]:
        yield f"Too small or too turned for the recogniser, and checked for coverage only: {count(uncompared, 'face')}."
    if doubts := sum(len({doubt["track"] for doubt in file["doubts"]}) for file in report["files"]):
        yield f"Unchanged but not confirmed as a face, so left out of the verdict: {count(doubts, 'doubtful track')}."
    if any(file["has_audio"] for file in report["files"]):
        yield "The audio was not checked, and voices identify people."
    if skipped := report["skipped"]:
        yield f"Not videos or pictures, and not checked: {count(len(skipped), 'file')} in the anonymised folder."
