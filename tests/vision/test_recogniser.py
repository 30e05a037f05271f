import hashlib
from dataclasses import replace

import numpy as np
import pytest
from huggingface_hub import constants

from streamdeid.errors import StreamdeidError
from streamdeid.vision import recogniser
from streamdeid.vision.recogniser import SFACE_FILE, NoRecogniserError, open_recogniser, unit
from tests.vision.stand_in import write_colour_meter, write_recogniser

ORANGE, WHOLE = np.full((112, 112, 3), (255, 102, 0), np.uint8), np.array([[112.0, 0, 0], [0, 112, 0]])


@pytest.fixture
def cached_stand_in(tmp_path, monkeypatch):
    """In the place where the hub's client keeps SFace."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    folder = tmp_path / f"models--{SFACE_FILE.repository.replace('/', '--')}" / "snapshots" / SFACE_FILE.revision
    folder.mkdir(parents=True)
    return write_colour_meter(folder / SFACE_FILE.name)


def test_a_file_gets_rgb_from_minus_one_to_one(tmp_path):
    meter = open_recogniser(str(write_colour_meter(tmp_path / "meter.onnx")), offline=True)
    assert meter.embed(ORANGE, WHOLE) == pytest.approx(unit(np.array([1, -0.2, -1])), abs=1e-3)


def test_sface_gets_rgb_from_0_to_255(cached_stand_in, monkeypatch):
    pinned = replace(SFACE_FILE, sha256=hashlib.sha256(cached_stand_in.read_bytes()).hexdigest())
    monkeypatch.setattr(recogniser, "SFACE_FILE", pinned)
    embedding = open_recogniser("sface", offline=True).embed(ORANGE, WHOLE)
    assert embedding == pytest.approx(unit(np.array([255, 102, 0])), abs=1e-3)


def test_another_file_under_sfaces_name_is_never_run(cached_stand_in):
    with pytest.raises(NoRecogniserError, match="wrong SHA-256"):
        open_recogniser("sface", offline=True)


def test_a_network_that_does_not_fit_is_refused(tmp_path):
    (tmp_path / "text.onnx").write_text("text")
    for path in (tmp_path / "text.onnx", write_recogniser(tmp_path / "large.onnx", side_px=160)):
        with pytest.raises(StreamdeidError, match="takes 1 x 3 x 112 x 112"):
            open_recogniser(str(path), offline=True)
    with pytest.raises(StreamdeidError, match="should be sface or"):
        open_recogniser("other", offline=True)


def test_values_that_are_not_numbers_cannot_pass_for_safe(tmp_path):
    broken = open_recogniser(str(write_recogniser(tmp_path / "nan.onnx", gain=np.nan)), offline=True)
    with pytest.raises(StreamdeidError, match="not numbers"):
        broken.embed(ORANGE, WHOLE)
