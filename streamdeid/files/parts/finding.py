"""The first pass over one part."""

import itertools
import math
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

from streamdeid.core.records import TrackedFrame
from streamdeid.files.parts.following import FindInPart
from streamdeid.files.parts.plan import open_video
from streamdeid.files.parts.rendering import encode_piece, notes_on
from streamdeid.files.parts.stages import DecodePart, NoteFound
from streamdeid.files.parts.store import FOUND, as_stored, name_of
from streamdeid.files.parts.video import SplitVideo
from streamdeid.pipeline.chain import Chain
from streamdeid.replacers.replacer import Video

_HEAD_RUN_INS, _MOST_HEAD_SHARE = 5, 0.2


def rendered_at_once(video: SplitVideo, part: range) -> range | None:
    """A plain mask owes nothing to the other parts, so it needs no second decoding.

    The head of a part still waits, since the part before may follow regions into it.
    """
    if video.needs_tracks or video.signals or video.models.replacer.stages(Video(video.settings)):
        return None
    head_frames = min(_HEAD_RUN_INS * video.plan.run_in_frames, math.ceil(_MOST_HEAD_SHARE * len(part)))
    return part[head_frames:] if part.start else part


def find_in_part(video: SplitVideo, part: range) -> None:
    settings = video.settings
    recognising = video.checks.recognising_stage() if video.checks else None
    own, noted = Video(settings), NoteFound(part)
    chain = video.models.chain(own)
    with open_video(video.task.input, settings) as source, closing(_found_after(video, part)) as found_later:
        find = FindInPart(chain.find, part, found_later)
        decode = DecodePart(video.store.index.frames(source, _searched(video, part)), find.has_enough)
        if piece := rendered_at_once(video, part):
            encode_piece(video, piece, piece, source, decode, replace(chain, find=find, decide=[noted]), own.tally)
            notes = notes_on(source, {}, own.tally)
        else:
            times = Chain(find=find, decide=[recognising] if recognising else [], finish=noted).in_threads(decode)
            notes = notes_on(source, times, own.tally)
    found: dict[str, Any] = {"tracks": as_stored(noted.tracks()), "checksums": noted.checksums, "notes": notes}
    found["recognised"] = recognising.noted(with_embeddings=bool(settings.pseudonyms)) if recognising else None
    video.store.write(name_of(part, FOUND), found)


def _searched(video: SplitVideo, part: range) -> range:
    return range(max(0, part.start - video.plan.run_in_frames), video.plan.cuts[-1])


def _found_after(video: SplitVideo, part: range) -> Generator[TrackedFrame, None, None]:
    """Repeats the start of the later parts' searches. To wait for their own workers would leave this one idle."""
    for later in (later for later in video.plan.parts if later.start >= part.stop):
        searched, find = _searched(video, later), video.models.chain(Video(video.settings)).find
        with open_video(video.task.input, video.settings) as source:
            found = find(video.store.index.frames(source, searched))
            yield from itertools.islice(found, later.start - searched.start, later.stop - searched.start)
