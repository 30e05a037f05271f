"""The quick and the device's ways to read, paste, decode and encode, against the plain ones."""

import av
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from streamdeid import StreamdeidError
from streamdeid.media import array_frame, open_sink, open_source, planes
from streamdeid.media.device_planes import DevicePlanes
from streamdeid.media.video_frame import VideoFrame, plane_arrays
from tests.media.awkward import VIDEO_CASES, write_video
from tests.media.viewing import difference, scene, watch

FRAMES = scene()
CPU = torch.device("cpu")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
KINDS = ["bt709_limited", "bt601_full", "10_bit", "hdr_pq", "grey", "odd_size", "wide_pixels", "tall_pixels"]
few_boxes = settings(max_examples=12, derandomize=True, deadline=None, database=None)
boxes = st.tuples(st.integers(0, 9), st.integers(0, 9), st.integers(1, 30), st.integers(1, 30))


@pytest.fixture(scope="module", params=KINDS)
def layout(request, tmp_path_factory):
    with open_source(VIDEO_CASES[request.param](tmp_path_factory.mktemp("layout"), FRAMES[:1])) as source:
        return source.layout


def noisy_frame(layout):
    image = av.VideoFrame(layout.stored_width, layout.stored_height, layout.pixel_format)
    for seed, plane in enumerate(plane_arrays(image)):
        plane[...] = np.random.default_rng(seed).integers(0, 1 << layout.colour.bits, plane.shape)
    return VideoFrame(image, layout, 0, 0.0, 0.04)


def patch(width, height):
    random = np.random.default_rng(width)
    alpha = random.uniform(-0.5, 1.5, (height, width)).clip(0, 1).astype(np.float32)
    return random.integers(0, 256, (height, width, 3), np.uint8), alpha


def furthest(one, other):
    return max(np.abs(a.astype(int) - b).max() for a, b in zip(one, other, strict=True))


@few_boxes
@given(box=boxes)
def test_the_quick_read_and_paste_agree_with_the_plain_ones(layout, box):
    right_gap, bottom_gap, width, height = box  # from the far corner, where an odd size leaves half a chroma sample
    fast, plain = noisy_frame(layout), plane_arrays(noisy_frame(layout).image)
    left, top = fast.width - right_gap - width, fast.height - bottom_gap - height
    region = left, top, left + width, top + height
    assert furthest([fast.read(*region)], [planes.read_plainly(plain, layout, *region)]) <= 1
    rgb, alpha = patch(width, height)
    alpha = np.maximum(alpha, 0.9 * (alpha > 0))  # the two weigh a chroma sample's pixels alike only at like alphas
    rgb[:] = rgb[0, 0] // 2 + rgb // 32
    fast.paste(left, top, rgb, alpha)
    planes.paste_plainly(plain, layout, left, top, rgb, alpha)
    assert furthest(plane_arrays(fast.image), plain) <= 1


@pytest.mark.parametrize("device", DEVICES)
@few_boxes
@given(box=boxes)
def test_a_frame_on_a_device_agrees_with_the_plain_one(layout, device, box):
    left, top, width, height = box
    region, (rgb, alpha) = (left, top, left + width, top + height), patch(width, height)
    frame, plain = noisy_frame(layout), plane_arrays(noisy_frame(layout).image)
    frame.upload(torch.device(device))
    seen = frame.read_tensor(*region, torch.device(device))
    assert (seen.dtype, seen.device.type) == (torch.float32, device)
    levels = (seen * 255).round().permute(1, 2, 0).cpu().numpy()
    assert furthest([levels], [planes.read_plainly(plain, layout, *region)]) <= (3 if layout.colour.is_pq else 1)
    frame.paste_tensor(left, top, seen.new_tensor(rgb).permute(2, 0, 1) / 255, seen.new_tensor(alpha))
    frame.paste(left + 3, top + 2, rgb, alpha)  # a mask over a new face
    planes.paste_plainly(plain, layout, left, top, rgb, alpha)
    planes.paste_plainly(plain, layout, left + 3, top + 2, rgb, alpha)
    assert furthest(plane_arrays(frame.image), plain) <= 1


@pytest.mark.parametrize("device", DEVICES)
def test_a_frame_goes_to_its_device_once_and_comes_back_once_to_be_encoded(tmp_path, monkeypatch, device):
    copies, device = [], torch.device(device)
    for name in ("__init__", "download_into"):
        method = getattr(DevicePlanes, name)
        monkeypatch.setattr(DevicePlanes, name, lambda *given, m=method: copies.append(m.__name__) or m(*given))
    video = write_video(tmp_path / "in.mp4", FRAMES[:1])
    with open_source(video) as source, open_sink(tmp_path / "out.mp4", source) as sink, torch.device("meta"):
        frame = next(source.frames())
        with torch.inference_mode():
            frame.upload(device)
        black = frame.read_tensor(0, 0, 32, 32, device) * 0
        frame.paste_tensor(0, 0, black, black[0] + 1)
        assert frame.read(0, 0, 32, 32).max() == 0
        sink.write(frame)
    assert copies == ["__init__", "download_into"]
    assert watch(tmp_path / "out.mp4").pictures[0][:28, :28].max() < 8


@pytest.mark.parametrize("device", DEVICES)
def test_a_mask_on_the_host_is_not_undone_by_the_devices_older_copy(layout, device):
    frame, plain, (rgb, alpha) = noisy_frame(layout), noisy_frame(layout), patch(8, 8)
    on_device = frame.rgb_on(torch.device(device))
    assert furthest([on_device.cpu().numpy()], [plain.read(0, 0, frame.width, frame.height)]) <= 3
    for one in (frame, plain):
        one.paste(0, 0, rgb, alpha)
    frame.upload(torch.device(device))
    frame.paste_tensor(20, 20, on_device.new_zeros(3, 2, 2).float(), on_device.new_zeros(2, 2).float())
    assert furthest(plane_arrays(frame.image), plane_arrays(plain.image)) == 0


def test_any_frame_takes_tensors_and_refuses_what_would_not_cover():
    frame = array_frame(FRAMES[0], 0, 0.0)
    rgb, alpha = frame.read_tensor(0, 0, 8, 6, CPU), torch.ones(6, 8)
    frame.paste_tensor(20, 10, rgb.requires_grad_(), alpha)
    assert np.array_equal(frame.read(20, 10, 28, 16), FRAMES[0][:6, :8])
    for arguments, cause in [((0, 0, rgb * np.nan, alpha), "finite"), ((-1, 0, rgb, alpha), "inside")]:
        with pytest.raises(ValueError, match=cause):
            frame.paste_tensor(*arguments)


def copied(source_path, target, cuda_index):
    with (
        open_source(source_path, cuda_index=cuda_index) as source,
        open_sink(target, source, cuda_index=cuda_index) as sink,
    ):
        for frame in source.frames():
            sink.write(frame)
    assert (sink.codec, source.damaged) == ("h264", False)
    return watch(target).pictures


def test_a_card_that_does_not_open_leaves_the_work_to_software(tmp_path):
    video = write_video(tmp_path / "in.mp4", FRAMES[:3])
    assert np.array_equal(copied(video, tmp_path / "a.mp4", 99), copied(video, tmp_path / "b.mp4", None))
    (tmp_path / "text.mp4").write_text("not a video")
    with pytest.raises(StreamdeidError, match="not a video"):
        copied(tmp_path / "text.mp4", tmp_path / "c.mp4", 99)


@pytest.mark.cuda
def test_a_cards_codecs_agree_with_software(tmp_path):
    video = write_video(tmp_path / "in.mp4", [rgb.repeat(4, axis=0).repeat(4, axis=1) for rgb in FRAMES[:6]])
    for fast, plain in zip(copied(video, tmp_path / "a.mp4", 0), copied(video, tmp_path / "b.mp4", None), strict=True):
        assert difference(fast, plain) < 3
