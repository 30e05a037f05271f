"""A limit that deletes recordings is never guessed at."""

import os
import time

import pytest

from streamdeid import Settings, StreamdeidError
from streamdeid.cli.main import main
from streamdeid.live.plan import plan_cameras
from streamdeid.live.retention import segment_path

DAY = 86_400
NO_DEVICE = "/dev/video999"


def cameras_file(tmp_path, shared="", own=""):
    camera = f'[[cameras]]\nname = "door"\ninput = "{NO_DEVICE}"\n'
    (path := tmp_path / "cameras.toml").write_text(f"{shared}\n{camera}{own}")
    return path


def test_a_month_written_as_1m_stops_the_run_and_deletes_nothing(tmp_path, capsys):
    yesterday = time.time() - DAY
    (recording := segment_path(tmp_path / "camera", yesterday)).write_bytes(b"footage")
    os.utime(recording, (yesterday, yesterday))
    assert main(["run", NO_DEVICE, "-o", str(tmp_path), "--retain", "1M", "--mode", "solid", "--end", "1"]) == 1
    assert list(tmp_path.iterdir()) == [recording]
    assert "minutes or months; write it like 90min, 12h, 30d (a month)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('retain = " 1.5 M "', "minutes or months"),
        ('retain = "1mo"', "30d"),
        ("retain = 90", "its unit"),
        ("retain = 90.0", "its unit"),
        ('retain = "1.095d"', "1095d or 1.0950d"),
        ("retain_gb = 2.000", "2000 or 2.0000"),
        ('retain_gb = "2.000"', "2000 or 2.0000"),
        ('retain_gb = "2,000"', "plain number of gigabytes"),
        ('retain_gb = "2T"', "plain number of gigabytes"),
    ],
)
@pytest.mark.parametrize("place", ["shared", "own"])
def test_a_limit_with_two_readings_is_refused(tmp_path, line, advice, place):
    with pytest.raises(StreamdeidError, match=advice):
        plan_cameras([cameras_file(tmp_path, **{place: line})], tmp_path, Settings())


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ('retain = "90s"', 90),
        ('retain = "10m"', 600),
        ('retain = "10 MIN"', 600),
        ('retain = "1.5H"', 5400),
        ('retain = "30D"', 30 * DAY),
        ("retain = 12:00:00", DAY / 2),
        ("retain_gb = 2000", 2000),
        ("retain_gb = 0.125", 0.125),
        ("retain_gb = 2.0000", 2),
        ('retain_gb = "1e3"', 1000),
        ('segment = "10m"', 600),
    ],
)
@pytest.mark.parametrize("place", ["shared", "own"])
def test_a_limit_with_one_reading_is_kept(tmp_path, line, value, place):
    _, (camera,) = plan_cameras([cameras_file(tmp_path, **{place: line})], tmp_path, Settings())
    assert getattr(camera.settings, line.split()[0]) == value


def test_a_reports_settings_load_again():
    settings = Settings(retain="30d", retain_gb="1.1250")
    assert Settings(**settings.model_dump(mode="json")) == settings
