"""Turn whatever a decoder gives into upright images of one size and format."""

from dataclasses import dataclass, replace
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from streamdeid.media.colour import MATRIX_BT709, MATRIX_RGB, MATRIX_UNSPECIFIED, Colour
from streamdeid.media.layout import Layout
from streamdeid.media.video_frame import plane_arrays


@dataclass(frozen=True)
class Orientation:
    """The steps, in order, that turn a stored image upright."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False

    @staticmethod
    def of(image: av.VideoFrame) -> "Orientation":
        matrix = image.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return Orientation()
        # `image.rotation` would take a front camera's mirror for a half turn. x' = ax + cy, y' = bx + dy.
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)

    def apply(self, plane: np.ndarray) -> np.ndarray:
        if self.transpose:
            plane = cv2.transpose(plane)
        if self.mirror:
            plane = cv2.flip(plane, 1)
        return plane[::-1] if self.flip else plane


def is_rgb(image: av.VideoFrame) -> bool:
    return image.format.is_rgb or image.format.has_palette


def _is_grey(image: av.VideoFrame) -> bool:
    return len(image.format.components) < 3 and not is_rgb(image)


def _colour_of(image: av.VideoFrame) -> Colour:
    """The colour of the YUV that this image is, or will become."""
    bits = next((depth for depth in (8, 10, 12) if image.format.components[0].bits <= depth), 16)
    if is_rgb(image):
        return Colour(bits, False, MATRIX_BT709, image.color_primaries, image.color_trc)
    full_range = (
        image.color_range == ColorRange.JPEG
        or image.format.name.startswith("yuvj")
        or (_is_grey(image) and image.color_range != ColorRange.MPEG)
    )
    matrix = MATRIX_UNSPECIFIED if image.colorspace == MATRIX_RGB else image.colorspace
    return Colour(bits, full_range, matrix, image.color_primaries, image.color_trc)


def layout_of(first: av.VideoFrame, orientation: Orientation, pixel_aspect: Fraction) -> Layout:
    """The layout of a video that starts with this image."""
    halved_across, halved_down = first.format.chroma_width(4) < 4, first.format.chroma_height(4) < 4
    if _is_grey(first) or (halved_across and halved_down):
        subsampling = "420"
    else:
        subsampling = "422" if halved_across and not orientation.transpose else "444"
    if orientation.transpose:
        return Layout(first.height, first.width, 1 / pixel_aspect, subsampling, _colour_of(first), _is_grey(first))
    return Layout(first.width, first.height, pixel_aspect, subsampling, _colour_of(first), _is_grey(first))


def frame_layout(decoded: av.VideoFrame, layout: Layout) -> Layout:
    """A video that began grey can turn to colour. Pasted on as grey, a frame would keep its faces' own colours."""
    return replace(layout, is_grey=False) if layout.is_grey and not _is_grey(decoded) else layout


def conform(decoded: av.VideoFrame, orientation: Orientation, layout: Layout) -> av.VideoFrame:
    """Copy a decoded image into a new one in the layout, between black bars if its shape has changed.

    Always a copy: the decoder predicts later frames from its buffer, and encoders would pass on its side data,
    which holds captions and camera tags.
    """
    colour = layout.colour
    width, height = layout.stored_width, layout.stored_height
    if orientation.transpose:
        width, height = height, width
    if (decoded.width, decoded.height) != (width, height):
        scale = min(width / decoded.width, height / decoded.height)
        width = min(width, 2 * int(np.ceil(decoded.width * scale / 2)))
        height = min(height, 2 * int(np.ceil(decoded.height * scale / 2)))
    planes = [orientation.apply(plane) for plane in _planes_in(layout, decoded, width, height)]

    image = av.VideoFrame(layout.stored_width, layout.stored_height, layout.pixel_format)
    image.colorspace, image.color_range = colour.working_matrix, colour.range
    # Even margins keep chroma in step with luma.
    top = (layout.stored_height - planes[0].shape[0]) // 4 * 2
    left = (layout.stored_width - planes[0].shape[1]) // 4 * 2
    for channel, target in enumerate(plane_arrays(image)):
        if channel >= len(planes) or planes[channel].shape != target.shape:
            target[:] = colour.neutral_chroma if channel else colour.black_luma
        if channel < len(planes):
            across, down = layout.chroma_step if channel else (1, 1)
            rows, columns = planes[channel].shape
            target[top // down :, left // across :][:rows, :columns] = planes[channel]
    return image


def _planes_in(layout: Layout, decoded: av.VideoFrame, width: int, height: int) -> list[np.ndarray]:
    """The image's planes at this size, in the layout's format and colour. Grey has only one."""
    own, wanted = _colour_of(decoded), layout.colour
    if not is_rgb(decoded):
        decoded.colorspace, decoded.color_range = own.working_matrix, own.range
    if layout.is_grey and _is_grey(decoded):
        # swscale takes all grey as full range, and would squeeze limited-range grey a second time.
        grey_format = "gray" if wanted.bits == 8 else f"gray{wanted.bits}le"
        return plane_arrays(decoded.reformat(width, height, grey_format, threads=1))
    is_ready = (
        decoded.format.name.replace("yuvj", "yuv") == layout.pixel_format
        and (decoded.width, decoded.height) == (width, height)
        and (own.working_matrix, own.full_range) == (wanted.working_matrix, wanted.full_range)
    )
    if not is_ready:
        decoded = decoded.reformat(
            width,
            height,
            layout.pixel_format,
            dst_colorspace=wanted.swscale_matrix,
            dst_color_range=wanted.range,
            threads=1,
        )
    return plane_arrays(decoded)
