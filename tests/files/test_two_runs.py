"""Of two runs at once to one output, one wins and the other says so."""

from contextlib import ExitStack

import pytest
from filelock import FileLock

from streamdeid import StreamdeidError, anonymise
from streamdeid.files.worker import Worker
from streamdeid.media.picture_sink import PictureSink
from streamdeid.media.writing import claimed
from tests import faces
from tests.release.material import manifest, pictures, save

QUICK = {"detector": "embedded", "mode": "solid"}


@pytest.fixture
def inputs(tmp_path):
    return [save(tmp_path / f"{side}.png", faces.backdrop(side, side)) for side in (32, 48)]


def before_first_call(monkeypatch, owner, method, action):
    original = getattr(owner, method)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, method, original)
        action()
        return original(*arguments)

    monkeypatch.setattr(owner, method, interrupted)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_run_that_starts_while_another_writes_is_refused(overwrite, inputs, tmp_path, monkeypatch):
    output, settings = tmp_path / "safe/out.png", QUICK | {"overwrite": overwrite}

    def second_run():
        with pytest.raises(StreamdeidError, match="another run is writing this file"):
            anonymise(inputs[1], output, settings)

    before_first_call(monkeypatch, PictureSink, "write", second_run)
    anonymise(inputs[0], output, settings)
    assert (list(output.parent.iterdir()), len(pictures(output)[0])) == ([output], 32)


@pytest.mark.parametrize("settings", [{}, {"audit": True, "coverage_only": True}])
def test_a_run_that_is_overtaken_does_not_replace_the_winner(settings, inputs, tmp_path, monkeypatch):
    output = tmp_path / "safe/out.png"
    before_first_call(monkeypatch, Worker, "fulfil", lambda: anonymise(inputs[1], output, QUICK))
    with pytest.raises(StreamdeidError, match="another run has just written this file"):
        anonymise(inputs[0], output, QUICK | settings)
    assert (list(output.parent.iterdir()), len(pictures(output)[0])) == ([output], 48)


def test_among_several_files_only_the_contested_one_fails(inputs, tmp_path):
    with claimed(tmp_path / "32_anonymised.png", overwrite=False):
        report = anonymise(inputs, settings=QUICK)
    assert [file["status"] for file in report["files"]] == ["failed", "done"]


def test_a_folder_is_held_against_a_run_with_another_private_folder(inputs, tmp_path, monkeypatch, caplog):
    def second_run():
        with pytest.raises(StreamdeidError, match="another run is writing"):
            anonymise(inputs, tmp_path / "safe", QUICK | {"private": tmp_path / "elsewhere"})

    before_first_call(monkeypatch, Worker, "fulfil", second_run)
    anonymise(inputs, tmp_path / "safe", QUICK)
    assert len(manifest(tmp_path / "safe")) == 2 and "WARNING" not in caplog.text


def test_the_lock_file_of_a_killed_run_holds_up_no_other(inputs, tmp_path):
    with claimed(tmp_path / "out.png", overwrite=False):
        (lock,) = tmp_path.glob(".*")
    lock.touch()
    anonymise(inputs[0], tmp_path / "out.png", QUICK)
    assert not lock.exists()


def test_a_lock_file_that_is_deleted_while_it_is_being_locked_lets_no_second_run_in(tmp_path, monkeypatch):
    fcntl, path = pytest.importorskip("fcntl"), tmp_path / "out.png"
    with ExitStack() as first, ExitStack() as third:
        first.enter_context(claimed(path, overwrite=True))

        def hand_over():
            first.close()
            third.enter_context(claimed(path, overwrite=True))

        before_first_call(monkeypatch, fcntl, "flock", hand_over)
        with pytest.raises(StreamdeidError, match="another run is writing"), claimed(path, overwrite=True):
            pass


def test_a_run_that_ends_leaves_the_next_ones_lock_alone(tmp_path, monkeypatch):
    path = tmp_path / "out.png"
    with ExitStack() as second:
        with claimed(path, overwrite=True):
            before_first_call(
                monkeypatch, FileLock, "release", lambda: second.enter_context(claimed(path, overwrite=True))
            )
        with pytest.raises(StreamdeidError, match="another run is writing"), claimed(path, overwrite=True):
            pass
