"""Everything about a face that comes from the frame and not from the latent: pose, expression and light."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch

from streamdeid.packs.compact import raster
from streamdeid.packs.compact.geometry import Window, head_pose, transform
from streamdeid.packs.compact.mesh import Mesh, Surroundings
from streamdeid.packs.compact.morphable import LIGHT_SIGMA, LOG_OFFSET, LUMA, MorphableModel, motion_features
from streamdeid.packs.compact.topology import PARTS

MAP_PX = 112
REACH_PX = 28


@dataclass(frozen=True)
class CompactObservation:
    """Maps are C x side x side, over the window."""

    mesh: Mesh
    window: Window
    surroundings: Surroundings
    points: torch.Tensor  # N x 2, in the window
    projection: torch.Tensor  # 3 x 2, from the frontal mesh's axes to the window's
    facing: np.ndarray
    motion: np.ndarray
    real: torch.Tensor  # RGB in [0, 1]
    maps: torch.Tensor  # texture coordinates (2), log light (3), the new face's matte, the openings' matte
    reach: torch.Tensor  # 1 on the face, falling to 0 where new proportions stop moving the surroundings
    contrast: float
    colourfulness: float


def observe(model: MorphableModel, surroundings: Surroundings, mesh: Mesh) -> CompactObservation:
    window, device = mesh.window, model.device
    points = transform(mesh.points_px, cv2.invertAffineTransform(window.to_picture))
    rotation, scale = head_pose(points, model.frontal)
    real = torch.as_tensor(surroundings.cut(window, MAP_PX), device=device).permute(2, 0, 1) / 255
    coordinates, covered = raster.interpolate(points, model.triangles, model.texture_points, MAP_PX)
    drawn, skin, core = (raster.sample(model.mattes, coordinates.permute(1, 2, 0)) * covered).split(1)

    log, skin, core_small = (_halve(maps) for maps in ((real + LOG_OFFSET).log(), skin, core))
    light = raster.weighted_blur(log, skin, LIGHT_SIGMA)
    # Hair, frames and hands would darken the light, so look again without whatever is unlike the skin.
    light = raster.weighted_blur(log, skin * _likeness(log - light, 0.3), LIGHT_SIGMA)
    detail = log - light
    luma = torch.einsum("c,chw->hw", real.new_tensor(LUMA), detail)
    strength = (raster.blur(luma, 0.02).abs() * core_small).sum() / core_small.sum()
    saturation = ((light.amax(dim=0) - light.amin(dim=0)) * core_small).sum() / core_small.sum()

    # Outside the features, what is not skin stays in front. The mesh's silhouette is feathered, for turned heads.
    in_front = 1 - raster.blur(_likeness(detail, 0.45), 0.012, MAP_PX)
    silhouette = (raster.blur(covered, 0.012) * 2.2 - 1.2).clamp(min=0)
    matte = drawn * silhouette * (1 - in_front * (1 - core))
    loops = [points[PARTS[part]] for part in ("left_eye", "right_eye", "mouth")]
    openings = torch.as_tensor(raster.polygons(loops, 2 * MAP_PX), device=device)[None]
    openings = (1.8 * raster.blur(_halve(openings), 0.004)).clamp(max=1)
    return CompactObservation(
        mesh=mesh,
        window=window,
        surroundings=surroundings,
        points=real.new_tensor(points[:, :2]),
        projection=real.new_tensor(scale * rotation[:2].T),
        facing=rotation[2],
        motion=motion_features(mesh.expression, rotation),
        real=real,
        maps=torch.cat([coordinates, raster.blur(light, 0.012, MAP_PX), matte, openings]),
        reach=(2.3 * raster.blur(covered, 0.045, REACH_PX) - 0.1).clamp(0, 1),
        contrast=float((strength / model.usual_contrast).clamp(0.45, 1.1)),
        colourfulness=float((saturation / 0.3).clamp(max=1)),
    )


def _halve(maps: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.avg_pool2d(maps, 2)


def _likeness(difference: torch.Tensor, tolerance: float) -> torch.Tensor:
    """1 where a log colour difference is well inside the tolerance, 0 well outside."""
    return 1 / (1 + (difference.square().mean(dim=0, keepdim=True) / tolerance**2).square())
