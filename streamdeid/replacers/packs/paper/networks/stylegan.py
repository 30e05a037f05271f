"""The StyleGAN2 generator (Karras et al. 2020) at 1024 px. Stored weights are unscaled."""

import math

import torch
from torch import nn
from torch.nn import functional

SIDE_PX = 1024
ROWS = 18  # of a W+ code
_SLOPE, _GAIN = 0.2, math.sqrt(2)  # of the activation


class ScaledLinear(nn.Module):
    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.empty(outputs, inputs)), nn.Parameter(torch.empty(outputs))
        self._gain = gain

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self.bias, x, self.weight.T, beta=self._gain, alpha=self._gain / math.sqrt(x.shape[1]))


class _Stored(nn.Module):
    """Only gives tensors the names that they have in the checkpoint."""

    def __init__(self, **shapes: tuple[int, ...]) -> None:
        super().__init__()
        for name, shape in shapes.items():
            self.register_buffer(name, torch.empty(shape))


class _Blur(nn.Module):
    """Each channel by itself, with a 4 x 4 kernel that sums to 4."""

    def __init__(self) -> None:
        super().__init__()
        self.kernel = nn.Buffer(torch.empty(4, 4))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return functional.conv2d(x, self._per_channel(x), padding=1, groups=x.shape[1])

    def doubled(self, x: torch.Tensor) -> torch.Tensor:
        """The same as putting zeros between the pixels and blurring."""
        return functional.conv_transpose2d(x, self._per_channel(x), stride=2, padding=1, groups=x.shape[1])

    def _per_channel(self, x: torch.Tensor) -> torch.Tensor:
        return self.kernel.to(x.dtype).repeat(x.shape[1], 1, 1, 1)


class _Modulated(nn.Module):
    def __init__(self, inputs: int, outputs: int, code_size: int, *, kernel: int, upsample: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(1, outputs, inputs, kernel, kernel))
        self.modulation = ScaledLinear(code_size, inputs)
        self.blur = _Blur() if upsample else None

    def style(self, row: torch.Tensor) -> torch.Tensor:
        """N x inputs: what each input channel's weights are multiplied by."""
        return self.modulation(row) / math.sqrt(self.weight[0, 0].numel())


class _StyledLayer(nn.Module):
    """Scales its input and output, not its weights, so that a whole batch shares one ordinary convolution."""

    def __init__(self, inputs: int, outputs: int, code_size: int, *, upsample: bool = False) -> None:
        super().__init__()
        self.conv = _Modulated(inputs, outputs, code_size, kernel=3, upsample=upsample)
        self.noise, self.activate = _Stored(weight=(1,)), _Stored(bias=(outputs,))

    def forward(self, x: torch.Tensor, row: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        weight, style, dtype = self.conv.weight[0], self.conv.style(row), x.dtype
        x = x * style[..., None, None].to(dtype)
        if self.conv.blur is None:
            x = functional.conv2d(x, weight.to(dtype), padding=1)
        else:
            x = self.conv.blur(functional.conv_transpose2d(x, weight.to(dtype).transpose(0, 1), stride=2))
        demodulation = (style.square() @ weight.square().sum(dim=(2, 3)).T + 1e-8).rsqrt()
        # The activation's gain goes in before it, on the small tensors, which saves a pass over the large one.
        x = x * (_GAIN * demodulation[..., None, None]).to(dtype)
        x.add_((self.noise.get_buffer("weight") * noise).to(dtype), alpha=_GAIN)
        x.add_(self.activate.get_buffer("bias")[:, None, None].to(dtype), alpha=_GAIN)
        return functional.leaky_relu_(x, _SLOPE)


class _ToRgb(nn.Module):
    def __init__(self, inputs: int, code_size: int, *, first: bool = False) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.empty(1, 3, 1, 1))
        self.conv = _Modulated(inputs, 3, code_size, kernel=1)
        self.upsample = None if first else _Blur()

    def forward(self, x: torch.Tensor, row: torch.Tensor, previous: torch.Tensor | None = None) -> torch.Tensor:
        mixing = self.conv.style(row)[..., None] * self.conv.weight[0, :, :, 0, 0].T  # N x inputs x 3
        pixels = x.flatten(2).mT @ mixing.to(x.dtype)
        rgb = pixels.mT.unflatten(2, x.shape[2:]) + self.bias  # float32 from here on, or smooth skin would band
        return rgb if self.upsample is None or previous is None else rgb + self.upsample.doubled(previous)


class Generator(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.code_size = size = 8 * width
        self.style = nn.ModuleDict({str(number): ScaledLinear(size, size, gain=0.01) for number in range(1, 9)})
        self.input = _Stored(input=(1, size, 4, 4))
        self.conv1, self.to_rgb1 = _StyledLayer(size, size, size), _ToRgb(size, size, first=True)
        self.convs, self.to_rgbs = nn.ModuleList(), nn.ModuleList()
        inputs = size
        for stage in range(8):
            outputs = size >> max(0, stage - 3)
            self.convs += [_StyledLayer(inputs, outputs, size, upsample=True), _StyledLayer(outputs, outputs, size)]
            self.to_rgbs.append(_ToRgb(outputs, size))
            inputs = outputs
        sides = [4 << (number + 1) // 2 for number in range(ROWS - 1)]
        self.noises = _Stored(**{f"noise_{number}": (1, 1, side, side) for number, side in enumerate(sides)})

    def mapping(self, z: torch.Tensor) -> torch.Tensor:
        """From N normal draws to N rows of W."""
        x = z * (z.square().mean(dim=1, keepdim=True) + 1e-8).rsqrt()
        for layer in self.style.values():
            x = _GAIN * functional.leaky_relu(layer(x), _SLOPE)
        return x

    def forward(self, codes: torch.Tensor, side_px: int = SIDE_PX, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """From N x 18 x 512 to float32 RGB in about [-1, 1]: the running picture, stopped at `side_px`.

        The noise is the stored one, so that nothing shimmers. `dtype` is that of the feature maps.
        """
        rows, noise = codes.unbind(1), [self.noises.get_buffer(f"noise_{number}") for number in range(ROWS - 1)]
        x = self.input.get_buffer("input").expand(len(codes), -1, -1, -1)
        x = self.conv1(x.to(dtype).contiguous(memory_format=torch.channels_last), rows[0], noise[0])
        rgb = self.to_rgb1(x, rows[1])
        for stage in range(int(math.log2(side_px)) - 2):
            for layer in (2 * stage, 2 * stage + 1):
                x = self.convs[layer](x, rows[layer + 1], noise[layer + 1])
            rgb = self.to_rgbs[stage](x, rows[2 * stage + 3], rgb)
        return rgb
