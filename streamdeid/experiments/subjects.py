"""Find the face in each recording that is the named person's."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streamdeid.core.regions import Region
from streamdeid.experiments.recordings import Excerpt, Recording
from streamdeid.pipeline.find import DetectAndTrack
from streamdeid.settings import Settings
from streamdeid.vision.finder import Search
from streamdeid.vision.recogniser import MATCH_COSINE, RECOGNISABLE_PX, Recogniser, unit
from streamdeid.vision.sightings import FaceSpotter, Sighting
from streamdeid.vision.toolbox import Toolbox

SAMPLED_FRAMES = 48  # of a track, at most
_MOST_CANDIDATES, _FRAMES_TO_RECOGNISE = 8, 6
_FEWEST_FRAMES_TO_SPLIT = 6
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SubjectTrack:
    """Frames count from the recording's start. In a photo there is only frame 0."""

    regions: Mapping[int, Region]
    seconds: Mapping[int, float]  # from the file's start

    @property
    def detected(self) -> list[int]:
        """The frames in which the face was seen. In the others its box is a wide guess."""
        return [index for index, region in self.regions.items() if region.score > 0]

    @property
    def presence(self) -> float:
        return sum(self.regions[index].size_px for index in self.detected)


@dataclass(frozen=True)
class Subject:
    track: SubjectTrack
    samples: Mapping[int, Sighting]  # by frame: the faces that are judged, each with a mesh
    other_people: int = 0  # tracks in the same video that seem to be someone else's

    @property
    def clearest_frame(self) -> int:
        errors = {index: face.mesh.error for index, face in self.samples.items() if face.mesh}
        return min(errors, key=errors.__getitem__)


def largest_face(finder: FaceSpotter, rgb: np.ndarray) -> Sighting | None:
    """Of those that a mesh fits."""
    faces = [sighting for sighting in finder.find(rgb) if sighting.mesh]
    return max(faces, key=lambda sighting: (sighting.grade, sighting.region.size_px), default=None)


class SubjectFinder:
    def __init__(self, folder: Path, finder: FaceSpotter, recogniser: Recogniser, settings: Settings) -> None:
        self._folder, self._finder, self._recogniser = folder, finder, recogniser
        self._tools = Toolbox(settings.model_copy(update={"hide": ()}))
        self._tools.load("detector", lambda: finder.detector)
        self._match_cosine = settings.match_cosine or MATCH_COSINE

    def of_person(self, recordings: Sequence[Recording]) -> dict[Recording, Subject]:
        """A recording without a usable face is left out, and a person's only video is split in two."""
        candidates = {recording: found for recording in recordings if (found := self._candidates(recording))}
        for recording in (recording for recording in recordings if recording not in candidates):
            where = "the part that is measured (see --seconds)" if recording.is_video else "it"
            log.warning("%s: left out, since no face was found in %s", self._folder / recording.name, where)
        if any(len(found) > 1 for found in candidates.values()):
            subjects = dict(self._chosen(candidates))
        else:
            subjects = {recording: found[0] for recording, found in candidates.items()}
        if len(subjects) == 1 and (only := next(iter(subjects))).is_video:
            return dict(self._thirds(only, subjects[only]))
        return subjects

    def _candidates(self, recording: Recording) -> list[Subject]:
        """The most prominent first."""
        original = recording.original(self._folder)
        if not recording.is_video:
            face = largest_face(self._finder, original.rgb())
            return [Subject(SubjectTrack({0: face.region}, {0: 0.0}), {0: face})] if face else []
        return self._sampled(original, sorted(self._tracks(original), key=lambda t: -t.presence)[:_MOST_CANDIDATES])

    def _tracks(self, original: Excerpt) -> list[SubjectTrack]:
        regions: dict[int, dict[int, Region]] = defaultdict(dict)
        seconds = {}
        with original.open() as source:
            for record in DetectAndTrack(Search(self._tools, self._tools.settings))(source.frames()):
                seconds[record.frame.index] = source.first_frame_seconds + record.frame.time_seconds
                for face in record.faces:
                    regions[face.track][record.frame.index] = face.region
        for warning in source.warnings:
            log.warning("%s: %s", original.path, warning)
        return [SubjectTrack(one, seconds) for one in regions.values()]

    def _sampled(self, original: Excerpt, tracks: Sequence[SubjectTrack]) -> list[Subject]:
        wanted = [set(_spread(track.detected, SAMPLED_FRAMES)) for track in tracks]
        samples: list[dict[int, Sighting]] = [{} for _ in tracks]
        for frame in original.frames_at(set().union(*wanted)) if any(wanted) else ():
            rgb = frame.rgb()
            for track, indices, faces in zip(tracks, wanted, samples, strict=True):
                if frame.index in indices and (face := self._finder.align(rgb, track.regions[frame.index])):
                    faces[frame.index] = face
        return [Subject(track, faces) for track, faces in zip(tracks, samples, strict=True) if faces]

    def _chosen(self, candidates: Mapping[Recording, Sequence[Subject]]) -> Iterator[tuple[Recording, Subject]]:
        """The face that is in most of the person's recordings, and among equals the most prominent."""
        embeddings = {recording: self._embeddings(recording, found) for recording, found in candidates.items()}
        for recording, own in embeddings.items():
            others = (faces for other, faces in embeddings.items() if other != recording)
            seen_in = sum(((own @ faces.T).max(axis=1) >= self._match_cosine for faces in others), np.zeros(len(own)))
            best = int(seen_in.argmax())
            rivals = int(np.sum(np.delete(own @ own[best], best) < self._match_cosine))
            yield recording, replace(candidates[recording][best], other_people=rivals)

    def _embeddings(self, recording: Recording, candidates: Sequence[Subject]) -> np.ndarray:
        """One for each. A face that is too small to recognise gets zeros, so that it matches nobody by its blur."""
        wanted = [_spread(list(subject.samples), _FRAMES_TO_RECOGNISE) for subject in candidates]
        vectors: list[list[np.ndarray]] = [[] for _ in candidates]
        for frame in recording.original(self._folder).frames_at(set().union(*wanted)):
            rgb = frame.rgb()
            for subject, indices, own in zip(candidates, wanted, vectors, strict=True):
                if frame.index in indices:
                    face = subject.samples[frame.index]
                    own.append(self._recogniser.embed(rgb, face.to_picture) * (face.region.size_px >= RECOGNISABLE_PX))
        return unit(np.array([np.sum(own, axis=0) for own in vectors]))

    def _thirds(self, recording: Recording, subject: Subject) -> Iterator[tuple[Recording, Subject]]:
        """The track's first and last, as two videos. The middle is left out, since neighbouring frames are alike."""
        track, frames = subject.track, subject.track.detected
        if len(frames) < _FEWEST_FRAMES_TO_SPLIT:
            log.warning("%s: left out, since the face shows too briefly to split", self._folder / recording.name)
            return
        third = len(frames) // 3
        # Each cut lies between two frames, where rounding cannot move it past one.
        margin = np.diff(list(track.seconds.values())).min() / 2
        for name, (first, *_, last) in {"first third": frames[:third], "last third": frames[-third:]}.items():
            start, end = max(track.seconds[first] - margin, 0.0), track.seconds[last] + margin
            part = replace(recording, start_seconds=float(start), end_seconds=float(end), part=name)
            regions = {index - first: region for index, region in track.regions.items() if first <= index <= last}
            seconds = {index: track.seconds[first + index] for index in regions}
            for sampled in self._sampled(part.original(self._folder), [SubjectTrack(regions, seconds)]):
                yield part, replace(sampled, other_people=subject.other_people)


def _spread(frames: Sequence[int], most: int) -> list[int]:
    return [frames[at] for at in np.linspace(0, len(frames) - 1, min(most, len(frames))).round().astype(int)]
