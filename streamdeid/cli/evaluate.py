"""`streamdeid evaluate`."""

import argparse
from collections.abc import Iterator
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from streamdeid.cli.terminal import printable, settings_from, shows_progress
from streamdeid.errors import missing_extra

_COLUMNS = {
    "naive AUC": "naive_auc",
    "parrot AUC": "parrot_auc",
    "reversal AUC": "reversal_auc",
    "naive rank-1": "naive_rank1",
    "parrot rank-1": "parrot_rank1",
    "radar area": "radar_area",
}
_VIDEO_COLUMNS = {
    "naive best-frame AUC": "naive_best_frame_auc",
    "pose r": "pose_r",
    "expression r": "expression_r",
    "its gain": "expression_gain",
    "steadiness": "steadiness",
    "flicker": "flicker",
    "masked": "masked",
}


def command(options: argparse.Namespace) -> int:
    if not (find_spec("matplotlib") and find_spec("sklearn")):
        raise missing_extra("this command", "evaluate")
    from streamdeid.experiments.evaluate import EvaluateOptions, evaluate

    given = {field.name: getattr(options, field.name) for field in fields(EvaluateOptions) if field.name in options}
    output = given.setdefault("output", Path(f"{options.folder.resolve().name}_evaluation"))
    quiet = "quiet" in options
    content = evaluate(
        options.folder, EvaluateOptions(**given), settings_from(options), progress=shows_progress(options)
    )
    rows = content["results"]
    of_videos = ["", *_table(rows, _VIDEO_COLUMNS)] if content.get("tracks") else []
    for line in () if quiet else (*_table(rows, _COLUMNS), *of_videos, *content["notes"], f"Wrote {output}."):
        print(printable(line))
    return 0


def _table(rows: list[dict[str, Any]], columns: dict[str, str]) -> Iterator[str]:
    names = [row["method"] if row["similarity"] is None else f"similarity {row['similarity']:g}" for row in rows]
    width = max(map(len, names))
    yield "  ".join([" " * width, *columns])
    for name, row in zip(names, rows, strict=True):
        cells = (
            ("n/a" if row[key] is None else f"{row[key]:z.2f}").rjust(len(title)) for title, key in columns.items()
        )
        yield "  ".join([name.ljust(width), *cells])
