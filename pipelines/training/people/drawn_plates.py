"""Draw number plates in many countries' shapes, colours and scripts. The photographed ones are mostly European."""

from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

HEIGHT_PX = 48
_FONTS = ["DejaVuSans-Bold", "DejaVuSansMono-Bold", "DejaVuSansMono", "DejaVuSans", "DejaVuSerif-Bold"]
_DIGITS, _LATIN = "0123456789", "ABCDEFGHJKLMNPRSTUVWXYZ"
_SCRIPTS = [(_LATIN, _DIGITS)] * 6 + [
    ("".join(map(chr, range(0x410, 0x430))), _DIGITS),  # Cyrillic
    ("".join(map(chr, range(0x62A, 0x63A))), "".join(map(chr, range(0x660, 0x66A)))),  # Arabic
    ("".join(map(chr, range(0xE99, 0xEA0))), _DIGITS),  # Lao, which looks like Thai
]
_WHITE, _BLACK, _YELLOW = (235, 235, 230), (25, 25, 25), (235, 195, 40)
_BLUE, _GREEN, _RED = (25, 60, 170), (30, 110, 60), (175, 35, 35)
_GROUNDS_AND_INKS = [(_WHITE, _BLACK)] * 5 + [(_YELLOW, _BLACK), (_BLUE, _WHITE), (_BLACK, _WHITE), (_WHITE, _BLUE)] * 2
_GROUNDS_AND_INKS += [(_WHITE, _RED), (_WHITE, _GREEN), (_GREEN, _WHITE), (_RED, _WHITE), ((150, 225, 170), _BLACK)]


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{name}.ttf", 36)


def _line(count: int, random: np.random.Generator) -> np.ndarray:
    """The ink of one line of characters, from 0 to 255."""
    letters, digits = _SCRIPTS[random.integers(len(_SCRIPTS))]
    text = [random.choice(list(letters if random.random() < 0.45 else digits)) for _ in range(count)]
    text.insert(random.integers(1, count), random.choice([" ", "-", " ", ""]))
    image = Image.new("L", (50 * (count + 2), 60))
    ImageDraw.Draw(image).text((45, 5), "".join(text), 255, _font(random.choice(_FONTS)))
    ink = np.array(image)
    if random.random() < 0.25:  # strokes that pass for a Chinese, Japanese or Korean character
        for start in random.integers((14, 13), (36, 38), (7, 2)):
            end = (start + random.permutation([int(random.integers(-20, 20)), 0])).clip((12, 12), (40, 39))
            cv2.line(ink, start.tolist(), end.tolist(), 255, 2)
    left, top, width, height = cv2.boundingRect(ink)
    return ink[top : top + height, left : left + width]


def draw_plate(aspect: float, random: np.random.Generator) -> np.ndarray:
    """RGB, `aspect` times as wide as it is high."""
    width = round(HEIGHT_PX * aspect)
    ground, colour = np.array(_GROUNDS_AND_INKS[random.integers(len(_GROUNDS_AND_INKS))]) + random.normal(0, 9, (2, 3))
    plate = np.full((HEIGHT_PX, width, 3), ground, np.float32)
    start = 0.05
    if aspect > 2.8:
        lines = [(0.17, 0.83, int(random.integers(6, 9)))]
        if random.random() < 0.45:
            plate[:, : round(0.09 * width)], start = _BLUE, 0.12
    elif random.random() < 0.45:
        lines = [(0.09, 0.44, int(random.integers(3, 6))), (0.52, 0.91, int(random.integers(4, 7)))]
    else:  # a state's name and motto, and a painted ground
        lines = [(0.07, 0.2, 9), (0.29, 0.76, int(random.integers(5, 8))), (0.84, 0.93, 13)]
        plate += cv2.resize(random.normal(0, 18, (3, 2, 3)), (width, HEIGHT_PX))
    for top, bottom, count in lines:
        inset = 0.0 if bottom - top > 0.4 else random.uniform(0, 0.2)
        rows = slice(round(top * HEIGHT_PX), round(bottom * HEIGHT_PX))
        area = plate[rows, round((start + inset) * width) : round((0.95 - inset) * width)]
        ink = cv2.resize(_line(count, random), area.shape[1::-1], interpolation=cv2.INTER_AREA)
        area += (colour - area) * ink[..., None] / 255
    rim = colour if random.random() < 0.5 else np.full(3, random.uniform(10, 200))
    cv2.rectangle(plate, (0, 0), (width - 1, HEIGHT_PX - 1), rim.tolist(), int(random.integers(1, 5)))
    return plate.clip(0, 255).astype(np.uint8)


def paste_plate(picture: np.ndarray, box: np.ndarray, plate: np.ndarray, random: np.random.Generator) -> None:
    """In place, lit like its surroundings, and slanted as if seen from one side."""
    left, top, right, bottom = np.rint(box).astype(int).tolist()
    area = picture[max(top, 0) : bottom, max(left, 0) : right]
    height, width = area.shape[:2]
    if min(height, width) < 3:
        return
    light = np.clip(np.percentile(area, 90) / 200 + 0.15, 0.35, 1.05) * random.uniform(0.8, 1.1)
    lit = cv2.convertScaleAbs(cv2.resize(plate, (width, height), interpolation=cv2.INTER_AREA), alpha=light)
    slant = random.uniform(-0.25, 0.25) * (random.random() < 0.4)
    shear = np.array([[1, 0, 0], [slant * height / width, 1 - abs(slant), max(0, -slant) * height]])
    slanted = cv2.warpAffine(lit, shear, (width, height), area.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    area[:] = cv2.GaussianBlur(slanted, (3, 3), random.uniform(0.3, 0.9))
