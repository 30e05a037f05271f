"""Lines of text, as on signs, badges and screens."""

from dataclasses import replace

import cv2
import numpy as np

from streamdeid.core.boxes import OUTWARD, areas
from streamdeid.core.regions import Region
from streamdeid.core.shapes import whole_pixels
from streamdeid.targets import Target
from streamdeid.vision.finder import Finder, Picture, Search
from streamdeid.vision.mattes import blank_matte, to_matte
from streamdeid.vision.text import TextDetector
from streamdeid.vision.toolbox import Toolbox
from streamdeid.vision.tracker import WEAK_SHARE, Rules
from streamdeid.vision.zones import zone_mask

TEXT = "text"
_RULES = Rules(by_axis=True)
_RIM_PX = 2.0
_EXEMPT_SHARE = 0.8  # of a line that must lie in an exempt zone. Its box is a little larger than its letters
_SLANTED_FILL = 0.7  # a line that fills less of its box gets a matte


def _detector(tools: Toolbox) -> TextDetector:
    return tools.load("text_detector", lambda: TextDetector(WEAK_SHARE * TextDetector.sure_score))


class TextFinder(Finder):
    def __init__(self, search: Search) -> None:
        self._detector, self._exempt_zones = _detector(search.tools), search.settings.text_exempt_zones
        super().__init__(search.tracker(search.sure_score(self._detector.sure_score), _RULES))

    def detect(self, picture: Picture) -> list[Region]:
        exempt = zone_mask(self._exempt_zones, (picture.rgb.shape[1], picture.rgb.shape[0]))
        lines = [_line(*pair) for pair in self._detector.detect(picture.rgb)]
        return [
            replace(line, box_px=line.box_px + OUTWARD * _RIM_PX)
            for line in lines
            if not _is_exempt(line.box_px, exempt)
        ]


def _is_exempt(box_px: np.ndarray, exempt: np.ndarray) -> bool:
    left, top, right, bottom = whole_pixels(box_px, (exempt.shape[1], exempt.shape[0]))
    return bool(exempt[top:bottom, left:right].sum() >= _EXEMPT_SHARE * areas(box_px))


def _line(corners_px: np.ndarray, score: float) -> Region:
    box_px = np.r_[corners_px.min(axis=0), corners_px.max(axis=0) + 1]
    matte = blank_matte(box_px)
    cv2.fillConvexPoly(matte, np.rint(to_matte(corners_px, box_px, matte)).astype(np.int32), 1)
    return Region(box_px, 0.0, float(score), kind=TEXT, matte=matte > 0 if matte.mean() < _SLANTED_FILL else None)


class Text(Target):
    noun = "line of text"
    always_solid = True  # a blur or a mosaic of text can be read

    def load(self, tools: Toolbox) -> None:
        _detector(tools)

    def finder(self, search: Search) -> Finder:
        return TextFinder(search)


TARGET = Text()
