import cv2
import numpy as np
import pytest
import torch

from streamdeid.detection.detector import Detection
from streamdeid.media import array_frame
from streamdeid.packs.compact.geometry import five_points
from streamdeid.packs.compact.pack import WEIGHTS
from streamdeid.packs.compact.topology import PARTS
from streamdeid.packs.pack import MaskReason
from tests import faces

PORTRAIT_POINTS = [[204, 101], [246, 104], [224, 127], [202, 141], [245, 144]]  # model-labelled


def replaced(pack, seen, rgb, seed=0):
    frame, patch = array_frame(rgb, 0, 0.0), pack.render(seen, pack.start([seen], np.random.default_rng(seed)))
    frame.paste(patch.left, patch.top, patch.rgb, patch.alpha)
    return frame.rgb()


def test_the_weights_fit_in_25_megabytes():
    assert 5e6 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 25e6


def test_the_mesh_lands_on_eyes_nose_and_mouth(observe):
    points = five_points(observe(faces.portrait()).mesh.points_px)
    assert np.linalg.norm(points - PORTRAIT_POINTS, axis=1).max() < 5


@pytest.mark.parametrize("degrees", [-90, -40, 40, 90])
def test_the_mesh_turns_with_the_head_even_if_the_box_is_upright(pack, degrees):
    upright = Detection(np.array([66.0, 42, 126, 102]), 0.0, 1.0)
    seen = pack.observe(array_frame(faces.scene(degrees=degrees)[0], 0, 0.0), upright, None)
    assert np.degrees(seen.window.roll) == pytest.approx(3 - degrees, abs=8)


def test_no_face_is_drawn_where_there_is_none(pack):
    helmet = Detection(np.array([320.0, 380, 420, 490]), 0.0, 1.0)
    assert pack.observe(array_frame(faces.portrait(), 0, 0.0), helmet, None) is MaskReason.HIDDEN


def test_the_stranger_keeps_pose_smile_gender_and_light(pack, observe):
    real = observe(faces.portrait())
    new = observe(replaced(pack, real, faces.portrait()))
    openings = [np.ptp(seen.mesh.points_px[PARTS["mouth"], 1]) for seen in (real, new)]
    traits = pack.view([real, new]).through(pack._traits)
    assert real.facing @ new.facing > np.cos(np.radians(8))
    assert openings[1] == pytest.approx(openings[0], rel=0.35)
    assert traits.male_logit[1] < 0
    assert (new.real - real.real).mean(dim=(1, 2)).abs().max() < 0.03


def test_grey_footage_stays_grey(pack, observe):
    grey = cv2.cvtColor(cv2.cvtColor(faces.portrait(), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    assert np.ptp(replaced(pack, observe(grey), grey), axis=2).max() <= 1


def test_the_optimisers_view_agrees_with_the_pasted_face(pack, observe):
    real = observe(faces.portrait())
    planned = pack.view([real], pack.start([real], np.random.default_rng(0))[None])
    pasted = pack.view([observe(replaced(pack, real, faces.portrait()))])
    assert (pack.identities(planned) * pack.identities(pasted)).sum() > 0.8


def test_gradients_reach_texture_and_proportions(pack, observe):
    latents = pack.start([seen := observe(faces.portrait())], np.random.default_rng(0))[None].requires_grad_()
    pack.view([seen], latents).pictures.square().sum().backward()
    assert (latents.grad.abs() > 0).all()


def test_no_tensor_is_made_on_the_default_device(pack, observe):
    """With a default device that holds no data, such a tensor fails as it would beside a GPU's."""
    from streamdeid import Settings
    from streamdeid.optimiser.warm_start import WarmStarter
    from streamdeid.packs.compact import raster

    raster._gaussian.cache_clear()
    with torch.device("meta"):
        seen = observe(faces.portrait())
        latent = WarmStarter(pack, Settings(), np.random.default_rng(0)).advance({0: [seen]})[0]
        assert pack.render(seen, latent).face.max() > 0.99
