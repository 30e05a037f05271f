import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamdeid.core.regions import Region
from streamdeid.core.stage import with_look_ahead
from streamdeid.vision.cuts import CutFinder
from streamdeid.vision.tracker import Tracker
from tests import faces


def face(x, y=100, score=0.9):
    return Region(np.array([x - 20, y - 20, x + 20, y + 20], float), 0.0, score)


def follow(frames, cuts=(), look_ahead=12, tracker=None):
    tracker = tracker or Tracker(sure_score=0.5, extend_frames=4)
    updated = (tracker.update(i, found, cut=i in cuts) or i for i, found in enumerate(frames))
    return [tracker.regions_at(index) for index, _ in with_look_ahead(updated, look_ahead)]


def covers(found, truth):
    return any(
        (f.box_px[:2] <= truth.box_px[:2] + 1).all() and (f.box_px[2:] >= truth.box_px[2:] - 1).all()
        for f in found.values()
    )


def covered_frames(result):
    return [index for index, found in enumerate(result) if found]


@pytest.mark.parametrize("look_ahead", [0, 12])
def test_a_face_is_covered_from_its_first_frame(look_ahead):
    assert list(follow([[face(50)]], look_ahead=look_ahead)[0]) == [0]


def test_a_face_in_one_frame_is_covered_before_and_after():
    assert covered_frames(follow([[face(50)] if i == 10 else [] for i in range(20)])) == list(range(6, 15))


def test_weak_detections_continue_a_track_both_ways_but_start_none():
    weak = [[face(50, score=0.26)]] * 10
    assert covered_frames(follow([*weak, [face(50)], *weak])) == list(range(21))
    assert covered_frames(follow(weak * 5)) == []


def test_a_still_picture_needs_less():
    tracker = Tracker(sure_score=0.5, extend_frames=4)
    large = Region(np.array([0, 200, 99, 300]), 0.0, score=0.3, lenient_score=0.45)
    tracker.update(0, [face(50, score=0.4), face(200, score=0.3), large])
    tracker.confirm_for_still()
    assert list(tracker.regions_at(0)) == [0, 2]


def test_a_run_of_nearly_sure_detections_is_a_face():
    assert covered_frames(follow([[face(50, score=0.45)]] * 8)) == list(range(8))


def test_such_a_run_is_not_if_it_is_too_large_to_be_in_doubt():
    hand = dataclasses.replace(face(50, score=0.45), lenient_score=0.59)
    assert covered_frames(follow([[hand]] * 8)) == []


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.floats(-8, 8), st.integers(1, 10), st.integers(0, 4), st.integers(0, 4))
def test_a_moving_face_is_covered_through_gaps_and_past_its_ends(speed, gap, lead, tail):
    seen = [False] * lead + [True] * 3 + [False] * gap + [True] * 3 + [False] * tail
    truth = [face(300 + speed * index) for index in range(len(seen))]
    result = follow([[box] if found else [] for box, found in zip(truth, seen, strict=True)])
    assert all(covers(found, box) for found, box in zip(result, truth, strict=True))
    assert {track for found in result for track in found} == {0}


def test_two_people_who_cross_keep_their_tracks():
    pairs = [[face(100 + 8 * i), face(260 - 8 * i, y=104)] for i in range(21)]
    result = follow([pair[:1] if 8 <= i <= 12 else pair for i, pair in enumerate(pairs)])
    assert {track: found.centre_px[0] for track, found in result[-1].items()} == {0: 260, 1: 100}


def test_nothing_crosses_a_cut():
    result = follow([[face(50)]] * 3 + [[face(50)], [], []] + [[]] * 2 + [[face(200)]], cuts={3, 6})
    assert [list(found) for found in result] == [[0]] * 3 + [[1]] * 3 + [[2]] * 3


@pytest.mark.parametrize(("away", "track"), [(30, 0), (50, 1)])
def test_someone_who_comes_back_soon_is_the_same_track(away, track):
    assert list(follow([[face(50)]] + [[]] * away + [[face(50)]])[-1]) == [track]


@pytest.mark.parametrize(
    ("rate", "is_timed"), [(8, True), (15, True), (30, True), (60, True), (120, True), (60, False)]
)
@pytest.mark.parametrize(("hidden_seconds", "track"), [(1, 0), (2, 1)])
def test_a_track_outlives_its_face_by_the_same_time_at_any_frame_rate(rate, is_timed, hidden_seconds, track):
    tracker = Tracker(sure_score=0.5, extend_frames=4)
    for index in range(back := 5 + hidden_seconds * rate):
        tracker.update(index, [face(50)] if index < 5 else [], time_seconds=is_timed * index / rate)
        tracker.regions_at(index)
    tracker.update(back, [face(50)], time_seconds=is_timed * back / rate)
    assert list(tracker.regions_at(back)) == [track]


def test_ended_tracks_are_forgotten():
    tracker = Tracker(sure_score=0.5, extend_frames=4)
    follow([[face(100 * index)] for index in range(300)], tracker=tracker)
    assert len(tracker.live_tracks) == 45 + 1


def test_a_cut_is_found_and_talking_or_dimming_is_not_one():
    talking = faces.talking_head()
    frames = [*talking, talking[-1] // 3, talking[-1], faces.portrait()[:288:2, :352:2], talking[0]]
    finder = CutFinder()
    assert [index for index, rgb in enumerate(frames) if finder.is_cut(rgb)][:1] == [len(talking) + 2]
