import json

import numpy as np
import pytest

from streamdeid import StreamdeidError
from streamdeid.cli.main import main
from streamdeid.corrections.stages import NoteOutcomes, Outcomes
from streamdeid.corrections.track_file import TrackFile
from streamdeid.files.worker import Worker
from streamdeid.pipeline.blend import Blend
from streamdeid.pipeline.find import DetectAndTrack
from streamdeid.replacers.packs.compact.pack import CompactPack
from tests import faces
from tests.media.awkward import write_video
from tests.release.material import (
    LEFT,
    RIGHT,
    edit,
    is_painted,
    manifest,
    people,
    pictures,
    quick,
    redone,
    save,
    untouched,
)

BADGE = {"first_frame": 1, "last_frame": 3, "box_px": [140, 10, 170, 30], "last_box_px": [140, 90, 170, 110]}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    source = write_video(folder / "two.mp4", [people(LEFT, RIGHT)] * 5)
    quick(source, save_tracks=folder / "t.json")
    return source, (folder / "t.json").read_text()


@pytest.fixture
def tracks(saved, tmp_path):
    (path := tmp_path / "t.json").write_text(saved[1])
    return path


def on_the_left(content):
    return min(content["tracks"], key=lambda track: track["faces"][0][1])


def test_unedited_tracks_give_the_same_result_without_the_detector(tmp_path, monkeypatch):
    source, options = write_video(tmp_path / "in.mp4", faces.talking_head(3)), {"mode": "synthesise", "seed": 1}
    quick(source, tmp_path / "a.mp4", save_tracks=tmp_path / "t.json", **options)
    monkeypatch.setattr(DetectAndTrack, "__call__", None)
    assert quick(source, tmp_path / "b.mp4", tracks=tmp_path / "t.json", **options)["faces_replaced"] == 3
    assert np.array_equal(pictures(tmp_path / "a.mp4"), pictures(tmp_path / "b.mp4"))
    content = json.loads((tmp_path / "t.json").read_text())
    assert (content["version"], [row[-1] for row in content["tracks"][0]["faces"]]) == (1, ["replaced"] * 3)


def test_a_face_whose_render_failed_is_not_noted_as_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(CompactPack, "render_many", lambda *_: 1 / 0)
    quick(save(tmp_path / "in.png", people(LEFT)), save_tracks=tmp_path / "t.json", mode="synthesise", seed=0)
    assert [row.outcome for track in TrackFile.read(tmp_path / "t.json").tracks for row in track.faces] == ["failed"]


def test_a_blend_whose_outcomes_are_noted_still_takes_turns():
    noting = NoteOutcomes(Blend(None, None), Outcomes())
    assert (noting.name, noting.takes_turns) == ("blend", True)


def test_rendering_without_the_cover_of_the_first_run_warns(saved, tracks, tmp_path):
    cover = {"zones": [{"x": 0, "y": 0, "width": "10%", "height": 9}], "region": "head"}
    quick(saved[0], tmp_path / "a.mp4", tracks=tracks, save_tracks=(covered := tmp_path / "covered.json"), **cover)
    assert quick(saved[0], tmp_path / "b.mp4", tracks=covered, **cover)["files"][0]["warnings"] == []
    (warning,) = quick(saved[0], tmp_path / "c.mp4", tracks=covered)["files"][0]["warnings"]
    assert "saved with zones and --region head, which this run lacks" in warning


def test_a_folder_or_a_video_is_not_taken_for_tracks(saved, tmp_path):
    for path, cause in {tmp_path: "is a folder", saved[0]: "not a track file"}.items():
        with pytest.raises(StreamdeidError, match=cause):
            TrackFile.read(path)


def test_keep_mask_and_a_moving_box(saved, tracks, tmp_path):
    def change(content):
        for track in content["tracks"]:
            track["action"] = " Keep" if track is on_the_left(content) else "mask"
        content["boxes"] = [BADGE]

    edit(tracks, change)
    report = quick(saved[0], output := tmp_path / "out.mp4", tracks=tracks, mode="synthesise")
    assert (untouched(saved[0], output, LEFT), untouched(saved[0], output, RIGHT)) == ([True] * 5, [False] * 5)
    assert (report["faces_kept"], report["mask_reasons"], report["tracks"]) == (5, {"requested": 5}, 2)
    painted = [[is_painted(rgb, (140, top, 170, top + 20)) for top in (10, 50, 90)] for rgb in pictures(output)]
    assert np.argwhere(painted).tolist() == [[1, 0], [2, 1], [3, 2]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it_means_the_same(tracks, encoding):
    clean = TrackFile.read(tracks)
    tracks.write_bytes(tracks.read_text().replace("\n", "\r\n").encode(encoding))
    assert TrackFile.read(tracks) == clean


def with_box(**changes):
    return lambda content: content.update(boxes=[BADGE | changes])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: content.update(version=3), "version 3 is unknown"),
        (lambda content: content.clear(), "not a track file"),
        (lambda content: content.update(files=[], tracks=2), "not a track file"),
        (lambda content: content.update(box=[]), "box: unknown key"),
        (lambda content: content["tracks"].pop(), "5 of the 10 faces were deleted"),
        (lambda content: content["tracks"][0].update(action="blur"), r"tracks\[0\].action: .*'keep' or 'mask'"),
        (lambda content: content["tracks"][0].update(id=1), "same id"),
        (lambda content: content["tracks"][0]["faces"].reverse(), "must rise"),
        (lambda content: content.update(input_sha256="0"), "not the tracks of"),
        (lambda content: content["settings"].update(start=2.0), "made with --start 2.0"),
        (lambda content: content["settings"].update(start="0:02"), "made with --start 2.0"),
        (lambda content: content["settings"].update(zones=[{"x": 0}]), "settings: zones.1.y is missing"),
        (with_box(last_frame=5), "box 1: there is no frame 5"),
        (with_box(last_frame=0), "comes before its first"),
        (with_box(box_px=[140, 10, 30, 20]), "covers nothing"),
        (with_box(box_px=[400, 10, 430, 20]), "covers nothing"),
        (with_box(box_px=[0.1, 0.1, 0.5, 0.5]), "should be in pixels"),
        (with_box(box_px=[0, 0, 9, float("nan")]), r"boxes\[0\].box_px\[3\]"),
    ],
)
def test_a_wrong_edit_is_named_and_renders_nothing(saved, tracks, tmp_path, change, cause):
    edit(tracks, change)
    with pytest.raises(StreamdeidError, match=rf"t\.json: .*{cause}"):
        quick(saved[0], tmp_path / "out.mp4", tracks=tracks)
    assert list(tmp_path.iterdir()) == [tracks]


def test_a_key_typed_twice_is_not_lost(tracks):
    tracks.write_text(tracks.read_text().replace('"version"', f'"boxes": [{json.dumps(BADGE)}], "version"'))
    with pytest.raises(StreamdeidError, match="'boxes' is given twice"):
        TrackFile.read(tracks)


@pytest.fixture
def blind_on_the_right(monkeypatch):
    """The run misses a face that the audit finds."""
    detect = DetectAndTrack.__call__

    def missing(self, frames):
        for record in detect(self, frames):
            record.regions = [face for face in record.faces if face.region.centre_px[0] < 160]
            yield record

    monkeypatch.setattr(DetectAndTrack, "__call__", missing)


def test_a_held_file_is_corrected_and_released_and_no_other_is_redone(tmp_path, out, blind_on_the_right):
    folder, tracks = save(tmp_path / "in" / "two.png", people(LEFT, RIGHT)).parent, tmp_path / "tracks"
    save(folder / "one.png", people(LEFT))
    options = {"audit": True, "coverage_only": True, "save_tracks": tracks, "tracks": tracks}
    assert "held back by the audit: face left untouched" in quick(folder, out, **options)["files"][1]["error"]
    assert [(row["status"], row["audit"]) for row in manifest(out).values()] == [("done", "clean"), ("held", "exposed")]
    assert (held := tmp_path / "out.private" / "held" / "two.png").exists()
    again = quick(folder, out, **options)
    assert (redone(again), again["files"][1]["status"]) == ([], "held")

    def cover(content):
        content["boxes"] = [{"first_frame": 0, "last_frame": 0, "box_px": content["findings"][0]["box_px"]}]

    edit(tracks / "two.png.json", cover)
    assert redone(quick(folder, out, **options)) == ["two.png"]
    assert (manifest(out)["two.png"]["corrected"], held.exists()) == (True, False)
    assert untouched(folder / "two.png", out / "two.png", RIGHT) == [False]
    assert redone(quick(folder, out, **options)) == []

    for forgotten, cause in [(["tracks"], "never overwritten"), (["tracks", "save_tracks"], "made with corrections")]:
        with pytest.raises(StreamdeidError, match=cause):
            quick(folder, out, **options | dict.fromkeys(forgotten))
    (tracks / "two.png.json").rename(tracks / "two.json")
    with pytest.raises(StreamdeidError, match=r"two\.json: belongs to no input"):
        quick(folder, out, **options)


def test_an_edit_made_while_a_run_is_under_way_is_kept_for_the_next(tmp_path, out, monkeypatch, caplog):
    folder, tracks = save(tmp_path / "in" / "one.png", people(LEFT)).parent, tmp_path / "tracks"
    options, box = {"save_tracks": tracks, "tracks": tracks}, [140, 10, 170, 30]
    added = {"first_frame": 0, "last_frame": 0, "box_px": box}
    quick(folder, out, **options)

    def edited_meanwhile(worker, order, fulfil=Worker.fulfil):
        edit(order.save_tracks, lambda content: content.update(boxes=[added]))
        return fulfil(worker, order)

    with monkeypatch.context() as patch:
        patch.setattr(Worker, "fulfil", edited_meanwhile)
        quick(folder, out, overwrite=True, **options)
    assert redone(quick(folder, out, **options)) == ["one.png"]
    assert is_painted(pictures(out / "one.png")[0], box)
    assert "one.png.json was edited during this run" in caplog.text


def test_a_published_file_that_now_fails_the_audit_is_withdrawn(tmp_path, out, blind_on_the_right, capsys):
    source = save(tmp_path / "in" / "two.png", people(LEFT, RIGHT))
    quick(source.parent, out)
    flags = ["--detector", "embedded", "--mode", "solid", "--audit", "--coverage-only"]
    assert main(["run", str(source.parent), "-o", str(out), *flags]) == 1
    assert manifest(out)["two.png"]["status"] == "held"
    said = capsys.readouterr().err
    assert "1 of 1 files did not pass the audit" in said and "the earlier file was deleted" in said
    assert main(["run", str(source), *flags]) == 1
    assert "no output was written. Correct it with --save-tracks" in capsys.readouterr().err
    assert sorted(source.parent.iterdir()) == [source, source.with_name("two_anonymised.png.audit.html")]
