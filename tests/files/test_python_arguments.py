"""What Python's callers pass gives the result that they expect, or one line that says what to pass."""

from pathlib import Path

import pytest

from streamdeid import Anonymiser, StreamdeidError, anonymise
from streamdeid.files.plan import make_plan
from tests import faces
from tests.release.material import is_painted, save

QUICK = {"detector": "embedded", "mode": "solid"}


@pytest.fixture
def folder(tmp_path):
    for name in ("a.png", "b.png", "c[1].bmp", "c1.bmp", "deeper/d.png"):
        save(tmp_path / "in" / name, faces.backdrop(32, 32))
    return tmp_path / "in"


@pytest.mark.parametrize("given", [lambda folder: folder.glob("*.png"), lambda folder: f"{folder}/*.png"])
def test_a_glob(given, folder, tmp_path):
    report = anonymise(given(folder), tmp_path / "safe", QUICK)
    assert sorted(Path(file["output"]) for file in report["files"]) == [
        tmp_path / "safe" / n for n in ("a.png", "b.png")
    ]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("a*", ["safe/a.png"]), ("**/*.png", ["safe/a.png", "safe/b.png", "safe/d.png"]), ("c[1].bmp", ["safe"])],
)
def test_a_pattern_always_gives_a_folder_and_a_real_name_wins(pattern, names, folder, tmp_path):
    assert [task.output for task in make_plan([folder / pattern], tmp_path / "safe").tasks] == [
        tmp_path / name for name in names
    ]


def test_a_dict_as_settings():
    picture, box = faces.scene()
    assert is_painted(Anonymiser(QUICK).process(picture), box.astype(int))


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        ("*.mov", None, "nothing matches"),
        (iter(()), None, "no input"),
        (None, None, "not NoneType"),
        (faces.backdrop(4, 4), None, "go to Anonymiser"),
        ("a.png", {"mdoe": "solid"}, "did you mean 'mode'"),
        ("a.png", "dataset", "Settings.load"),
    ],
)
def test_a_clear_error(source, settings, cause, folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(StreamdeidError, match=cause):
        anonymise(source, settings=settings)
