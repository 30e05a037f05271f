import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest

from streamdeid import StreamdeidError
from streamdeid.core.boxes import overlaps
from streamdeid.vision.any_size import for_any_size
from streamdeid.vision.faces import detector as base
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.faces.detectors.embedded import EMBEDDED_FILE, EmbeddedDetector
from streamdeid.vision.faces.detectors.yunet import YuNetDetector
from streamdeid.vision.network import Network
from tests import faces


def test_the_portrait_has_one_face(any_detector):
    (face,) = any_detector.detect(faces.portrait()[:300], any_detector.sure_score * 1.2)
    assert overlaps(face.box_px, faces.PORTRAIT_FACE[None])[0] > 0.7
    assert abs(np.degrees(face.roll)) < 15


@pytest.mark.parametrize("size", [(192, 144), (1, 1), (700, 3), (33, 65)])
def test_no_face_is_an_empty_list(any_detector, size):
    assert any_detector.detect(faces.backdrop(*size), any_detector.sure_score) == []


def test_threads_can_share_a_detector(any_detector):
    pictures = [faces.scene(size=(160 + 32 * (index % 4), 144))[0] for index in range(16)]

    def boxes(picture):
        return [face.box_px.tolist() for face in any_detector.detect(picture, any_detector.sure_score)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(boxes, pictures)) == [boxes(picture) for picture in pictures]


@pytest.mark.parametrize("degrees", [-45, -20, 20, 45])
def test_the_embedded_detector_tells_the_roll_of_a_tilted_head(detector, degrees):
    face = detector.detect(faces.scene(degrees=degrees)[0], detector.sure_score)[0]
    assert np.degrees(face.roll) == pytest.approx(-degrees, abs=18)


@pytest.mark.parametrize("gain", [1, 0.2])
def test_int8_agrees_with_float32(detector, gain):
    picture = faces.backdrop(384, 160)
    for x, height_px in [(30, 18), (90, 32), (170, 60), (300, 120)]:
        faces.add_face(picture, (x, 80), height_px)
    picture = (picture * gain).astype(np.uint8)
    fast, plain = (
        sorted(one.detect(picture, 0.5), key=lambda face: face.size_px)
        for one in (detector, EmbeddedDetector(EMBEDDED_FILE))
    )
    assert len(plain) == 4
    for face, reference in zip(fast, plain, strict=True):
        assert overlaps(face.box_px, reference.box_px[None]) > 0.9
    assert np.mean([abs(face.score - other.score) for face, other in zip(fast, plain, strict=True)]) < 0.04


@pytest.fixture
def verified(detector):
    """From shifts of a face's own box, in pixels: how well each face that comes of them overlaps that box."""
    picture, _ = faces.scene(height_px=60)
    own = detector.detect(picture, detector.sure_score)[0].box_px

    def overlaps_after(*shifts_px):
        rows = np.array([[*(own + shift_px), 0, 0.55] for shift_px in shifts_px])
        assert overlaps(own, rows[:, :4]).max() < 0.69
        return [overlaps(face.box_px, own[None])[0] for face in detector.faces_from(picture, rows, 0.3)]

    return overlaps_after


@pytest.mark.parametrize("shift_px", [(9, 0, 9, 0), (0, -12, 0, -12), (-7, -7, 7, 7), (6, 6, -6, -6)])
def test_the_verifier_moves_a_box_towards_its_face(verified, shift_px):
    (overlap,) = verified(shift_px)
    assert overlap > 0.72


def test_two_proposals_that_the_verifier_moves_onto_one_face_become_one(verified):
    assert len(verified((-9, 0, -9, 0), (9, 0, 9, 0))) == 1  # as proposed, they overlap too little to be merged


def test_the_pyramid_agrees_with_plain_means_of_three_by_three():
    picture = faces.portrait()[:510, :510]
    plain = cv2.resize(picture, (170, 170), interpolation=cv2.INTER_AREA)
    assert np.abs(base.pyramid(picture)[1].astype(int) - plain).mean() < 2


def test_yunet_agrees_with_opencvs_own_runner(yunet_path):
    rgb = faces.portrait()[:300, :400]
    runner = cv2.FaceDetectorYN.create(yunet_path, "", (400, 300), score_threshold=0.3, nms_threshold=0.7)
    plain = runner.detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
    rows = YuNetDetector(Path(yunet_path)).candidates(rgb, 0.3)
    assert rows[:, :4] == pytest.approx(np.c_[plain[:, :2], plain[:, :2] + plain[:, 2:4]], abs=0.01)
    assert rows[:, 4] == pytest.approx(np.arctan2(plain[:, 7] - plain[:, 5], plain[:, 6] - plain[:, 4]), abs=1e-3)
    assert rows[:, 5] == pytest.approx(plain[:, 14], abs=1e-3)


def test_a_sigmoid_that_rounds_below_zero_is_no_face_and_no_error(yunet_path, monkeypatch):
    detector, run = YuNetDetector(Path(yunet_path)), Network.run

    def rounding(network, picture, names):
        outputs = zip(names, run(network, picture, names), strict=True)
        return [np.full_like(output, -6e-8) if name.startswith("obj") else output for name, output in outputs]

    monkeypatch.setattr(Network, "run", rounding)
    assert len(detector.candidates(faces.backdrop(), 0.3)) == 0


def test_a_model_that_declares_one_size_takes_any():
    from onnx import TensorProto, helper

    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 3, 8, 8]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "fixed", [x], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    session = onnxruntime.InferenceSession(for_any_size(model.SerializeToString()))
    assert np.array_equal(session.run(None, {"x": np.ones((1, 3, 2, 5), np.float32)})[0], -np.ones((1, 3, 2, 5)))


def test_a_detector_file_is_told_by_its_outputs(tmp_path):
    copied = open_detector(str(shutil.copy(EMBEDDED_FILE, tmp_path / "mine.ONNX")), offline=True)
    assert copied.name == "mine.ONNX"
    assert len(copied.detect(faces.scene()[0], copied.sure_score)) == 1


@pytest.mark.parametrize(("name", "cause"), [("no.onnx", "no such"), ("text.onnx", "not a YuNet"), ("x", "should be")])
def test_a_bad_choice_is_named(tmp_path, name, cause):
    (tmp_path / "text.onnx").write_text("hello")
    with pytest.raises(StreamdeidError, match=cause):
        open_detector(str(tmp_path / name), offline=True)


class Given(base.Detector):
    name, sure_score, smallest_when_shrunk_px = "given", 0.5, 0

    def __init__(self, rows):
        self.rows = np.array(rows, float)

    def candidates(self, rgb, least_score):
        return self.rows


def test_a_piece_of_a_face_is_merged_but_a_face_at_its_corner_is_kept():
    whole, eye, neighbour = [0, 0, 200, 200, 0, 0.9], [40, 50, 90, 100, 0, 0.6], [165, 165, 200, 200, 0, 0.5]
    found = Given([eye, whole, neighbour]).detect(faces.backdrop(64, 64), 0.1)
    assert [face.score for face in found] == [0.9, 0.5]


def test_too_many_faces_are_refused():
    rows = [[10 * i, 0, 10 * i + 9, 9, 0, 0.9] for i in range(base.MAX_FACES + 1)]
    with pytest.raises(StreamdeidError, match="more than 2000 faces"):
        Given(rows).detect(faces.backdrop(64, 64), 0.1)
