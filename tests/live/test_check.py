from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pipelines.rig.processes import free_port
from streamdeid.cli.main import main
from streamdeid.live.snapshot import OUTLINE_RGB
from streamdeid.replacers.masks import SOLID_RGB


@pytest.fixture
def check(tmp_path, monkeypatch, capfd, mjpeg, patient_stops):
    """Gives the exit status, and all that was printed."""
    monkeypatch.chdir(tmp_path)

    def call(*flags, **cameras):
        top = f"mode = 'solid'\ndetector = 'embedded'\nhide = 'none'\nmetrics = '127.0.0.1:{mjpeg.server_port}'\n"
        tables = (f"[[cameras]]\nname = '{name}'\n{lines}\n" for name, lines in cameras.items())
        Path("cameras.toml").write_text(top + "".join(tables))
        return main(["check", "cameras.toml", *flags]), "".join(capfd.readouterr())

    return call


def test_a_check_touches_nothing(check, mjpeg, tmp_path):
    status, said = check(door=f"input = '{mjpeg.url()}'\noutput = 'new/rec'\nretain = '1d'")
    assert (status, mjpeg.connections, [path.name for path in tmp_path.iterdir()]) == (0, 0, ["cameras.toml"])
    assert "door: 127.0.0.1" in said and "new/rec" in said and "s3cr" not in said


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("output = 'cameras.toml/rec'", "cannot write in this folder"),
        ("output = 'rec'\nretain = '1M'", "minutes or months"),
        ("output = 'rec'\nmode = 'synthesise'", "--permissive-only leaves no model"),
    ],
)
def test_a_check_refuses_what_a_start_would(check, lines, cause):
    status, said = check("--permissive-only", door=f"input = 0\n{lines}")
    assert status == 1 and cause in said


def test_a_snapshot_is_anonymised_and_outlined_and_each_failure_is_named(check, mjpeg, footage, tmp_path):
    zone = "zones = [{ x = %d, y = 4, width = 20, height = 20 }]"
    status, said = check(
        *("--snapshots", "seen", "-o", "rec"),
        gone=f"input = 'rtsp://127.0.0.1:{free_port()}/x'",
        locked=f"input = '{mjpeg.url('wrong')}'",
        misplaced=f"input = '{mjpeg.url()}'\n{zone % 5000}",
        door=f"input = '{mjpeg.url()}'\nwidth = 80\n{zone % 4}",
    )
    causes = "gone: Connection refused", "locked: wrong user name", "covers nothing", "3 of 4 cameras gave no snapshot"
    assert (status, [cause for cause in causes if cause not in said]) == (1, [])
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["cameras.toml", "door.png", "seen"]
    picture = np.array(Image.open("seen/door.png"))
    assert picture.shape == (128, 160, 3) and not footage.is_exposed(picture)
    assert tuple(picture[4, 14]) == OUTLINE_RGB and np.allclose(picture[14, 14], SOLID_RGB, atol=6)
    assert "already exists" in check("--snapshots", "seen", "-o", "rec", door="input = 0")[1]
