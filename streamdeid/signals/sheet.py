"""The file of signals. docs/signals.md gives its form."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from streamdeid.core.sheets import as_text, whole_sheet
from streamdeid.signals.noting import COLUMNS
from streamdeid.signals.reading import POSE

SIGNALS_VERSION = 1
_HEADER = ("version", "file", *COLUMNS)
_DECIMALS = {"track": 0, "frame": 0, "time_seconds": 3, "x": 3, "y": 3, "gaze_right": 3} | dict.fromkeys(POSE, 1)


def write_signals(path: Path, files: Iterable[tuple[str, np.ndarray]]) -> None:
    """`files` gives each output's name and its rows."""
    decimals = [_DECIMALS.get(name, 2) for name in COLUMNS]
    with whole_sheet(path) as sheet:
        sheet.writerow(_HEADER)
        for name, rows in files:
            sheet.writerows([SIGNALS_VERSION, as_text(name), *map(_number, row.tolist(), decimals)] for row in rows)


def is_signals_file(path: Path) -> bool:
    if not path.is_file():
        return False
    header = ",".join(_HEADER).encode("utf-8-sig") + b"\r\n"
    with path.open("rb") as file:
        return file.read(len(header)) == header


def _number(value: float, decimals: int) -> str:
    return "" if math.isnan(value) else f"{value:z.{decimals}f}"
