"""SCRFD and ArcFace through the installed insightface package, on stand-in ONNX files with the real interfaces."""

import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from streamdeid import Settings, StreamdeidError
from streamdeid.downloads.hub import sha256_of
from streamdeid.replacers.packs.choose import check_files
from streamdeid.vision import recogniser
from streamdeid.vision.faces import choose
from streamdeid.vision.faces.detectors import scrfd
from tests.vision.stand_in import write_colour_meter, write_network


def pin(monkeypatch, module, name, path):
    monkeypatch.setattr(module, name, replace(getattr(module, name), size_bytes=None, sha256=sha256_of(path)))


def write_red_cell_finder(path, gain=1.0):
    """SCRFD's nine outputs. A red cell at stride 8 is a face of 32 x 48 px, rolled by 45 degrees."""
    rows = {"score": [0], "box": [2, 3, 2, 3], "points": [-1, -1, 1, 1, 0, 0, 0, 0, 0, 0]}
    nodes, weights, outputs = [], {}, []
    for part, bias in rows.items():
        for stride in (8, 16, 32):
            name = f"{part}_{stride}"
            kernel = np.zeros((2 * len(bias), 3, stride, stride), np.float32)
            kernel[0, 0] = gain * 0.9 / 64 * (name == "score_8")
            weights |= {f"{name}_w": kernel, f"{name}_b": np.float32(bias * 2), f"{name}_s": np.array([-1, len(bias)])}
            nodes += [
                helper.make_node("Conv", ["input.1", f"{name}_w", f"{name}_b"], [f"{name}_c"], strides=[stride] * 2),
                helper.make_node("Transpose", [f"{name}_c"], [f"{name}_t"], perm=[0, 2, 3, 1]),
                helper.make_node("Reshape", [f"{name}_t", f"{name}_s"], [name]),
            ]
            outputs.append(
                helper.make_tensor_value_info(name, TensorProto.FLOAT, [2 * (640 // stride) ** 2, len(bias)])
            )
    picture = helper.make_tensor_value_info("input.1", TensorProto.FLOAT, [1, 3, "?", "?"])
    tensors = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "stand-in", [picture], outputs, tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def open_scrfd(tmp_path, monkeypatch, **options):
    pin(monkeypatch, scrfd, "SCRFD_FILE", write_red_cell_finder(tmp_path / "det_10g.onnx", **options))
    return choose.open_detector(" SCRFD", offline=True, models_dir=str(tmp_path))


def test_scrfd_finds_a_small_face_at_full_size_in_rgb(tmp_path, monkeypatch, capfd):
    detector, rgb = open_scrfd(tmp_path, monkeypatch), np.zeros((150, 1001, 3), np.uint8)
    assert detector.detect(rgb, 0.5) == []
    rgb[40:48, 904:912, 0] = rgb[80:88, 80:88, 2] = 255
    (face,) = detector.detect(rgb, 0.5)
    assert face.box_px == pytest.approx([888, 16, 920, 64])
    assert (face.roll, face.score) == pytest.approx((np.pi / 4, 0.9), abs=0.01)
    assert capfd.readouterr() == ("", "")


def test_scrfd_names_its_file_for_the_manifest(tmp_path, monkeypatch):
    assert open_scrfd(tmp_path, monkeypatch).files == {"det_10g.onnx": sha256_of(tmp_path / "det_10g.onnx")}


def test_scrfd_cannot_pass_nan_for_an_empty_frame(tmp_path, monkeypatch):
    with pytest.raises(StreamdeidError, match="not numbers"):
        open_scrfd(tmp_path, monkeypatch, gain=np.nan).detect(np.zeros((64, 64, 3), np.uint8), 0.5)


def write_self_scaling_meter(path):
    nodes = [
        helper.make_node("Sub", ["any_name", "middle"], ["centred"], name="Sub_0"),
        helper.make_node("Mul", ["centred", "scale"], ["scaled"], name="Mul_1"),
        helper.make_node("GlobalAveragePool", ["scaled"], ["out"]),
    ]
    return write_network(path, nodes, {"middle": np.float32([127.5]), "scale": np.float32([1 / 127.5])})


@pytest.mark.parametrize("write", [write_colour_meter, write_self_scaling_meter])
def test_arcface_gives_what_the_package_gives(write, tmp_path, monkeypatch):
    from insightface.model_zoo import get_model

    monkeypatch.setenv("HOME", str(tmp_path))
    (folder := tmp_path / ".insightface" / "models" / "buffalo_l").mkdir(parents=True)
    pin(monkeypatch, recogniser, "ARCFACE_FILE", path := write(folder / "w600k_r50.onnx"))
    orange = np.full((112, 112, 3), (255, 102, 0), np.uint8)
    ours = recogniser.open_recogniser("arcface", offline=True).embed(orange, np.array([[112.0, 0, 0], [0, 112, 0]]))
    theirs = get_model(str(path), providers=["CPUExecutionProvider"]).get_feat(orange[..., ::-1].copy())
    assert ours == pytest.approx(recogniser.unit(theirs.ravel()), abs=1e-4)
    assert ours == pytest.approx(recogniser.unit(np.array([1, -0.2, -1])), abs=1e-3)


def test_a_missing_file_or_package_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(StreamdeidError, match=r"det_10g\.onnx is not in .*models download scrfd"):
        check_files(Settings(detector="scrfd"))
    monkeypatch.setitem(sys.modules, "insightface.model_zoo", None)
    with pytest.raises(StreamdeidError, match="needs the insightface extra"):
        recogniser.open_recogniser("arcface", offline=True)
