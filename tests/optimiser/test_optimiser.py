import copy

import numpy as np
import pytest
import torch

from streamdeid import Settings
from streamdeid.optimiser.descent import Optimiser, Subjects
from streamdeid.optimiser.warm_start import WarmStarter
from streamdeid.packs.compact.pack import CompactPack
from streamdeid.packs.criteria import AttributeCriterion
from tests import faces


@pytest.fixture(scope="module")
def talking(observe):
    return [observe(rgb) for rgb in faces.talking_head(12)]


def subjects_of(pack, observations):
    anchors = torch.stack([pack.start([seen], np.random.default_rng(1)) for seen in observations])
    real = pack.view(observations)
    return Subjects(observations, real, pack.identities(real), anchors)


def optimised(pack, subjects, **weights):
    optimiser = Optimiser(pack, weights)
    return optimiser.attempt(subjects, optimiser.descend(subjects, subjects.anchors, 15))


@pytest.mark.parametrize("similarity", [0.15, 0.3, 0.6])
def test_the_similarity_comes_to_its_target(talking, similarity):
    pack = CompactPack(torch.device("cpu"), similarity)
    reached = optimised(pack, subjects_of(pack, talking[:1])).similarity.item()
    assert reached == pytest.approx(pack.identity_target, abs=0.12)


def test_the_most_private_level_goes_below_zero(pack, talking):
    """Its target is out of reach on purpose: the latent term stops the descent."""
    assert optimised(pack, subjects_of(pack, talking[:1])).similarity.item() < -0.15


@pytest.mark.parametrize("name", ["pixel", "latent", "identity", "gender", "expression"])
def test_each_of_the_five_terms_lowers_its_own_loss(pack, talking, name):
    (criterion,) = (criterion for criterion in pack.criteria if criterion.name == name)
    subjects = subjects_of(pack, talking[:1])
    heavy, without = (optimised(pack, subjects, **{name: criterion.weight * factor}) for factor in (30, 0))
    assert criterion.loss(heavy) < 0.8 * criterion.loss(without)


def test_a_new_attribute_is_one_small_class(pack, talking):
    class Redness(AttributeCriterion):
        def features(self, view):
            return (view.pictures[:, 0] - view.pictures[:, 1])[:, 40:56]

    extended, subjects = copy.copy(pack), subjects_of(pack, talking[:1])
    extended.criteria = [*pack.criteria, redness := Redness("redness", 1e4)]
    assert redness.loss(optimised(extended, subjects)) < redness.loss(optimised(pack, subjects))


def test_a_face_gets_the_same_result_alone_and_in_a_batch(pack, talking, observe):
    alone = optimised(pack, subjects_of(pack, talking[:1]))
    together = optimised(pack, subjects_of(pack, [talking[0], observe(faces.portrait())]))
    assert (alone.rendered.pictures[0] - together.rendered.pictures[0]).abs().mean() < 0.005


def run_track(pack, observations, **settings):
    starter = WarmStarter(pack, Settings(**settings), np.random.default_rng(0))
    return starter, [starter.advance({0: [seen]})[0] for seen in observations]


def test_the_warm_start_keeps_one_stranger_for_few_steps(pack, talking):
    starter, latents = run_track(pack, talking)
    strangers = pack.identities(pack.view([talking[0]] * 2, torch.stack([latents[0], latents[-1]])))
    assert 15 <= starter.steps_taken <= 21
    assert strangers[0] @ strangers[1] > 0.9


def test_without_it_every_frame_takes_every_step(pack, talking):
    assert run_track(pack, talking[:3], warm_start=False)[0].steps_taken == 45


def test_a_latent_that_has_drifted_is_nudged(pack, talking):
    starter, _ = run_track(pack, talking[:1], check_every_frames=1)
    lookalike = CompactPack(torch.device("cpu"), 0.3)
    starter._tracks[0].latent = optimised(lookalike, subjects_of(lookalike, talking[:1])).latents[0]
    starter.advance({0: talking[1:2]})
    assert starter.steps_taken == 17


def test_each_track_gets_its_own_stranger(pack, talking):
    latents = WarmStarter(pack, Settings(), np.random.default_rng(0)).advance({0: talking[:1], 1: talking[:1]})
    assert torch.cosine_similarity(latents[0], latents[1], dim=0) < 0.7
