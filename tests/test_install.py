"""The package as other people get it. Its dependencies are borrowed from this environment, to spare the download."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]


def call(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.install
def test_installed_from_git_it_runs_with_a_preset(tmp_path, clip, monkeypatch):
    """pip builds the wheel from a clone, so this also finds a file that was never committed."""
    monkeypatch.delenv("PYTHONPATH", raising=False)  # it could hide the installed copy
    pip, source = [sys.executable, "-m", "pip"], f"git+{CHECKOUT.as_uri()}"
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    call(*pip, "--python", python, "install", "--no-deps", source)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    flags = "--config", "surveillance", "--seed", "0", "--report", "r.json"
    call(python.with_name("streamdeid"), "run", clip, *flags, cwd=tmp_path)

    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["faces_replaced"], report["settings"]["audio"]) == (10, False)
    assert str(packages) in call(python, "-c", "import streamdeid; print(streamdeid.__file__)", cwd=tmp_path)


@pytest.mark.install
def test_the_checkouts_command_works_through_a_link_from_any_folder(tmp_path):
    (tmp_path / "link").symlink_to(CHECKOUT / "bin" / "streamdeid")
    call(
        "./link", "run", CHECKOUT / "docs" / "samples" / "astronaut.mp4", "-o", "out.mp4", "--end", "0.2", cwd=tmp_path
    )
    assert (tmp_path / "out.mp4").stat().st_size > 1000
