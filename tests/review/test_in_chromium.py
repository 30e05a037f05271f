import json
import shutil
import threading

import pytest

from tests.release.material import LEFT, RIGHT, SIZE, edit, is_painted, pictures, untouched

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@pytest.fixture
def page():
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=flags, timeout=180_000)
        playwright.expect.set_options(timeout=120_000)
        page = browser.new_page()
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def drag(page, left, top, right, bottom):
    """In the video's own pixels."""
    picture = page.locator("#picture").bounding_box()
    scale = picture["width"] / SIZE[0]
    page.mouse.move(picture["x"] + (left + 0.5) * scale, picture["y"] + (top + 0.5) * scale)
    page.mouse.down()
    page.mouse.move(picture["x"] + (right - 0.5) * scale, picture["y"] + (bottom - 0.5) * scale)
    page.mouse.up()


def test_a_reviewer_keeps_splits_masks_paints_and_renders(review, recording, page):
    def at_frame(number):
        playwright.expect(page.locator("#place")).to_contain_text(f"frame {number} of")

    problems, requests = [], []
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(review.address)
    playwright.expect(page.locator("h1")).to_have_text(recording.name)

    page.get_by_role("button", name="has ended in mid-picture").click()
    at_frame(4)
    tracks = page.locator("#tracks")
    tracks.get_by_role("button", name="Keep").click()
    page.locator("#scrubber").fill("6")
    at_frame(6)
    tracks.get_by_role("button", name="Split").click()
    playwright.expect(tracks.get_by_role("button", pressed=True)).to_have_text("Auto")
    tracks.get_by_role("button", name="Mask").click()

    drag(page, 10, 10, 40, 40)
    page.get_by_role("button", name="Undo").click()
    page.locator("#scrubber").fill("2")
    at_frame(2)
    drag(page, 140, 10, 170, 30)
    page.get_by_role("button", name="Move to").click()
    for number in (3, 4):
        page.keyboard.press("ArrowRight")
        at_frame(number)
    drag(page, 140, 90, 170, 110)

    page.get_by_label("From", exact=True).fill("0")  # still being typed when the button is pressed

    threading.Thread(target=review.session.render_when_asked, daemon=True).start()
    with page.expect_response(lambda response: "/result/4" in response.url):
        page.get_by_role("button", name="Save and render").click()
    playwright.expect(page.locator("#status")).to_contain_text("6 masked, 6 kept")

    box = {"first_frame": 0, "last_frame": 4, "box_px": [140, 10, 170, 30], "last_box_px": [140, 90, 170, 110]}
    assert json.loads(review.path.read_text())["boxes"] == [box]
    assert untouched(recording, review.output, LEFT) == [True] * 6 + [False] * 2
    assert untouched(recording, review.output, RIGHT)[:4] == [False] * 4
    assert is_painted(pictures(review.output)[2], (140, 50, 170, 70))
    assert problems == []
    assert all(url.startswith(review.address) for url in requests)


def test_a_track_without_a_face_is_shown_and_split(review, page):
    rows = [[frame, 5, 5, 30, 30] for frame in range(8)]
    edit(review.path, lambda content: content.update(face_count=0, tracks=[{"id": 0, "regions": {"heads": rows}}]))
    page.goto(review.address)
    page.locator("#forward").click()
    playwright.expect(page.locator("#place")).to_contain_text("frame 1 of")
    page.get_by_role("button", name="Split").click()
    page.get_by_role("button", name="Save", exact=True).click()
    playwright.expect(page.locator("#status")).to_have_text("Saved")
    assert [len(track["regions"]["heads"]) for track in json.loads(review.path.read_text())["tracks"]] == [1, 7]
