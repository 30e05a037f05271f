"""For `--region head`: hide the real hair, ears and outline under a stranger's plain hair."""

from dataclasses import replace

import cv2
import numpy as np

from streamdeid.core.patches import Patch
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LOG_OFFSET, LUMA, Atlas
from streamdeid.replacers.packs.compact.observation import MAP_PX, CompactObservation
from streamdeid.vision.mesh.fitting import Surroundings
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.mesh.topology import CHIN, FOREHEAD, PARTS, TEMPLES

STYLE_SIZE = 5  # colour, length, volume, parting and fringe, each from 0 to 1
RADIUS_PER_BOX = 1.7  # how much of the frame round a face is needed
_SIDE_PX, _SPAN = 176, 2.2  # the head is drawn on a square this many windows wide
_SKULL = np.array([0, -0.17, 0.24])  # its centre, from the face's, in the frontal mesh's axes
_COLOURS = np.array([[0.07, 0.06, 0.06], [0.12, 0.1, 0.08], [0.2, 0.15, 0.12], [0.3, 0.22, 0.16], [0.46, 0.38, 0.28]])
_STRANDS = np.random.default_rng(0).standard_normal((10, 260), np.float32)


def sample_style(maleness: float, random: np.random.Generator) -> np.ndarray:
    colour, length, volume, parting, fringe = random.random(STYLE_SIZE)
    length = (1 - maleness) * (0.55 + 0.45 * length) + maleness * 0.15 * length
    return np.array([colour, length, volume, parting, fringe * (1 - 0.4 * maleness)])


def without_hair(seen: CompactObservation, atlas: Atlas) -> CompactObservation:
    """Draw over the real fringe too, and take the real hair's shadow out of the light."""
    return replace(seen, matte=atlas.drawn, light=raster.weighted_blur(seen.light, atlas.core, 0.13))


def draw_hair(seen: CompactObservation, style: np.ndarray) -> tuple[CompactObservation, np.ndarray]:
    """The observation with new hair in its surroundings, and how opaque that is over them."""
    around, head = seen.surroundings, replace(seen.window, side_px=seen.window.side_px * _SPAN)
    rgb, alpha = _draw(seen, around.cut(head, _SIDE_PX) / np.float32(255), style)
    layer = cv2.merge([*(rgb * 255).clip(0, 255), alpha * 255]).round().astype(np.uint8)
    cover = _placed(layer, head, around)
    # The new face is drawn later, and needs the real eyes and mouth.
    u, v, silhouette, openings = cv2.split(seen.maps)
    silhouette = silhouette * raster.ramp(_below_fringe(seen, style, *(raster.pixel_centres(MAP_PX) - 0.5)), 0.01, 0.05)
    matte = cv2.remap(seen.matte, u * len(seen.matte) - 0.5, v * len(seen.matte) - 0.5, cv2.INTER_LINEAR)
    spared = np.maximum(raster.ramp(matte * silhouette, 0.97, 1), cv2.dilate(openings, np.ones((3, 3))))
    opacity = cover[..., 3] * np.float32(1 / 255) * (1 - _placed(spared.astype(np.float32), seen.window, around))
    blended = cv2.blendLinear(cv2.cvtColor(cover, cv2.COLOR_RGBA2RGB), around.rgb, opacity, 1 - opacity)
    with_hair = Surroundings(blended, around.corner_px)
    maps = cv2.merge([u, v, silhouette, openings])
    return replace(seen, surroundings=with_hair, real=with_hair.cut(seen.window, MAP_PX), maps=maps), opacity


def head_patch(face: Patch, with_hair: CompactObservation, opacity: np.ndarray) -> Patch:
    """One patch for the whole head, from the face that was drawn on `with_hair`."""
    rgb, alpha, matte = with_hair.surroundings.rgb.copy(), opacity.copy(), opacity.copy()
    left, top = (face.left, face.top) - with_hair.surroundings.corner_px
    place = np.s_[top : top + face.rgb.shape[0], left : left + face.rgb.shape[1]]
    rgb[place] = cv2.blendLinear(face.rgb, rgb[place], face.alpha, 1 - face.alpha)
    alpha[place], matte[place] = np.maximum(alpha[place], face.alpha), np.minimum(matte[place] + face.face, 1)
    corner_left, corner_top = with_hair.surroundings.corner_px.tolist()
    return Patch(corner_left, corner_top, rgb, alpha, matte, face.halved)


def _placed(layer: np.ndarray, window: Window, around: Surroundings) -> np.ndarray:
    linear, shift = window.to_picture[:, :2] / len(layer), window.to_picture[:, 2] - around.corner_px
    return cv2.warpAffine(layer, np.c_[linear, shift + linear @ (0.5, 0.5) - 0.5], around.rgb.shape[1::-1])


def _draw(seen: CompactObservation, real: np.ndarray, style: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """3 x side x side RGB and its alpha. Lengths are in windows, from the window's centre."""
    colour, length, volume, parting, _ = style.tolist()
    x, y = (raster.pixel_centres(_SIDE_PX) - 0.5) * _SPAN
    skull_x, skull_y = (_SKULL @ seen.projection).tolist()
    chin_y = float(seen.points[CHIN, 1]) - 0.5
    across, down = x - skull_x, y - skull_y

    hidden = raster.ramp(_distance(across / 0.72, (down - 0.1) / 0.82), 1.16, 1.0)
    outside = cv2.resize(
        np.dstack([real, np.ones_like(x)]) * (1 - hidden)[..., None] ** 4, (22, 22), interpolation=cv2.INTER_AREA
    )
    spread = outside.transpose(2, 0, 1)
    spread = raster.blur(raster.blur(spread, 0.04) + 0.01 * raster.blur(spread, 0.2), 0.03, _SIDE_PX)
    rgb = spread[:3] / spread[3]

    skin = np.exp(raster.blur(seen.light, 0.3, 2).mean(axis=1)) - LOG_OFFSET  # RGB x (left, right)
    skin = skin[:, :1, None] + (skin[:, 1:, None] - skin[:, :1, None]) * (x + 0.5).clip(0, 1)
    hair = _hair_colour(seen, colour)
    strands = _strands(across - 0.3 * (parting - 0.5), down + 0.42, seen.footage_stats.softness)
    width, fall = 0.33 + 0.05 * volume + 0.07 * length, 0.24 + 0.6 * length
    edge = _distance(across / width, down / np.where(down < 0, np.float32(0.39 + 0.05 * volume), np.float32(fall)))
    rgb += raster.ramp(edge - 0.05 * np.log(strands), 1.03, 0.97) * (
        hair * strands * (1.15 - 0.45 * raster.ramp(down, -0.3, 0.5)) - rgb
    )

    neck = raster.ramp(np.abs(x - 0.7 * skull_x), 0.23, 0.19) * raster.ramp(y, 0, 0.1)
    rgb += neck * (skin * (0.62 + 0.25 * raster.ramp(y, chin_y, chin_y + 0.2)) - rgb)
    for side, (ear_x, ear_y) in zip((-1, 1), (seen.points[TEMPLES] - 0.5).tolist(), strict=True):
        ear = _distance((x - ear_x - side * 0.022 + 0.2 * side * (y - ear_y)) / 0.042, (y - ear_y - 0.02) / 0.09)
        shows = (length < 0.3) * raster.ramp(ear, 1.15, 0.85)
        rgb += shows * (skin * (0.55 + 0.3 * raster.ramp(ear, 0.3, 0.8)) - rgb)
    outline = seen.points[PARTS["outline"]] - 0.5
    # The mesh ends below the hairline, which peaks at the parting.
    peak = np.exp(-np.square((outline[:, 0] - 0.2 * (parting - 0.5)) / 0.2))
    outline[:, 1] -= 0.1 * raster.ramp(outline[:, 1], -0.15, -0.33) * peak
    face = cv2.GaussianBlur(raster.polygons([outline / _SPAN + 0.5], _SIDE_PX), (0, 0), 1.0)
    bare = face * raster.ramp(_below_fringe(seen, style, x, y) + 0.04 * np.log(strands), -0.015, 0.015)
    rgb += (face - bare) * (hair * strands * 1.1 - rgb)
    rgb += bare * (skin * (0.55 + 0.42 * cv2.GaussianBlur(bare, (0, 0), 2.5)) - rgb)
    return rgb, np.maximum(hidden * raster.ramp(y, chin_y + 0.3, chin_y + 0.08), face)


def _below_fringe(seen: CompactObservation, style: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far each place lies under the hair's lower edge, which falls from the parting and never reaches the brows."""
    *_, parting, fringe = style.tolist()
    top_x, top_y = (seen.points[FOREHEAD] - 0.5).tolist()
    aside = np.abs(x - top_x - 0.3 * (parting - 0.5))
    edge = -0.12 + 0.2 * fringe**2 + fringe * aside * (0.4 + 1.6 * aside)
    return y - top_y - np.minimum(edge, 0.09 + 6 * np.square((np.abs(x - top_x) - 0.14).clip(min=0)))


def _distance(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """1 on a rounded square's edge."""
    return (np.abs(across) ** 2.2 + np.abs(down) ** 2.2) ** (1 / 2.2)


def _hair_colour(seen: CompactObservation, choice: float) -> np.ndarray:
    """Lit as brightly as the skin, so that hair does not glow in a dark room."""
    rgb = np.array([np.interp(choice, np.linspace(0, 1, len(_COLOURS)), channel) for channel in _COLOURS.T])
    rgb += (1 - seen.footage_stats.colourfulness) * (rgb @ LUMA - rgb)
    brightness = (np.exp(seen.light.mean()) - LOG_OFFSET) / 0.55
    return (rgb * np.clip(brightness, 0.05, 1.1)).astype(np.float32)[:, None, None]


def _strands(across: np.ndarray, down: np.ndarray, softness: float) -> np.ndarray:
    """They leave the parting sideways, and then fall."""
    strand = across / (np.sqrt(np.abs(down) + 0.02) + 0.5 * np.abs(across))
    along = np.hypot(across, down)
    noise = cv2.remap(_STRANDS, 130 + 42 * strand, 5 * along, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    sheen = 0.35 * np.exp(-np.square((along - 0.27) / 0.09))
    return np.exp(noise * np.float32(0.24 / (1 + 80 * softness)) + sheen)
