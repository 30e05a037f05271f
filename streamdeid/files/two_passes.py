"""Find a file's tracks first and render it second, so that what is decided about a track rests on the whole of it."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from streamdeid.core.records import SafeFrame, TrackedFrame
from streamdeid.core.regions import Region
from streamdeid.core.stage import Stage
from streamdeid.core.wording import listing
from streamdeid.corrections.added_kinds import with_added_kinds
from streamdeid.corrections.cropping import within_crop
from streamdeid.corrections.saved_settings import rendering_settings
from streamdeid.corrections.stages import NoteOutcomes, NoteTracks, Outcomes, Replay
from streamdeid.corrections.track_file import TrackFile
from streamdeid.errors import StreamdeidError
from streamdeid.files.plan import Task
from streamdeid.files.render import frame_bar, render_file
from streamdeid.files.report import FileResult
from streamdeid.files.stages import Decode
from streamdeid.media import Frame, open_source
from streamdeid.pipeline.chain import Chain
from streamdeid.pipeline.find import hidden_kinds
from streamdeid.pipeline.models import Models
from streamdeid.pipeline.threads import StageTimes
from streamdeid.replacers.replacer import Video
from streamdeid.settings import Settings
from streamdeid.settings.stretches import merged
from streamdeid.signals.noting import NoteSignals
from streamdeid.vision.zones import zone_mask

if TYPE_CHECKING:
    from streamdeid.identities.checks import Checks

KeptRegions = dict[int, list[Region]]  # by frame


class FirstPass(NamedTuple):
    tracks: TrackFile
    kept: dict[int, set[int]]  # by track, the frames
    seeds: dict[int, int]  # by track
    where_found: list[dict[str, Any]]  # the report's `kept`
    saved_settings: dict[str, Any]  # those of the edited tracks
    times: dict[str, StageTimes]
    warnings: list[str]


@dataclass(frozen=True)
class TwoPasses:
    models: Models
    checks: "Checks | None"
    settings: Settings
    progress: bool
    signals: NoteSignals | None = None

    def run(self, task: Task, input_sha256: str, edited: Path | None) -> tuple[FileResult, TrackFile, KeptRegions]:
        began = time.perf_counter()
        known = self.first(task, input_sha256, edited)
        replay = Replay(known.tracks, known.kept, known.seeds)
        seconds = time.perf_counter() - began
        result = self._second_pass(task, replay, known.tracks)
        result.seconds += seconds
        result.kept, result.stages = known.where_found, known.times | result.stages
        result.warnings += known.warnings
        result.warnings += lost_cover_warnings(known.saved_settings, known.tracks, self.settings, result)
        return result, known.tracks, replay.kept

    def first(self, task: Task, input_sha256: str, edited: Path | None) -> FirstPass:
        """With `edited` tracks, no new kind to find and nobody to recognise, it reads no frame."""
        settings, recognising = self.settings, self.checks.recognising_stage() if self.checks else None
        about = {"input": str(task.input.absolute()), "settings": rendering_settings(settings)}
        times: dict[str, StageTimes] = {}
        given = self._read_tracks(edited, task, input_sha256) if edited else None
        tracks, first = given and given.model_copy(update=about), Video(settings)
        had_kinds = hidden_kinds(Settings(hide=given.settings.get("hide", ()))) if given else []
        if not set(hidden_kinds(settings)) <= set(had_kinds):
            times, noted = self._first_pass(task, self.models.chain(first).find, None if tracks else recognising)
            found = noted.track_file(**about, input_sha256=input_sha256)
            tracks = with_added_kinds(tracks, found, had_kinds) if tracks else found
        assert tracks
        if given and (hide := sorted({*given.settings.get("hide", ()), *settings.hide})):
            tracks.settings["hide"] = hide  # what the file holds is hidden, whatever this run asks for
        if given and recognising:
            times, _ = self._first_pass(task, Replay(tracks, keeping=False), recognising)
        kept, seeds = self.checks.decide(recognising) if self.checks and recognising else ({}, {})
        where = (
            recognising.where_found(settings.keep, tracks.only_keepable(kept)) if recognising and settings.keep else []
        )
        return FirstPass(tracks, kept, seeds, where, given.settings if given else {}, times, first.tally.warnings)

    def _first_pass(
        self, task: Task, find: Stage[Frame, TrackedFrame], recognising: Stage[TrackedFrame, TrackedFrame] | None
    ) -> tuple[dict[str, StageTimes], NoteTracks]:
        with (
            open_source(task.input, start_seconds=self.settings.start, end_seconds=self.settings.end) as source,
            frame_bar(f"{task.name} (tracks)", source, self.progress) as bar,
        ):
            noted = NoteTracks(bar.update)
            chain = Chain(find=find, decide=[recognising] if recognising else [], finish=noted)
            return chain.in_threads(Decode(source)), noted

    def _second_pass(self, task: Task, replay: Replay, tracks: TrackFile) -> FileResult:
        """Also writes into `tracks` what became of each face."""
        outcomes = Outcomes()

        def make_chain(video: Video) -> Chain[SafeFrame]:
            chain = self.models.chain(video)
            chain = self.signals.added_to(chain, replay.kept_faces) if self.signals else chain
            return replace(chain, find=replay, finish=NoteOutcomes(chain.finish, outcomes))

        tracks.mute = merged([*tracks.mute, *self.settings.mute])
        result = render_file(task, make_chain, self.settings.model_copy(update={"mute": tracks.mute}), self.progress)
        result.tally.kept = sum(len(faces) for at, faces in replay.kept_faces.items() if at in outcomes.frames)
        result.tally.tracks.update(track.id for track in tracks.tracks)
        outcomes.write_into(tracks, replay)
        return result

    def _read_tracks(self, path: Path, task: Task, input_sha256: str) -> TrackFile:
        tracks = TrackFile.read(path)
        if tracks.input_sha256 != input_sha256:
            raise StreamdeidError(f"{path}: these are not the tracks of {task.input}, or it has changed since")
        start, end = tracks.settings.get("start", 0.0), tracks.settings.get("end")
        if (start, end) != (self.settings.start, self.settings.end):
            wanted = (f"--start {start}" if start else "no --start") + (f" and --end {end}" if end else " and no --end")
            raise StreamdeidError(f"{path}: these tracks were made with {wanted}; give the same")
        return within_crop(tracks, task.input)


def lost_cover_warnings(saved: dict[str, Any], tracks: TrackFile, settings: Settings, result: FileResult) -> list[str]:
    """What hid something under a track file's settings, and is missing from these."""
    if not saved:
        return []
    size = tracks.width, tracks.height
    is_lost = {
        "zones": (zone_mask(Settings(**saved).zones, size) > zone_mask(settings.zones, size)).any(),
        "--region head": saved.get("region") == "head" and settings.region != "head",
        "--no-audio": saved.get("audio") is False and result.audio_tracks > 0,
    }
    if lost := [name for name, is_gone in is_lost.items() if is_gone]:
        return [f"the tracks were saved with {listing(lost)}, which this run lacks; give the same --config and flags"]
    return []
