"""The GPU's way to search frames. The same code runs on the CPU's tensors, and on CUDA's where there is a card."""

from collections import Counter, defaultdict
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch
from torch.overrides import TorchFunctionMode

from streamdeid import Settings
from streamdeid.core.regions import boxes_of
from streamdeid.media import array_frame, open_source
from streamdeid.pipeline.find import DetectAndTrack
from streamdeid.vision import device_network, device_pyramid
from streamdeid.vision.batch import Batch
from streamdeid.vision.device_network import CROP_COUNTS, DeviceNetwork
from streamdeid.vision.faces.choose import open_detector
from streamdeid.vision.faces.detectors.embedded import (
    EMBEDDED_FILE,
    VERIFIER_FILE,
    VERIFIER_OUTPUTS,
    VERIFIER_PX,
    EmbeddedDetector,
)
from streamdeid.vision.finder import Search
from streamdeid.vision.network import Network
from streamdeid.vision.people.detectors.embedded import FLOAT_FILE, EmbeddedPeopleDetector
from streamdeid.vision.pyramid import halved, pyramid
from streamdeid.vision.toolbox import Toolbox
from tests import faces
from tests.media.awkward import write_video

CROP = (VERIFIER_PX, VERIFIER_PX, 3)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request, monkeypatch):
    """What card 0 stands for."""
    if request.param == "cuda":
        return torch.device("cuda", 0)
    start, cpu = DeviceNetwork.__init__, torch.device("cpu")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(DeviceNetwork, "__init__", lambda self, model, _: start(self, model, cpu))
    return cpu


@pytest.fixture
def calls(monkeypatch):
    """The network, the session and the input's shape, for each run on the device."""
    noted, choose = [], DeviceNetwork._session_for

    def noting(network, shape):
        noted.append((network, session := choose(network, shape), tuple(shape)))
        return session

    monkeypatch.setattr(DeviceNetwork, "_session_for", noting)
    return noted


class Copies(TorchFunctionMode):
    """Notes each call that would cross between the host and a GPU, by its direction and its number of values."""

    def __init__(self):
        super().__init__()
        self.made = Counter()

    def __torch_function__(self, function, types, given=(), named=None):
        result, name = function(*given, **named or {}), function.__name__
        names_a_device = any(isinstance(one, torch.device) for one in (*given, *(named or {}).values()))
        if name in ("cpu", "item", "tolist", "__bool__", "__int__", "__float__", "__index__"):
            self.made["down", given[0].numel()] += 1
        elif name == "new_tensor" or (name in ("to", "as_tensor", "tensor") and names_a_device):
            self.made["up", result.numel()] += 1
        return result


def batch_of(rgbs, size):
    return Batch([array_frame(rgb, 0, 0.0) for rgb in rgbs], rgbs, size)


def walking(count, size=(192, 144)):
    return [faces.scene((60 + 6 * step, 72), size=size)[0] for step in range(count)]


def tracked(frames, *, is_live=False, **settings):
    settings = Settings(detector="embedded", **settings)
    return DetectAndTrack(Search(Toolbox(settings, 0), settings, is_live=is_live))(frames)


def as_frames(rgbs):
    return (array_frame(rgb, index, index / 25) for index, rgb in enumerate(rgbs))


@pytest.mark.parametrize("size", [(640, 360), (333, 101), (1, 9)])
def test_the_pyramid_agrees_with_the_plain_one(device, size):
    rgb = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    pictures = torch.from_numpy(rgb).to(device)[None]
    levels = [device_pyramid.halved(pictures), *device_pyramid.pyramid(pictures)]
    for level, plain in zip(levels, [halved(rgb), *pyramid(rgb)], strict=True):
        assert level[0].shape == plain.shape
        assert np.abs(level[0].cpu().numpy().astype(int) - plain).max() <= 1


def assert_batches_agree(on_gpu, plain):
    rgbs = [faces.scene((60, 70), 40)[0], faces.backdrop(), faces.scene((110, 72), 120)[0]]
    found = on_gpu.detect_together(batch_of(rgbs, 4), 0.6)
    assert [len(some) for some in found] == [1, 0, 1]
    for some, expected in zip(found, (plain.detect(rgb, 0.6) for rgb in rgbs), strict=True):
        assert boxes_of(some) == pytest.approx(boxes_of(expected), abs=0.5)
        assert [face.score for face in some] == pytest.approx([face.score for face in expected], abs=0.01)


def test_a_batch_gives_each_frame_its_own_faces(device):
    assert_batches_agree(EmbeddedDetector(cuda_index=0), EmbeddedDetector(EMBEDDED_FILE))


def test_yunet_takes_batches_too(device, yunet_path):
    assert_batches_agree(*(open_detector(yunet_path, offline=True, cuda_index=index) for index in (0, None)))


@pytest.mark.parametrize("is_quick", [False, True])
def test_a_batch_gives_each_frame_its_own_people(device, is_quick):
    rgbs = [faces.backdrop(256, 256), halved(faces.portrait())]
    nobody, found = EmbeddedPeopleDetector(cuda_index=0).detect_together(batch_of(rgbs, 2), 0.9, halved=is_quick)
    plain = EmbeddedPeopleDetector(FLOAT_FILE).detect(halved(rgbs[1]) if is_quick else rgbs[1], 0.9)
    assert len(plain.rows["heads"]) and not len(nobody.rows["heads"])
    for kind, rows in plain.rows.items():
        assert found.rows[kind] == pytest.approx(rows, abs=0.5)


@pytest.mark.parametrize("count", [1, 17, 130])
def test_the_verifier_gets_one_of_two_counts_of_crops(device, calls, count):
    crops = np.random.default_rng(0).integers(0, 256, (count, *CROP), np.uint8)
    chances, plain = (Network(VERIFIER_FILE, index).run(crops, ["chance"])[0] for index in (0, None))
    assert chances == pytest.approx(plain, rel=1e-3)
    assert calls and {shape[0] for _, _, shape in calls} <= set(CROP_COUNTS)


def test_a_video_has_a_few_shapes_and_each_keeps_its_session(device, calls):
    records = list(tracked(as_frames(walking(20)), hide="heads"))
    assert [(record.frame.index, len(record.faces)) for record in records] == [(index, 1) for index in range(20)]
    by_session = defaultdict(set)
    for network, session, shape in calls:
        by_session[session] |= {shape} if session is not network._for_new_shapes else set()
    assert max(map(len, by_session.values())) == 1
    # Two networks, three batches, and two levels. The last batch is filled up.
    pictures = Counter(shape for _, _, shape in calls if shape[1:] != CROP)
    assert pictures == {(8, 160, 192, 3): 6, (8, 64, 64, 3): 6}
    assert {shape for _, _, shape in calls} - set(pictures) == {(CROP_COUNTS[0], *CROP)}


@pytest.mark.parametrize("limit", [{"is_live": True}, {"look_ahead_frames": 0}])
def test_whoever_cannot_wait_gets_no_batches(device, calls, limit):
    frames = as_frames(walking(3))
    assert next(tracked(frames, **limit)).faces
    assert {shape[0] for _, _, shape in calls if shape[1:] != CROP} == {1}


def test_a_change_of_size_ends_a_batch(device):
    records = tracked(as_frames(walking(2) + walking(3, (160, 128))))
    assert [len(record.faces) for record in records] == [1] * 5


def test_photos_of_many_sizes_start_no_sessions_and_old_ones_are_let_go(device, calls, monkeypatch):
    monkeypatch.setattr(device_network, "_MOST_SHAPES", 2)
    detector = EmbeddedDetector(cuda_index=0)
    for width in (32, 64, 96, 96, 32):
        detector.detect(faces.backdrop(width, 32), 0.6)
    assert [session is network._for_new_shapes for network, session, _ in calls] == [True, True, True, False, True]


def test_a_frame_goes_up_once_for_faces_people_and_pasting_and_comes_down_once(device, tmp_path):
    face = torch.ones(4, 9, 9, device=device)
    with open_source(write_video(tmp_path / "in.mp4", walking(9))) as source:
        frames = list(source.frames())
    frames[0].upload(device)  # the tables that all frames share
    with Copies() as copies:
        for record in tracked(frames[1:], hide="heads,plates"):
            record.frame.read(0, 0, 20, 20)
            for left in (0, 21):
                record.frame.paste_tensor(left, 3, face[:3], face[3])
            assert record.frame.image
    samples, crops = 192 * 144 * 3 // 2, CROP_COUNTS[0] * np.prod(CROP)
    assert 8 <= copies.made.pop(("up", crops)) < 8 + 30  # the other views' trials use the verifier too
    # Each face is checked to be finite. The networks' score maps come down inside ONNX Runtime.
    assert copies.made == {("up", samples): 8, ("down", samples): 8, ("down", 1): 16}


def test_pictures_are_whole_before_they_are_bound(monkeypatch):
    """Binding already copies them, if the network's first layer is on another device."""
    calls, bind = [], onnxruntime.IOBinding.bind_input
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.setattr(
        torch.cuda, "current_stream", lambda _: SimpleNamespace(synchronize=lambda: calls.append("wait"))
    )
    monkeypatch.setattr(onnxruntime.IOBinding, "bind_input", lambda *given: (calls.append("bind"), bind(*given)))
    network = DeviceNetwork(VERIFIER_FILE.read_bytes(), torch.device("cpu"))
    network.run(torch.zeros(1, VERIFIER_PX, VERIFIER_PX, 3, dtype=torch.uint8), VERIFIER_OUTPUTS)
    assert calls == ["wait", "bind"]
