import os
import shutil

import pytest
import torch
from hypothesis import HealthCheck, settings

from tests import faces
from tests.media.awkward import write_video
from tests.vision.stand_in import write_recogniser

# No test may reach the real hub, or be changed by what the user has downloaded from it.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HUB_CACHE"] = os.path.join(os.devnull, "hub")  # noqa: PTH118
torch.set_num_threads(1)
# Property tests draw the same examples in every run, and never look at the clock.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def pack():
    from streamdeid.replacers.packs.compact.pack import CompactPack

    return CompactPack(torch.device("cpu"))


@pytest.fixture(scope="session")
def detector():
    from streamdeid.vision.faces.detectors.embedded import EmbeddedDetector

    return EmbeddedDetector()


@pytest.fixture(scope="session")
def observe(pack, detector):
    from streamdeid.media import array_frame

    return lambda rgb: pack.observe(array_frame(rgb, 0, 0.0), detector.detect(rgb, detector.sure_score)[0], None)


@pytest.fixture(scope="session")
def recogniser_file(tmp_path_factory):
    return write_recogniser(tmp_path_factory.mktemp("recogniser") / "stand-in.onnx")


@pytest.fixture(scope="session")
def first_clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", faces.talking_head(10), audio=["aac"])


@pytest.fixture
def clip(first_clip, tmp_path):
    """A second of a real man talking, with sound."""
    return shutil.copyfile(first_clip, tmp_path / "clip.mp4")
