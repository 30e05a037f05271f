"""Pictures come out upright, at their own depth, and with nothing else."""

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from streamdeid.media import PICTURE_SUFFIXES, open_source
from tests.media.awkward import GREY_CASES, PICTURE_CASES, SECRET, SRGB_PROFILE, stored_for_orientation, widen
from tests.media.viewing import convert, difference, grey, inside_patch, paste_patch, scene, with_patch

(PICTURE,) = scene(1)


def stored(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize("case", PICTURE_CASES)
def test_an_awkward_picture_comes_out_as_it_went_in_but_for_the_patch(case, tmp_path):
    path = PICTURE_CASES[case](tmp_path, PICTURE)
    show = grey if case in GREY_CASES else np.asarray
    result = convert(path, path.with_stem("out"), change=paste_patch)

    tolerance = 4.5 if case == "palette" else 2
    assert (result.source.is_picture, result.source.expected_frames, result.times) == (True, 1, [0])
    assert difference(result.seen, [show(PICTURE)]) < tolerance
    if case.startswith(("heic", "avif")):
        viewed = np.asarray(Image.open(result.output))
    else:
        viewed = cv2.imdecode(np.fromfile(result.output, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert difference(viewed, show(with_patch(PICTURE))) < tolerance + 1
    assert SECRET.encode() not in result.output.read_bytes()
    with Image.open(result.output) as output:
        assert getattr(output, "n_frames", 1) == 1
        assert not output.info.get("exif")


@pytest.mark.parametrize("case", [case for case in PICTURE_CASES if "16_bit" in case or "transparen" in case])
def test_with_no_face_a_lossless_picture_keeps_every_bit(case, tmp_path):
    path = PICTURE_CASES[case](tmp_path, PICTURE)
    expected = widen(PICTURE[..., ::-1]) if case == "orientation_16_bit" else stored(path)
    assert np.array_equal(stored(convert(path, path.with_stem("out")).output), expected)


@pytest.mark.parametrize(("case", "mode"), [("grey", "L"), ("grey_transparent", "LA"), ("grey_16_bit", "I;16")])
def test_grey_stays_grey(case, mode, tmp_path):
    result = convert(PICTURE_CASES[case](tmp_path, PICTURE), tmp_path / "out.png", change=paste_patch)
    with Image.open(result.output) as output:
        assert output.mode == mode


def test_a_likeness_in_the_opacity_channel_is_covered_too(tmp_path):
    path = PICTURE_CASES["transparent"](tmp_path, PICTURE)
    opacity = stored(convert(path, tmp_path / "out.png", change=paste_patch).output)[..., 3]
    assert (inside_patch(opacity) == 255).all()
    assert np.array_equal(opacity[:10], stored(path)[:10, :, 3])


def test_what_transparency_hid_is_not_revealed_by_a_format_without_it(tmp_path):
    result = convert(PICTURE_CASES["hidden_by_transparency"](tmp_path, PICTURE), tmp_path / "out.jpg")
    assert stored(result.output).min() == 255
    assert result.source.dropped == ["transparency"]


def test_a_turned_16_bit_tiff_is_turned_once(tmp_path):
    deep = widen(PICTURE[..., 0])
    Image.fromarray(stored_for_orientation(deep, 6)).save(tmp_path / "in.tif", tiffinfo={ExifTags.Base.Orientation: 6})
    assert np.array_equal(stored(convert(tmp_path / "in.tif", tmp_path / "out.png").output), deep)


@pytest.mark.parametrize(
    ("case", "dropped"),
    [
        ("jpeg", set()),
        (
            "camera_tags",
            {"GPS location", "camera details", "EXIF thumbnail", "EXIF tags", "other tags", "motion photo video"},
        ),
        ("no_end_marker", {"motion photo video"}),
        ("heic_10_bit", {"camera details", "EXIF tags", "extra pictures in the file", "depth over 8 bits"}),
        ("png_text", {"other tags"}),
        ("two_pages", {"extra pictures in the file"}),
        ("two_pictures_jpeg", {"extra pictures in the file"}),
        ("16_bit_tiff", {"16-bit depth"}),
    ],
)
def test_what_is_dropped_is_named(case, dropped, tmp_path):
    result = convert(PICTURE_CASES[case](tmp_path, PICTURE), tmp_path / "out.jpg")
    assert set(result.source.dropped) == dropped
    assert result.output.read_bytes().count(b"\xff\xd8\xff") == 1


def test_further_pages_are_not_lost_silently(tmp_path):
    with open_source(PICTURE_CASES["two_pages"](tmp_path, PICTURE)) as source:
        assert source.warnings == ["the file holds 2 pictures: only the first is kept"]


@pytest.mark.parametrize("name", ["out.jpg", "out.heic", "out.avif"])
def test_the_colour_profile_is_kept(name, tmp_path):
    result = convert(PICTURE_CASES["colour_profile"](tmp_path, PICTURE), tmp_path / name)
    with Image.open(result.output) as output:
        assert output.info["icc_profile"] == SRGB_PROFILE


@pytest.mark.parametrize("suffix", sorted(PICTURE_SUFFIXES))
@pytest.mark.parametrize("case", ["png", "grey_transparent_16_bit"])
def test_every_picture_suffix_can_be_written_and_read_back(case, suffix, tmp_path):
    written = convert(PICTURE_CASES[case](tmp_path, PICTURE), tmp_path / f"out{suffix}", codec="hevc")
    assert difference(convert(written.output, tmp_path / "back.png").seen, written.seen) < 2


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".heic", ".avif"])
def test_a_lower_quality_number_is_closer(suffix, tmp_path):
    path = PICTURE_CASES["png"](tmp_path, PICTURE)
    outputs = [convert(path, tmp_path / f"{quality}{suffix}", quality=quality).output for quality in (0, 23, 51)]
    best, middle, worst = (difference(Image.open(output), PICTURE) for output in outputs)
    assert best < middle < worst
