"""Draw the README's street, since no photo of one may ship with the project."""

import numpy as np
from PIL import Image, ImageDraw

from pipelines.training.people.drawn_plates import draw_plate

WIDTH_PX, HEIGHT_PX = 640, 520
_OVERSAMPLING = 3  # Pillow draws without anti-aliasing


class Pen:
    """Draws in units of `unit_px`, counted from `origin_px`. Each shape takes x, y, x, y and so on."""

    def __init__(self, image: Image.Image, origin_px: tuple[int, int] = (0, 0), unit_px: float = 1) -> None:
        self._draw = ImageDraw.Draw(image)
        self._origin, self._unit = np.array(origin_px) * _OVERSAMPLING, unit_px * _OVERSAMPLING

    def _placed(self, points: tuple[float, ...]) -> list[float]:
        return (np.reshape(points, (-1, 2)) * self._unit + self._origin).ravel().tolist()

    def box(self, colour: str, *corners: float, radius: float = 0) -> None:
        self._draw.rounded_rectangle(self._placed(corners), radius * self._unit, colour)

    def oval(self, colour: str, *corners: float) -> None:
        self._draw.ellipse(self._placed(corners), colour)

    def polygon(self, colour: str, *points: float) -> None:
        self._draw.polygon(self._placed(points), colour)

    def stroke(self, colour: str, *points: float, width: float) -> None:
        self._draw.line(self._placed(points), colour, round(width * self._unit))
        for x, y in np.reshape(points, (-1, 2)):
            self.oval(colour, x - width / 2, y - width / 2, x + width / 2, y + width / 2)


def draw_street() -> np.ndarray:
    """RGB: house fronts, three people on the pavement, and a car seen from behind."""
    image = Image.new("RGB", (WIDTH_PX * _OVERSAMPLING, HEIGHT_PX * _OVERSAMPLING), "#cfe2ee")
    _draw_houses_and_road(Pen(image))
    _draw_walker(Pen(image, (322, 170), 0.95), coat="#3f7a5a", trousers="#33363d", skin="#8a5a3c", hair="#1d1714")
    _draw_walker(Pen(image, (72, 215), 1.5), coat="#b5482f", trousers="#2f4160", skin="#e2b08c", hair="#5a3a22")
    _draw_walker(Pen(image, (205, 190), 1.2), coat="#d9a938", trousers="#4a4038", skin="#c8936c", hair="#2a201b")
    _draw_car(Pen(image, (500, 255)))
    street = np.array(image.reduce(_OVERSAMPLING))
    plate = Image.fromarray(draw_plate(4.4, np.random.default_rng(1)))
    street[366:388, 452:548] = plate.resize((96, 22), Image.Resampling.LANCZOS)
    return street


def _draw_houses_and_road(pen: Pen) -> None:
    for left, top, wall in [(0, 0, "#d9c7ad"), (160, 30, "#c9d0cf"), (320, 10, "#d4ab94"), (480, 45, "#e3dac2")]:
        pen.box(wall, left, top, left + 160, 300)
        pen.box("#8c8178", left, top, left + 160, top + 7)
        for x in range(left + 16, left + 140, 48):
            for y in range(top + 28, 150, 72):
                pen.box("#f4f1ea", x, y, x + 32, y + 46)
                pen.box("#8fa6b5", x + 3, y + 3, x + 29, y + 43)
        pen.box("#a9bac2", left + 16, 210, left + 96, 275)
        pen.box("#9a8672", left + 112, 210, left + 144, 300)
    pen.box("#c4c0b8", 0, 300, WIDTH_PX, HEIGHT_PX)
    pen.polygon("#e0ddd6", 372, 314, WIDTH_PX, 314, WIDTH_PX, HEIGHT_PX, 262, HEIGHT_PX)
    pen.polygon("#73767b", 378, 319, WIDTH_PX, 319, WIDTH_PX, HEIGHT_PX, 278, HEIGHT_PX)
    for left in range(310, WIDTH_PX, 76):
        pen.polygon("#e9e7e1", left + 12, 478, left + 52, 478, left + 44, HEIGHT_PX, left - 4, HEIGHT_PX)


def _draw_walker(pen: Pen, *, coat: str, trousers: str, skin: str, hair: str) -> None:
    """In centimetres, from the top of the head."""
    pen.oval("#a8a49c", -28, 168, 28, 180)
    for leg in [(-8, 90, -10, 128, -13, 165), (8, 90, 11, 126, 9, 160)]:
        pen.stroke(trousers, *leg, width=14)
        pen.oval("#222222", leg[4] - 8, leg[5] + 2, leg[4] + 7, leg[5] + 11)
    pen.box(skin, -4, 20, 4, 34)
    for arm in [(-17, 37, -24, 62, -24, 84), (17, 37, 24, 62, 22, 82)]:
        pen.stroke(skin, arm[4], arm[5], arm[4], arm[5] + 8, width=7)
        pen.stroke(coat, *arm, width=10)
    pen.polygon(coat, -6, 29, 0, 34, 6, 29, 19, 33, 16, 66, 18, 96, -18, 96, -16, 66, -19, 33)
    pen.polygon("#eeeae2", -5, 30, 0, 34, 5, 30, 3, 94, -3, 94)
    pen.oval(hair, -10.5, -1, 10.5, 21)
    pen.oval(skin, -8.5, 4, 8.5, 27)
    pen.oval(hair, -9, 0, 8, 9)
    for x in (-3.6, 3.6):
        pen.oval("#2a201b", x - 1.2, 13, x + 1.2, 15)
    pen.stroke("#8f4a40", -2.6, 21, 0, 21.8, 2.6, 21, width=0.9)


def _draw_car(pen: Pen) -> None:
    """From the middle of the roof."""
    pen.oval("#4f5155", -128, 172, 128, 202)
    pen.stroke("#2d5b8f", -90, 72, -70, 10, 70, 10, 90, 72, width=18)
    pen.polygon("#2d5b8f", -90, 72, -70, 10, 70, 10, 90, 72)
    pen.polygon("#26323c", -80, 62, -65, 14, 65, 14, 80, 62)
    for x in (-84, 84):
        pen.box("#1b1b1d", x - 18, 140, x + 18, 192, radius=8)
        pen.oval("#2d5b8f", 1.28 * x - 13, 50, 1.28 * x + 13, 66)
    pen.box("#33679f", -110, 66, 110, 160, radius=20)
    pen.box("#24282d", -108, 144, 108, 168, radius=9)
    pen.box("#264d78", -56, 105, 56, 138, radius=4)
    for x in (-83, 83):
        pen.box("#b9262a", x - 22, 82, x + 22, 102, radius=6)
