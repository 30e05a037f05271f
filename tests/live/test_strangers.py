"""A camera's stages, chained in this thread."""

import itertools
import threading
import time

import pytest

from streamdeid import Settings
from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.regions import Region
from streamdeid.core.tally import Tally
from streamdeid.media import array_frame
from streamdeid.pipeline.models import Models
from streamdeid.replacers.replacer import Video
from streamdeid.replacers.strangers.in_background import START_FRAMES
from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter
from tests import faces

SETTINGS = Settings.load("live", detector="embedded", steps=3, seed=0, check_every_frames=1000)


@pytest.fixture(scope="module")
def models():
    return Models(SETTINGS)


@pytest.fixture
def scene(models, observe):
    """Shows the same face on the given tracks for one frame, and gives those that have a stranger."""
    seen, tally, coming = observe(faces.portrait()), Tally(), []
    _, stage = models.chain(Video(SETTINGS, tally, is_live=True)).prepare
    results = stage(coming.pop() for _ in itertools.count())

    def show(*tracks):
        shown = [TrackedRegion(track, Region(None, 0.0, 1.0), seen) for track in tracks]
        coming.append(TrackedFrame(None, shown, frozenset(tracks)))
        time.sleep(0.01)  # like a camera. A loop that never waits can keep the side thread from the interpreter
        return {face.track for face in next(results).faces if face.latent is not None}

    def until_replaced(*tracks):
        deadline = time.monotonic() + 60
        while show(*tracks) != set(tracks):
            assert time.monotonic() < deadline

    show.until_replaced, show.tally, show.starter = until_replaced, tally, stage._starter
    yield show
    results.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("strangers")]


def before_making(monkeypatch, action):
    advance = WarmStarter.advance

    def advance_after(starter, seen, *arguments, **keywords):
        if seen and type(starter) is WarmStarter:
            action()
        return advance(starter, seen, *arguments, **keywords)

    monkeypatch.setattr(WarmStarter, "advance", advance_after)


def test_a_newcomer_is_masked_and_holds_nobody_up(scene, monkeypatch):
    scene.until_replaced(0)
    may_go_on = threading.Event()
    before_making(monkeypatch, lambda: may_go_on.wait(60))
    assert [scene(0, 1) for _ in range(3 * START_FRAMES)] == [{0}] * 3 * START_FRAMES
    may_go_on.set()
    scene.until_replaced(0, 1)


def test_a_stranger_is_checked_against_the_frame_that_first_shows_it(scene, models, monkeypatch):
    made, advance = threading.Event(), WarmStarter.advance

    def made_then_nothing_is_safe(starter, seen, *arguments, **keywords):
        latents = advance(starter, seen, *arguments, **keywords)
        if latents and not made.is_set():
            monkeypatch.setattr(models.replacer.pack, "identity_limit", -2.0)
            made.set()
        return latents

    monkeypatch.setattr(WarmStarter, "advance", made_then_nothing_is_safe)
    assert not any(scene(0) for _ in range(START_FRAMES))
    assert made.wait(60)
    scene.starter._making.result()
    assert not any(scene(0) for _ in range(3))
    assert 0 in scene.starter


def test_a_stranger_that_cannot_be_made_is_tried_again_and_masks_nobody_else(scene, monkeypatch):
    scene.until_replaced(0)
    divisors = itertools.count()
    before_making(monkeypatch, lambda: 1 / next(divisors))
    deadline = time.monotonic() + 60
    while not scene.tally.first_errors:
        assert scene(0, 1) == {0}
        assert time.monotonic() < deadline
    assert "ZeroDivisionError" in scene.tally.first_errors["optimise"]
    scene.until_replaced(0, 1)


@pytest.mark.parametrize("on_gpu", [False, True])
def test_only_the_look_ahead_holds_frames_back(models, monkeypatch, on_gpu):
    """More would stall a camera, since only a few frames beyond those are admitted."""
    monkeypatch.setattr(models.replacer, "_on_gpu", on_gpu)
    settings, taken = SETTINGS.model_copy(update={"look_ahead_frames": 9}), []
    records = (taken.append(n) or array_frame(faces.backdrop(64, 64), n, n / 10) for n in itertools.count())
    records = models.chain(Video(settings, is_live=True)).in_this_thread(records)
    assert [len(taken) - 1 - safe.frame.index for safe in itertools.islice(records, 12)] == [9] * 12
