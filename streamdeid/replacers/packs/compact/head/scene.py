"""All that a frame says of a head, before the stranger is known."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LOG_OFFSET, LUMA, Atlas
from streamdeid.replacers.packs.compact.head import backdrop, skull, stage
from streamdeid.replacers.packs.compact.head.matte import Expected, Matte, MatteFinder
from streamdeid.replacers.packs.compact.head.pose import Pose
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.mesh.topology import PARTS

STRAND_SCALES = np.array([64, 112, 176, 288, 448])  # pixels to the unit at which strands are drawn
_NECK = np.array([(0, 0.28, 0.31)])  # its middle, in the head's axes
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_THUMBNAIL_PX = 24
_SAME_LEVELS = 14, 60  # in even and odd frames: a matte moves with the face, so it is rarely wrong a frame later
_SKIN_PX, _DARKEST_PX = 24, 10


@dataclass(frozen=True)
class Behind:
    """Pictures of the stage without its head, as RGB bytes and a fourth channel."""

    matte: Matte
    room: np.ndarray  # and the hole
    body: np.ndarray  # and a field that passes a half on its outline
    thumbnail: np.ndarray  # of the stage that they were made from
    black: float  # the level of its darkest parts

    @cached_property
    def hole_corners(self) -> np.ndarray:
        """Rows of x, y and 1, in the stage's unit square."""
        left, top, width, height = np.array(cv2.boundingRect(cv2.extractChannel(self.room, 3))) / stage.MATTE_PX
        return np.c_[_SQUARE * (width, height) + (left, top), np.ones(4)]


@dataclass(frozen=True)
class Scene:
    stage: Window
    pose: Pose
    behind: Behind
    skin: np.ndarray  # small, over the stage: the colour that the face's rim continues in, from 0 to 255
    strand_scale: int

    @cached_property
    def skin_colour(self) -> np.ndarray:
        return np.array(cv2.mean(self.skin)[:3])

    @cached_property
    def skin_luma(self) -> float:
        return float(self.skin_colour @ LUMA)

    @property
    def exposed_skin_luma(self) -> float:
        """What the skin would be if the brightest things near it were white, which tells dim light from dark skin."""
        white = max(float(np.quantile(self.behind.thumbnail @ LUMA, 0.97)) / 0.88, 1.3 * self.skin_luma, 1)
        return self.skin_luma / min(white, 255)

    @property
    def lighting(self) -> np.ndarray:
        """Small, over the stage: about 1, and more on the face's brighter side."""
        return (self.skin @ LUMA + 1) / (self.skin_luma + 1)


def read_scene(seen: CompactObservation, previous: Scene | None, atlas: Atlas, finder: MatteFinder) -> Scene:
    square, pose = (
        stage.stage_of(seen.window),
        Pose.of(seen.mesh.points_px, atlas.frontal, previous.pose if previous else None),
    )
    points = stage.in_unit_square(square, seen.mesh.points_px).astype(np.float32)
    rgb, skin = seen.surroundings.cut(square, stage.MATTE_PX), _skin(seen.light, points, atlas)
    misfit = np.abs(np.log(STRAND_SCALES / (2.1 * pose.unit_px)))
    # A face near the limit between two scales keeps the one that it has.
    scale = int(STRAND_SCALES[np.argmin(misfit - 0.5 * (previous.strand_scale == STRAND_SCALES if previous else 0))])
    thumbnail = cv2.resize(rgb, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    if previous and cv2.absdiff(thumbnail, previous.behind.thumbnail).max() <= _SAME_LEVELS[seen.frames_seen % 2]:
        return Scene(square, pose, previous.behind, skin, scale)

    face = raster.polygons([cv2.convexHull(points)[:, 0]], stage.MATTE_PX)
    # Past the frame's edge the stage repeats that edge, hair included.
    frame_px = seen.surroundings.corner_px + _SQUARE * seen.surroundings.rgb.shape[1::-1]
    in_frame = raster.polygons([stage.in_unit_square(square, frame_px)], stage.MATTE_PX)
    cranium, ears = skull.cranium_and_ears(pose.turned, *pose.places(square, stage.MATTE_PX))
    matte = finder.find(rgb, Expected(face, cranium * in_frame, ears))
    black = float(np.partition(rgb[::2, ::2, 1].ravel(), _DARKEST_PX)[_DARKEST_PX])
    if previous:
        matte, black = matte.after(previous.behind.matte), 0.2 * black + 0.8 * previous.behind.black
    hole = matte.hole()
    hole = np.maximum(hole, backdrop.stray_hairs(seen.surroundings.cut(square, 2 * stage.MATTE_PX), matte, hole))
    known = raster.ramp(hole, 0.5, 0) * in_frame
    neck_x = float(stage.in_unit_square(square, pose.place(_NECK))[0, 0] - 0.5) * stage.SPAN
    colours, field = backdrop.body(rgb, matte, known, cv2.resize(skin, hole.shape), neck_x, face)
    layers = (backdrop.room(rgb, matte, known), hole), (colours, field)
    room, body = (cv2.convertScaleAbs(np.dstack([first, 255 * fourth])) for first, fourth in layers)
    return Scene(square, pose, Behind(matte, room, body, thumbnail, black), skin, scale)


def _skin(light: np.ndarray, points: np.ndarray, atlas: Atlas) -> np.ndarray:
    rim, light_px = PARTS["outline"][::2], light.shape[-1]
    columns, rows = np.minimum(atlas.points[rim, :2].T * light_px, light_px - 1).astype(int)
    colours = (np.exp(light[:, rows, columns].T) - LOG_OFFSET).clip(0, 1) * 255
    x, y = raster.pixel_centres(_SKIN_PX)[..., None] - points[rim].T[:, None, None]
    weights = 1 / np.square(x * x + y * y + 0.001)
    return (weights @ colours / weights.sum(axis=2, keepdims=True)).astype(np.float32)
