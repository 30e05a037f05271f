"""On narrow random weights. They show that the parts fit together, and nothing about how a face would look."""

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from streamdeid import Settings
from streamdeid.media import array_frame
from streamdeid.replacers.packs import precision
from streamdeid.replacers.packs.criteria import Attempt, View
from streamdeid.replacers.packs.paper import blending
from streamdeid.replacers.packs.paper.alignment import Square
from streamdeid.replacers.packs.paper.inversion import Inverter
from streamdeid.replacers.packs.paper.networks.resnet import imagenet_input
from streamdeid.replacers.packs.paper.pack import HELD_ROW_LIMIT, STRANGER_ROWS
from streamdeid.replacers.strangers.optimiser.descent import Optimiser, RealFaces
from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.geometry import five_points
from tests import faces
from tests.replacers.packs.drawing import rendered

FFHQ_POINTS = np.array([[192.98, 239.95], [318.9, 240.19], [256.63, 314.02], [201.26, 371.41], [313.09, 371.15]]) / 512


@pytest.fixture(scope="module")
def heads(paper, see):
    return [see(paper, faces.portrait()), see(paper, faces.talking_head(1)[0])]


@pytest.fixture(scope="module")
def real_faces(paper, heads):
    return real_faces_of(paper, heads)


def real_faces_of(pack, heads):
    anchors = torch.stack([pack.start([seen], np.random.default_rng(1)) for seen in heads])
    return RealFaces(heads, real := pack.view(heads), pack.identities(real), anchors)


def step(pack, real_faces):
    return Optimiser(pack, {}).descend(real_faces, real_faces.anchors, 1) - real_faces.anchors


@pytest.mark.parametrize("degrees", [0, 40])
def test_a_head_lands_on_ffhqs_template(paper, see, degrees):
    seen = see(paper, faces.scene(degrees=degrees)[0])
    assert np.abs(seen.square.locate(five_points(seen.mesh.points_px)) - FFHQ_POINTS).max() < 0.06
    assert seen.facing[2] > 0.9


def test_the_square_damps_noise_and_keeps_up_with_motion():
    noisy = [Square.around(p) for p in 400 * FFHQ_POINTS + np.random.default_rng(0).normal(0, 1, (60, 5, 2))]
    steady = [noisy[0]]
    for square in noisy[1:]:
        steady.append(square.smoothed(steady[-1]))
    before, after = (np.diff([s.to_picture for s in squares], axis=0).std() for squares in (noisy, steady))
    assert after < 0.3 * before
    jumped = Square.around(500 * FFHQ_POINTS + 30)
    assert jumped.smoothed(steady[-1]).to_picture == pytest.approx(jumped.to_picture)


def test_the_whole_head_is_replaced_and_the_patch_fades_out(paper, heads, real_faces):
    patch, frame = rendered(paper, heads[0], real_faces.anchors[0]), array_frame(faces.portrait(), 0, 0.0)
    frame.paste(patch.left, patch.top, patch.rgb, patch.alpha)
    x, y = (heads[0].mesh.points_px[:, :2] - (patch.left, patch.top)).astype(int).T
    assert patch.face[y, x].min() > 0.999
    assert patch.alpha[55 - patch.top, 225 - patch.left] > 0.99  # hair
    assert max(patch.alpha[-1].max(), patch.alpha[:, 0].max(), patch.alpha[:, -1].max()) == 0
    assert not faces.is_untouched(faces.portrait(), frame.rgb(), faces.PORTRAIT_FACE)


def test_the_real_crop_goes_back_where_it_came_from(paper, see):
    rgb = faces.scene((150, 110), 110, degrees=25, size=(300, 220))[0]
    seen, frame = see(paper, rgb), array_frame(rgb, 0, 0.0)
    patch = blending.patch(seen.head.picture, seen, 1.0).on_host()
    frame.paste(patch.left, patch.top, patch.rgb, patch.alpha)
    shifts = [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)]
    errors = [
        np.abs(np.roll(frame.rgb(), shift, (0, 1)) - rgb.astype(float))[70:150, 110:190].mean() for shift in shifts
    ]
    assert errors[0] < 0.6 * min(errors[1:])


def test_a_head_takes_the_footages_tone_and_meets_its_background(heads):
    mattes, real = heads[0].mattes[None], torch.full((1, 3, 256, 256), 0.3)
    drawn = torch.tensor([0.9, 0.6, 0.4]).view(1, 3, 1, 1).repeat(1, 1, 256, 256)
    drawn[..., :50] = 0.1  # its own background
    new = blending.colour_matched(drawn, real, mattes)
    assert new.std(dim=1).max() < 1e-3  # grey footage stays grey
    assert new[0, :, 150, 128] == pytest.approx([0.3] * 3, abs=0.03)
    assert new[0, :, 100, 4] == pytest.approx([0.3] * 3, abs=0.05)


def test_a_check_sees_what_is_pasted_even_when_steps_are_small(paper, heads, real_faces):
    seen, frame = heads[0], array_frame(faces.portrait(), 0, 0.0)
    patch = rendered(paper, seen, real_faces.anchors[0])
    frame.paste(patch.left, patch.top, patch.rgb, patch.alpha)
    pasted = torch.from_numpy(cut(frame.rgb(), seen.square.to_picture, 256)).permute(2, 0, 1)[None] / 255
    checked, stepped = (paper.view([seen], real_faces.anchors[:1].clone().requires_grad_(g)) for g in (False, True))
    misses = [torch.nn.functional.avg_pool2d(view.pictures - pasted, 8).abs().mean() for view in (checked, stepped)]
    assert misses[0] < min(0.01, misses[1])


def test_the_stranger_depends_on_the_seed_and_leaves_pose_and_light(paper, heads):
    latents = [paper.start(heads[:1], np.random.default_rng(seed)) for seed in (1, 1, 2)]
    assert torch.equal(latents[0], latents[1]) and not torch.allclose(latents[0], latents[2])
    assert latents[0].abs().sum(dim=1).nonzero().flatten().tolist() == list(range(18))[STRANGER_ROWS]


def test_two_people_who_draw_the_same_stranger_get_the_same_rows(paper, heads, real_faces):
    first, second = paper.codes(heads, real_faces.anchors)
    assert torch.allclose(first[STRANGER_ROWS], second[STRANGER_ROWS], atol=1e-4)
    assert not torch.allclose(first[:4], second[:4], atol=1e-4)


def test_strangers_are_drawn_until_the_gender_agrees(paper, heads, real_faces, monkeypatch):
    verdicts = [True, False, False, True, "never asked"]
    monkeypatch.setattr(paper, "_is_male", lambda _: verdicts.pop(0))
    assert not torch.equal(paper.start(heads[:1], np.random.default_rng(1)), real_faces.anchors[0])
    assert verdicts == ["never asked"]


def test_the_code_follows_the_encoder_and_its_coarse_rows_stay_near(paper, heads, real_faces):
    wild = real_faces.anchors[0] + 50
    encoded = paper.codes(heads, torch.zeros_like(real_faces.anchors))
    codes = paper.codes(heads, torch.stack([wild, paper.carry(wild, *heads)]))
    assert torch.allclose(codes[1], codes[0] + encoded[1] - encoded[0], atol=1e-3)
    assert (codes - encoded)[:, :4].abs().max() <= HELD_ROW_LIMIT + 1e-4
    assert (codes - encoded)[:, 4:].abs().min() > 10


def test_the_preset_alone_has_the_literal_loss_and_no_stranger(paper, open_stand_in, heads):
    literal = open_stand_in(**Settings.load("paper").model_dump(exclude_unset=True, exclude={"pack"}))
    weights = {criterion.name: criterion.weight for criterion in literal.criteria}
    assert weights == {"pixel": 1, "latent": 0.0016, "identity": 2.5, "gender": 0.01, "expression": 0.01}
    assert not literal.start(heads, np.random.default_rng(0)).any()
    stripes = View(torch.arange(256).remainder(2).float().expand(1, 3, 256, 256))
    attempt = Attempt(View(torch.full((1, 3, 256, 256), 0.5)), stripes, None, None, None)
    assert [pack.criteria[0].loss(attempt).item() for pack in (literal, paper)] == [0.25, 0]


def test_every_term_has_a_gradient_and_the_descent_lowers_the_similarity(paper, real_faces):
    one = real_faces_of(paper, real_faces.observations[:1])
    optimiser = Optimiser(paper, {})
    before = optimiser.attempt(one, (one.anchors + 0.01).requires_grad_())
    for criterion in paper.criteria:
        (gradient,) = torch.autograd.grad(criterion.loss(before).sum(), before.latents, retain_graph=True)
        assert gradient.isfinite().all() and gradient.any(), criterion.name
    assert optimiser.attempt(one, optimiser.descend(one, before.latents, 3)).similarity < before.similarity


def test_the_classifiers_get_imagenets_range():
    assert imagenet_input(torch.ones(1, 3, 8, 8))[0, :, 0, 0] == pytest.approx([2.249, 2.429, 2.64], abs=1e-3)


def test_a_batch_gives_what_its_faces_give_alone(paper, heads, real_faces):
    assert (
        torch.cosine_similarity(
            step(paper, real_faces)[1].flatten(), step(paper, real_faces_of(paper, heads[1:])).flatten(), 0
        )
        > 0.98
    )
    together, alone = (
        paper.render_many(heads, real_faces.anchors)[1].on_host(),
        rendered(paper, heads[1], real_faces.anchors[1]),
    )
    assert np.abs(together.rgb - alone.rgb.astype(int)).max() <= 1


def test_waiting_heads_are_encoded_together_and_a_second_try_is_smaller():
    batches = []

    def encoder(pictures):
        batches.append(len(pictures))
        if len(batches) == 1:
            raise torch.OutOfMemoryError
        return pictures

    inverter = Inverter(encoder)
    heads = [inverter.submit(torch.tensor([number])) for number in range(20)]
    with pytest.raises(torch.OutOfMemoryError):
        inverter.codes(heads[:1])
    assert inverter.codes(heads[:1]).item() == -1
    assert inverter.codes(heads).flatten().tolist() == list(range(-1, 39, 2))
    assert batches == [16, 5, 15]


class HostTraffic(TorchFunctionMode):
    """Notes the calls that would wait for a GPU."""

    WAITS = frozenset(
        [
            "item",
            "tolist",
            "numpy",
            "cpu",
            "nonzero",
            "__bool__",
            "__float__",
            "__int__",
            "tensor",
            "as_tensor",
            "new_tensor",
        ]
    )

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_function__(self, function, types, arguments=(), options=None):
        self.calls.append(function.__name__)
        return function(*arguments, **options or {})


def test_a_step_neither_reads_from_the_device_nor_copies_to_it(paper, real_faces):
    with HostTraffic() as traffic:
        step(paper, real_faces)
    assert "conv2d" in traffic.calls
    assert not traffic.WAITS & set(traffic.calls)


def test_no_tensor_is_made_on_the_default_device(paper, see):
    with torch.device("meta"):
        seen = see(paper, faces.talking_head(1)[0])
        latent = WarmStarter(paper, Settings(steps=1), np.random.default_rng(0)).advance({0: [seen]})[0]
        assert rendered(paper, seen, latent).face.max() > 0.99


def test_bfloat16_steps_the_same_way_and_checks_stay_in_float32(paper, open_stand_in, heads, monkeypatch):
    one = real_faces_of(paper, heads[:1])
    plain, dtypes = step(paper, one), []
    monkeypatch.setattr(precision, "fast_dtype", lambda _: torch.bfloat16)
    mixed = open_stand_in(optimise_px=256)
    for layer in (mixed._e4e.decoder.conv1, mixed._arcface.output_layer):
        layer.register_forward_hook(lambda *call: dtypes.append(call[-1].dtype))
    assert torch.cosine_similarity(step(mixed, one).flatten(), plain.flatten(), 0) > 0.7
    mixed.identities(mixed.view(heads[:1]))
    assert dtypes == [torch.bfloat16, torch.bfloat16, torch.float32]


@pytest.mark.cuda
class TestOnAGpu:
    def test_a_step_never_waits_and_agrees_with_the_cpus(self, paper, open_stand_in, see):
        on_gpu = open_stand_in("cuda", optimise_px=256)
        plain, fast = (real_faces_of(pack, [see(pack, faces.portrait())]) for pack in (paper, on_gpu))
        step(on_gpu, fast)  # libraries wait while they set themselves up
        torch.cuda.set_sync_debug_mode("error")
        try:
            moved = step(on_gpu, fast)
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert torch.cosine_similarity(moved.cpu().flatten(), step(paper, plain).flatten(), 0) > 0.7

    def test_a_render_agrees_with_the_cpus(self, paper, open_stand_in, see):
        def pasted(pack):
            seen = see(pack, faces.portrait())
            patch = rendered(pack, seen, pack.start([seen], np.random.default_rng(1)))
            (frame := array_frame(faces.portrait(), 0, 0.0)).paste(patch.left, patch.top, patch.rgb, patch.alpha)
            return frame.read(*faces.PORTRAIT_FACE).astype(float)

        assert np.abs(pasted(open_stand_in("cuda")) - pasted(paper)).mean() < 3
