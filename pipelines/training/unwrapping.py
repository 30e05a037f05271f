"""Turn portraits into rows of texture, as the generator's fit needs them."""

from collections.abc import Iterable

import cv2
import numpy as np
import torch

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LUMA, Atlas
from streamdeid.replacers.packs.compact.footage_stats import contrast_of
from streamdeid.replacers.packs.compact.light import LIGHT_PX, estimate_light
from streamdeid.replacers.packs.compact.morphable import TEXTURE_PX


def _shrunk(maps: np.ndarray) -> np.ndarray:
    return np.array([cv2.resize(layer, (LIGHT_PX, LIGHT_PX), interpolation=cv2.INTER_AREA) for layer in maps])


class Unwrapper:
    def __init__(self, frontal: np.ndarray, triangles: np.ndarray) -> None:
        self._fine, self._coarse = (Atlas(frontal, triangles, side) for side in (TEXTURE_PX, LIGHT_PX))
        mouth, eyes = self._fine.region("mouth"), self._fine.region("left_eye", "right_eye")
        self._openings = mouth + eyes
        self._holes = (3.0 * raster.blur(mouth, 0.005) + 1.3 * raster.blur(eyes, 0.005)).clip(max=1)
        self._taper = np.maximum(self._fine.drawn**2, self._fine.core) * (self._fine.depth > 0)

    def rows(self, pictures: Iterable[np.ndarray], points: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
        """Per face: its log luma and then its chroma, without light; and its contrast."""
        rows, contrasts = zip(*(self._row(*pair) for pair in zip(pictures, points, strict=True)), strict=True)
        return torch.from_numpy(np.stack(rows)), np.array(contrasts)

    def folds(self) -> torch.Tensor:
        """A row that is 1 on the luma of the lower cheeks, which a smile creases."""
        x, y = raster.pixel_centres(TEXTURE_PX)
        cheeks = raster.ramp(y, 0.45, 0.55) * raster.ramp(np.abs(x - 0.5), 0.06, 0.12)
        cheeks *= 1 - self._fine.features(0.012)
        return torch.tensor(np.pad(cheeks.ravel(), (0, 2 * LIGHT_PX**2)), dtype=torch.float32)

    def _row(self, picture: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, float]:
        log, visibility = self._fine.unwrap(np.asarray(picture), points)
        light, skin = estimate_light(self._coarse, small := _shrunk(log), _shrunk(visibility[None])[0])
        detail = log - raster.blur(light, 0.5 / LIGHT_PX, TEXTURE_PX)
        # Teeth, eyeballs and the rim are painted out, so that none is baked into lips, lids or cheeks.
        filling = raster.weighted_blur(detail, (1 - self._holes) ** 4, 0.012) - 0.25 * self._openings
        detail = (detail + self._holes * (filling - detail)) * self._taper
        luma = np.tensordot(LUMA, detail, 1)
        row = np.concatenate([luma.ravel(), _shrunk(detail[[0, 2]] - luma).ravel()], dtype=np.float32)
        return row, contrast_of(self._coarse, small - skin)

    @staticmethod
    def is_bare(rows: torch.Tensor, share: float) -> np.ndarray:
        """Glasses put edges across the nose and the cheekbones, and fringes put them on the forehead."""

        def part(x: tuple[float, float], y: tuple[float, float]) -> torch.Tensor:
            (left, right), (top, bottom) = np.multiply([x, y], TEXTURE_PX).astype(int)
            return rows[:, : TEXTURE_PX**2].view(-1, TEXTURE_PX, TEXTURE_PX)[:, top:bottom, left:right]

        places = [((0.46, 0.54), (0.24, 0.40)), ((0.2, 0.38), (0.42, 0.52)), ((0.62, 0.8), (0.42, 0.52))]
        bare = torch.ones(len(rows), dtype=torch.bool)
        for x, y in [*places, ((0.22, 0.78), (0.09, 0.17))]:
            edges = part(x, y).diff(n=2, dim=1).square().mean(dim=(1, 2))
            bare &= edges < edges.quantile(share)
        temples = part((0.12, 0.88), (0.06, 0.18)).square().mean(dim=(1, 2))
        return (bare & (temples < temples.quantile(0.85))).numpy()
