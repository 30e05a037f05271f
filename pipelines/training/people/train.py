"""Train the people detector. Early on it also imitates the teacher's inner layers, which stretches few pictures far."""

import cv2
import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import loop
from pipelines.training.people.labels import (
    CLASS,
    HEAD,
    HEAD_BOX,
    IGNORED,
    INSIDE,
    KINDS,
    PERSON,
    PLATE,
    UNKNOWN,
    LabelledPicture,
)
from pipelines.training.people.network import CHANNELS, WIDTHS, PeopleNetwork
from pipelines.training.people.samples import SIDE_PX, Sampler, as_surveillance, load
from pipelines.training.people.teachers import PEOPLE_TEACHER, one_thread_session
from streamdeid.vision.people.detectors.embedded import BOX_CHANNELS, PERSONS_HEAD

BATCH = 12
# The longer sides that each stride answers for.
SIZES_PX = {
    8: {PERSON: (18, 80), HEAD: (6, 44), PLATE: (11, 90)},
    16: {PERSON: (56, 999), HEAD: (32, 999), PLATE: (64, 999)},
}
CLASS_WEIGHTS = {PERSON: 1.0, HEAD: 0.8, PLATE: 0.5}
TEACHER_LAYERS = {"956": 64, "990": 128, "1024": 256}  # the outputs of YOLOX-nano's neck, with their channels
IMITATION_ENDS = 0.6  # as a share of the run
# The columns of a cell's target, in cells.
OFFSET, SIZE, HEAD_OFFSET, HEAD_SIZE, AS_POSITIVE, IN_SCORE = slice(0, 2), slice(2, 4), slice(4, 6), slice(6, 8), 8, 9


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.detector = PeopleNetwork()
        self.hints = nn.ModuleList(nn.Conv2d(*pair, 1) for pair in zip(WIDTHS, TEACHER_LAYERS.values(), strict=True))

    def forward(self, pictures: torch.Tensor) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        features = self.detector.features(pictures)
        return self.detector.heads(features), features


class TeacherLayers:
    def __init__(self) -> None:
        model = onnx.shape_inference.infer_shapes(onnx.load(PEOPLE_TEACHER))
        neck = onnx.utils.Extractor(model).extract_model(["images"], list(TEACHER_LAYERS))
        del neck.graph.value_info[:]
        for value in (*neck.graph.input, *neck.graph.output):
            value.type.tensor_type.ClearField("shape")
        self._session = one_thread_session(neck.SerializeToString())

    def __call__(self, pictures: list[np.ndarray]) -> list[torch.Tensor]:
        """Standardised over the batch."""
        inputs = (np.array(cv2.split(rgb)[::-1], np.float32)[None] for rgb in pictures)
        layers = zip(*(self._session.run(None, {"images": bgr}) for bgr in inputs), strict=True)
        batches = (torch.from_numpy(np.concatenate(layer)) for layer in layers)
        return [functional.batch_norm(batch, None, None, training=True, eps=1e-2) for batch in batches]


def cell_targets(objects: np.ndarray, class_number: int, stride: int) -> np.ndarray:
    cells = np.mgrid[: SIDE_PX // stride, : SIDE_PX // stride][::-1].reshape(2, -1).T.astype(np.float32) + 0.5
    targets = np.tile(np.array([0, 0, 1, 1, *[np.nan] * 4, 0, 1], np.float32), (len(cells), 1))
    known_people = objects[(objects[:, IGNORED] == 0) & np.isfinite(objects[:, HEAD_BOX.start]), :4]
    objects = objects[objects[:, CLASS] == class_number]
    weights = targets.reshape(SIDE_PX // stride, SIDE_PX // stride, -1)[..., IN_SCORE]
    for left, top, right, bottom in (objects[objects[:, IGNORED] > 0, :4] / stride).astype(int):
        weights[top : bottom + 1, left : right + 1] = 0
    # The teacher's doubtful boxes are often parts of a known person, which must not pass for another.
    for left, top, right, bottom in (known_people / stride).astype(int):
        inside = weights[top : bottom + 1, left : right + 1]
        np.maximum(inside, 0.6, out=inside)
    if not len(objects := objects[objects[:, IGNORED] == 0]):
        return targets
    boxes, heads = objects[:, :4] / stride, objects[:, HEAD_BOX] / stride
    offsets, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2 - cells[:, None], (boxes[:, 2:] - boxes[:, :2]).clip(min=0.1)
    distance = np.square(offsets / np.maximum(sizes * 0.3, 0.85)).sum(axis=2)
    size_px, (smallest, largest) = sizes.max(axis=1) * stride, SIZES_PX[stride][class_number]
    wanted = (size_px >= smallest) & (size_px <= largest)
    tolerated = (size_px > smallest * (0.7 if stride > 8 else 0)) & (size_px < largest * 1.4)
    targets[(distance[:, tolerated] < 1).any(axis=1), IN_SCORE] = 0
    distance[:, ~wanted] = np.inf
    positive = distance.min(axis=1) < 1
    owner = distance[positive].argmin(axis=1)
    targets[positive, OFFSET], targets[positive, SIZE] = offsets[positive, owner], sizes[owner]
    targets[positive, HEAD_OFFSET] = (heads[owner, :2] + heads[owner, 2:]) / 2 - cells[positive]
    targets[positive, HEAD_SIZE] = heads[owner, 2:] - heads[owner, :2]
    targets[positive, AS_POSITIVE] = targets[positive, IN_SCORE] = np.minimum(1, 5 / np.bincount(owner)[owner])
    return targets


def box_losses(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The score learns its box's overlap with the truth (quality focal loss), so the best box ranks first."""
    positive = targets[:, AS_POSITIVE] > 0
    found, truth, weight = outputs[positive], targets[positive], targets[positive, AS_POSITIVE]
    centre, size = found[:, 1:3], 4 * found[:, 3:5].clamp(max=3).exp()
    low = torch.maximum(centre - size / 2, truth[:, OFFSET] - truth[:, SIZE] / 2)
    high = torch.minimum(centre + size / 2, truth[:, OFFSET] + truth[:, SIZE] / 2)
    shared = (high - low).clamp(min=0).prod(1)
    overlap = shared / (size.prod(1) + truth[:, SIZE].prod(1) - shared)
    miss = ((centre - truth[:, OFFSET]) / truth[:, SIZE].clamp(min=0.7)).square().sum(1)
    quality = torch.zeros_like(outputs[:, 0]).masked_scatter(positive, (overlap.detach() * 1.2).clamp(0.3, 1))
    score = functional.binary_cross_entropy_with_logits(outputs[:, 0], quality, reduction="none")
    score = score * (outputs[:, 0].sigmoid() - quality).square() * targets[:, IN_SCORE]
    return (2 * score.sum() + ((1 - overlap + miss) * weight).sum()) / (weight.sum() + 8)


def persons_head_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    known = targets[:, HEAD_OFFSET.start].isfinite()
    found, truth, weight = outputs[known], targets[known], targets[known, AS_POSITIVE]
    head_size = truth[:, HEAD_SIZE].clamp(min=0.3)
    errors = torch.cat([(4 * found[:, :2] - truth[:, HEAD_OFFSET]) / head_size, found[:, 2:] - head_size.log()], 1)
    return (errors.abs().clamp(max=3).mean(1) * weight).sum() / (weight.sum() + 8)


def silhouette_loss(logits: torch.Tensor, scenes: list[LabelledPicture]) -> torch.Tensor:
    maps = torch.from_numpy(np.stack([np.asarray(scene.silhouettes) for scene in scenes]))[:, None].to(logits.device)
    inside, known = (functional.avg_pool2d(flags.float(), 4) for flags in (maps == INSIDE, maps != UNKNOWN))
    share = inside / known.clamp(min=1e-3)
    # Most people's outlines are unknown, and would otherwise count for less than the background round them.
    return functional.binary_cross_entropy_with_logits(logits, share, known * (1 + 1.5 * share))


def main() -> None:
    job = loop.job_from_command_line("people", minutes=95)
    sampler, teacher, student = Sampler(load(held_out=False)), TeacherLayers(), Student()

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        scenes = [sampler.mosaic(random) for _ in range(BATCH)]
        pictures = loop.pictures_to_tensor([as_surveillance(scene.picture, random) for scene in scenes], device)
        (*levels, silhouettes), features = network(pictures)
        outputs = torch.cat([level.permute(0, 2, 3, 1).reshape(-1, CHANNELS) for level in levels])
        terms = {"silhouettes": 2 * silhouette_loss(silhouettes, scenes)}
        for name, number in KINDS.items():
            cells = [cell_targets(scene.objects, number, stride) for stride in SIZES_PX for scene in scenes]
            targets = torch.from_numpy(np.concatenate(cells)).to(device)
            terms[name] = CLASS_WEIGHTS[number] * box_losses(outputs[:, BOX_CHANNELS[name]], targets)
            if number == PERSON:
                terms["their_heads"] = 0.6 * persons_head_loss(outputs[:, PERSONS_HEAD], targets)
        terms["imitation"] = torch.zeros((), device=device)
        if (weight := 1 - job.progress / IMITATION_ENDS) > 0:
            # The teacher sees the clean picture, so the student learns to see through the faults.
            for hint, own, layer in zip(student.hints, features, teacher([s.picture for s in scenes]), strict=True):
                terms["imitation"] = terms["imitation"] + weight * functional.mse_loss(hint(own), layer.to(device))
        return terms

    loop.train(job, student, loss, rate=0.007)


if __name__ == "__main__":
    main()
