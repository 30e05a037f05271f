"""A copy of the package with some files added, for showing that a new part needs no other edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def package_with(folder, files):
    """Gives a function that runs Python on the copy, and returns what it printed."""
    shutil.copytree(CHECKOUT / "streamdeid", folder / "streamdeid")
    shutil.copytree(CHECKOUT / "configs", folder / "configs")
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(folder), "COLUMNS": "300"}
        done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python
