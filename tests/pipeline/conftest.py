from functools import cache

import pytest

from streamdeid import Settings, anonymise
from streamdeid.replacers.modes import synthesise
from streamdeid.targets import faces
from tests.media.awkward import write_video
from tests.media.viewing import watch


@pytest.fixture(scope="module")
def models_loaded_once():
    """As for the files of one folder. Loading them is a third of a short job."""
    with pytest.MonkeyPatch.context() as patch:
        for module, name in ((faces, "open_detector"), (synthesise, "open_pack")):
            patch.setattr(module, name, cache(getattr(module, name)))
        yield


@pytest.fixture
def run_frames(tmp_path):
    """The whole job on these frames, through real files: the frames that come out, and the report."""

    def run(frames, **settings):
        source = write_video(tmp_path / "in.mp4", frames)
        report = anonymise(source, tmp_path / "out.mp4", Settings(detector="embedded", seed=0, **settings))
        return watch(tmp_path / "out.mp4").pictures, report

    return run
