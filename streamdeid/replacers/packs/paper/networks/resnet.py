"""ResNet-18 (He et al. 2016): the gender classifier, and the trunk of DAN."""

from collections import OrderedDict

import torch
from torch import nn
from torch.nn import functional

SIDE_PX = 224
_MEANS, _DEVIATIONS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def imagenet_input(pictures: torch.Tensor) -> torch.Tensor:
    """From RGB of any size in [0, 1]."""
    channels = functional.interpolate(pictures, SIDE_PX, mode="bilinear").unbind(1)
    # Plain numbers, since a tensor made from them would be a copy to the GPU, and a wait, at every step.
    return torch.stack([(x - mean) / sd for x, mean, sd in zip(channels, _MEANS, _DEVIATIONS, strict=True)], dim=1)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.downsample(x) + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))).relu()


def trunk_layers(width: int) -> OrderedDict[str, nn.Module]:
    layers = OrderedDict[str, nn.Module](
        conv1=nn.Conv2d(3, width, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(width),
        relu=nn.ReLU(),
        pool=nn.MaxPool2d(3, 2, 1),
    )
    for stage in range(4):
        inputs, outputs = width << max(0, stage - 1), width << stage
        layers[f"layer{stage + 1}"] = nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs))
    return layers


class GenderNetwork(nn.ModuleDict):
    def __init__(self, width: int = 64) -> None:
        super().__init__(trunk_layers(width) | {"fc": nn.Linear(8 * width, 2)})

    def features(self, x: torch.Tensor) -> torch.Tensor:
        *trunk, _ = self.values()
        for layer in trunk:
            x = layer(x)
        return x.mean(dim=(2, 3))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Logits: female, male."""
        return self["fc"](self.features(x))
