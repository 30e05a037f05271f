import sys

import cv2
import numpy as np
import pytest
from onnxruntime import InferenceSession

from streamdeid import StreamdeidError
from streamdeid.vision.text import TextDetector
from tests.targets.street import anonymised, painted

CLOCK, SIGN = np.s_[8:28, 10:150], np.s_[122:150, 60:240]


def test_text_is_painted_solid_but_for_an_exempt_zone():
    picture = np.full((200, 320, 3), 200, np.uint8)
    cv2.putText(picture, "2026-01-02 12:30", (10, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (70, 0, 120), 1, cv2.LINE_AA)
    cv2.putText(picture, "WARD 7 SMITH", (60, 146), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (70, 0, 120), 2, cv2.LINE_AA)
    ink, zone = picture[..., 1] < 120, {"x": 0, "y": 0, "width": "60%", "height": 40}
    (every,), _ = anonymised([picture], hide="text", mode="blur")
    (exempt,), tally = anonymised([picture], hide="text", mode="blur", text_exempt_zones=[zone])
    assert painted(every)[ink].all() and painted(every).mean() < 0.25
    assert painted(exempt)[SIGN][ink[SIGN]].all() and (exempt[CLOCK] == picture[CLOCK]).all()
    assert tally.others == {"text": 1}


def test_each_line_has_its_own_score_and_none_is_dropped_from_a_full_page(monkeypatch):
    detector, chances = TextDetector(0.3), np.zeros((1, 1, 640, 640), np.float32)
    for top in range(8, 632, 16):
        chances[0, 0, top : top + 6] = (np.arange(640) % 16 < 10) * (0.99 if top < 100 else 0.45)
    monkeypatch.setattr(InferenceSession, "run", lambda *_: [chances])
    lines = detector.detect(np.zeros((640, 640, 3), np.uint8))
    assert all((score > 0.5) == (corners[:, 1].mean() < 100) for corners, score in lines)
    assert len(lines) == 39 * 40


def test_nan_does_not_pass_for_a_picture_without_text(monkeypatch):
    detector, run = TextDetector(0.3), InferenceSession.run
    monkeypatch.setattr(InferenceSession, "run", lambda *given: [output * np.nan for output in run(*given)])
    with pytest.raises(StreamdeidError, match="not numbers"):
        detector.detect(np.zeros((32, 32, 3), np.uint8))


def test_a_missing_extra_is_named_before_any_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(StreamdeidError, match="--hide text needs the text extra"):
        anonymised([], hide="text")
