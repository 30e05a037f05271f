"""Take one file through the chain."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamdeid.core.paths import make_folder
from streamdeid.core.records import SafeFrame
from streamdeid.files.plan import Task
from streamdeid.files.report import FileResult
from streamdeid.files.stages import Decode, Encode
from streamdeid.files.thinning import Thin
from streamdeid.media import Sink, Source, open_sink, open_source
from streamdeid.media.tags import NO_DATE, Tags
from streamdeid.media.video_source import VideoSource
from streamdeid.media.writing import claimed
from streamdeid.pipeline.chain import Chain
from streamdeid.replacers.replacer import Video
from streamdeid.settings import Settings
from streamdeid.vision.device import cuda_index

_QUEUE_PIXELS, _SHORTEST_QUEUE, _LONGEST_QUEUE = 3_000_000, 2, 12


def render_file(
    task: Task, make_chain: Callable[[Video], Chain[SafeFrame]], settings: Settings, progress: bool
) -> FileResult:
    """`make_chain` is called once both files have opened, so that bad input fails before any model is loaded."""
    result = FileResult(task.input, task.output)
    with open_input(task.input, settings) as source:
        make_folder(task.output.parent)
        with claimed(task.output, overwrite=settings.overwrite), open_output(task.output, source, settings) as sink:
            chain = make_chain(Video(settings, result.tally, task.name, expected_frames=source.expected_frames or 0))
            if settings.fps and isinstance(source, VideoSource):
                chain = replace(chain, prepare=[Thin(settings.fps, source.frame_rate), *chain.prepare])
            began = time.perf_counter()
            with frame_bar(task.name, source, progress) as bar:
                ends = Decode(source), Encode(sink, lambda frame: bar.update(frame.index + 1 - bar.n))
                result.stages = chain.in_threads(*ends, queue_records=queue_length(source))
        result.seconds = time.perf_counter() - began - result.tally.loading_seconds
    note_media(result, source, sink, settings)
    result.warnings += result.tally.warnings
    return result


def open_input(path: Path, settings: Settings) -> AbstractContextManager[Source]:
    gpu = cuda_index(settings.device)
    return open_source(path, start_seconds=settings.start, end_seconds=settings.end, cuda_index=gpu)


def open_output(
    path: Path, source: Source, settings: Settings, *, only_encodes: bool = False
) -> AbstractContextManager[Sink]:
    encoding: dict[str, Any] = settings.model_dump(include={"codec", "quality", "audio", "mute", "fps", "width"})
    encoding["audio"] &= not only_encodes
    tags = Tags(is_synthetic=settings.mode == "synthesise", keeps_date=settings.keep_date)
    gpu = cuda_index(settings.device)
    return open_sink(path, source, **encoding, tags=tags, cuda_index=gpu, only_encodes=only_encodes)


def note_media(result: FileResult, source: Source, sink: Sink, settings: Settings) -> None:
    result.codec, result.audio_tracks = sink.codec, sink.audio_tracks
    result.trimmed_seconds = source.first_frame_seconds if settings.start else 0.0
    result.damaged, result.dropped, result.warnings = source.damaged, list(source.dropped), list(source.warnings)
    if settings.keep_date and source.recorded_at and not any(NO_DATE in warning for warning in source.warnings):
        result.dropped = [kind for kind in result.dropped if kind != "recording date"]


def queue_length(source: Source) -> int:
    """A long queue keeps the other stages busy through the optimiser's bursts, and small frames make it cheap."""
    return max(_SHORTEST_QUEUE, min(_QUEUE_PIXELS // source.frame_pixels, _LONGEST_QUEUE))


def frame_bar(name: str, source: Source, progress: bool) -> tqdm:
    hidden = not progress or source.is_picture
    return tqdm(desc=name, total=source.expected_frames, unit="frame", leave=False, mininterval=0.5, disable=hidden)
