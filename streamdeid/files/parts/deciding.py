"""Between the passes: what rests on the whole video."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from streamdeid.corrections.track_file import Track
from streamdeid.files.parts.finding import rendered_at_once
from streamdeid.files.parts.introductions import IntroductionChooser
from streamdeid.files.parts.plan import open_video
from streamdeid.files.parts.stitching import Stitcher, within
from streamdeid.files.parts.store import DECISIONS, FOUND, STITCHED, as_stored, from_stored, name_of
from streamdeid.files.parts.video import SplitVideo
from streamdeid.files.two_passes import TwoPasses
from streamdeid.media.frame_index import CannotSplitError


def decide(video: SplitVideo) -> None:
    decisions: dict[str, Any] = {"pieces": [], "kept": [], "seeds": [], "where_found": [], "boxes": [], "warnings": []}
    parts = _from_corrections(video, decisions) if video.order.tracks else _from_first_pass(video, decisions)
    chooser, numbers = IntroductionChooser(video.store.index.key_frames), set[int]()
    for number, (part, tracks) in enumerate(parts):
        video.store.write(name_of(part, STITCHED), {"tracks": as_stored(tracks)})
        chooser.note(tracks, number)
        numbers.update(track.id for track in tracks)
    decisions |= {"introductions": list(chooser.introductions().items()), "track_numbers": sorted(numbers)}
    video.store.write(DECISIONS, decisions)


def _from_first_pass(video: SplitVideo, decisions: dict[str, Any]) -> Iterator[tuple[range, list[Track]]]:
    recognising = video.checks.recognising_stage() if video.checks else None
    stitcher, last_checksum = Stitcher(), None
    for part in video.plan.parts:
        found = video.store.read(name_of(part, FOUND))
        if last_checksum not in (None, found["checksums"][0]):
            raise CannotSplitError("its key frames do not stand alone")
        last_checksum = found["checksums"][-1]
        stitched = stitcher.stitch(from_stored(found["tracks"]), part)
        if recognising:
            recognising.add_part(found["recognised"], stitched.numbers, part)
        early = rendered_at_once(video, part)
        is_good = early and stitched.last_added_frame < early.start
        pieces = [range(part.start, early.start), early] if early and is_good else [part]
        decisions["pieces"] += [[piece.start, piece.stop] for piece in pieces if piece]
        yield part, stitched.tracks
    if video.checks and recognising:
        with open_video(video.task.input, video.settings) as source:
            recognising.times_seconds = video.store.index.times_seconds(source).tolist()
        kept, seeds = video.checks.decide(recognising)
        where_found = recognising.where_found(video.settings.keep, kept) if video.settings.keep else []
        decisions |= _about_people(kept, seeds, where_found)


def _from_corrections(video: SplitVideo, decisions: dict[str, Any]) -> Iterator[tuple[range, list[Track]]]:
    """Any first pass that they still need is not split."""
    passes = TwoPasses(video.models, video.checks, video.settings, progress=False)
    known = passes.first(video.task, video.plan.input_sha256, video.order.tracks)
    if len(known.tracks.times_seconds) != video.plan.cuts[-1]:
        raise CannotSplitError("its tracks are for another number of frames than its index lists")
    decisions |= _about_people(known.kept, known.seeds, known.where_found)
    decisions |= known.tracks.model_dump(mode="json", include={"boxes"}) | {"saved_settings": known.saved_settings}
    decisions |= {"warnings": known.warnings, "track_file": known.tracks.model_dump(mode="json", exclude={"tracks"})}
    for part in video.plan.parts:
        decisions["pieces"].append([part.start, part.stop])
        yield part, within(known.tracks.tracks, part)


def _about_people(kept: Mapping[int, set[int]], seeds: Mapping[int, int], where_found: list[Any]) -> dict[str, Any]:
    runs = []
    for track, frames in kept.items():
        for _, pairs in itertools.groupby(enumerate(sorted(frames)), lambda pair: pair[1] - pair[0]):
            run = [frame for _, frame in pairs]
            runs.append([track, run[0], run[-1]])
    return {"kept": runs, "seeds": list(seeds.items()), "where_found": where_found}
