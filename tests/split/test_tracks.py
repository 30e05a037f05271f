"""Tracks, strangers and decisions go on across a join."""

import csv
import secrets
from unittest.mock import Mock

import numpy as np
import pytest

from streamdeid import Settings
from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.regions import Region
from streamdeid.core.tally import Tally
from streamdeid.corrections.track_file import TrackFile, edits_in
from streamdeid.files.parts import rendering
from streamdeid.files.parts.cutting import run_in_frames
from streamdeid.files.parts.following import FindInPart
from streamdeid.files.parts.stages import NoteFound, Trim
from streamdeid.files.parts.stitching import Stitcher
from streamdeid.identities.stretches import Stretches
from streamdeid.media import array_frame
from streamdeid.replacers.strangers.easing import Ease
from streamdeid.replacers.strangers.optimiser import warm_start
from streamdeid.targets.faces import FaceFinder
from tests import faces
from tests.release.material import LEFT, RIGHT, edit, is_painted, people, pictures, quick, save, untouched
from tests.split.material import FRAMES, counting, long_video, whole_and_split

ONE, OTHER = (4, 8, 24, 32), (40, 8, 60, 32)


@pytest.fixture
def scripted(no_search, monkeypatch):
    """The detector sees what the test says: by box, the score in each frame."""
    scores = {}

    def detect(finder, picture):
        found = ((box, by_frame.get(picture.index)) for box, by_frame in scores.items())
        return [Region(np.array(box, float), 0.0, share * finder.tracker.sure_score) for box, share in found if share]

    monkeypatch.setattr(FaceFinder, "detect", detect)
    return scores


def painted(path, box):
    return [at for at, rgb in enumerate(pictures(path)) if is_painted(rgb, np.add(box, (3, 3, -3, -3)))]


@pytest.mark.parametrize("last_frame", [41, 55])
def test_a_face_that_is_too_weak_to_start_a_track_stays_covered_after_a_join(tmp_path, steps, scripted, last_frame):
    scripted[ONE] = dict.fromkeys(range(5, last_frame + 1), 0.5) | {5: 1.2}  # the last part never sees it sure
    whole, split = whole_and_split(long_video(tmp_path / "in.mp4"), extend_frames=1, quality=0)
    covered = painted(tmp_path / "whole.mp4", ONE)
    assert painted(tmp_path / "split.mp4", ONE) == covered and covered[-1] > 40
    assert [split[key] for key in ("tracks", "faces_masked", "parts")] == [1, whole["faces_masked"], 3]
    renders = {frames for work, frames in steps if work == "render"}
    assert renders == {range(20, 24), range(40, 44 if last_frame == 41 else 60)}


def test_a_face_that_only_the_first_parts_search_sees_stays_covered(tmp_path, steps, no_search, monkeypatch):
    """As with a view that was found to help, or someone whom motion saw come."""

    def detect(finder, picture):
        finder.saw_the_start = picture.index == 0 or getattr(finder, "saw_the_start", False)
        is_seen = finder.saw_the_start and picture.index < 55
        return [Region(np.array(ONE, float), 0.0, 1.2 * finder.tracker.sure_score)] * is_seen

    monkeypatch.setattr(FaceFinder, "detect", detect)
    _, split = whole_and_split(long_video(tmp_path / "in.mp4", counting(90)), extend_frames=1, quality=0)
    assert (split["parts"], split["tracks"], painted(tmp_path / "split.mp4", ONE)) == (3, 1, list(range(56)))


def test_a_head_that_gets_another_track_beyond_the_join_stays_covered():
    def frames(tracks):
        for index, track in enumerate(tracks):
            regions = [TrackedRegion(track, Region(np.array(ONE, float), 0.0, 1.0, kind="heads"))] if track else []
            yield TrackedFrame(
                array_frame(np.zeros((8, 8, 3), np.uint8), index, index / 10), regions, frozenset({track})
            )

    find, noted = Mock(return_value=frames([1] * 20 + [2] * 10)), NoteFound(range(30, 40))
    list(noted(FindInPart(find, range(10), frames([None] * 20))([])))
    stitcher = Stitcher()
    stitcher.stitch(noted.tracks(), range(10))
    later = stitcher.stitch([], range(10, 30)).tracks
    assert [row.frame for track in later for row in track.regions["heads"]] == list(range(10, 30))


@pytest.mark.parametrize(("hide", "seconds"), [("heads", 2), ("people", 180), ("motion", 180)])
def test_a_search_that_covers_by_motion_starts_early_enough_to_see_people_stop(hide, seconds):
    assert run_in_frames(Settings(hide=[hide]), 25) == 25 * seconds


def test_a_track_file_has_one_number_for_a_track_and_its_edits_reach_every_part(tmp_path, steps, scripted):
    scripted[ONE] = dict.fromkeys([*range(17), *range(23, FRAMES)], 1.2)  # lost at the first join
    scripted[OTHER] = dict.fromkeys(range(35, 45), 1.2)
    source = long_video(tmp_path / "in.mp4")
    whole_and_split(source, save_tracks=str(tmp_path / "{}.json"), extend_frames=1)
    tracks = tmp_path / "split.json"
    assert TrackFile.read(tracks) == TrackFile.read(tmp_path / "whole.json") and not edits_in(tracks)
    assert len(TrackFile.read(tracks).tracks) == 2

    def correct(content):
        content["tracks"][0]["action"] = "keep"
        content["boxes"] = [{"first_frame": 18, "last_frame": 22, "box_px": OTHER}]

    edit(tracks, correct)
    steps.clear()
    (file,) = quick(source, output := tmp_path / "edited.mp4", tracks=tracks, jobs=3, extend_frames=1)["files"]
    assert (painted(output, ONE), painted(output, OTHER)) == ([], [*range(18, 23), *range(34, 46)])
    assert (file["faces_kept"], file["faces_masked"], {work for work, _ in steps}) == (56, 12, {"render"})


def test_keep_the_audit_and_signals_work_across_a_join(tmp_path, steps, recogniser_file):
    her = save(tmp_path / "her.png", faces.scene(height_px=72)[0])
    source = long_video(tmp_path / "in.mp4", [people(LEFT, RIGHT)] * 16, {"g": "4"}, rate=4)
    settings = {"keep": her, "recogniser": str(recogniser_file), "audit": True, "save_signals": tmp_path / "s.csv"}
    (file,) = quick(source, output := tmp_path / "out.mp4", jobs=2, extend_frames=1, **settings)["files"]
    assert (file["parts"], file["tracks"], file["faces_kept"], file["audit"]["verdict"]) == (2, 2, 16, "clean")
    assert (untouched(source, output, LEFT), untouched(source, output, RIGHT)) == ([True] * 16, [False] * 16)
    assert [(find["first_frame"], find["last_frame"]) for find in file["kept"][0]["found"]] == [(0, 15)]
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(int(row["track"]), int(row["frame"])) for row in rows] == [(n, at) for n in (0, 1) for at in range(16)]


def test_the_audit_holds_back_a_face_that_shows_just_after_a_join(tmp_path, steps, no_search):
    (tmp_path / "in").mkdir()
    long_video(tmp_path / "in" / "a.mp4", [people()] * 4 + [people(LEFT)] * 2 + [people()] * 2, {"g": "2"}, rate=2)
    settings = {"audit": True, "coverage_only": True, "extend_frames": 0, "save_tracks": tmp_path / "tracks"}
    (file,) = quick(tmp_path / "in", tmp_path / "out", jobs=2, **settings)["files"]
    assert (file["parts"], file["status"], (tmp_path / "out" / "a.mp4").exists()) == (2, "held", False)
    assert [(found["first_frame"], found["last_frame"]) for found in file["audit"]["findings"]] == [(4, 5)]
    assert [found.frame in (4, 5) for found in TrackFile.read(tmp_path / "tracks" / "a.mp4.json").findings] == [True]


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [([[8, 9, 10, 11]], [[8, 9, 10, 11, 12]]), ([[8, 9], [10, 11]], [[8, 9], [10, 11, 12]])],
)
def test_a_keep_crosses_a_join_only_where_the_earlier_part_saw_no_break(earlier, expected):
    stretches = Stretches()
    stretches.add_part(7, earlier, range(10))
    stretches.add_part(7, [[10, 11, 12]], range(10, 20))
    assert [stretch for stretch in stretches.of(7) if stretch] == expected


def test_a_stranger_is_the_very_same_on_both_sides_of_a_join(tmp_path, steps, recogniser_file, monkeypatch):
    latents, trim = [], Trim.__call__

    def noting(stage, records):
        latents.append(own := {})
        for record in records:
            own[record.frame.index] = record.faces and record.faces[0].latent
            yield from trim(stage, [record])

    monkeypatch.setattr(Trim, "__call__", noting)
    monkeypatch.setattr(rendering, "_RUN_IN_FRAMES", 3)
    monkeypatch.setattr(warm_start, "SMALL_DRIFT", -1)  # every check corrects, so that the two parts drift apart
    source = long_video(tmp_path / "in.mp4", faces.talking_head(16), {"g": "4"}, rate=4)
    known = {"pseudonyms": tmp_path / "people.jsonl", "recogniser": str(recogniser_file)}
    settings = {"mode": "synthesise", "steps": 4, "check_every_frames": 4, "extend_frames": 1, "seed": 1}
    monkeypatch.setattr(secrets, "randbits", lambda _: 1)
    (file,) = quick(source, tmp_path / "out.mp4", jobs=2, **settings, **known)["files"]
    assert (file["parts"], file["tracks"], file["faces_replaced"]) == (2, 1, 16)
    earlier, later = sorted(latents, key=max)
    gaps = [float((earlier[at] - later[at]).abs().max()) for at in (5, 6, 7)]
    assert gaps[0] > gaps[1] > 1e-4 > gaps[2]
    assert len(known["pseudonyms"].read_text().splitlines()) == 2  # its header, and one person


@pytest.mark.parametrize(("identity", "detail", "expected"), [(1, 1, 1), (-1, 1, 0), (1, -1, 0)])
def test_a_stranger_is_not_eased_into_a_face_that_breaks_a_limit(
    pack, observe, monkeypatch, identity, detail, expected
):
    seen = observe(rgb := faces.talking_head(1)[0])
    own, target = (pack.start([seen], np.random.default_rng(seed)) for seed in (0, 1))
    face = TrackedRegion(0, Region(np.zeros(4), 0.0, 1.0), seen, own)
    monkeypatch.setattr(pack, "identity_limit", identity)
    monkeypatch.setattr(next(term for term in pack.criteria if term.name == "detail"), "limit", detail)
    list(Ease(pack, {(0, 0): target}, range(1), Tally())([TrackedFrame(array_frame(rgb, 0, 0.0), [face], frozenset())]))
    assert face.latent.equal(own.lerp(target, expected))
