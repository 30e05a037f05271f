"""Everything about a face that comes from the frame and not from the latent: pose, expression and light."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import Atlas
from streamdeid.replacers.packs.compact.footage_stats import MIDDLE_PX, MIDDLE_SHARE, FootageStats, measure_footage
from streamdeid.replacers.packs.compact.light import colour_match, estimate_light
from streamdeid.replacers.packs.compact.morphable import motion_features
from streamdeid.replacers.packs.compact.occluders import OccluderFinder
from streamdeid.vision.mesh.fitting import Mesh, Surroundings
from streamdeid.vision.mesh.geometry import Window, head_pose, transform
from streamdeid.vision.mesh.topology import PARTS

MAP_PX = 112
WARP_GRID_PX = 28
_STATS_EVERY_FRAMES = 4
_THUMBNAIL_PX, _SAME_LEVELS = 8, 6


@dataclass(frozen=True)
class CompactObservation:
    mesh: Mesh
    window: Window
    surroundings: Surroundings
    points: np.ndarray  # N x 2, in the window
    projection: np.ndarray  # 3 x 2, from the frontal mesh's axes to the window's
    facing: np.ndarray
    motion: np.ndarray
    footage_stats: FootageStats
    frames_seen: int  # before this one, without a break
    # Over the window:
    real: np.ndarray  # side x side x 3 bytes
    maps: np.ndarray  # side x side x 4: texture coordinates (2), the mesh's silhouette, the openings
    occluder: np.ndarray | None  # 1 on a hand or thing in front, which the silhouette leaves out
    warp_weight: np.ndarray  # 1 on the face, falling to 0 where new proportions stop moving the surroundings
    # In the atlas:
    light: np.ndarray  # log RGB
    matte: np.ndarray  # where the new face is drawn
    light_thumbnail: np.ndarray  # a thumbnail of the window that those two were measured in
    halved: bool = False  # its pixels are those of the frame's HalvedFrame
    occluded_share: float = 0.0
    head: Any = None  # what `Heads` keeps from frame to frame


def observe(
    atlas: Atlas,
    surroundings: Surroundings,
    mesh: Mesh,
    previous: CompactObservation | None = None,
    occluders: OccluderFinder | None = None,
) -> CompactObservation:
    window = mesh.window
    points = transform(mesh.points_px, cv2.invertAffineTransform(window.to_picture))
    rotation, scale = head_pose(points, atlas.frontal)
    real = surroundings.cut(window, MAP_PX)
    frames_seen, last_occluder = (previous.frames_seen + 1, previous.occluder) if previous else (0, None)
    # To notice a hand a frame late exposes nothing.
    is_due = last_occluder is not None or not frames_seen % 2
    occluder = occluders.find(real, points, last_occluder) if occluders and is_due else None
    thumbnail = cv2.resize(real, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    are_stats_due = not frames_seen % _STATS_EVERY_FRAMES
    is_clear = occluder is None and last_occluder is None
    if previous and is_clear and not are_stats_due and _looks_same(thumbnail, previous.light_thumbnail):
        light, matte, footage_stats, thumbnail = (
            previous.light,
            previous.matte,
            previous.footage_stats,
            previous.light_thumbnail,
        )
    else:
        log, visibility = atlas.unwrap(real, points, occluder)
        light, skin = estimate_light(atlas, log, visibility)
        # Outside the features, what is not skin stays in front.
        in_front = 1 - raster.blur(colour_match(log - skin, 0.45), 0.016)
        matte = atlas.drawn * (1 - in_front * (1 - atlas.core))
        if previous and (not are_stats_due or occluder is not None):
            footage_stats = previous.footage_stats
        else:
            footage_stats = measure_footage(atlas, log, skin, *_middle(surroundings, window))
            footage_stats = footage_stats.smoothed(previous.footage_stats if previous else None)

    (u, v), covered = raster.interpolate(points, atlas.triangles, atlas.points[:, :2], MAP_PX)
    # Continued just past the edge, or reading between an inner pixel and an outer one would cross the whole texture.
    beyond = (1 - covered) / (cv2.blur(covered, (3, 3)) + 1e-6)
    u, v = (axis + cv2.blur(axis, (3, 3)) * beyond for axis in (u, v))
    silhouette = (cv2.GaussianBlur(covered, (0, 0), 0.012 * MAP_PX) * 2 - 0.85).clip(0, 1)
    occluded_share = 0.0
    if occluder is not None:
        occluded_share, silhouette = (
            float((silhouette * occluder).sum() / silhouette.sum()),
            silhouette * (1 - occluder),
        )
    loops = [points[PARTS[part]] for part in ("left_eye", "right_eye", "mouth")]
    openings = cv2.resize(raster.polygons(loops, 2 * MAP_PX), (MAP_PX, MAP_PX), interpolation=cv2.INTER_AREA)
    openings = (1.6 * cv2.GaussianBlur(openings, (3, 3), 0.45)).clip(max=1)
    return CompactObservation(
        mesh=mesh,
        window=window,
        surroundings=surroundings,
        points=points[:, :2].astype(np.float32),
        projection=(scale * rotation[:2].T).astype(np.float32),
        facing=rotation[2],
        motion=motion_features(mesh.expression, rotation),
        footage_stats=footage_stats,
        frames_seen=frames_seen,
        real=real,
        maps=cv2.merge([u, v, silhouette, openings]),
        occluder=occluder,
        warp_weight=(2.3 * raster.blur(covered, 0.045, WARP_GRID_PX) - 0.1).clip(0, 1),
        light=light,
        matte=matte,
        light_thumbnail=thumbnail,
        occluded_share=occluded_share,
    )


def _looks_same(thumbnail: np.ndarray, other: np.ndarray) -> bool:
    return bool(cv2.absdiff(thumbnail, other).max() <= _SAME_LEVELS)


def _middle(surroundings: Surroundings, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The middle of the window, and some of the frame's own pixels from there."""
    centre_px, side_px = window.centre_px - surroundings.corner_px, int(np.clip(window.side_px / 2, 4, 48))
    pixels = cv2.getRectSubPix(surroundings.rgb, (side_px | 1,) * 2, centre_px.round().tolist())
    return surroundings.cut(replace(window, side_px=window.side_px * MIDDLE_SHARE), MIDDLE_PX), pixels
