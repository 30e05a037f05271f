"""The systemd unit. No systemd runs in the tests, so it is only read."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from streamdeid.cli.main import main
from tests.deploy.image import instructions

DEPLOY = Path(__file__).parents[2] / "deploy"
UNIT = (DEPLOY / "streamdeid.service").read_text()
PROGRAM = "/opt/streamdeid/.venv/bin/streamdeid"


def values(key):
    return re.findall(rf"^{key}=(.*)$", UNIT, flags=re.MULTILINE)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize(
    ("unit", "is_right"), [(UNIT, True), (UNIT.replace("UMask", "Umask"), False)], ids=["shipped", "typo"]
)
def test_systemd_understands_every_line(unit, is_right, tmp_path):
    (path := tmp_path / "streamdeid.service").write_text(unit.replace(PROGRAM, "/bin/sh"))
    done = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert (done.returncode == 0 and path.name not in done.stderr) == is_right, done.stderr


def test_the_unit_runs_the_command_that_is_tested_in_the_image():
    in_image = json.loads(dict(instructions((DEPLOY / "Dockerfile").read_text()))["CMD"])
    assert [shlex.split(line) for line in values("ExecStart")] == [[PROGRAM, *in_image]]


def test_a_reload_passes_the_sample_config_and_stops_at_a_bad_one(tmp_path, monkeypatch):
    secrets = ["DOOR_CAMERA=rtsp://127.0.0.1:1/door", "RELAY_PASSWORD=secret"]
    for line in values("Environment") + secrets:
        monkeypatch.setenv(*line.split("=", 1))
    arguments = shlex.split(values("ExecReload")[0].replace("/etc/streamdeid", str(tmp_path)))[1:]
    sample = (DEPLOY / "cameras.toml").read_text()
    assert f'record = "/var/lib/{values("StateDirectory")[0]}"' in sample
    for config, status in [(sample, 0), (sample.replace("30d", "1M"), 1)]:
        (tmp_path / "cameras.toml").write_text(config.replace("/var/lib", str(tmp_path)))
        assert main([*arguments, "--offline"]) == status
