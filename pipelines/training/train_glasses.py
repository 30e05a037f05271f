"""Train the network that finds glasses, and write it into the package."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import data, loop
from pipelines.training.continuing import continue_from
from pipelines.training.degrade import degrade
from pipelines.training.glasses_rows import CLEAR_LENSES, DARK_LENSES, LIKE_GLASSES, UNSURE
from pipelines.training.occluder_glasses import wear
from pipelines.training.occluder_samples import Face, Sampler, as_bytes, three_channels
from pipelines.training.onnx_export import write_onnx
from pipelines.training.train_occluders import doubled
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.glasses import BAND, GLASSES_FILE, WINDOW_PX
from streamdeid.replacers.packs.compact.layers import Conv, stage, standardise
from streamdeid.vision.mesh.topology import PARTS

DRAWN, BARE, REAL = 13, 7, 2  # in a batch; REAL of clear glasses, and as many of dark ones
FRESH, POOLED = 5, 1500  # drawing glasses costs as much as learning from them, so each pair is used a few times


class GlassesNetwork(nn.Module):
    """A small U-Net over the band. It gives maps of the frame and of dark lenses, and whether each is there at all."""

    def __init__(self) -> None:
        super().__init__()
        self.to_56 = Conv(3, 16, stride=2, kernel=4)
        self.to_28, self.to_14, self.to_7 = stage(16, 24, 1), stage(24, 40, 1), stage(40, 56, 1)
        self.place = nn.Parameter(torch.zeros(24, 14, 28))
        self.whole, self.worn = nn.Linear(56, 40), nn.Linear(56, 2)
        self.from_7, self.mix_14 = Conv(56, 40, kernel=1), Conv(40, 40)
        self.from_14, self.mix_28 = Conv(40, 24, kernel=1), Conv(24, 24)
        self.from_28, self.mix_56 = Conv(24, 16, kernel=1), Conv(16, 16)
        self.logit = nn.Conv2d(16, 2 * 4, 1)

    def forward(self, bands: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        at_56 = self.to_56(standardise(bands))
        at_28 = self.to_28(at_56)
        at_14 = self.to_14(at_28 + self.place)
        at_7 = self.to_7(at_14)
        whole = at_7.mean(dim=(2, 3))
        at_14 = self.mix_14(at_14 + doubled(self.from_7(at_7))[..., :7, :] + self.whole(whole)[..., None, None])
        at_28 = self.mix_28(at_28 + doubled(self.from_14(at_14)))
        at_56 = self.mix_56(at_56 + doubled(self.from_28(at_28)))
        return functional.pixel_shuffle(2 * self.logit(at_56) - 3, 2), 3 * self.worn(whole)


class ShippedGlasses(nn.Module):
    """Takes N x side x side x 3 bytes."""

    def __init__(self, network: GlassesNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.network(rgb[:, BAND].permute(0, 3, 1, 2).float() / 255)


class Example(NamedTuple):
    band: np.ndarray  # bytes
    targets: np.ndarray  # 2 x rows x columns: the frame, and dark lenses
    weights: np.ndarray  # of the same shape
    worn: np.ndarray  # whether there are glasses, and whether their lenses are dark


def drawn_example(sampler: Sampler, row: int, random: np.random.Generator, *, bare: bool) -> Example:
    face = sampler.face(row, random, spread=0.7)
    targets = np.zeros((2, *face.cover[BAND].shape), np.float32)
    if random.random() < 0.15:
        shade_eyes(face, random)
    if random.random() < 0.08:
        sampler.mark(face, random)
    if not bare:
        frame, targets[1] = wear(face, random, tinted=random.random() < 0.27)
        # A wire fills no pixel, and yet its pixels are to be kept whole.
        frame = cv2.GaussianBlur(frame, (3, 3), 0.6)
        targets[0] = (3 * frame / np.maximum(cv2.dilate(frame, np.ones((3, 3))), 0.2) - 0.6).clip(0, 1)
    if random.random() < 0.05:
        sampler.paste_hand(face, random)
    worn = np.array(targets.any(axis=(1, 2)), np.float32)
    return Example(as_bytes(face)[BAND], targets * (1 - face.cover[BAND]), _weights(face, targets), worn)


def photographed_example(sampler: Sampler, row: int, random: np.random.Generator, *, dark: bool) -> Example:
    """Real glasses have no matte. All that is known is whether a dark lens lies over the eyes."""
    face = sampler.face(row, random, spread=0.7)
    targets, weights = np.zeros((2, 2, *face.cover[BAND].shape), np.float32)
    eyes = [face.points[PARTS[eye]] for eye in ("left_eye", "right_eye")]
    targets[1] = dark
    behind = [*eyes, *(np.add(eye, (0, 0.025)) for eye in eyes)]
    weights[1] = 2 * raster.polygons(behind, WINDOW_PX)[BAND] if dark else 1
    return Example(as_bytes(face)[BAND], targets, weights, np.array([1, dark], np.float32))


def shade_eyes(face: Face, random: np.random.Generator) -> None:
    """Deep sockets, make-up or a cap's shadow, none of which may pass for dark lenses."""
    eyes = [face.points[PARTS[eye]] for eye in ("left_eye", "right_eye")]
    loops = [eye.mean(axis=0) + (eye - eye.mean(axis=0)) * random.uniform((1.3, 3), (2, 6)) for eye in eyes]
    if random.random() < 0.4:
        left, right = eyes[0][0, 1] + random.uniform(0.02, 0.16, 2)
        loops = [np.array([(0, 0), (1, 0), (1, right), (0, left)])]
    shape = cv2.GaussianBlur(raster.polygons(loops, WINDOW_PX), (0, 0), random.uniform(1, 3.5))
    face.rgb[:] *= three_channels(1 - shape * random.uniform(0.4, 0.88))


def _weights(face: Face, targets: np.ndarray) -> np.ndarray:
    """A mistake on an eye or a brow shows the person."""
    loops = [face.points[PARTS[part]] for part in ("left_eye", "right_eye", "left_brow", "right_brow")]
    return 1 + 0.5 * targets + 1.5 * raster.polygons(loops, WINDOW_PX)[BAND] * (1 - targets)


def varied(example: Example, random: np.random.Generator) -> Example:
    band, targets, weights, worn = example
    if random.random() < 0.5:
        band, targets, weights = cv2.flip(band, 1), targets[..., ::-1], weights[..., ::-1]
    if random.random() < 0.15:  # in murk, eyes behind clear lenses all but vanish
        band = cv2.convertScaleAbs(cv2.blur(band, (3, 3)), alpha=random.uniform(0.2, 0.5), beta=random.uniform(20, 80))
    return Example(degrade(band, random, softest=3.2) if random.random() < 0.85 else band, targets, weights, worn)


def losses(network: nn.Module, examples: list[Example], device: torch.device) -> dict[str, torch.Tensor]:
    bands, *labels = zip(*examples, strict=True)
    targets, weights, worn = (torch.from_numpy(np.stack(label)).to(device) for label in labels)
    logits, worn_logits = network(loop.pictures_to_tensor(list(bands), device))
    return {
        "mattes": 30 * functional.binary_cross_entropy_with_logits(logits, targets, weights),
        "worn": 2 * functional.binary_cross_entropy_with_logits(worn_logits, worn),
    }


def main() -> None:
    job = loop.job_from_command_line("glasses", minutes=30)
    sampler, pool = Sampler(WINDOW_PX, held_out=False), deque[Example](maxlen=POOLED)
    clear, dark, alike = (np.intersect1d(sampler.rows, rows) for rows in (CLEAR_LENSES, DARK_LENSES, LIKE_GLASSES))
    bare = np.r_[np.setdiff1d(sampler.rows, CLEAR_LENSES + DARK_LENSES + UNSURE), np.tile(alike, 6)]

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        rows = random.choice(bare, FRESH if pool else 40 * FRESH)
        pool.extend(drawn_example(sampler, row, random, bare=False) for row in rows)
        examples = [pool[index] for index in random.integers(len(pool), size=DRAWN)]
        examples += [drawn_example(sampler, row, random, bare=True) for row in random.choice(bare, BARE)]
        for rows, is_dark in ((clear, False), (dark, True)):
            examples += [photographed_example(sampler, row, random, dark=is_dark) for row in random.choice(rows, REAL)]
        return losses(network, [varied(example, random) for example in examples], device)

    network = GlassesNetwork()
    if (start := data.WORK / f"start-{GLASSES_FILE}").exists():
        random = np.random.default_rng(0)
        bands = [drawn_example(sampler, row, random, bare=row % 3 == 0).band for row in random.choice(bare, 128)]
        continue_from(start, network, loop.pictures_to_tensor(bands, torch.device("cpu")))
    loop.train(job, network, loss, rate=0.005 if start.exists() else 0.01)
    loop.restore(job.name, network := GlassesNetwork())
    axes = {name: {0: "faces"} for name in ("rgb", "logits", "worn")}
    write_onnx(ShippedGlasses(network), WINDOW_PX, data.WEIGHTS / GLASSES_FILE, axes)


if __name__ == "__main__":
    main()
