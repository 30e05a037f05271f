"""The rules that turn measurements into findings, on videos longer than a test could decode."""

import numpy as np
import pytest

from streamdeid.audit.frames import FramePair
from streamdeid.audit.report import TIMELINE_STEPS, build_report
from streamdeid.audit.scan import Scan
from streamdeid.audit.track import Track
from streamdeid.core.regions import Region
from streamdeid.vision.matching import match_threshold
from streamdeid.vision.recogniser import MATCH_COSINE, unit
from streamdeid.vision.sightings import Grade, Sighting

SETUP = {"match_cosine": MATCH_COSINE, "identity_not_checked": None, "coverage_only": False}
FACE = Region(np.array([10.0, 10, 60, 70]), 0.0, 0.9)


def judged(frames):
    """Each frame is a grade, the detail kept, and two embeddings or None."""
    track = Track()
    for index, (grade, detail, embeddings) in enumerate(frames):
        track.add(FramePair(index, index / 25, None, None), Sighting(FACE, grade, None), detail, embeddings)
    track.end()
    return build_report([Scan(None, None, frames=len(frames), tracks=[track])], SETUP, [])["files"][0]


def replaced(count, leak):
    """A noisy replacement, whose cosine to the original is about `leak`."""
    real = np.eye(128)[0]
    made = unit(np.random.default_rng(0).normal(size=(count, 128)) / 128**0.5 + leak * real + 0.3 * np.eye(128)[1])
    return [(Grade.CLEAR, 0.4, np.array([real, vector])) for vector in made]


def test_one_comparison_has_the_recognisers_own_threshold_and_more_raise_it():
    thresholds = [match_threshold(np.zeros(count), 0.3) for count in (1, 100, 100_000)]
    assert thresholds[0] == pytest.approx(0.3)
    assert thresholds[0] < thresholds[1] < thresholds[2] < 0.6


def test_many_faces_just_over_the_threshold_are_matches_though_one_is_not():
    assert match_threshold(np.full(1000, 0.35), 0.3) < 0.35 < match_threshold(np.r_[0.35, np.zeros(999)], 0.3)


def test_strangers_pass_however_long_the_video_and_one_match_among_them_does_not():
    strangers = np.random.default_rng(0).normal(0.1, 0.07, 100_000)
    assert strangers.max() > MATCH_COSINE
    assert strangers.max() < match_threshold(strangers, MATCH_COSINE)
    assert match_threshold(np.r_[strangers, 0.7], MATCH_COSINE) < 0.7


def test_a_leak_too_faint_for_any_frame_shows_in_the_average():
    assert judged(replaced(200, leak=0.03))["verdict"] == "clean"
    assert [finding["kind"] for finding in judged(replaced(200, leak=0.18))["findings"]] == ["track_match"]


def test_one_bad_frame_of_thousands_is_found_and_shows_on_the_timeline():
    file = judged([(Grade.CLEAR, 0.95 if index == 1234 else 0.3, None) for index in range(3000)])
    assert [(finding["first_frame"], finding["frames"]) for finding in file["findings"]] == [(1234, 1)]
    timeline = file["tracks"][0]["timeline"]
    assert (len(timeline["detail"]), max(timeline["detail"])) == (TIMELINE_STEPS, 0.95)


@pytest.mark.parametrize(
    ("grades", "verdict"),
    [
        ([Grade.CLEAR], "exposed"),
        ([Grade.LIKELY] * 6, "exposed"),
        ([Grade.LIKELY] * 2, "clean"),
        ([Grade.CLEAR] + [Grade.DOUBTFUL] * 100, "clean"),
    ],
)
def test_an_unchanged_detection_counts_once_it_is_shown_to_be_a_face(grades, verdict):
    file = judged([(grade, 1.0, None) for grade in grades])
    assert (file["verdict"], bool(file["doubts"])) == (verdict, verdict == "clean")
