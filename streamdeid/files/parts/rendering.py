"""Render and encode one run of frames."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import Any

from streamdeid.core.records import SafeFrame, TrackedFrame
from streamdeid.core.stage import Stage
from streamdeid.core.tally import Tally
from streamdeid.corrections.boxes import Box
from streamdeid.corrections.rows import Row
from streamdeid.corrections.stages import NoteOutcomes, Outcomes, Replay
from streamdeid.corrections.track_file import TrackFile
from streamdeid.files.parts.introductions import Introduce
from streamdeid.files.parts.plan import open_video
from streamdeid.files.parts.stages import DecodePart, EncodePiece, NoteLatents, Select, Trim
from streamdeid.files.parts.stitching import united, within
from streamdeid.files.parts.store import DECISIONS, PACKETS, RENDERED, as_stored, name_of
from streamdeid.files.parts.video import SplitVideo
from streamdeid.files.render import open_output, queue_length
from streamdeid.media import Frame
from streamdeid.media.pieces import checksum_of
from streamdeid.media.video_sink import VideoSink
from streamdeid.media.video_source import VideoSource
from streamdeid.media.writing import staged_file
from streamdeid.pipeline.chain import Chain
from streamdeid.pipeline.threads import StageTimes
from streamdeid.replacers.replacer import Video

COUNTS = ("frames", "replaced", "masked", "others", "optimiser_steps", "kept")  # of a Tally
_RUN_IN_FRAMES, _RUN_OUT_FRAMES = 16, 6  # for the mesh, the light and the latent to settle, and for fades


def render_piece(video: SplitVideo, piece: range) -> None:
    """The second pass."""
    settings, decisions = video.settings, video.store.read(DECISIONS)
    own, outcomes = Video(settings), Outcomes()
    chain = video.models.chain(own)
    window = _with_margins(video, piece) if chain.prepare else piece
    easing = _easing(video, piece.stop, decisions, own.tally) if chain.prepare else []
    with open_video(video.task.input, settings) as source:
        tracks = _tracks_in(video, window, source, decisions)
        replay = Replay(tracks, kept_frames(decisions, window))
        if chain.prepare:
            chain = replace(chain, prepare=[_introduce(video, tracks, decisions), *chain.prepare, *easing])
        chain = video.signals.added_to(chain, replay.kept_faces) if video.signals else chain
        chain = replace(chain, find=replay, finish=NoteOutcomes(chain.finish, outcomes))

        def results() -> dict[str, Any]:
            outcomes.write_into(tracks, replay)
            own.tally.kept = sum(len(faces) for at, faces in replay.kept_faces.items() if at in outcomes.frames)
            return {
                "tracks": as_stored(within(tracks.tracks, piece)) if video.needs_tracks else [],
                "signals": video.signals.noted_in(piece) if video.signals else None,
            }

        decode = DecodePart(video.store.index.frames(source, window))
        encode_piece(video, piece, window, source, decode, chain, own.tally, results)


def encode_piece(
    video: SplitVideo,
    piece: range,
    window: range,
    source: VideoSource,
    decode: DecodePart,
    chain: Chain[SafeFrame],
    tally: Tally,
    results: Callable[[], dict[str, Any]] = dict,
) -> None:
    """The frames of `window` go through the replacer's stages, and those of `piece` are encoded."""
    settings, path = video.settings, video.store.folder / name_of(piece, PACKETS)
    chain = replace(chain, prepare=[*_thinning(video, source, window), *chain.prepare, Trim(piece)])
    scratch = path.with_suffix(video.task.output.suffix)
    with staged_file(path) as unfinished, open_output(scratch, source, settings, only_encodes=True) as sink:
        assert isinstance(sink, VideoSink)
        times = chain.in_threads(decode, EncodePiece(sink, unfinished), queue_records=queue_length(source))
        about = {"encoding": sink.encoding, "checksum": checksum_of(unfinished)} | results()
    counts = {name: getattr(tally, name) for name in COUNTS}
    video.store.write(name_of(piece, RENDERED), about | {"counts": counts, "notes": notes_on(source, times, tally)})


def notes_on(source: VideoSource, times: dict[str, StageTimes], tally: Tally) -> dict[str, Any]:
    stages = {name: asdict(spent) for name, spent in times.items()}
    return {"stages": stages, "damaged": source.damaged, "warnings": [*source.warnings, *tally.warnings]}


def kept_frames(decisions: dict[str, Any], frames: range) -> dict[int, set[int]]:
    kept: dict[int, set[int]] = defaultdict(set)
    for track, first, last in decisions["kept"]:
        kept[track].update(range(max(first, frames.start), min(last + 1, frames.stop)))
    return kept


def _with_margins(video: SplitVideo, frames: range) -> range:
    return range(max(0, frames.start - _RUN_IN_FRAMES), min(frames.stop + _RUN_OUT_FRAMES, video.plan.cuts[-1]))


def _thinning(video: SplitVideo, source: VideoSource, window: range) -> list[Select]:
    fps = video.settings.fps
    return [Select(fps, source, video.store.index.times_seconds(source), window)] if fps else []


def _easing(
    video: SplitVideo, join_frame: int, decisions: dict[str, Any], tally: Tally
) -> list[Stage[TrackedFrame, TrackedFrame]]:
    """Rehearses the next piece's run-in, to learn the latents that it will have at the join."""
    if join_frame == video.plan.cuts[-1]:
        return []
    window, noted = _with_margins(video, range(join_frame, join_frame)), NoteLatents()
    with open_video(video.task.input, video.settings) as source:
        tracks = _tracks_in(video, window, source, decisions)
        if not any(
            track.faces and track.faces[0].frame < join_frame <= track.faces[-1].frame for track in tracks.tracks
        ):
            return []
        stages = video.models.replacer.stages(Video(video.settings))
        prepare = [*_thinning(video, source, window), _introduce(video, tracks, decisions), *stages]
        chain = Chain(find=Replay(tracks, kept_frames(decisions, window)), prepare=prepare, finish=noted)
        chain.in_threads(DecodePart(video.store.index.frames(source, window)))
    if not noted.latents:
        return []
    # These import torch, which the mask modes do without.
    from streamdeid.replacers.strangers.easing import Ease
    from streamdeid.replacers.strangers.replacer import Strangers

    assert isinstance(video.models.replacer, Strangers)
    return [Ease(video.models.replacer.pack, noted.latents, range(window.start, join_frame), tally)]


def _tracks_in(video: SplitVideo, window: range, source: VideoSource, decisions: dict[str, Any]) -> TrackFile:
    parts = (part for part in video.plan.parts if part.start < window.stop and window.start < part.stop)
    width, height = source.layout.shown_size
    values: dict[str, Any] = {
        "input": str(video.task.input),
        "width": width,
        "height": height,
        "tracks": united(within(video.stitched_tracks(part), window) for part in parts),
        "boxes": [Box(**box) for box in decisions["boxes"]],
        "times_seconds": video.store.index.times_seconds(source)[window.start : window.stop].tolist(),
    }
    return TrackFile.model_construct(**values)


def _introduce(video: SplitVideo, tracks: TrackFile, decisions: dict[str, Any]) -> Introduce:
    shown, seeds = {track.id for track in tracks.tracks if track.faces}, dict(decisions["seeds"])
    rows = {track: [Row(*row) for row in rows] for track, rows in decisions["introductions"] if track in shown}

    def read(frames: range) -> Iterator[Frame]:
        with open_video(video.task.input, video.settings) as source:
            yield from video.store.index.frames(source, frames)

    return Introduce(rows, read, lambda track: seeds.get(track, video.plan.seed_of(track)))
