"""Guess what is behind the real head: the room, the neck and the shoulders."""

import cv2
import numpy as np

from streamdeid.replacers.packs.compact.head import stage
from streamdeid.replacers.packs.compact.head.matte import Matte
from streamdeid.replacers.packs.compact.raster import ramp

_X, _Y = stage.places(stage.MATTE_PX)
_NECK_RADIUS = 0.215
_SHADOW_TINT = np.array([0.88, 1.05, 1.15], np.float32)  # skin is redder in shadow


def spread(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """H x W x 3 floats, filled in smoothly from where they are `known`."""
    levels = [cv2.merge([*(channel * known for channel in cv2.split(picture)), known])]
    while min(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    filled = levels.pop()
    for level in reversed(levels):
        # Any known pixel nearby outweighs all those further off.
        filled = cv2.scaleAdd(cv2.pyrUp(filled, dstsize=level.shape[1::-1]), 0.08, level)
    return filled[..., :3] / (filled[..., 3:] + 1e-12)


def stray_hairs(rgb: np.ndarray, matte: Matte, hole: np.ndarray) -> np.ndarray:
    """Thin things on a plain ground beside the head. The network misses them, and they would float in the air."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    ground = cv2.medianBlur(grey, 5)
    away = ramp(np.maximum(hole, matte.person), 0.6, 0.2)
    slopes = cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, np.ones((3, 3))).clip(max=30)
    is_plain = ramp(cv2.blur(slopes * away, (15, 15)) / (cv2.blur(away, (15, 15)) + 1e-3), 9, 5)
    is_thin = ramp(cv2.dilate(cv2.absdiff(grey, ground), np.ones((3, 3))).astype(np.float32), 4, 10)
    is_near = ramp(cv2.blur(hole, (17, 17)), 0, 0.08) * ramp(matte.person * (1 - hole), 0.6, 0.3)
    return (1.5 * cv2.blur(is_thin * is_plain * is_near, (3, 3))).clip(max=1)


def room(rgb: np.ndarray, matte: Matte, known: np.ndarray) -> np.ndarray:
    """The stage without the person."""
    return spread(rgb.astype(np.float32), known * (1 - 0.999 * ramp(matte.person, 0.15, 0.5)))


def body(
    rgb: np.ndarray, matte: Matte, known: np.ndarray, skin: np.ndarray, neck: np.ndarray, chin_y: float
) -> tuple[np.ndarray, np.ndarray]:
    """Its colours, and a field that passes a half on its outline. `neck` is the x of the neck's top and base."""
    person = ramp(matte.person, 0.3, 0.7)
    aside = np.abs(_X - np.interp(_Y[:, :1], (0.1, 0.7), neck).astype(np.float32))
    past_neck = np.maximum(aside - _NECK_RADIUS, -0.02 - _Y)
    past_shoulders = 0.5 + 0.4 * (aside - _NECK_RADIUS).clip(0, 0.7) - _Y
    usual = ramp(np.minimum(past_neck, past_shoulders), 0.09, -0.09)
    # The outline that shows is carried on into the hole, where it gives way to the usual one.
    near, seen = (cv2.GaussianBlur(layer, (0, 0), 1, sigmaY=2) for layer in (known, known * person))
    # Under the jaw the neck's own outline is still good, in the hole too.
    is_bare = ramp(matte.head, 0.7, 0.3) * ramp(aside, 0.36, 0.3)
    field = (seen * ramp(_Y, 0.05, 0.2) + 0.15 * usual) / (near + 0.15)
    field += is_bare * ramp(_Y, 0.15, 0.25) * (matte.person - field)
    field = np.maximum(field, ramp(past_neck, 0.06, -0.12))

    shows = known * ramp(matte.person, 0.6, 0.9) * ramp(_Y, 0.1, 0.3)
    clothes = spread(rgb.astype(np.float32), shows + 0.001 * known)
    is_neck = ramp(np.maximum(past_neck - 0.06, _Y - 0.68), 0.05, -0.05) * ramp(cv2.blur(shows, (7, 7)), 0.35, 0)
    shade = (0.68 + 0.22 * ramp(_Y, chin_y - 0.05, chin_y + 0.2)) * (1 - 0.15 * ramp(past_neck, -0.12, 0.02))
    return cv2.blendLinear(skin * shade[..., None] ** _SHADOW_TINT, clothes, is_neck, 1 - is_neck), field
