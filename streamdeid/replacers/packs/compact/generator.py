"""Draw faces from their codes, in their observations' poses: in PyTorch, in batches, with gradients, on any device."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn import functional

from streamdeid.core.patches import DevicePatch
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.canvas import WARP_ALPHA_GAIN, Canvas
from streamdeid.replacers.packs.compact.lenses import with_blank_lenses
from streamdeid.replacers.packs.compact.morphable import MorphableModel
from streamdeid.replacers.packs.compact.observation import MAP_PX, WARP_GRID_PX, CompactObservation
from streamdeid.replacers.packs.compact.quick_skin import QuickSkin
from streamdeid.replacers.packs.compact.refiner import Refiner
from streamdeid.replacers.packs.compact.teeth import with_own_teeth
from streamdeid.vision.mesh.geometry import ARCFACE_POINTS, TO_FIVE_POINTS

WARP_SIGMA = 0.034
_MOST_PROPORTIONS = 2.9  # standard deviations from the real ones. Any more is a caricature
Faces = Sequence[CompactObservation]


def sample(maps: torch.Tensor, at: torch.Tensor) -> torch.Tensor:
    """N x C x h x w maps at N x H x W x 2 places in their unit square: N x C x H x W."""
    # grid_sample's gradient crashes the process at a place that is NaN, so the NaN is passed on beside it.
    values = functional.grid_sample(maps, (at * 2 - 1).nan_to_num(0.0, 0.0, 0.0), "bilinear", "border", False)
    return values + at.detach().sum(dim=(1, 2, 3), keepdim=True) * 0


class Generator:
    """`real_share` of the real face is mixed back in, which is how high similarities are reached."""

    def __init__(self, model: MorphableModel, real_share: float, refiner: Refiner | None = None) -> None:
        self._model, self.new_share, self.skin = model, 1 - real_share, QuickSkin(model, refiner)
        self._to_five = torch.tensor(TO_FIVE_POINTS, dtype=torch.float32, device=model.device)
        self._template = self._to_five.new_tensor(ARCFACE_POINTS)
        self._warp_nodes = self._pixel_centres(WARP_GRID_PX)[0, :, 0]

    def view(self, faces: Faces, codes: torch.Tensor | None, side_px: int) -> torch.Tensor:
        """N x 3 x side x side on the ArcFace template: the new faces as a recogniser would align them, or the real."""
        points = self._stacked(faces, "points")
        if codes is None:
            return sample(self._pictures([seen.real for seen in faces]), self._template_grid(points, side_px))
        pairs, whole = zip(faces, self.teeth(codes), strict=True), np.eye(2, 3) * MAP_PX
        real = self._pictures([self._retouched(seen.real, whole, seen, teeth) for seen, teeth in pairs])
        offsets = self.offsets(faces, codes)
        at = self._template_grid(points + offsets, side_px)
        return self._draw(
            faces, self.skin.coarse(faces, codes).rgb(), offsets, at, lambda source: sample(real, source)
        )[0]

    @torch.no_grad()
    def patches(self, faces: Faces, codes: torch.Tensor) -> list[DevicePatch]:
        """The path for a GPU, and the reference for painter.py. Every face is drawn on a square of the same size."""
        canvases = [Canvas.around(seen) for seen in faces]
        side_px = max(max(canvas.drawn_size) for canvas in canvases)
        rows = zip(faces, canvases, self.teeth(codes), strict=True)
        real = self._pictures([self.behind(seen, canvas, (side_px, side_px), teeth) for seen, canvas, teeth in rows])
        from_window, to_window = (self._stacked(canvases, name).mT[:, None] for name in ("from_window", "to_window"))
        at = self._pixel_centres(side_px) @ to_window[..., :2, :] + to_window[..., 2:, :]

        def real_at(source: torch.Tensor) -> torch.Tensor:
            return sample(real, source @ from_window[..., :2, :] + from_window[..., 2:, :])

        offsets = self.offsets(faces, codes)
        rgb, face, warp_weight = self._draw(faces, self.skin.fine(faces, codes).rgb(), offsets, at, real_at)
        if not (rgb.sum() + face.sum() + warp_weight.sum()).isfinite():
            raise FloatingPointError("a rendered face has values that are not numbers")
        layers = torch.cat([rgb, (WARP_ALPHA_GAIN * warp_weight).clamp(max=1), face], dim=1)
        return [canvas.device_patch(square) for canvas, square in zip(canvases, layers, strict=True)]

    def teeth(self, codes: torch.Tensor) -> np.ndarray:
        return codes[:, self._model.teeth].detach().cpu().numpy()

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
        five = (self._to_five @ (self._stacked([seen], "points") + self.offsets([seen], codes[None])))[0]
        return np.c_[five.cpu().numpy(), np.ones(5)] @ seen.window.to_picture.T

    def offsets(self, faces: Faces, codes: torch.Tensor) -> torch.Tensor:
        """N x points x 2: how far the new proportions move each point in the window."""
        reach = _MOST_PROPORTIONS * self._stacked(faces, "boldness")[:, None] ** 0.5
        proportions = reach * (codes[:, self._model.shape] / _MOST_PROPORTIONS).tanh()
        moves = torch.tensordot(proportions * self.new_share, self._model.shape_basis, 1)
        return moves @ self._stacked(faces, "projection")

    def warps(self, faces: Faces, offsets: torch.Tensor) -> torch.Tensor:
        """N x 3 maps over the window: how far each place has been moved (2), and the warp's weight."""
        moved, warp_weight = (
            (self._stacked(faces, "points") + offsets).detach(),
            self._stacked(faces, "warp_weight")[:, None],
        )
        # A Gaussian's weight is that across times that down, so the grid's rows and columns are weighed apart.
        exponents = ((self._warp_nodes[:, None] - moved.mT[:, :, None]) / WARP_SIGMA).square() / -2
        across, down = exponents.clamp(min=-30).exp().split(1, dim=1)
        sums = (down * functional.pad(offsets, (0, 1), value=1).mT[:, :, None]) @ across.mT
        return torch.cat([sums[:, :2] / sums[:, 2:] * warp_weight, warp_weight], dim=1)

    def quick_warp(self, seen: CompactObservation, codes: np.ndarray) -> np.ndarray:
        """`warps` of `offsets`, for one face on a CPU."""
        basis, reach = self._model.shape_basis.numpy(), _MOST_PROPORTIONS * seen.boldness**0.5 * self.new_share
        proportions = np.float32(reach) * np.tanh(codes[self._model.shape] / _MOST_PROPORTIONS)
        offsets = (proportions @ basis.reshape(len(basis), -1)).reshape(-1, 3) @ seen.projection
        apart = self._warp_nodes.numpy()[:, None] - (seen.points + offsets).T[:, None]
        across, down = np.exp(np.maximum(np.square(apart) * (-0.5 / WARP_SIGMA**2), -30))
        scale = seen.warp_weight / (down @ across.T)
        return np.array([*((down * offsets.T[:, None]) @ across.T * scale), seen.warp_weight], np.float32)

    def _stacked(self, things: Sequence[object], name: str) -> torch.Tensor:
        return self._to_five.new_tensor(np.array([getattr(thing, name) for thing in things]))

    def _pictures(self, pictures: list[np.ndarray]) -> torch.Tensor:
        return self._to_five.new_tensor(np.array(pictures)).permute(0, 3, 1, 2) / 255

    def _pixel_centres(self, side_px: int) -> torch.Tensor:
        return self._to_five.new_tensor(raster.pixel_centres(side_px)).permute(1, 2, 0).contiguous()

    def _template_grid(self, points: torch.Tensor, side_px: int) -> torch.Tensor:
        """geometry.recognition_window, in a form that passes gradients to the points."""
        five = self._to_five @ points
        source, target = (torch.view_as_complex(p - p.mean(dim=-2, keepdim=True)) for p in (five, self._template))
        turn = torch.linalg.vecdot(source, source) / torch.linalg.vecdot(source, target)
        grid = torch.view_as_complex(self._pixel_centres(side_px) - self._template.mean(dim=0))
        return torch.view_as_real(grid * turn[:, None, None]) + five.mean(dim=1)[:, None, None]

    def _draw(
        self,
        faces: Faces,
        skins: torch.Tensor,
        offsets: torch.Tensor,
        at: torch.Tensor,
        real_at: Callable[[torch.Tensor], torch.Tensor],
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """RGB, the face's matte and the warp's weight, at N x H x W x 2 places in the windows."""
        warp, warp_weight = sample(self.warps(faces, offsets), at).split(2, dim=1)
        source = at - warp.permute(0, 2, 3, 1)
        maps = sample(self._stacked(faces, "maps").permute(0, 3, 1, 2), source)
        coordinates, silhouette, mouth = maps[:, :2].permute(0, 2, 3, 1), maps[:, 2:3], maps[:, 3:]
        face = silhouette * sample(self._stacked(faces, "matte")[:, None], coordinates)
        return (
            real_at(source).lerp(sample(skins, coordinates), face * (1 - mouth) * self.new_share),
            face,
            warp_weight,
        )
