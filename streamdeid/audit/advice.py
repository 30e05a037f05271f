"""What to do about each finding: the command, or the button."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamdeid.core.regions import FACES


@dataclass(frozen=True)
class Making:
    """What is known of how the outputs came about."""

    tracks: Sequence[Path | None]  # for each file
    holds_back: bool = False  # a run, which publishes only what is clean
    in_review: bool = False


@dataclass(frozen=True)
class Fix:
    short: str  # beside each finding
    steps: str
    flags: str = ""  # to add to the command that made the file
    commands: tuple[str, ...] = ()
    is_by_hand: bool = False  # it comes last, since making the file again may leave nothing for it to do


def fix_for(finding: dict[str, Any], file: dict[str, Any], tracks: Path | None, making: Making) -> Fix:
    again = "Make the file again from the original"
    match finding["kind"]:
        case "metadata":
            steps = f"{again} with streamdeid, which drops such details"
            if finding["what"] == "recording date":
                return Fix("Drop or accept the date", f"{steps}. If the date is wanted, audit with", "--keep-date")
            return Fix("Make the file again", f"{steps}:", commands=(_run(file),))
        case "zone":
            return Fix("Paint the zones", f"{again}, with the config that has the zones:", "--config FILE.toml")
        case "too_compressed":
            return Fix(
                "Compress less", f"{again}, and audit it before anything compresses it further. Add", "--quality 18"
            )
        case "nothing_hidden" if not making.in_review:
            return Fix("Hide heads", f"No face was found on these people. {again}, adding", "--hide heads")
        case "added" | "match_elsewhere":
            steps = f"A face was put in that does not belong here. {again}:"
            return Fix("Make the file again", steps, commands=(_run(file),))
        case "match" | "track_match":
            return Fix("Mask the faces", f"Some faces were changed too little. {again}, adding", "--mode solid")
    target = finding.get("target", FACES)
    if target != FACES and not making.in_review and file["settings"] is None:
        return Fix(f"Hide {target}", f"{again}, adding", f"--hide {target}")
    steps = "press “Render and audit”, go to each finding, and press “Cover it with a box”. Then audit again."
    if making.in_review:
        return Fix("Draw a box", f"On the review page, {steps}", is_by_hand=True)
    saved = tracks or Path(f"{file['original']}.tracks.json")
    review = shlex.join(["streamdeid", "review", _argument(saved)])
    commands = (review,) if tracks else (f"{_run(file)} --save-tracks {shlex.quote(_argument(saved))}", review)
    own_flags = "" if tracks else " Give the first command your other flags too."
    return Fix("Draw a box", f"Open the review page, {steps}{own_flags}", commands=commands, is_by_hand=True)


def _run(file: dict[str, Any]) -> str:
    return shlex.join(
        ["streamdeid", "run", _argument(file["original"]), "-o", _argument(file["anonymised"]), "--overwrite"]
    )


def _argument(path: Path | str) -> str:
    """A name that starts with a dash would be taken for a flag."""
    return f"./{path}" if str(path).startswith("-") else str(path)
