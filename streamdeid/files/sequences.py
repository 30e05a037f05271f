"""Numbered frames go to a worker as one order, and come back as one outcome for each picture."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamdeid.core.paths import has_suffix
from streamdeid.files.orders import Order, Outcome
from streamdeid.files.plan import Plan, Task
from streamdeid.files.report import FileResult
from streamdeid.media import PICTURE_SUFFIXES
from streamdeid.media.numbering import find_sequences
from streamdeid.signals.noting import FRAME

_SAME_FOR_EVERY_FRAME = ("status", "error", "codec", "dropped")


def with_sequences(plan: Plan) -> Plan:
    found = find_sequences(task.input for task in plan.tasks if has_suffix(task.input, PICTURE_SUFFIXES))
    sequence_of = {frame: sequence for sequence, frames in found.items() for frame in frames}
    return replace(plan, tasks=[replace(task, sequence=sequence_of.get(task.input)) for task in plan.tasks])


def group_frames(orders: Sequence[Order]) -> Iterator[Order]:
    by_sequence: dict[Path, list[Order]] = defaultdict(list)
    for order in orders:
        if order.task.sequence:
            by_sequence[order.task.sequence].append(order)
        else:
            yield order
    for sequence, frames in by_sequence.items():
        first = frames[0]
        name = Path(first.task.name).with_name(sequence.name).as_posix()
        yield Order(Task(sequence, first.task.output.with_name(sequence.name), name), first.staging, frames=frames)


def ungroup_frames(outcome: Outcome) -> Iterator[Outcome]:
    if not outcome.order.frames:
        yield outcome
    for number, order in enumerate(outcome.order.frames):
        task, file = order.task, outcome.file if number == 0 else _without_counts(outcome.file, order.task)
        file = file | {"input": str(task.input), "output": None if file["error"] else str(task.output)}
        file |= {"frames": int(bool(outcome.staged)), "sequence": outcome.order.task.input.name}
        staged = outcome.staged and outcome.staged.with_name(task.input.name)
        signals = None if outcome.signals is None else outcome.signals[outcome.signals[:, FRAME] == number]
        yield Outcome(order, file, staged, outcome.proof.get(task.input.name, {}), signals)


def _without_counts(file: dict[str, Any], task: Task) -> dict[str, Any]:
    """The first picture's entry has the whole sequence's counts and findings, so that the report's sums are right."""
    audit = {"audit": file["audit"] | {"findings": [], "doubts": []}} if "audit" in file else {}
    return FileResult(task.input, task.output).describe() | {key: file[key] for key in _SAME_FOR_EVERY_FRAME} | audit
