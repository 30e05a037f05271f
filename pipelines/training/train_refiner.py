"""Train the refiner against a critic that tells its textures from those of sharp portraits."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from pipelines.training import data, loop
from pipelines.training.fit_generator import FOLD_SHIFT, as_pictures, bare_portraits, measure
from pipelines.training.train_mesh import teacher_meshes
from pipelines.training.unwrapping import Unwrapper
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import Atlas
from streamdeid.replacers.packs.compact.morphable import TEXTURE_PX, MorphableModel
from streamdeid.replacers.packs.compact.refiner import CELLS, LUMA_GAIN, NOISE_CHANNELS, Refiner

BATCH, CROP_PX = 12, 64
STRANGERS = 3000
SHARPEST_SHARE = 0.6
_BLUR = torch.tensor(raster.gaussian(CROP_PX, CROP_PX, 2.0 / CROP_PX))


def blurred(crops: torch.Tensor) -> torch.Tensor:
    return _BLUR.to(crops) @ crops @ _BLUR.to(crops).T


class Pair(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.refiner = Refiner()
        layers = [nn.Conv2d(5, 32, 4, 2, 1), nn.Conv2d(32, 48, 4, 2, 1), nn.Conv2d(48, 64, 3, 2), nn.Conv2d(64, 64, 3)]
        self.critic = nn.ModuleList(map(spectral_norm, [*layers, nn.Conv2d(48, 1, 3), nn.Conv2d(64, 1, 1)]))

    def verdicts(self, crops: torch.Tensor, where: torch.Tensor) -> list[torch.Tensor]:
        """Logits for small patches and for large ones. Fine detail is faint, so the critic gets it amplified."""
        x = torch.cat([crops * LUMA_GAIN, (crops - blurred(crops)) * 5 * LUMA_GAIN, where], dim=1)
        *layers, fine, broad = self.critic
        # Without the gain, the spectral norms would leave the critic unable to be sure of anything.
        outputs = [x := functional.leaky_relu(layer(x), 0.2) * 2.2 for layer in layers]
        return [fine(outputs[1]), broad(outputs[3])]


class Textures:
    """Sharp portraits, and strangers."""

    def __init__(self) -> None:
        with np.load(data.WEIGHTS / "generator.npz") as arrays:
            model = MorphableModel(arrays, torch.device("cpu"))
        rows, _, kept = bare_portraits(model.atlas.frontal, model.atlas.triangles)
        motion = measure(model.atlas.frontal, *teacher_meshes("synthetic"))[1][kept]
        creases = functional.interpolate(model.motion_luma[96], TEXTURE_PX, mode="bilinear")
        real = as_pictures(rows)[0] - torch.tensordot(motion, creases, 1)
        sharpness = real.diff(dim=2).diff(dim=3).square().mean(dim=(1, 2, 3))
        real = real[sharpness > sharpness.quantile(1 - SHARPEST_SHARE)]
        folds = as_pictures(Unwrapper(model.atlas.frontal, model.atlas.triangles).folds()[None])[0]
        self.real = real.lerp(real.mean(dim=0), FOLD_SHIFT * folds)  # as the generator's own are
        random = np.random.default_rng(0)
        maleness = random.integers(2, size=(STRANGERS, 1))
        drawn = [
            model.usual_codes(male, random.normal(0, 0.6)) + model.sample_offset(male, random) for (male,) in maleness
        ]
        codes = torch.tensor(np.array(drawn)).float()
        self.drawn = torch.cat([model.luma(some[:, model.texture]) for some in codes.split(100)])
        x, y = torch.tensor(raster.pixel_centres(TEXTURE_PX)) * 4 - 2
        self.where = torch.stack([x, y, self.drawn.mean(dim=0)[0] * LUMA_GAIN])
        self._middles = np.argwhere(Atlas(model.atlas.frontal, model.atlas.triangles, CELLS).features(0.012) == 1)

    def corners(self, random: np.random.Generator) -> list[list[int]]:
        """In cells of 2 px."""
        middles = self._middles[random.integers(len(self._middles), size=BATCH)] + random.integers(-6, 7, (BATCH, 2))
        corners: list[list[int]] = (middles - CROP_PX // 4).clip(0, CELLS - CROP_PX // 2).tolist()
        return corners


def crops(maps: list[torch.Tensor], corners: list[list[int]]) -> torch.Tensor:
    step, side = (length * maps[0].shape[-1] // TEXTURE_PX for length in (2, CROP_PX))
    places = ((step * top, step * left) for top, left in corners)
    return torch.stack(
        [m[:, top : top + side, left : left + side] for m, (top, left) in zip(maps, places, strict=True)]
    )


def main() -> None:
    job = loop.job_from_command_line("refiner", minutes=20)
    textures, pair = Textures(), Pair()

    def loss(_: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        corners = textures.corners(random)
        real, drawn = (
            crops([pool[i].flip(2) if i % 2 else pool[i] for i in random.integers(len(pool), size=BATCH)], corners)
            for pool in (textures.real, textures.drawn)
        )
        real, drawn, where = real.to(device), drawn.to(device), crops([textures.where] * BATCH, corners).to(device)
        noise = torch.randn(BATCH, NOISE_CHANNELS, CROP_PX // 2, CROP_PX // 2, device=device)
        refined = pair.refiner.refine(drawn, crops([pair.refiner.places()] * BATCH, corners), noise)
        pair.critic.requires_grad_(False)
        fooling = [functional.softplus(-logits).mean() for logits in pair.verdicts(refined, where)]
        pair.critic.requires_grad_(True)
        signs = torch.tensor([-1.0, 1.0], device=device).repeat_interleave(BATCH)[:, None, None, None]
        verdicts = pair.verdicts(torch.cat([real, refined.detach()]), where.repeat(2, 1, 1, 1))
        return {
            "fooling": torch.stack(fooling).sum(),
            "critic": torch.stack([functional.softplus(signs * logits).mean() for logits in verdicts]).sum(),
            "same": 250 * blurred(refined - drawn).square().mean(),
        }

    optimisers = [torch.optim.Adam(part.parameters(), betas=(0.3, 0.99)) for part in (pair.critic, pair.refiner)]
    loop.train(job, pair, loss, rate=0.003, optimisers=optimisers)


if __name__ == "__main__":
    main()
