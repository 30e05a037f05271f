"""The record, from `audit --html` and from `run --audit`."""

import base64
import hashlib
import html
import json
import re
import shlex
from datetime import datetime

import cv2
import numpy as np
import pytest

import streamdeid
from streamdeid import StreamdeidError
from streamdeid.cli.main import main
from tests.audit.footage import masked, original, spliced
from tests.release.material import LEFT, RIGHT, edit, people, quick, save
from tests.review.browsers import Chromium

MARKUP = "<img src=x onerror=alert(1)>&amp;{{ 6 * 7 }}"
AUDITED = {"audit": True, "coverage_only": True}


def pictures(page):
    """By their class, as RGB."""
    found = re.findall(r'<img class="(\w+)"[^>]*src="data:image/jpeg;base64,([^"]+)"', page.read_text())
    return {kind: cv2.imdecode(np.frombuffer(base64.b64decode(data), np.uint8), 1)[..., ::-1] for kind, data in found}


def words(page):
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", "", page.read_text(), flags=re.DOTALL)).split())


def test_no_picture_is_on_the_page_unless_it_is_asked_for(audit, video, tmp_path, recogniser_file):
    source, page = video(original), tmp_path / "page.html"
    for output in (video(masked), video(spliced)):
        audit(source, output, "--recogniser", recogniser_file, "--html", page, "--overwrite")
        assert "<img" not in page.read_text() and "base64" not in page.read_text()
    audit(source, output, "--coverage-only", "--html", page, "--overwrite", "--show-faces")
    shown = pictures(page)
    assert set(shown) == {"place", "output", "original"}
    assert np.abs(shown["output"].astype(int) - shown["original"]).mean() < 6  # the worst frame is the spliced one


def test_the_command_on_the_page_runs_as_it_stands(audit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("it's $HOME.png", "-out.png"):
        save(tmp_path / name, original(0))
    assert audit("--coverage-only", "--html=page.html", "--", "it's $HOME.png", "-out.png").code == 1
    run, review = (
        shlex.split(html.unescape(text))
        for text in re.findall("<pre>(.*?)</pre>", (tmp_path / "page.html").read_text())
    )
    assert main([*run[1:], "--detector=embedded", "--mode=solid"]) == 0
    assert review[:2] == ["streamdeid", "review"] and (tmp_path / review[2]).is_file()
    assert audit("--coverage-only", "--", "it's $HOME.png", "-out.png").code == 0


def test_a_run_leaves_a_record_of_all_that_was_done(tmp_path, recogniser_file):
    source, photo = save(tmp_path / "in.png", people(LEFT, RIGHT)), save(tmp_path / "her.png", people(LEFT))
    quick(source, tmp_path / "first.png", save_tracks=(tracks := tmp_path / "tracks.json"))
    edit(tracks, lambda content: content.update(boxes=[{"first_frame": 0, "last_frame": 0, "box_px": [0, 0, 9, 9]}]))
    options = {
        "keep": photo,
        "recogniser": str(recogniser_file),
        "tracks": tracks,
        "seed": 987654321,
        "case": "SAR 7/26",
    }
    report = quick(source, output := tmp_path / "out.png", audit=True, **options)
    assert report["audit_pages"] == [f"{output}.audit.html"]
    text = words(tmp_path / "out.png.audit.html")
    expected = [hashlib.sha256(path.read_bytes()).hexdigest() for path in (source, output)]
    expected += ["Clean: nothing exposed", "Case SAR 7/26", f"streamdeid {streamdeid.__version__}", "mode: solid"]
    expected += ["The person in her.png: found", "A box was painted over", str(output)]
    expected += [datetime.fromisoformat(report["files"][0]["audit"]["date"]).strftime("%B %Y")]
    assert [part for part in expected if part not in text] == []
    assert "987654321" not in text and ".streamdeid-" not in text


def test_a_record_replaces_only_a_record(tmp_path):
    source, page = save(tmp_path / "in.png", people(LEFT)), tmp_path / "record.html"
    for name in ("a.png", "b.png"):
        quick(source, tmp_path / name, audit_page=page, **AUDITED)
    assert "b.png" in words(page)
    page.write_text("my notes")
    for options, cause in [
        (AUDITED | {"audit_page": page}, "already exists"),
        (AUDITED | {"audit_page": source, "overwrite": True}, "never overwritten"),
        (AUDITED | {"audit_page": tmp_path / "c.png"}, "two results"),
        ({"case": "7"}, "--case needs --audit"),
    ]:
        with pytest.raises(StreamdeidError, match=cause):
            quick(source, tmp_path / "c.png", **options)
    assert page.read_text() == "my notes" and not (tmp_path / "c.png").exists()


def test_a_folders_record_is_private_and_survives_a_resume_and_a_new_case(tmp_path):
    folder, out = save(tmp_path / "in" / "good.png", people(LEFT)).parent, tmp_path / "out"
    (folder / "broken.png").write_text("not a picture")
    quick(folder, out, case="first case", **AUDITED)
    report = quick(folder, out, case="second case", **AUDITED)
    text = words(tmp_path / "out.private" / "audit.html")
    assert [file["resumed"] for file in report["files"]] == [False, True]
    assert "1 of the 2 files did not pass" in text and "second case" in text
    assert hashlib.sha256((out / "good.png").read_bytes()).hexdigest() in text
    assert sorted(path.name for path in out.iterdir()) == ["good.png", "manifest.csv", "manifest.jsonl"]
    assert " case" not in json.dumps((out / "manifest.jsonl").read_text())
    with pytest.raises(StreamdeidError, match="would be published"):
        quick(folder, out, audit_page=out / "audit.html", **AUDITED)


def test_in_chromium_the_first_screen_tells_all_names_stay_text_and_it_prints(audit, video, tmp_path):
    path = tmp_path / "page.html"
    audit(video(original), video(spliced, f"{MARKUP}.mp4"), "--coverage-only", "--html", path, "--case", MARKUP)
    with Chromium.started(tmp_path) as browser:
        page = browser._page
        page.goto(path.as_uri())
        assert page.inner_text("h1") == "Exposed: do not hand this over"
        assert page.inner_text("header").count(MARKUP) == 2
        assert page.locator("img, script, [src]").count() == 0
        for heading in ("What to do next", "What was checked", "What was not checked"):
            assert page.get_by_role("heading", name=heading).bounding_box()["y"] < 600
        row = page.locator("tr", has=page.locator("svg")).inner_text()
        assert all(part in row for part in ("face left untouched", "0:00.", "frame 5", "Middle", "Draw a box"))
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 2
        page.set_viewport_size({"width": 360, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
