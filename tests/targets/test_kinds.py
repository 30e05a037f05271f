import json

import numpy as np
import pytest

from streamdeid import Settings, StreamdeidError, anonymise
from streamdeid.corrections.track_file import TrackFile
from tests.media.awkward import write_video
from tests.release.material import edit, manifest, pictures, quick, save
from tests.targets.street import PLATE, UNSEEN, ColourDetector, anonymised, head, painted, street, trunk, with_figure

pytestmark = pytest.mark.usefixtures("by_colour")
WALK = range(40, 100, 4)


def walk(**colours):
    return [with_figure(street(), x, **colours) for x in WALK]


def with_plate(picture):
    picture[120:132, 180:230] = PLATE
    picture[123:129, 184:226:4] = 250
    return picture


@pytest.mark.parametrize(("hide", "heads", "trunks"), [("none", 0, 0), ("heads", 1, 0), ("people", 1, 1)])
def test_only_what_is_asked_for_is_covered(hide, heads, trunks):
    for x, rgb in zip(WALK, anonymised(walk(), hide=hide)[0], strict=True):
        assert (painted(rgb)[head(x)].mean(), round(painted(rgb)[trunk(x)].mean())) == (heads, trunks)
        assert not painted(rgb)[:, 140:].any()


def test_a_head_that_is_not_seen_is_told_from_its_body():
    (rgb,), _ = anonymised([with_figure(street(), 60, hair=(120, 120, 120))], hide="heads")
    assert painted(rgb)[head(60)].all()


@pytest.mark.parametrize("mode", ["blur", "mosaic"])
def test_people_and_plates_are_solid_in_every_mode(mode):
    (rgb,), _ = anonymised([with_plate(with_figure(street(), 60))], hide="people,plates", mode=mode)
    assert all(painted(rgb)[part].all() for part in (head(60), trunk(60), np.s_[120:132, 180:230]))
    (rgb,), _ = anonymised([with_figure(street(), 60)], hide="heads", mode=mode)
    assert not painted(rgb).any() and (rgb != with_figure(street(), 60)).any(axis=2)[28:44, 53:67].mean() > 0.5


@pytest.mark.parametrize("hide", ["heads", "people"])
def test_motion_covers_a_walker_whom_the_detector_misses(hide):
    results, _ = anonymised([street()] * 3 + walk(coat=UNSEEN, hair=UNSEEN), hide=hide)
    assert all(painted(rgb)[head(x)].all() for x, rgb in zip(WALK, results[3:], strict=True))
    assert painted(results[-1])[trunk(WALK[-1])].all() == (hide == "people")


def test_a_quick_search_of_a_large_picture_covers_the_same_places(monkeypatch):
    widths, detect = [], ColourDetector.detect
    monkeypatch.setattr(ColourDetector, "detect", lambda *given: widths.append(given[1].shape[1]) or detect(*given))
    large = with_plate(with_figure(street(), 60)).repeat(4, axis=0).repeat(4, axis=1)
    (quickly,), (plainly,) = (
        anonymised([large], hide="people,plates", quick_people_search=q)[0] for q in (True, False)
    )
    assert widths == [512, 1024] and painted(plainly).mean() > 0.05
    assert (painted(quickly) != painted(plainly)).mean() < 0.01


def test_a_missed_detection_is_bridged():
    frames = walk()
    frames[7] = with_figure(street(), WALK[7], coat=(150, 150, 150), hair=(120, 120, 120))
    assert painted(anonymised(frames, hide="heads")[0][7])[head(WALK[7])].all()


def test_a_mask_sits_still_on_a_box_that_jitters():
    results, _ = anonymised([with_figure(street(), 60 + index % 2 * 2) for index in range(12)], hide="heads")
    assert np.ptp([np.nonzero(painted(rgb))[1].mean() for rgb in results[3:-3]]) < 1


def test_a_detector_that_fails_stops_the_job_and_leaves_nothing(tmp_path, monkeypatch):
    source = write_video(tmp_path / "in.mp4", walk())
    calls, detect = iter(range(5)), ColourDetector.detect
    monkeypatch.setattr(ColourDetector, "detect", lambda *given: 1 / (4 - next(calls)) and detect(*given))
    with pytest.raises(StreamdeidError, match="ZeroDivisionError"):
        quick(source, tmp_path / "out.mp4", hide="heads")
    assert list(tmp_path.iterdir()) == [source]


@pytest.fixture
def crossing(tmp_path):
    frames = [with_plate(with_figure(with_figure(street(), x), 240 - x)) for x in WALK]
    return write_video(tmp_path / "in.mp4", frames)


def test_a_person_is_one_track_and_is_kept_whole(crossing, tmp_path):
    report = quick(crossing, tmp_path / "a.mp4", hide="people,plates", save_tracks=(path := tmp_path / "t.json"))
    tracks = [track for track in TrackFile.read(path).tracks if "motion" not in track.regions]
    assert sorted(sorted(track.regions) for track in tracks) == [["heads", "people"]] * 2 + [["plates"]]
    assert report["regions_masked"].items() >= {"people": 30, "heads": 30, "plates": 15}.items()
    left = min((track for track in tracks if "people" in track.regions), key=lambda t: t.regions["people"][0].left)

    edit(path, lambda file: next(t for t in file["tracks"] if t["id"] == left.id).update(action="keep"))
    quick(crossing, tmp_path / "b.mp4", tracks=path)  # without --hide: what the file holds is still hidden
    for x, rgb in zip(WALK, pictures(tmp_path / "b.mp4"), strict=True):
        assert not painted(rgb)[head(x)].any() and not painted(rgb)[trunk(x)].any()
        assert painted(rgb)[head(240 - x)].all() and painted(rgb)[trunk(240 - x)].all()


def test_saved_tracks_give_the_frames_of_a_plain_run(crossing, tmp_path):
    quick(crossing, tmp_path / "a.mp4", hide="people,motion")
    quick(crossing, tmp_path / "b.mp4", hide="people,motion", save_tracks=tmp_path / "t.json")
    for plain, replayed in zip(pictures(tmp_path / "a.mp4"), pictures(tmp_path / "b.mp4"), strict=True):
        assert painted(plain).any() and (painted(plain) != painted(replayed)).mean() < 0.003


def test_tracks_that_were_saved_without_a_kind_still_get_it_hidden(crossing, tmp_path):
    quick(crossing, tmp_path / "a.mp4", save_tracks=(path := tmp_path / "t.json"))
    assert json.loads(path.read_text())["version"] == 1
    quick(crossing, tmp_path / "b.mp4", tracks=path, hide="heads")
    assert all(painted(rgb)[head(x)].all() for x, rgb in zip(WALK, pictures(tmp_path / "b.mp4"), strict=True))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.pop(), "1 of the .* regions were deleted"),
        (lambda rows: rows[0].__setitem__(8, "9x9:AAAA"), "the matte is damaged"),
    ],
)
def test_an_edit_that_would_uncover_someone_is_refused(crossing, tmp_path, change, cause):
    quick(crossing, tmp_path / "a.mp4", hide="people", save_tracks=(path := tmp_path / "t.json"))
    edit(path, lambda file: change(next(t for t in file["tracks"] if "people" in t["regions"])["regions"]["people"]))
    with pytest.raises(StreamdeidError, match=cause):
        quick(crossing, tmp_path / "b.mp4", tracks=path)


def test_a_release_lists_each_kind_and_is_redone_for_another(tmp_path):
    save(tmp_path / "in" / "a.png", with_plate(with_figure(street(), 60)))
    quick(tmp_path / "in", tmp_path / "out", hide="heads")
    assert manifest(tmp_path / "out")["a.png"]["regions_masked"] == {"heads": 1}
    quick(tmp_path / "in", tmp_path / "out", hide="heads,plates")
    assert manifest(tmp_path / "out")["a.png"]["regions_masked"] == {"heads": 1, "plates": 1}


@pytest.mark.parametrize(
    ("preset", "hide"),
    [("surveillance", ("heads", "plates")), ("live", ("heads",)), ("evidence", ("people", "plates"))],
)
def test_a_preset_hides_its_kinds_and_the_sound(tmp_path, preset, hide):
    source = save(tmp_path / "in.png", with_plate(with_figure(street(), 60)))
    report = anonymise(source, tmp_path / "out.png", settings := Settings.load(preset, mode="solid", offline=True))
    assert (settings.hide, settings.audio) == (hide, False)
    assert set(hide) <= report["regions_masked"].keys()
