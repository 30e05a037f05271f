import av

from streamdeid.corrections.track_file import TrackFile
from tests.release.material import quick, save
from tests.shared.material import CLIPS, needs_shared

pytestmark = needs_shared
RECOGNISER = str(CLIPS.parents[1] / "models" / "identity-teacher.onnx")


def test_a_real_recogniser_keeps_one_of_two_people_as_they_tilt_their_heads(tmp_path):
    with av.open(CLIPS / "head-turns.mp4") as clip:
        photo = save(tmp_path / "him.png", next(clip.decode(video=0)).to_ndarray(format="rgb24")[:, 240:])
    options = {"keep": photo, "recogniser": RECOGNISER, "audit": True, "end": 2, "save_tracks": tmp_path / "t.json"}
    report = quick(CLIPS / "head-turns.mp4", tmp_path / "out.mp4", **options)
    rows = [row for track in TrackFile.read(tmp_path / "t.json").tracks for row in track.faces]
    assert all(row.left > 240 for row in rows if row.outcome == "kept")
    assert report["faces_kept"] >= 0.75 * report["frames"]
    assert report["files"][0]["audit"]["verdict"] == "clean"
