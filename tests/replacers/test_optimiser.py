import copy
import dataclasses

import numpy as np
import pytest
import torch

from streamdeid import Settings
from streamdeid.replacers.packs.compact.latent import Latent
from streamdeid.replacers.packs.compact.pack import STEERING_REACH, Calibration, CompactPack
from streamdeid.replacers.packs.criteria import AttributeCriterion
from streamdeid.replacers.strangers.optimiser.descent import Optimiser, RealFaces
from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter
from tests import faces


@pytest.fixture(scope="module")
def talking(observe):
    return [observe(rgb) for rgb in faces.talking_head(12)]


def real_faces_of(pack, observations):
    anchors = torch.stack([pack.start([seen], np.random.default_rng(1)) for seen in observations])
    real = pack.view(observations)
    return RealFaces(observations, real, pack.identities(real), anchors)


def optimised(pack, real_faces, **weights):
    optimiser = Optimiser(pack, weights)
    return optimiser.attempt(real_faces, optimiser.descend(real_faces, real_faces.anchors, 15))


@pytest.mark.parametrize("similarity", [0.15, 0.3, 0.6])
def test_the_similarity_comes_to_its_target(talking, similarity):
    pack = CompactPack(torch.device("cpu"), similarity)
    reached = optimised(pack, real_faces_of(pack, talking[:1])).similarity.item()
    assert reached == pytest.approx(pack.identity_target, abs=0.12)


def test_two_runs_on_one_face_end_as_different_people(pack, talking):
    """Without the pull towards a stranger they meet in the face's opposite, which links them."""
    starts = [pack.start(talking[:1], np.random.default_rng(seed)) for seed in range(6)]
    real = pack.view(talking[:1] * 6)
    real_faces = RealFaces(talking[:1] * 6, real, pack.identities(real), torch.stack(starts))
    results = [optimised(pack, real_faces, **weights) for weights in ({}, {"stranger": 0})]
    pulled, unpulled = ((torch.pdist(pack.identities(r.rendered)).square() / -2 + 1).mean() for r in results)
    assert pulled < min(0.5, unpulled - 0.07)
    assert results[0].similarity.max() < 0.15


@pytest.mark.parametrize(
    "name", ["pixel", "latent", "identity", "stranger", "surroundings", "gender", "age", "expression"]
)
def test_each_term_lowers_its_own_loss(pack, talking, observe, name):
    (criterion,) = (criterion for criterion in pack.criteria if criterion.name == name)
    a_woman = real_faces_of(pack, [observe(faces.portrait())]).anchors  # so that there is a gender to mend
    if name in ("age", "gender"):  # and more surely one, or an age
        usual = pack._model.usual_codes
        change = torch.tensor(usual(0, 1.5) - usual(0, -1.5) if name == "age" else usual(0, 0) - usual(1, 0))
        Latent.of(a_woman).drawn[:, : len(change)] += change
    real_faces = dataclasses.replace(real_faces_of(pack, talking[:1]), anchors=a_woman)
    heavy, without = (optimised(pack, real_faces, **{name: criterion.weight * factor}) for factor in (100, 0))
    assert criterion.loss(heavy) < 0.8 * criterion.loss(without)


def test_a_new_attribute_is_one_small_class(pack, talking):
    class Redness(AttributeCriterion):
        def features(self, view):
            return (view.pictures[:, 0] - view.pictures[:, 1])[:, 40:56]

    extended, real_faces = copy.copy(pack), real_faces_of(pack, talking[:1])
    extended.criteria = [*pack.criteria, redness := Redness("redness", 1e4)]
    assert redness.loss(optimised(extended, real_faces)) < redness.loss(optimised(pack, real_faces))


def test_a_face_gets_the_same_result_alone_and_in_a_batch(pack, talking, observe):
    alone = optimised(pack, real_faces_of(pack, talking[:1]))
    together = optimised(pack, real_faces_of(pack, [talking[0], observe(faces.portrait())]))
    assert (alone.rendered.pictures[0] - together.rendered.pictures[0]).abs().mean() < 0.005


def run_track(pack, observations, **settings):
    starter = WarmStarter(pack, Settings(**settings), np.random.default_rng(0))
    return starter, [starter.advance({0: [seen, seen]})[0] for seen in observations]


def test_the_warm_start_keeps_one_stranger_for_few_steps(pack, talking):
    starter, latents = run_track(pack, talking)
    strangers = pack.identities(pack.view([talking[0]] * 2, torch.stack([latents[0], latents[-1]])))
    assert 15 <= starter.steps_taken <= 21
    assert strangers[0] @ strangers[1] > 0.9


def test_without_it_every_frame_takes_every_step(pack, talking):
    assert run_track(pack, talking[:3], warm_start=False)[0].steps_taken == 45


def test_a_latent_that_has_drifted_far_takes_six_steps(pack, talking):
    starter, _ = run_track(pack, talking[:1], check_every_frames=1)
    lookalike = CompactPack(torch.device("cpu"), Calibration(0.9, 1.1, real_share=0.0))
    starter._tracks[0].latent = optimised(lookalike, real_faces_of(lookalike, talking[:1])).latents[0]
    starter.advance({0: talking[1:2]})
    assert starter.steps_taken == 15 + 6


def test_a_latent_that_has_drifted_a_little_takes_two(pack, talking):
    starter, _ = run_track(pack, talking[:1], check_every_frames=1)
    starter._tracks[0].initial_error -= 0.13
    starter.advance({0: talking[:1]})
    assert starter.steps_taken == 15 + 2


def test_a_correction_that_is_no_longer_needed_is_given_back(pack, talking):
    starter, _ = run_track(pack, talking[:1], check_every_frames=1)
    track = starter._tracks[0]
    overdone = track.latent = track.latent + (track.latent - track.anchor) / 2
    for _ in range(12):
        (latent,) = starter.advance({0: talking[:1]}).values()
    assert torch.dist(latent, track.initial_latent) < 0.25 * torch.dist(overdone, track.initial_latent)


def test_no_number_of_steps_steers_a_stranger_out_of_reach(pack, talking):
    real_faces = real_faces_of(pack, talking[:1])
    steering = Latent.of(Optimiser(pack, {"latent": 0}).descend(real_faces, real_faces.anchors, 10, 20)).steering
    assert steering.square().mean().sqrt() == pytest.approx(STEERING_REACH * talking[0].boldness, rel=0.02)


def test_each_track_gets_its_own_stranger(pack, talking):
    latents = WarmStarter(pack, Settings(), np.random.default_rng(0)).advance({0: talking[:1], 1: talking[:1]})
    assert torch.cosine_similarity(latents[0], latents[1], dim=0) < 0.7


def test_one_seed_gives_one_stranger_in_any_run(pack, talking):
    latents = [
        WarmStarter(pack, Settings(), np.random.default_rng(run)).advance({0: [seen, seen]}, {0: seed})[0]
        for run, (seen, seed) in enumerate([(talking[0], 7), (talking[11], 7), (talking[11], 8)])
    ]
    first, same_seed, other_seed = (Latent.of(latent).stranger_identity for latent in latents)
    assert float(first @ same_seed) > 0.8 > 0.3 > float(first @ other_seed)
    faces_shown = pack.identities(pack.view(talking[:1] * 2, torch.stack(latents[:2])))
    assert float(faces_shown[0] @ faces_shown[1]) > 0.6


def test_a_hurried_frame_is_checked_but_not_refined(pack, talking):
    starter, _ = run_track(pack, talking[:1], check_every_frames=1)
    lookalike = CompactPack(torch.device("cpu"), Calibration(0.9, 1.1, real_share=0.0))
    starter._tracks[0].latent = optimised(lookalike, real_faces_of(lookalike, talking[:1])).latents[0]
    assert starter.advance({0: talking[1:2]}, hurried=True) == {}
    assert starter.steps_taken == 15


def test_a_batch_that_does_not_fit_in_memory_is_halved(pack, talking, monkeypatch):
    descend, sizes = Optimiser.descend, []

    def small_device(self, real_faces, latents, *arguments):
        sizes.append(len(latents))
        if len(latents) > 2:
            raise torch.OutOfMemoryError
        return descend(self, real_faces, latents, *arguments)

    monkeypatch.setattr(Optimiser, "descend", small_device)
    monkeypatch.setattr(pack, "retry_above_error", 2)
    latents = WarmStarter(pack, Settings(), np.random.default_rng(0)).advance(dict.fromkeys(range(5), talking[:1]))
    assert (len(latents), sizes) == (5, [5, 2, 2, 1])


@pytest.mark.parametrize("look_ahead", [0, 1])
def test_a_track_is_steered_no_further_than_a_still_picture(pack, talking, look_ahead):
    """Further on lies the person's opposite, who is as telling as the person."""
    seen = talking[0]
    still, track = (WarmStarter(pack, Settings(), np.random.default_rng(0)) for _ in range(2))
    for _ in range(20):
        track.advance({0: [seen] * (1 + look_ahead)})
    of_still, of_track = (starter.advance({0: [seen]})[0] for starter in (still, track))
    assert track.steps_taken == still.steps_taken == 15
    assert torch.allclose(of_track, of_still, atol=0.02)


def test_a_track_that_comes_back_is_checked_at_once(pack, talking):
    starter, _ = run_track(pack, talking[:1])
    lookalike = CompactPack(torch.device("cpu"), Calibration(0.9, 1.1, real_share=0.0))
    starter._tracks[0].latent = optimised(lookalike, real_faces_of(lookalike, talking[:1])).latents[0]
    starter.advance({})
    assert starter.advance({0: talking[:1]}, hurried=True) == {}
