"""Train and export the two networks that read one eye with its brow, and one half of the mouth.

Photographs seldom show a worried brow, a sidelong glance or a fallen mouth, so these are also made by warping.
"""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import data, loop
from pipelines.training.degrade import degrade, occlude
from pipelines.training.onnx_export import write_onnx
from pipelines.training.train_mesh import JAW_OPEN, MIRROR, teacher_meshes
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.layers import Conv, stage, standardise
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.close_ups import CLOSE_UP_OUTPUTS, CLOSE_UP_PX, EYES, MOUTH, Feature
from streamdeid.vision.mesh.geometry import Window

BATCH, PORTRAIT_PX = 96, 192
TEACHER_IRISES = [468, 473]
OPENING = slice(0, 7)  # among a side's points
OUTER_BROW, INNER_BROW, UPPER_LID, MOUTH_CORNER, LOWER_LIP = [8, 13], [10, 11], [5, 6, 7], [0, 7], [10]


class CloseUpNetwork(nn.Module):
    """Takes N x side x side x 3 bytes. Gives points from the crop's centre, in its sides, and one score."""

    def __init__(self, usual: torch.Tensor) -> None:
        super().__init__()
        stem = Conv(3, 16, stride=2, kernel=4)
        self.trunk = nn.Sequential(stem, stage(16, 32, 1), stage(32, 48, 1), Conv(48, 64, stride=2), nn.Flatten())
        self.head = nn.Sequential(nn.Linear(64 * 9, 128), nn.ReLU(), nn.Linear(128, usual.numel() + 1))
        self.usual = nn.Buffer(usual)

    def forward(self, rgb: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        read = self.head(self.trunk(standardise(rgb.permute(0, 3, 1, 2).float() / 255)))
        return self.usual + 0.03 * read[:, 1:].reshape(-1, *self.usual.shape), (read[:, 0] - 1).sigmoid()


def teacher_irises(name: str) -> np.ndarray:
    with np.load(data.WORK / f"meshes-{name}.npz") as labels:
        return labels["points"][:, TEACHER_IRISES, :2]


class Sampler:
    def __init__(self, feature: Feature) -> None:
        size = (PORTRAIT_PX, PORTRAIT_PX)
        portraits = (cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in data.synthetic_portraits())
        self.feature, self.pictures = feature, list(itertools.chain(np.asarray(data.faces()), portraits))
        sets = [(*teacher_meshes(name), teacher_irises(name)) for name in ("faces", "synthetic")]
        self.points, expressions, self.irises = map(np.concatenate, zip(*sets, strict=True))
        self.scores = expressions[:, feature.scores]
        least, jaw = self.scores.min(axis=1), expressions[:, JAW_OPEN]
        rare = [jaw > 0.15, jaw > 0.3, jaw > 0.3, least > 0.8]
        if feature is EYES:
            brows, sidelong = expressions[:, 3:6].max(axis=1), expressions[:, 13:19].max(axis=1)
            rare = [*[least > 0.4, least > 0.55] * 2, brows > 0.5, sidelong > 0.55]
        rows = np.concatenate([np.flatnonzero(kind) for kind in (np.isfinite(least), *rare)])
        self.rows = rows[rows >= data.HELD_OUT_FACES]

    def side(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
        row, side = self.rows[random.integers(len(self.rows))], random.integers(2)
        picture = self.pictures[row]
        mesh = self.points[row] * len(picture)
        true = self.feature.windows(self.feature.middles(mesh), Window.around(mesh))[side]
        centre = true.centre_px + random.normal(0, 0.035, 2) * true.side_px
        window = Window(centre, true.side_px * np.exp(random.normal(0, 0.06)), true.roll + random.normal(0, 0.06))
        to_picture = window.to_picture @ MIRROR if side else window.to_picture
        to_crop, points = cv2.invertAffineTransform(to_picture), mesh[self.feature.points[side], :2]
        if self.feature is EYES:
            points = np.r_[points, self.irises[row, side, None] * len(picture)]
        crop, points = cut(picture, to_picture, CLOSE_UP_PX), points @ to_crop[:, :2].T + to_crop[:, 2]
        if random.random() < 0.7:
            crop, points = (_warped_eye if self.feature is EYES else _warped_mouth)(crop, points, random)
        if random.random() < 0.08:
            occlude(crop, np.array([0.5, 0.7]) * CLOSE_UP_PX, 1.5 * CLOSE_UP_PX, random)
        return degrade(crop, random, softest=4.0), points - 0.5, self.scores[row, side]


def _warped_eye(crop: np.ndarray, points: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each end of the brow moves, the upper lid falls, and the iris moves between lids that keep their place."""
    centres = np.array([*(points[some].mean(axis=0) for some in (OUTER_BROW, INNER_BROW, UPPER_LID)), points[-1]])
    width, height = np.ptp(points[OPENING], axis=0) + 0.01
    reaches = np.array([[0.22, 0.1], [0.22, 0.11], [0.35 * width, 0.6 * height + 0.01], [0.33 * width, 0.06]])
    follows = np.ones((len(points), len(centres)))
    follows[:-1, -1] = follows[-1, -2] = 0
    pulls = random.normal(0, np.array([[0.008, 0.025], [0.018, 0.035], [0, 0], [0.11 * width, 0]]))
    pulls[2, 1] = random.uniform(0, 0.6) * height * (random.random() < 0.3)
    return _warped(crop, points, centres, reaches, pulls, follows)


def _warped_mouth(crop: np.ndarray, points: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    centres = np.array([points[MOUTH_CORNER].mean(axis=0), points[LOWER_LIP].mean(axis=0)])
    pulls = random.normal(0, [[0.03, 0.035], [0.01, 0.035]])
    return _warped(crop, points, centres, np.array([[0.17, 0.17], [0.3, 0.13]]), pulls, 1.0)


def _warped(
    crop: np.ndarray,
    points: np.ndarray,
    centres: np.ndarray,
    reaches: np.ndarray,
    pulls: np.ndarray,
    follows: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each pull is a Gaussian. `follows` says which of them move each point."""

    def weights(places: np.ndarray) -> np.ndarray:
        return np.exp(-np.square((places[:, None] - centres) / reaches) / 2)

    grid = raster.pixel_centres(CLOSE_UP_PX)
    across, down = weights(grid.diagonal(axis1=1, axis2=2).T).transpose(2, 0, 1)
    source, moved = (grid - (down * pulls.T[:, None]) @ across.T) * CLOSE_UP_PX - 0.5, points
    for _ in range(4):
        moved = points + (weights(moved).prod(axis=2) * follows) @ pulls
    x, y = source.astype(np.float32)
    return cv2.remap(crop, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), moved


def train(job: loop.Job, feature: Feature) -> None:
    sampler, first = Sampler(feature), np.random.default_rng(0)
    network = CloseUpNetwork(torch.tensor(np.mean([sampler.side(first)[1] for _ in range(200)], axis=0)).float())

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        columns = zip(*(sampler.side(random) for _ in range(BATCH)), strict=True)
        crops, points, scores = (torch.tensor(np.array(column), device=device) for column in columns)
        found, found_scores = network(crops)
        miss = found - points.float()
        from_the_opening = (miss - miss[:, OPENING].mean(dim=1, keepdim=True)).abs()
        terms = {
            "points": 30 * miss.abs().mean(),
            "opening": 40 * from_the_opening[:, OPENING, 1].mean(),
            "score": 3 * functional.l1_loss(found_scores, scores),
        }
        return terms | {"iris": 20 * from_the_opening[:, -1].mean()} if feature is EYES else terms

    loop.train(replace(job, name=feature.name), network, loss)
    axes = {name: {0: "sides"} for name in ("rgb", *CLOSE_UP_OUTPUTS)}
    write_onnx(network.cpu(), CLOSE_UP_PX, data.WEIGHTS / f"{feature.name}.onnx", axes)


if __name__ == "__main__":
    both = loop.job_from_command_line("close-up", minutes=12)
    train(both, EYES)
    train(both, MOUTH)
