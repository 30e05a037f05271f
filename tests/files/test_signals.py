import csv
import json
import shutil

import numpy as np
import pytest

from streamdeid import Settings, StreamdeidError, anonymise
from streamdeid.core.regions import Region
from streamdeid.media import array_frame
from streamdeid.signals.reading import CHANGES, SIGNALS, SignalReader, angles_degrees
from streamdeid.vision.faces.detectors.embedded import EmbeddedDetector
from streamdeid.vision.mesh.fitting import Surroundings
from streamdeid.vision.mesh.topology import PARTS
from tests import faces
from tests.media.awkward import write_video
from tests.release.material import LEFT, RIGHT, edit, manifest, people, quick, redone, save


@pytest.fixture(scope="module")
def reader():
    return SignalReader()


def face_in(rgb) -> Region:
    return max(EmbeddedDetector().detect(rgb, 0.3), key=lambda face: face.score)


def signals_of(reader, rgb):
    rgb = np.ascontiguousarray(rgb)
    return dict(zip(SIGNALS, reader.read(array_frame(rgb, 0, 0.0), face_in(rgb)), strict=True))


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_nose_to_the_right_is_a_positive_yaw_and_a_nose_up_a_positive_pitch():
    cos, sin, nose = np.cos(np.radians(20)), np.sin(np.radians(20)), np.array([0, 0, -1])
    right, up = (
        np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]),
        np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]),
    )
    assert (right @ nose)[0] > 0 > (up @ nose)[1]
    assert angles_degrees(right) == pytest.approx([20, 0, 0])
    assert angles_degrees(up) == pytest.approx([0, 20, 0])


def test_a_turned_picture_changes_only_the_roll_and_a_mirror_swaps_the_sides(reader):
    upright, turned = (signals_of(reader, faces.scene(height_px=90, degrees=degrees)[0]) for degrees in (0, -25))
    mirrored = signals_of(reader, faces.scene(height_px=90, degrees=-25)[0][:, ::-1])
    pose = [[one[name] for name in SIGNALS[:3]] for one in (upright, turned, mirrored)]
    assert pose[1] == pytest.approx(np.add(pose[0], (0, 0, 25)), abs=4)  # OpenCV's degrees are anticlockwise
    assert pose[2] == pytest.approx(np.multiply(pose[1], (-1, 1, -1)), abs=4)
    assert upright["smile"] > 0.5 > signals_of(reader, faces.talking_head(1)[0])["smile"]


@pytest.mark.parametrize("shift", [-0.2, 0.2])
def test_gaze_follows_the_irises(reader, shift):
    rgb = faces.portrait()[:256, 100:356].copy()
    mesh = reader.fitter.fit(Surroundings(rgb, np.zeros(2)), face_in(rgb), None)
    y, x = np.mgrid[:256, :256] + 0.5
    for eye in (mesh.points_px[PARTS[name], :2] for name in ("left_eye", "right_eye")):
        (across, down), width = eye[[0, 4]].mean(axis=0), np.ptp(eye[:, 0])
        opening = np.hypot((x - across) / 0.5, (y - down) / 0.22) < width
        rgb[opening] = 220
        rgb[opening & (np.hypot(x - across - shift * width, y - down) < 0.22 * width)] = 40
    assert signals_of(reader, rgb)["gaze_right"] == pytest.approx(shift, abs=0.1)


def test_rows_are_those_of_the_track_file_from_the_original_with_no_resting_level(tmp_path):
    video = write_video(tmp_path / "in.mp4", [people(LEFT, RIGHT)] * 8, rate=10)
    tracks, first, again = tmp_path / "t.json", tmp_path / "first.csv", tmp_path / "again.csv"
    report = quick(video, tmp_path / "=a,é.mp4", start=0.2, fps=5, width=64, save_tracks=tracks, save_signals=first)
    saved, found = json.loads(tracks.read_text())["tracks"], rows(first)
    assert [(int(row["track"]), int(row["frame"])) for row in found] == sorted(
        (track["id"], row[0]) for track in saved for row in track["faces"]
    )
    assert [float(row["time_seconds"]) for row in found] == pytest.approx(list(np.arange(6) / 10) * 2)
    assert {(row["version"], row["file"]) for row in found} == {("1", "'=a,é.mp4")}
    assert all((float(row["smile"]) > 0.5) == (float(row["x"]) < 0.5) for row in found)  # she smiles, under a mask
    assert max(abs(float(row[name])) for row in found for name in CHANGES) < 0.05
    assert "face_mesh" in [entry["role"] for entry in report["terms"]]

    def keep_her_and_box_him(content):
        min(content["tracks"], key=lambda track: track["faces"][0][1])["action"] = "keep"
        content["boxes"] = [{"first_frame": 1, "last_frame": 5, "box_px": [180, 0, 320, 144]}]

    edit(tracks, keep_her_and_box_him)
    quick(video, tmp_path / "again.mp4", start=0.2, tracks=tracks, save_signals=again)
    expected = [row["smile"] for row in found if float(row["x"]) < 0.5 or row["frame"] == "0"]
    assert [row["smile"] for row in rows(again)] == expected


def test_a_release_has_one_file_under_its_neutral_names_that_a_resumed_run_completes(tmp_path):
    archive, out, sheet = tmp_path / "in", tmp_path / "out", tmp_path / "out/signals.csv"
    save(archive / "Ann Smith.png", people(LEFT, RIGHT))
    zones = [{"points": [[160, 0], [320, 0], [320, 144], [160, 144]]}]
    quick(archive, out, neutral_names=True, zones=zones)
    (name,) = manifest(out)
    assert redone(quick(archive, out, neutral_names=True, zones=zones, save_signals=sheet)) == ["Ann Smith.png"]
    (row,) = rows(sheet)
    assert (row["file"], row["blink_change"], float(row["x"])) == (name, "", pytest.approx(0.25, abs=0.03))
    shutil.copy(archive / "Ann Smith.png", archive / "Bo.png")
    assert redone(quick(archive, out, neutral_names=True, zones=zones, save_signals=sheet)) == ["Bo.png"]
    assert rows(sheet) == [row, row | {"file": "000002.png"}]
    (mine := tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(StreamdeidError, match="already exists"):
        quick(archive, out, neutral_names=True, zones=zones, save_signals=mine)


def test_each_picture_of_a_sequence_has_its_own_rows(tmp_path):
    for number in (1, 2):
        save(tmp_path / f"in/f{number}.png", people(LEFT))
    quick(tmp_path / "in", tmp_path / "out", sequence=True, save_signals=tmp_path / "s.csv")
    assert [(row["file"], row["frame"]) for row in rows(tmp_path / "s.csv")] == [("f1.png", "0"), ("f2.png", "1")]


def test_it_is_refused_before_any_work_and_a_failed_run_leaves_no_file(tmp_path):
    source, sheet = save(tmp_path / "in.png", faces.backdrop()), tmp_path / "s.csv"
    (link := tmp_path / "link.csv").symlink_to(source)
    for values, message in [
        ({"save_signals": source}, "needs the name of a .csv file"),
        ({"save_signals": link, "overwrite": True}, "an input is never overwritten"),
        ({"save_signals": sheet, "permissive_only": True}, "bars the face mesh"),
        ({"save_signals": sheet, "zones": [{"x": 999, "y": 0, "width": 9, "height": 9}]}, "covers nothing"),
    ]:
        with pytest.raises(StreamdeidError, match=message):
            quick(source, tmp_path / "out.png", **values)
    with pytest.raises(StreamdeidError, match="only for files"):
        anonymise("/dev/video99", tmp_path / "recordings", Settings(save_signals=sheet))
    assert sorted(tmp_path.iterdir()) == [source, link]
    quick(source, tmp_path / "out.png", save_signals=sheet)
    assert sheet.read_text(encoding="utf-8-sig").count("\n") == 1  # nobody is in it
