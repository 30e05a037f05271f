"""Samples that lie in the low end of their depth are seen at full brightness, and written back where they lay."""

import av
import cv2
import numpy as np
import pytest
import torch

from streamdeid import Settings, anonymise
from streamdeid.media import open_source
from streamdeid.media.video_frame import plane_arrays
from tests import faces
from tests.media.viewing import convert, difference, grey, paste_patch, scene, watch, with_patch

FRAMES = scene(2)
GREYS = [grey(rgb) for rgb in FRAMES]


def low(samples, bits):
    return samples.astype(np.uint16) << bits - 8


def write_deep(path, images, full_range=True):
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 10, width=images[0].width, height=images[0].height)
        stream.pix_fmt, stream.codec_context.color_range = images[0].format.name, 1 + full_range
        for image in [*images, None]:
            container.mux(stream.encode(image))
    return path


def grey_video(path, samples, **settings):
    return write_deep(path, [av.VideoFrame.from_ndarray(plane, "gray16le") for plane in samples], **settings)


def rgb_video(path, bits):
    return write_deep(path, [av.VideoFrame.from_ndarray(low(rgb, bits), "gbrp16le") for rgb in FRAMES])


def yuv_video(path, bits, depth=16):
    images = [av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format=f"yuv444p{depth}le") for rgb in FRAMES]
    for plane in (plane for image in images for plane in plane_arrays(image)):
        plane >>= depth - bits
    return write_deep(path, images, full_range=False)


def luma(path):
    return np.array([plane_arrays(image)[0] for image in watch(path).images])


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("is_grey", [True, False])
def test_a_picture(is_grey, suffix, bits, tmp_path):
    shown = GREYS[0] if is_grey else FRAMES[0]
    cv2.imwrite(path := tmp_path / f"in{suffix}", low(shown[..., 0] if is_grey else shown[..., ::-1], bits))
    result = convert(path, path.with_stem("out"), change=paste_patch)
    patched = grey(with_patch(shown)) if is_grey else with_patch(shown)
    assert np.array_equal(result.seen, [shown])
    assert difference(cv2.imread(result.output, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR_RGB) >> bits - 8, patched) < 0.5
    assert difference(cv2.imread(convert(path, tmp_path / "out.bmp").output, cv2.IMREAD_COLOR_RGB), shown) == 0


def test_a_hot_pixel_does_not_darken_the_view_and_a_small_light_is_not_clipped(tmp_path):
    samples = low(GREYS[0][..., 0], 10)
    samples[5, 5] = 65_535
    cv2.imwrite(tmp_path / "hot.png", samples)
    samples[:6, :6] = 40_000
    cv2.imwrite(tmp_path / "lit.png", samples)
    assert difference(convert(tmp_path / "hot.png", tmp_path / "out.png").seen[0], GREYS[0]) < 0.1
    assert convert(tmp_path / "lit.png", tmp_path / "out.png").seen[0].max() == 40_000 >> 8


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("kind", ["grey", "rgb", "yuv"])
def test_a_video(kind, bits, tmp_path):
    path, shown = tmp_path / "in.mkv", GREYS if kind == "grey" else FRAMES
    if kind == "grey":
        grey_video(path, [low(rgb[..., 0], bits) for rgb in GREYS])
    else:
        (rgb_video if kind == "rgb" else yuv_video)(path, bits)
    patched = [grey(with_patch(rgb)) if kind == "grey" else with_patch(rgb) for rgb in shown]
    kept, stretched = (convert(path, tmp_path / name, change=paste_patch) for name in ("out.mkv", "out.mp4"))

    assert difference(kept.seen, shown) < 1.5
    assert (kept.sink.codec, kept.source.warnings) == ("ffv1", [])
    assert difference(convert(kept.output, tmp_path / "back.mkv").seen, patched) < 1.5
    if kind != "rgb":
        assert np.array_equal(luma(kept.output)[:, :10], luma(path)[:, :10])
        assert luma(kept.output).max() < 1 << bits
    assert difference(watch(stretched.output).pictures, patched) < 4
    assert f"uses {bits} of its 16 bits" in stretched.source.warnings[0]


def test_ten_bits_in_twelve(tmp_path):
    assert difference(convert(yuv_video(tmp_path / "in.mkv", 10, 12), tmp_path / "out.mkv").seen, FRAMES) < 1.5


def test_grey_that_claims_a_limited_range(tmp_path):
    path = grey_video(tmp_path / "in.mkv", [low(rgb[..., 0], 10) for rgb in GREYS], full_range=False)
    assert difference(convert(path, tmp_path / "out.mkv").seen, GREYS) < 12


def test_a_dark_start_neither_dazzles_the_detectors_nor_brightens_the_output(tmp_path):
    plane = GREYS[0][..., 0]
    path = grey_video(tmp_path / "in.mkv", [low(plane, bits) for bits in (10, 16, 10)])
    result = convert(path, tmp_path / "out.mp4")
    assert difference(result.seen, [GREYS[0]] * 3) < 1.5
    assert [rgb.mean() for rgb in watch(result.output).pictures] == pytest.approx([2, plane.mean(), 2], abs=2)
    assert not result.source.warnings


@pytest.mark.parametrize(("mode", "counted"), [("solid", "faces_masked"), ("synthesise", "faces_replaced")])
def test_a_real_face_is_gone_and_the_range_is_kept(mode, counted, tmp_path):
    before = [grey(rgb) for rgb in faces.talking_head(2)]
    path = grey_video(tmp_path / "in.mkv", [low(rgb[..., 0], 10) for rgb in before])
    report = anonymise(path, tmp_path / "out.mkv", Settings(detector="embedded", mode=mode, seed=0))
    samples = luma(tmp_path / "out.mkv")
    after = (samples >> 2).astype(np.uint8)[..., None].repeat(3, axis=3)
    assert (report[counted], samples.max() < 1024) == (2, True)
    assert not any(faces.is_untouched(*pair, (64, 48, 108, 92)) for pair in zip(before, after, strict=True))


def test_a_device_follows_the_range_from_frame_to_frame(tmp_path):
    path = grey_video(tmp_path / "in.mkv", [low(GREYS[0][..., 0], bits) for bits in (16, 10)])
    with open_source(path) as source:
        for frame in source.frames():
            assert difference(frame.rgb_on(torch.device("cpu")), GREYS[0]) < 1
