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
        mouth = self._fine.region("mouth")
        eyes = raster.ramp(np.min(self._fine.eye_depths(*raster.pixel_centres(TEXTURE_PX)), axis=0), -0.003, 0.003)
        self._openings = mouth + eyes
        self._holes = (3.0 * raster.blur(mouth, 0.005) + eyes).clip(max=1)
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

    def parts(self) -> dict[str, torch.Tensor]:
        """Rows that add up to 1: how much of each texel belongs to each part of the face."""
        x, y = raster.pixel_centres(TEXTURE_PX)
        aside = np.abs(x - 0.5)
        areas = {
            "brows": raster.ramp(raster.blur(self._fine.region("left_brow", "right_brow"), 0.025), 0.03, 0.3),
            "eyes": raster.ramp(np.hypot((aside - 0.18) / 0.15, (y - 0.325) / 0.1), 1.15, 0.75),
            "lips": raster.ramp(raster.blur(self._fine.region("lips"), 0.015), 0.03, 0.35),
            "nose": raster.ramp(
                np.hypot(aside / np.interp(y, (0.36, 0.54), (0.09, 0.16)), (y - 0.47) / 0.16), 1.1, 0.8
            ),
            "skin": np.ones_like(x),
        }
        free, rows = np.ones_like(x), {}
        for name, area in areas.items():
            own, free = free * area, free * (1 - area)
            rows[name] = torch.tensor(np.r_[own.ravel(), _shrunk(np.array([own, own])).ravel()], dtype=torch.float32)
        return rows

    def with_level_brows(self, rows: torch.Tensor) -> torch.Tensor:
        """Each brow moved onto the mean one. What the mesh leaves of its slant would be a frown that never goes."""
        x, y = raster.pixel_centres(TEXTURE_PX)
        near = raster.ramp(raster.blur(self._fine.region("left_brow", "right_brow"), 0.025), 0.03, 0.25)
        ends = np.array([near * np.exp(-np.square((np.abs(x - 0.5) - at) / 0.06) / 2) for at in (0.09, 0.19, 0.29)])
        level = rows.clone()
        lumas = level.numpy()[:, : TEXTURE_PX**2].reshape(-1, TEXTURE_PX, TEXTURE_PX)
        usual = raster.blur(lumas.mean(axis=0), 0.012)
        known = np.array([*(ends * np.gradient(usual, axis=0)), *(ends * usual), *ends]).reshape(9, -1)
        solver = np.linalg.pinv(known)
        for row, luma in zip(level.numpy(), lumas, strict=True):
            rises = (raster.blur(luma, 0.012).ravel() @ solver).reshape(3, 3)
            moved = np.tensordot((rises[0] / rises[1].clip(min=0.6)).clip(-4, 4), ends, 1)
            places = (axis.astype(np.float32) for axis in (x * TEXTURE_PX - 0.5, y * TEXTURE_PX - 0.5 - moved))
            row[: TEXTURE_PX**2] = cv2.remap(luma, next(places), next(places), cv2.INTER_CUBIC).ravel()
        return level

    def with_clear_brows(self, rows: torch.Tensor) -> torch.Tensor:
        """Faint brows take on some of the mean ones. Drawn as they are, they look like smudges."""
        brows, part = self._fine.region("left_brow", "right_brow"), self.parts()["brows"]
        edges = torch.tensor(np.pad((brows - raster.blur(brows, 0.02)).ravel(), (0, 2 * LIGHT_PX**2)))
        darkness = -rows @ edges
        lacking = (darkness.quantile(0.45) - darkness).clamp(min=0) / (darkness.quantile(0.85) - darkness).clamp(
            min=1e-6
        )
        clear = rows[darkness > darkness.quantile(0.7)].mean(dim=0)
        return rows + lacking[:, None] * part * (clear - rows)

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
