"""CSV files that a spreadsheet opens as they were meant."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streamdeid.media import whole_file


@contextmanager
def whole_sheet(path: Path, *, quotes_all_text: bool = False) -> Iterator[Any]:
    """Gives a `csv.writer`. Without the byte order mark, Excel takes the file for another encoding."""
    with (
        whole_file(path) as unfinished,
        unfinished.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        yield csv.writer(file, quoting=csv.QUOTE_NONNUMERIC if quotes_all_text else csv.QUOTE_MINIMAL)


def as_text(text: str) -> str:
    """A spreadsheet runs text that starts like a formula, even in quotes."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
