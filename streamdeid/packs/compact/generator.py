"""Draw a latent's face in an observation's pose and light."""

from collections.abc import Callable

import cv2
import numpy as np
import torch

from streamdeid.packs.compact import raster
from streamdeid.packs.compact.geometry import ARCFACE_POINTS
from streamdeid.packs.compact.morphable import LOG_OFFSET, TEXTURE_LEVELS_PX, MorphableModel
from streamdeid.packs.compact.observation import REACH_PX, CompactObservation
from streamdeid.packs.compact.topology import MOUTH_CORNERS, NOSE_TIP, PARTS, POINT_COUNT
from streamdeid.packs.pack import Patch

LARGEST_PATCH_PX = 512  # larger faces are drawn at this size and enlarged; the texture holds no more
_WARP_SIGMA = 0.04
_FREEDOM = 1.15  # meshes lean towards the mean face, and so understate how people differ
_OUTLINE_FREEDOM = 0.7  # the outline drags hair and background with it, so it moves less


class Generator:
    """`real_share` of the real face is mixed back in, which is how high similarities are reached."""

    def __init__(self, model: MorphableModel, real_share: float) -> None:
        self._model, self._new_share = model, 1 - real_share
        freedom = torch.full((POINT_COUNT, 1), _FREEDOM, device=model.device)
        freedom[PARTS["outline"]] = _OUTLINE_FREEDOM
        self._shape_basis = model.shape_basis * freedom * self._new_share
        self._to_five = torch.zeros(5, POINT_COUNT, device=model.device)
        for row, points in enumerate([PARTS["left_eye"], PARTS["right_eye"], [NOSE_TIP], *zip(MOUTH_CORNERS)]):
            self._to_five[row, list(points)] = 1 / len(points)
        self._template = self._to_five.new_tensor(ARCFACE_POINTS)
        self._warp_nodes = raster.pixel_centres(REACH_PX, REACH_PX, model.device).flatten(0, 1)

    def view(self, seen: CompactObservation, latent: torch.Tensor | None, side_px: int) -> torch.Tensor:
        """3 x side x side on the ArcFace template: the new face as a recogniser would align it, or the real one."""
        if latent is None:
            return raster.sample(seen.real, self._template_grid(seen.points, side_px))
        offsets = self._offsets(seen, latent)
        at = self._template_grid(seen.points + offsets, side_px)
        return self._draw(seen, latent, offsets, at, lambda source: raster.sample(seen.real, source), side_px)[0]

    @torch.no_grad()
    def patch(self, seen: CompactObservation, latent: torch.Tensor) -> Patch:
        around, window = seen.surroundings, seen.window
        points_px, margin_px = seen.mesh.points_px[:, :2] - around.corner_px, 0.1 * window.side_px
        extent = np.array(around.rgb.shape[1::-1])
        low = np.floor(points_px.min(axis=0) - margin_px).clip(0, extent - 1).astype(int)
        high = np.ceil(points_px.max(axis=0) + margin_px).clip(low + 1, extent).astype(int)
        size = high - low
        width, height = np.ceil(size * min(1, LARGEST_PATCH_PX / size.max())).astype(int).tolist()
        pixels = cv2.resize(
            around.rgb[low[1] : high[1], low[0] : high[0]], (width, height), interpolation=cv2.INTER_AREA
        )
        real = torch.as_tensor(pixels, device=latent.device).permute(2, 0, 1).contiguous() / 255
        from_window = (window.to_picture - np.c_[np.zeros((2, 2)), around.corner_px + low]) / size[:, None]
        to_patch, to_window = (real.new_tensor(m).T for m in (from_window, cv2.invertAffineTransform(from_window)))
        at = raster.pixel_centres(height, width, latent.device) @ to_window[:2] + to_window[2]

        def real_at(source: torch.Tensor) -> torch.Tensor:
            return raster.sample(real, source @ to_patch[:2] + to_patch[2])

        rgb, face, reach = self._draw(seen, latent, self._offsets(seen, latent), at, real_at, TEXTURE_LEVELS_PX[-1])
        if not (rgb.sum() + face.sum() + reach.sum()).isfinite():
            raise FloatingPointError("the rendered face has values that are not numbers")
        layers = (rgb * 255).round_().byte().permute(1, 2, 0), (reach[0] * 6).clamp_(max=1), face[0]
        rgb_px, alpha, face_px = (cv2.resize(layer.cpu().numpy(), size.tolist()) for layer in layers)
        left, top = (around.corner_px + low).tolist()
        return Patch(left, top, rgb_px, alpha, face_px)

    def five_points_px(self, seen: CompactObservation, latent: torch.Tensor) -> np.ndarray:
        """Where the new face's eyes, nose and mouth corners are in the frame."""
        five = (self._to_five @ (seen.points + self._offsets(seen, latent))).cpu().numpy()
        return np.c_[five, np.ones(5)] @ seen.window.to_picture.T

    def _offsets(self, seen: CompactObservation, latent: torch.Tensor) -> torch.Tensor:
        """Points x 2: how far the latent's proportions move each point in the window."""
        return torch.einsum("k,kpd->pd", latent[self._model.texture_size :], self._shape_basis) @ seen.projection

    def _template_grid(self, points: torch.Tensor, side_px: int) -> torch.Tensor:
        """geometry.recognition_window, in a form that passes gradients to the points."""
        five = self._to_five @ points
        source, target = (torch.view_as_complex(p - p.mean(dim=0)) for p in (five, self._template))
        turn = torch.vdot(source, source) / torch.vdot(source, target)
        grid = raster.pixel_centres(side_px, side_px, points.device) - self._template.mean(dim=0)
        return torch.view_as_real(torch.view_as_complex(grid) * turn) + five.mean(dim=0)

    def _draw(
        self,
        seen: CompactObservation,
        latent: torch.Tensor,
        offsets: torch.Tensor,
        at: torch.Tensor,
        real_at: Callable[[torch.Tensor], torch.Tensor],
        finest_px: int,
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """RGB, the face's matte and the warp's reach, at H x W x 2 places in the window."""
        moved = (seen.points + offsets).detach()
        nearness = (torch.cdist(self._warp_nodes, moved).square() / (-2 * _WARP_SIGMA**2)).clamp(min=-40).softmax(1)
        warp = (nearness @ offsets).T.reshape(2, REACH_PX, REACH_PX) * seen.reach
        warp, reach = raster.sample(torch.cat([warp, seen.reach]), at).split(2)
        source = at - warp.permute(1, 2, 0)
        coordinates, light, face, openings = raster.sample(seen.maps, source).split([2, 3, 1, 1])
        texture = self._texture(seen, latent, finest_px)
        new = (light + raster.sample(texture, coordinates.permute(1, 2, 0))).exp() - LOG_OFFSET
        rgb = torch.lerp(real_at(source), new.clamp(0, 1), face * (1 - openings) * self._new_share)
        return rgb, face, reach

    def _texture(self, seen: CompactObservation, latent: torch.Tensor, finest_px: int) -> torch.Tensor:
        """No sharper than the footage could be: video seldom resolves more than three quarters of its pixels."""
        wanted_px = min(finest_px, round(0.76 * seen.window.side_px * 0.8))
        level_px = next(side for side in TEXTURE_LEVELS_PX if side >= wanted_px)
        texture = self._model.texture(latent, latent.new_tensor(seen.motion), level_px, seen.colourfulness)
        if wanted_px < level_px:
            texture = raster.blur(texture, 0.5 * (wanted_px**-2 - level_px**-2) ** 0.5 // 0.001 * 0.001 + 0.001)
        return texture * seen.contrast
