import shutil
from types import SimpleNamespace

import pytest

from streamdeid.review.server import serving
from streamdeid.review.session import Session
from tests.media.awkward import write_video
from tests.release.material import LEFT, RIGHT, people, quick


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """She is there throughout, and he leaves after frame 3."""
    folder = tmp_path_factory.mktemp("review")
    frames = [people(LEFT, RIGHT if index < 4 else None) for index in range(8)]
    source = write_video(folder / "<img src=x onerror=alert(1)>.mp4", frames)
    quick(source, save_tracks=folder / "t.json", extend_frames=0)
    return source


@pytest.fixture
def review(recording, tmp_path):
    path = shutil.copyfile(recording.with_name("t.json"), tmp_path / "t.json")
    with Session(path, None, tmp_path / "out.mp4") as session, serving(session) as address:
        yield SimpleNamespace(session=session, address=address, path=path, output=tmp_path / "out.mp4")
