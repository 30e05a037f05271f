"""Fit the morphable face: principal components of texture and of proportions, beside what motion explains."""

from collections.abc import Iterable

import cv2
import numpy as np
import torch
from scipy.spatial import Delaunay
from torch.nn import functional

from pipelines.training import data, gender, label_identities
from pipelines.training.train_mesh import in_own_window, mirrored_order, teacher_meshes
from streamdeid.packs.compact import raster
from streamdeid.packs.compact.geometry import five_points
from streamdeid.packs.compact.morphable import LIGHT_SIGMA, LOG_OFFSET, LUMA, frontalise, motion_features
from streamdeid.packs.compact.topology import PARTS

TEXTURE_PX, CHROMA_PX = 192, 64
TEXTURE_COMPONENTS, SHAPE_COMPONENTS = 112, 32
TEXTURE_SPAN = 0.76  # of the window's side
REAL_FACES = 5000  # they show frowns, blinks and turns, which the synthetic portraits lack


class Atlas:
    """The mean face laid flat: the texture's coordinates and its named regions."""

    def __init__(self, home: np.ndarray) -> None:
        self.mirrored = mirrored_order(home)
        centred = home - home.mean(axis=0)
        self.frontal = (centred + centred[self.mirrored] * (-1, 1, 1)) / 2
        middle = (self.frontal.min(axis=0) + self.frontal.max(axis=0)) / 2
        self.points = (self.frontal - middle) / TEXTURE_SPAN + 0.5
        self.triangles = Delaunay(self.points[:, :2]).simplices
        self.inside = self.region("outline")
        self.eyes, self.mouth = self.region("left_eye", "right_eye"), self.region("mouth")
        features = self.region("left_eye", "right_eye", "left_brow", "right_brow", "lips")
        depth = torch.tensor(cv2.distanceTransform(self.inside[0].byte().numpy(), cv2.DIST_L2, 5))[None] / TEXTURE_PX
        height = raster.pixel_centres(TEXTURE_PX, TEXTURE_PX, torch.device("cpu"))[None, ..., 1]
        feather = 0.045 + 0.07 * ((0.3 - height) / 0.2).clamp(0, 1)  # longest across the forehead
        self.drawn = (1 - torch.cos(torch.pi * (depth / feather).clamp(max=1))) / 2
        self.skin = (depth / 0.06).clamp(max=1) * (1 - 4 * raster.blur(features, 0.02)).clamp(min=0)
        inner = [index for part in ("left_brow", "right_brow", "sockets", "lips") for index in PARTS[part]]
        hull = cv2.convexHull(self.points[inner, :2].astype(np.float32))[:, 0]
        self.core = (2 * raster.blur(torch.tensor(raster.polygons([hull], TEXTURE_PX))[None], 0.03)).clamp(max=1)
        corners = torch.eye(len(home))
        self._weights = raster.interpolate(self.points, self.triangles, corners, TEXTURE_PX)[0].flatten(1).to_sparse()

    def region(self, *parts: str) -> torch.Tensor:
        return torch.tensor(raster.polygons([self.points[PARTS[part]] for part in parts], TEXTURE_PX))[None]

    def around(self, x: tuple[float, float], y: tuple[float, float]) -> tuple[slice, slice]:
        (left, right), (top, bottom) = np.multiply([x, y], TEXTURE_PX).astype(int)
        return slice(top, bottom), slice(left, right)

    def detail(self, picture: np.ndarray, points: np.ndarray) -> torch.Tensor:
        """The face unwrapped, as log RGB with its light taken out."""
        at = (self._weights.T @ torch.tensor(points[:, :2])).view(TEXTURE_PX, TEXTURE_PX, 2) * len(picture) - 0.5
        flat = cv2.remap(np.asarray(picture), at.numpy(), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        log = (torch.tensor(flat).permute(2, 0, 1) / 255 + LOG_OFFSET).log()
        return log - raster.weighted_blur(log, self.skin, LIGHT_SIGMA / TEXTURE_SPAN)

    def tidy(self, detail: torch.Tensor) -> torch.Tensor:
        """Paint out teeth, eyeballs and the rim, so that none is baked into lips, lids or cheeks."""
        for opening, reach in ((self.mouth, 3.0), (self.eyes, 1.3)):
            hole = (reach * raster.blur(opening, 0.005)).clamp(max=1)
            detail = torch.lerp(detail, raster.weighted_blur(detail, (1 - hole) ** 4, 0.012) - 0.25 * opening, hole)
        return detail * torch.maximum(self.drawn**2, self.core) * self.inside


def as_row(detail: torch.Tensor) -> torch.Tensor:
    luma = torch.einsum("c,chw->hw", torch.tensor(LUMA), detail)
    chroma = functional.adaptive_avg_pool2d(detail[[0, 2]] - luma, CHROMA_PX)
    return torch.cat([luma.flatten(), chroma.flatten()])


def texture_rows(atlas: Atlas, pictures: Iterable[np.ndarray], points: np.ndarray) -> torch.Tensor:
    return torch.stack([as_row(atlas.tidy(atlas.detail(*pair))) for pair in zip(pictures, points, strict=True)])


def is_bare(atlas: Atlas, rows: torch.Tensor, share: float) -> np.ndarray:
    """Glasses put edges across the nose and the cheekbones, and fringes put them on the forehead."""
    luma = rows[:, : TEXTURE_PX**2].view(-1, TEXTURE_PX, TEXTURE_PX)
    places = [((0.46, 0.54), (0.24, 0.40)), ((0.2, 0.38), (0.42, 0.52)), ((0.62, 0.8), (0.42, 0.52))]
    bare = torch.ones(len(rows), dtype=torch.bool)
    for x, y in [*places, ((0.22, 0.78), (0.09, 0.17))]:
        edges = luma[:, *atlas.around(x, y)].diff(n=2, dim=1).square().mean(dim=(1, 2))
        bare &= edges < edges.quantile(share)
    temples = luma[:, *atlas.around((0.12, 0.88), (0.06, 0.18))].square().mean(dim=(1, 2))
    return (bare & (temples < temples.quantile(0.85))).numpy()


def ridge(features: torch.Tensor, targets: torch.Tensor, strength: float) -> torch.Tensor:
    penalty = torch.eye(features.shape[1]) * strength
    penalty[0, 0] = 0  # the constant
    return torch.linalg.solve(features.T @ features + penalty, features.T @ targets)


def components(residuals: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """A basis scaled so that its coefficients have a spread of 1, and those coefficients."""
    torch.manual_seed(0)
    u, spread, v = torch.svd_lowrank(residuals, count + 24, niter=3)
    root = len(residuals) ** 0.5
    return (v * spread / root).T[:count], u[:, :count] * root


def quantised(name: str, rows: torch.Tensor) -> dict[str, np.ndarray]:
    scale = rows.flatten(1).abs().amax(dim=1).clamp(min=1e-9) / 127
    return {name: (rows / scale[:, None, None, None]).round().to(torch.int8).numpy(), f"{name}_scale": scale.numpy()}


def measure(atlas: Atlas, points: np.ndarray, expressions: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """Frontal shapes, and motion features."""
    shapes, rotations = zip(*(frontalise(mesh, atlas.frontal) for mesh in points), strict=True)
    motion = [motion_features(*pair) for pair in zip(expressions, rotations, strict=True)]
    return torch.tensor(np.array(shapes), dtype=torch.float32).flatten(1), torch.tensor(np.array(motion))


def main() -> None:
    torch.set_flush_denormal(True)
    points, expressions = teacher_meshes("synthetic")
    atlas = Atlas(np.mean([in_own_window(mesh) for mesh in points], axis=0))
    shapes, motion = measure(atlas, points, expressions)
    real_points, real_expressions = teacher_meshes("faces")
    real = np.flatnonzero(np.isfinite(real_points[:, 0, 0]))[data.HELD_OUT_FACES :]
    real_shapes, real_motion = measure(atlas, real_points[real], real_expressions[real])

    shape_motion = ridge(real_motion, real_shapes, strength=30)
    personal = (real_shapes - real_motion @ shape_motion).view(len(real), -1, 3)
    symmetric = (personal + personal[:, atlas.mirrored] * torch.tensor([-1, 1, 1])) / 2
    # Depth is the teacher's guess more than a measurement, so it gets little say.
    seen = torch.tensor([1, 1, 0.3]).repeat(len(atlas.points))
    shape_basis = components(symmetric.flatten(1) * seen, SHAPE_COMPONENTS)[0]
    shape_encoder = torch.linalg.pinv(shape_basis).T * seen

    rows = texture_rows(atlas, data.synthetic_portraits(), points)
    kept = is_bare(atlas, rows, share=0.8) & (motion[:, -1] < 0.09).numpy()
    some = real[:REAL_FACES]
    real_rows = texture_rows(atlas, (data.faces()[row] for row in some), real_points[some])
    bare = is_bare(atlas, real_rows, share=0.92)
    # Each set is centred on its own, so that the real faces add their motion and not their softness.
    sets = [(motion[kept], rows[kept]), (real_motion[:REAL_FACES][bare], real_rows[bare])]
    centred = [torch.cat([part - part.mean(dim=0) for part in column]) for column in zip(*sets, strict=True)]
    slopes = ridge(functional.pad(centred[0][:, 1:], (1, 0), value=1), centred[1], strength=25)
    slopes[0] = 0
    slopes[0] = (rows[kept] - motion[kept] @ slopes).mean(dim=0)
    texture_basis, texture_codes = components(rows[kept] - motion[kept] @ slopes, TEXTURE_COMPONENTS)

    portraits = zip(data.synthetic_portraits(), points, kept, strict=True)
    embeddings = [label_identities.embed(p, five_points(mesh) * len(p)) for p, mesh, keep in portraits if keep]
    male = gender.fit_probe()(np.array(embeddings))
    codes = torch.cat([texture_codes, (shapes - motion @ shape_motion)[kept] @ shape_encoder.T], dim=1).numpy()
    groups = [codes[male < 0.25], codes[male > 0.75]]
    basis = torch.cat([slopes, texture_basis])
    luma = rows[kept, : TEXTURE_PX**2].view(-1, 1, TEXTURE_PX, TEXTURE_PX)
    contrast = (raster.blur(luma, 0.02 / TEXTURE_SPAN).abs() * atlas.core).sum(dim=(1, 2, 3)) / atlas.core.sum()
    arrays = {
        "frontal": atlas.frontal,
        "triangles": atlas.triangles,
        "texture_points": atlas.points[:, :2],
        "mattes": torch.cat([atlas.drawn, atlas.skin, atlas.core]).half().numpy(),
        "shape_basis": (shape_basis / seen).view(SHAPE_COMPONENTS, -1, 3).numpy(),
        "shape_motion": shape_motion.numpy(),
        "shape_encoder": shape_encoder.numpy(),
        "stranger_means": np.array([group.mean(axis=0) for group in groups]),
        "stranger_spreads": np.array([np.linalg.cholesky(np.cov(group.T)) for group in groups], np.float32),
        "usual_contrast": contrast.median().numpy(),
        **quantised("luma", basis[:, : TEXTURE_PX**2].view(-1, 1, TEXTURE_PX, TEXTURE_PX)),
        **quantised("chroma", basis[:, TEXTURE_PX**2 :].view(-1, 2, CHROMA_PX, CHROMA_PX)),
    }
    np.savez_compressed(data.WEIGHTS / "generator.npz", allow_pickle=False, **arrays)
    print(f"{kept.sum()} portraits: {len(groups[0])} female, {len(groups[1])} male; {bare.sum()} real faces")


if __name__ == "__main__":
    main()
