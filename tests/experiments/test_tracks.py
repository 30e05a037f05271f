"""Videos, measured as tracks."""

import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from streamdeid.cli.main import main
from streamdeid.errors import StreamdeidError
from streamdeid.experiments import evaluate as run
from streamdeid.experiments import judges, plots, subjects
from streamdeid.experiments.measure import Measurer
from streamdeid.experiments.methods import K_SAME, OURS, AsRunWould, Method
from streamdeid.experiments.recordings import Excerpt, Recording, list_recordings
from streamdeid.experiments.subjects import SubjectFinder
from streamdeid.pipeline.find import DetectAndTrack
from streamdeid.settings import Settings
from streamdeid.vision.recogniser import open_recogniser
from streamdeid.vision.sightings import FaceSpotter
from tests import faces
from tests.media.awkward import write_video

SETTINGS = Settings(detector="embedded", offline=True, steps=2, seed=0, match_cosine=0.6)
FRAMES = 9


def nodding(count=FRAMES):
    return [faces.scene(height_px=76, degrees=6 * (index % 3))[0] for index in range(count)]


def evaluate(root, recogniser, *extra):
    arguments = [root / "in", "-o", root / "out", "--config", root / "quick.toml", "--recogniser", recogniser]
    return main(["evaluate", *map(str, [*arguments, "--seconds", "0.6", "--quiet", *extra])])


def table(root, name):
    with (root / "out" / name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module", autouse=True)
def quick(few_resamples):
    save = plots._save
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "built_in_methods", lambda _: [Method(OURS, 0), Method("solid"), Method(K_SAME)])
        patch.setattr(run, "open_gender_judge", judges.OwnGenderJudge)
        patch.setattr(plots, "_save", lambda figure, path, *rest: path.stem == "motion" and save(figure, path, *rest))
        yield


@pytest.fixture(scope="module")
def finished(tmp_path_factory, recogniser_file, quick):
    """Ann has a photo and a video, Bob has one video, and their mirror images have two photos each."""
    root = tmp_path_factory.mktemp("tracks")
    her, him = nodding(), faces.talking_head()[:FRAMES]
    photos = {"ann/z.png": her[0]}
    for shot in (0, 1):
        photos |= {f"cat/{shot}.png": cv2.flip(her[shot], 1), f"dan/{shot}.png": cv2.flip(him[shot], 1)}
    for person in ("ann", "bob", "cat", "dan"):
        (root / "in" / person).mkdir(parents=True)
    for name, picture in photos.items():
        Image.fromarray(picture).save(root / "in" / name)
    write_video(root / "in" / "ann" / "a.mp4", her)
    write_video(root / "in" / "bob" / "b.mkv", him)
    (root / "quick.toml").write_text('steps = 2\ndetector = "embedded"\nfps = 5')
    assert evaluate(root, recogniser_file, "--compare", f"same={root / 'in'}") == 0
    return root


@pytest.fixture(scope="module")
def measurer(detector, recogniser_file):
    return Measurer(FaceSpotter(detector), open_recogniser(str(recogniser_file), offline=True), judges.OwnGenderJudge())


def subjects_in(folder, measurer, *names):
    finder = SubjectFinder(folder, measurer.finder, measurer.recogniser, SETTINGS)
    return finder.of_person([Recording(Path(name), "someone") for name in names])


def test_it_measures_tracks_beside_photos(finished):
    content = json.loads((finished / "out" / "results.json").read_text())
    assert [content[key] for key in ("version", "people", "photos", "tracks")] == [2, 4, 5, 3]
    assert any("only one video: 1" in note for note in content["notes"])
    rows = {row["method"]: row for row in content["results"]}
    assert rows["same"] == rows["unprotected"] | {"method": "same", "masked": None}
    assert [rows["same"][key] for key in ("naive_best_frame_auc", "pose_r", "steadiness", "flicker")] == [1] * 4
    assert [rows["solid"][key] for key in ("masked", "still_a_face", "pose_r")] == [1, 0, 0]
    assert rows[OURS]["masked"] < 0.5 < rows[OURS]["pose_r"]
    assert rows[K_SAME]["diversity"] == 0
    assert {row["version"] for name in ("results", "roc", "motion") for row in table(finished, f"{name}.csv")} == {"2"}
    assert cv2.imread(str(finished / "out" / "motion.png")).std() > 10


def test_a_photo_is_the_gallery_and_an_only_video_is_split(finished):
    listed = [row for row in table(finished, "subjects.csv") if row["person"] in ("ann", "bob")]
    assert [(row["file"], row["role"], row["first_seconds"], row["frames"]) for row in listed] == [
        ("ann/z.png", "gallery", "0.0", "1"),
        ("ann/a.mp4", "probe", "0.0", "6"),
        ("bob/b.mkv", "gallery", "0.0", "2"),
        ("bob/b.mkv", "probe", "0.4", "2"),
    ]


def test_its_videos_are_those_that_run_makes(finished, tmp_path):
    (tmp_path / "in" / "ann").mkdir(parents=True)
    shutil.copy(finished / "in" / "ann" / "a.mp4", tmp_path / "in" / "ann")
    (tmp_path / "run.toml").write_text('steps = 2\ndetector = "embedded"\nseed = 0\nend = 0.6')
    assert main(["run", *map(str, [tmp_path / "in", "-o", tmp_path / "out", "--config", tmp_path / "run.toml"])]) == 0
    folders = tmp_path / "out", finished / "out" / "pictures" / "similarity-0"
    made, kept = ([frame.rgb() for frame in Excerpt(folder / "ann" / "a.mp4").frames()] for folder in folders)
    assert len(made) == 6 and np.array_equal(made, kept)


def test_it_resumes_video_by_video_and_not_after_a_change(finished, tmp_path, recogniser_file, capsys, monkeypatch):
    monkeypatch.setattr(plots, "_save", lambda *_: None)
    copy = shutil.copytree(finished, tmp_path / "copy")
    (lost := copy / "out" / "pictures" / "solid" / "bob" / "b (last third).mkv").unlink()
    written = {path: path.stat().st_mtime_ns for path in (copy / "out" / "pictures").rglob("*.*")}
    assert evaluate(copy, recogniser_file) == 0
    assert lost.exists() and {path: path.stat().st_mtime_ns for path in written} == written
    assert table(copy, "results.csv") == table(finished, "results.csv")[:-1]
    assert "not applied here: fps" in capsys.readouterr().err

    write_video(copy / "in" / "ann" / "a.mp4", nodding(3))
    assert evaluate(copy, recogniser_file, "--seconds", "all") == 1
    assert "these have changed: videos, seconds;" in capsys.readouterr().err


def test_the_subject_is_the_face_in_the_persons_other_files(tmp_path, measurer):
    large = faces.scene((88, 72), 100, size=(176, 144))[0]
    write_video(tmp_path / "both.mp4", [np.hstack([large, him]) for him in faces.talking_head()[:3]])
    Image.fromarray(faces.talking_head()[9]).save(tmp_path / "him.png")
    Image.fromarray(large).save(tmp_path / "her.png")
    for photo, is_on_the_right in {"him.png": True, "her.png": False}.items():
        _, subject = subjects_in(tmp_path, measurer, photo, "both.mp4").values()
        assert (subject.track.regions[0].centre_px[0] > 176, subject.other_people) == (is_on_the_right, 1)


def test_a_frame_that_a_tool_missed_is_found_between_the_sampled_ones(tmp_path, measurer, monkeypatch):
    monkeypatch.setattr(subjects, "SAMPLED_FRAMES", 2)
    original = Excerpt(write_video(tmp_path / "a.mp4", frames := nodding(5)))
    Image.fromarray(frames[0]).save(tmp_path / "a.png")
    _, subject = subjects_in(tmp_path, measurer, "a.png", "a.mp4").values()
    real, blank = measurer.track(original, original, subject), [faces.backdrop()] * 5
    hidden, missed = (
        measurer.track(original, Excerpt(write_video(tmp_path / "out.mp4", shown)), subject)
        for shown in (blank, [*blank[:3], frames[3], blank[4]])
    )
    assert list(missed.expressions) == [judges.NO_FACE] * 2
    assert (hidden.single_frames @ real.pooled).max() < 0.3 and (missed.single_frames @ real.pooled).max() > 0.8

    for cause, shown, rate in [("is shorter", blank[:4], 10), ("differs from its original in frame rate", blank, 5)]:
        with pytest.raises(StreamdeidError, match=cause):
            measurer.track(original, Excerpt(write_video(tmp_path / "out.mp4", shown, rate=rate)), subject)


def test_a_photo_can_be_anonymised_as_a_track(tmp_path, measurer, monkeypatch):
    Image.fromarray(picture := nodding(1)[0]).save(tmp_path / "a.png")
    ((photo, subject),) = subjects_in(tmp_path, measurer, "a.png").items()
    tracks, find = [], DetectAndTrack.__call__

    def noting(self, frames):
        records = list(find(self, frames))
        tracks.extend(face.track for record in records for face in record.faces)
        return iter(records)

    monkeypatch.setattr(DetectAndTrack, "__call__", noting)
    tool = AsRunWould(tmp_path, Method(OURS, 0), SETTINGS, as_tracks=True)
    assert tool.anonymise(photo, subject, tmp_path / "out.png") == 0
    assert tracks == [0] * 6 and np.abs(Excerpt(tmp_path / "out.png").rgb() - picture.astype(int)).max() > 20


@pytest.mark.parametrize("pattern", ["{}.mp4", "talks/{}.MOV", "{}/clip.dav"])
def test_one_video_for_each_person_is_enough(tmp_path, pattern):
    for name in map(pattern.format, "abcd"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [recording.person for recording in list_recordings(tmp_path, "auto")[0]] == list("abcd")


@pytest.mark.parametrize("text", ["0", "-3", "nan", "soon"])
def test_a_wrong_length_is_refused(tmp_path, capsys, text):
    with pytest.raises(SystemExit):
        main(["evaluate", str(tmp_path), f"--seconds={text}"])
    assert "should be a time above zero" in capsys.readouterr().err
