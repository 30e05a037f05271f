"""The mesh network as it is trained. It ships as ONNX."""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from streamdeid.replacers.packs.compact.layers import Conv, stage, standardise
from streamdeid.vision.mesh.fitting import MESH_PX
from streamdeid.vision.mesh.topology import EXPRESSION_COUNT, POINT_COUNT


class MeshOutput(NamedTuple):
    points: torch.Tensor  # N x points x 3, in window coordinates; depth grows away from the camera
    expression: torch.Tensor  # N x 52
    face_logit: torch.Tensor  # N: is there a face that a mesh fits?
    log_error: torch.Tensor  # N: the network's forecast of its mean miss, in window sides


class MeshNetwork(nn.Module):
    """Every cell of a 10 x 10 map votes on where each point is."""

    side_px = MESH_PX

    def __init__(self) -> None:
        super().__init__()
        self.to_10 = nn.Sequential(Conv(3, 16, stride=2, kernel=4), stage(16, 32, 1), stage(32, 64, 1))
        self.to_5 = stage(64, 96, 2)
        self.summary = nn.Sequential(Conv(96, 128, stride=2), nn.Flatten(), nn.Linear(128 * 9, 128), nn.ReLU())
        self.from_5, self.from_summary = Conv(96, 64, kernel=1), nn.Linear(128, 64)
        self.mix = Conv(64, 64)
        self.attention = nn.Conv2d(64, POINT_COUNT, 1)
        self.offset = nn.Parameter(torch.zeros(POINT_COUNT, 64, 3))
        self.home = nn.Parameter(torch.zeros(POINT_COUNT, 3))  # where each point usually is
        self.whole_face = nn.Linear(128, EXPRESSION_COUNT + 2)
        cells = torch.cartesian_prod(torch.arange(10), torch.arange(10)).flip(1)
        self.cells = nn.Buffer((cells + 0.5) / 10, persistent=False)

    def forward(self, pictures: torch.Tensor) -> MeshOutput:
        at_10 = self.to_10(standardise(pictures))
        at_5 = self.to_5(at_10)
        summary = self.summary(at_5)
        context = functional.interpolate(self.from_5(at_5), scale_factor=2.0)
        features = self.mix(at_10 + context + self.from_summary(summary)[..., None, None])
        nearness = -25 * (self.home.detach()[:, None, :2] - self.cells).square().sum(2)
        votes = (self.attention(features).flatten(2) + nearness).softmax(2)  # N x points x cells
        offsets = torch.einsum("npc,pcd->npd", votes @ features.flatten(2).transpose(1, 2), self.offset) * 0.03
        points = functional.pad(votes @ self.cells, (0, 1)) + offsets + self.home * self.home.new_tensor([0, 0, 1])
        whole = self.whole_face(summary)
        return MeshOutput(points, whole[:, 2:].sigmoid(), whole[:, 0], whole[:, 1] - 4)
