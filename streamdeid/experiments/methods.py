"""The ways of anonymising that are compared."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from streamdeid.core.boxes import overlaps
from streamdeid.core.records import SafeFrame, TrackedFrame
from streamdeid.core.regions import boxes_of
from streamdeid.corrections.stages import NoteOutcomes, Outcomes
from streamdeid.experiments.recordings import Recording
from streamdeid.experiments.subjects import Subject, SubjectTrack
from streamdeid.files.plan import Task
from streamdeid.files.render import render_file
from streamdeid.media import array_frame, open_sink
from streamdeid.media.tags import Tags
from streamdeid.pipeline.chain import Chain
from streamdeid.pipeline.models import Models
from streamdeid.replacers.replacer import Video
from streamdeid.settings import Settings

OURS, UNPROTECTED, K_SAME = "streamdeid", "unprotected", "k-same"
MASKS = ("blur", "mosaic", "solid")
BUILT_IN = (OURS, UNPROTECTED, K_SAME, *MASKS)
_CLIP_FRAMES, _CLIP_FRAME_SECONDS = 6, 0.04  # of a photo that is anonymised as a track
_SAME_FACE_OVERLAP = 0.3
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Method:
    name: str
    similarity: float | None = None

    @property
    def label(self) -> str:
        """Also the name of its folder of pictures."""
        return self.name if self.similarity is None else f"similarity-{self.similarity:g}"


def built_in_methods(levels: Sequence[float]) -> list[Method]:
    return [*(Method(OURS, level) for level in sorted(set(levels))), *map(Method, (*MASKS, K_SAME))]


class Tool(Protocol):
    def anonymise(self, recording: Recording, subject: Subject, target: Path) -> float:
        """Gives the share of the subject's frames in which the face was masked, and not replaced."""


class AsRunWould:
    """The product's own stages, with the strangers that `streamdeid run FOLDER` draws for the same seed."""

    def __init__(self, folder: Path, method: Method, settings: Settings, *, as_tracks: bool) -> None:
        is_ours = method.name == OURS
        choice = {"mode": "synthesise", "similarity": method.similarity} if is_ours else {"mode": method.name}
        self._folder, self._settings = folder, settings.model_copy(update=choice)
        self._tags, self._photo_frames = Tags(is_synthetic=is_ours), _CLIP_FRAMES if as_tracks else 1
        with _unannounced():
            self._models = Models(self._settings)

    def anonymise(self, recording: Recording, subject: Subject, target: Path) -> float:
        masked = _MaskedFrames(subject.track)
        name = recording.name.as_posix() + recording.part  # two parts of one video must not share a stranger
        write = self._write_video if recording.is_video else self._write_photo
        for warning in write(recording, name, target, masked):
            log.warning("%s: %s", recording.name, warning)
        return masked.share

    def _write_video(self, recording: Recording, name: str, target: Path, outcomes: Outcomes) -> list[str]:
        trimmed = {"start": recording.start_seconds, "end": recording.end_seconds, "overwrite": True}
        task, settings = Task(self._folder / recording.name, target, name), self._settings.model_copy(update=trimmed)
        return render_file(task, lambda video: self._chain(video, outcomes), settings, progress=False).tally.warnings

    def _write_photo(self, recording: Recording, name: str, target: Path, outcomes: Outcomes) -> list[str]:
        video = Video(self._settings, name=name)
        with (
            recording.original(self._folder).open() as source,
            open_sink(target, source, quality=self._settings.quality, tags=self._tags) as sink,
        ):
            for frame in source.frames():
                repeats = [array_frame(frame.rgb(), n, n * _CLIP_FRAME_SECONDS) for n in range(1, self._photo_frames)]
                sink.write(next(self._chain(video, outcomes).in_this_thread([frame, *repeats])).frame)
        return video.tally.warnings

    def _chain(self, video: Video, outcomes: Outcomes) -> Chain[SafeFrame]:
        chain = self._models.chain(video)
        return replace(chain, finish=NoteOutcomes(chain.finish, outcomes))


class _MaskedFrames(Outcomes):
    def __init__(self, track: SubjectTrack) -> None:
        super().__init__()
        self._boxes_px = {index: track.regions[index].box_px for index in track.detected}
        self._count = 0

    @property
    def share(self) -> float:
        return self._count / len(self._boxes_px)

    def note(self, blended: TrackedFrame) -> None:
        if (box_px := self._boxes_px.get(blended.frame.index)) is not None and (faces := blended.faces):
            shares = overlaps(box_px, boxes_of([face.region for face in faces]))
            self._count += bool(shares.max() > _SAME_FACE_OVERLAP and not faces[shares.argmax()].patch)


@contextmanager
def _unannounced() -> Iterator[None]:
    """Every level would name its detector again, and warn that high similarities can be recognised."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
