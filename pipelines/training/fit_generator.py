"""Fit the morphable face: principal components of texture and of proportions, beside what motion explains."""

import numpy as np
import torch
from scipy.spatial import Delaunay
from torch.nn import functional

from pipelines.training import attributes, data, label_identities
from pipelines.training.train_mesh import in_own_window, mirrored_order, teacher_meshes
from pipelines.training.unwrapping import Unwrapper
from streamdeid.replacers.packs.compact.light import LIGHT_PX
from streamdeid.replacers.packs.compact.morphable import MOTION_PX, TEXTURE_PX, frontalise, motion_features
from streamdeid.vision.mesh.geometry import five_points

TEXTURE_COMPONENTS, SHAPE_COMPONENTS = 160, 40
FOLD_SHIFT = 0.5
REAL_FACES = 5000  # they show frowns, blinks and turns, which the synthetic portraits lack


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


def measure(frontal: np.ndarray, points: np.ndarray, expressions: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """Frontal shapes, and motion features."""
    shapes, rotations = zip(*(frontalise(mesh, frontal) for mesh in points), strict=True)
    motion = [motion_features(*pair) for pair in zip(expressions, rotations, strict=True)]
    return torch.tensor(np.array(shapes), dtype=torch.float32).flatten(1), torch.tensor(np.array(motion))


def as_pictures(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    luma, chroma = rows.tensor_split([TEXTURE_PX**2], dim=1)
    return luma.view(-1, 1, TEXTURE_PX, TEXTURE_PX), chroma.view(-1, 2, LIGHT_PX, LIGHT_PX)


def mostly_symmetric(rows: torch.Tensor) -> torch.Tensor:
    """What differs between a portrait's two sides is mostly its light and pose."""
    return rows.lerp(torch.cat([part.flip(3).flatten(1) for part in as_pictures(rows)], dim=1), 0.3)


def fit_motion(sets: list[tuple[torch.Tensor, torch.Tensor]]) -> torch.Tensor:
    """Each set is centred on its own, so that the real faces add their motion and not their softness."""
    motion, rows = (torch.cat([part - part.mean(dim=0) for part in column]) for column in zip(*sets, strict=True))
    slopes = ridge(functional.pad(motion[:, 1:], (1, 0), value=1), rows, strength=25)
    slopes[0] = 0
    return slopes


def fit_strangers(codes: np.ndarray, male: np.ndarray, age: np.ndarray) -> dict[str, np.ndarray]:
    """For women and for men: the mean codes, their trend with age, and their spread about it."""
    trends, spreads = [], []
    for group in (male < 0.3, male > 0.7):
        known = np.c_[np.ones(group.sum()), age[group]]
        trend = np.linalg.lstsq(known, codes[group])[0]
        trends.append(trend.T)
        spreads.append(np.linalg.cholesky(np.cov((codes[group] - known @ trend).T)))
    return {"stranger_trends": np.array(trends, np.float32), "stranger_spreads": np.array(spreads, np.float32)}


def bare_portraits(frontal: np.ndarray, triangles: np.ndarray) -> tuple[torch.Tensor, np.ndarray, np.ndarray]:
    """The rows and contrasts of the synthetic portraits that face the camera with nothing in front, and which."""
    points, expressions = teacher_meshes("synthetic")
    rows, contrasts = Unwrapper(frontal, triangles).rows(data.synthetic_portraits(), points)
    kept = Unwrapper.is_bare(rows, share=0.85) & (measure(frontal, points, expressions)[1][:, -1] < 0.09).numpy()
    return rows[kept], contrasts[kept], kept


def main() -> None:
    torch.set_flush_denormal(True)
    points, expressions = teacher_meshes("synthetic")
    home = np.mean([in_own_window(mesh) for mesh in points], axis=0)
    mirrored, centred = mirrored_order(home), home - home.mean(axis=0)
    frontal = (centred + centred[mirrored] * (-1, 1, 1)) / 2
    triangles = Delaunay(frontal[:, :2]).simplices
    shapes, motion = measure(frontal, points, expressions)
    real_points, real_expressions = teacher_meshes("faces")
    real = np.flatnonzero(np.isfinite(real_points[:, 0, 0]))[data.HELD_OUT_FACES :]
    real_shapes, real_motion = measure(frontal, real_points[real], real_expressions[real])

    shape_motion = ridge(real_motion, real_shapes, strength=30)
    personal = (real_shapes - real_motion @ shape_motion).view(len(real), -1, 3)
    symmetric = (personal + personal[:, mirrored] * torch.tensor([-1, 1, 1])) / 2
    # Depth is the teacher's guess more than a measurement, so it gets little say.
    seen = torch.tensor([1, 1, 0.3]).repeat(len(frontal))
    shape_basis = components(symmetric.flatten(1) * seen, SHAPE_COMPONENTS)[0]
    shape_encoder = torch.linalg.pinv(shape_basis).T * seen

    unwrapper, some = Unwrapper(frontal, triangles), real[:REAL_FACES]
    rows, contrasts, kept = bare_portraits(frontal, triangles)
    real_rows = unwrapper.rows((data.faces()[row] for row in some), real_points[some])[0]
    bare = unwrapper.is_bare(real_rows, share=0.92)
    slopes = fit_motion([(motion[kept], rows), (real_motion[:REAL_FACES][bare], real_rows[bare])])
    # Most portraits smile, so the fit gives each person folds that belong to the smile, and the real faces are too
    # soft to show how deep a smile makes them.
    slopes *= 1 + FOLD_SHIFT * (folds := unwrapper.folds())
    still = mostly_symmetric(rows - motion[kept] @ slopes)
    texture_basis, texture_codes = components(still - still.mean(dim=0), TEXTURE_COMPONENTS)

    portraits = zip(data.synthetic_portraits(), points, kept, strict=True)
    answers = [label_identities.ask_teacher(p, five_points(mesh) * len(p)) for p, mesh, keep in portraits if keep]
    male, age = attributes.fit_probe()(*map(np.array, zip(*answers, strict=True))).T
    codes = torch.cat([texture_codes, (shapes - motion @ shape_motion)[kept] @ shape_encoder.T], dim=1).numpy()
    luma, chroma = as_pictures(torch.cat([still.mean(dim=0, keepdim=True), texture_basis * (1 - FOLD_SHIFT * folds)]))
    motion_luma, motion_chroma = as_pictures(slopes)
    arrays = {
        "frontal": frontal,
        "triangles": triangles,
        "shape_basis": (shape_basis / seen).view(SHAPE_COMPONENTS, -1, 3).numpy(),
        "shape_motion": shape_motion.numpy(),
        "shape_encoder": shape_encoder.numpy(),
        "usual_contrast": np.median(contrasts),
        **fit_strangers(codes, male, age),
        **quantised("luma", luma),
        **quantised("chroma", chroma),
        **quantised("motion_luma", functional.adaptive_avg_pool2d(motion_luma, MOTION_PX)),
        **quantised("motion_chroma", motion_chroma),
    }
    np.savez_compressed(data.WEIGHTS / "generator.npz", allow_pickle=False, **arrays)
    print(f"{kept.sum()} portraits, {(male > 0.5).sum()} of them male; {bare.sum()} real faces")


if __name__ == "__main__":
    main()
