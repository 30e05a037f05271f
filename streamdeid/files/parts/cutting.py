"""Choose where a video is cut."""

import itertools
import math
from fractions import Fraction

import numpy as np

from streamdeid.media.frame_index import FrameIndex
from streamdeid.settings import Settings
from streamdeid.vision.motion.background import STILL_SECONDS
from streamdeid.vision.motion.search import MOTION, WARM_UP_SECONDS
from streamdeid.vision.people.detector import PEOPLE

_USUAL_LENGTH, _LONGEST_LENGTH = 2, 10  # of a part, as a multiple of the shortest
_WORTH_A_WORKER_SECONDS = 600  # a part this long is worth its run-in, where a worker would otherwise be idle
_MOST_ROUNDS = 4  # more parts than workers even out busy and empty scenes
_SNAP_SHARE = 0.02  # of a part: how far a cut may move to spare the decoding from a key frame


def run_in_seconds(settings: Settings) -> float:
    """For these two kinds, motion covers whoever has stood still for under three minutes, if it saw them come."""
    return STILL_SECONDS if {MOTION, PEOPLE} & set(settings.hide) else WARM_UP_SECONDS


def run_in_frames(settings: Settings, frame_rate: Fraction | float) -> int:
    """How many frames the trackers and the background model see before a part's first."""
    bridged_frames = 3 * settings.extend_frames + 2
    return max(math.ceil(run_in_seconds(settings) * frame_rate), bridged_frames)


def run_ins_to_fill_workers(settings: Settings, least_run_ins: float) -> float:
    return min(least_run_ins, _WORTH_A_WORKER_SECONDS / run_in_seconds(settings))


def cut(index: FrameIndex, workers: int, shortest_frames: float, run_in: int, filling_frames: float) -> list[range]:
    """Parts of about equal length. Each is decoded from a key frame, so a cut that has none near it is left out.

    To give every worker one, they may be as short as `filling_frames`.
    """
    total, keys = len(index.stamps), index.key_frames
    share = total / workers / shortest_frames
    rounds = max(math.ceil(share / _LONGEST_LENGTH), min(_MOST_ROUNDS, int(share / _USUAL_LENGTH)))
    count = max(1, min(workers * rounds, int(total / shortest_frames)), min(workers, int(total / filling_frames)))
    length, cuts = total / count, [0]
    for wanted in (round(length * number) - run_in for number in range(1, count)):
        before = keys[keys <= wanted]
        if len(keys) and abs((nearest := int(keys[np.abs(keys - wanted).argmin()])) - wanted) <= _SNAP_SHARE * length:
            cuts.append(nearest + run_in)
        elif len(before) and wanted - before[-1] <= length / 2:
            cuts.append(wanted + run_in)
    return list(itertools.starmap(range, itertools.pairwise([*cuts, total])))
