"""The linear face model: what a latent means as a texture and as proportions."""

from collections.abc import Mapping

import numpy as np
import torch
from torch.nn import functional

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import Atlas
from streamdeid.replacers.packs.compact.light import LIGHT_PX
from streamdeid.vision.mesh.geometry import head_pose

TEXTURE_PX, MOTION_PX = 192, 96
# Below and above the mean, in standard deviations. The upper face has tighter limits, or pale brows become smudges.
_LUMA_LIMITS, _UPPER_LUMA_LIMITS, _CHROMA_LIMITS = (1.5, 1.7), (1.35, 1.1), (1.1, 1.1)
_SHAPE_GAIN = 1.6  # meshes lean towards the mean face, and so understate the real proportions that must be undone
_STRANGER_SHAPE_GAIN = 1.3  # with more, the optimiser draws caricatures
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

    def __init__(self, mean_and_basis: torch.Tensor, darkest: Limit, lightest: Limit) -> None:
        self._shape = mean_and_basis.shape[1:]
        self._mean, self._basis = mean_and_basis.flatten(1).tensor_split([1])
        spread = torch.einsum("kp,kp->p", self._basis, self._basis).sqrt() + 1e-6
        self._darkest, self._lightest = darkest * spread, lightest * spread

    def __call__(self, codes: torch.Tensor) -> torch.Tensor:
        personal = codes @ self._basis
        limit = torch.where(personal > 0, self._lightest, self._darkest)
        return (self._mean + limit * (personal / limit).tanh()).view(-1, *self._shape)


def _luma(mean_and_basis: torch.Tensor) -> _BoundedLinearModel:
    height = raster.pixel_centres(mean_and_basis.shape[-1])[1]
    upper = mean_and_basis.new_tensor(raster.ramp(height, 0.5, 0.42)).flatten()
    limits = (usual + upper * (high - usual) for usual, high in zip(_LUMA_LIMITS, _UPPER_LUMA_LIMITS, strict=True))
    return _BoundedLinearModel(mean_and_basis, *limits)


class MorphableModel:
    """A face is texture codes, then proportion codes, each with a spread of 1 over people."""

    def __init__(self, arrays: Mapping[str, np.ndarray], device: torch.device) -> None:
        def pictures(name: str) -> torch.Tensor:
            scale = torch.tensor(arrays[f"{name}_scale"], device=device)
            return torch.tensor(arrays[name], device=device).float().mul_(scale[:, None, None, None])

        self.device, self.atlas = device, Atlas(arrays["frontal"], arrays["triangles"], LIGHT_PX)
        self.shape_basis = torch.tensor(arrays["shape_basis"] * _SHAPE_GAIN, device=device)  # codes x points x 3
        self._shape_motion, self._shape_encoder = arrays["shape_motion"], arrays["shape_encoder"]
        self._trends, self._spreads = arrays["stranger_trends"], torch.tensor(arrays["stranger_spreads"], device=device)
        self.usual_contrast = float(arrays["usual_contrast"])
        luma = pictures("luma")
        self.luma = {LIGHT_PX: _luma(functional.avg_pool2d(luma, TEXTURE_PX // LIGHT_PX)), TEXTURE_PX: _luma(luma)}
        self.chroma = _BoundedLinearModel(pictures("chroma"), *_CHROMA_LIMITS)  # red and blue, less the luma
        motion_luma = pictures("motion_luma")
        self.motion_luma = {side: functional.adaptive_avg_pool2d(motion_luma, side) for side in (LIGHT_PX, MOTION_PX)}
        self.motion_chroma = pictures("motion_chroma")
        self.texture = slice(0, len(luma) - 1)
        self._spreads[:, self.texture.stop :] *= _STRANGER_SHAPE_GAIN / _SHAPE_GAIN
        self.shape = slice(self.texture.stop, self.texture.stop + len(self.shape_basis))

    def usual_codes(self, maleness: float, age: float) -> np.ndarray:
        """Of the fitted women (0), men (1) or between, at that age score."""
        return np.array([1 - maleness, maleness]) @ (self._trends @ (1, np.clip(age, -1.5, 1.5)))

    def sample_person(self, random: np.random.Generator) -> np.ndarray:
        return np.clip(random.standard_normal(self.shape.stop), -2, 2)  # the tails are ugly

    def codes(self, person: torch.Tensor, usual: torch.Tensor, maleness: torch.Tensor) -> torch.Tensor:
        """People vary only as their gender does, which keeps the optimiser from giving a woman stubble."""
        as_woman, as_man = (person @ spread.T for spread in self._spreads)
        return usual + as_woman.lerp(as_man, maleness)

    def codes_of_mesh(self, points: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """What a real mesh already holds: its proportions, with expression and pose taken out, and no texture."""
        shape = frontalise(points, self.atlas.frontal)[0].ravel() - motion @ self._shape_motion
        return np.r_[np.zeros(self.texture.stop), (self._shape_encoder @ shape).clip(-2.5, 2.5)]
