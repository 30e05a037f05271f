"""For `--region head`: a stranger's hair, ears and outline."""

import numpy as np

from streamdeid.core.patches import Patch
from streamdeid.replacers.packs.compact.atlas import Atlas
from streamdeid.replacers.packs.compact.head import hair
from streamdeid.replacers.packs.compact.head.hair import RADIUS_PER_BOX, STYLE_SIZE
from streamdeid.replacers.packs.compact.observation import CompactObservation

__all__ = ["RADIUS_PER_BOX", "STYLE_SIZE", "Heads"]


class Heads:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas

    def observe(self, seen: CompactObservation, previous: CompactObservation | None) -> CompactObservation:
        """Once for each face and frame, before the stranger is known."""
        return hair.without_hair(seen, self._atlas)

    def sample_style(
        self, seen: CompactObservation, maleness: float, age: float, random: np.random.Generator
    ) -> np.ndarray:
        """STYLE_SIZE numbers, which are all that a track keeps of its stranger's hair."""
        return hair.sample_style(maleness, random)

    def draw(self, seen: CompactObservation, style: np.ndarray) -> tuple[CompactObservation, np.ndarray]:
        """The observation with a new head in its surroundings, and how opaque that is over them."""
        return hair.draw_hair(seen, style)

    def patch(self, face: Patch, with_head: CompactObservation, opacity: np.ndarray) -> Patch:
        """One patch for the whole head, from the face that was drawn on `with_head`."""
        return hair.head_patch(face, with_head, opacity)
