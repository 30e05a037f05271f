import json
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import torch

from streamdeid.cli.main import main
from streamdeid.media.video_sink import VideoSink
from tests import faces
from tests.media.awkward import write_video
from tests.media.viewing import watch

COMMAND = [sys.executable, "-m", "streamdeid"]


@pytest.fixture
def run(clip, monkeypatch, capfd):
    monkeypatch.chdir(clip.parent)

    def call(line):
        try:
            status = main(["run", *line.split()])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return call


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_summary_names_output_faces_voices_and_terms(run):
    status, out, err = run("clip.mp4 --seed 0")
    assert status == 0
    for expected in ("clip_anonymised.mp4", "10 frames", "10 replaced", "voices", "non-commercial"):
        assert expected in out
    assert err.count("Detector: embedded") == 1
    assert "0/10" not in err  # a log gets no bar


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "0/10" in run("clip.mp4 --mode solid")[2]


def test_flags_win_over_a_preset(run):
    flags = "--config paper --mode mosaic --pp 0.1 --start 0.2 --end 0:00.7 --codec vp9 --quality 30 --no-audio"
    assert run(f"clip.mp4 -o new/out.mkv {flags} --report r.json --offline --quiet") == (0, "", "")
    settings, video = json.loads(Path("r.json").read_text())["settings"], watch(Path("new/out.mkv"))
    assert (settings["warm_start"], settings["mode"], settings["similarity"]) == (False, "mosaic", 0.1)
    assert (video.codec, video.stream_kinds, video.times) == ("vp9", ["video"], pytest.approx([0, 0.1, 0.2, 0.3, 0.4]))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing.mp4", "missing.mp4: no such file"),
        ("empty.mp4", "empty"),
        ("text.mp4", "text.mp4: not a video"),
        ("nothing", "no videos or pictures"),
        ("rtsp://admin:secret@127.0.0.1/stream", "error: 127.0.0.1/stream: "),
        ("clip.mp4 -o text.mp4/out.mp4", "text.mp4"),
        ("clip.mp4 -o out.doc", ".doc"),
        ("clip.mp4 -o text.mp4", "already exists; use --overwrite"),
        ("clip.mp4 -o clip.mp4 --overwrite", "never overwritten"),
        ("clip.mp4 -o link.mp4 --overwrite", "never overwritten"),
        ("clip.mp4 -o . --overwrite", "never overwritten"),
        ("clip.mp4 --report clip.mp4 --overwrite", "never overwritten"),
        ("clip.mp4 --report text.mp4/r.json", "text.mp4"),
        ("clip.mp4 text.mp4 -o out.mp4", "must be a folder"),
        ("clip.mp4 --similarty 0.2", "did you mean --similarity"),
        ("clip.mp4 --preset dataset", "did you mean --config?"),
        ("clip.mp4 --steps 3", "set steps in a TOML file"),
        ("clip.mp4 --zone 0,0,9,9", "set zones in a TOML file"),
        ("clip.mp4 --config typo.toml --config surveillance", "--config was given twice"),
        ("clip.mp4 -o a.mp4 --output b.mp4", "--output was given twice"),
        ("clip.mp4 --tracks a.json --tracks b.json", "--tracks was given twice"),
        ("clip.mp4 -o new", "end a new folder with /"),
        ("127.0.0.1:8554/door", "starts with rtsp://"),
        ("clip.mp4 --verbose", "see `streamdeid run --help`"),
        ("-i clip.mp4", "without a flag"),
        ("clip.mp4 out.mp4", "put -o before it"),
        (". --output=", "the output's name is empty"),
        ("clip.mp4 --sensitivity high", "sensitivity should be a valid number, not 'high'"),
        ("clip.mp4 --similarity 2", "similarity should be less than or equal to 1"),
        ("clip.mp4 --mode smudge", "mode should be"),
        ("clip.mp4 --codec h265x", "h265x"),
        ("clip.mp4 --start 99", "99"),
        ("clip.mp4 --config typo.toml", "typo.toml: unknown setting 'moed'"),
        ("clip.mp4 --detector best", "detector should be"),
        ("clip.mp4 --device gpu", "device should be"),
        (f"clip.mp4 --device cuda:{torch.cuda.device_count()}", "CUDA device"),
        ("clip.mp4 --jobs 0", "jobs should be greater than or equal to 1"),
        ("clip.mp4 --neutral-names", "need a folder"),
        ("clip.mp4 --coverage-only", "needs --audit"),
        ("clip.mp4 --audit", "--audit without --coverage-only needs a recogniser"),
        ("clip.mp4 --keep clip.mp4", "--keep needs a recogniser"),
        ("clip.mp4 --pseudonyms p --mode blur", "--mode blur has none"),
        ("clip.mp4 --pseudonyms clip_anonymised.mp4", "never overwritten"),
        ("clip.mp4 -o nothing --pseudonyms nothing/p", "would be published"),
        ("clip.mp4 --tracks t.json", "t.json: no such track file"),
        ("clip.mp4 --tracks typo.toml", "typo.toml: not valid JSON"),
        ("clip.mp4 --save-tracks typo.toml --overwrite", "edits are never overwritten"),
        (". -o out --save-tracks t.json", "need a folder for their tracks"),
        (". -o out --save-tracks out/tracks", "would be published"),
        (". -o out --private out/private", "would be published"),
        (". -o out --neutral-names --report out/r.json", "would be published"),
        (". -o out --private .", "a folder of its own"),
        ("", "INPUT"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(run, tmp_path, line, cause):
    Path("empty.mp4").touch()
    Path("text.mp4").write_text("not a video\n" * 20)
    Path("typo.toml").write_text('moed = "blur"')
    Path("link.mp4").symlink_to("clip.mp4")
    Path("nothing").mkdir()
    before = contents(tmp_path)
    status, out, err = run(f"{line} --quiet")
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "COMMAND"),
        (["a.mp4"], "streamdeid run"),
        (["--quiet", "run", "a.mp4"], "start with a COMMAND"),
        (["models"], "verify ("),
    ],
)
def test_a_missing_command_is_explained(capsys, words, cause):
    with pytest.raises(SystemExit, match="2"):
        main(words)
    assert cause in capsys.readouterr().err


def test_the_summary_says_how_to_correct_a_result(run):
    assert "streamdeid review t.json\n" in run("clip.mp4 --mode solid --end 0.1 --save-tracks t.json")[1]


def test_overwrite_replaces_an_output(run):
    Path("out.mp4").write_text("old")
    assert run("clip.mp4 -o out.mp4 --overwrite --mode solid")[0] == 0
    assert len(watch(Path("out.mp4")).pictures) == 10


def test_a_folder_with_a_bad_file_exits_non_zero(run):
    Path("bad\n\x1b[2J.mp4").touch()
    status, _, err = run(". -o out --mode solid --quiet")
    assert (status, [path.name for path in Path("out").glob("*.mp4")]) == (1, ["clip.mp4"])
    assert r"bad\n\x1b[2J.mp4" in err


def test_help_imports_nothing_heavy():
    result = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "run", "--help"], capture_output=True)
    assert b"--similarity" in result.stdout
    assert [name for name in (b"torch", b"numpy", b"cv2") if name in result.stderr] == []


def test_ctrl_c_leaves_nothing(run, clip, monkeypatch):
    write = VideoSink.write

    def write_and_interrupt(sink, frame):
        write(sink, frame)
        if frame.index == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.5)  # so that the job cannot end first

    monkeypatch.setattr(VideoSink, "write", write_and_interrupt)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs have it off
    try:
        status, _, err = run("clip.mp4 --mode solid --report r.json")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert (status, "interrupted" in err, list(clip.parent.iterdir())) == (130, True, [clip])


def test_a_terminated_run_leaves_nothing(tmp_path):
    source = write_video(tmp_path / "long.mp4", faces.talking_head(10) * 30)
    command = [*COMMAND, "run", source, "--no-warm-start", "--report", tmp_path / "r.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        time.sleep(1)
        process.terminate()
        assert b"interrupted" in process.communicate(timeout=60)[1]
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [source])


def test_a_full_disk_leaves_nothing(clip):
    def allow_small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    command = [sys.executable, "-B", *COMMAND[1:], "run", clip, "--report", clip.with_name("r.json")]
    command += ["--quiet", "--mode", "blur"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=allow_small_files_only)
    assert (result.returncode, list(clip.parent.iterdir())) == (1, [clip])
    assert "clip_anonymised.mp4: cannot write" in result.stderr


def test_a_mistyped_flag_does_not_show_a_password():
    result = subprocess.run([*COMMAND, "run", "a.mp4", "--outptu=rtsp://me:hunter2@camera/a"], capture_output=True)
    assert (result.returncode, b"--outptu" in result.stderr, b"hunter2" in result.stderr) == (2, True, False)


def test_onnx_runtime_is_told_not_to_report_its_use():
    script = (
        "import os; os.environ.pop('ORT_DISABLE_TELEMETRY'); import streamdeid; os.environ['ORT_DISABLE_TELEMETRY']"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
