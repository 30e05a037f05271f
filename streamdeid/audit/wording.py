"""An audit report in words, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import Any

from streamdeid.core.choices import TARGETS
from streamdeid.core.regions import FACES
from streamdeid.core.wording import count
from streamdeid.times import clock, span

# For each kind of finding: what is wrong, and the name of its value.
_KINDS = {
    "untouched": ("{noun} left untouched", "detail kept"),
    "match": ("face still recognised", "cosine"),
    "track_match": ("face still recognised when its frames are averaged", "cosine"),
    "match_elsewhere": ("real face from another moment or place in the original", "cosine"),
    "added": ("face where the original has none", None),
    "zone": ("zone not painted over", "share"),
    "too_compressed": ("too compressed to tell whether this {noun} was hidden", None),
    "nothing_hidden": ("person of whom nothing was hidden", None),
}


def total(report: dict[str, Any], key: str) -> int:
    return sum(len(file[key]) for file in report["files"])


def headline(report: dict[str, Any]) -> str:
    looked_at = f"{count(report['faces'], 'face')} in {count(report['frames'], 'frame')}"
    if report["verdict"] == "exposed":
        return f"EXPOSED: {count(total(report, 'findings'), 'finding')} among {looked_at}."
    if report["verdict"] == "clean" and found_nobody(report):
        return f"CLEAN, but this says little: no face was confirmed in {count(report['frames'], 'frame')}."
    if report["verdict"] == "clean":
        return f"CLEAN: nothing is exposed among {looked_at}."
    if doubts := total(report, "doubts"):
        return f"NOT SHOWN TO BE CLEAN: {count(doubts, 'doubt')} in {count(report['frames'], 'frame')}."
    return f"NOT FULLY CHECKED: nothing was found among {looked_at}, but the audit is incomplete."


def found_nobody(report: dict[str, Any]) -> bool:
    return not any(file["faces"] or file["people"] or file["regions"] for file in report["files"])


def what_is_wrong(finding: dict[str, Any]) -> str:
    if finding["kind"] == "metadata":
        return f"metadata survived: {finding['what']}"
    words = _KINDS[finding["kind"]][0]
    return words.format(noun=TARGETS[finding.get("target", FACES)].noun) if "{noun}" in words else words


def describe(finding: dict[str, Any], file: dict[str, Any]) -> str:
    if finding["kind"] == "metadata":
        return what_is_wrong(finding)
    left, top, right, bottom = finding["box_px"]
    value = f" ({name} {finding['value']:.2f})" if (name := _KINDS[finding["kind"]][1]) else ""
    what = f"{what_is_wrong(finding)}{value} at x={left}, y={top}, {right - left}x{bottom - top} px"
    if file["frames"] == 1:
        return what
    when = f"{clock(finding['start_seconds'])} (frame {finding['first_frame']})"
    if finding["frames"] > 1:
        when += f" to {clock(finding['end_seconds'])} (frame {finding['last_frame']})"
    if trimmed := file["trimmed_seconds"]:
        original = span(finding["start_seconds"] + trimmed, finding["end_seconds"] + trimmed)
        when += f" in the output, {original} in the original"
    return f"{when}, track {finding['track']}: {what}"


def caveats(report: dict[str, Any]) -> Iterator[str]:
    if reason := report["identity_not_checked"]:
        yield f"Identity was not checked: {reason}."
    elif uncompared := report["faces"] - report["faces_compared"]:
        yield f"Too small or too turned for the recogniser, and checked for coverage only: {count(uncompared, 'face')}."
    if kept := sum(file["frames_with_kept"] for file in report["files"]):
        yield f"Someone was left visible on purpose in {count(kept, 'frame')}, and not counted."
    if any(file["has_audio"] for file in report["files"]):
        yield "The audio was not checked, and voices identify people."
    if skipped := report["skipped"]:
        yield f"Not videos or pictures, and not checked: {count(len(skipped), 'file')} in the anonymised folder."
