"""What every step of one split video goes by."""

import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from streamdeid.core.paths import make_folder
from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.files.orders import Step
from streamdeid.files.parts.cutting import cut, run_in_frames, run_ins_to_fill_workers
from streamdeid.files.parts.store import PLAN, PartStore
from streamdeid.files.plan import Task
from streamdeid.files.render import open_input, open_output
from streamdeid.media import open_source
from streamdeid.media.frame_index import CannotSplitError, FrameIndex
from streamdeid.media.pieces import JOINABLE_CODECS
from streamdeid.media.video_source import VideoSource
from streamdeid.settings import Settings


@dataclass
class SplitPlan:
    recipe: str
    input_sha256: str
    input_stamp: list[int]
    cuts: list[int]  # each part's first frame, and then the number of frames
    run_in_frames: int
    seed: int  # with a track's number, it gives the stranger
    is_cut_off: bool

    @property
    def parts(self) -> list[range]:
        return list(map(range, self.cuts, self.cuts[1:]))

    def seed_of(self, track: int) -> int:
        return int(np.random.SeedSequence([self.seed, track]).generate_state(1, np.uint64)[0])


def read_plan(store: PartStore) -> SplitPlan:
    return SplitPlan(**{key: value for key, value in store.read(PLAN).items() if key != "version"})


def seconds_to_do(path: Path, settings: Settings) -> float:
    """By what the file states of itself. Zero for a picture."""
    with open_source(path, start_seconds=settings.start, end_seconds=settings.end) as source:
        return (source.expected_frames or 0) / float(source.frame_rate) if isinstance(source, VideoSource) else 0.0


def current_plan(store: PartStore, task: Task, step: Step, settings: Settings) -> SplitPlan:
    """That of an earlier run, if the input and the recipe are the same. Otherwise its parts are thrown away."""
    earlier = _earlier_plan(store)
    if earlier and (earlier.recipe, earlier.input_stamp) == (step.recipe, step.input_stamp):
        return earlier
    sha256 = sha256_of(task.input)
    if earlier and (earlier.recipe, earlier.input_sha256) == (step.recipe, sha256):
        plan = replace(earlier, input_stamp=step.input_stamp)
    else:
        plan = _new_plan(store, task, step, settings, sha256)
    store.write(PLAN, asdict(plan))
    return plan


@contextmanager
def open_video(path: Path, settings: Settings) -> Iterator[VideoSource]:
    with open_input(path, settings) as source:
        assert isinstance(source, VideoSource)
        yield source


def _earlier_plan(store: PartStore) -> SplitPlan | None:
    try:
        return read_plan(store)
    except (StreamdeidError, TypeError):
        return None


def _new_plan(store: PartStore, task: Task, step: Step, settings: Settings, sha256: str) -> SplitPlan:
    with open_video(task.input, settings) as source:
        if source.layout.colour.bits == 16:  # its brightness is set by all the frames before
            raise CannotSplitError("it has 16 bits a sample")
        make_folder(task.output.parent)
        with open_output(task.output, source, settings, only_encodes=True) as sink:
            if sink.codec not in JOINABLE_CODECS:
                raise CannotSplitError(f"parts in {sink.codec} cannot be joined")
        index = FrameIndex.of(source)
        rate = len(index.stamps) / (index.times_seconds(source)[-1] + 1 / source.frame_rate)
        run_in = run_in_frames(settings, rate)
        filling_frames = run_ins_to_fill_workers(settings, step.least_run_ins) * run_in
        if len(parts := cut(index, step.workers, step.least_run_ins * run_in, run_in, filling_frames)) < 2:
            raise CannotSplitError("it has too few frames or key frames")
        index = index.with_true_end(source)
    cuts = [part.start for part in parts if part.start < len(index.stamps)] + [len(index.stamps)]
    salt = zlib.crc32(task.name.encode(errors="surrogateescape"))
    seed = secrets.randbits(128) if settings.seed is None else settings.seed << 32 | salt
    store.start_afresh(index)
    return SplitPlan(step.recipe, sha256, step.input_stamp, cuts, run_in, seed, source.damaged)
