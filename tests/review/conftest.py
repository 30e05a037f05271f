import shutil
from types import SimpleNamespace

import pytest

from streamdeid.review.server import serving
from streamdeid.review.session import Session
from tests.media.awkward import write_video
from tests.release.material import LEFT, RIGHT, people, quick


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """She is there throughout. He walks left, and leaves after frame 3. There is a beep at 0.3 s."""
    folder = tmp_path_factory.mktemp("review")
    frames = [people(LEFT, (RIGHT[0] - 4 * index, RIGHT[1]) if index < 4 else None) for index in range(8)]
    source = write_video(folder / f"<img src=x onerror=alert(1)>{'long' * 40}.mp4", frames, audio=["aac"])
    quick(source, save_tracks=folder / "t.json", extend_frames=0, offline=True, models_dir=str(folder))
    return source


@pytest.fixture
def tracks(recording, tmp_path):
    return shutil.copyfile(recording.with_name("t.json"), tmp_path / "t.json")


@pytest.fixture
def review(tracks, tmp_path):
    with Session(tracks, None, tmp_path / "out.mp4") as session, serving(session) as address:
        yield SimpleNamespace(session=session, address=address, path=tracks, output=tmp_path / "out.mp4")
