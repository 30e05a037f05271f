import pytest

from streamdeid.targets.faces import FaceFinder
from streamdeid.vision.people.detectors import embedded
from tests.targets.street import ColourDetector


@pytest.fixture
def by_colour(monkeypatch):
    """The drawn street has no faces to search for."""
    monkeypatch.setattr(embedded, "open_detector", lambda _: ColourDetector())
    monkeypatch.setattr(FaceFinder, "detect", lambda *_: [])
    monkeypatch.setattr(FaceFinder, "prepare", lambda *_: None)
