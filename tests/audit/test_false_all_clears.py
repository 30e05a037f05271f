"""Outputs that must not pass, each beside a good one that must."""

import shutil

import cv2
import numpy as np
import pytest

from streamdeid import Settings
from streamdeid.audit.change import Change
from streamdeid.audit.frames import FramePair
from streamdeid.audit.intentions import Intentions
from streamdeid.core.regions import Region
from streamdeid.corrections.rows import Row
from streamdeid.corrections.track_file import Track, TrackFile
from streamdeid.downloads.hub import sha256_of
from streamdeid.vision.people.detector import HEADS, PEOPLE, PLATES, Found
from streamdeid.vision.people.detectors.embedded import EmbeddedPeopleDetector
from streamdeid.vision.sightings import FaceSpotter
from streamdeid.vision.toolbox import Toolbox
from tests import faces
from tests.audit.footage import EXPOSED_FRAME, FRAMES, masked, original, spliced
from tests.media.awkward import write_video
from tests.media.test_crop import aperture, cropped_mov
from tests.media.viewing import HEIGHT, WIDTH
from tests.release.material import LEFT, RIGHT, edit, people, quick, save

BODY, HEAD, PLATE = [40, 20, 90, 130], [53, 20, 77, 48], [120, 100, 170, 116]


def kinds(problems):
    return {(problem["kind"], problem["target"]) for problem in problems}


def texture(seed, shape=(144, 192)):
    grey = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 120, shape), (0, 0), 1.5)
    return np.dstack([(grey + 128).clip(0, 255).astype(np.uint8)] * 3)


def painted(rgb, *boxes):
    rgb = rgb.copy()
    for left, top, right, bottom in boxes:
        rgb[top:bottom, left:right] = 24
    return rgb


@pytest.fixture
def street(monkeypatch, tmp_path):
    """A stand-in detector sees someone from behind, and a plate. Gives the original, and a call that paints a copy."""

    def see(share):
        def decoded(detector, *_):
            score = {kind: min(1.0, share * sure) for kind, sure in detector.sure_scores.items()}
            rows = {
                PEOPLE: [*BODY, score[PEOPLE], *HEAD],
                HEADS: [*HEAD, score[HEADS]],
                PLATES: [*PLATE, score[PLATES]],
            }
            return Found({kind: np.array([row], float) for kind, row in rows.items()})

        monkeypatch.setattr(EmbeddedPeopleDetector, "_decoded", decoded)

    def copy(*boxes, share=1.2):
        see(share)
        return source, write_video(tmp_path / "copy.mp4", [painted(texture(0), *boxes)] * 4)

    source = write_video(tmp_path / "street.mp4", [texture(0)] * 4)
    return copy


def test_a_person_of_whom_nothing_was_hidden_is_never_clean(audit, street):
    result = audit(*street(), "--coverage-only")
    assert (result.code, kinds(result.doubts)) == (2, {("nothing_hidden", "people")})
    assert np.abs(np.subtract(result.doubts[0]["box_px"], HEAD)).max() <= 1
    assert "person of whom nothing was hidden" in result.out and "--hide heads" in result.out
    assert audit(*street(HEAD), "--coverage-only").code == 0


def test_clutter_that_the_detector_is_never_sure_of_is_no_person(audit, street):
    assert audit(*street(share=0.9), "--coverage-only").code == 0


@pytest.mark.parametrize(
    ("kind", "too_little", "enough"), [("heads", PLATE, HEAD), ("people", HEAD, BODY), ("plates", BODY, PLATE)]
)
def test_each_kind_that_had_to_be_hidden_is_checked(audit, street, kind, too_little, enough):
    result = audit(*street(too_little), "--coverage-only", "--hide", kind)
    assert (result.code, kinds(result.findings)) == (1, {("untouched", kind)})
    assert audit(*street(HEAD, enough), "--coverage-only", "--hide", kind).code == 0


def test_text_is_checked_and_the_runs_own_label_is_not_counted(audit, tmp_path):
    source = save(
        tmp_path / "sign.png", cv2.putText(faces.backdrop(320, 144), "Room 101", (20, 60), 0, 1.2, (255,) * 3, 2)
    )
    assert kinds(audit(source, source, "--coverage-only", "--hide=text").findings) == {("untouched", "text")}
    quick(source, tmp_path / "out.png", hide="text", label="Case 12", audit=True, coverage_only=True)


def test_motion_is_checked(audit, video, tmp_path):
    def moving(index):
        rgb = faces.backdrop()
        rgb[50:90, 10 + 16 * index : 50 + 16 * index] = texture(1, (40, 40)) // 2 + (120, 0, 0) if index else 0
        return rgb if index else faces.backdrop()

    source = video(moving)
    assert ("untouched", "motion") in kinds(audit(source, source, "--coverage-only", "--hide=motion").findings)
    quick(source, tmp_path / "out.mp4", hide="motion", audit=True, coverage_only=True)


@pytest.mark.parametrize("mode", ["blur", "solid"])
def test_a_run_that_hides_heads_passes_its_own_audit_and_one_that_does_not_fails(audit, tmp_path, caplog, mode):
    caplog.set_level("INFO", "streamdeid")
    source = write_video(tmp_path / "in.mp4", faces.talking_head(4))
    report = quick(source, tmp_path / "heads.mp4", hide="heads", mode=mode, audit=True, coverage_only=True)
    assert report["files"][0]["audit"]["regions"]["heads"] >= 1
    assert caplog.text.count("People detector:") == 1  # the audit loads no second one
    assert ("untouched", "heads") in kinds(audit(source, source, "--coverage-only", "--hide=heads").findings)


def test_a_face_that_is_missed_in_the_original_is_found_in_the_output(audit, video, monkeypatch):
    monkeypatch.setattr(FaceSpotter, "find", lambda *_: [])
    result = audit(video(original), video(spliced), "--coverage-only")
    assert [(one["kind"], one["first_frame"]) for one in result.findings] == [("untouched", EXPOSED_FRAME)]


def test_a_face_pasted_where_the_original_has_none_is_found_without_a_recogniser(audit, tmp_path):
    source = save(tmp_path / "in.png", people(LEFT))
    result = audit(
        source, save(tmp_path / "out.png", painted(people(him=RIGHT), [40, 20, 120, 124])), "--coverage-only"
    )
    assert (result.code, kinds(result.findings)) == (1, {("added", "faces")})
    assert result.findings[0]["box_px"][0] > 160


def test_a_real_face_from_a_later_moment_is_found_on_someone_else(audit, tmp_path, recogniser_file):
    source = write_video(tmp_path / "in.mp4", [people(her=LEFT), people(), people(him=RIGHT)])
    output = write_video(tmp_path / "out.mp4", [people(him=LEFT), people(), painted(people(), [180, 10, 290, 134])])
    (finding,) = audit(source, output, "--recogniser", recogniser_file).findings
    assert (finding["kind"], finding["first_frame"]) == ("match_elsewhere", 0)


def test_a_copy_too_compressed_to_judge_is_unchecked_and_a_masked_one_as_compressed_passes(audit, tmp_path):
    frames = [cv2.convertScaleAbs(rgb, alpha=0.5, beta=50) for rgb in faces.talking_head(3)]
    source, rough = write_video(tmp_path / "in.mp4", frames), {"options": {"crf": "48"}}
    result = audit(source, write_video(tmp_path / "copy.mp4", frames, **rough), "--coverage-only")
    assert (result.code, result.findings) == (2, [])
    assert ("too_compressed", "faces") in kinds(result.doubts) and "too compressed to tell" in result.out
    hidden = [painted(rgb, [48, 16, 132, 112]) for rgb in frames]
    assert audit(source, write_video(tmp_path / "masked.mp4", hidden, **rough), "--coverage-only").code == 0


def test_a_blur_that_covers_the_surroundings_too_is_not_taken_for_compression():
    rgb = texture(2)
    blurred = cv2.GaussianBlur(rgb, (0, 0), 12) - 12
    change = Change.of(FramePair(0, 0.0, rgb, blurred), Region(np.array([88.0, 64, 104, 80]), 0.0, 1.0))
    assert change.shift_levels < min(20, 1.5 * change.shift_nearby_levels)
    assert change.is_hidden and not change.may_be_compression


@pytest.mark.parametrize("lost", [0, FRAMES - 1])
def test_an_output_that_is_one_frame_short_keeps_its_findings(audit, video, lost):
    def walking(make):
        return lambda index: np.roll(make(index), 6 * index, axis=1)

    source, frames = video(walking(original), "in.mp4"), [index for index in range(FRAMES) if index != lost]
    result = audit(source, video(walking(spliced), "short.mp4", frames), "--coverage-only")
    assert [(one["kind"], one["first_frame"]) for one in result.findings] == [
        ("untouched", frames.index(EXPOSED_FRAME))
    ]
    assert result.code == 1 and "differs in length" in result.err
    if lost == 0:
        assert audit(source, video(walking(masked), "good.mp4", frames), "--coverage-only").code == 2


def test_a_small_face_in_a_copy_that_runs_one_frame_late_is_found(audit, video):
    def walking(index):
        return faces.scene((60 + 5 * index, 70), 32)[0]

    result = audit(video(walking, "in.mp4", [1, 2]), video(walking, "late.mp4", [0, 1]), "--coverage-only")
    assert kinds(result.findings) == {("untouched", "faces")}


def test_a_copy_that_is_padded_to_whole_macroblocks_is_not_squeezed(audit, street, tmp_path):
    street()
    source = save(tmp_path / "in.png", rgb := texture(0, (136, 192)))
    for boxes, found in (([HEAD], {("untouched", "plates")}), ([HEAD, PLATE], set())):
        copy = save(tmp_path / "out.png", np.pad(painted(rgb, *boxes), ((0, 8), (0, 0), (0, 0))))
        result = audit(source, copy, "--coverage-only", "--hide=plates")
        assert (result.code, kinds(result.findings)) == (len(found), found)


def test_a_zone_as_thin_as_a_burnt_in_name_is_checked(audit, tmp_path):
    (config := tmp_path / "zone.toml").write_text("zones = [{ x = 10, y = 2, width = 150, height = 12 }]")
    source, flags = write_video(tmp_path / "in.mp4", [texture(0)] * 2), ("--coverage-only", "--config", config)
    assert kinds(audit(source, source, *flags).findings) == {("zone", "zones")}
    quick(source, output := tmp_path / "out.mp4", zones=[{"x": 10, "y": 2, "width": 150, "height": 12}])
    assert audit(source, output, *flags).code == 0


@pytest.mark.parametrize("hide", ["none", "heads"])
def test_a_person_kept_by_photo_is_not_counted_and_anyone_else_is(audit, tmp_path, recogniser_file, hide):
    source, photo = (
        write_video(tmp_path / "in.mp4", [people(LEFT, RIGHT)] * 3),
        save(tmp_path / "her.png", people(LEFT)),
    )
    run = quick(source, output := tmp_path / "out.mp4", keep=photo, recogniser=str(recogniser_file), hide=hide)
    flags = "--recogniser", recogniser_file, "--hide", hide
    result = audit(source, output, *flags, "--keep", photo)
    assert (result.code, result.report["files"][0]["kept"]) == (0, run["files"][0]["kept"])
    assert "left visible on purpose in 3 frames" in result.out
    findings = audit(source, source, *flags, "--keep", photo).findings
    assert findings and all(one["box_px"][0] > 160 for one in findings)


def test_a_track_kept_in_a_track_file_is_not_counted(audit, tmp_path):
    source, tracks = save(tmp_path / "in" / "two.png", people(LEFT, RIGHT)), tmp_path / "tracks"
    quick(source.parent, out := tmp_path / "out", save_tracks=tracks)
    edit(tracks / "two.png.json", lambda content: content["tracks"][0].update(action="keep"))
    quick(source.parent, out, tracks=tracks)
    assert audit(source.parent, out, "--coverage-only").code == 1
    result = audit(source.parent, out, "--coverage-only", "--tracks", tracks)
    assert (result.code, [one["kind"] for one in result.report["files"][0]["corrections"]]) == (0, ["keep"])
    shutil.copy(source, out)
    assert len(audit(source.parent, out, "--coverage-only", "--tracks", tracks).findings) == 1
    result = audit(save(tmp_path / "other.png", people(LEFT)), source, "--tracks", tracks / "two.png.json")
    assert result.code == 2 and "not the tracks of" in result.err


def test_the_first_releases_tracks_of_a_cropped_video_keep_the_same_place(tmp_path):
    source = cropped_mov(tmp_path, aperture(40, 4, 48, 48))
    track = Track(id=0, action="keep", faces=[Row(0, 50, 10, 70, 30)])
    about = {"input": str(source), "input_sha256": sha256_of(source), "settings": {}, "times_seconds": [0, 1, 2]}
    TrackFile(**about, width=WIDTH, height=HEIGHT, face_count=1, tracks=[track]).write(tmp_path / "t.json", edited=True)
    settings = Settings(tracks=tmp_path / "t.json", detector="embedded")
    _, on_purpose = Intentions(settings, Toolbox(settings), None).of(source, tmp_path / "out.mp4")
    assert on_purpose.regions[0][0].box_px.tolist() == [10, 6, 30, 26]
