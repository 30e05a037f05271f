"""The five networks at full size, against the outputs of the upstream code on the same stand-in weights."""

import json
import runpy

import numpy as np
import pytest
import torch

from pipelines.rig.stand_in_pack import E4E_OPTIONS
from streamdeid.replacers.packs.paper.checkpoints import BUILDERS
from streamdeid.replacers.packs.paper.networks.arcface import face_of
from tests.shared.material import SHARED, needs_shared

CHECKPOINTS = SHARED / "checkpoints"
pytestmark = needs_shared


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield request.param


def stand_in_state(network):
    manifest = json.loads((CHECKPOINTS / "manifests" / f"{network}.json").read_text())
    arrays = runpy.run_path(CHECKPOINTS / "fill.py")["fill"](manifest)
    return {key: torch.from_numpy(array) for key, array in arrays.items()}


def given(name, *shape, device="cpu"):
    return torch.from_numpy(runpy.run_path(CHECKPOINTS / "fill.py")["test_input"](name, shape)).to(device)


def assert_golden(network, **outputs):
    with np.load(CHECKPOINTS / "golden" / f"{network}.npz") as golden:
        assert outputs.keys() == golden.keys()
        for name, output in outputs.items():
            wanted = golden[name][: len(output)]
            assert output.shape == wanted.shape
            error = np.abs(output.detach().cpu().numpy() - wanted).max() / np.abs(wanted).max()
            print(f"{network} {name}: {error:.1e}")
            assert error <= (2e-3 if name == "grad" else 1e-4), name


def test_golden_encoder_generator_and_gradient(device):
    """One test, as they are one file."""
    state = stand_in_state("encoder") | stand_in_state("generator")
    content = {"state_dict": state, "opts": E4E_OPTIONS, "latent_avg": given("latent_avg", 18, 512)}
    e4e, maps, running = BUILDERS["e4e"](content).to(device), [], {}
    e4e.encoder.body[-1].register_forward_hook(lambda *call: maps.append(call[-1]))
    w_plus = e4e(given("image", 1, 3, 256, 256, device=device))
    assert_golden("encoder", c3=maps[0][..., ::5, ::5], w_plus=w_plus)

    generator, codes = e4e.decoder, given("w_plus", 1, 18, 512, device=device).requires_grad_()
    generator.to_rgbs[5].register_forward_hook(lambda *call: running.update(rgb_256=call[-1][..., ::15, ::15]))
    image = generator(codes)
    image.square().mean().backward()
    both = given("w_plus", 2, 18, 512, device=device)
    assert_golden(
        "generator",
        mapping=generator.mapping(given("z", 2, 512, device=device)),
        rgb_4=generator(both, 4),
        rgb_32=generator(both, 32),
        image=image[..., ::31, ::31],
        grad=codes.grad,
        **running,
    )


def test_golden_arcface(device):
    arcface = BUILDERS["ir-se50"](stand_in_state("arcface")).to(device)
    face, head = (given("image", 1, 3, side, side, device=device) for side in (112, 256))
    assert_golden("arcface", embedding=arcface(face), embedding_from_256=arcface(face_of(head)))


def test_golden_dan(device):
    dan = BUILDERS["dan"]({"model_state_dict": stand_in_state("dan")}).to(device)
    features = dan.features(image := given("image", 2, 3, 224, 224, device=device))
    assert_golden("dan", features=features, heads=dan.heads(features), logits=dan(image))


def test_golden_gender(device):
    gender = BUILDERS["gender"](stand_in_state("gender")).to(device)
    image = given("image", 2, 3, 224, 224, device=device)
    assert_golden("gender", features=gender.features(image), logits=gender(image))
