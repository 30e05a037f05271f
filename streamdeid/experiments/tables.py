"""The results as rows, and rows as CSV."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from streamdeid.experiments.results import Result
from streamdeid.experiments.verification import FALSE_ACCEPT_RATES, Estimate
from streamdeid.media import whole_file

RESULTS_VERSION = 1
Row = dict[str, Any]


def result_row(result: Result) -> Row:
    figures: Row = {}
    for attack, verification in result.attacks.items():
        figures |= _cells(f"{attack}_auc", verification.auc) | _cells(f"{attack}_rank1", verification.rank1)
    figures |= result.axes | {"radar_area": result.radar_area} | result.others
    return _heading(result) | {name: round(float(value), 4) for name, value in figures.items()}


def roc_rows(result: Result) -> Iterator[Row]:
    for attack, verification in result.attacks.items():
        curves = _cells("true_accept_rate", verification.true_accept_rates)
        for at, rate in enumerate(FALSE_ACCEPT_RATES):
            point = {name: round(float(curve[at]), 4) for name, curve in curves.items()}
            yield _heading(result) | {"attack": attack, "false_accept_rate": float(rate)} | point


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    with whole_file(path) as unfinished, unfinished.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "version"])
        writer.writeheader()
        writer.writerows(
            {key: _inert(cell) for key, cell in row.items()} | {"version": RESULTS_VERSION} for row in rows
        )


def _heading(result: Result) -> Row:
    return {"method": result.method.name, "similarity": result.method.similarity}


def _cells(name: str, estimate: Estimate) -> Row:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _inert(cell: Any) -> Any:
    """A spreadsheet takes text that starts with a sign for a formula, and with a digit for a number or a date."""
    return f"'{cell}" if isinstance(cell, str) and not cell[:1].isalpha() else cell
