"""Draw a head without its face, from the back to the front: room, body, scalp, ears and hair."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LUMA, TEXTURE_SPAN
from streamdeid.replacers.packs.compact.head import skull, stage
from streamdeid.replacers.packs.compact.head.hair import Hair
from streamdeid.replacers.packs.compact.head.scene import Scene
from streamdeid.replacers.packs.compact.head.style import Style, Wearer
from streamdeid.replacers.packs.compact.head.views import SHADE_LEVELS
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.mesh.topology import PARTS, TEMPLES
from streamdeid.vision.weights import WEIGHTS

EAR_FILE = WEIGHTS / "head" / "ear.npy"
LARGEST_UNIT_PX = 224  # a larger head is drawn at this size and enlarged
_SCALP_PX = 48
_USUAL_SKIN = np.array([1.2, 0.94, 0.8])  # over its luma
_BYTES = np.arange(256, dtype=np.float32) / 255
_OUTLINE = raster.ramp(_BYTES, 0.44, 0.56)


@dataclass(frozen=True)
class Sheet:
    """A box of the frame, and how many pixels it is drawn with."""

    box_px: np.ndarray
    size: tuple[int, int]

    @property
    def scale(self) -> np.ndarray:
        return self.size / (self.box_px[2:] - self.box_px[:2])

    def placed(self, picture: np.ndarray, to_frame: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """A square picture, whose unit square `to_frame` places."""
        linear = to_frame[:, :2] * self.scale[:, None] / len(picture)
        shift = (to_frame[:, 2] - self.box_px[:2]) * self.scale + linear @ (0.5, 0.5) - 0.5
        return cv2.warpAffine(picture, np.c_[linear, shift], self.size, borderMode=border)

    def over(self, picture: np.ndarray, window: Window, side_px: int) -> np.ndarray:
        """A picture of the sheet, as a window sees it."""
        linear = window.to_picture[:, :2] * self.scale[:, None] / side_px
        shift = (window.to_picture[:, 2] - self.box_px[:2]) * self.scale + linear @ (0.5, 0.5) - 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, np.c_[linear, shift], (side_px, side_px), flags=flags)


@dataclass(frozen=True)
class Drawing:
    sheet: Sheet
    rgb: np.ndarray  # bytes, of which none is the frame's own
    opacity: np.ndarray
    own: np.ndarray  # the part of the opacity that is the new head, and not the room
    fringe: np.ndarray  # where hair or its shadow lies over skin


def draw_head(seen: CompactObservation, scene: Scene, wearer: Wearer, style: Style, hair: Hair) -> Drawing:
    lean, to_frame = stage.lean(seen.window), stage.stage_of(seen.window).to_picture
    sheet = _sheet(seen, scene, hair.corners_px(scene.pose, lean))
    unit_px = scene.pose.unit_px * sheet.scale[0]
    rgb, body, skin = (
        sheet.placed(layer, to_frame) for layer in (scene.behind.room, scene.behind.body, _scalp(seen, scene))
    )
    hole, on_body, scalp = (
        cv2.LUT(cv2.extractChannel(layer, 3), table)
        for layer, table in ((rgb, _BYTES), (body, _OUTLINE), (skin, _OUTLINE))
    )
    face = _face(seen, sheet)
    head = np.maximum(face, scalp)
    rgb = _over(_over(rgb, body, on_body), skin, head)
    _add_ears(rgb, head, face, skin, seen, scene, sheet)

    layers = hair.layers(scene.pose, lean, sheet.box_px, sheet.size)
    softness = max(seen.footage_stats.softness * TEXTURE_SPAN * unit_px * 0.5, 0.3)
    layers = cv2.GaussianBlur(layers, (0, 0), softness)
    cover, in_front = (cv2.LUT(cv2.extractChannel(layers, channel), _BYTES) for channel in (2, 3))
    solid = np.maximum(head, on_body)
    cover += solid * (in_front - cover)
    shadow = _shadow(in_front, unit_px) * solid
    # The shadow is black and lies under the hair, so the two make one layer.
    shaded = cover + shadow * (1 - cover)
    under, own = np.maximum(hole, head), np.maximum(head, shaded)
    opacity = under + shaded * (1 - under)
    coloured = cv2.transform(layers, _colouring(seen, scene, wearer, style))
    lit = _lighting(scene, sheet, to_frame) * cover / (opacity + 1e-6)
    kept = under * (1 - shaded) / (opacity + 1e-6)
    mixed = cv2.blendLinear(coloured, rgb, lit, kept)
    rgb = cv2.multiply(cv2.cvtColor(mixed, cv2.COLOR_RGBA2RGB), cv2.merge([lit + kept] * 3), dtype=cv2.CV_8U)
    return Drawing(sheet, rgb, opacity, own, np.maximum(in_front, 3 * shadow))


def _sheet(seen: CompactObservation, scene: Scene, hair_px: np.ndarray) -> Sheet:
    """Round the hole, the hair and the face's window."""
    left, top, width, height = np.array(cv2.boundingRect(cv2.extractChannel(scene.behind.room, 3))) / stage.MATTE_PX
    square = np.array([(0, 0, 1), (1, 0, 1), (0, 1, 1), (1, 1, 1)])
    hole_px = (square * (width, height, 1) + (left, top, 0)) @ stage.stage_of(seen.window).to_picture.T
    window_px = (square * (1.1, 1.1, 1) - (0.05, 0.05, 0)) @ seen.window.to_picture.T
    corners_px, first = np.vstack([hole_px, hair_px, window_px]), seen.surroundings.corner_px
    last = first + seen.surroundings.rgb.shape[1::-1]
    low = np.floor(corners_px.min(axis=0) - 2).clip(first, last - 1).astype(int)
    high = np.ceil(corners_px.max(axis=0) + 2).clip(low + 1, last).astype(int)
    width, height = np.ceil((high - low) * min(1, LARGEST_UNIT_PX / scene.pose.unit_px)).astype(int).tolist()
    return Sheet(np.r_[low, high], (width, height))


def _scalp(seen: CompactObservation, scene: Scene) -> np.ndarray:
    """Over the stage: its colour, and a field that passes a half on its outline."""
    pose, window = scene.pose, seen.window
    linear = window.to_picture[:, :2] / pose.unit_px
    shift = (window.centre_px - pose.origin_px) / pose.unit_px
    x, y = (np.tensordot(linear, stage.places(_SCALP_PX), 1) + shift[:, None, None]).astype(np.float32)
    distance, _ = skull.ellipsoid(pose.turned, x, y)
    shade = 0.97 - 0.12 * raster.ramp(distance, 0.6, 1.05)
    colours = cv2.resize(scene.skin, (_SCALP_PX, _SCALP_PX)) * shade[..., None]
    return cv2.convertScaleAbs(np.dstack([colours, 255 * (2.5 - 2 * distance).clip(0, 1)]))


def _face(seen: CompactObservation, sheet: Sheet) -> np.ndarray:
    outline = (seen.mesh.points_px[PARTS["outline"], :2] - sheet.box_px[:2]) * sheet.scale - 0.5
    matte = np.zeros(sheet.size[::-1], np.uint8)
    cv2.fillPoly(matte, [np.rint(outline * 16).astype(np.int32)], 255, cv2.LINE_AA, 4)
    return cv2.LUT(cv2.GaussianBlur(matte, (5, 5), max(0.005 * seen.window.side_px * sheet.scale[0], 0.4)), _BYTES)


@cache
def _ear() -> np.ndarray:
    """An average flattens its folds, so they are deepened."""
    ear = np.load(EAR_FILE).astype(np.float32)
    usual = np.average(ear[..., :3], axis=(0, 1), weights=ear[..., 3])
    return np.dstack([usual * (ear[..., :3] / usual) ** 1.6 * 1.05, raster.ramp(ear[..., 3], 0.3, 0.9)]).astype(
        np.float32
    )


def _add_ears(
    rgb: np.ndarray,
    head: np.ndarray,
    face: np.ndarray,
    skin: np.ndarray,
    seen: CompactObservation,
    scene: Scene,
    sheet: Sheet,
) -> None:
    """Into `rgb` and `head`. Each is a flat picture that stands out from the temple."""
    pose = scene.pose
    for side, temple_px in zip((-1, 1), seen.mesh.points_px[TEMPLES, :2], strict=True):
        axes = np.array([(0.08 * side, -0.01, 0.135), (-0.03 * side, 0.275, -0.05), (0.004 * side, -0.125, 0.02)])
        outwards, down, corner = pose.place(axes) - pose.origin_px
        corners_px = temple_px + corner + np.array([0 * down, outwards, down, outwards + down])
        places = (corners_px - sheet.box_px[:2]) * sheet.scale
        low, high = (
            np.floor(places.min(axis=0)).clip(0).astype(int),
            np.ceil(places.max(axis=0)).clip(0, sheet.size).astype(int),
        )
        if (high <= low).any() or side * np.linalg.det([outwards, down]) < 1:
            continue
        part = Sheet(
            np.r_[low, high] / np.tile(sheet.scale, 2) + np.tile(sheet.box_px[:2], 2), tuple((high - low).tolist())
        )
        ear = cv2.resize(_ear(), (int(np.clip(part.size[1], 4, len(_ear()))),) * 2, interpolation=cv2.INTER_AREA)
        ear = part.placed(ear, np.c_[outwards, down, corners_px[0]])
        at = np.s_[low[1] : high[1], low[0] : high[0]]
        is_far = raster.ramp(np.array(side * pose.turned[2, 0]), 0, 0.2)
        shows = ear[..., 3] * (1 - np.maximum(face[at], is_far * head[at]))
        rgb[at] = _over(rgb[at], cv2.multiply(skin[at], ear, dtype=cv2.CV_8U), shows.astype(np.float32))
        head[at] = (head[at] + shows).clip(max=1)


def _shadow(hair: np.ndarray, unit_px: float) -> np.ndarray:
    """On the skin beside and below it."""
    reach = max(round(0.035 * unit_px), 1)
    around = cv2.blur(
        cv2.blur(hair, (reach | 1, reach | 1)), (reach | 1, reach + 1), anchor=(reach // 2, reach * 3 // 4)
    )
    return around * (0.3 + 0.2 * around)


def _colouring(seen: CompactObservation, scene: Scene, wearer: Wearer, style: Style) -> np.ndarray:
    """4 x 5, from a view's layers to RGB. The light is judged from the skin, so hair does not glow in a dark room."""
    luma = scene.skin_luma
    cast = ((scene.skin.mean(axis=(0, 1)) + 1) / (luma + 1) / _USUAL_SKIN) ** 0.4
    colours = np.array([style.colour, (1, 0.98, 0.96)]) * cast
    grey = (colours @ LUMA)[:, None]
    colours = grey + min(2.5 * seen.footage_stats.colourfulness, 1) * (colours - grey)
    matrix = np.zeros((4, 5))
    matrix[:3, :2] = colours.T * min(luma / wearer.skin_luma, 280) / SHADE_LEVELS
    matrix[:3, 4] = 0.6 * min(scene.behind.black, 0.3 * luma)  # hazy footage has no true black
    return matrix


def _lighting(scene: Scene, sheet: Sheet, to_frame: np.ndarray) -> np.ndarray:
    return sheet.placed((scene.skin @ LUMA + 1) / (scene.skin_luma + 1), to_frame)


def _over(below: np.ndarray, above: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(above, below, opacity, 1 - opacity)
