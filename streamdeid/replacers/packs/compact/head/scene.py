"""All that a frame says of a head, before the stranger is known."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LOG_OFFSET, LUMA, Atlas
from streamdeid.replacers.packs.compact.head import backdrop, stage
from streamdeid.replacers.packs.compact.head.matte import Matte, MatteFinder
from streamdeid.replacers.packs.compact.head.pose import Pose
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.vision.mesh.topology import CHIN, PARTS

STRAND_SCALES = np.array([112, 176, 288, 448])  # pixels to the unit at which strands are drawn
_NECK = np.array([(0, 0.15, 0.33), (0, 0.55, 0.3)])  # its top and base, in the head's axes
_THUMBNAIL_PX, _SAME_LEVELS = 24, 14
_SKIN_PX, _DARKEST_PX = 24, 10


@dataclass(frozen=True)
class Behind:
    """Pictures of the stage without its head, as RGB bytes and a fourth channel."""

    matte: Matte
    room: np.ndarray  # and the hole
    body: np.ndarray  # and a field that passes a half on its outline
    thumbnail: np.ndarray  # of the stage that they were made from
    black: float  # the level of its darkest parts


@dataclass(frozen=True)
class Scene:
    pose: Pose
    behind: Behind
    skin: np.ndarray  # small, over the stage: the colour that the face's rim continues in, from 0 to 255
    strand_scale: int

    @property
    def exposed_skin_luma(self) -> float:
        """What the skin would be if the brightest things near it were white, which tells dim light from dark skin."""
        white = max(float(np.quantile(self.behind.thumbnail @ LUMA, 0.97)) / 0.88, 1.3 * self.skin_luma, 1)
        return self.skin_luma / min(white, 255)

    @property
    def skin_luma(self) -> float:
        return float(self.skin.mean(axis=(0, 1)) @ LUMA)


def read_scene(seen: CompactObservation, previous: Scene | None, atlas: Atlas, finder: MatteFinder) -> Scene:
    pose = Pose.of(seen.mesh.points_px, atlas.frontal, previous.pose if previous else None)
    rgb, skin = seen.surroundings.cut(stage.stage_of(seen.window), stage.MATTE_PX), _skin(seen, atlas)
    thumbnail = cv2.resize(rgb, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    misfit = np.abs(np.log(STRAND_SCALES / (2.1 * pose.unit_px)))
    # A face near the limit between two scales keeps the one that it has.
    scale = int(STRAND_SCALES[np.argmin(misfit - 0.5 * (previous.strand_scale == STRAND_SCALES if previous else 0))])
    if previous and cv2.absdiff(thumbnail, previous.behind.thumbnail).max() <= _SAME_LEVELS:
        return replace(previous, pose=pose, skin=skin, strand_scale=scale)

    face = raster.polygons([stage.in_unit_square(cv2.convexHull(seen.points)[:, 0] - 0.5)], stage.MATTE_PX)
    matte = finder.find(rgb, face)
    matte = matte.after(previous.behind.matte) if previous else matte
    hole = matte.hole()
    hole = np.maximum(hole, backdrop.stray_hairs(rgb, matte, hole))
    known = raster.ramp(hole, 0.5, 0) * _inside_frame(seen)
    neck = cv2.invertAffineTransform(seen.window.to_picture)[0] @ np.c_[pose.place(_NECK), (1, 1)].T - 0.5
    neck[1] += 0.3 * stage.lean(seen.window)
    body, field = backdrop.body(rgb, matte, known, cv2.resize(skin, hole.shape), neck, seen.points[CHIN, 1] - 0.5)
    layers = (backdrop.room(rgb, matte, known), hole), (body, field)
    room, body = (cv2.convertScaleAbs(np.dstack([colours, 255 * fourth])) for colours, fourth in layers)
    black = float(np.partition(rgb[::2, ::2, 1].ravel(), _DARKEST_PX)[_DARKEST_PX])
    black += 0.8 * (previous.behind.black - black) if previous else 0
    return Scene(pose, Behind(matte, room, body, thumbnail, black), skin, scale)


def _inside_frame(seen: CompactObservation) -> np.ndarray:
    """Past the frame's edge the stage repeats that edge, hair included."""
    corners_px = (
        seen.surroundings.corner_px + np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * seen.surroundings.rgb.shape[1::-1]
    )
    from_frame = cv2.invertAffineTransform(stage.stage_of(seen.window).to_picture)
    return raster.polygons([corners_px @ from_frame[:, :2].T + from_frame[:, 2]], stage.MATTE_PX)


def _skin(seen: CompactObservation, atlas: Atlas) -> np.ndarray:
    rim = PARTS["outline"]
    columns, rows = (atlas.points[rim, :2].T * seen.light.shape[-1]).astype(int).clip(0, seen.light.shape[-1] - 1)
    colours = (np.exp(seen.light[:, rows, columns].T) - LOG_OFFSET).clip(0, 1) * 255
    x, y = (
        place[..., None] + 0.5 - axis for place, axis in zip(stage.places(_SKIN_PX), seen.points[rim].T, strict=True)
    )
    weights = 1 / np.square(x * x + y * y + 0.006)
    return (weights @ colours / weights.sum(axis=2, keepdims=True)).astype(np.float32)
