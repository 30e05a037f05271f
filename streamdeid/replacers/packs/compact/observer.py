"""Measure a face in its frame."""

import math
from dataclasses import replace

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import Atlas
from streamdeid.replacers.packs.compact.creases import SHARP_PX, SMALLEST_CREASED_PX, CreaseReader
from streamdeid.replacers.packs.compact.eyeballs import eyeballs_of, in_step, with_lids_shut
from streamdeid.replacers.packs.compact.footage_stats import MIDDLE_PX, MIDDLE_SHARE, FootageStats, measure_footage
from streamdeid.replacers.packs.compact.light import colour_match, estimate_light, gloss, highlights_of
from streamdeid.replacers.packs.compact.morphable import MorphableModel, motion_features
from streamdeid.replacers.packs.compact.observation import MAP_PX, WARP_GRID_PX, CompactObservation
from streamdeid.replacers.packs.compact.occluders import OccluderFinder
from streamdeid.replacers.packs.compact.plain_features import PlainFeatures, emphasised
from streamdeid.vision.crops import pixels_between
from streamdeid.vision.mesh.close_ups import EYES, CloseUpReader
from streamdeid.vision.mesh.fitting import Mesh, Surroundings
from streamdeid.vision.mesh.geometry import Window, centroid, head_pose, transform
from streamdeid.vision.mesh.topology import PARTS

BOLDNESS_BY_PX, _BOLDNESS_STEP = ((30, 65, 150), (1.7, 1.25, 1.0)), 0.06
BOLDNESS_BY_OCCLUSION = (0.03, 0.25), (0.0, 0.45)
_STATS_EVERY_FRAMES = 4
_MOST_OCCLUDED_FOR_STATS = 0.15  # more than glasses hide
_THUMBNAIL_PX, _SAME_LEVELS = 8, 6
_RIM_BLUR = cv2.getGaussianKernel(13, 0.012 * MAP_PX, cv2.CV_32F)


class Observer:
    """Threads can share it."""

    def __init__(
        self, model: MorphableModel, close_ups: CloseUpReader, occluders: OccluderFinder | None = None
    ) -> None:
        self._atlas, self._close_ups, self._occluders = model.atlas, close_ups, occluders
        self._eyeballs, self._creases = eyeballs_of(model.atlas), CreaseReader(model.atlas)
        self._usual_shape, self._plain_features = model.usual_shape, PlainFeatures(model.atlas.frontal)
        self._highlights = highlights_of(model.atlas, model.usual_shading)

    def observe(
        self, surroundings: Surroundings, mesh: Mesh, previous: CompactObservation | None = None
    ) -> CompactObservation:
        atlas, window = self._atlas, mesh.window
        close_ups = self._close_ups.read(surroundings, mesh, previous.close_ups if previous else None)
        blinks = in_step(close_ups.mesh.expression[EYES.scores])
        points_px = with_lids_shut(close_ups.mesh.points_px, blinks)
        points = transform(points_px, cv2.invertAffineTransform(window.to_picture))
        rotation, scale = head_pose(points, atlas.frontal)
        expression, real = close_ups.mesh.expression, surroundings.cut(window, MAP_PX)
        read, motion = (motion_features(scores, rotation) for scores in (expression, emphasised(expression)))
        frames_seen, occluders = (previous.frames_seen + 1, previous.occluders) if previous else (0, None)
        occluders = self._occluders.find(real, points, occluders) if self._occluders else None
        occluder = occluders.matte if occluders else None
        usual, emphasis = (scale * self._usual_shape(each) @ rotation.T for each in (read, motion - read))
        plain = self._plain_features(points, centroid(points) + usual, rotation[2], emphasis)
        maps, covered = _maps(atlas, plain)
        occluded_share, held_share = (
            _share(maps, matte) for matte in (occluder, occluders.held if occluders else None)
        )
        if occluder is not None:
            maps = _behind(occluder, maps)

        thumbnail = cv2.resize(real, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
        are_stats_due = not frames_seen % _STATS_EVERY_FRAMES
        if previous and not are_stats_due and _looks_same(thumbnail, previous.light_thumbnail):
            light, matte, footage_stats = previous.light, previous.matte, previous.footage_stats
            thumbnail = previous.light_thumbnail
        else:
            log, visibility = atlas.unwrap(real, points, occluder)
            light, skin = estimate_light(atlas, log, visibility)
            light = light + gloss(atlas, log - skin, visibility, self._highlights)
            # Outside the features, what is not skin stays in front.
            in_front = 1 - raster.blur(colour_match(log - skin, 0.45), 0.016)
            matte = atlas.drawn * (1 - in_front * (1 - atlas.core))
            if previous and (not are_stats_due or occluded_share > _MOST_OCCLUDED_FOR_STATS):
                footage_stats = previous.footage_stats
            else:
                footage_stats = measure_footage(atlas, log, skin, *_middle(surroundings, window))
                footage_stats = footage_stats.smoothed(previous.footage_stats if previous else None)

        creases = previous.creases if previous and window.side_px >= SMALLEST_CREASED_PX else None
        # In the frames between those that look for a hand. A crease comes too slowly to be seen a frame late.
        if window.side_px >= SMALLEST_CREASED_PX and (frames_seen % 2 or not previous):
            sharp = surroundings.cut(window, SHARP_PX) if window.side_px > 1.2 * MAP_PX else real
            creases = self._creases.read(sharp, points, occluder, mesh.expression, creases)
        return CompactObservation(
            mesh=mesh,
            close_ups=close_ups,
            window=window,
            surroundings=surroundings,
            points=plain[:, :2].astype(np.float32),
            projection=(scale * rotation[:2].T).astype(np.float32),
            facing=rotation[2],
            motion=motion,
            gaze=self._eyeballs.gaze(
                surroundings, window, transform(plain, window.to_picture), close_ups.irises_px, blinks, rotation[2]
            ),
            footage_stats=footage_stats,
            boldness=_boldness(window, footage_stats, occluded_share, previous.boldness if previous else None),
            frames_seen=frames_seen,
            real=real,
            maps=maps,
            occluder=occluder,
            warp_weight=(2.3 * raster.blur(covered, 0.045, WARP_GRID_PX) - 0.1).clip(0, 1),
            light=light,
            matte=matte,
            light_thumbnail=thumbnail,
            creases=creases,
            occluded_share=occluded_share,
            held_share=held_share,
            occluders=occluders,
        )


def _maps(atlas: Atlas, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """CompactObservation.maps with nothing in front of the face, and where the mesh covers the window."""
    (u, v), covered = raster.interpolate(points, atlas.triangles, atlas.points[:, :2], MAP_PX)
    # Continued just past the edge, or reading between an inner pixel and an outer one would cross the whole texture.
    beyond = (1 - covered) / (cv2.blur(covered, (3, 3)) + 1e-6)
    for axis in (u, v):
        cv2.accumulateProduct(cv2.blur(axis, (3, 3)), beyond, axis)
    silhouette = cv2.sepFilter2D(covered, -1, 2 * _RIM_BLUR, _RIM_BLUR, delta=-0.85).clip(0, 1)
    return cv2.merge([u, v, silhouette, _mouth(points[PARTS["mouth"], :2])]), covered


def _mouth(loop: np.ndarray) -> np.ndarray:
    """Drawn at twice the size, and only in the rows that it needs."""
    mouth = np.zeros((MAP_PX, MAP_PX), np.float32)
    rows = pixels_between(loop[:, 1].min() * MAP_PX - 4, loop[:, 1].max() * MAP_PX + 4, MAP_PX)
    large = raster.polygons([loop], 2 * MAP_PX, slice(2 * rows.start, 2 * rows.stop))
    small = cv2.resize(large, mouth[rows].shape[::-1], interpolation=cv2.INTER_AREA)
    np.minimum(1.6 * cv2.GaussianBlur(small, (3, 3), 0.45), 1, out=mouth[rows])
    return mouth


def _share(maps: np.ndarray, matte: np.ndarray | None) -> float:
    """Of the face's silhouette."""
    return 0.0 if matte is None else float((maps[..., 2] * matte).sum() / maps[..., 2].sum())


def _behind(occluder: np.ndarray, maps: np.ndarray) -> np.ndarray:
    u, v, silhouette, mouth = cv2.split(maps)
    showing = 1 - occluder
    return cv2.merge([u, v, silhouette * showing, mouth * showing])


def _boldness(window: Window, footage_stats: FootageStats, occluded_share: float, previous: float | None) -> float:
    """Few or soft pixels wash out a stranger's features and not the real hair and outline, so they are made bolder.

    A hand does the same. Boldness moves in steps, since each one makes the skin anew.
    """
    sharp_px = 1 / math.hypot(1 / window.side_px, 0.6 * footage_stats.softness)
    wanted = float(np.interp(sharp_px, *BOLDNESS_BY_PX) + np.interp(occluded_share, *BOLDNESS_BY_OCCLUSION))
    if previous is None:
        return wanted
    return previous + math.copysign(_BOLDNESS_STEP, wanted - previous) * (abs(wanted - previous) > 2 * _BOLDNESS_STEP)


def _looks_same(thumbnail: np.ndarray, other: np.ndarray) -> bool:
    return bool(cv2.absdiff(thumbnail, other).max() <= _SAME_LEVELS)


def _middle(surroundings: Surroundings, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The middle of the window, and some of the frame's own pixels from there."""
    centre_px, side_px = window.centre_px - surroundings.corner_px, int(np.clip(window.side_px / 2, 4, 48))
    pixels = cv2.getRectSubPix(surroundings.rgb, (side_px | 1,) * 2, centre_px.round().tolist())
    return surroundings.cut(replace(window, side_px=window.side_px * MIDDLE_SHARE), MIDDLE_PX), pixels
