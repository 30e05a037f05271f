import json
import shutil

import numpy as np
import pytest
from PIL import Image

from pipelines.examples import dataset, surveillance
from streamdeid import Anonymiser, Settings, StreamdeidError, anonymise
from tests import faces
from tests.media.viewing import listen, watch

QUICK = Settings(detector="embedded", mode="solid")
TALKING_FACE = (64, 48, 108, 92)


def is_media(path):
    return path.is_file() and path.stem != "manifest"


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if is_media(path))


def test_the_whole_job_on_a_real_face(clip, detector, pack, observe):
    report = anonymise(clip, settings=Settings(detector="embedded", seed=0), report=clip.with_name("report.json"))
    before, after = watch(clip), watch(clip.with_name("clip_anonymised.mp4"))
    real, new = (pack.identities(pack.view([observe(rgb) for rgb in video.pictures])) for video in (before, after))

    assert after.times == pytest.approx(before.times)
    assert listen(clip.with_name("clip_anonymised.mp4"))[0].beeps == pytest.approx(listen(clip)[0].beeps, abs=0.002)
    assert not any(
        faces.is_untouched(*pair, TALKING_FACE) for pair in zip(before.pictures, after.pictures, strict=True)
    )
    assert (real @ new.T).max() < 0.4
    assert (new @ new.T).min() > 0.6
    assert report == json.loads(clip.with_name("report.json").read_text())
    assert (report["version"], report["detector"], report["pack"]["name"]) == (1, "embedded", "compact")
    assert (report["frames"], report["faces_replaced"]) == (10, 10)
    assert list(report["stages"]) == ["decode", "detect", "align", "optimise", "blend", "encode"]
    assert report["frames_per_second"] == pytest.approx(10 / report["seconds"], rel=0.02)


def test_a_seed_repeats_a_run_and_without_one_each_run_differs():
    def run(**settings):
        return Anonymiser(Settings(detector="embedded", **settings)).process(faces.scene()[0])

    assert np.array_equal(run(seed=3), run(seed=3))
    assert not np.array_equal(run(), run())


def test_more_similarity_changes_less(caplog):
    picture, _ = faces.scene()
    results = [Anonymiser(Settings(detector="embedded", seed=0, similarity=s)).process(picture) for s in (0, 0.5, 0.9)]
    changes = [np.abs(result.astype(int) - picture).mean() for result in results]
    assert changes[0] > changes[1] > changes[2] > 0
    assert caplog.text.count("people can be recognised") == 2


def test_a_callers_own_frames():
    frames, anonymiser = (
        [rgb.copy() for rgb in faces.talking_head(5)],
        Anonymiser(Settings(detector="embedded", seed=0)),
    )
    for results in ([anonymiser.process(rgb) for rgb in frames], list(anonymiser.stream(frames))):
        assert not any(faces.is_untouched(*pair, TALKING_FACE) for pair in zip(frames, results, strict=True))
    assert np.array_equal(frames, faces.talking_head(5))
    with pytest.raises(StreamdeidError, match="uint8"):
        anonymiser.process(frames[0] / 255)
    assert anonymiser.process(frames[0]).shape == frames[0].shape


@pytest.fixture
def archive(tmp_path, clip):
    (folder := tmp_path / "archive" / "day 1").mkdir(parents=True)
    shutil.copy(clip, folder / "A.MP4")
    for name in ("a.png", "b.png"):
        Image.fromarray(faces.scene()[0]).save(folder.parent / name)
    (folder / "names.txt").write_text("private")
    return folder.parent


def test_a_folder_is_mirrored_without_what_is_not_media(archive):
    report = anonymise(archive, settings=Settings(detector="embedded", seed=0))
    output = archive.with_name("archive_anonymised")
    assert names(output) == ["a.png", "b.png", "day 1/A.MP4"]
    assert report["skipped"] == [str(archive / "day 1" / "names.txt")]
    assert (output / "a.png").read_bytes() != (output / "b.png").read_bytes()


def test_a_bad_file_does_not_stop_its_folder(archive, tmp_path):
    (archive / "a.png").write_bytes(b"")
    report = anonymise(archive, tmp_path / "out", QUICK)
    assert names(tmp_path / "out") == ["b.png", "day 1/A.MP4"]
    assert [bool(file["error"]) for file in report["files"]] == [True, False, False]


def test_an_output_folder_inside_the_input_is_not_read_again(archive):
    for _ in range(2):
        anonymise(archive, archive / "safe", QUICK.model_copy(update={"overwrite": True}))
    assert names(archive / "safe") == ["a.png", "b.png", "day 1/A.MP4"]


def test_two_inputs_with_one_name_are_refused(archive, tmp_path):
    shutil.copy(archive / "a.png", tmp_path)
    with pytest.raises(StreamdeidError, match="two results"):
        anonymise([archive / "a.png", tmp_path / "a.png"], tmp_path / "out", QUICK)
    assert not (tmp_path / "out").exists()


def test_the_examples_run(archive, clip, tmp_path):
    surveillance.main(str(clip), str(tmp_path / "part.mp4"), "0.2", "0:00.6")
    assert len(watch(tmp_path / "part.mp4").pictures) == 4
    assert dataset.main(str(archive), str(tmp_path / "release")) == 0
    assert names(tmp_path / "release") == ["a.png", "b.png", "day 1/A.MP4"]
