"""A split video goes on from its finished parts, and only from those that are still right."""

import errno
import json
import shutil
import subprocess
import sys

import psutil
import pytest

from streamdeid import StreamdeidError
from tests.release.material import manifest, pictures, quick
from tests.release.test_workers import wait_for
from tests.split.material import FRAMES, counting, long_video, numbers_in

pytestmark = pytest.mark.usefixtures("no_search")


@pytest.fixture
def stopped(tmp_path, steps):
    """A video whose run was stopped when only the joining was left."""

    def stop(step):
        if len(steps) == 5:
            raise InterruptedError(4, "stopped")

    source, steps.before = long_video(tmp_path / "in.mp4"), stop
    with pytest.raises(StreamdeidError, match="stopped"):
        quick(source, tmp_path / "out.mp4", jobs=3)
    del steps.before
    steps.clear()
    return source


def finish(source, count=FRAMES, **settings):
    quick(source, output := source.with_name("out.mp4"), jobs=3, **settings)
    assert numbers_in(pictures(output)) == list(range(count))
    assert sorted(path.name for path in source.parent.iterdir()) == ["in.mp4", "out.mp4"]


def test_only_a_damaged_piece_is_made_again(tmp_path, stopped, steps):
    private = tmp_path / "out.mp4.private"
    assert not (tmp_path / "out.mp4").exists() and private.stat().st_mode & 0o777 == 0o700
    assert {path.suffix for path in private.rglob("*.*")} == {".json", ".npy", ".packets"}
    piece = next(private.rglob("*24.packets"))
    piece.write_bytes(piece.read_bytes()[:-1])
    stopped.touch()  # as a copy would
    finish(stopped)
    assert steps == [("render", range(20, 24))]


@pytest.mark.parametrize("change", ["settings", "input", "version"])
def test_parts_that_no_longer_fit_are_thrown_away(tmp_path, stopped, steps, change):
    if change == "input":
        long_video(stopped, counting(63))
    if change == "version":
        plan = next(tmp_path.rglob("plan.json"))
        plan.write_text(json.dumps(json.loads(plan.read_text()) | {"version": 99}))
    finish(stopped, 63 if change == "input" else FRAMES, quality=17 if change == "settings" else 18)
    assert len(steps) == 5


def test_the_parts_stay_if_the_joined_video_cannot_be_put_in_its_place(tmp_path, stopped, steps, monkeypatch):
    def disk_full(*_):
        raise OSError(errno.ENOSPC, "no room")

    with monkeypatch.context() as patch, pytest.raises(StreamdeidError, match="no room"):
        patch.setattr(shutil, "move", disk_full)
        quick(stopped, tmp_path / "out.mp4", jobs=3)
    finish(stopped)
    assert steps == []


def test_an_input_that_changes_between_parts_gives_no_output(tmp_path, steps):
    source = long_video(tmp_path / "in.mp4")
    steps.before = lambda step: step.work == "render" and source.touch()
    with pytest.raises(StreamdeidError, match="it changed while it was being read"):
        quick(source, tmp_path / "out.mp4", jobs=3)
    assert not (tmp_path / "out.mp4").exists()


def test_in_an_archive_only_the_long_file_is_split(tmp_path, steps):
    (tmp_path / "in").mkdir()
    long_video(tmp_path / "in" / "long.mp4"), long_video(tmp_path / "in" / "short.mp4", counting(9))
    report = quick(tmp_path / "in", out := tmp_path / "out", jobs=3)
    assert [file.get("parts") for file in report["files"]] == [3, None]
    assert {name: row["frames"] for name, row in manifest(out).items()} == {"long.mp4": FRAMES, "short.mp4": 9}
    assert not (tmp_path / "out.private" / "parts").exists()
    assert all(file["resumed"] for file in quick(tmp_path / "in", out)["files"])


def test_an_archive_may_hold_nothing_but_a_long_file(tmp_path, steps):
    (tmp_path / "in").mkdir()
    long_video(tmp_path / "in" / "long.mp4")
    (file,) = quick(tmp_path / "in", tmp_path / "out", jobs=3)["files"]
    assert (file["error"], file["parts"]) == (None, 3)


def test_after_a_kill_the_finished_parts_are_not_done_again(tmp_path, steps):
    source = long_video(tmp_path / "in.mp4", counting(120))
    program = "import streamdeid.release.splitting as s, streamdeid.cli.main as m; s.LEAST_RUN_INS = 0.9; m.main()"
    flags = "--jobs", "2", "--mode", "solid", "--detector", "embedded"
    command = [sys.executable, "-c", program, "run", source, "-o", output := tmp_path / "out.mp4", *flags]
    with psutil.Popen(command, stderr=subprocess.PIPE) as run:
        try:
            wait_for(lambda: list(tmp_path.glob("out.mp4.private/parts/*.found.json")))
        finally:
            run.kill()
        assert run.stderr.read() == b"Detector: embedded\n"  # it ends once the workers have. No bar goes into a log
    found = len(list(tmp_path.rglob("*.found.json")))
    assert not output.exists()
    (file,) = quick(source, output, jobs=2)["files"]
    assert [work for work, _ in steps].count("find") == file["parts"] - found
    assert numbers_in(pictures(output)) == list(range(120))
