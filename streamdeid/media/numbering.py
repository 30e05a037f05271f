"""Find the pictures that are numbered frames of one video. A name such as img[0001-0250].jpg stands for them all."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from streamdeid.media.picture_source import upright_size

_DIGITS = re.compile(r"([0-9]+)")
_RANGE = re.compile(r"(.*)\[([0-9]+)-([0-9]+)\](.*)", re.DOTALL)
_LONGEST_GAP_STEPS = 5  # in usual steps between numbers; a longer gap is more than some dropped frames


def find_sequences(pictures: Iterable[Path]) -> dict[Path, list[Path]]:
    """By the name that stands for each sequence, its frames in order. A picture that stands alone is in none."""
    sequences = {}
    for (folder, before, after), numbered in _families(pictures).items():
        for run in _runs(sorted(numbered, key=lambda frame: (int(frame[0]), frame[1]))):
            if len(run) > 1:
                sequences[folder / f"{before}[{run[0][0]}-{run[-1][0]}]{after}"] = [path for _, path in run]
    return sequences


def frames_named_by(path: Path) -> list[Path]:
    """Empty if this is not the name of a sequence."""
    if not (parts := _RANGE.fullmatch(path.name)) or path.exists() or not path.parent.is_dir():
        return []
    before, first, last, after = parts.groups()
    frame_name = re.compile(f"{re.escape(before)}([0-9]+){re.escape(after)}")
    numbered = ((int(found[1]), file) for file in path.parent.iterdir() if (found := frame_name.fullmatch(file.name)))
    return [file for number, file in sorted(numbered) if int(first) <= number <= int(last)]


def _families(pictures: Iterable[Path]) -> dict[tuple[Path, str, str], list[tuple[str, Path]]]:
    """By folder and the text around the frame's number: the last number in which names that are alike differ."""
    alike = defaultdict(list)
    for path in pictures:
        parts = _DIGITS.split(path.name)  # text, number, text and so on
        alike[path.parent, *parts[::2]].append((parts, path))
    families = defaultdict(list)
    for names in alike.values():
        differing = [at for at in range(1, len(names[0][0]), 2) if len({parts[at] for parts, _ in names}) > 1]
        for parts, path in names if differing else ():
            at = differing[-1]
            families[path.parent, "".join(parts[:at]), "".join(parts[at + 1 :])].append((parts[at], path))
    return families


def _runs(numbered: list[tuple[str, Path]]) -> Iterator[list[tuple[str, Path]]]:
    """Split where the size changes, or the numbers leap."""
    steps = [int(later) - int(earlier) for (earlier, _), (later, _) in pairwise(numbered)]
    longest_step = _LONGEST_GAP_STEPS * max(1, statistics.median_low(steps or [1]))
    sizes = [upright_size(path) for _, path in numbered]
    start = 0
    for at, step in enumerate(steps, 1):
        if step > longest_step or sizes[at] is None or sizes[at] != sizes[at - 1]:
            yield numbered[start:at]
            start = at
    yield numbered[start:]
