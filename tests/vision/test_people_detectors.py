import shutil

import cv2
import numpy as np
import pytest
import skimage.data

from streamdeid import Settings, StreamdeidError
from streamdeid.core.boxes import overlaps
from streamdeid.vision.network import Network
from streamdeid.vision.people.choose import people_detector
from streamdeid.vision.people.detectors.embedded import FLOAT_FILE, INT8_FILE, EmbeddedPeopleDetector
from streamdeid.vision.people.detectors.yolox import YoloxDetector
from streamdeid.vision.toolbox import Toolbox
from tests import faces
from tests.targets.street import anonymised, painted
from tests.vision.yolo_files import CELLS, one_person, write_yolo

HER_HEAD = np.array([160, 25, 295, 185])


def opened(choice, kind="people"):
    return people_detector(Toolbox(Settings(people_detector=str(choice), offline=True)), kind)


@pytest.mark.parametrize("path", [INT8_FILE, FLOAT_FILE], ids=["int8", "float32"])
@pytest.mark.parametrize("scale", [0.3, 1.0])
def test_the_embedded_detector_finds_a_person_and_her_head(path, scale):
    detector = EmbeddedPeopleDetector(path)
    rows = detector.detect(
        cv2.resize(faces.portrait(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), 0.8
    ).rows
    assert overlaps(HER_HEAD * scale, rows["heads"][:, :4]).max() > 0.5
    assert overlaps(np.array([20, 20, 370, 512]) * scale, rows["people"][:, :4]).max() > 0.4
    assert not any(len(found) for found in detector.detect(faces.backdrop(), 1.0).rows.values())


@pytest.fixture(scope="module")
def cameraman():
    """Where he is painted. His coat is made a flat grey, to tell it from the paint."""
    man = cv2.resize(skimage.data.camera(), (256, 256), interpolation=cv2.INTER_AREA)[..., None].repeat(3, axis=2)
    return painted(anonymised([np.maximum(man, 40)], hide="people")[0][0])


def test_a_real_person_in_grey_from_the_side_is_covered(cameraman):
    assert cameraman[40:80, 95:125].mean() > 0.95 and cameraman[:, 205:].mean() < 0.1
    assert cameraman[90:190, 30:90].mean() > 0.8


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the silhouette leaves out part of a large, flat coat")
def test_all_of_a_large_flat_coat_is_covered(cameraman):
    assert cameraman[140:210, 2:50].mean() > 0.9


def test_a_video_is_searched_only_where_it_changes_and_gives_the_same_people(monkeypatch):
    detector, sizes, run = EmbeddedPeopleDetector(), [], Network.run
    small = cv2.resize(faces.portrait(), (96, 96), interpolation=cv2.INTER_AREA)
    (scene := faces.backdrop(640, 384))[200:296, 40:136] = small
    (later := scene.copy())[100:196, 440:536] = small
    reference, detect = detector.detect(later, 0.9).rows["heads"], detector.for_video()
    detect(scene, 0.9)
    monkeypatch.setattr(Network, "run", lambda *given: sizes.append(given[1].size) or run(*given))
    detect(scene, 0.9)
    assert not sizes
    heads = detect(later, 0.9).rows["heads"]
    assert 0 < sum(sizes) < later.size / 2 and len(reference) >= 2
    assert all(overlaps(box, heads[:, :4]).max() > 0.8 for box in reference[:2, :4])


@pytest.mark.parametrize(("takes_rgb", "colour"), [(False, (0, 0, 255)), (True, (255, 0, 0))])
def test_yolox_is_fed_and_decoded_as_its_makers_do(tmp_path, takes_rgb, colour):
    detector = YoloxDetector(write_yolo(tmp_path / "yolox.onnx"), takes_rgb=takes_rgb)
    (person,) = detector.detect(np.full((128, 96, 3), colour, np.uint8), 1.0).rows["people"]
    assert person[:5] == pytest.approx([32, 16, 64, 112, 0.9], abs=0.01)
    assert not len(detector.detect(np.full((128, 96, 3), colour[::-1], np.uint8), 1.0).rows["people"])


def test_a_yolox_file_gets_the_embedded_detector_beside_it_for_plates(tmp_path):
    path = write_yolo(tmp_path / "mine.onnx")
    assert (opened(path).name, opened(path, "plates").name) == ("mine.onnx", "embedded")
    assert "plates" in opened(shutil.copy(INT8_FILE, tmp_path / "own.onnx")).sure_scores


def test_nan_does_not_pass_for_an_empty_picture(tmp_path, monkeypatch):
    with pytest.raises(StreamdeidError, match="not numbers"):
        YoloxDetector(write_yolo(tmp_path / "nan.onnx", one_person() * np.nan)).detect(faces.backdrop(), 1.0)
    run = Network.run
    monkeypatch.setattr(Network, "run", lambda *given: [output * np.nan for output in run(*given)])
    with pytest.raises(StreamdeidError, match="not numbers"):
        EmbeddedPeopleDetector().detect(faces.backdrop(), 1.0)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such people detector file"),
        (lambda path: path.write_text("words"), "not an ONNX model"),
        (lambda path: write_yolo(path, np.zeros((5, CELLS))), r"output has the shape \[1, 5, 84\]"),
        (lambda path: write_yolo(path, np.zeros((3 * CELLS, 85))), r"not \[1, 84, 5 \+ classes\]"),
        (lambda path: write_yolo(path, input_shape=(1, 64, 64, 3)), "its input has the shape"),
        (lambda path: shutil.copy(INT8_FILE.parents[1] / "mesh.onnx", path), "not a YOLOX or streamdeid"),
    ],
)
def test_a_wrong_file_is_refused_with_its_fault(tmp_path, make, cause):
    make(path := tmp_path / "model.onnx")
    with pytest.raises(StreamdeidError, match=cause):
        opened(path)


@pytest.mark.parametrize(("choice", "cause"), [("yolo", "should be auto, embedded, yolox"), ("yolox", "offline")])
def test_a_detector_that_cannot_be_had_is_named(choice, cause):
    with pytest.raises(StreamdeidError, match=cause):
        opened(choice)


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (401, 33)])
def test_a_picture_of_any_shape_goes_through_every_kind(size):
    random = np.random.default_rng(0)
    frames = [random.integers(0, 256, (*shape, 3), np.uint8) for shape in (size, size, (40, 40), size)]
    results, _ = anonymised(frames, hide="people,plates,motion")
    assert [rgb.shape for rgb in results] == [rgb.shape for rgb in frames]
