"""For an output that is there already: work out what its run was meant to hide, and to keep."""

from dataclasses import replace
from pathlib import Path

from streamdeid.audit.on_purpose import OnPurpose, corrections_in, for_the_record
from streamdeid.corrections.cropping import within_crop
from streamdeid.corrections.stages import NoteTracks, Replay
from streamdeid.corrections.track_file import TrackFile
from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.identities.checks import Checks
from streamdeid.identities.recognise import Recognise
from streamdeid.media import open_source
from streamdeid.pipeline.chain import Chain
from streamdeid.pipeline.find import DetectAndTrack
from streamdeid.settings import Settings
from streamdeid.targets.faces import face_detector
from streamdeid.vision.finder import Search
from streamdeid.vision.toolbox import Toolbox

# Unless they are given.
_TAKEN_FROM_TRACKS = {"start", "end", "fps", "width", "zones", "keep_date", "text_exempt_zones"}


class Intentions:
    def __init__(self, settings: Settings, shared: Toolbox, folder: Path | None) -> None:
        """`folder` holds the outputs, if there are several."""
        if settings.tracks and not Path(settings.tracks).exists():
            raise StreamdeidError(f"{settings.tracks}: no such track file or folder")
        if settings.tracks and folder and not Path(settings.tracks).is_dir():
            raise StreamdeidError(f"{settings.tracks}: several files need a folder for their tracks")
        self._settings, self._folder, self._tools = settings, folder, Toolbox(settings)
        self._tools.loaded |= shared.loaded
        detector = face_detector(self._tools)
        self._checks = Checks(settings.model_copy(update={"pseudonyms": None}), detector) if settings.keep else None

    def terms(self) -> list[dict[str, object]]:
        return self._checks.terms() if self._checks else []

    def tracks_of(self, anonymised: Path | None) -> Path | None:
        if not (anonymised and self._settings.tracks):
            return None
        if not self._folder:
            return Path(self._settings.tracks)
        path = Path(self._settings.tracks, f"{anonymised.relative_to(self._folder)}.json")
        return path if path.exists() else None

    def of(self, original: Path, anonymised: Path) -> tuple[Settings, OnPurpose]:
        given = _read(path, original) if (path := self.tracks_of(anonymised)) else None
        settings = _with_those_of(given, self._settings) if given else self._settings
        made = (
            OnPurpose(Replay(given).kept, (), corrections_in(given), for_the_record(given.settings))
            if given
            else OnPurpose()
        )
        if not (self._checks and (recognising := self._checks.recognising_stage())):
            return settings, made
        tracks = self._recognise(original, settings, given, recognising)
        frames, _ = self._checks.decide(recognising)
        found = recognising.where_found(settings.keep, tracks.only_keepable(frames))
        return settings, replace(made, regions=Replay(tracks, frames).kept, kept=found)

    def _recognise(self, original: Path, settings: Settings, given: TrackFile | None, stage: Recognise) -> TrackFile:
        """The run's own first pass, so that both keep the same frames."""
        find = Replay(given, keeping=False) if given else DetectAndTrack(Search(self._tools, settings))
        noted = NoteTracks(lambda: None)
        with open_source(original, start_seconds=settings.start, end_seconds=settings.end) as source:
            list(Chain(find=find, decide=[stage], finish=noted).in_this_thread(source.frames()))
        return given or noted.track_file(input=str(original), input_sha256="", settings={})


def _read(path: Path, original: Path) -> TrackFile:
    tracks = TrackFile.read(path)
    if tracks.input_sha256 != sha256_of(original):
        raise StreamdeidError(f"{path}: these are not the tracks of {original}, or it has changed since")
    return within_crop(tracks, original)


def _with_those_of(tracks: TrackFile, settings: Settings) -> Settings:
    saved = Settings(**tracks.settings)
    if {"start", "end"} & settings.model_fields_set and (saved.start, saved.end) != (settings.start, settings.end):
        raise StreamdeidError(f"the tracks of {tracks.input} are of another part; leave out --start and --end")
    taken = {name: getattr(saved, name) for name in _TAKEN_FROM_TRACKS - settings.model_fields_set}
    return settings.model_copy(update=taken | {"hide": tuple(sorted({*saved.hide, *settings.hide}))})
