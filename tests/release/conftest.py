import pytest

from tests import faces
from tests.media.awkward import write_video
from tests.release.material import save
from tests.vision.stand_in import write_recogniser


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "archive"
    save(folder / "ann.png", faces.scene()[0])
    save(folder / "day 1" / "bob.JPG", faces.scene((80, 70))[0])
    write_video(folder / "day 1" / "cy.mp4", faces.talking_head(4))
    (folder / "consent of dee.txt").write_text("private")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="session")
def recogniser(tmp_path_factory):
    return str(write_recogniser(tmp_path_factory.mktemp("recogniser") / "stand-in.onnx"))
