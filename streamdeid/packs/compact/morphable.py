"""The linear face model: what a latent means as a texture and as proportions."""

from collections.abc import Mapping

import numpy as np
import torch
from torch.nn import functional

from streamdeid.packs.compact.geometry import head_pose

LOG_OFFSET = 0.06  # textures are log(value + offset), in which light is a sum; the offset tames shadow noise
LIGHT_SIGMA = 0.065  # of the window's side: anything wider is light, anything finer is the face
LUMA = (0.299, 0.587, 0.114)
TEXTURE_LEVELS_PX = (48, 64, 96, 192)
_LUMA_LIMITS, _CHROMA_LIMITS = (2.0, 1.5), (1.2, 1.2)  # below and above the mean, in standard deviations


def motion_features(expression: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """What the texture and the mesh depend on apart from the person: 1, expression scores and head direction."""
    yaw, pitch = rotation[2, :2]
    return np.r_[1, expression, yaw, pitch, yaw**2].astype(np.float32)


def frontalise(points: np.ndarray, frontal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh turned and scaled onto the mean one, and the rotation that was undone."""
    rotation, scale = head_pose(points, frontal)
    return (points - points.mean(axis=0)) @ rotation / scale, rotation


class _Channels:
    """A linear picture whose personal part levels off, pixel by pixel, at what people really show.

    Without that, optimising away from dark brows goes on into glowing ones.
    """

    def __init__(self, basis: torch.Tensor, motions: int, darkest: float, lightest: float) -> None:
        self._shape = basis.shape[1:]
        self._by_motion, self._by_person = basis.flatten(1).tensor_split([motions])
        spread = self._by_person.norm(dim=0) + 1e-6
        self._darkest, self._lightest = darkest * spread, lightest * spread

    def __call__(self, motion: torch.Tensor, person: torch.Tensor) -> torch.Tensor:
        personal = person @ self._by_person
        limit = torch.where(personal > 0, self._lightest, self._darkest)
        return (motion @ self._by_motion + limit * (personal / limit).tanh()).view(self._shape)


class MorphableModel:
    """A latent is texture coefficients, then proportion coefficients, each with a spread of 1 over people."""

    def __init__(self, arrays: Mapping[str, np.ndarray], device: torch.device) -> None:
        def tensor(name: str) -> torch.Tensor:
            return torch.tensor(arrays[name], dtype=torch.float32, device=device)

        self.device = device
        self.frontal, self.triangles = arrays["frontal"], arrays["triangles"]
        self.texture_points = tensor("texture_points")
        self.mattes = tensor("mattes")  # where the face is drawn, where it is bare skin, and its core
        self.shape_basis = tensor("shape_basis")  # proportions x points x 3
        self._shape_motion, self._shape_encoder = arrays["shape_motion"], arrays["shape_encoder"]
        self._means, self._spreads = arrays["stranger_means"], arrays["stranger_spreads"]
        self.usual_contrast = float(arrays["usual_contrast"])
        motions = len(self._shape_motion)
        luma, chroma = (tensor(name) * tensor(f"{name}_scale")[:, None, None, None] for name in ("luma", "chroma"))
        self._luma = {
            side: _Channels(functional.adaptive_avg_pool2d(luma, side), motions, *_LUMA_LIMITS)
            for side in TEXTURE_LEVELS_PX
        }
        self._chroma = _Channels(chroma, motions, *_CHROMA_LIMITS)
        self.texture_size = len(luma) - motions

    def stranger(self, maleness: float, random: np.random.Generator) -> np.ndarray:
        """A draw from the fitted women (0), men (1) or between, kept off the distribution's ugly tails."""
        draw = np.clip(random.standard_normal(self._spreads.shape[2]), -2, 2)
        return np.array([1 - maleness, maleness]) @ (self._means + 0.85 * self._spreads @ draw)

    def proportions(self, points: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """A real mesh's proportion coefficients, with its expression and pose taken out."""
        return self._shape_encoder @ (frontalise(points, self.frontal)[0].ravel() - motion @ self._shape_motion)

    def texture(self, latent: torch.Tensor, motion: torch.Tensor, side_px: int, colourfulness: float) -> torch.Tensor:
        """3 x side x side: log RGB detail, without light."""
        luma = self._luma[side_px](motion, latent[: self.texture_size])
        chroma = self._chroma(motion, latent[: self.texture_size])[None] * colourfulness
        red, blue = functional.interpolate(chroma, size=side_px, mode="bilinear")[0]
        return luma + torch.stack([red, -(LUMA[0] * red + LUMA[2] * blue) / LUMA[1], blue])
