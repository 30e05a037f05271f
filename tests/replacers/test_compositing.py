import numpy as np
import pytest

from streamdeid import StreamdeidError
from streamdeid.core.patches import Patch
from streamdeid.core.regions import Region
from streamdeid.media import array_frame
from streamdeid.replacers.compositing import composite
from streamdeid.replacers.masks import SOLID_RGB, Mask, blur, mosaic, solid
from streamdeid.replacers.zones import mask_zones
from streamdeid.settings import Zone
from streamdeid.targets.faces import box_to_mask, face_shape
from tests import faces

REAL = 255


@pytest.mark.parametrize("fill", [blur, mosaic, solid])
def test_a_mask_hides_the_face_and_leaves_the_rest(fill):
    frame = array_frame(faces.portrait(), 0, 0.0)
    Mask(face_shape(faces.PORTRAIT_FACE.astype(float), (512, 512)), fill).paste_into(frame)
    assert not faces.is_untouched(faces.portrait(), frame.rgb(), faces.PORTRAIT_FACE)
    assert (frame.rgb()[230:] == faces.portrait()[230:]).all()


@pytest.mark.parametrize("box", [(-30, -30, 10, 10), (50, 50, 120, 120), (-99, -99, 199, 199), (30, 30, 31, 31)])
def test_a_mask_is_opaque_over_its_box_but_for_the_corner_tips(box):
    frame = array_frame(np.full((64, 64, 3), REAL, np.uint8), 0, 0.0)
    Mask(face_shape(np.array(box, float), (64, 64)), solid).paste_into(frame)
    tip = (box[2] - box[0]) // 20
    for inset in ((tip, 0, -tip, 0), (0, tip, 0, -tip)):
        assert (frame.read(*np.add(box, inset).clip(0, 64)) == SOLID_RGB).all()


@pytest.mark.parametrize(("size", "score", "masked_size"), [(50, 0.9, 50), (50, 0.4, 70), (20, 0.4, 20)])
def test_a_doubtful_box_is_widened(size, score, masked_size):
    box = box_to_mask(Region(np.array([0.0, 0, size, size]), 0.0, score))
    assert box[2:] - box[:2] == pytest.approx(masked_size)


def patch(left, colour):
    """A new face in the middle, with real pixels all round it."""
    face = np.zeros((40, 40), np.float32)
    face[10:30, 10:30] = 1
    rgb = np.where(face[..., None] > 0, colour, REAL).repeat(3, axis=2).astype(np.uint8)
    return Patch(left, 0, rgb, np.ones_like(face), face)


def test_a_patch_does_not_bring_back_its_neighbours_real_face():
    frame = array_frame(np.full((40, 100, 3), REAL, np.uint8), 0, 0.0)
    composite(frame, [patch(0, 50), patch(20, 100)], [Mask(face_shape(np.array([52.0, 12, 62, 28]), (100, 40)), solid)])
    row = frame.rgb()[20, :, 0]
    assert (set(row[10:30]), set(row[30:50]), set(row[52:62])) == ({50}, {100}, {SOLID_RGB[0]})


def test_a_zone_is_measured_in_pixels_or_shares():
    frame = array_frame(np.full((40, 100, 3), REAL, np.uint8), 0, 0.0)
    mask_zones(frame, (Zone(x="75%", y=10, width=999, height="25%"),))
    rows, columns = np.nonzero(frame.rgb()[..., 0] != REAL)
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (75, 99, 10, 19)


def test_a_zone_that_misses_the_picture_is_an_error():
    with pytest.raises(StreamdeidError, match="covers nothing of the 192x144 picture"):
        mask_zones(array_frame(faces.backdrop(), 0, 0.0), (Zone(x=1800, y=0, width=100, height=40),))
