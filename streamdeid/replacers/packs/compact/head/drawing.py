"""Draw a head without its face, from the back to the front: room, body, scalp, ears and hair."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LUMA, TEXTURE_SPAN
from streamdeid.replacers.packs.compact.head import skull, stage
from streamdeid.replacers.packs.compact.head.ears import draw_ears
from streamdeid.replacers.packs.compact.head.hair import Hair
from streamdeid.replacers.packs.compact.head.scene import Scene
from streamdeid.replacers.packs.compact.head.sheet import Sheet
from streamdeid.replacers.packs.compact.head.style import Style, Wearer
from streamdeid.replacers.packs.compact.head.views import SHADE_LEVELS
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.vision.mesh.topology import PARTS, TEMPLES

LARGEST_UNIT_PX = 224  # a larger head is drawn at this size and enlarged
_SCALP_PX = 48
_WINDOW = np.array([(x, y, 1) for x in (-0.05, 1.05) for y in (-0.05, 1.05)])  # with room for the face's patch
_SKIN_TINT = np.array([0.19, -0.055, -0.21])  # the log of its usual colour over its luma
_BYTES = np.arange(256, dtype=np.float32) / 255
_OUTLINE, _WELL_INSIDE = raster.ramp(_BYTES, 0.44, 0.56), raster.ramp(_BYTES, 0.7, 0.92)


@dataclass(frozen=True)
class Drawing:
    sheet: Sheet
    rgb: np.ndarray  # bytes, of which none is the frame's own
    opacity: np.ndarray
    own: np.ndarray  # the part of the opacity that is the new head, and not the room
    fringe: np.ndarray  # where hair or its shadow lies over skin


def draw_head(seen: CompactObservation, scene: Scene, wearer: Wearer, style: Style, hair: Hair) -> Drawing:
    tilt, to_frame = stage.tilt(seen.window), scene.stage.to_picture
    sheet = _sheet(seen, scene, hair.corners_px(scene.pose, tilt))
    unit_px = scene.pose.unit_px * float(sheet.scale[0])
    room, body, skin = (
        sheet.placed(layer, to_frame) for layer in (scene.behind.room, scene.behind.body, _scalp(scene))
    )
    face = _face(seen, sheet)
    head = np.maximum(face, _channel(skin, 3, _OUTLINE))
    rgb = raster.over(raster.over(room, body, _channel(body, 3, _OUTLINE)), skin, head)
    if not style.cut.fall:
        draw_ears(rgb, head, face, skin, seen.mesh.points_px[TEMPLES, :2], scene.pose, sheet)

    softness_px = max(0.5 * seen.footage_stats.softness * TEXTURE_SPAN * unit_px, 0.3)
    layers = cv2.GaussianBlur(hair.layers(scene.pose, tilt, sheet), (0, 0), softness_px)
    solid, in_front = np.maximum(head, _channel(body, 3, _WELL_INSIDE)), _channel(layers, 3)
    cover, shadow = cv2.blendLinear(in_front, _channel(layers, 2), solid, 1 - solid), _shadow(in_front, unit_px) * solid
    # The shadow is black and lies under the hair, so the two make one layer.
    clear, under = (1 - cover) * (1 - shadow), np.maximum(_channel(room, 3), head)
    opacity = 1 - clear * (1 - under)
    lit, kept = sheet.placed(scene.lighting, to_frame) * cover, under * clear
    mixed = cv2.blendLinear(cv2.transform(layers, _colouring(seen, scene, wearer, style)), rgb, lit, kept)
    gain = cv2.cvtColor((lit + kept) / (opacity + 1e-6), cv2.COLOR_GRAY2RGB)
    rgb = cv2.multiply(cv2.cvtColor(mixed, cv2.COLOR_RGBA2RGB), gain, dtype=cv2.CV_8U)
    return Drawing(sheet, rgb, opacity, np.maximum(head, cover), np.maximum(in_front, 3 * shadow))


def _sheet(seen: CompactObservation, scene: Scene, hair_px: np.ndarray) -> Sheet:
    """Round the hole, the hair and the face's window."""
    hole_px, window_px = scene.behind.hole_corners @ scene.stage.to_picture.T, _WINDOW @ seen.window.to_picture.T
    corners_px, first = np.concatenate([hole_px, hair_px, window_px]), seen.surroundings.corner_px
    last = first + seen.surroundings.rgb.shape[1::-1]
    low = np.minimum(np.maximum(corners_px.min(axis=0) - 2, first), last - 1).astype(int)
    high = np.minimum(np.maximum(corners_px.max(axis=0) + 3, low + 1), last).astype(int)
    width, height = np.ceil((high - low) * min(1, LARGEST_UNIT_PX / scene.pose.unit_px)).astype(int).tolist()
    return Sheet(low, high, (width, height))


def _scalp(scene: Scene) -> np.ndarray:
    """Over the stage: its colour, and a field that passes a half on its outline."""
    distance, _ = skull.ellipsoid(scene.pose.turned, *scene.pose.places(scene.stage, _SCALP_PX))
    shade = 1.05 - 0.2 * raster.ramp(distance, 0.6, 1.1)
    colours = cv2.split(cv2.resize(scene.skin, (_SCALP_PX, _SCALP_PX)))
    field = np.maximum(255 * (2.5 - 2 * distance), 0)
    return cv2.convertScaleAbs(cv2.merge([*(colour * shade for colour in colours), field]))


def _face(seen: CompactObservation, sheet: Sheet) -> np.ndarray:
    outline = (seen.mesh.points_px[PARTS["outline"], :2] - sheet.low_px) * sheet.scale - 0.5
    matte = np.zeros(sheet.size[::-1], np.uint8)
    cv2.fillPoly(matte, [np.rint(outline * 16).astype(np.int32)], 255, cv2.LINE_AA, 4)
    return cv2.LUT(cv2.GaussianBlur(matte, (5, 5), max(0.005 * seen.window.side_px * sheet.scale[0], 0.4)), _BYTES)


def _shadow(hair: np.ndarray, unit_px: float) -> np.ndarray:
    """On the skin beside and below it."""
    reach = max(round(0.035 * unit_px), 1)
    around = cv2.blur(
        cv2.blur(hair, (reach | 1, reach | 1)), (reach | 1, reach + 1), anchor=(reach // 2, reach * 3 // 4)
    )
    return around * (0.22 + 0.28 * around)


def _colouring(seen: CompactObservation, scene: Scene, wearer: Wearer, style: Style) -> np.ndarray:
    """4 x 5, from a view's layers to RGB. The light is judged from the skin, so hair does not glow in a dark room."""
    luma = scene.skin_luma
    colours = np.array([style.colour, (1, 0.98, 0.96)]) * _light_colour(scene.skin_colour)
    grey = (colours @ LUMA)[:, None]
    colours = grey + min(2.5 * seen.footage_stats.colourfulness, 1) * (colours - grey)
    matrix = np.zeros((4, 5))
    matrix[:3, :2] = colours.T * min(luma / wearer.skin_luma, 280) / SHADE_LEVELS
    matrix[:3, 4] = 0.5 * min(scene.behind.black, 0.2 * luma)  # hazy footage has no true black
    return matrix


def _light_colour(skin: np.ndarray) -> np.ndarray:
    """Skins differ mostly in saturation. Any other tint is the light's."""
    tint = np.log(skin + 12)
    tint -= tint @ LUMA
    saturation = float(tint @ _SKIN_TINT / (_SKIN_TINT @ _SKIN_TINT))
    colour = np.exp(0.85 * (tint - np.clip(0.4 + 0.6 * saturation, 0.6, 1.4) * _SKIN_TINT))
    return colour / (colour @ LUMA)


def _channel(picture: np.ndarray, channel: int, table: np.ndarray = _BYTES) -> np.ndarray:
    return cv2.LUT(cv2.extractChannel(picture, channel), table)
