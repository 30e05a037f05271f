"""DAN (Wen et al. 2021), the expression classifier. The loss uses only its `features`, 512 x 7 x 7."""

import torch
from torch import nn

from streamdeid.replacers.packs.paper.networks.resnet import trunk_layers

HEADS, CLASSES = 4, 8


def _normed_conv(inputs: int, outputs: int, height: int, width: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, (height, width), padding=(height // 2, width // 2))
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class _AttentionHead(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        spatial = {f"conv_{h}x{w}": _normed_conv(size // 2, size, h, w) for h, w in ((3, 3), (1, 3), (3, 1))}
        self.sa = nn.ModuleDict({"conv1x1": _normed_conv(size, size // 2, 1, 1), **spatial})
        narrow = size // 16
        gate = nn.Linear(size, narrow), nn.BatchNorm1d(narrow), nn.ReLU(), nn.Linear(narrow, size), nn.Sigmoid()
        self.ca = nn.ModuleDict({"attention": nn.Sequential(*gate)})

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        reduce, *spatial = self.sa.values()
        reduced = reduce(x)
        where = torch.stack([conv(reduced) for conv in spatial]).sum(dim=0).relu().sum(dim=1, keepdim=True)
        pooled = (x * where).mean(dim=(2, 3))
        return pooled * self.ca["attention"](pooled)


class Dan(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.features = nn.Sequential(*trunk_layers(width).values())
        for number in range(HEADS):
            self.add_module(f"cat_head{number}", _AttentionHead(8 * width))
        self.fc, self.bn = nn.Linear(8 * width, CLASSES), nn.BatchNorm1d(CLASSES)

    def heads(self, features: torch.Tensor) -> torch.Tensor:
        outputs = [self.get_submodule(f"cat_head{number}")(features) for number in range(HEADS)]
        return torch.stack(outputs, dim=1).log_softmax(dim=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Logits: neutral, happy, sad, surprise, fear, disgust, anger, contempt."""
        return self.bn(self.fc(self.heads(self.features(x)).sum(dim=1)))
