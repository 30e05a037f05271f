"""Each run is in a process of its own, since the tests' has long imported torch."""

import subprocess
import sys

import numpy as np
from PIL import Image

from streamdeid.cli.main import main
from tests import faces

FLAGS = ["--detector", "embedded", "--device", "cpu", "--seed", "0"]
PROGRAM = """
import sys, streamdeid.cli.main as cli
{}
status = cli.main(sys.argv[1:])
print("torch" in sys.modules)
sys.exit(status)
"""


def run_apart(rgb, folder, set_up=""):
    Image.fromarray(rgb).save(source := folder / "in.png")
    command = [sys.executable, "-c", PROGRAM.format(set_up), "run", source, "-o", folder / "out.png", *FLAGS]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_run_without_a_face_does_not_import_torch(tmp_path):
    run = run_apart(faces.backdrop(), tmp_path)
    assert (run.returncode, run.stdout.split()[-1]) == (0, "False")


def test_a_pack_that_is_loaded_on_demand_draws_the_same_stranger(tmp_path):
    run = run_apart(rgb := faces.scene((96, 72), 80)[0], tmp_path)
    assert (run.returncode, run.stdout.split()[-1]) == (0, "True")
    assert main(["run", str(tmp_path / "in.png"), "-o", str(tmp_path / "at-once.png"), *FLAGS]) == 0
    late, early = (np.asarray(Image.open(tmp_path / name), int) for name in ("out.png", "at-once.png"))
    assert np.abs(late - early).max() <= 1 < np.abs(late - rgb).max()


def test_a_pack_that_cannot_load_stops_the_job(tmp_path):
    run = run_apart(faces.scene((96, 72), 80)[0], tmp_path, "sys.modules['torch._C'] = None")
    assert run.returncode == 1 and "the align stage failed" in run.stderr
    assert not (tmp_path / "out.png").exists()
