"""Measure every face of one pair of files, whether the original shows it or only the output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamdeid.audit.change import Change
from streamdeid.audit.detail import UNTOUCHED_DETAIL, detail_kept, detail_moved
from streamdeid.audit.frames import FramePair
from streamdeid.audit.gallery import Gallery
from streamdeid.audit.on_purpose import excused
from streamdeid.audit.track import FaceTrack, Note
from streamdeid.core.boxes import grown
from streamdeid.core.regions import Region
from streamdeid.vision.people.anatomy import inside_of
from streamdeid.vision.recogniser import RECOGNISABLE_PX, Recogniser
from streamdeid.vision.sightings import FaceSpotter, Grade, Sighting
from streamdeid.vision.tracker import Tracker

_TO_INNER_FACE = -0.15  # of its box, on each side
_LEAST_SCORE = 1e-6


@dataclass(frozen=True)
class FaceTools:
    spotter: FaceSpotter
    output_spotter: FaceSpotter  # where it can be, with another detector, which misses other faces
    recogniser: Recogniser | None
    match_cosine: float


class FaceWatch:
    def __init__(self, tools: FaceTools, gallery: Gallery) -> None:
        self._tools, self._gallery, self._views = tools, gallery, tools.spotter.other_views()
        # Every detection gets a track at once and nothing is inferred: FaceTrack.is_face decides afterwards.
        self._tracker = Tracker(sure_score=_LEAST_SCORE, extend_frames=0)
        self._live: dict[int, FaceTrack] = {}
        self._ended: list[FaceTrack] = []
        self.sightings: list[Sighting] = []  # in the newest frame of the original

    def look(self, pair: FramePair, heads_px: np.ndarray, kept: Sequence[Region], *, is_cut: bool) -> None:
        added = self._find(pair, is_cut)
        left_out = excused([seen.region for seen in self.sightings], kept)
        judged = [(seen, False) for at, seen in enumerate(self.sightings) if at not in left_out]
        judged += [(seen, True) for seen in added]
        # A face that is carried over from the frame before has no score, and could not start a track after a cut.
        regions = [replace(seen.region, score=max(seen.region.score, _LEAST_SCORE)) for seen, _ in judged]
        by_region = dict(zip(map(id, regions), judged, strict=True))
        self._tracker.update(pair.index, regions, cut=is_cut)
        for number, region in self._tracker.regions_at(pair.index).items():
            self._measure(self._live.setdefault(number, FaceTrack()), pair, heads_px, *by_region[id(region)])
        for number in self._live.keys() - self._tracker.live_tracks:
            self._end(self._live.pop(number))

    def finish(self) -> list[FaceTrack]:
        for track in self._live.values():
            self._end(track)
        means = (track.original_mean for track in self._ended if track.is_face)
        real_faces = np.array([mean for mean in means if mean is not None])
        for track in self._ended:
            track.compare_with(real_faces)
        return self._ended

    def _find(self, pair: FramePair, is_cut: bool) -> list[Sighting]:
        """Sets `sightings`, and gives the faces that only the output has."""
        spotter, added = self._tools.spotter, []
        self.sightings = spotter.find(pair.original, self.sightings, self._views, is_cut)
        for seen in self._tools.output_spotter.find_others(pair.anonymised, self.sightings):
            if _detail(pair, seen) >= UNTOUCHED_DETAIL:
                self.sightings.append(seen)
            elif seen.mesh and (real := spotter.align(pair.original, seen.region)):
                self.sightings.append(real)
            elif seen.mesh:
                added.append(seen)
        return added

    def _measure(self, track: FaceTrack, pair: FramePair, heads_px: np.ndarray, seen: Sighting, is_added: bool) -> None:
        recogniser, embeddings, shown = self._tools.recogniser, None, None
        if recogniser and seen.region.size_px >= RECOGNISABLE_PX:
            new = seen if is_added else self._tools.spotter.find_again(pair.anonymised, seen)
            shown = recogniser.embed(pair.anonymised, new.to_picture) if new.mesh else None
            if seen.mesh and not is_added:
                after = recogniser.embed(pair.anonymised, seen.to_picture) if shown is None else shown
                embeddings = np.array([recogniser.embed(pair.original, seen.to_picture), after])
        detail = _detail(pair, seen)
        if detail < UNTOUCHED_DETAIL and seen.grade == Grade.CLEAR and not is_added:
            detail = max(detail, detail_moved(pair.reference, pair.anonymised, seen.to_picture, pair.shrink))
        note = Note.ADDED if is_added else _support(seen, heads_px)
        is_compared = embeddings is not None and seen.region.size_px / pair.shrink >= RECOGNISABLE_PX
        if not is_compared and detail < UNTOUCHED_DETAIL and _may_be_compression(pair, seen.region):
            note |= Note.TOO_COMPRESSED
        cosine = track.add(pair, seen, detail, embeddings, note)
        if shown is not None:
            track.remember(shown)
        severity = float(np.fmax(detail / UNTOUCHED_DETAIL, cosine / self._tools.match_cosine))
        self._gallery.offer(track, pair, seen.region, max(severity, bool(note & (Note.ADDED | Note.TOO_COMPRESSED))))

    def _end(self, track: FaceTrack) -> None:
        track.end()
        self._ended.append(track)
        self._gallery.close(track, matters=track.is_face or not Note.CLUTTER.on(track.rows).all())


def _detail(pair: FramePair, seen: Sighting) -> float:
    return detail_kept(pair.reference, pair.anonymised, seen.to_picture, pair.shrink)


def _support(seen: Sighting, heads_px: np.ndarray) -> Note:
    if seen.grade == Grade.CLEAR or seen.is_sure:
        return Note.NONE
    if not inside_of(seen.region.box_px[None], heads_px).any():
        return Note.CLUTTER
    return Note.NONE if seen.grade == Grade.LIKELY else Note.FAINT


def _may_be_compression(pair: FramePair, face: Region) -> bool:
    change = Change.of(pair, replace(face, box_px=grown(face.box_px, _TO_INNER_FACE, _TO_INNER_FACE)))
    return change is not None and change.may_be_compression
