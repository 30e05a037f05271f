"""Stages that note a file's tracks in one pass, and play them back in the next."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from streamdeid.core.choices import TARGETS
from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.records import SafeFrame, TrackedFrame, TrackedRegion
from streamdeid.core.regions import FACES, Region
from streamdeid.core.stage import Stage
from streamdeid.corrections.boxes import Box
from streamdeid.corrections.detached import others_parts
from streamdeid.corrections.rows import KEPT, REPLACED, Row
from streamdeid.corrections.track_file import Track, TrackFile, count_rows
from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame
from streamdeid.vision.mattes import without


class NoteTracks(Stage[TrackedFrame, None]):
    """Ends the first pass."""

    name = "note"

    def __init__(self, on_frame: Callable[[], object]) -> None:
        self._on_frame = on_frame
        self._rows: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        self._times: list[float] = []
        self._size: dict[str, Any] = {}

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[None]:
        for record in records:
            frame = record.frame
            for tracked in record.regions:
                self._rows[tracked.track][tracked.region.kind].append(Row.of(frame.index, tracked.region))
            self._times.append(round(frame.time_seconds, 6))
            self._size = {"width": frame.width, "height": frame.height}
            self._on_frame()
            yield

    def track_file(self, **about: Any) -> TrackFile:
        tracks = [Track.of(number, by_kind) for number, by_kind in self._rows.items()]
        faces, others = count_rows(tracks)
        return TrackFile(
            **about, **self._size, face_count=faces, region_count=others, tracks=tracks, times_seconds=self._times
        )


class Replay(Stage[Frame, TrackedFrame]):
    """Stands in for the detector. `recognised` holds, by track, the frames that show a person to keep."""

    name = "replay"

    def __init__(
        self,
        file: TrackFile,
        recognised: Mapping[int, Collection[int]] | None = None,
        seeds: Mapping[int, int] | None = None,
        *,
        keeping: bool = True,
    ) -> None:
        self._file, self._seeds = file, seeds or {}
        self._shown: dict[int, list[tuple[Track, str, Row]]] = defaultdict(list)
        self.kept: dict[int, list[Region]] = defaultdict(list)  # by frame
        self.kept_frames: dict[int, set[int]] = defaultdict(set)  # by track
        self._kept_mattes: dict[int, list[tuple[int, Region]]] = defaultdict(list)  # by frame, with their tracks
        for track in file.tracks:
            consenting = (recognised or {}).get(track.id, ()) if track.action == "auto" else ()
            for kind, row in ((kind, row) for kind, rows in track.by_kind.items() for row in rows):
                if keeping and (track.action == "keep" or row.frame in consenting):
                    self.kept[row.frame].append(region := row.region(kind))
                    self._kept_mattes[row.frame] += [(track.id, region)] if row.matte else []
                    self.kept_frames[track.id].add(row.frame)
                else:
                    self._shown[row.frame].append((track, kind, row))

    @property
    def kept_faces(self) -> dict[int, list[TrackedRegion]]:
        """By frame."""
        faces = defaultdict(list)
        for track in self._file.tracks:
            for row in track.faces:
                if row.frame in self.kept_frames[track.id]:
                    faces[row.frame].append(TrackedRegion(track.id, row.region(FACES)))
        return faces

    def __call__(self, records: Iterable[Frame]) -> Iterator[TrackedFrame]:
        file, frames = self._file, 0
        live: dict[int, int] = {}  # each track's last frame
        waiting = sorted(file.boxes, key=lambda box: -box.first_frame)
        boxes: list[Box] = []
        for frames, frame in enumerate(records, 1):
            if frames > len(file.times_seconds) or (frame.width, frame.height) != (file.width, file.height):
                raise self._mismatch()
            shown = self._shown.get(frame.index, [])
            live = {number: last for number, last in live.items() if last >= frame.index}
            live |= {track.id: track.faces[-1].frame for track, _, _ in shown if track.faces}
            while waiting and waiting[-1].first_frame <= frame.index:
                boxes.append(waiting.pop())
            boxes = [box for box in boxes if box.last_frame >= frame.index]
            regions = [self._tracked(*parts) for parts in shown]
            hidden = [tracked.region for tracked in regions]
            for number, kept in self._kept_mattes.get(frame.index, ()):
                regions += [TrackedRegion(number, parts)] if (parts := others_parts(kept, hidden)) else []
            yield TrackedFrame(frame, regions, frozenset(live), [box.at(frame.index) for box in boxes])
        if frames != len(file.times_seconds):
            raise self._mismatch()

    def _tracked(self, track: Track, kind: str, row: Row) -> TrackedRegion:
        region = row.region(kind)
        if TARGETS[kind].spares_kept_people:
            region = without(region, [kept.box_px for kept in self.kept.get(row.frame, ())])
        tracked = TrackedRegion(track.id, region, stranger_seed=self._seeds.get(track.id))
        if track.action == "mask":
            tracked.mask_only, tracked.mask_reason = True, MaskReason.REQUESTED
        return tracked

    def _mismatch(self) -> StreamdeidError:
        return StreamdeidError(f"{self._file.input}: its frames are not those that the tracks were made from")


class Outcomes:
    """What became of each region."""

    def __init__(self) -> None:
        self._by_track: dict[tuple[int, str], dict[int, str]] = defaultdict(dict)
        self.frames: set[int] = set()  # those that were rendered

    def note(self, blended: TrackedFrame) -> None:
        self.frames.add(blended.frame.index)
        for tracked in blended.regions:
            outcome = REPLACED if tracked.patch else tracked.mask_reason.value
            self._by_track[tracked.track, tracked.region.kind][blended.frame.index] = outcome

    def write_into(self, file: TrackFile, replay: Replay) -> None:
        """A frame that --fps left out has no outcome, unless its region is kept."""
        for track in file.tracks:
            kept = dict.fromkeys(replay.kept_frames[track.id], KEPT)
            for kind, rows in track.by_kind.items():
                outcomes = kept | self._by_track[track.id, kind]
                rows[:] = [row._replace(outcome=outcomes.get(row.frame, "")) for row in rows]


class NoteOutcomes(Stage[TrackedFrame, SafeFrame]):
    """Wraps the blend stage, since only after its render is it known whether a face was replaced."""

    def __init__(self, blend: Stage[TrackedFrame, SafeFrame], outcomes: Outcomes) -> None:
        self.name, self.takes_turns = blend.name, blend.takes_turns
        self._blend, self._outcomes = blend, outcomes
        self._in_blend: deque[TrackedFrame] = deque()

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[SafeFrame]:
        for safe in self._blend(map(self._hand_over, records)):
            self._outcomes.note(self._in_blend.popleft())
            yield safe

    def interrupt(self) -> None:
        self._blend.interrupt()

    def _hand_over(self, record: TrackedFrame) -> TrackedFrame:
        self._in_blend.append(record)
        return record
