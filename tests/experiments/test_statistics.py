import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from streamdeid.experiments.attacks import Protocol, attack_scores
from streamdeid.experiments.k_same import groups_of
from streamdeid.experiments.measure import Measurements, TrackMeasurements
from streamdeid.experiments.methods import Method
from streamdeid.experiments.motion import motion_of
from streamdeid.experiments.results import result_of
from streamdeid.experiments.verification import FALSE_ACCEPT_RATES, verify
from streamdeid.signals.reading import SIGNALS
from streamdeid.vision.recogniser import unit

PEOPLE = 80
PROTOCOL = Protocol.of([f"{person:03}" for _ in range(2) for person in range(PEOPLE)])
pytestmark = pytest.mark.usefixtures("few_resamples")


def embeddings(seed):
    random = np.random.default_rng(seed)
    return unit(random.normal(size=(PEOPLE, 16))[PROTOCOL.people] + 0.2 * random.normal(size=(2 * PEOPLE, 16)))


def aucs(anonymised):
    scores = attack_scores(PROTOCOL, embeddings(0), anonymised)
    return {attack: verify(values, PROTOCOL.owners).auc.value for attack, values in scores.items()}


def noisy_scores(people):
    return (np.random.default_rng(0).normal(size=(people, people)) + np.eye(people)).round(1)  # with ties


def test_the_figures_are_scikit_learns():
    scores, labels = noisy_scores(40), np.eye(40).ravel()
    result = verify(scores, np.arange(40))
    false, true, _ = roc_curve(labels, scores.ravel(), drop_intermediate=False)
    assert result.auc.value == pytest.approx(roc_auc_score(labels, scores.ravel()))
    assert result.true_accept_rates.value == pytest.approx([true[false <= rate].max() for rate in FALSE_ACCEPT_RATES])


def test_equal_scores_are_chance():
    result = verify(np.ones((10, 10)), np.arange(10))
    assert (result.auc.value, result.rank1.value) == pytest.approx((0.5, 0.1))


def test_intervals_hold_the_true_value_and_narrow_with_more_people():
    few, many = (verify(noisy_scores(people), np.arange(people)).auc for people in (12, 120))
    assert many.low < 0.76 < many.high  # of two unit normals, one apart
    assert many.high - many.low < (few.high - few.low) / 2


def test_no_attack_beats_fresh_strangers():
    strangers = unit(np.random.default_rng(1).normal(size=(2 * PEOPLE, 16)))
    assert aucs(strangers) == pytest.approx({"naive": 0.5, "parrot": 0.5, "reversal": 0.5}, abs=0.1)


def test_only_the_parrot_sees_one_stranger_for_each_person():
    assert aucs(embeddings(1)) == pytest.approx({"naive": 0.5, "parrot": 1.0, "reversal": 0.5}, abs=0.1)


@pytest.mark.parametrize("disguise", [lambda real: np.roll(real, 5, axis=1), np.negative])
def test_reversal_undoes_a_fixed_map_that_fools_the_naive_attack(disguise):
    result = aucs(disguise(embeddings(0)))
    assert result["naive"] < 0.6 and result["reversal"] > 0.95


def test_the_radar_of_an_unchanged_set_lacks_two_of_five_slices():
    count = 2 * PEOPLE
    real = Measurements(embeddings(0), np.arange(count) % 2 == 0, np.full(count, "smiling"), np.zeros(count))
    result = result_of(Method("copy"), PROTOCOL, real.each_row(), real.each_row())
    assert list(result.axes.values()) == pytest.approx([1, 1, 1, 0, 0.99], abs=0.002)
    assert result.radar_area == pytest.approx(0.6, abs=0.005)


def track(vectors, signal=0.0, least_changed=None):
    """Every signal is the same."""
    rows = [np.zeros(len(vectors), bool), np.full(len(vectors), "neutral"), np.zeros(len(vectors))]
    signals = np.broadcast_to(np.reshape(signal, (-1, 1)), (len(vectors), len(SIGNALS)))
    return TrackMeasurements(vectors, *rows, signals, vectors[0] if least_changed is None else least_changed, 1.0, 0.0)


def test_pooling_finds_a_faint_leak_and_the_best_frame_a_missed_one():
    faces, noise = embeddings(0), unit(np.random.default_rng(1).normal(size=(2 * PEOPLE, 48, 16)))
    real = [track(face[None]) for face in faces]
    faint = [track(unit(frames + 0.2 * face)) for face, frames in zip(faces, noise, strict=True)]
    missed = [track(frames, least_changed=face) for face, frames in zip(faces, noise, strict=True)]
    faint, missed = (result_of(Method("leaky"), PROTOCOL, real, made).attacks for made in (faint, missed))
    assert faint["naive"].auc.value > 0.97 > 0.9 > faint["naive_best_frame"].auc.value
    assert missed["naive_best_frame"].auc.value > 0.97 > 0.6 > missed["naive"].auc.value


def test_a_signal_is_followed_less_where_the_face_is_missing():
    face, wave = np.tile(embeddings(0)[0], (40, 1)), 10 * np.resize([1, 0, -1, 0], 40)

    def following(signal, original=wave):
        smile = motion_of([(track(face, original), track(face, signal))]).signals["smile"]
        return smile.tracks, smile.r, smile.gain

    assert following(wave / 2 + 3) == pytest.approx((1, 1, 0.5))
    assert following(np.where(np.arange(40) < 20, wave, np.nan)) == pytest.approx((1, 0.5**0.5, 0.5))
    assert following(np.nan) == (1, 0, 0)
    assert following(wave, original=wave / 1000) == pytest.approx((0, np.nan, np.nan), nan_ok=True)


def test_an_identity_that_changes_halfway_is_unsteady():
    one, two = np.eye(2)[[0] * 8], np.eye(2)[[0, 1] * 4]
    assert motion_of([(track(one), track(two))]).figures["steadiness"] == pytest.approx(0.5**0.5)


def test_k_same_puts_every_photo_in_one_group_of_k_people():
    people = np.array([*range(11), *range(11), 0, 0, 0]).astype(str)
    groups = groups_of(np.random.default_rng(0).normal(size=(len(people), 4)), people, 3)
    assert sorted(index for group in groups for index in group) == list(range(len(people)))
    assert len(groups) > 5 and min(len(set(people[group])) for group in groups) >= 3
