"""The linear face model: what a latent means as a texture and as proportions."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch.nn import functional

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import Atlas
from streamdeid.replacers.packs.compact.light import LIGHT_PX
from streamdeid.replacers.packs.compact.population import Population
from streamdeid.vision.mesh.geometry import head_pose

TEXTURE_PX, MOTION_PX = 192, 96
EYE_STYLE_SIZE, TEETH_STYLE_SIZE = 3, 3
STYLE_SIZE = EYE_STYLE_SIZE + TEETH_STYLE_SIZE
# Below and above the mean, in standard deviations. The upper face has tighter limits, or pale brows become smudges.
_LUMA_LIMITS, _UPPER_LUMA_LIMITS, _CHROMA_LIMITS = (1.5, 1.7), (1.35, 1.1), (1.1, 1.1)
_ROOM_TO_LIGHTEN = 1.1  # round the eyes, where a dark patch passes for a shadow and a pale one glows
_SHAPE_GAIN = 1.6  # meshes lean towards the mean face, and so understate the real proportions that must be undone
_STRANGER_SHAPE_GAIN = 1.1  # with more, the optimiser draws caricatures
Limit = torch.Tensor | float


def motion_features(expression: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """What the texture and the mesh depend on apart from the person: 1, expression scores and head direction."""
    yaw, pitch = rotation[2, :2]
    return np.concatenate([[1], expression, [yaw, pitch, yaw**2]], dtype=np.float32)


def frontalise(points: np.ndarray, frontal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh turned and scaled onto the mean one, and the rotation that was undone."""
    rotation, scale = head_pose(points, frontal)
    return (points - points.mean(axis=0)) @ rotation / scale, rotation


class _BoundedLinearModel:
    """A mean picture plus a linear part that levels off, pixel by pixel, at what people really show.

    Without that, optimising away from dark brows goes on into glowing ones.
    """

    def __init__(self, mean: torch.Tensor, parts: Sequence[torch.Tensor], darkest: Limit, lightest: Limit) -> None:
        """Each part's basis is zero away from that part, so only its rows are kept."""
        self._mean, self._parts = mean.clone(), []  # a view would keep the whole basis alive
        variance = torch.zeros_like(mean)
        for basis in parts:
            variance += (own := torch.einsum("kchw,kchw->chw", basis, basis))
            top, bottom = own.sum(dim=(0, 2)).nonzero()[[0, -1], 0].tolist()
            self._parts.append(
                (
                    basis[:, :, top : bottom + 1].clone(memory_format=torch.contiguous_format),
                    (0, 0, top, mean.shape[1] - 1 - bottom),
                )
            )
        self._darkest, self._lightest = (limit * (variance.sqrt() + 1e-6) for limit in (darkest, lightest))

    def __call__(self, codes: torch.Tensor, boldness: torch.Tensor | float = 1.0) -> torch.Tensor:
        by_part = zip(codes.split([len(basis) for basis, _ in self._parts], dim=1), self._parts, strict=True)
        first, *rest = (functional.pad(torch.tensordot(own, basis, 1), padding) for own, (basis, padding) in by_part)
        personal = sum(rest, first)
        limit = torch.where(personal > 0, self._lightest, self._darkest)
        return self._mean + boldness * limit * (personal / limit).tanh()


def _luma(mean: torch.Tensor, parts: Sequence[torch.Tensor], room: float) -> _BoundedLinearModel:
    upper = mean.new_tensor(raster.ramp(raster.pixel_centres(mean.shape[-1])[1], 0.5, 0.42))
    darkest, lightest = (
        usual + upper * (high - usual) for usual, high in zip(_LUMA_LIMITS, _UPPER_LUMA_LIMITS, strict=True)
    )
    return _BoundedLinearModel(
        mean, parts, room * darkest, (room + upper * (min(room, _ROOM_TO_LIGHTEN) - room)) * lightest
    )


class MorphableModel:
    """A face is texture codes and proportion codes, each with a spread of 1 over people, then its eyes and teeth."""

    def __init__(self, arrays: Mapping[str, np.ndarray], device: torch.device) -> None:
        def pictures(name: str) -> torch.Tensor:
            scale = torch.tensor(arrays[f"{name}_scale"], device=device)
            return torch.tensor(arrays[name], device=device).float().mul_(scale[:, None, None, None])

        self.device, self.atlas = device, Atlas(arrays["frontal"], arrays["triangles"], LIGHT_PX)
        self.shape_basis = torch.tensor(arrays["shape_basis"] * _SHAPE_GAIN, device=device)  # codes x points x 3
        self._shape_motion, self._shape_encoder = arrays["shape_motion"], arrays["shape_encoder"]
        self._population, self.usual_contrast = Population(arrays), float(arrays["usual_contrast"])
        luma, chroma = pictures("luma"), pictures("chroma")  # chroma is red and blue, less the luma
        self.texture = slice(0, len(luma) - 1)
        self.shape = slice(self.texture.stop, self.texture.stop + len(self.shape_basis))
        self.eyes = slice(self.shape.stop, self.shape.stop + EYE_STYLE_SIZE)
        self.teeth = slice(self.eyes.stop, self.eyes.stop + TEETH_STYLE_SIZE)

        # A version 1 pack has one part, the whole face, and tight limits.
        sizes = np.bincount(arrays.get("part_of_code", np.zeros(len(luma), int))[self.texture]).tolist()
        room, small = float(arrays.get("room", 1)), functional.avg_pool2d(luma, TEXTURE_PX // LIGHT_PX)
        self.luma = {len(maps[0, 0]): _luma(maps[0], maps[1:].split(sizes), room) for maps in (small, luma)}
        self.chroma = _BoundedLinearModel(chroma[0], chroma[1:].split(sizes), *(room * x for x in _CHROMA_LIMITS))
        self.usual_shading = small[0, 0].cpu().numpy().copy()
        motion_luma = pictures("motion_luma")
        self.motion_luma = {side: functional.adaptive_avg_pool2d(motion_luma, side) for side in (LIGHT_PX, MOTION_PX)}
        self.motion_chroma = pictures("motion_chroma")
        self._gains = np.r_[
            np.ones(self.texture.stop), np.full(len(self.shape_basis), _STRANGER_SHAPE_GAIN / _SHAPE_GAIN)
        ]
        spreads = np.pad(arrays["stranger_spreads"] * self._gains[:, None], ((0, 0), *[(0, STYLE_SIZE)] * 2))
        self._spreads = torch.tensor(spreads, dtype=torch.float32, device=device)
        self._caution = self._spreads.new_tensor(np.pad(self._population.caution, (0, STYLE_SIZE)))

    def usual_codes(self, maleness: float, age: float) -> np.ndarray:
        return self._population.usual(maleness, age)

    def sample_offset(self, maleness: float, random: np.random.Generator) -> np.ndarray:
        """A stranger's texture and proportions, less the usual ones."""
        return self._population.offset(maleness, random) * self._gains

    def codes(self, steering: torch.Tensor, drawn: torch.Tensor, maleness: torch.Tensor) -> torch.Tensor:
        """Steering moves a face only as its gender varies, which keeps it from giving a woman stubble."""
        as_woman, as_man = (steering @ spread.T for spread in self._spreads)
        return drawn + as_woman.lerp(as_man, maleness**self._caution)

    def usual_shape(self, motion: np.ndarray) -> np.ndarray:
        """The mean frontal mesh, with this expression."""
        return (motion @ self._shape_motion).reshape(-1, 3)

    def codes_of_mesh(self, points: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """What a real mesh already holds: its proportions, with expression and pose taken out, and no texture."""
        shape = (frontalise(points, self.atlas.frontal)[0] - self.usual_shape(motion)).ravel()
        return np.r_[np.zeros(self.texture.stop), (self._shape_encoder @ shape).clip(-2.5, 2.5)]
