"""Guess what is behind the real head: the room, the neck and the shoulders."""

import cv2
import numpy as np

from streamdeid.replacers.packs.compact.head import stage
from streamdeid.replacers.packs.compact.head.matte import Matte
from streamdeid.replacers.packs.compact.raster import ramp

_X, _Y = stage.places(stage.MATTE_PX)
_NECK_RADIUS = 0.215
_JAW_ROW = int(np.searchsorted(_Y[:, 0], 0.32))
_WISP, _MARGIN = np.ones((7, 7), np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_AROUND = 31, 31
_JAW_SHADOW = 0.28, 0.33, 0.35  # skin is redder in shadow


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


def stray_hairs(sharp: np.ndarray, matte: Matte, hole: np.ndarray) -> np.ndarray:
    """Thin things on a plain ground beside the head. The network misses them, and they would float in the air.

    `sharp` is the stage with more pixels than the matte has.
    """
    grey = cv2.cvtColor(sharp, cv2.COLOR_RGB2GRAY)
    darker, lighter = (cv2.morphologyEx(grey, kind, _WISP) for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT))
    thin = cv2.resize(cv2.max(darker, lighter).astype(np.float32), hole.shape, interpolation=cv2.INTER_AREA)
    body = cv2.dilate(ramp(matte.person * (1 - hole), 0.3, 0.6), np.ones((3, 3)))
    ground = ramp(hole, 0.6, 0.2) * (1 - body)
    # The mean of logs is that of the many smooth pixels, and not of the few hairs among them.
    usual = np.exp(cv2.blur(np.log(thin + 0.5) * ground, _AROUND) / (cv2.blur(ground, _AROUND) + 1e-3))
    is_thin = ramp(cv2.dilate(thin, _MARGIN) / (usual + 0.4), 1.2, 2.2)
    is_near = ramp(cv2.blur(hole, (23, 23)), 0, 0.05)
    return (1.5 * cv2.blur(is_thin * ramp(usual, 3.2, 2) * is_near, (3, 3))).clip(max=1) * (1 - body)


def room(rgb: np.ndarray, matte: Matte, known: np.ndarray) -> np.ndarray:
    """The stage without the person."""
    return spread(rgb.astype(np.float32), known * (1 - 0.999 * ramp(matte.person, 0.15, 0.5)))


def body(
    rgb: np.ndarray, matte: Matte, known: np.ndarray, skin: np.ndarray, neck_x: float, face: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Its colours, and a field that passes a half on its outline."""
    aside = np.abs(_X[0] - neck_x)
    past_neck, past_shoulders = np.maximum(aside - _NECK_RADIUS, -0.02 - _Y), _shoulders_y(matte, neck_x) - _Y
    usual = ramp(np.minimum(past_neck, past_shoulders), 0.09, -0.09)
    # The outline that shows is carried on into the hole, where it gives way to the usual one.
    sure = np.maximum(known, ramp(matte.head, 0.5, 0.2))
    near, seen = (cv2.GaussianBlur(layer, (0, 0), 0.8, sigmaY=2) for layer in (sure, sure * matte.person))
    field = (seen + 0.1 * usual) / (near + 0.1)
    field = np.minimum(field, ramp(np.minimum(past_neck - 0.11, past_shoulders - 0.17), 0.07, -0.07) + known)
    # A neck goes on up behind the jaw, however wide it is.
    risen = np.minimum(field[_JAW_ROW], ramp(np.maximum(aside - 0.31 + 0.3 * (0.3 - _Y), -_Y), 0.05, -0.05))
    field = np.maximum.reduce([field, risen * (_Y[_JAW_ROW] > _Y), ramp(past_neck, 0.06, -0.12)])

    shows = known * ramp(cv2.erode(matte.person, np.ones((3, 3))), 0.5, 0.9) * ramp(_Y, 0.1, 0.3)
    clothes = spread(rgb.astype(np.float32), shows + 0.001 * known)
    is_neck = ramp(np.maximum(past_neck - 0.08, _Y - 0.68), 0.05, -0.05) * ramp(cv2.blur(shows, (7, 7)), 0.4, 0)
    colours = cv2.blendLinear(0.86 * skin, clothes, is_neck, 1 - is_neck)
    under_jaw = cv2.blur(face, (3, 5), anchor=(1, 4))
    return colours * cv2.merge([1 - depth * under_jaw for depth in _JAW_SHADOW]), field


def _shoulders_y(matte: Matte, neck_x: float) -> np.ndarray:
    """For each column. Each shoulder is measured further out than most hair reaches, and rises towards the neck."""
    body = matte.person * (1 - matte.head) * (_Y > 0)
    tops = _Y[-1, 0] - body.sum(axis=0) * stage.SPAN / stage.MATTE_PX
    outer = np.clip([tops[np.abs(_X[0] - neck_x - side) < 0.12].mean() for side in (-0.7, 0.7)], 0.2, 0.7)
    heights = outer[0] + 0.15, outer[0], outer[0] - 0.17, outer[1] - 0.17, outer[1], outer[1] + 0.15
    return np.interp(_X[0] - neck_x, (-1, -0.7, -0.2, 0.2, 0.7, 1), heights).astype(np.float32)
