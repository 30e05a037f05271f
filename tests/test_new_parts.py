"""The development page's three examples work, each as one new file."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from tests.release.material import pictures, save

CHECKOUT = Path(__file__).parents[1]


def test_a_kind_a_detector_and_a_replacer_are_each_one_new_file(tmp_path):
    shutil.copytree(CHECKOUT / "streamdeid", tmp_path / "streamdeid", ignore=shutil.ignore_patterns("weights"))
    (tmp_path / "configs").symlink_to(CHECKOUT / "configs")
    page = (CHECKOUT / "docs" / "development.md").read_text()
    examples = re.findall(r"\*\* is `(streamdeid/\S+\.py)`.*?```python\n(.*?)```", page, re.DOTALL)
    for name, source in examples:
        (tmp_path / name).write_text(source)
    picture = np.full((200, 500, 3), 170, np.uint8)
    picture[50:150, 10:110] = cv2.resize(cv2.QRCodeEncoder.create().encode("Ann"), (100, 100), interpolation=0)[
        ..., None
    ]
    flags = [
        "--hide",
        "codes",
        "--detector",
        "booth",
        "--mode",
        "white",
        "--save-tracks",
        "t.json",
        "--report",
        "r.json",
    ]
    command = [sys.executable, "-m", "streamdeid", "run", save(tmp_path / "in.png", picture), "-o", "out.png", *flags]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (rgb,) = pictures(tmp_path / "out.png")
    assert len(examples) == 3 and (rgb[62:138, 22:98] == 24).all() and (rgb[60:140, 200:300] == 255).all()
    assert json.loads((tmp_path / "r.json").read_text())["regions_masked"] == {"codes": 1}
