"""Tracks, strangers and decisions go on across a join."""

import csv

import numpy as np
import pytest

from streamdeid.core.regions import Region
from streamdeid.corrections.track_file import TrackFile, edits_in
from streamdeid.identities.stretches import Stretches
from streamdeid.replacers.packs.compact.pack import CompactPack
from streamdeid.targets.faces import FaceFinder
from tests import faces
from tests.release.material import LEFT, RIGHT, edit, is_painted, people, pictures, quick, save, untouched
from tests.split.material import FRAMES, long_video, whole_and_split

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


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [([[8, 9, 10, 11]], [[8, 9, 10, 11, 12]]), ([[8, 9], [10, 11]], [[8, 9], [10, 11, 12]])],
)
def test_a_keep_crosses_a_join_only_where_the_earlier_part_saw_no_break(earlier, expected):
    stretches = Stretches()
    stretches.add_part(7, earlier, range(10))
    stretches.add_part(7, [[10, 11, 12]], range(10, 20))
    assert [stretch for stretch in stretches.of(7) if stretch] == expected


def test_both_sides_of_a_join_start_from_the_very_same_stranger(tmp_path, steps, recogniser_file, monkeypatch):
    start, starts = CompactPack.start, []
    monkeypatch.setattr(CompactPack, "start", lambda *given: starts.append(start(*given)) or starts[-1])
    source = long_video(tmp_path / "in.mp4", faces.talking_head(48)[::3], {"g": "4"}, rate=4)
    settings = {
        "mode": "synthesise",
        "steps": 2,
        "pseudonyms": tmp_path / "p.jsonl",
        "recogniser": str(recogniser_file),
    }
    (file,) = quick(source, tmp_path / "out.mp4", jobs=2, extend_frames=1, **settings)["files"]
    assert (file["parts"], file["tracks"], file["faces_replaced"] + file["faces_masked"]) == (2, 1, 16)
    assert len(starts) == 2 and starts[0].equal(starts[1])
    assert len((tmp_path / "p.jsonl").read_text().splitlines()) == 2  # its header, and one person
