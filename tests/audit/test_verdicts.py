"""The rules that turn measurements into findings, on videos longer than a test could decode."""

import numpy as np
import pytest

from streamdeid.audit.frames import FramePair
from streamdeid.audit.report import TIMELINE_STEPS, build_report
from streamdeid.audit.scan import Scan
from streamdeid.audit.track import FaceTrack, MeasuredTrack, Note
from streamdeid.core.regions import Region
from streamdeid.vision.matching import match_threshold
from streamdeid.vision.recogniser import MATCH_COSINE, unit
from streamdeid.vision.sightings import Grade, Sighting

SETUP = {"match_cosine": MATCH_COSINE, "identity_not_checked": None, "coverage_only": False}
FACE = Region(np.array([10.0, 10, 60, 70]), 0.0, 0.9)


def track_of(frames, note=Note.NONE):
    """Each frame is a grade, the detail kept, and two embeddings or None."""
    track = FaceTrack()
    for index, (grade, detail, embeddings) in enumerate(frames):
        track.add(FramePair(index, index / 25, None, None), Sighting(FACE, grade, None), detail, embeddings, note)
    track.end()
    return track


def judged(frames, note=Note.NONE, beside=()):
    tracks = [track_of(frames, note), *map(track_of, beside)]
    return build_report([Scan(None, None, frames=max(100, len(frames)), tracks=tracks)], SETUP, [])["files"][0]


def at_cosine(count, cosine):
    return [(Grade.CLEAR, 0.4, np.array([[1, 0], [cosine, np.sqrt(1 - cosine**2)]]))] * count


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


@pytest.mark.parametrize("cosine", [0.35, 0.38, 0.45])
def test_a_faces_findings_do_not_depend_on_its_neighbours(cosine):
    def findings(beside):
        return [one["kind"] for one in judged(at_cosine(3, cosine), beside=beside)["findings"] if one["track"] == 1]

    expected = ["match", "track_match"] if cosine > MATCH_COSINE else []
    assert findings([]) == findings([at_cosine(50, 0.0)] * 30) == findings([at_cosine(50, 0.9)] * 30) == expected


@pytest.mark.parametrize(
    ("grades", "note", "verdict"),
    [
        ([Grade.CLEAR], Note.NONE, "exposed"),
        ([Grade.LIKELY] * 6, Note.CLUTTER, "exposed"),
        ([Grade.LIKELY] * 2, Note.NONE, "unchecked"),
        ([Grade.CLEAR] + [Grade.DOUBTFUL] * 100, Note.NONE, "unchecked"),
        ([Grade.DOUBTFUL] * 5, Note.FAINT, "unchecked"),
        ([Grade.DOUBTFUL] * 4, Note.FAINT, "clean"),
        ([Grade.DOUBTFUL] * 100, Note.CLUTTER, "clean"),
    ],
)
def test_an_unchanged_detection_passes_only_if_next_to_nothing_speaks_for_a_face(grades, note, verdict):
    file = judged([(grade, 1.0, None) for grade in grades], note)
    assert (file["verdict"], bool(file["doubts"])) == (verdict, verdict == "unchecked")


@pytest.mark.parametrize(
    ("kind", "sides_px", "verdict"),
    [("heads", [10, 15], "unchecked"), ("heads", [10, 16], "exposed"), ("plates", [10, 15], "exposed")],
)
def test_an_untouched_head_that_is_always_tiny_is_a_doubt_and_never_clean(kind, sides_px, verdict):
    track = MeasuredTrack(kind)
    for index, side_px in enumerate(sides_px):
        track.add_row(FramePair(index, index / 25, None, None), np.array([5, 5, 14, 5 + side_px]), 1.0, Note.NONE)
    (file,) = build_report([Scan(None, None, frames=100, others=[track])], SETUP, [])["files"]
    assert (file["verdict"], len(file["findings"] + file["doubts"])) == (verdict, 1)
