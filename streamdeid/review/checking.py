"""Audit a render, and put the outcome as the page shows it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamdeid.core.wording import count
from streamdeid.settings import Settings
from streamdeid.vision.recogniser import NoRecogniserError, open_recogniser


@dataclass(frozen=True)
class Check:
    verdict: str
    message: str
    doubts: list[dict[str, Any]]  # the findings first. One that has no place in the picture has no `frame`


def check(original: Path, rendered: Path, record: Path, values: dict[str, Any], rendered_frames: list[int]) -> Check:
    from streamdeid.audit.auditing import AuditOptions, audit  # slow to import, and the page should open at once
    from streamdeid.audit.wording import found_nobody, what_is_wrong

    no_identity = _why_no_recogniser(Settings(**values))
    settings = Settings(**values | {"coverage_only": no_identity is not None})
    report = audit(original, rendered, AuditOptions(html=record, in_review=True), settings)
    file = report["files"][0]
    doubts = [
        {"what": f"{label}: {what_is_wrong(found)}.", "is_finding": True} | _place(found, rendered_frames)
        for key, label in (("findings", "Exposed"), ("doubts", "Doubtful"))
        for found in file[key]
    ]
    sentences = {
        "clean": "The audit found nothing exposed.",
        "exposed": f"Do not hand this over yet. The audit has {count(len(file['findings']), 'finding')}.",
        "unchecked": f"The audit could not show that it is clean: {file['error'] or 'see the list and the record'}.",
    }
    limits = {
        "It found nobody in the original either, so this says little.": file["verdict"] == "clean"
        and found_nobody(report),
        f"It checked only what is covered, and not whether anyone can be recognised, since {no_identity}.": no_identity,
        "It did not check the sound.": file["has_audio"],
    }
    message = " ".join([sentences[file["verdict"]], *(limit for limit, holds in limits.items() if holds)])
    return Check(file["verdict"], message, doubts)


def _why_no_recogniser(settings: Settings) -> str | None:
    if settings.coverage_only:
        return "the run had --coverage-only"
    try:
        open_recogniser(settings.recogniser, offline=settings.offline, models_dir=settings.models_dir)
    except NoRecogniserError:
        return "the recogniser could not be downloaded"
    return None


def _place(found: dict[str, Any], rendered_frames: list[int]) -> dict[str, Any]:
    if not found.get("box_px"):
        return {}
    first, last, worst = (rendered_frames[found[f"{at}_frame"]] for at in ("first", "last", "worst"))
    return {"frame": worst, "box_px": found["box_px"], "first_frame": first, "last_frame": last}
