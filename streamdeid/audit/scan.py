"""Go through one pair of files and measure what is in them. Nothing is judged here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from streamdeid.audit.face_watch import FaceTools, FaceWatch
from streamdeid.audit.frames import FramePairs, shows_another_scene
from streamdeid.audit.gallery import SNAPSHOTS, Gallery
from streamdeid.audit.metadata import surviving_metadata
from streamdeid.audit.on_purpose import OnPurpose
from streamdeid.audit.region_watch import RegionWatch, watched_kinds
from streamdeid.audit.track import FaceTrack, MeasuredTrack, PersonTrack, ZoneTrack
from streamdeid.audit.zone_watch import ZoneWatch
from streamdeid.core.choices import TARGETS
from streamdeid.core.terms import OWN_WEIGHTS, each_once
from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.media import open_source
from streamdeid.media.video_source import VideoSource
from streamdeid.settings import Settings
from streamdeid.targets.faces import face_detector
from streamdeid.vision.cuts import CutFinder
from streamdeid.vision.faces.detectors.embedded import EmbeddedDetector
from streamdeid.vision.people.choose import people_detector
from streamdeid.vision.recogniser import MATCH_COSINE, Recogniser
from streamdeid.vision.sightings import FaceSpotter
from streamdeid.vision.toolbox import Toolbox

AnyTrack = TypeVar("AnyTrack", bound=MeasuredTrack)


@dataclass
class Scan:
    original: Path | None
    anonymised: Path | None
    error: str | None = None  # why the pair could not be checked, or not all of it
    frames: int = 0
    seconds: float = 0.0
    trimmed_seconds: float = 0.0  # where in the original the output starts
    size: tuple[int, int] | None = None
    hashes: Sequence[str | None] = (None, None)
    hide: Sequence[str] = ()
    tracks: list[FaceTrack] = field(default_factory=list)
    others: list[MeasuredTrack] = field(default_factory=list)  # of the kinds that had to be hidden
    unhidden: list[PersonTrack] = field(default_factory=list)
    zones: list[ZoneTrack] = field(default_factory=list)
    people: int = 0
    metadata: list[str] = field(default_factory=list)
    has_audio: bool = False
    on_purpose: OnPurpose = field(default_factory=OnPurpose)

    @property
    def all_tracks(self) -> list[MeasuredTrack]:
        """In the order of their numbers in the report, from 1."""
        return [*self.tracks, *self.others, *self.unhidden, *self.zones]


class Scanner:
    def __init__(
        self, settings: Settings, shared: Toolbox, recogniser: Recogniser | None, *, snapshots: bool = False
    ) -> None:
        """It uses the detectors in `shared`, and adds none to it: a run's recipe lists those."""
        self.tools = Toolbox(settings)
        self.tools.loaded |= shared.loaded
        spotter = FaceSpotter(detector := face_detector(self.tools))
        second = spotter if isinstance(detector, EmbeddedDetector) else FaceSpotter(EmbeddedDetector())
        self._face_tools = FaceTools(spotter, second, recogniser, settings.match_cosine or MATCH_COSINE)
        self._gallery = Gallery(SNAPSHOTS if snapshots else 0)
        self._prepare(settings)

    def describe(self) -> dict[str, Any]:
        """The report's part."""
        tools = self._face_tools
        return {
            "detector": tools.spotter.detector.name,
            "people_detector": people_detector(self.tools).name,
            "recogniser": tools.recogniser and tools.recogniser.name,
            "match_cosine": tools.match_cosine,
            "coverage_only": self.tools.settings.coverage_only,
        }

    def terms(self) -> list[dict[str, object]]:
        """Of every model that it has loaded."""
        tools = self._face_tools
        models = [*self.tools.loaded.items(), ("detector", tools.output_spotter.detector)]
        entries = [model.terms.describe(role, model.name) for role, model in models]
        entries.append(OWN_WEIGHTS.describe("face_mesh", "embedded"))
        if tools.recogniser:
            entries.append(tools.recogniser.terms.describe("recogniser", tools.recogniser.name))
        return each_once(entries)

    def scan(self, original: Path, anonymised: Path, settings: Settings, on_purpose: OnPurpose, progress: bool) -> Scan:
        """A pair that cannot be compared gives a scan with an error."""
        blank = Scan(original, anonymised, hide=settings.hide, on_purpose=on_purpose)
        try:
            self._prepare(settings)
            scan, lacking = self._scan(replace(blank), original, anonymised, 0, progress)
            if lacking:  # they may be missing anywhere, and after that every frame met the wrong original
                scan = replace(self._scan(replace(blank), original, anonymised, lacking, progress)[0], error=scan.error)
            # A pattern for numbered frames is no file.
            return replace(scan, hashes=[sha256_of(p) if p.is_file() else None for p in (original, anonymised)])
        except StreamdeidError as error:
            return replace(blank, error=str(error))

    def _prepare(self, settings: Settings) -> None:
        """A run that was told to find less is not judged more kindly for it."""
        sensitivity = Settings.model_fields["sensitivity"].default
        self.tools.settings = settings.model_copy(update={"sensitivity": sensitivity})
        for kind in watched_kinds(settings):
            TARGETS[kind].load(self.tools)

    def _scan(self, scan: Scan, original: Path, anonymised: Path, skips: int, progress: bool) -> tuple[Scan, int]:
        """Also gives the number of frames that the output lacks, if they are few."""
        settings, cuts, unrelated_frames = self.tools.settings, CutFinder(), 0
        with (
            open_source(original, start_seconds=settings.start, end_seconds=settings.end) as before,
            open_source(anonymised) as after,
        ):
            faces = FaceWatch(self._face_tools, self._gallery)
            regions = RegionWatch(self.tools, self._gallery, is_still=before.is_picture)
            zones = ZoneWatch(settings.zones, self._gallery)
            pairs = FramePairs(before, after, str(anonymised), settings, skips)
            hidden = not progress or after.is_picture
            for pair in tqdm(pairs, total=after.expected_frames, unit="frame", leave=False, disable=hidden):
                is_cut, kept = cuts.is_cut(pair.original), scan.on_purpose.regions.get(pair.original_index, ())
                faces.look(pair, regions.find(pair, is_cut=is_cut), kept, is_cut=is_cut)
                regions.measure(pair, faces.sightings, kept)
                zones.look(pair)
                unrelated_frames += shows_another_scene(pair, [seen.region for seen in faces.sightings])
                scan.frames, scan.seconds, scan.size = pair.index + 1, pair.time_seconds, pair.size
        regions.finish()
        scan.trimmed_seconds = before.first_frame_seconds if settings.start else 0.0
        scan.zones = zones.finish()
        scan.tracks, scan.people = _in_order(faces.finish()), regions.people
        scan.others, scan.unhidden = _in_order(regions.tracks), _in_order(regions.unhidden)
        scan.metadata = surviving_metadata(before.dropped, after.dropped, keeps_date=settings.keep_date)
        scan.has_audio = isinstance(after, VideoSource) and after.has_audio
        if unrelated_frames > scan.frames / 2:
            raise StreamdeidError(pairs.mismatch or f"{anonymised}: does not show the same scene as {original}")
        damage = f"{anonymised}: damaged or cut off, so another player may show what was not checked"
        scan.error = damage if after.damaged else pairs.mismatch
        return scan, pairs.lacking_frames


def _in_order(tracks: Collection[AnyTrack]) -> list[AnyTrack]:
    return sorted(tracks, key=lambda track: (track.rows["frame"][0], track.rows["box_px"][0, 0]))
