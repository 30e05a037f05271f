"""The audit as one HTML file, with no scripts and nothing to fetch.

Unless it is given scans, it is made from the report alone, and so holds no pixel of either file.
"""

import base64
import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2

from streamdeid.audit import wording
from streamdeid.audit.advice import Making, fix_for
from streamdeid.audit.report import VERDICTS
from streamdeid.audit.scan import Scan
from streamdeid.core.choices import TARGETS
from streamdeid.core.wording import count
from streamdeid.media import whole_file
from streamdeid.times import clock, span_in_both

LISTED = 100  # findings and doubts of one file; the JSON report has all
_THIRDS = (("top left", "top", "top right"), ("left", "middle", "right"), ("bottom left", "bottom", "bottom right"))


def write_page(path: Path, report: dict[str, Any], making: Making, scans: Sequence[Scan] = ()) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"jpeg": _data_address, "clock": clock, "counted": count, "date": _date, "plain": _plain}
    environment.globals |= {"span_in_both": span_in_both}
    files = [_file(file, tracks, making) for file, tracks in zip(report["files"], making.tracks, strict=True)]
    asked = {kind for file in files for kind in file["hide"]}
    text = environment.get_template("page.html").render(
        report=report,
        files=sorted(files, key=lambda file: VERDICTS.index(file["verdict"])),
        making=making,
        hidden=sorted(asked.union(*(TARGETS[kind].includes for kind in asked))),
        pictured=_pictured(scans),
        wording=wording,
    )
    with whole_file(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8", errors="replace")  # a file's name need not be valid UTF-8


def _file(file: dict[str, Any], tracks: Path | None, making: Making) -> dict[str, Any]:
    problems = [found | {"is_doubt": key == "doubts"} for key in ("findings", "doubts") for found in file[key]]
    own_fixes = [fix_for(found, file, tracks, making) for found in problems]
    fixes = sorted(dict.fromkeys(own_fixes), key=lambda fix: fix.is_by_hand)
    for found, fix in zip(problems, own_fixes, strict=True):
        place = _place(found["box_px"], file["size_px"]) if "box_px" in found and file["size_px"] else None
        found |= {"fix": fix, "step": fixes.index(fix) + 1, "place": place}
    name = Path(file["anonymised"] or file["original"]).name
    return file | {
        "name": name,
        "problems": problems[:LISTED],
        "unlisted": len(problems[LISTED:]),
        "fixes": fixes,
    }


def _place(box_px: Sequence[int], size_px: Sequence[int]) -> str:
    column, row = (min(2, max(0, int(1.5 * (box_px[axis] + box_px[axis + 2]) / size_px[axis]))) for axis in (0, 1))
    return _THIRDS[row][column]


def _pictured(scans: Sequence[Scan]) -> list[dict[str, Any]]:
    tracks = [(scan, number, track) for scan in scans for number, track in enumerate(scan.all_tracks, 1)]
    return [
        {"name": Path(str(scan.anonymised)).name, "number": number, "snapshot": track.snapshot}
        for scan, number, track in sorted(tracks, key=lambda item: -item[2].severity)
        if track.snapshot
    ]


def _data_address(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _date(text: str) -> str:
    return datetime.fromisoformat(text).strftime("%d %B %Y, %H:%M UTC%z").removesuffix("+0000").lstrip("0")


def _plain(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
