import av
import numpy as np

from streamdeid.corrections.track_file import TrackFile
from tests.release.material import is_painted, pictures, quick, save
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


def test_a_person_who_walks_up_a_dim_corridor_is_kept_whole_all_the_way(tmp_path):
    source = CLIPS / "corridor.mp4"
    photo = save(tmp_path / "him.png", pictures(source)[-1][:, 160:310])
    report = quick(source, tmp_path / "out.mp4", keep=photo, recogniser=RECOGNISER, hide="people")
    ((found,),) = (person["found"] for person in report["files"][0]["kept"])
    assert (found["first_frame"], found["last_frame"], report["faces_kept"]) == (0, 40, 41)
    before, after = pictures(source)[-1], pictures(tmp_path / "out.mp4")[-1]
    assert np.abs(after[70:250, 205:255].astype(int) - before[70:250, 205:255]).mean() < 4
    assert is_painted(after, (70, 170, 120, 250)) and is_painted(after, (340, 215, 400, 260))
