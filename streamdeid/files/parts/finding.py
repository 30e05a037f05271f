"""The first pass over one part."""

from dataclasses import replace
from typing import Any

from streamdeid.files.parts.plan import open_video
from streamdeid.files.parts.rendering import encode_piece, notes_on
from streamdeid.files.parts.stages import DecodePart, NoteFound
from streamdeid.files.parts.store import FOUND, as_stored, name_of
from streamdeid.files.parts.video import SplitVideo
from streamdeid.pipeline.chain import Chain
from streamdeid.pipeline.find_in_part import FindInPart
from streamdeid.replacers.replacer import Video

_HEAD_RUN_INS, _MOST_HEAD_SHARE = 5, 0.2


def rendered_at_once(video: SplitVideo, part: range) -> range | None:
    """A plain mask owes nothing to the other parts, so it needs no second decoding.

    The head of a part still waits, since the part before may follow regions into it.
    """
    if video.needs_tracks or video.signals or video.models.replacer.stages(Video(video.settings)):
        return None
    head_frames = min(_HEAD_RUN_INS * video.plan.run_in_frames, int(_MOST_HEAD_SHARE * len(part)))
    return part[head_frames:] if part.start else part


def find_in_part(video: SplitVideo, part: range) -> None:
    settings, plan = video.settings, video.plan
    recognising = video.checks.recognising_stage() if video.checks else None
    own, noted = Video(settings), NoteFound(part)
    find = FindInPart(video.models.search(own), part, part.stop - plan.run_in_frames)
    with open_video(video.task.input, settings) as source:
        wanted = range(max(0, part.start - plan.run_in_frames), plan.cuts[-1])
        decode = DecodePart(video.store.index.frames(source, wanted), find.has_enough)
        if piece := rendered_at_once(video, part):
            chain = replace(video.models.chain(own), find=find, decide=[noted])
            encode_piece(video, piece, piece, source, decode, chain, own.tally)
            notes = notes_on(source, {}, own.tally)
        else:
            times = Chain(find=find, decide=[recognising] if recognising else [], finish=noted).in_threads(decode)
            notes = notes_on(source, times, own.tally)
    found: dict[str, Any] = {"tracks": as_stored(noted.tracks()), "checksums": noted.checksums, "notes": notes}
    found["recognised"] = recognising.noted(with_embeddings=bool(settings.pseudonyms)) if recognising else None
    video.store.write(name_of(part, FOUND), found)
