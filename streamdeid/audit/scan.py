"""Go through one pair of files and measure every face. Nothing is judged here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from streamdeid.audit.detail import UNTOUCHED_DETAIL, detail_kept
from streamdeid.audit.frames import FramePair, frame_pairs, shows_another_scene
from streamdeid.audit.metadata import surviving_metadata
from streamdeid.audit.snapshots import Snapshot
from streamdeid.audit.track import Track
from streamdeid.core.boxes import overlaps
from streamdeid.errors import StreamdeidError
from streamdeid.media import open_source
from streamdeid.media.video_source import VideoSource
from streamdeid.settings import Settings
from streamdeid.vision.cuts import CutFinder
from streamdeid.vision.recogniser import RECOGNISABLE_PX, Recogniser
from streamdeid.vision.sightings import FaceSpotter, Sighting
from streamdeid.vision.tracker import Tracker

SNAPSHOTS = 12
_SAME_FACE_OVERLAP = 0.3


@dataclass
class Scan:
    original: Path | None
    anonymised: Path | None
    error: str | None = None  # why the pair could not be checked, or not all of it
    frames: int = 0
    seconds: float = 0.0
    tracks: list[Track] = field(default_factory=list)
    metadata: list[str] = field(default_factory=list)
    has_audio: bool = False


class Scanner:
    def __init__(
        self, finder: FaceSpotter, recogniser: Recogniser | None, match_cosine: float, snapshots: bool
    ) -> None:
        self._finder, self._recogniser, self._match_cosine = finder, recogniser, match_cosine
        self._takes_snapshots = snapshots
        self._pictured: list[Track] = []  # over all files

    def scan(
        self,
        original: Path,
        anonymised: Path,
        settings: Settings,
        progress: bool,
        kept_boxes_px: Mapping[int, Sequence[Sequence[float]]] | None = None,
    ) -> Scan:
        """`kept_boxes_px` holds, by frame, the faces that were left as they are on purpose."""
        scan, name = Scan(original, anonymised), str(anonymised)
        # Every detection gets a track at once and nothing is inferred: Track.is_face decides afterwards.
        tracker, cuts = Tracker(sure_score=1e-6, extend_frames=0), CutFinder()
        live: dict[int, Track] = {}
        sightings: list[Sighting] = []
        unrelated_frames, views = 0, self._finder.other_views()
        with (
            open_source(original, start_seconds=settings.start, end_seconds=settings.end) as before,
            open_source(anonymised) as after,
        ):
            pairs, hidden = frame_pairs(before, after, name), not progress or after.is_picture
            for pair in tqdm(pairs, total=after.expected_frames, unit="frame", leave=False, disable=hidden):
                is_cut = cuts.is_cut(pair.original)
                sightings = self._finder.find(pair.original, sightings, views, is_cut)
                unrelated_frames += shows_another_scene(pair, sightings)
                judged = _without_kept(sightings, (kept_boxes_px or {}).get(pair.index, ()))
                tracker.update(pair.index, [seen.region for seen in judged], cut=is_cut)
                by_detection = {id(seen.region): seen for seen in sightings}
                for number, detection in tracker.regions_at(pair.index).items():
                    self._measure(live.setdefault(number, Track()), pair, by_detection[id(detection)], sightings)
                self._end(scan, [live.pop(number) for number in live.keys() - tracker.live_tracks])
                scan.frames, scan.seconds = pair.index + 1, pair.time_seconds
        self._end(scan, live.values())
        scan.tracks.sort(key=lambda track: (track.rows["frame"][0], track.rows["box_px"][0, 0]))
        scan.metadata = surviving_metadata(before.dropped, after.dropped)
        scan.has_audio = isinstance(after, VideoSource) and after.has_audio
        if unrelated_frames > scan.frames / 2:
            raise StreamdeidError(f"{name}: does not show the same scene as {original}")
        if after.damaged:
            scan.error = f"{name}: damaged or cut off, so another player may show what was not checked"
        return scan

    def _measure(self, track: Track, pair: FramePair, sighting: Sighting, everyone: list[Sighting]) -> None:
        detail = detail_kept(pair.original, pair.anonymised, sighting.to_picture)
        cosine = track.add(pair, sighting, detail, self._embeddings(pair, sighting))
        severity = float(np.fmax(detail / UNTOUCHED_DETAIL, cosine / self._match_cosine))
        if self._takes_snapshots and severity > track.severity:
            track.severity = severity
            track.snapshot = Snapshot.take(pair, sighting.region, everyone, detail, cosine)

    def _embeddings(self, pair: FramePair, sighting: Sighting) -> np.ndarray | None:
        if not self._recogniser or not sighting.mesh or sighting.region.size_px < RECOGNISABLE_PX:
            return None
        new = self._finder.find_again(pair.anonymised, sighting)
        windows = (pair.original, sighting.to_picture), (pair.anonymised, (new if new.mesh else sighting).to_picture)
        return np.array([self._recogniser.embed(*window) for window in windows])

    def _end(self, scan: Scan, tracks: Collection[Track]) -> None:
        for track in tracks:
            track.end()
            scan.tracks.append(track)
            self._keep_worst_snapshots(track)

    def _keep_worst_snapshots(self, newest: Track) -> None:
        self._pictured = sorted([*self._pictured, newest], key=lambda t: (t.is_face, t.severity), reverse=True)
        if len(self._pictured) > SNAPSHOTS:
            self._pictured.pop().snapshot = None


def _without_kept(sightings: list[Sighting], kept_boxes_px: Sequence[Sequence[float]]) -> list[Sighting]:
    """A kept box excuses one face, and not a neighbour that it also touches."""
    boxes = np.reshape([seen.region.box_px for seen in sightings], (-1, 4))
    shares = (overlaps(np.array(kept), boxes) for kept in kept_boxes_px if sightings)
    excused = {int(share.argmax()) for share in shares if share.max() > _SAME_FACE_OVERLAP}
    return [seen for index, seen in enumerate(sightings) if index not in excused]
