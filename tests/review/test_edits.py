"""What the page asks of the server, without a browser."""

import io
import json
import wave

import cv2
import numpy as np
import pytest

from streamdeid import Settings, StreamdeidError
from streamdeid.core.choices import TARGETS
from streamdeid.corrections.boxes import Box
from streamdeid.corrections.rows import Row, matte_text
from streamdeid.corrections.track_file import Track, TrackFile
from streamdeid.review.draft import Draft
from streamdeid.review.edits import Join
from streamdeid.review.following import Following
from streamdeid.review.frames import FrameReader
from streamdeid.review.sound import SoundReader
from streamdeid.review.split_and_join import joined, split
from tests import faces
from tests.media.awkward import write_video
from tests.release.material import LEFT, SIZE, edit, people, pictures, quick
from tests.review.long_recording import an_hour_of_tracks
from tests.review.test_server import ask


def rows(frames, left=10, score=0.9):
    return [Row(frame, left, 10, left + 20, 30, 0, score) for frame in frames]


def post(review, route, **content):
    status, answer = ask(review.address + route, content or {"now": True})
    return json.loads(answer) | {"status": status}


def test_a_split_cuts_every_kind_and_ends_the_keeping():
    track = Track(id=0, action="keep", faces=rows([0, 1]), regions={"heads": rows(range(5))})
    earlier, later = split(track, 3, 7)
    assert (earlier.action, earlier.by_kind) == ("keep", {"faces": rows([0, 1]), "heads": rows(range(3))})
    assert (later.id, later.action, later.by_kind) == (7, "replace", {"heads": rows([3, 4])})


def test_a_join_uncovers_nothing_and_refuses_two_people():
    one = Track(id=0, action="keep", faces=rows(range(3)))
    other = rows([1], left=14, score=0) + rows([2], left=40, score=0) + rows([3], left=40)
    both, rest = joined(one, Track(id=1, faces=other))
    assert (both.action, [(row.left, row.right) for row in both.faces]) == (
        "auto",
        [(10, 30), (10, 34), (10, 30), (40, 60)],
    )
    assert (rest.id, rest.action, rest.faces) == (1, "auto", other[1:2])
    for left in (40, 27):  # apart, and cheek to cheek
        with pytest.raises(StreamdeidError, match="in frame 2 both are seen"):
            joined(one, Track(id=1, faces=rows([2, 3], left=left)))


def test_a_wrong_join_to_a_neighbours_guessed_box_does_not_uncover_the_neighbour(tmp_path):
    picture, path, output = people(LEFT), tmp_path / "t.json", tmp_path / "out.mp4"
    faces.add_face(picture, (128, 72), 36)
    quick(source := write_video(tmp_path / "in.mp4", [picture] * 2), save_tracks=path)
    file = TrackFile.read(path)
    her, neighbour = sorted(file.tracks, key=lambda track: track.faces[0].left)
    neighbour.faces = [neighbour.faces[1]._replace(score=0)]  # by then she has her stranger
    draft = Join(do="join", track=her.id, other=neighbour.id).apply(Draft.of(file), file)
    draft.put_into(file).write(path, edited=True)
    assert quick(source, output, tracks=path, mode="synthesise")["faces_replaced"] >= 2
    assert not faces.is_untouched(picture, pictures(output)[1], (117, 61, 139, 83))


def test_a_join_that_shares_frames_is_saved_as_a_file_that_opens(review):
    tracks = [{"id": 0, "faces": rows(range(5))}, {"id": 1, "faces": rows(range(3, 8), left=14)}]
    edit(review.path, lambda content: content.update(face_count=10, tracks=tracks))
    ask(review.address + "video")
    post(review, "edit", do="join", track=0, other=1)
    assert post(review, "save")["is_saved"]
    assert len(TrackFile.read(review.path).tracks[0].faces) == 8


def test_doubts_name_real_breaks_and_not_a_split_or_a_face_that_turns_away(review):
    tracks = [{"id": 0, "faces": rows([0, 1]), "regions": {"heads": rows([2, 3, 6])}}]
    edit(review.path, lambda content: content.update(face_count=0, tracks=tracks))
    review.session.video()
    assert [
        (doubt["frame"], doubt["what"]) for doubt in post(review, "edit", do="split", track=0, frame=3)["doubts"]
    ] == [
        (4, "Person 1 is lost for 2 frames from here. In view meanwhile?"),
        (7, "Person 1 was lost in mid-picture. Still in view here?"),
    ]


def test_a_box_stands_still_outside_its_key_frames():
    box = Box(first_frame=0, last_frame=50, key_frames=[(10, 0, 0, 9, 9), (20, 20, 0, 29, 9), (22, 0, 0, 9, 9)])
    assert [box.at(frame)[0] for frame in (0, 10, 15, 20, 21, 50)] == [0, 0, 10, 20, 10, 0]


@pytest.mark.parametrize(("frames", "version"), [([3], 1), ([1, 6], 1), ([1, 4], 2)])
def test_a_file_is_version_2_only_if_it_needs_to_be(review, frames, version):
    keys = [[frame, 10 * frame, 0, 90, 20] for frame in frames]
    post(review, "edit", do="box", box={"first_frame": 1, "last_frame": 6, "key_frames": keys})
    post(review, "save")
    saved = json.loads(review.path.read_text())
    assert (saved["version"], "mute" in saved, "key_frames" in saved["boxes"][0]) == (version, version > 1, version > 1)
    assert [TrackFile.read(review.path).boxes[0].at(frame)[0] for frame in frames] == [key[1] for key in keys]


def test_a_wrong_edit_is_refused_and_changes_nothing(review):
    span = {"first_frame": 0, "last_frame": 7}
    wrong = [
        ({"do": "action", "track": 9, "action": "keep"}, "no track 9"),
        ({"do": "action", "track": 0, "action": "show"}, "'keep' or 'mask'"),
        ({"do": "split", "track": 0, "frame": 0}, "after the track's first"),
        ({"do": "join", "track": 0, "other": 0}, "to itself"),
        ({"do": "box", "box": span}, "either box_px or key_frames"),
        ({"do": "box", "box": span | {"key_frames": [[2, 0, 0, 9, 9], [1, 0, 0, 9, 9]]}}, "must rise"),
        ({"do": "box", "box": span | {"key_frames": [[2, 0, 0, 9, 9], [8, 0, 0, 9, 9]]}}, "no frame 8"),
        ({"do": "box", "box": span | {"key_frames": [[2, 0, 0, 9, 9], [3, 400, 0, 409, 9]]}}, "covers nothing"),
        ({"do": "mute", "add": [["0:05", "soon"]]}, "START-END"),
        ({"do": "erase"}, "erase"),
    ]
    for content, reason in wrong:
        assert reason in post(review, "edit", **content)["error"]
    assert not review.session.state()["can_undo"]


def test_a_save_does_not_overwrite_what_was_changed_elsewhere(review):
    post(review, "edit", do="action", track=0, action="keep")
    edit(review.path, lambda content: content["tracks"][0].update(action="mask"))
    assert "changed elsewhere" in post(review, "save")["error"]
    assert TrackFile.read(review.path).tracks[0].action == "mask"


def test_settings_that_were_changed_elsewhere_are_not_rendered_as_they_were(review):
    edit(review.path, lambda content: content["settings"].update(zones=[{"x": 0, "y": 0, "width": 9, "height": 9}]))
    assert "start the review again" in post(review, "render")["error"]


def test_the_audit_passes_a_person_who_is_kept_and_spares_an_earlier_record(review):
    def audit():
        assert post(review, "audit")["state"] == "running"
        assert "under way" in post(review, "render")["error"]
        review.session.render_when_asked()
        return review.session.progress()["audit"]

    post(review, "edit", do="action", track=0, action="keep")
    post(review, "save")
    (record := review.session.jobs.record).write_text("mine")
    assert (audit()["state"], record.read_text()) == ("failed", "mine")
    record.unlink()
    passed = audit()
    assert (passed["result"]["verdict"], passed["is_current"]) == ("clean", True)
    assert "not whether anyone can be recognised" in passed["result"]["message"]
    assert review.session.progress()["render"]["number"] == 1
    assert not post(review, "undo")["audit"]["is_current"]


def test_an_outline_is_the_masks_own(review):
    matte = np.ones((9, 9), bool)
    matte[:5, 4:] = False
    shaped = {"faces": Row(0, 20, 20, 80, 90, 0, 1), "people": Row(0, 150, 20, 240, 110, matte=matte_text(matte))}
    track = {"id": 0, "faces": [shaped["faces"]], "regions": {"people": [shaped["people"]]}}
    edit(review.path, lambda content: content.update(face_count=0, tracks=[track]))
    review.session.video()
    regions = review.session.regions(0)["regions"]
    assert [region["kind"] for region in regions] == list(shaped)
    for region, (kind, row) in zip(regions, shaped.items(), strict=True):
        drawn, painted = np.zeros((2, *SIZE[::-1]), np.uint8)
        cv2.fillPoly(drawn, [np.array(ring, np.int32) for ring in region["outlines"]], 1)
        shape = TARGETS[kind].shape(row.region(kind), SIZE, Settings())
        left, top, right, bottom = shape.box_px
        painted[top:bottom, left:right] = shape.alpha == 1
        assert (drawn != painted).sum() < 0.04 * painted.sum() < 0.035 * painted[top:bottom, left:right].size


def test_the_page_is_sent_no_rows(review, monkeypatch):
    an_hour_of_tracks(review.session, monkeypatch, rows_each=20)
    review.session.video()
    assert len(ask(review.address + "state")[1]) < 500_000


def test_a_box_follows_both_ways_and_stops_where_its_object_vanishes(tmp_path):
    random = np.random.default_rng(0)
    ground, thing = (cv2.resize(random.integers(0, 255, (12, 12, 3), np.uint8), (side, side)) for side in (128, 32))
    frames, lefts = [ground.copy() for _ in range(12)], [10, 14, 18, 22, 26, 30, 28, 26, 24]
    for frame, left in zip(frames, lefts, strict=False):
        frame[40:72, left : left + 32] = thing
    reader = FrameReader(write_video(tmp_path / "a.mp4", frames), [index / 10 for index in range(12)])
    forward = Following(frame=0, until=11, box_px=(10, 40, 42, 72)).run(reader, 128)
    back = Following(frame=5, until=0, box_px=(30, 40, 62, 72)).run(reader, 128)
    reader.close()
    assert (forward["is_lost"], back["is_lost"]) == (True, False)
    assert np.array(forward["key_frames"])[:, :2] == pytest.approx(np.array([[0, 10], [5, 30], [8, 24]]), abs=1)
    assert back["key_frames"][-1] == pytest.approx([0, 10, 40, 42, 72], abs=1)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_the_page_hears_every_track_in_step_with_the_frames(tmp_path, name):
    source = write_video(tmp_path / name, [np.zeros((32, 32, 3), np.uint8)] * 8, audio=["aac", "ac3"])
    reader = SoundReader(source, start_seconds=0.15)
    with wave.open(io.BytesIO(reader.wav(0))) as sound:
        loud = np.flatnonzero(np.abs(np.frombuffer(sound.readframes(10**6), np.int16)) > 8000) / sound.getframerate()
    assert loud[[0, -1]] + reader.first_frame_seconds == pytest.approx([0.3, 0.45], abs=0.02)
