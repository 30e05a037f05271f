"""The record that is published with a release, and the key that is not. docs/release.md gives their form."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from streamdeid.core.sheets import as_text, whole_sheet
from streamdeid.media import whole_file
from streamdeid.release.journal import Entry

MANIFEST_VERSION = 1
MANIFEST_NAMES = ("manifest.jsonl", "manifest.csv")
_COPIED = (
    "frames",
    "tracks",
    "faces_replaced",
    "faces_masked",
    "faces_kept",
    "mask_reasons",
    "audio_tracks",
    "damaged",
)


def write_manifest(folder: Path, entries: Sequence[Entry], recipes: Mapping[str, dict[str, Any]]) -> None:
    lines, sheet = (folder / name for name in MANIFEST_NAMES)
    _write_sheet(sheet, (_row(entry, recipes) for entry in entries))
    with whole_file(lines) as unfinished, unfinished.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(json.dumps(_row(entry, recipes)) + "\n" for entry in entries)


def write_key(path: Path, entries: Iterable[Entry]) -> None:
    _write_sheet(path, ({"version": MANIFEST_VERSION, "file": e.output, "original": e.input} for e in entries))


def _row(entry: Entry, recipes: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """Errors, warnings and findings stay out: they name originals, and say where to look."""
    return {
        "version": MANIFEST_VERSION,
        "file": entry.output,
        "status": "outdated" if entry.is_outdated else entry.file["status"],
        "sha256": entry.proof["sha256"] if entry.is_published else None,
        "bytes": entry.proof["stamp"][0] if entry.is_published else None,
        **{key: entry.file[key] for key in _COPIED},
        "corrected": entry.corrections is not None,
        "audit": entry.file.get("audit", {}).get("verdict"),
        **recipes[entry.recipe],
        "regions_masked": entry.file["regions_masked"],  # last, so that no earlier column moves
    }


def _write_sheet(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    with whole_sheet(path, quotes_all_text=True) as sheet:
        for number, row in enumerate(rows):
            sheet.writerows([*([] if number else [row]), map(_cell, row.values())])


def _cell(value: Any) -> Any:
    if isinstance(value, dict | bool):
        return json.dumps(value)
    return as_text(value) if isinstance(value, str) else value
