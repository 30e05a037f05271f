import cv2
import numpy as np
import pytest

from streamdeid.media.scaling import scaled_size
from streamdeid.media.thinning import kept_indices
from tests.media.awkward import PICTURE_CASES, VIDEO_CASES
from tests.media.viewing import convert, difference, scene, watch
from tests.release.material import pictures

FRAMES = scene(2)


def shrunk(rgb, size):
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize(("rate", "fps", "kept"), [(30, 10, 100), (25, 10, 120), (30, 24, 240), (30, 0.5, 5)])
def test_the_rate_is_met_and_each_frame_is_the_nearest_to_its_tick(rate, fps, kept):
    indices = kept_indices([index / rate for index in range(300)], fps)
    assert len(indices) == kept
    assert np.abs(np.divide(indices, rate) - np.arange(kept) / fps).max() <= 0.5 / rate + 1e-3 / fps


@pytest.mark.parametrize("rate", [30, 30_000 / 1001, 12])
def test_a_video_that_is_no_faster_loses_no_frame_to_its_rounded_clock(rate):
    assert kept_indices([round(index / rate, 3) for index in range(3000)], 30) == list(range(3000))


def test_sizes_keep_their_proportions_and_never_grow():
    assert scaled_size((1920, 1080), 641, multiple=2) == (640, 360)
    assert scaled_size((1920, 1080), 641) == (641, 361)
    assert scaled_size((95, 63), 95, multiple=2) == scaled_size((95, 63), 500) == (95, 63)
    assert scaled_size((4000, 8), 16, multiple=2) == (16, 2)


@pytest.mark.parametrize(
    ("case", "name"),
    [
        *((case, "out.mp4") for case in ("wide_pixels", "tall_pixels", "rotated_90", "odd_size", "bt709_full")),
        ("10_bit", "out.mkv"),
        ("h264_mp4", "out.gif"),
    ],
)
def test_a_shrunk_video_shows_the_same_in_square_pixels(tmp_path, case, name):
    result = convert(VIDEO_CASES[case](tmp_path, FRAMES), tmp_path / name, width=49, quality=5)
    output = watch(result.output)
    assert output.stored_size == (48, 32)
    assert difference(output.pictures[1], shrunk(result.seen[1], (48, 32))) < 4


@pytest.mark.parametrize("case", ["png", "transparent", "grey_16_bit"])
def test_a_shrunk_picture_shows_the_same(tmp_path, case):
    result = convert(PICTURE_CASES[case](tmp_path, FRAMES[0]), tmp_path / "out.png", width=51)
    assert difference(pictures(result.output)[0], shrunk(result.seen[0], (51, 34))) < 1
