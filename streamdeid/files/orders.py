"""What the coordinator and its workers say to each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from streamdeid.files.plan import Plan, Task
from streamdeid.files.report import FileResult
from streamdeid.settings import Settings


@dataclass(frozen=True)
class Step:
    """Of a video that is done in parts."""

    folder: Path  # where its parts are kept
    recipe: str
    input_stamp: list[int]
    workers: int
    least_run_ins: float  # a part's length, over that of its run-in
    work: str = "ask"  # for the next steps, or if there are none the result; or "find" or "render"
    frames: range = range(0)


@dataclass(frozen=True)
class Order:
    task: Task
    staging: Path | None = None  # where the result waits to be published; without it, it is written in place
    tracks: Path | None = None
    save_tracks: Path | None = None
    frames: Sequence["Order"] = ()  # if it is for a sequence, those of its pictures
    split_from_seconds: float | None = None  # a video that is this long is handed back, to be done in steps
    step: Step | None = None

    def needs_tracks(self, settings: Settings) -> bool:
        return bool(self.tracks or self.save_tracks or settings.keep or settings.pseudonyms)


@dataclass
class Outcome:
    order: Order
    file: dict[str, Any]  # as in the report. Empty while a video is not finished
    staged: Path | None = None
    # The input's and the result's hashes and stamps. A sequence has them for each picture, by its name.
    proof: dict[str, Any] = field(default_factory=dict)
    signals: np.ndarray | None = None  # its rows for --save-signals
    is_long: bool = False
    steps: Sequence[Step] = ()  # to be taken next
    cannot_split: str | None = None  # the cause

    @classmethod
    def failure(cls, order: Order, error: str) -> Self:
        return cls(order, FileResult(order.task.input, order.task.output, error).describe())


class Workers(Protocol):
    """One worker or many."""

    def start(self) -> dict[str, Any]:
        """Load the models, and give their part of the report."""

    def run(self, orders: Sequence[Order]) -> Iterator[Outcome]:
        """One outcome for each order, as they finish. A bad file does not raise."""


def track_file_of(task: Task, plan: Plan, given: str | None) -> Path | None:
    """`given` is the file, or for several inputs their folder."""
    if given and plan.folder and plan.is_batch:
        return Path(given, f"{task.output.relative_to(plan.folder)}.json")
    return Path(given) if given else None
