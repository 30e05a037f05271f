"""Each test leaves a screenshot in its folder; keep them with --basetemp."""

import json
import threading

import numpy as np
import pytest

from tests.release.material import LEFT, RIGHT, edit, is_painted, pictures, untouched
from tests.review.browsers import Chromium, Firefox
from tests.review.long_recording import an_hour_of_tracks
from tests.review.reviewer import Reviewer
from tests.review.test_mute import peaks
from tests.review.test_server import ask

FETCHED = "performance.getEntriesByType('resource').map((entry) => entry.name)"


@pytest.fixture(scope="module", params=[Chromium, Firefox])
def browser(request, tmp_path_factory):
    with request.param.started(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def user(browser, review, tmp_path):
    yield Reviewer(browser)
    (tmp_path / "page.png").write_bytes(browser.screenshot())
    assert browser.evaluate("problems") == []
    assert [url for url in browser.evaluate(FETCHED) if not url.startswith((review.address, "data:"))] == []


def test_keep_split_paint_mute_and_render(review, recording, user):
    user.open(review.address)
    user.sees("h1", recording.name)
    assert user.evaluate("document.documentElement.scrollWidth <= innerWidth && document.images.length === 0")

    user.click(user.on_screen(*LEFT))
    user.press("Keep", "#menu")
    user.sees("#status", "stays visible")
    user.go(6)
    user.press("Split here", "#tracks")
    user.sees("#tracks", "Person 2")
    user.keys("Control+z")
    user.sees("#tracks", "Person 2", absent=True)
    user.keys("Control+Shift+Z")
    user.sees("#tracks", "Person 2")

    user.go(1)
    user.drag((140.5, 10.5), (159.5, 19.5))
    user.sees("#status", "The box lasts")
    user.drag((160, 20), (169.5, 29.5))  # by its corner
    user.until("import('./store.js').then(({ state }) => !state.sketch)")
    user.go(3)
    user.drag((155, 20), (155, 100))
    user.go(6)
    user.press("End here")
    user.go(2)
    user.keys("m")
    user.go(4)
    user.press("Mute to here")
    user.sees("#status", "Muted from 0:00.20 to 0:00.50")

    user.press("Render")
    user.sees("#status", "Rendering")
    user.press("Mask", "#tracks")  # while the render is under way
    user.press("Save")
    user.sees("#save", "Saved")
    review.session.render_when_asked()
    user.sees("#status", "It lacks the changes")
    user.sees("#status", "6 masked, 6 kept")
    user.press("Old result")
    user.sees("#badge", "Old result, without your latest changes")
    user.press("Undo")
    user.sees("#badge", "Result")
    user.reload()
    user.sees("#badge", "Result")
    user.at_frame(4)
    user.press("Redo")
    user.sees("#badge", "Original")

    saved = json.loads(review.path.read_text())
    (box,) = saved["boxes"]
    assert (saved["version"], box["first_frame"], box["last_frame"]) == (2, 1, 6)
    assert np.abs(np.subtract(box["key_frames"], [[1, 140, 10, 170, 30], [3, 140, 90, 170, 110]])).max() <= 1
    assert untouched(recording, review.output, LEFT) == [True] * 6 + [False] * 2
    assert untouched(recording, review.output, RIGHT)[:4] == [False] * 4
    frames = pictures(review.output)
    assert is_painted(frames[2], (141, 51, 169, 69))
    assert [is_painted(frame, (141, 91, 169, 109)) for frame in frames] == [False] * 3 + [True] * 4 + [False]
    assert peaks(review.output)[0] < 1e-3


def test_the_audit_finds_a_missed_face_and_a_box_follows_it(review, user):
    def miss_him(content):
        content.update(face_count=8, tracks=[track for track in content["tracks"] if len(track["faces"]) == 8])

    edit(review.path, miss_him)
    user.open(review.address)
    user.evaluate("document.getElementById('case').value = '<b>7'")
    user.press("Render and audit")
    user.sees("#status", "Rendering")
    review.session.render_when_asked()
    user.sees("#verdict", "Do not hand this over yet")
    user.sees("#verdict", "not whether anyone can be recognised")
    user.sees("#status", "Wrote the record")
    assert b"&lt;b&gt;7" in ask(review.address + "record")[1]
    user.keys("n")
    user.sees("#caption", "Exposed")
    user.press("Cover it with a box")
    user.sees("#verdict", "older version")
    user.sees("#status", "is covered")
    (box,) = review.session.state()["boxes"]
    first, last = box["key_frames"][0], box["key_frames"][-1]
    assert (box["first_frame"], box["last_frame"], first[0], last[0]) == (0, 3, 0, 3)
    assert (last[1] + last[3] - first[1] - first[3]) / 2 == pytest.approx(-12, abs=1.5)


def test_play_join_and_zoom_with_every_kind_of_region(review, user, monkeypatch):
    def rows(frames, *corners):
        return [[frame, *corners, 0, 1] for frame in frames]

    tracks = [
        {"id": 2, "regions": {"plates": rows(range(8), 280, 120, 310, 135)}},
        {"id": 0, "regions": {"heads": rows(range(4), 50, 40, 110, 100)}},
        {"id": 1, "faces": rows(range(5, 8), 60, 50, 100, 90), "regions": {"people": rows([6], 40, 30, 120, 140)}},
    ]
    edit(review.path, lambda content: content.update(face_count=0, tracks=tracks))
    user.open(review.address)
    user.press("Next frame")
    user.at_frame(1)
    user.keys("Space")  # pressing the button again would stop at frame 2
    user.at_frame(7)

    # Frame 3 is on its way while the button is down, and arrives before it is let go.
    # Its regions are held back and not its picture, which the browser may still have from the first play.
    may_arrive, regions = threading.Event(), review.session.regions
    monkeypatch.setattr(review.session, "regions", lambda at: (at != 3 or may_arrive.wait(90)) and regions(at))
    user.press("Play")
    user.at_frame(2)
    user.browser.move(*user.button("Mask", "#tracks"))
    user.browser.down()
    user.sees("#play", "Play")
    may_arrive.set()
    user.browser.up()
    user.sees("#tracks .mask", "Number plate 2")
    user.at_frame(2)

    user.press("Sound")
    user.press("Play")
    user.at_frame(7)
    assert f"{review.address}sound/original/0" in user.evaluate(FETCHED)

    user.click(user.on_screen(*LEFT))
    user.press("Join to…", "#menu")
    user.go(0)
    user.click(user.on_screen(*LEFT))
    user.sees("#status", "Both are now Person 1")
    user.press("Keep", "#menu")
    user.sees("#status", "from 0:00.00 to 0:00.80")
    user.keys("Control+s")
    user.sees("#save", "Saved")
    plate, person = json.loads(review.path.read_text())["tracks"]
    assert (person["action"], len(person["faces"]), sorted(person["regions"])) == ("keep", 3, ["heads", "people"])
    assert plate["action"] == "mask"

    user.keys("Escape")
    x, y = user.on_screen(295, 127)
    user.browser.wheel(x, y, -240)
    user.until("import('./viewport.js').then((view) => view.toStage([0, 0])[0] < -100)")
    user.click((x - 50, y))  # beside the plate before the zoom, and on it now
    user.sees("#menu", "Number plate 2")


def test_an_hour_with_a_thousand_tracks(review, user, monkeypatch):
    an_hour_of_tracks(review.session, monkeypatch, rows_each=4)
    user.open(review.address)
    user.keys("Shift+N")
    user.sees("#doubt-count", "1,990 of 1,990")
    user.sees("#caption", "Person 999 was lost in mid-picture")
    listed, current = user.rectangle("#doubts"), user.rectangle("#doubts [aria-current=true]")
    assert listed["top"] <= current["top"] < current["bottom"] <= listed["bottom"] + 1
    assert user.evaluate("document.querySelectorAll('*').length") < 500

    user.go(0)
    for _ in range(5):
        user.press("Show less time")
    for number in (0, 6, 9):  # the first ten tracks start together, and each has a row of its own
        user.evaluate(f"lanes.scrollTop = {14 * number}")
        timeline = user.rectangle("#timeline")
        user.click((round(timeline["x"] + 5), round(timeline["y"] + 14 * (number + 1) + 7)))
        user.sees("#tracks [aria-current=true]", f"Person {number}")
