"""A private folder serves one output, wherever the two are moved."""

import json
import shutil

import pytest

from streamdeid import StreamdeidError
from streamdeid.core.paths import JOURNAL_NAME
from tests import faces
from tests.release.material import quick, redone, save


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(tmp_path / "in" / "a.png", faces.backdrop(32, 32)).parent


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def as_first_released(private):
    header, *rest = (private / JOURNAL_NAME).read_text().splitlines(keepends=True)
    kept = {key: value for key, value in json.loads(header).items() if key != "folder"}
    (private / JOURNAL_NAME).write_text("".join([json.dumps(kept), "\n", *rest]))


@pytest.mark.parametrize("since", ["nothing", "published", "upgraded"])
def test_a_second_output_is_refused_even_with_overwrite(inputs, tmp_path, since):
    private, settings = tmp_path / "private", {"private": "private", "neutral_names": True}
    quick(inputs, "one", **settings)
    if since == "published":
        (tmp_path / "one").rename("public")
    if since == "upgraded":
        as_first_released(private)
    before = contents(private)
    with pytest.raises(StreamdeidError, match="is the private folder of"):
        quick(save(tmp_path / "other" / "a.png", faces.backdrop(48, 48)).parent, "two", overwrite=True, **settings)
    assert contents(private) == before and not (tmp_path / "two").exists()


def test_an_output_that_was_renamed_copied_or_deleted_still_resumes(inputs, tmp_path):
    quick(inputs, "one")
    (tmp_path / "one").rename("two")
    assert redone(quick(inputs, "two", private="one.private")) == []
    shutil.copytree("two", "three")
    with pytest.raises(StreamdeidError, match=r"is the private folder of .*two"):
        quick(inputs, "three", private="one.private")
    shutil.copytree("one.private", "three.private")
    assert redone(quick(inputs, "three")) == []
    as_first_released(tmp_path / "one.private")
    assert redone(quick(inputs, "two", private="one.private")) == []
    shutil.rmtree("two")
    assert redone(quick(inputs, "two", private="one.private")) == ["a.png"]


@pytest.mark.parametrize("name", ["names.csv", "audit.html", "held/a.png"])
def test_a_file_that_no_journal_accounts_for_is_not_replaced(inputs, tmp_path, name):
    (tmp_path / "mine" / "held").mkdir(parents=True)
    (tmp_path / "mine" / name).write_text("mine")
    with pytest.raises(StreamdeidError, match="already exists"):
        quick(inputs, "out", private="mine")
    assert (tmp_path / "mine" / name).read_text() == "mine"
