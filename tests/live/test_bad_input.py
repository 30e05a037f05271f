import socket
from pathlib import Path

import pytest

from streamdeid import Settings
from streamdeid.cli.main import main
from streamdeid.live.address import is_live, parse_address
from streamdeid.live.plan import plan_cameras

CAMERA = "rtsp://admin:s3cret@127.0.0.1:9/stream"
DOOR = f'[[cameras]]\nname = "door"\ninput = "{CAMERA}"\noutput = "rec"\n'
KEEP_CORNER = "zones = [{x = 0, y = 0, width = 9, height = 9, invert = true}]\n"


@pytest.fixture
def refusal(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("file.mp4").write_text("old")

    def call(line):
        assert main(["run", *line.split(), "--end", "5", "--detector", "embedded", "--mode", "solid", "--quiet"]) == 1
        out, err = capfd.readouterr()
        assert (out, err.count("\n")) == ("", 1)
        assert "s3cret" not in err + str(list(tmp_path.rglob("*")))
        return err

    return call


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (CAMERA, "needs an output"),
        (f"{CAMERA} -o {CAMERA}", "cannot be the output too"),
        (f"{CAMERA} {CAMERA} -o rec", "TOML file"),
        (f"file.mp4 -o {CAMERA}", "a file cannot be relayed"),
        ("file.mp4 --record rec", "only for a camera"),
        ("file.mp4 --retain 7d", "only for a camera"),
        ("settings.toml file.mp4", "go after --config"),
        (f"{CAMERA.replace('rtsp', 'rstp')} -o rec", "should start with rtsp://"),
        (f"{CAMERA.replace('//', '/')} -o rec", "should start with rtsp://"),
        (f"{CAMERA.removeprefix('rtsp://')} -o rec", "should start with rtsp://"),
        (f"0 -o {CAMERA.replace('//', '/')}", "should start with rtsp://"),
        (f"0 -o {CAMERA.replace('rtsp', 'http')}", "should start with rtsp://"),
        ("rtsp://admin:s3cret@[1:2]/stream -o rec", "should look like"),
        ("rtsp://admin:s3cret/stream -o rec", "should look like"),
        ("rtsp://admin:s3cret/x@127.0.0.1:9/stream -o rec", "%2F"),
        ("rtsp://admin:${NOT_SET}@127.0.0.1:9/stream -o rec", "NOT_SET is not set"),
        (f"{CAMERA} --record {CAMERA}", "record takes a folder"),
        (f"{CAMERA} -o rec --record other", "both name a folder"),
        (f"{CAMERA} -o rec.avi", "recorded as MP4"),
        (f"{CAMERA} -o file.mp4/rec", "cannot write in this folder"),
        (f"{CAMERA} -o rec --report file.mp4", "already exists"),
        *[
            (f"{CAMERA} -o rec --{flag} 2", f"(--{flag}) is only for files")
            for flag in ("start", "keep", "pseudonyms", "tracks", "save-tracks", "jobs", "ray")
        ],
        (f"{CAMERA} -o rec --codec vp9", "h264, hevc"),
        (f"{CAMERA} -o rec --quality 99", "quality must be"),
        (f"{CAMERA} -o rec --retain 365", "its unit"),
        (f"{CAMERA} -o rec --retain 7w", "length of time"),
        (f"{CAMERA} -o rec --retain-gb 0", "greater than 0"),
        (f"{CAMERA} -o {CAMERA}2 --retain 7d", "no folder to record in"),
        (f"{CAMERA} -o rec --metrics 9464", "HOST:PORT"),
        (f"{CAMERA} -o rec --metrics 127.0..1:9464", "HOST:PORT"),
        (f"{CAMERA.replace('s3cret', 's3cret' + '!' * 39)} -o rec", "over the limit of 127"),
        (f"{CAMERA} -o rec --transport {CAMERA}", "'tcp' or 'udp'"),
    ],
)
def test_a_bad_command_is_one_line_without_the_password(refusal, line, cause):
    assert cause in refusal(line)


def test_a_metrics_port_in_use_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot serve metrics" in refusal(f"{CAMERA} -o rec --metrics 127.0.0.1:{taken.getsockname()[1]}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no settings"),
        ('mode = "blur"', "goes after --config"),
        (f'cameras = ["{CAMERA}"]', "[[cameras]]"),
        (DOOR.replace("[[cameras]]", "[cameras]"), "two brackets"),
        (DOOR.replace('"rtsp', "rtsp"), "line 3"),
        ("version = 2\n" + DOOR, "version 2 is unknown"),
        (DOOR + DOOR.replace("door", "Door"), "camera 2: two cameras are named"),
        ((DOOR + DOOR.replace("door", "yard")).replace('"rec"', '"all.mp4"'), "the same files"),
        ((DOOR + DOOR.replace("door", "yard")).replace('"rec"', f'"{CAMERA}2"'), "the same output"),
        (DOOR.replace("door", "../door"), "needs a name"),
        (DOOR.replace("output", "ouptut"), "did you mean 'output'"),
        (DOOR.replace(f'"{CAMERA}"', f'["{CAMERA}"]'), "one text in quotes"),
        (DOOR.replace('"rec"', f'["rec", "{CAMERA}"]'), "cannot be the output too"),
        (DOOR.replace('"rec"', '["rec", "./rec/"]'), "listed twice"),
        (DOOR.replace('"rec"', '["rec", " "]'), "a list of up to 8"),
        (DOOR.replace('"rec"', '["rec", 1]'), "a list of up to 8"),
        (DOOR.replace('"rec"', f'"rec, {CAMERA}2"'), "each in its own quotes"),
        (DOOR.replace('"rec"', "[]"), "needs an output"),
        (DOOR + DOOR.replace("door", "yard").replace('"rec"', '["other", "rec/door.mp4"]'), "the same files"),
        (DOOR + 'trust_certificate = "gone.pem"', "gone.pem: No such file"),
        (DOOR + 'trust_certificate = "file.mp4"', "holds no PEM certificate"),
        (DOOR + "similarity = 0.5", "move it above"),
        (DOOR + "[cameras.zones]\nx = 0", "its own [[cameras.zones]] heading"),
        (DOOR + '[[cameras.zones]]\nx = 0\nmode = "blur"', "move it above [[cameras.zones]]"),
        (DOOR + "fps = 0.1", "at least 0.5"),
        (f"{KEEP_CORNER}{DOOR}{KEEP_CORNER}", "one would uncover what the other hides"),
        (DOOR + "segment = true", "segment should be a number"),
        (DOOR * 65, "over the limit of 64"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_cameras_file_is_named_with_its_cause(refusal, content, cause):
    Path("cameras.toml").write_text(content)
    message = refusal("cameras.toml")
    assert "cameras.toml: " in message
    assert cause in message


def test_a_version_1_cameras_file_loads_as_people_save_it(tmp_path):
    zone = "zones = [{x = 1, y = 2, width = 3, height = 4}]\n"
    text = f'version = 1\nmode = "blur"\nquality = 30\nretain = "30d"\n{zone}{DOOR}transport = " UDP "\n{zone}'
    text += '[[cameras]]\nname = "desk"\ninput = 0\noutput = "rtsp://127.0.0.1:9/desk"\nrecord = "rec"\naudio = true'
    (path := tmp_path / "Cameras.TOML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    shared, (door, desk) = plan_cameras([path], None, Settings(mode="solid"))
    assert (shared.mode, shared.look_ahead_frames) == ("solid", Settings.load("live").look_ahead_frames)
    assert (door.outputs, door.input.url) == ({"record": Path("rec/door")}, CAMERA)
    assert (door.settings.transport, door.settings.audio, len(door.settings.zones)) == ("udp", False, 2)
    assert desk.shown_outputs == {"publish": "127.0.0.1:9/desk", "record": "rec"}
    assert (desk.settings.retain, desk.settings.quality, desk.settings.audio) == (30 * 86_400, 30, True)


@pytest.mark.parametrize(("typed", "name"), [(" entre\u0301e ", "entr\u00e9e"), ("दरवाजा", "दरवाजा")])
def test_a_name_may_be_in_any_script(typed, name, tmp_path):
    (path := tmp_path / "cameras.toml").write_text(DOOR.replace("door", typed), encoding="utf-8")
    assert plan_cameras([path], None, Settings())[1][0].outputs == {"record": Path("rec", name)}


@pytest.mark.parametrize(
    ("typed", "url", "shown"),
    [
        (" RTSP://a:p@ss#?@cam:554/x\n", "rtsp://a:p%40ss%23%3F@cam:554/x", "cam:554/x"),
        ("rtsp://a:p%40ss@[::1]/x", "rtsp://a:p%40ss@[::1]/x", "[::1]/x"),
        ("rtsp://a:${SECRET}@cam/x", "rtsp://a:%2F%2541%40@cam/x", "cam/x"),
        ("rtsp://cam/user=a&password=b", "rtsp://cam/user=a&password=b", "cam/user"),
        ("http://cam?pwd=b", "http://cam?pwd=b", "cam"),
        ("rtsp://cam/${SECRET}", "rtsp://cam/%2F%2541%40", "cam/${SECRET}"),
        ("${WHOLE}", "rtsp://a:b@cam/token", "cam"),
    ],
)
def test_an_address_keeps_its_secrets_apart(typed, url, shown, monkeypatch):
    monkeypatch.setenv("SECRET", "/%41@\r")
    monkeypatch.setenv("WHOLE", "rtsp://a:b@cam/token")
    address = parse_address(typed, "it")
    assert (address.url, str(address)) == (url, shown)
    assert url not in repr(address)


@pytest.mark.parametrize("name", ["0", "10:30@home.mp4", "rtsp: clip.mp4"])
def test_a_file_that_exists_is_never_taken_for_a_camera(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).touch()
    assert not is_live([name], None)


@pytest.mark.parametrize("output", ["rtsp/clips", "11:30@home.mp4", "1"])
def test_a_files_output_is_not_taken_for_an_address(output):
    assert not is_live(["clip.mp4"], output)
