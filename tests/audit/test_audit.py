import shutil
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from pipelines.training.hard_conditions import CONDITIONS
from streamdeid.cli.main import main
from streamdeid.vision.cuts import CutFinder
from streamdeid.vision.faces.detectors.embedded import EmbeddedDetector
from streamdeid.vision.faces.other_views import OtherViews
from streamdeid.vision.sightings import FaceSpotter
from tests import faces
from tests.audit.footage import EXPOSED_FRAME, FRAMES, centre, faded, masked, original, spliced
from tests.media.awkward import RATE


def save(path, rgb, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path, **options)
    return path


@pytest.mark.parametrize("style", ["blur", "solid"])
def test_a_masked_video_is_clean(audit, video, recogniser_file, style):
    result = audit(video(original), video(partial(masked, style=style), "m.mkv"), "--recogniser", recogniser_file)
    assert (result.code, result.report["verdict"], result.findings) == (0, "clean", [])
    assert result.report["faces"] == result.report["faces_compared"] == FRAMES
    assert result.out.startswith("CLEAN")


def test_a_verdict_on_no_faces_says_how_little_it_means(audit, tmp_path):
    result = audit(*(save(tmp_path / name, faces.backdrop()) for name in ("a.png", "b.png")), "--coverage-only")
    assert result.code == 0
    assert result.out.startswith("CLEAN, but this says little: no face was confirmed in 1 frame.")


@pytest.mark.parametrize("condition", ["upside down", "railings", "backlit"])
def test_an_untouched_face_on_a_hard_camera_is_found(audit, tmp_path, condition):
    picture, box = faces.scene()
    picture, _ = CONDITIONS[condition](picture, box[None] + [-7, -13, 7, 13])
    result = audit(*(save(tmp_path / name, picture) for name in ("a.png", "b.png")), "--coverage-only")
    assert (result.code, [finding["kind"] for finding in result.findings]) == (1, ["untouched"])


def test_one_spliced_frame_is_found_by_coverage_alone_with_its_time_and_place(audit, video):
    result = audit(video(original), video(spliced, options={"crf": "30"}), "--coverage-only")
    (finding,) = result.findings
    assert (result.code, finding["kind"], finding["frames"]) == (1, "untouched", 1)
    assert finding["first_frame"] == EXPOSED_FRAME
    assert finding["start_seconds"] == pytest.approx(EXPOSED_FRAME / RATE, abs=0.001)
    assert np.abs(np.reshape(finding["box_px"], (2, 2)).mean(axis=0) - centre(EXPOSED_FRAME)).max() < 12
    assert f"(frame {EXPOSED_FRAME}), track 1: face left untouched" in result.out


@pytest.mark.parametrize("is_cut", [False, True])
def test_the_spliced_frame_is_found_though_the_detector_drops_it(audit, video, monkeypatch, is_cut):
    find, calls, cuts = FaceSpotter.find, iter(range(FRAMES)), iter(range(FRAMES))
    monkeypatch.setattr(CutFinder, "is_cut", lambda *_: is_cut and next(cuts) == EXPOSED_FRAME)  # as in a flash

    def dropping(spotter, *arguments):
        with monkeypatch.context() as patch:
            if next(calls) == EXPOSED_FRAME:
                patch.setattr(EmbeddedDetector, "detect", lambda *_: [])
                patch.setattr(OtherViews, "added_to", lambda *_: [])
            return find(spotter, *arguments)

    monkeypatch.setattr(FaceSpotter, "find", dropping)
    monkeypatch.setattr(FaceSpotter, "find_others", lambda *_: [])
    result = audit(video(original), video(spliced), "--coverage-only")
    assert [finding["first_frame"] for finding in result.findings] == [EXPOSED_FRAME]


def test_a_changed_face_that_still_matches_needs_the_recogniser(audit, video, recogniser_file):
    pair = video(original), video(faded)
    assert audit(*pair, "--coverage-only").code == 0
    result = audit(*pair, "--recogniser", recogniser_file)
    assert (result.code, {finding["kind"] for finding in result.findings}) == (1, {"match", "track_match"})


def test_without_a_recogniser_it_says_so_and_never_passes(audit, video):
    result = audit(video(original), video(masked))
    assert (result.code, result.report["verdict"]) == (2, "unchecked")
    assert "Identity was not checked" in result.out and "--recogniser FILE.onnx" in result.out
    assert audit(video(original), video(spliced)).code == 1


def test_a_trimmed_output_is_checked_against_the_same_part(audit, video):
    pair = video(original), video(spliced, frames=range(3, 7))
    assert "--start and --end" in audit(*pair, "--coverage-only").err
    result = audit(*pair, "--coverage-only", "--start", 2.9 / RATE, "--end", 6.9 / RATE)
    assert [finding["first_frame"] for finding in result.findings] == [EXPOSED_FRAME - 3]


def test_a_location_in_a_video_is_named_but_not_repeated(audit, video):
    def tag(container, _stream):
        container.metadata["location"] = "+46.0500+014.5000/"

    result = audit(video(original, frames=[0, 1]), video(masked, frames=[0, 1], prepare=tag), "--coverage-only")
    assert (result.code, result.findings) == (1, [{"kind": "metadata", "what": "GPS location"}])
    assert "46.05" not in result.out + str(result.report)


def test_camera_details_count_only_if_they_can_have_survived(audit, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Maker"
    output = save(tmp_path / "out.jpg", masked(0), exif=exif)
    assert audit(save(tmp_path / "plain.jpg", original(0)), output, "--coverage-only").code == 0
    result = audit(save(tmp_path / "tagged.jpg", original(0), exif=exif), output, "--coverage-only")
    assert {"kind": "metadata", "what": "camera details"} in result.findings


@pytest.mark.parametrize("size", [(185, 139), (192, 144)])
def test_an_encoders_change_of_an_awkward_size_hides_nothing(audit, tmp_path, size):
    picture = original(0)[:140, :186]
    changed = cv2.resize(picture, size) if size[0] > 186 else picture[:139, :185]
    assert audit(save(tmp_path / "a.png", picture), save(tmp_path / "b.png", changed), "--coverage-only").code == 1


def test_folders_pair_by_name_and_a_file_without_a_partner_is_not_clean(audit, tmp_path):
    before, after = tmp_path / "in", tmp_path / "in" / "out"
    save(before / "deep" / "a.png", original(0))
    save(after / "deep" / "a_anonymized.jpg", masked(0))
    (after / "notes.txt").write_text("")
    result = audit(before, after, "--coverage-only")
    assert (result.code, result.report["skipped"]) == (0, [str(after / "notes.txt")])

    save(before / "b.png", original(1))
    save(after / "stray.png", original(2))
    result = audit(before, after, "--coverage-only")
    assert result.code == 2
    assert "b.png: has no anonymised copy" in result.err and "stray.png: has no original" in result.err

    shutil.copy(before / "b.png", after)
    assert audit(before, after, "--coverage-only").code == 1


@pytest.mark.parametrize(
    ("make", "frames", "cause"),
    [
        (masked, range(3), "in length"),
        (lambda index: masked(index)[:96], range(2), "192x96, not 192x144"),
        (lambda _: cv2.resize(faces.portrait()[250:], (192, 144)), range(2), "not show the same scene"),
    ],
)
def test_files_that_do_not_belong_together_never_pass(audit, video, make, frames, cause):
    result = audit(video(original, frames=range(2)), video(make, "other.mp4", frames), "--coverage-only")
    assert (result.code, result.report["verdict"]) == (2, "unchecked")
    assert cause in result.err.splitlines()[-1]


def test_bad_input_gets_one_line_and_exit_2(audit, tmp_path):
    picture, text = save(tmp_path / "a.png", original(0)), tmp_path / "text.mp4"
    text.write_text("not a video")
    for arguments, cause in [
        ((picture, tmp_path / "missing.png"), "no such file"),
        ((picture, text), "text.mp4"),
        ((save(tmp_path / "a_anonymised.png", masked(0)), picture), "give the original first"),
        ((tmp_path, save(tmp_path / "release" / "000001.png", masked(0)).parent), "--neutral-names"),
        ((picture, tmp_path), "two files or two folders"),
        ((picture, picture, "--recogniser", "missing.onnx"), "cannot read the recogniser"),
        ((picture, picture, "--tracks", "missing.json"), "no such track file"),
        ((picture, picture, "--tracks", text), "not valid JSON"),
        ((picture, picture, "--hide", "cars"), "hide should name"),
        ((picture, picture, "--keep", picture), "--keep needs a recogniser"),
        ((picture, picture, "--case", " "), "case should be printable text"),
        ((picture, picture, "--start", "soon"), "start"),
        ((picture, picture, "--html", text), "already exists"),
        ((picture, picture, "--html", picture, "--overwrite"), "never overwritten"),
    ]:
        result = audit(*arguments)
        (line,) = [line for line in result.err.splitlines() if not line.startswith(("Detector", "People"))]
        assert result.code == 2 and line.startswith("streamdeid: error: ") and cause in line


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["c"], "too many"),
        (["--recognizer", "x"], "did you mean --recogniser?"),
        (["--match-cosine", "nan"], "from 0 to 1"),
        (["--show-faces"], "needs --html"),
    ],
)
def test_usage_errors_exit_2(capsys, words, cause):
    with pytest.raises(SystemExit) as stop:
        main(["audit", "a", "b", *words])
    assert stop.value.code == 2 and cause in capsys.readouterr().err


def test_a_crash_is_not_taken_for_a_verdict(audit, video, monkeypatch):
    monkeypatch.setattr(EmbeddedDetector, "detect", lambda *_: 1 / 0)
    result = audit(video(original), video(masked), "--coverage-only")
    assert result.code == 2 and "ZeroDivisionError" in result.err
