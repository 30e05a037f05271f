"""Messages say which time and which file they mean."""

import json

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from streamdeid import Settings, StreamdeidError
from streamdeid.cli.main import main
from streamdeid.core.terms import OWN_WEIGHTS, terms_in_words
from tests.audit.test_page import words
from tests.media.awkward import write_video
from tests.release.material import LEFT, people, save

QUICK = ["--mode", "solid", "--detector", "embedded", "--offline"]


@pytest.fixture
def second(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return str(write_video(tmp_path / "in.mp4", [people(LEFT)] * 10))


def test_a_trimmed_runs_times_are_given_on_both_timelines(second, tmp_path, recogniser_file, capsys):
    flags = [*QUICK, "--keep", str(save(tmp_path / "her.png", people(LEFT))), "--recogniser", str(recogniser_file)]
    flags += ["--start", "0.45", "--mute", "0.6-0.7", "--audit", "--report", "run.json"]
    assert main(["run", second, "-o", "out.mp4", *flags]) == 0
    kept = "0:00.00 to 0:00.50 in the output (0:00.50 to 0:01.00 in the original)."
    record = words(tmp_path / "out.mp4.audit.html")
    assert kept in capsys.readouterr().out and kept in record
    assert "silenced: 0:00.60 to 0:00.70 in the original." in record
    assert json.loads((tmp_path / "run.json").read_text())["files"][0]["trimmed_seconds"] == 0.5


def test_so_are_those_of_a_finding(second, tmp_path, capsys):
    write_video(tmp_path / "out.mp4", [people(LEFT)] * 2)
    assert main(["audit", second, "out.mp4", *QUICK[2:], "--coverage-only", "--start", "0.8", "--html", "a.html"]) == 1
    assert "0:00.10 (frame 1) in the output, 0:00.80 to 0:00.90 in the original" in capsys.readouterr().out
    assert "in the output (0:00.80 to 0:00.90 in the original)" in words(tmp_path / "a.html")


def test_a_typed_time_comes_back_as_a_clock_time_too(second, capsys):
    assert main(["run", second, *QUICK, "--start", "12:30"]) == 1
    assert "the start, 12:30.00 (750 s), is past the end" in capsys.readouterr().err
    with pytest.raises(StreamdeidError, match=r"the end, 14 s, must come after the start, 12:30.00 \(750 s\)"):
        Settings(start="12:30", end=14)


def test_dropped_tags_are_put_in_plain_words(tmp_path, capsys):
    (text := PngInfo()).add_text("Title", "Ann at home")
    Image.new("RGB", (32, 32)).save(tmp_path / "in.png", pnginfo=text)
    assert main(["run", str(tmp_path / "in.png"), *QUICK]) == 0
    assert "Left out of the output: metadata such as titles and comments." in capsys.readouterr().out


def test_three_models_make_a_list():
    (line,) = terms_in_words(OWN_WEIGHTS.describe("pack", name) for name in "ABC")
    assert line.startswith("Terms of the A pack, the B pack and the C pack: ")
