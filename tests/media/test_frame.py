"""Reading and pasting, on every kind of frame."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamdeid.media import array_frame, open_source
from streamdeid.media.frame import ArrayFrame
from streamdeid.media.video_frame import plane_arrays
from tests.media.awkward import PICTURE_CASES, VIDEO_CASES, write_video
from tests.media.viewing import HEIGHT, PATCH_BOX, WIDTH, difference, paste_patch, scene

FRAMES = scene()
VIDEO_KINDS = ["bt709_limited", "bt601_full", "10_bit", "hdr_pq", "grey", "odd_size", "wide_pixels", "tall_pixels"]
PICTURE_KINDS = ["png", "transparent", "grey_transparent", "16_bit", "transparent_16_bit"]


@pytest.fixture(scope="module", params=VIDEO_KINDS + PICTURE_KINDS)
def new_frame(request, tmp_path_factory):
    folder, kind = tmp_path_factory.mktemp("frame"), request.param
    path = VIDEO_CASES[kind](folder, FRAMES[:1]) if kind in VIDEO_KINDS else PICTURE_CASES[kind](folder, FRAMES[0])

    def first_frame():
        with open_source(path) as source:
            return next(source.frames())

    return first_frame


def planes(frame):
    return [frame.samples] if isinstance(frame, ArrayFrame) else plane_arrays(frame.image)


def fill_with_noise(frame):
    for plane in planes(frame):
        plane[...] = np.random.default_rng(0).integers(0, 256 if plane.itemsize == 1 else 1024, plane.shape)


def test_read_agrees_with_the_whole_picture(new_frame):
    frame = new_frame()
    left, top, right, bottom = PATCH_BOX
    whole = frame.rgb()
    assert (whole.shape, whole.dtype) == ((frame.height, frame.width, 3), np.uint8)
    assert (
        difference(frame.read(*PATCH_BOX), whole[top:bottom, left:right]) < 3.5
    )  # They interpolate chroma differently.


def test_samples_under_alpha_zero_stay_bit_identical(new_frame):
    frame = new_frame()
    fill_with_noise(frame)
    before = [plane.copy() for plane in planes(frame)]
    alpha = np.zeros((frame.height, frame.width), np.float32)
    alpha[:10, :10] = 1
    frame.paste(0, 0, np.full((*alpha.shape, 3), 255, np.uint8), alpha)
    for old, new in zip(before, planes(frame), strict=True):
        assert np.array_equal(old[10:], new[10:])
        assert np.array_equal(old[:, 10:], new[:, 10:])
    assert not np.array_equal(before[0], planes(frame)[0])


def test_nothing_of_the_original_survives_under_alpha_one(new_frame):
    """Two frames that differ in every sample become equal under the patch, to the last bit and to its very edge."""
    first, second = new_frame(), new_frame()
    fill_with_noise(second)
    paste_patch(first)
    paste_patch(second)
    left, top, right, bottom = PATCH_BOX
    is_grey_video = not isinstance(first, ArrayFrame) and first.layout.is_grey
    for one, other in list(zip(planes(first), planes(second), strict=True))[: 1 if is_grey_video else None]:
        down, across = round(first.height / one.shape[0]), round(first.width / one.shape[1])
        under = np.s_[top // down : (bottom - 1) // down + 1, left // across : (right - 1) // across + 1]
        assert np.array_equal(one[under], other[under])


def test_half_alpha_gives_the_mean(tmp_path):
    with open_source(write_video(tmp_path / "in.mp4", FRAMES[:1], matrix=1)) as source:
        frames = [next(source.frames()), array_frame(FRAMES[0], 0, 0.0)]
    for frame in frames:
        before = frame.read(10, 10, 30, 30)
        frame.paste(10, 10, np.full((20, 20, 3), 100, np.uint8), np.full((20, 20), 0.5, np.float32))
        assert difference(frame.read(10, 10, 30, 30), before / 2 + 50) < 1


def test_pasting_does_not_reach_the_frames_that_the_decoder_predicts_from_this_one(tmp_path):
    path = write_video(tmp_path / "still.mp4", [FRAMES[0]] * 6, options={"bf": "0"})
    with open_source(path) as source:
        for frame in source.frames():
            assert difference(frame.rgb(), FRAMES[0]) < 2.5
            paste_patch(frame)


@pytest.fixture(scope="module")
def odd_video_frame(tmp_path_factory):
    with open_source(VIDEO_CASES["odd_size"](tmp_path_factory.mktemp("odd"), FRAMES[:1])) as source:
        return next(source.frames())


@settings(max_examples=40)
@given(
    columns=st.lists(st.integers(0, WIDTH - 1), min_size=2, max_size=2).map(sorted),
    rows=st.lists(st.integers(0, HEIGHT - 1), min_size=2, max_size=2).map(sorted),
    colour=st.tuples(*[st.integers(0, 255)] * 3),
)
def test_any_box_reads_back_the_colour_pasted(odd_video_frame, columns, rows, colour):
    patch = np.full((rows[1] - rows[0], columns[1] - columns[0], 3), colour, np.uint8)
    odd_video_frame.paste(columns[0], rows[0], patch, np.ones(patch.shape[:2], np.float32))
    assert np.allclose(odd_video_frame.read(columns[0], rows[0], columns[1], rows[1]), patch, atol=2)


def test_an_array_frame_shares_nothing_with_its_caller():
    own = FRAMES[0].copy()
    frame = array_frame(own, 7, 0.5)
    earlier = frame.rgb()
    paste_patch(frame)
    assert (frame.index, frame.time_seconds, frame.width, frame.height) == (7, 0.5, WIDTH, HEIGHT)
    assert np.array_equal(own, FRAMES[0])
    assert np.array_equal(earlier, FRAMES[0])


@pytest.mark.parametrize(
    ("left", "alpha", "cause"), [(-1, 1, "inside"), (WIDTH - 3, 1, "inside"), (0, np.nan, "finite")]
)
def test_a_paste_that_would_not_cover_what_was_meant_is_refused(left, alpha, cause):
    with pytest.raises(ValueError, match=cause):
        array_frame(FRAMES[0], 0, 0).paste(left, 0, np.zeros((4, 4, 3), np.uint8), np.full((4, 4), alpha, np.float32))


@pytest.mark.parametrize("array", [FRAMES[0][..., 0], FRAMES[0].astype(np.float32), FRAMES[0][:0]])
def test_an_array_that_is_not_rgb_is_refused(array):
    with pytest.raises(ValueError, match="HxWx3 uint8"):
        array_frame(array, 0, 0.0)
