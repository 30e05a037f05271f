"""Draw faces from their codes, in their observations' poses: in PyTorch, in batches, with gradients, on any device."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional

from streamdeid.core.patches import DevicePatch
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.canvas import WARP_ALPHA_GAIN, Canvas
from streamdeid.replacers.packs.compact.lenses import with_blank_lenses
from streamdeid.replacers.packs.compact.morphable import EYE_STYLE_SIZE, STYLE_SIZE, MorphableModel
from streamdeid.replacers.packs.compact.observation import MAP_PX, WARP_GRID_PX, CompactObservation
from streamdeid.replacers.packs.compact.quick_skin import QuickSkin
from streamdeid.replacers.packs.compact.refiner import Refiner
from streamdeid.replacers.packs.compact.skin import CoarseSkins
from streamdeid.replacers.packs.compact.teeth import with_own_teeth
from streamdeid.vision.mesh.geometry import ARCFACE_POINTS, TO_FIVE_POINTS

WARP_SIGMA = 0.034
_MOST_PROPORTIONS = 2.9  # standard deviations from the real ones. Any more is a caricature
Faces = Sequence[CompactObservation]


def sample(maps: torch.Tensor, at: torch.Tensor) -> torch.Tensor:
    """N x C x h x w maps at N x 2 x H x W places in their unit square: N x C x H x W."""
    # grid_sample's gradient crashes the process at a place that is NaN, so the NaN is passed on beside it.
    grid = at * 2 - 1
    not_a_number = grid.detach().sum(dim=(1, 2, 3), keepdim=True) * 0
    grid.detach().nan_to_num_(0.0, 0.0, 0.0)
    return functional.grid_sample(maps, grid.permute(0, 2, 3, 1), "bilinear", "border", False).add_(not_a_number)


class Poses(NamedTuple):
    """A batch of observations, stacked."""

    points: torch.Tensor
    projection: torch.Tensor
    boldness: torch.Tensor
    warp_weight: torch.Tensor


class _Sitting(NamedTuple):
    """All of a batch's view that steering does not change."""

    poses: Poses
    skins: CoarseSkins
    mattes: torch.Tensor
    windows: torch.Tensor  # N x 7: the observations' maps, and the RGB that shows round the new skin


class Generator:
    """`real_share` of the real face is mixed back in, which is how high similarities are reached."""

    def __init__(self, model: MorphableModel, real_share: float, refiner: Refiner | None = None) -> None:
        self._model, self.new_share, self.skin = model, 1 - real_share, QuickSkin(model, refiner)
        self._to_five = torch.tensor(TO_FIVE_POINTS, dtype=torch.float32, device=model.device)
        self._template = torch.view_as_complex(self._tensor(ARCFACE_POINTS - ARCFACE_POINTS.mean(axis=0)))
        self._warp_nodes = self._tensor(raster.pixel_centres(WARP_GRID_PX)[0, 0])
        self._template_basis = cache(self._new_template_basis)
        self._sitting = lru_cache(1)(self._new_sitting)  # every step of the optimiser, and its checks, want the same

    def view(self, faces: Faces, codes: torch.Tensor | None, side_px: int) -> torch.Tensor:
        """N x 3 x side x side on the ArcFace template: the new faces as a recogniser would align them, or the real."""
        if codes is None:
            at = self._template_grid(self._stacked(faces, "points"), side_px)
            return sample(self._pictures([seen.real for seen in faces]), at)
        styles = codes.detach()[:, -STYLE_SIZE:].tolist()
        poses, skins, mattes, windows = self._sitting(tuple(faces), tuple(map(tuple, styles)))
        offsets = self.offsets(poses, codes)
        at = self._template_grid(poses.points + offsets, side_px)
        source = at - sample(self.warps(poses, offsets), at)
        coordinates, silhouette, mouth, real = sample(windows, source).split([2, 1, 1, 3], dim=1)
        new, matte = sample(torch.cat([self.skin.coarse(skins, codes), mattes], dim=1), coordinates).split(3, dim=1)
        return real.addcmul(new - real, silhouette * matte * (1 - mouth), value=self.new_share)

    def _new_sitting(self, faces: Faces, styles: Sequence[Sequence[float]]) -> _Sitting:
        eyes, teeth = np.split(np.array(styles), [EYE_STYLE_SIZE], axis=1)
        windows = np.empty((len(faces), 7, MAP_PX, MAP_PX), np.float32)
        for window, seen, its_teeth in zip(windows, faces, teeth, strict=True):
            window[:4] = cv2.split(seen.maps)
            window[4:] = cv2.split(self._retouched(seen.real, np.eye(2, 3) * MAP_PX, seen, its_teeth))
            window[4:] /= 255
        skins, mattes = self.skin.coarse_skins(faces, eyes), self._stacked(faces, "matte")[:, None]
        return _Sitting(self.poses(faces), skins, mattes, self._tensor(windows))

    @torch.no_grad()
    def patches(self, faces: Faces, codes: torch.Tensor) -> list[DevicePatch]:
        """The path for a GPU, and the reference for painter.py. Every face is drawn on a square of the same size."""
        canvases, poses = [Canvas.around(seen) for seen in faces], self.poses(faces)
        side_px = max(max(canvas.drawn_size) for canvas in canvases)
        rows = zip(faces, canvases, codes[:, self._model.teeth].cpu().numpy(), strict=True)
        real = self._pictures([self.behind(seen, canvas, (side_px, side_px), teeth) for seen, canvas, teeth in rows])
        at = _transformed(self._tensor(raster.pixel_centres(side_px)[None]), self._stacked(canvases, "to_window"))
        warps = torch.cat([self.warps(poses, self.offsets(poses, codes)), poses.warp_weight[:, None]], dim=1)
        warp, warp_weight = sample(warps, at).split(2, dim=1)
        maps = sample(self._stacked(faces, "maps").permute(0, 3, 1, 2), source := at - warp)
        coordinates, silhouette, mouth = maps.split([2, 1, 1], dim=1)
        face = silhouette * sample(self._stacked(faces, "matte")[:, None], coordinates)
        behind = sample(real, _transformed(source, self._stacked(canvases, "from_window")))
        rgb = behind.lerp(sample(self.skin.fine(faces, codes).rgb(), coordinates), face * (1 - mouth) * self.new_share)
        if not (rgb.sum() + face.sum() + warp_weight.sum()).isfinite():
            raise FloatingPointError("a rendered face has values that are not numbers")
        layers = torch.cat([rgb, (WARP_ALPHA_GAIN * warp_weight).clamp(max=1), face], dim=1)
        return [canvas.device_patch(square) for canvas, square in zip(canvases, layers, strict=True)]

    def behind(self, seen: CompactObservation, canvas: Canvas, size: tuple[int, int], teeth: np.ndarray) -> np.ndarray:
        """What shows round the new skin and between its lips."""
        from_window = canvas.from_window * np.array(size)[:, None]
        return self._retouched(canvas.real(size), from_window, seen, teeth)

    def _retouched(
        self, rgb: np.ndarray, from_window: np.ndarray, seen: CompactObservation, teeth: np.ndarray
    ) -> np.ndarray:
        rgb = with_blank_lenses(rgb, from_window, seen, self.new_share)
        return with_own_teeth(rgb, from_window, seen, teeth, self.new_share)

    def five_points_px(self, seen: CompactObservation, codes: torch.Tensor) -> np.ndarray:
        """Where the new face's eyes, nose and mouth corners are in the frame."""
        poses = self.poses([seen])
        five = (self._to_five @ (poses.points + self.offsets(poses, codes[None])))[0]
        return np.c_[five.cpu().numpy(), np.ones(5)] @ seen.window.to_picture.T

    def poses(self, faces: Faces) -> Poses:
        return Poses(*(self._stacked(faces, name) for name in Poses._fields))

    def offsets(self, poses: Poses, codes: torch.Tensor) -> torch.Tensor:
        """N x points x 2: how far the new proportions move each point in the window."""
        reach = _MOST_PROPORTIONS * self.new_share * poses.boldness[:, None].sqrt()
        proportions = reach * (codes[:, self._model.shape] / _MOST_PROPORTIONS).tanh()
        return (proportions @ self._model.shape_basis.flatten(1)).view(len(codes), -1, 3).bmm(poses.projection)

    def warps(self, poses: Poses, offsets: torch.Tensor) -> torch.Tensor:
        """N x 2 maps over the window: how far each place has been moved."""
        # A Gaussian's weight is that across times that down, so the grid's rows and columns are weighed apart.
        apart = self._warp_nodes[:, None] - (poses.points + offsets.detach()).mT.contiguous()[:, :, None]
        across, down = (apart.square_() * (-0.5 / WARP_SIGMA**2)).clamp_(min=-30).exp_().unbind(dim=1)
        sums = (down[:, None] * offsets.mT.contiguous()[:, :, None]).flatten(1, 2).bmm(across.mT)
        return sums.unflatten(1, (2, -1)) * (poses.warp_weight / down.bmm(across.mT))[:, None]

    def quick_warp(self, seen: CompactObservation, codes: np.ndarray) -> np.ndarray:
        """`warps` of `offsets`, and then the warp's weight, for one face on a CPU."""
        basis, reach = self._model.shape_basis.numpy(), _MOST_PROPORTIONS * seen.boldness**0.5 * self.new_share
        proportions = np.float32(reach) * np.tanh(codes[self._model.shape] / _MOST_PROPORTIONS)
        offsets = (proportions @ basis.reshape(len(basis), -1)).reshape(-1, 3) @ seen.projection
        apart = self._warp_nodes.numpy()[:, None] - (seen.points + offsets).T.copy()[:, None]
        across, down = np.exp(np.maximum(np.square(apart) * (-0.5 / WARP_SIGMA**2), -30))
        scale = seen.warp_weight / (down @ across.T)
        return np.array([*((down * offsets.T.copy()[:, None]) @ across.T * scale), seen.warp_weight], np.float32)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._model.device)

    def _stacked(self, things: Sequence[object], name: str) -> torch.Tensor:
        return self._tensor(np.array([getattr(thing, name) for thing in things]))

    def _pictures(self, pictures: list[np.ndarray]) -> torch.Tensor:
        return self._tensor(np.array(pictures)).permute(0, 3, 1, 2) / 255

    def _template_grid(self, points: torch.Tensor, side_px: int) -> torch.Tensor:
        """geometry.recognition_window, in a form that passes gradients to the points."""
        five = torch.view_as_complex(self._to_five.expand(len(points), -1, -1).bmm(points))
        source = five - (centre := five.mean(dim=1))[:, None]
        turn = torch.linalg.vecdot(source, source) / torch.linalg.vecdot(source, self._template)
        placing = torch.view_as_real(torch.stack([turn, centre], dim=1)).flatten(1)
        return (placing @ self._template_basis(side_px)).view(-1, 2, side_px, side_px)

    def _new_template_basis(self, side_px: int) -> torch.Tensor:
        """What a turn's two parts, and a centre's, each add to the places of the template's pixels."""
        x, y = raster.pixel_centres(side_px) - ARCFACE_POINTS.mean(axis=0)[:, None, None]
        one, zero = np.ones_like(x), np.zeros_like(x)
        return self._tensor(np.array([[x, y], [-y, x], [one, zero], [zero, one]]).reshape(4, -1))


def _transformed(places: torch.Tensor, matrices: torch.Tensor) -> torch.Tensor:
    """N x 2 x H x W places, by N x 2 x 3 matrices."""
    return (matrices[..., :2] @ places.flatten(2) + matrices[..., 2:]).unflatten(2, places.shape[2:])
