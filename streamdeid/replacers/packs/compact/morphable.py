"""The linear face model: what a latent means as a texture and as proportions."""

from collections.abc import Mapping

import numpy as np
import torch
from torch.nn import functional

from streamdeid.replacers.packs.compact.atlas import Atlas
from streamdeid.replacers.packs.compact.light import LIGHT_PX
from streamdeid.replacers.packs.compact.population import Population
from streamdeid.replacers.packs.compact.textures import StoredPictures, TextureModel
from streamdeid.vision.mesh.geometry import head_pose

TEXTURE_PX, MOTION_PX = 192, 96
EYE_STYLE_SIZE, TEETH_STYLE_SIZE = 3, 3
STYLE_SIZE = EYE_STYLE_SIZE + TEETH_STYLE_SIZE
_SHAPE_GAIN = 1.6  # meshes lean towards the mean face, and so understate the real proportions that must be undone
_STRANGER_SHAPE_GAIN = 1.1  # with more, the optimiser draws caricatures


def motion_features(expression: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """What the texture and the mesh depend on apart from the person: 1, expression scores and head direction."""
    yaw, pitch = rotation[2, :2]
    return np.concatenate([[1], expression, [yaw, pitch, yaw**2]], dtype=np.float32)


def frontalise(points: np.ndarray, frontal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh turned and scaled onto the mean one, and the rotation that was undone."""
    rotation, scale = head_pose(points, frontal)
    return (points - points.mean(axis=0)) @ rotation / scale, rotation


class MorphableModel:
    """A face is texture codes and proportion codes, each with a spread of 1 over people, then its eyes and teeth."""

    def __init__(self, arrays: Mapping[str, np.ndarray], device: torch.device) -> None:
        luma, chroma, motion_luma, motion_chroma = (
            StoredPictures(arrays[name], arrays[f"{name}_scale"])
            for name in ("luma", "chroma", "motion_luma", "motion_chroma")
        )
        self.device, self.atlas = device, Atlas(arrays["frontal"], arrays["triangles"], LIGHT_PX)
        self.shape_basis = torch.tensor(arrays["shape_basis"] * _SHAPE_GAIN, device=device)  # codes x points x 3
        self._shape_motion, self._shape_encoder = arrays["shape_motion"], arrays["shape_encoder"]
        self._population, self.usual_contrast = Population(arrays), float(arrays["usual_contrast"])
        self.texture = slice(0, len(luma.levels) - 1)
        self.shape = slice(self.texture.stop, self.texture.stop + len(self.shape_basis))
        self.eyes = slice(self.shape.stop, self.shape.stop + EYE_STYLE_SIZE)
        self.teeth = slice(self.eyes.stop, self.eyes.stop + TEETH_STYLE_SIZE)

        # A version 1 pack has one part, the whole face, and tight limits.
        sizes = np.bincount(arrays.get("part_of_code", np.zeros(self.texture.stop, int))[self.texture]).tolist()
        self.luma, self.coarse = TextureModel.fine_and_coarse(luma, chroma, sizes, float(arrays.get("room", 1)), device)
        self.usual_shading = self.coarse.mean[0].cpu().numpy()
        creases = motion_luma.tensor(device)
        self.motion_luma = {LIGHT_PX: functional.adaptive_avg_pool2d(creases, LIGHT_PX), MOTION_PX: creases}
        self.motion_chroma = motion_chroma.tensor(device)
        self._gains = np.r_[
            np.ones(self.texture.stop), np.full(len(self.shape_basis), _STRANGER_SHAPE_GAIN / _SHAPE_GAIN)
        ]
        spreads = np.pad(arrays["stranger_spreads"] * self._gains[:, None], ((0, 0), *[(0, STYLE_SIZE)] * 2))
        self._spreads = torch.tensor(np.concatenate(spreads), dtype=torch.float32, device=device)
        self._caution = self._spreads.new_tensor(np.pad(self._population.caution, (0, STYLE_SIZE)))

    def usual_codes(self, maleness: float, age: float) -> np.ndarray:
        return self._population.usual(maleness, age)

    def sample_offset(self, maleness: float, random: np.random.Generator) -> np.ndarray:
        """A stranger's texture and proportions, less the usual ones."""
        return self._population.offset(maleness, random) * self._gains

    def codes(self, steering: torch.Tensor, drawn: torch.Tensor, maleness: torch.Tensor) -> torch.Tensor:
        """Steering moves a face only as its gender varies, which keeps it from giving a woman stubble."""
        as_woman, as_man = functional.linear(steering, self._spreads).chunk(2, dim=-1)
        return drawn + as_woman.lerp(as_man, maleness**self._caution)

    def usual_shape(self, motion: np.ndarray) -> np.ndarray:
        """The mean frontal mesh, with this expression."""
        return (motion @ self._shape_motion).reshape(-1, 3)

    def codes_of_mesh(self, points: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """What a real mesh already holds: its proportions, with expression and pose taken out, and no texture."""
        shape = (frontalise(points, self.atlas.frontal)[0] - self.usual_shape(motion)).ravel()
        return np.r_[np.zeros(self.texture.stop), (self._shape_encoder @ shape).clip(-2.5, 2.5)]
