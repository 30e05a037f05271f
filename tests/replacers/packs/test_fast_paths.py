"""Each short cut of the compact pack, against the plain way."""

import dataclasses

import numpy as np
import pytest
import torch

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.layers import load_frozen
from streamdeid.replacers.packs.compact.light import LIGHT_PX
from streamdeid.replacers.packs.compact.traits import TraitNetwork
from streamdeid.vision.weights import WEIGHTS


@pytest.fixture(scope="module")
def codes(pack, seen):
    return pack.codes(torch.stack([pack.start([seen], np.random.default_rng(seed)) for seed in range(2)]))


def test_the_traits_and_their_gradient_agree_with_torchs(pack, seen):
    pictures = pack.view([seen]).pictures
    pictures = torch.cat([pictures, pictures.flip(3)]).requires_grad_()
    plain = load_frozen(TraitNetwork(), WEIGHTS / "traits.npz", torch.device("cpu"))
    outputs = [torch.column_stack(network(pictures)) for network in (pack._traits, plain)]
    quick_gradient, gradient = (torch.autograd.grad(output.sum(), pictures)[0] for output in outputs)
    assert torch.allclose(*outputs, atol=1e-4)
    assert torch.dist(quick_gradient, gradient) < 0.02 * gradient.norm()  # rounding can flip a ReLU


def test_a_picture_that_is_not_numbers_has_no_identity(pack, seen):
    pictures = pack.view([seen, seen]).pictures
    pictures[0, 0, 0, 0] = torch.nan
    assert pack._traits(pictures).identity.isnan().all(dim=1).tolist() == [True, False]


def test_a_textures_gradient_is_its_slope(pack, codes):
    random, texture = torch.Generator().manual_seed(0), pack._model.coarse
    at = codes[:, pack._model.texture].clone().requires_grad_()
    step, weights = 0.01 * torch.randn(at.shape, generator=random), torch.randn(texture.mean.shape, generator=random)
    (gradient,) = torch.autograd.grad((texture(at) * weights).sum(), at)
    rise = ((texture(at + step) - texture(at - step)) * weights).sum(dim=(1, 2, 3)) / 2
    assert torch.allclose((gradient * step).sum(dim=1), rise, rtol=0.02)


def test_the_optimisers_skin_agrees_with_the_layered_one(pack, seen, codes):
    skin, faces = pack._generator.skin, [seen, dataclasses.replace(seen, boldness=1.6)]
    eye_styles = codes[:, pack._model.eyes].numpy()
    quick = skin.coarse(skin.coarse_skins(faces, eye_styles), codes)
    small = dataclasses.replace(seen.window, side_px=LIGHT_PX / 0.8)
    smooth = dataclasses.replace(seen.footage_stats, roughness=0.0, grain=0.0)
    plain = skin.fine([dataclasses.replace(one, window=small, footage_stats=smooth) for one in faces], codes).rgb()
    assert (quick - plain).abs().mean() < 0.002 < (quick - plain.flip(0)).abs().mean() / 5


def test_a_blend_is_near_the_exact_one_and_leaves_nothing_under_what_is_opaque():
    random = np.random.default_rng(0)
    below, above = random.integers(0, 256, (2, 50, 50, 3), np.uint8)
    opacity = random.uniform(-0.5, 1.5, (50, 50)).clip(0, 1).astype(np.float32)
    error = np.abs(raster.over(below, above, opacity) - (below + opacity[..., None] * (above - below.astype(int))))
    assert error.max() < 1.5
    assert not error[opacity % 1 == 0].any()


def test_a_view_never_shows_the_eyes_of_the_view_before(pack, seen, codes):
    pale = codes[:1].clone()
    pale[:, pack._model.eyes] = 1
    first, second = (pack._generator.view([seen], each, 64) for each in (codes[:1], pale))
    assert (first - second).abs().max() > 0.03


def test_refining_only_the_features_gives_what_refining_everything_does(pack, codes, monkeypatch):
    skin, texture = pack._generator.skin, codes[:1, pack._model.texture]
    boxed, unrefined = (skin._texture(texture, 1.0, refined)[0] for refined in (True, False))
    monkeypatch.setattr(skin, "_round_features", np.s_[0:192, 0:192])
    whole = skin._texture(texture, 1.0, refined=True)[0]
    assert torch.dist(boxed, whole) < 0.01 * torch.dist(unrefined, whole)
