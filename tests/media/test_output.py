"""An output appears whole or not at all."""

import os
import resource
from contextlib import contextmanager

import numpy as np
import pytest

from streamdeid.errors import StreamdeidError
from streamdeid.media import PICTURE_SUFFIXES, VIDEO_SUFFIXES, open_sink, open_source, whole_file
from tests.media.awkward import PICTURE_CASES, write_video
from tests.media.viewing import convert

NOISE = list(np.random.default_rng(0).integers(0, 256, (6, 64, 64, 3), np.uint8))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    video = write_video(folder / "in.mp4", NOISE, audio=["aac"])
    return {"video": video, "picture": PICTURE_CASES["png"](folder, NOISE[0])}


@contextmanager
def disk_full_after(size_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("kind", "name", "settings", "cause"),
    [
        ("video", "missing/out.mp4", {}, "No such file or directory"),
        ("video", "x" * 300 + ".mp4", {}, "too long"),
        ("video", "out.xyz", {}, "cannot write a video as .xyz"),
        ("video", "out", {}, "without an extension"),
        ("video", "out.png", {}, "cannot write a video as .png"),
        ("picture", "out.mp4", {}, "cannot write a picture as .mp4"),
        ("video", "out.mp4", {"codec": "h246"}, "unknown video codec 'h246'"),
        ("video", "out.mp4", {"codec": "aac"}, "unknown video codec 'aac'"),
        ("video", "out.webm", {"codec": "h264"}, ".webm cannot hold h264"),
        ("video", "out.mp4", {"quality": 52}, "quality must be"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_output_that_cannot_be_written_fails_before_any_work(kind, name, settings, cause, inputs, tmp_path):
    with (
        open_source(inputs[kind]) as source,
        pytest.raises(StreamdeidError, match=cause) as refusal,
        open_sink(tmp_path / name, source, **settings),
    ):
        pytest.fail("the sink opened")
    assert str(refusal.value).startswith(f"{tmp_path / name}: ")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("failure", [KeyboardInterrupt, FileNotFoundError])
@pytest.mark.parametrize(("kind", "name"), [("video", "out.mp4"), ("picture", "out.png")])
def test_a_failure_passes_unchanged_and_leaves_the_old_output(kind, name, failure, inputs, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(failure), open_source(inputs[kind]) as source, open_sink(tmp_path / name, source) as sink:
        sink.write(next(source.frames()))
        raise failure
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_what_a_killed_process_would_leave_does_not_look_finished(inputs, tmp_path):
    with open_source(inputs["video"]) as source, open_sink(tmp_path / "out.ts", source) as sink:
        for frame in source.frames():
            sink.write(frame)
        (partial,) = tmp_path.iterdir()
        assert partial.name.startswith(".")
        assert partial.suffix not in VIDEO_SUFFIXES | PICTURE_SUFFIXES
    assert list(tmp_path.iterdir()) == [tmp_path / "out.ts"]


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.ts", "out.avi", "out.gif", "out.h264", "out.jpg"])
@pytest.mark.parametrize("missing_bytes", [1, 3000])
def test_a_full_disk_gives_one_line_and_leaves_nothing(name, missing_bytes, inputs, tmp_path):
    path = inputs["picture" if name == "out.jpg" else "video"]
    whole = convert(path, tmp_path / name).output
    size_bytes = whole.stat().st_size
    whole.unlink()
    with pytest.raises(StreamdeidError, match=f"{name}: cannot write"), disk_full_after(size_bytes - missing_bytes):
        convert(path, tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("kind", "name"), [("video", "out.mp4"), ("picture", "out.png")])
def test_a_sink_given_no_frame_makes_no_file(kind, name, inputs, tmp_path):
    with (
        open_source(inputs[kind]) as source,
        pytest.raises(StreamdeidError, match="no frame was written"),
        open_sink(tmp_path / name, source),
    ):
        pass
    assert list(tmp_path.iterdir()) == []


def test_whole_file_has_the_usual_permissions_and_takes_the_longest_name(tmp_path):
    path = tmp_path / ("x" * 250 + ".json")
    umask = os.umask(0o027)
    try:
        with whole_file(path) as partial:
            partial.write_text("{}")
            assert not path.exists()
    finally:
        os.umask(umask)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("{}", 0o640)


def test_whole_file_names_the_final_file_when_writing_fails(tmp_path):
    with (
        pytest.raises(StreamdeidError, match=r"report\.json: cannot write: File too large"),
        disk_full_after(10),
        whole_file(tmp_path / "report.json") as partial,
    ):
        partial.write_text("x" * 100)
    assert list(tmp_path.iterdir()) == []


def test_whole_file_replaces_neither_a_folder_nor_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in [(tmp_path, "a folder"), (tmp_path / "pipe", "not a plain file")]:
        with pytest.raises(StreamdeidError, match=cause), whole_file(path):
            pytest.fail("the block ran")
