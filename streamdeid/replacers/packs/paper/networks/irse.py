"""The IR-SE50 trunk, which the encoder and ArcFace share."""

import torch
from torch import nn

UNITS = (3, 4, 14, 3)  # per stage; each stage halves the resolution


class _Gate(nn.Module):
    """Squeeze and excitation."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = max(1, channels // 16)
        self.fc1, self.fc2 = nn.Conv2d(channels, squeezed, 1, bias=False), nn.Conv2d(squeezed, channels, 1, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.fc2(self.fc1(x.mean(dim=(2, 3), keepdim=True)).relu()).sigmoid()


class _Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self._stride = stride
        self.shortcut_layer = None
        if inputs != outputs:
            self.shortcut_layer = nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            )
        self.res_layer = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.Conv2d(inputs, outputs, 3, 1, 1, bias=False),
            nn.PReLU(outputs),
            nn.Conv2d(outputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            _Gate(outputs),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        shortcut = self.shortcut_layer(x) if self.shortcut_layer else x[..., :: self._stride, :: self._stride]
        return self.res_layer(x) + shortcut


class Trunk(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.input_layer = nn.Sequential(
            nn.Conv2d(3, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width), nn.PReLU(width)
        )
        self.body, inputs = nn.ModuleList(), width
        for stage, count in enumerate(UNITS):
            outputs = width << stage
            self.body += [_Unit(inputs, outputs, 2), *(_Unit(outputs, outputs, 1) for _ in range(count - 1))]
            inputs = outputs

    def stages(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        """The maps at a half, a quarter, an eighth and a sixteenth of the picture's size."""
        x, units, maps = self.input_layer(pictures), iter(self.body), []
        for count in UNITS:
            for _ in range(count):
                x = next(units)(x)
            maps.append(x)
        return maps
