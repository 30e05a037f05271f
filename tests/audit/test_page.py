import base64
import os
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from tests.audit.footage import masked, original, spliced

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP_NAME = "<img src=x onerror=alert(1)>&amp;{{ 6 * 7 }}.mp4"


def pictures(page):
    """By their class, as RGB."""
    found = re.findall(r'<img class="(\w+)"[^>]*src="data:image/jpeg;base64,([^"]+)"', page.read_text())
    return {kind: cv2.imdecode(np.frombuffer(base64.b64decode(data), np.uint8), 1)[..., ::-1] for kind, data in found}


def test_an_exposed_face_is_shown_only_when_asked(audit, video, tmp_path):
    arguments = video(original), video(spliced), "--coverage-only", "--html"
    audit(*arguments, tmp_path / "safe.html")
    audit(*arguments, tmp_path / "asked.html", "--show-faces")
    safe, asked = pictures(tmp_path / "safe.html"), pictures(tmp_path / "asked.html")
    assert (set(safe), set(asked)) == ({"place"}, {"place", "output", "original"})
    assert safe["place"][80:112, 108:132].max() < 40  # the face's middle is painted out
    assert np.abs(asked["output"].astype(int) - asked["original"]).mean() < 6  # the worst frame is the spliced one


def test_a_face_that_passed_every_check_is_shown(audit, video, tmp_path, recogniser_file):
    audit(video(original), video(masked), "--recogniser", recogniser_file, "--html", tmp_path / "page.html")
    assert set(pictures(tmp_path / "page.html")) == {"place", "output"}


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")
def test_in_chromium_it_shows_the_verdict_and_the_frame_and_names_stay_text(audit, video, tmp_path):
    page, picture = tmp_path / "page.html", tmp_path / "page.png"
    audit(video(original), video(spliced, MARKUP_NAME), "--coverage-only", "--html", page)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom window-size=1000,900"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"  # it will not start as root otherwise
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    command += [f"--screenshot={picture}", page.as_uri()]
    dom = subprocess.run(command, check=True, capture_output=True, text=True, timeout=180).stdout

    assert "EXPOSED: 1 finding" in dom
    assert "&lt;img src=x onerror=alert(1)&gt;&amp;amp;{{ 6 * 7 }}.mp4" in dom
    assert all(source.startswith('"data:') for source in re.findall(r"<[^>]* (?:src|href)=(\S+)", dom))
    assert (dom.count("<svg"), dom.count("<rect"), dom.count("<script")) == (1, 1, 0)
    shown = cv2.imread(str(picture))[..., ::-1].astype(int)
    assert (np.abs(shown - (31, 98, 184)).max(axis=2) < 30).sum() > 500  # the timeline's line was drawn
    assert (np.abs(shown - (255, 196, 0)).max(axis=2) < 70).sum() > 30  # and the outline in the embedded picture
