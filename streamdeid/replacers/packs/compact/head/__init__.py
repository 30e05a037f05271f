"""For `--region head`: take the real head out of the picture, and draw a stranger's hair, ears and outline."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from streamdeid.core.patches import Patch
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import Atlas
from streamdeid.replacers.packs.compact.head.drawing import draw_head
from streamdeid.replacers.packs.compact.head.forehead import Foreheads
from streamdeid.replacers.packs.compact.head.hair import Hair
from streamdeid.replacers.packs.compact.head.matte import MatteFinder
from streamdeid.replacers.packs.compact.head.scene import read_scene
from streamdeid.replacers.packs.compact.head.style import Wearer, style_of
from streamdeid.replacers.packs.compact.observation import MAP_PX, CompactObservation
from streamdeid.vision.mesh.fitting import Surroundings

STYLE_SIZE = len(Wearer._fields)
RADIUS_PER_BOX = 1.9  # how much of the frame round a face is needed
_SEEDS = 2**20
_MOST_HAIRS = 48  # kept at once; another is grown again


class Heads:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas, self._finder, self._foreheads = atlas, MatteFinder(), Foreheads(atlas)
        self._style, self._hair = lru_cache(_MOST_HAIRS)(style_of), lru_cache(_MOST_HAIRS)(Hair)

    def observe(self, seen: CompactObservation, previous: CompactObservation | None) -> CompactObservation:
        """Once for each face and frame, before the stranger is known."""
        seen = self._foreheads.bared(seen, previous)
        return replace(seen, head=read_scene(seen, previous.head if previous else None, self._atlas, self._finder))

    def sample_style(
        self, seen: CompactObservation, maleness: float, age: float, random: np.random.Generator
    ) -> np.ndarray:
        """STYLE_SIZE numbers, which are all that a track keeps of its stranger's hair."""
        skin_luma = max(seen.head.exposed_skin_luma, 0.15)
        return np.array(
            Wearer(float(random.integers(_SEEDS)), maleness, age, skin_luma, seen.head.behind.matte.reach())
        )

    def draw(self, seen: CompactObservation, style: np.ndarray) -> tuple[CompactObservation, Patch]:
        """The observation with a new head in its surroundings, and the layer that put it there."""
        wearer = Wearer(*style.tolist())
        chosen = self._style(wearer)
        drawing = draw_head(seen, seen.head, wearer, chosen, self._hair(chosen, seen.head.strand_scale))
        sheet, opacity, own = drawing.sheet, drawing.opacity, drawing.own

        u, v, silhouette, openings = cv2.split(seen.maps)
        fringe = cv2.blur(sheet.through(drawing.fringe, seen.window, MAP_PX), (3, 3))
        silhouette = silhouette * raster.ramp(fringe, 0.5, 0)
        # The new face is drawn later, and reads the real one where it covers all of that.
        drawn = self._atlas.drawn  # over the real fringe too
        matte = cv2.remap(drawn, u * len(drawn) - 0.5, v * len(drawn) - 0.5, cv2.INTER_LINEAR)
        spared = np.maximum(raster.ramp(matte * silhouette, 0.97, 1), cv2.dilate(openings, np.ones((3, 3))))
        if seen.occluder is not None:
            spared = np.maximum(spared, seen.occluder)
        shows = 1 - sheet.placed(spared, seen.window.to_picture, cv2.BORDER_CONSTANT)

        (left, top), (right, bottom) = (sheet.low_px, sheet.high_px) - seen.surroundings.corner_px
        real = seen.surroundings.rgb[top:bottom, left:right]
        rgb, opacity, own = (sheet.enlarged(layer) for layer in (drawing.rgb, opacity * shows, own * shows))
        around = Surroundings(raster.over(real, rgb, opacity), sheet.low_px)
        maps = cv2.merge([u, v, silhouette, openings])
        with_head = replace(seen, surroundings=around, real=around.cut(seen.window, MAP_PX), maps=maps, matte=drawn)
        return with_head, Patch(int(sheet.low_px[0]), int(sheet.low_px[1]), rgb, opacity, own)

    def patch(self, face: Patch, with_head: CompactObservation, head: Patch) -> Patch:
        """One patch for the whole head, from the face that was drawn on `with_head`."""
        rgb, alpha, own = head.rgb.copy(), head.alpha.copy(), head.face.copy()
        left, top = face.left - head.left, face.top - head.top
        at = np.s_[top : top + face.rgb.shape[0], left : left + face.rgb.shape[1]]
        under = alpha[at] * (1 - face.alpha)
        rgb[at] = cv2.blendLinear(face.rgb, rgb[at], face.alpha, under)
        alpha[at], own[at] = face.alpha + under, np.minimum(own[at] + face.face, 1)
        return Patch(head.left, head.top, rgb, alpha, own, face.halved)
