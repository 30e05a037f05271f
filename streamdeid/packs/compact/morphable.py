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


def motion_features(expression: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """What the texture and the mesh depend on apart from the person: 1, expression scores and head direction."""
    yaw, pitch = rotation[2, :2]
    return np.r_[1, expression, yaw, pitch, yaw**2].astype(np.float32)


def frontalise(points: np.ndarray, frontal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh turned and scaled onto the mean one, and the rotation that was undone."""
    rotation, scale = head_pose(points, frontal)
    return (points - points.mean(axis=0)) @ rotation / scale, rotation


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
        # Rows: the motion features, then the texture coefficients.
        luma = tensor("luma") * tensor("luma_scale")[:, None, None, None]
        self._luma = {side: functional.adaptive_avg_pool2d(luma, side).flatten(1) for side in TEXTURE_LEVELS_PX}
        self._chroma = tensor("chroma") * tensor("chroma_scale")[:, None, None, None]
        self.texture_size = len(luma) - len(self._shape_motion)

    def stranger(self, male: bool, random: np.random.Generator) -> np.ndarray:
        """A draw from the fitted people of one gender, kept off the distribution's ugly tails."""
        draw = np.clip(random.standard_normal(self._spreads.shape[2]), -2, 2)
        return self._means[int(male)] + 0.85 * self._spreads[int(male)] @ draw

    def proportions(self, points: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """A real mesh's proportion coefficients, with its expression and pose taken out."""
        return self._shape_encoder @ (frontalise(points, self.frontal)[0].ravel() - motion @ self._shape_motion)

    def texture(self, latent: torch.Tensor, motion: torch.Tensor, side_px: int, colourfulness: float) -> torch.Tensor:
        """3 x side x side: log RGB detail, without light."""
        coefficients = torch.cat([motion, latent[: self.texture_size]])
        luma = (coefficients @ self._luma[side_px]).view(1, side_px, side_px)
        chroma = (coefficients @ self._chroma.flatten(1)).view(1, *self._chroma.shape[1:]) * colourfulness
        red, blue = functional.interpolate(chroma, size=side_px, mode="bilinear")[0]
        return luma + torch.stack([red, -(LUMA[0] * red + LUMA[2] * blue) / LUMA[1], blue])
