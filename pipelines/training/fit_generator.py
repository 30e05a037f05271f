"""Fit the morphable face: principal components of texture and of proportions, beside what motion explains."""

import numpy as np
import torch
from scipy.spatial import Delaunay
from torch.nn import functional

from pipelines.training import attributes, data, label_identities
from pipelines.training.fit_population import fit_population
from pipelines.training.train_mesh import in_own_window, mirrored_order, teacher_meshes
from pipelines.training.unwrapping import Unwrapper
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.light import LIGHT_PX
from streamdeid.replacers.packs.compact.morphable import MOTION_PX, TEXTURE_PX, frontalise, motion_features
from streamdeid.vision.mesh.geometry import five_points
from streamdeid.vision.mesh.topology import CHIN, MOUTH_CORNERS, NOSE_TIP, PARTS

PART_COMPONENTS, SHAPE_COMPONENTS = {"brows": 32, "eyes": 48, "lips": 32, "nose": 24, "skin": 64}, 20
# Frown, worry, raised brows, blink, looking down and up, squint, open jaw, smile and pout, among the teacher's scores.
KEPT_SCORES = [[1, 2], [3], [4, 5], [9, 10], [11, 12], [17, 18], [19, 20], [25], [44, 45], [38]]
POINT_NOISE = 0.003  # in window sides: a reading of the expression does not rest on anything finer
# For each part: how far kinds lie apart, how much one kind varies, and how freely it is steered, all over the
# portraits' own spread. The portraits are more alike than real people, but brows and noses soon turn odd.
FREEDOM = {
    "brows": (1.2, 0.7, 0.4),
    "eyes": (1.3, 0.9, 1.5),
    "lips": (1.2, 0.8, 0.9),
    "nose": (1.2, 0.8, 0.26),
    "skin": (1.4, 1.2, 1.95),
    "proportions": (1.4, 1.3, 0.78),
}
STUDIO_PORTRAITS, VARIED_WEIGHT = 1300, 3  # the studio's come first. They are young and much alike
MARK_SIGMA = 0.014
ROOM = 2.1  # how much wider a texel's limits are than in a version 1 pack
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


def without_expression(
    shape_basis: torch.Tensor, shapes: torch.Tensor, expressions: np.ndarray, seen: torch.Tensor
) -> torch.Tensor:
    """The basis, less whatever in it reads as an expression. Low brows are proportions, and yet they frown."""
    points = (shapes - shapes.mean(dim=0)) * seen
    scores = torch.tensor(np.array([expressions[:, group].mean(axis=1) for group in KEPT_SCORES]).T)
    logits = scores.clamp(0.03, 0.97).logit()
    slopes = ridge(functional.pad(points, (1, 0), value=1), logits, strength=len(points) * POINT_NOISE**2)[1:]
    shape_basis, slopes = _tied(shape_basis), _tied(slopes.T).T
    return shape_basis - shape_basis @ slopes @ torch.linalg.pinv(slopes)


def _tied(rows: torch.Tensor) -> torch.Tensor:
    """An eye's lids and brow rise and fall as one, and so do the mouth's opening and corners."""
    moves = rows.reshape(len(rows), -1, 3).clone()
    groups = [PARTS[f"{side}_eye"] + PARTS[f"{side}_brow"] for side in ("left", "right")]
    for group in (*groups, PARTS["mouth"] + MOUTH_CORNERS):
        moves[:, group, 1] = moves[:, group, 1].mean(dim=1, keepdim=True)
    moves[:, PARTS["mouth"] + MOUTH_CORNERS, 0] = 0
    return moves.flatten(1)


def profile_basis(frontal: np.ndarray) -> torch.Tensor:
    """Moves of the nose, the lips and the chin towards the camera. The teacher's meshes hardly vary in depth."""
    centres = [frontal[NOSE_TIP], frontal[PARTS["lips"]].mean(axis=0), frontal[CHIN]]
    distances = np.linalg.norm(frontal[:, :2] - np.array(centres)[:, None, :2], axis=2)
    reaches, depths = np.array([[0.065, 0.07, 0.1], [0.011, 0.006, 0.01]])[..., None]  # in window sides
    return functional.pad(torch.tensor(depths * np.exp(-np.square(distances / reaches) / 2)).float()[..., None], (2, 0))


def fit_parts(personal: torch.Tensor, parts: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """A basis in which each row belongs to one part, and the portraits' codes in it."""
    bases, codes = [], []
    for name, share in parts.items():
        within, basis = share > 0, torch.zeros(PART_COMPONENTS[name], len(share))
        basis[:, within], part_codes = components(personal[:, within] * share[within], len(basis))
        bases.append(basis)
        codes.append(part_codes)
    return torch.cat(bases), torch.cat(codes, dim=1)


def portrait_attributes() -> np.ndarray:
    """Per synthetic portrait: the chance of the label male, and the age score."""
    if not (path := data.WORK / "attributes-synthetic.npy").exists():
        portraits = zip(data.synthetic_portraits(), teacher_meshes("synthetic")[0], strict=True)
        answers = [label_identities.ask_teacher(p, five_points(mesh) * len(p)) for p, mesh in portraits]
        data.save(path, attributes.fit_probe()(*map(np.array, zip(*answers, strict=True))))
    return np.load(path)


def bare_portraits(frontal: np.ndarray, triangles: np.ndarray) -> tuple[torch.Tensor, np.ndarray, np.ndarray]:
    """The rows and contrasts of the synthetic portraits that face the camera with nothing in front, and which."""
    points, expressions = teacher_meshes("synthetic")
    rows, contrasts = Unwrapper(frontal, triangles).rows(data.synthetic_portraits(), points)
    kept = Unwrapper.is_bare(rows, share=0.85) & (measure(frontal, points, expressions)[1][:, -1] < 0.09).numpy()
    # The renderer matches the footage's contrast, so most of each portrait's own is taken out.
    gains = torch.tensor(np.median(contrasts[kept]) / contrasts[kept], dtype=torch.float32)[:, None] ** 0.6
    return rows[kept] * gains, contrasts[kept], kept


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
    shape_basis = without_expression(shape_basis, real_shapes, real_expressions[real], seen)
    profiles = profile_basis(frontal)
    shape_basis = torch.cat([(shape_basis / seen).view(SHAPE_COMPONENTS, -1, 3), profiles])

    unwrapper, some = Unwrapper(frontal, triangles), real[:REAL_FACES]
    rows, contrasts, kept = bare_portraits(frontal, triangles)
    real_rows = unwrapper.rows((data.faces()[row] for row in some), real_points[some])[0]
    bare = unwrapper.is_bare(real_rows, share=0.92)
    slopes = fit_motion([(motion[kept], rows), (real_motion[:REAL_FACES][bare], real_rows[bare])])
    # Most portraits smile, so the fit gives each person folds that belong to the smile, and the real faces are too
    # soft to show how deep a smile makes them.
    slopes *= 1 + FOLD_SHIFT * (folds := unwrapper.folds())
    parts = unwrapper.parts()
    slopes *= 1 - parts["brows"]  # the mesh moves the brows, and shading that moved them too would draw a second pair
    still = mostly_symmetric(rows - motion[kept] @ slopes)
    still = unwrapper.with_clear_brows(unwrapper.with_level_brows(still))
    texture_basis, texture_codes = fit_parts(still - still.mean(dim=0), parts)

    male, age = portrait_attributes()[kept].T
    part_of_code = np.repeat(np.arange(len(parts) + 1), [*(PART_COMPONENTS[name] for name in parts), len(shape_basis)])
    weights = np.where(np.flatnonzero(kept) < STUDIO_PORTRAITS, 1, VARIED_WEIGHT)
    freedom = np.array([FREEDOM[name] for name in (*parts, "proportions")])[part_of_code].T
    shape_codes = (shapes - motion @ shape_motion)[kept] @ shape_encoder.T
    codes = torch.cat([texture_codes, shape_codes, torch.randn(len(rows), len(profiles))], dim=1).numpy()
    luma, chroma = as_pictures(torch.cat([still.mean(dim=0, keepdim=True), texture_basis * (1 - FOLD_SHIFT * folds)]))
    marks = (luma[1:, 0].numpy() - raster.blur(luma[1:, 0].numpy(), MARK_SIGMA)).reshape(len(texture_basis), -1)
    sharpness = np.pad(marks @ marks.T, (0, len(shape_basis)))
    motion_luma, motion_chroma = as_pictures(slopes)
    arrays = {
        "frontal": frontal,
        "triangles": triangles,
        "shape_basis": shape_basis.numpy(),
        "shape_motion": shape_motion.numpy(),
        "shape_encoder": functional.pad(shape_encoder, (0, 0, 0, len(profiles))).numpy(),
        "usual_contrast": np.median(contrasts),
        "room": ROOM,
        "caution": np.array([3.0 if name in ("lips", "skin") else 1.0 for name in FREEDOM])[part_of_code],
        **fit_population(codes, part_of_code, male, age, weights, freedom, sharpness),
        **quantised("luma", luma),
        **quantised("chroma", chroma),
        **quantised("motion_luma", functional.adaptive_avg_pool2d(motion_luma, MOTION_PX)),
        **quantised("motion_chroma", motion_chroma),
    }
    np.savez_compressed(data.WEIGHTS / "generator.npz", allow_pickle=False, **arrays)
    print(f"{kept.sum()} portraits, {(male > 0.5).sum()} of them male; {bare.sum()} real faces")


if __name__ == "__main__":
    main()
