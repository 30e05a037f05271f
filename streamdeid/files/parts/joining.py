"""Put the encoded pieces into one file, with the sound, and check that it has every frame."""

from typing import Any

from streamdeid.core.paths import make_folder
from streamdeid.corrections.saved_settings import rendering_settings
from streamdeid.corrections.stages import Replay
from streamdeid.corrections.track_file import Track, TrackFile, count_rows
from streamdeid.files.parts.plan import open_video
from streamdeid.files.parts.rendering import COUNTS, kept_frames
from streamdeid.files.parts.stitching import united
from streamdeid.files.parts.store import DECISIONS, FOUND, PACKETS, RENDERED, from_stored, name_of
from streamdeid.files.parts.video import SplitVideo
from streamdeid.files.render import note_media, open_output
from streamdeid.files.report import FileResult
from streamdeid.files.two_passes import KeptRegions, lost_cover_warnings
from streamdeid.media.demuxing import open_container, packets
from streamdeid.media.frame_index import CannotSplitError
from streamdeid.media.pieces import copy_piece
from streamdeid.media.thinning import Thinning
from streamdeid.media.video_sink import VideoSink
from streamdeid.media.video_source import VideoSource
from streamdeid.pipeline.threads import StageTimes
from streamdeid.settings.stretches import merged


def join(video: SplitVideo) -> tuple[FileResult, TrackFile | None, KeptRegions]:
    task, store, decisions = video.task, video.store, video.store.read(DECISIONS)
    result, rendered_tracks = FileResult(task.input, task.output, kept=decisions["where_found"]), []
    result.tally.tracks.update(decisions["track_numbers"])
    mute = merged([*map(tuple, decisions.get("track_file", {}).get("mute", ())), *video.settings.mute])
    settings = video.settings.model_copy(update={"mute": mute})
    make_folder(task.output.parent)
    with open_video(task.input, settings) as source:
        source.damaged |= video.plan.is_cut_off
        for part in () if video.order.tracks else video.plan.parts:
            _add_notes(store.read(name_of(part, FOUND))["notes"], source, result)
        with open_output(task.output, source, settings) as sink:
            assert isinstance(sink, VideoSink)
            for piece in (range(*ends) for ends in decisions["pieces"]):
                rendered = store.read(name_of(piece, RENDERED))
                copy_piece(store.folder / name_of(piece, PACKETS), rendered["encoding"], sink)
                _add_notes(rendered["notes"], source, result)
                for name in COUNTS:
                    total, more = getattr(result.tally, name), rendered["counts"][name]
                    setattr(result.tally, name, total + type(total)(more))
                rendered_tracks.append(from_stored(rendered.get("tracks", [])))
                if video.signals:
                    video.signals.add_noted(rendered["signals"])
        _check_every_frame_is_there(video, source, result)
        source.warn_of_damage(video.plan.cuts[-1])
        note_media(result, source, sink, settings)
        result.warnings += decisions["warnings"]
        if not video.needs_tracks:
            return result, None, {}
        tracks = _track_file(video, source, decisions, united(rendered_tracks))
    tracks.mute = mute
    result.warnings += lost_cover_warnings(decisions.get("saved_settings", {}), tracks, settings, result)
    return result, tracks, Replay(tracks, kept_frames(decisions, range(video.plan.cuts[-1]))).kept


def _add_notes(notes: dict[str, Any], source: VideoSource, result: FileResult) -> None:
    source.damaged |= notes["damaged"]
    for warning in notes["warnings"]:
        source.warn(warning)
    for name, spent in notes["stages"].items():
        before = vars(result.stages.get(name, StageTimes()))
        result.stages[name] = StageTimes(**{key: before[key] + seconds for key, seconds in spent.items()})


def _check_every_frame_is_there(video: SplitVideo, source: VideoSource, result: FileResult) -> None:
    thinning = Thinning(video.settings.fps)
    wanted = sum(thinning.place(float(seconds)) is not None for seconds in video.store.index.times_seconds(source))
    with open_container(result.output) as joined:
        written = sum(packet.stream.type == "video" for packet in packets(joined))
    if not wanted == written == result.tally.frames:
        result.output.unlink()
        raise CannotSplitError(f"its joined parts had {written:,} frames and not {wanted:,}")


def _track_file(video: SplitVideo, source: VideoSource, decisions: dict[str, Any], tracks: list[Track]) -> TrackFile:
    (faces, others), (width, height) = count_rows(tracks), source.layout.shown_size
    about = decisions.get("track_file") or {
        "input": str(video.task.input.absolute()),
        "input_sha256": video.plan.input_sha256,
        "settings": rendering_settings(video.settings),
        "width": width,
        "height": height,
        "face_count": faces,
        "region_count": others,
        "times_seconds": [round(float(seconds), 6) for seconds in video.store.index.times_seconds(source)],
    }
    return TrackFile(**about, tracks=tracks)
