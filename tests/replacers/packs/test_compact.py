import dataclasses
import shutil

import cv2
import numpy as np
import pytest
import torch
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import Delaunay

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.regions import Region
from streamdeid.media import array_frame, open_source
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.creases import Creases
from streamdeid.replacers.packs.compact.pack import WEIGHTS, CompactPack
from streamdeid.replacers.replacer import Video
from streamdeid.replacers.strangers.replacer import Strangers
from streamdeid.vision.mesh.geometry import five_points
from streamdeid.vision.mesh.topology import PARTS
from tests import faces
from tests.media.awkward import write_video
from tests.replacers.packs.drawing import pasted, rendered

PORTRAIT_POINTS = [[204, 101], [246, 104], [224, 127], [202, 141], [245, 144]]  # model-labelled


def stranger(pack, seen, seed=0):
    return pack.start([seen], np.random.default_rng(seed))


def replaced(pack, seen, rgb, seed=0):
    return pasted(rendered(pack, seen, stranger(pack, seen, seed)), rgb)


def test_the_weights_fit_in_25_megabytes():
    assert 5e6 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 25e6


def test_the_mesh_lands_on_eyes_nose_and_mouth(observe):
    points = five_points(observe(faces.portrait()).mesh.points_px)
    assert np.linalg.norm(points - PORTRAIT_POINTS, axis=1).max() < 5


@pytest.mark.parametrize("degrees", [-90, -40, 40, 90])
def test_the_mesh_turns_with_the_head_even_if_the_box_is_upright(pack, degrees):
    upright = Region(np.array([66.0, 42, 126, 102]), 0.0, 1.0)
    seen = pack.observe(array_frame(faces.scene(degrees=degrees)[0], 0, 0.0), upright, None)
    assert np.degrees(seen.window.roll) == pytest.approx(3 - degrees, abs=8)


def test_no_face_is_drawn_where_there_is_none(pack):
    helmet = Region(np.array([320.0, 380, 420, 490]), 0.0, 1.0)
    assert pack.observe(array_frame(faces.portrait(), 0, 0.0), helmet, None) is MaskReason.HIDDEN


def test_the_stranger_keeps_pose_smile_gender_and_light(pack, observe):
    real = observe(faces.portrait())
    new = observe(replaced(pack, real, faces.portrait()))
    openings = [np.ptp(seen.mesh.points_px[PARTS["mouth"], 1]) for seen in (real, new)]
    traits = pack.view([real, new]).through(pack._traits)
    assert real.facing @ new.facing > np.cos(np.radians(8))
    assert openings[1] == pytest.approx(openings[0], rel=0.35)
    assert traits.male_logit[1] < 0
    assert np.abs(new.real.mean(axis=(0, 1)) - real.real.mean(axis=(0, 1))).max() < 8


def test_grey_footage_stays_grey(pack, observe):
    grey = cv2.cvtColor(cv2.cvtColor(faces.portrait(), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    assert np.ptp(replaced(pack, observe(grey), grey), axis=2).max() <= 1


def test_the_optimisers_view_agrees_with_the_pasted_face(pack, observe):
    real = observe(faces.portrait())
    planned = pack.view([real], pack.start([real], np.random.default_rng(0))[None])
    shown = pack.view([observe(replaced(pack, real, faces.portrait()))])
    assert (pack.identities(planned) * pack.identities(shown)).sum() > 0.8


def test_gradients_reach_texture_and_proportions(pack, observe):
    latents = pack.start([seen := observe(faces.portrait())], np.random.default_rng(0))[None].requires_grad_()
    pack.view([seen], latents).pictures.square().sum().backward()
    assert (latents.grad[:, : pack._model.shape.stop].abs() > 0).all()


def test_no_tensor_is_made_on_the_default_device(pack, observe):
    """With a default device that holds no data, such a tensor fails as it would beside a GPU's."""
    from streamdeid import Settings
    from streamdeid.replacers.packs.compact import skin
    from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter

    skin._resampler.cache_clear()
    with torch.device("meta"):
        seen = observe(faces.portrait())
        latent = WarmStarter(pack, Settings(), np.random.default_rng(0)).advance({0: [seen]})[0]
        assert pack._generator.patches([seen], pack.codes(latent[None]))[0].on_host().face.max() > 0.99


def test_the_fast_painter_agrees_with_the_batched_generator(pack, observe):
    pictures = [faces.portrait(), faces.talking_head()[0], faces.scene((30, 40), degrees=30)[0]]
    seen = [observe(rgb) for rgb in pictures]
    latents = torch.stack([stranger(pack, one, seed) for seed, one in enumerate(seen)])
    for rgb, fast, plain in zip(
        pictures, pack.render_many(seen, latents), pack._generator.patches(seen, pack.codes(latents)), strict=True
    ):
        left, top, right, bottom = fast.box_px
        changes = [np.abs(pasted(fast, rgb) - other.astype(int)) for other in (pasted(plain, rgb), rgb)]
        apart, from_real = (change[top:bottom, left:right].mean() for change in changes)
        assert list(plain.box_px) == list(fast.box_px)
        assert apart < min(3, from_real / 3)


@pytest.mark.parametrize("side_px", [40, 250])
def test_the_quick_skin_and_warp_agree_with_the_batched_ones(pack, observe, side_px):
    seen, random = observe(faces.portrait()), np.random.default_rng(0)
    seen = dataclasses.replace(
        seen,
        window=dataclasses.replace(seen.window, side_px=side_px),
        gaze=dataclasses.replace(seen.gaze, blinks=np.full(2, 0.4)),
        footage_stats=dataclasses.replace(seen.footage_stats, contrast=0.05, colourfulness=0.7, grain=0.03),
        creases=Creases(*random.normal(0, 0.05, (4, 128, 128)).astype(np.float32)),
    )
    generator, codes = pack._generator, pack.codes(stranger(pack, seen)[None])
    poses = generator.poses([seen])
    colour, detail, eyes = generator.skin.fine([seen], codes)
    plain = colour.log(), detail.log(), eyes, generator.warps(poses, generator.offsets(poses, codes))
    quick = *generator.skin.arrays(seen, codes[0].numpy()), generator.quick_warp(seen, codes[0].numpy())[:2]
    for one, reference in zip(quick, plain, strict=True):
        assert np.abs(one - reference[0].numpy()).max() < 1e-4


def test_the_light_is_measured_again_as_soon_as_the_face_looks_otherwise(pack, detector, observe):
    first, face = observe(rgb := faces.portrait()), detector.detect(rgb, detector.sure_score)[0]
    for shown, is_reused in ((rgb, True), (rgb - rgb // 8, False)):
        followed = pack.observe(array_frame(shown, 1, 0.0), face, first)
        assert (followed.light is first.light) == is_reused
        assert np.abs(followed.light - observe(shown).light).mean() < 0.02


def test_one_face_that_cannot_be_drawn_masks_no_other(pack, observe):
    from streamdeid import Settings
    from streamdeid.core.records import TrackedFrame, TrackedRegion
    from streamdeid.core.tally import Tally
    from streamdeid.pipeline.blend import Blend

    latent, tally = stranger(pack, seen := observe(faces.portrait())), Tally()
    box = Region(np.array([178.0, 56, 262, 148]), 0.0, 1.0)
    both = [TrackedRegion(0, box, seen, latent * torch.nan), TrackedRegion(1, box, seen, latent)]
    list(
        Blend(Strangers(pack), Video(Settings(), tally))(
            [TrackedFrame(array_frame(faces.portrait(), 0, 0.0), both, frozenset())]
        )
    )
    assert (tally.replaced, dict(tally.masked)) == (1, {"failed": 1})


def fine_detail(rgb):
    grey = cv2.cvtColor(rgb[85:160, 195:255], cv2.COLOR_RGB2GRAY).astype(float)
    return np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1.2)).mean()


@pytest.mark.parametrize(
    "footage",
    [
        lambda rgb: rgb,
        lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 1.6),
        lambda rgb: (rgb * 0.35 + 90).astype(np.uint8),
        lambda rgb: (rgb + np.random.default_rng(0).normal(0, 7, (512, 512, 1))).clip(0, 255).astype(np.uint8),
    ],
    ids=["sharp", "soft", "hazy", "noisy"],
)
def test_the_new_face_has_about_as_much_fine_detail_as_the_footage(pack, observe, footage):
    real = footage(faces.portrait())
    assert 0.55 < fine_detail(replaced(pack, observe(real), real)) / fine_detail(real) < 1.5


def test_the_head_region_leaves_nothing_of_the_hair(detector):
    pack, marked = CompactPack(torch.device("cpu"), head=True), faces.portrait().copy()
    face = detector.detect(marked, detector.sure_score)[0]
    spots = [(225, 35), (165, 90), (285, 95), (172, 125), (280, 130)]  # crown, temples and ears
    for spot in spots:
        cv2.circle(marked, spot, 4, (0, 255, 0), cv2.FILLED)
    after = replaced(pack, pack.observe(array_frame(marked, 0, 0.0), face, None), marked).astype(int)
    assert (after[..., 1] - after[..., [0, 2]].max(axis=2))[:200, 130:320].max() < 25
    assert not faces.is_untouched(marked, after.astype(np.uint8), faces.PORTRAIT_FACE)
    assert np.array_equal(after[340:], marked[340:])


@pytest.mark.cuda
def test_a_gpu_draws_what_the_cpu_draws(pack, observe):
    latent = stranger(pack, seen := observe(faces.portrait()))
    on_gpu = CompactPack(torch.device("cuda")).render_many([seen], latent[None].cuda())[0]
    assert np.abs(on_gpu.on_host().rgb - rendered(pack, seen, latent).rgb.astype(int)).mean() < 3


def test_a_box_that_is_too_small_still_gets_the_whole_face_drawn(pack):
    tight = Region(np.array([178.0, 56, 262, 148]), 0.0, 1.0)
    seen = pack.observe(array_frame(faces.portrait(), 0, 0.0), tight, None)
    face = rendered(pack, seen, stranger(pack, seen)).face
    assert max(face[0].max(), face[-1].max(), face[:, 0].max(), face[:, -1].max()) < 0.01


def test_the_refiner_adds_fine_detail_and_keeps_the_identity(pack, observe, tmp_path):
    """A pack with neither a refiner nor a finder of occluders is a whole pack too."""
    shutil.copytree(WEIGHTS, tmp_path / "pack", ignore=shutil.ignore_patterns("refiner*", "occluders*", "detector*"))
    large = cv2.resize(faces.portrait()[:256, 96:352], None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4)
    seen = observe(large)
    seen = dataclasses.replace(
        seen, footage_stats=dataclasses.replace(seen.footage_stats, softness=0.0, roughness=0.0, grain=0.0)
    )
    pair = [replaced(one, seen, large) for one in (CompactPack(torch.device("cpu"), folder=tmp_path / "pack"), pack)]
    plain, refined = (np.abs(cv2.Laplacian(rgb[170:188, 200:320, 1], cv2.CV_32F)).mean() for rgb in pair)
    assert refined > 1.05 * plain
    assert pack.identities(pack.view([observe(rgb) for rgb in pair])).prod(dim=0).sum() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_filled_triangles_agree_with_scipys_interpolation(seed):
    points = np.random.default_rng(seed).uniform(-0.2, 1.2, (40, 3))
    mesh = Delaunay(points[:, :2])
    values, covered = raster.interpolate(points, mesh.simplices, points[:, 2:], 50)
    expected = LinearNDInterpolator(mesh, points[:, 2])(*raster.pixel_centres(50))
    assert np.array_equal(covered > 0, np.isfinite(expected))
    assert np.allclose(values[0], np.nan_to_num(expected), atol=1e-3)


def test_a_very_large_face_is_drawn_at_half_size_as_it_would_be_whole(pack, detector, tmp_path):
    large = cv2.resize(faces.portrait()[40:200, 145:305], None, fx=7, fy=7, interpolation=cv2.INTER_CUBIC)
    with open_source(write_video(tmp_path / "large.mp4", [large])) as source:
        (frame,) = source.frames()
    before = frame.rgb()
    face = detector.detect(before, detector.sure_score)[0]
    halved, whole = (pack.observe(one, face, None) for one in (frame, array_frame(before, 0, 0.0)))
    assert (halved.halved, whole.halved) == (True, False)
    fast, plain = (rendered(pack, seen, stranger(pack, whole)) for seen in (halved, whole))
    fast.paste_into(frame)
    apart, from_real = (np.abs(frame.rgb() - rgb.astype(int)).mean() for rgb in (pasted(plain, before), before))
    assert np.abs(fast.box_px - plain.box_px).max() < 12
    assert apart < min(3, from_real / 3)
    assert not faces.is_untouched(before, frame.rgb(), face.box_px)
