"""The clock, the back-off and the inbox, on a made-up time."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from streamdeid.live import inbox, status
from streamdeid.live.clock import TOLERANCE_SECONDS, Clock
from streamdeid.live.counts import Counts
from streamdeid.live.inbox import Captured, Inbox


@pytest.fixture
def now(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    for module in (inbox, status):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    return now


def test_a_good_clock_is_followed_through_network_jitter():
    clock, jitter = Clock(), np.random.default_rng(0).uniform(0, 0.3, 100)
    arrivals = np.maximum.accumulate(np.arange(100) / 10 + jitter)
    assert [clock.place(500 + n / 10, at) for n, at in enumerate(arrivals)] == pytest.approx(np.arange(100) / 10)
    assert clock.jumps == 0


@pytest.mark.parametrize("seed", range(5))
def test_any_clock_gives_a_rising_timeline_near_real_time(seed):
    random, clock = np.random.default_rng(seed), Clock()
    steps = random.choice([0.1, 0.0, -0.3, 1.5, 3600, -3600], 500, p=[0.9, 0.02, 0.02, 0.02, 0.02, 0.02])
    stamps = [None if random.random() < 0.02 else stamp for stamp in steps.cumsum()]
    placed = np.array([clock.place(stamp, 7 + n / 10) for n, stamp in enumerate(stamps)])
    assert placed[0] == 0 < np.diff(placed).min()
    assert np.abs(placed - np.arange(500) / 10).max() <= TOLERANCE_SECONDS + 0.01
    assert clock.jumps > 0


def test_pauses_double_and_a_wrong_password_is_tried_rarely(now, caplog):
    camera = status.Status("camera")
    assert [camera.down(f"reason {n}") for n in range(5)] == [0.125, 0.25, 0.5, 1, 1]
    assert [camera.down(status.WRONG_PASSWORD) for _ in range(6)] == [5, 10, 20, 40, 60, 60]
    assert len(caplog.records) == 2
    camera.up()
    now.seconds += 600
    assert camera.down("gone") == 0.125


def test_the_load_rises_in_order_and_the_wait_stays_bounded(now):
    counts, feed, loads, waits = Counts(), object(), [], []
    box = Inbox(1.0, counts)
    box.put(Captured(feed, None, 0.0, []))
    assert box.next_feed() is feed
    for tick in range(1, 400):
        now.seconds = tick / 20
        box.put(Captured(feed, None, now.seconds, []))
        for _ in range(min(len(box), tick % 2 if tick < 200 else 2)):  # half the camera's rate, then twice
            waits.append(now.seconds - box.take(1).arrived_at)
            box.finish()
        loads.append(box.load())
    assert [load for load, _ in itertools.groupby(loads)] == [0, 1, 2, 3, 2, 1, 0]
    assert max(waits) <= 1.0
    assert counts.dropped["overloaded"] + len(waits) == 400


def test_only_frames_that_wait_and_are_never_taken_are_a_hang(now):
    box, feed = Inbox(1.0, Counts()), object()
    box.put(Captured(feed, None, 0.0, []))
    box.next_feed()
    box.take(1)
    now.seconds += 3600  # the camera is down, with one frame held for looking ahead
    assert not box.is_stuck
    verdicts = []
    for _ in range(3):
        box.put(Captured(feed, None, now.seconds, []))
        verdicts.append(box.is_stuck)
        now.seconds += inbox.HUNG_SECONDS * 0.6
    assert verdicts == [False, False, True]


def test_a_flood_cannot_fill_the_memory(now):
    box = Inbox(1.0, Counts())
    for _ in range(1000):
        box.put(Captured(None, None, 0.0, []))
    assert len(box) == inbox.MOST_WAITING_FRAMES
