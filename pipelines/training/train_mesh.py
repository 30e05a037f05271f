"""Distil the teacher's mesh and expression scores into the mesh network."""

import cv2
import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import nn
from torch.nn import functional

from pipelines.training import data, loop
from pipelines.training.degrade import degrade, occlude
from pipelines.training.mesh_network import MeshNetwork
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.geometry import Window, transform
from streamdeid.vision.mesh.topology import EXPRESSION_COUNT, PARTS, POINT_COUNT, TEACHER_POINTS

BATCH = 64
SIDE_PX = MeshNetwork.side_px
MIRROR = np.array([[-1.0, 0, 1], [0, 1, 0], [0, 0, 1]])
# The teacher's scores are in alphabetical order, so each left score stands just before its right one.
_LEFT_SCORES = np.array([1, 4, 7, 9, 11, 13, 15, 17, 19, 21, 28, 30, 34, 36, 44, 46, 48, 50])
MIRRORED_EXPRESSIONS = np.arange(EXPRESSION_COUNT)
MIRRORED_EXPRESSIONS[_LEFT_SCORES], MIRRORED_EXPRESSIONS[_LEFT_SCORES + 1] = _LEFT_SCORES + 1, _LEFT_SCORES
MIRRORED_EXPRESSIONS[[24, 26, 33, 39]] = 26, 24, 39, 33  # the jaw and the mouth, moved sideways
BLINK, JAW_OPEN = 9, 25


def teacher_meshes(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Points in picture widths, with depth centred on zero, and expression scores. NaN where there is no label."""
    with np.load(data.WORK / f"meshes-{name}.npz") as labels:
        points = labels["points"][:, TEACHER_POINTS]
        points[..., 2] -= points[..., 2].mean(axis=1, keepdims=True)
        return points, labels["expressions"]


def in_own_window(points: np.ndarray) -> np.ndarray:
    return transform(points, cv2.invertAffineTransform(Window.around(points).to_picture))


def mirrored_order(frontal: np.ndarray) -> np.ndarray:
    centred = frontal - frontal.mean(axis=0)
    return linear_sum_assignment(cdist(centred, centred * (-1, 1, 1), "sqeuclidean"))[1]


class Sampler:
    def __init__(self) -> None:
        self.pictures = data.faces()
        points, self.expressions = teacher_meshes("faces")
        self.points = points * self.pictures.shape[1]
        labelled = np.isfinite(points[:, 0, 0])
        portraits = teacher_meshes("synthetic")[0]
        self.home = np.mean([in_own_window(p) for p in portraits[np.isfinite(portraits[:, 0, 0])]], axis=0)
        self.mirrored = mirrored_order(self.home)
        # Closed eyes and open mouths are rare in photographs and common in video.
        rare = (self.expressions[:, BLINK] > 0.55) | (self.expressions[:, JAW_OPEN] > 0.25)
        rows = np.r_[np.flatnonzero(labelled), np.tile(np.flatnonzero(rare), 2)]
        self.rows = rows[rows >= data.HELD_OUT_FACES]
        self.backgrounds = [picture for picture, faces in data.scenes("train") if not faces]

    def face(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        row = self.rows[random.integers(len(self.rows))]
        true = Window.around(self.points[row])
        spread = 1.0 if random.random() < 0.4 else 0.35  # a detector's box, or the last frame's mesh
        centre = true.centre_px + random.normal(0, 0.07 * spread, 2) * true.side_px
        side_px = true.side_px * np.exp(random.normal(0, 0.14 * spread))
        to_picture = Window(centre, side_px, true.roll + random.normal(0, 0.3 * spread)).to_picture
        points, expression = self.points[row], self.expressions[row]
        if random.random() < 0.5:
            to_picture, points = to_picture @ MIRROR, points[self.mirrored]
            expression = expression[MIRRORED_EXPRESSIONS]
        picture = cut(self.pictures[row], to_picture, SIDE_PX)
        if random.random() < 0.2:
            occlude(picture, np.full(2, SIDE_PX / 2), SIDE_PX * 0.75, random)
        points = transform(points, cv2.invertAffineTransform(to_picture))
        return degrade(picture, random, softest=3.0), points, expression

    def background(self, random: np.random.Generator) -> np.ndarray:
        picture = self.backgrounds[random.integers(len(self.backgrounds))]
        centre = random.uniform(0.15, 0.85, 2) * picture.shape[1::-1]
        window = Window(centre, random.uniform(30, 200), random.normal(0, 0.5))
        return degrade(cut(picture, window.to_picture, SIDE_PX), random)


def main() -> None:
    job = loop.job_from_command_line("mesh", minutes=28)
    sampler, network = Sampler(), MeshNetwork()
    network.home.data = torch.tensor(sampler.home, dtype=torch.float32)
    importance = torch.ones(POINT_COUNT, 1, device=job.device)
    importance[PARTS["left_eye"] + PARTS["right_eye"] + PARTS["mouth"] + PARTS["lips"]] = 2.5
    face_count = BATCH - 4

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        pictures, *labels = zip(*(sampler.face(random) for _ in range(face_count)), strict=True)
        points, expression = (torch.tensor(np.array(label), dtype=torch.float32, device=device) for label in labels)
        backgrounds = [sampler.background(random) for _ in range(BATCH - face_count)]
        found = network(loop.pictures_to_tensor([*pictures, *backgrounds], device))
        miss = found.points[:face_count] - points
        error = miss.detach()[..., :2].norm(dim=2).mean(dim=1)
        is_face = (torch.arange(BATCH, device=device) < face_count).float()
        # An opening is a pixel or two high, so its shape counts apart from its place.
        openings = [miss[:, PARTS[part], :2] for part in ("left_eye", "right_eye", "mouth")]
        return {
            "points": 40 * (miss.abs() * importance * miss.new_tensor([1, 1, 0.5])).mean(),
            "openings": 15 * torch.stack([(m - m.mean(1, keepdim=True)).abs().mean() for m in openings]).sum(),
            "expression": 10 * functional.mse_loss(found.expression[:face_count], expression),
            "face": 0.3 * functional.binary_cross_entropy_with_logits(found.face_logit, is_face),
            "error": 0.05 * functional.l1_loss(found.log_error[:face_count], error.log()),
        }

    loop.train(job, network, loss)


if __name__ == "__main__":
    main()
